//! The model's subcommands, and the pieces that others share with them.
//!
//! This serves the `skewgate` binary. It is not part of the library's stable interface.

mod args;
mod audit;
mod check;
mod explore;
mod export;
mod files;
mod init;
mod interrupt;
mod plan;
mod progress;
mod terminal;
mod trace_dir;

pub use args::{Format, LimitArgs, SpecArgs, parse_duration};
pub use audit::AuditArgs;
pub use check::{CheckArgs, check_with_progress};
pub use explore::ExploreArgs;
pub use export::ExportArgs;
pub use init::InitArgs;
pub use interrupt::{interrupt, is_interrupted, stop_when_interrupted};
pub use plan::PlanArgs;
pub use progress::{with_progress, with_time_left};
pub use terminal::{print, print_error, print_note};
pub use trace_dir::TraceDir;

pub use crate::report::exit::Exit;
pub use crate::report::results::SavedTraces;
pub use crate::report::{json, junit, text};
