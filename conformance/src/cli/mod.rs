//! The `verify`, `conform` and `traces` subcommands.
//!
//! This serves the `skewgate` binary. It is not part of the library's stable interface.

mod completions;
mod conform;
mod defaults;
mod runner;
mod selection;
mod target_args;
mod traces;
mod verify;

pub use completions::CompletionsArgs;
pub use conform::ConformArgs;
pub use traces::TracesArgs;
pub use verify::VerifyArgs;

pub use crate::targets::port::Port;
