//! The thin tokio layer: start-up, the governor and migrations, over one trait for the replicated log.

mod backoff;
pub(crate) mod error;
pub(crate) mod gate;
pub(crate) mod governor;
pub(crate) mod log;
pub(crate) mod memory;
pub(crate) mod migrations;
pub(crate) mod start_counter;
pub(crate) mod submit;
