//! The `skewgate` binary. Each crate owns its subcommands; this only dispatches.

use std::process::ExitCode;

use clap::Parser;
use clap::error::ContextValue;
#[cfg(feature = "suite")]
use skewgate::cli::{CompletionsArgs, ConformArgs, TracesArgs, VerifyArgs};
use skewgate_model::cli::{
    AuditArgs, CheckArgs, ExploreArgs, ExportArgs, InitArgs, PlanArgs, print_error,
};
use skewgate_model::words::shortened;
#[cfg(feature = "cli")]
use skewgate_reference::cli::ClusterCommand;

/// Can a rolling upgrade leave a member outside the version window, or never finish?
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
enum Skewgate {
    #[cfg(feature = "suite")]
    Verify(VerifyArgs),
    Check(CheckArgs),
    Plan(PlanArgs),
    Init(InitArgs),
    Explore(ExploreArgs),
    Export(ExportArgs),
    Audit(AuditArgs),
    #[cfg(feature = "suite")]
    Conform(ConformArgs),
    #[cfg(feature = "suite")]
    Traces(TracesArgs),
    #[cfg(feature = "cli")]
    #[command(flatten)]
    Cluster(ClusterCommand),
    #[cfg(feature = "suite")]
    Completions(CompletionsArgs),
}

const AFTER_HELP: &str = "Examples:
  skewgate init > mine.toml               then set its switches to what your system does
  skewgate check mine.toml
  skewgate plan mine.toml --to 24.10.1    a rollout that the check passes
  skewgate explore --profile picodata-24
  skewgate help check                     the flags and examples of one command

Exit codes:
  0  everything is as expected
  1  a verdict differs from [expect], the implementation diverged, or a request was refused
  2  bad input
  3  no answer: a limit was hit first, a property is untested, or the cluster cannot be reached
  4  node only: it was refused or expelled, so do not restart it";

const FOR_THE_REST: &str = "this build leaves some commands out. For all of them, \
run `cargo install --locked --path conformance` in a clone, or give the action `commands: all`";

fn main() -> ExitCode {
    let result = match Skewgate::try_parse().unwrap_or_else(|it| tamed(it).exit()) {
        #[cfg(feature = "suite")]
        Skewgate::Verify(command) => command.run(),
        Skewgate::Check(command) => command.run(),
        Skewgate::Plan(command) => command.run(),
        Skewgate::Init(command) => command.run(),
        Skewgate::Explore(command) => command.run(),
        Skewgate::Export(command) => command.run(),
        Skewgate::Audit(command) => command.run(),
        #[cfg(feature = "suite")]
        Skewgate::Conform(command) => command.run(),
        #[cfg(feature = "suite")]
        Skewgate::Traces(command) => command.run(),
        #[cfg(feature = "suite")]
        Skewgate::Completions(command) => {
            command.run(<Skewgate as clap::CommandFactory>::command())
        }
        #[cfg(feature = "cli")]
        Skewgate::Cluster(command) => return command.run(),
    };
    result.unwrap_or_else(|error| print_error(&error)).into()
}

/// Clap quotes a bad argument whole, and as it came.
fn tamed(mut error: clap::Error) -> clap::Error {
    use clap::error::ContextKind::{InvalidArg, InvalidSubcommand, InvalidValue, Suggested};
    for kind in [InvalidArg, InvalidSubcommand, InvalidValue] {
        if let Some(ContextValue::String(given)) = error.get(kind)
            && let shown = shortened(given)
            && shown != *given
        {
            error.insert(kind, ContextValue::String(shown));
            // This tip repeats the argument.
            error.remove(Suggested);
        }
    }
    if cfg!(not(feature = "cli")) && error.kind() == clap::error::ErrorKind::InvalidSubcommand {
        error.insert(
            Suggested,
            ContextValue::StyledStrs(vec![FOR_THE_REST.into()]),
        );
    }
    error
}
