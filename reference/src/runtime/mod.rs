//! The thin tokio layer: start-up and the governor, over one trait for the replicated log.

mod backoff;
pub(crate) mod error;
pub(crate) mod gate;
pub(crate) mod governor;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod start_counter;
pub(crate) mod submit;
