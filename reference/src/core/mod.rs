//! The pure core: no I/O, no clock and no async.

pub(crate) mod advice;
pub(crate) mod binary;
mod cluster;
pub(crate) mod codec;
pub(crate) mod command;
pub(crate) mod member;
pub(crate) mod migration;
pub(crate) mod refusal;
pub(crate) mod registry;
#[cfg(feature = "testing")]
mod testing;
pub(crate) mod version;
pub(crate) mod window;
