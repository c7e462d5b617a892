//! What every other folder needs. Nothing here knows the protocol.

pub(crate) mod budget;
pub(crate) mod error;
pub(crate) mod memory;
pub(crate) mod names;
pub(crate) mod property;
pub(crate) mod text;
pub(crate) mod text_file;
pub(crate) mod version;
