//! `skewgate conform`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use skewgate_model::cli::{self, Exit, Format, LimitArgs, SpecArgs, print};
use skewgate_model::{InputError, Trace};

use super::results::{Runner, SpecResult, worst};
use super::{defaults, json, junit, text};
use crate::conform_trace;

/// Replay the model's traces against an implementation, forcing every race
#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no SPEC and no --profile, it covers the reference design with 2 \
members and 1 spare, then small specs with the flag, pins, bridges and patches. A profile is \
covered with 2 members unless --members says otherwise.

Examples:
  skewgate conform
  skewgate conform mine.toml --trace-out divergences
  skewgate conform --trace divergences/mine-record.itf.json"
)]
pub struct ConformArgs {
    /// The spec to conform to
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    /// The implementation to test
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// Replay only this saved trace, under its own spec unless another is given
    #[arg(long, value_name = "FILE", conflicts_with_all = ["max_traces", "trace_out"])]
    trace: Option<PathBuf>,
    /// Replay only the first N traces of each spec
    #[arg(long, value_name = "N")]
    max_traces: Option<NonZeroUsize>,
    /// Save divergences in this directory [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    trace_out: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Target {
    /// The reference library's start-up and governor tasks
    #[default]
    Reference,
}

impl ConformArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let Target::Reference = self.target;
        let mut results = Vec::new();
        let mut keep = |result: SpecResult| {
            if self.format == Format::Text {
                print(text::spec(&result, self.trace.is_some()) + "\n")?;
            }
            results.push(result);
            Ok::<(), InputError>(())
        };
        if let Some(path) = &self.trace {
            keep(self.replay_saved(path)?)?;
        } else {
            let specs = if self.names_a_spec() {
                vec![defaults::one(self.file.as_deref(), &self.spec)?]
            } else {
                defaults::to_replay()
            };
            let mut runner = Runner::new(&self.limits, self.max_traces, self.trace_out.as_deref())?;
            for (name, spec) in specs {
                keep(runner.run(name, &spec)?)?;
            }
        }
        print(match self.format {
            Format::Text => text::total(&results),
            Format::Json => json::conform(&results).to_string(),
            Format::Junit => cli::junit::document(results.iter().map(junit::spec).collect()),
        })?;
        Ok(worst(&results))
    }

    fn names_a_spec(&self) -> bool {
        defaults::are_overridden(self.file.as_deref(), &self.spec)
    }

    /// The arguments that chose the spec, as they could be typed again.
    fn spec_arguments(&self) -> Vec<String> {
        let file = self.file.iter().map(|file| file.display().to_string());
        file.chain(self.spec.as_arguments()).collect()
    }

    fn replay_saved(&self, path: &Path) -> Result<SpecResult, InputError> {
        let mut trace = Trace::load(path)?;
        if self.names_a_spec() {
            let own = trace.protocol.spec();
            let other = match (&self.file, self.spec.profile) {
                (Some(file), _) => self.spec.resolve(Some(file)).1?,
                (None, Some(profile)) => profile.spec().resized(own.members(), own.spares())?,
                (None, None) => own.clone(),
            };
            trace = trace.under(&self.spec.resize(other)?)?;
        }
        let name = path.display().to_string();
        let mut arguments = self.spec_arguments();
        arguments.extend(["--trace".to_owned(), name.clone()]);
        Ok(SpecResult {
            name,
            report: conform_trace(&trace)?,
            replay_arguments: vec![arguments],
        })
    }
}
