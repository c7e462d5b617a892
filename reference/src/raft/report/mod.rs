//! What a member tells operators: its log, its metrics, its status and its history file.

pub(super) mod event;
pub(super) mod journal;
pub(super) mod metrics;
pub(super) mod status;
