//! The `verify`, `conform` and `traces` subcommands.
//!
//! This serves the `skewgate` binary. It is not part of the library's stable interface.

mod completions;
mod conform;
mod defaults;
mod json;
mod junit;
mod results;
mod runner;
mod selection;
mod targets;
mod text;
mod traces;
mod verify;

pub use completions::CompletionsArgs;
pub use conform::ConformArgs;
pub use targets::Port;
pub use traces::TracesArgs;
pub use verify::VerifyArgs;
