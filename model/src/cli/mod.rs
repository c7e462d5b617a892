//! The `check`, `explore` and `init` subcommands, and the pieces that others share with them.
//!
//! This serves the `skewgate` binary. It is not part of the library's stable interface.

mod args;
mod check;
mod every_size;
mod explore;
mod init;
pub mod json;
pub mod junit;
mod progress;
mod results;
mod terminal;
pub mod text;
mod trace_dir;

pub use args::{Format, LimitArgs, SpecArgs, parse_duration};
pub use check::{CheckArgs, SavedTraces, check_with_progress, exit_for};
pub use explore::ExploreArgs;
pub use init::InitArgs;
pub use progress::with_progress;
pub use terminal::{Exit, print, print_error, print_note};
pub use trace_dir::TraceDir;
