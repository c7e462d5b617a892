//! What is replicated, and how a copy of it is told from the original.

pub(super) mod entry;
pub(super) mod history;
pub(super) mod row;
pub(super) mod state;
