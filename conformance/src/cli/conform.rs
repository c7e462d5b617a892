//! `skewgate conform`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use skewgate_model::cli::{self, Exit, Format, LimitArgs, SpecArgs, parse_duration, print};
use skewgate_model::words::pick;
use skewgate_model::{InputError, Trace};

use super::defaults;
use super::runner::{Runner, Source};
use super::selection::SelectionArgs;
use super::target_args::TargetArgs;
use crate::Feature;
use crate::report::results::{SpecResult, worst};
use crate::report::{json, junit, text};

/// Test an implementation against the model: the reference, real processes, or your own
#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no SPEC and no --profile, each target gets specs of a size that suits it. \
A profile has 3 members at the level of operations, and at the level of steps 2 for the reference \
and 1 for an adapter, unless --members says otherwise. A spec with a [rollout] is rehearsed.

Examples:
  skewgate conform
  skewgate conform mine.toml --adapter 'python3 adapter.py' --budget 5m --trace-out divergences
  skewgate conform --target cluster --shard 1/2
  skewgate conform --target cluster --soak 10m --seed 7
  skewgate conform --target etcd --binary 3.3.15=old/etcd --binary 3.4.16=new/etcd
  skewgate conform --races --target etcd --binary 3.3.15=old/etcd --binary 3.4.16=new/etcd
  skewgate conform --trace divergences/mine-record.itf.json"
)]
pub struct ConformArgs {
    /// The spec to conform to
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    target: TargetArgs,
    /// Replay only this saved trace, under its own spec unless another is given
    #[arg(long, value_name = "FILE", conflicts_with = "selection")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Take long random walks for this long, such as 10m, in place of the usual traces
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with_all = ["trace", "max_traces"])]
    soak: Option<Duration>,
    /// Do the most telling things first, and stop with a verdict in this much time, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with_all = ["trace", "soak", "races"])]
    budget: Option<Duration>,
    /// Try to make the target do each safety counterexample of the spec, or the trace. See docs/races.md
    #[arg(long, conflicts_with_all = ["selection", "soak", "allow_unsupported"])]
    races: bool,
    /// Accept that the target lacks these features, though the spec turns them on
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',', value_parser = parse_feature, conflicts_with = "trace")]
    allow_unsupported: Vec<Feature>,
    /// Save divergences and their logs in this directory [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    trace_out: Option<PathBuf>,
    #[command(flatten)]
    limits: LimitArgs,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn parse_feature(text: &str) -> Result<Feature, String> {
    pick(text, "feature", Feature::ALL).map_err(|it| it.help().to_owned())
}

impl ConformArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        if self.races {
            return self.race().or_else(|error| self.report_bad_input(&error));
        }
        let (results, by_scenario) = match self.replay() {
            Ok(replayed) => replayed,
            Err(error) => return self.report_bad_input(&error),
        };
        match self.format {
            Format::Text => print(text::total(&results)),
            Format::Json => print(json::conform(&results)),
            Format::Junit | Format::Github => self
                .format
                .print_suites(junit::suites(&results, by_scenario)),
        }?;
        Ok(worst(&results))
    }

    fn race(&self) -> Result<Exit, InputError> {
        let target = self.target.choose(self.limits.timeout())?;
        let settings = (&self.limits, &self.selection);
        let mut runner = Runner::new(&target, settings, self.trace_out.as_deref())?;
        let result = match &self.trace {
            Some(path) => {
                let spec_arguments = self.spec_arguments();
                runner.race_trace(
                    &self.load(path)?,
                    &Source {
                        path,
                        spec_arguments,
                    },
                )?
            }
            None => {
                let (name, spec) = defaults::to_race(&target, self.file.as_deref(), &self.spec)?;
                runner.race(name, &spec)?
            }
        };
        match self.format {
            Format::Text => print(result.text()),
            Format::Json => print(result.json()),
            Format::Junit | Format::Github => self.format.print_suites(vec![result.junit()]),
        }?;
        Ok(result.exit())
    }

    /// A CI system that finds no report may show nothing at all.
    fn report_bad_input(&self, error: &InputError) -> Result<Exit, InputError> {
        let exit = self.format.note_error(error);
        let file = self.file.as_ref().or(self.trace.as_ref());
        let name = file.map_or("conform".to_owned(), |it| it.display().to_string());
        match self.format {
            Format::Text => {}
            Format::Json => print(json::bad_input(&name, error))?,
            Format::Junit | Format::Github => self
                .format
                .print_suites(vec![cli::junit::bad_spec(&name, error)])?,
        }
        Ok(exit)
    }

    /// Also says whether there are few enough scenarios to list each.
    fn replay(&self) -> Result<(Vec<SpecResult>, bool), InputError> {
        let began = Instant::now();
        let target = self.target.choose(self.limits.timeout())?;
        let settings = (&self.limits, &self.selection);
        let mut runner = Runner::new(&target, settings, self.trace_out.as_deref())?;
        self.selection.require_level(target.declaration.level)?;
        // The built-in specs turn on all that any target might have.
        runner.allow_unsupported = match self.file.is_some() || self.spec.profile.is_some() {
            true => self.allow_unsupported.clone(),
            false => Feature::ALL.to_vec(),
        };
        let mut results = Vec::new();
        let mut keep = |result: SpecResult| {
            if self.format == Format::Text {
                print(text::spec(&result) + "\n")?;
            }
            results.push(result);
            Ok::<(), InputError>(())
        };
        if let Some(path) = &self.trace {
            let spec_arguments = self.spec_arguments();
            keep(runner.run_trace(
                &self.load(path)?,
                &Source {
                    path,
                    spec_arguments,
                },
            )?)?;
        } else {
            let specs = defaults::for_target(&target, self.file.as_deref(), &self.spec)?;
            runner.soak = self.soak.map(|it| it / specs.len() as u32);
            for (specs_left, (name, spec)) in (1..=specs.len() as u32).rev().zip(specs) {
                let share = |budget: Duration| budget.saturating_sub(began.elapsed()) / specs_left;
                runner.time_allowed = self.budget.map(share);
                let result = runner.run(name, &spec)?;
                let has_given_up = result.report.has_given_up;
                keep(result)?;
                if has_given_up {
                    break;
                }
            }
        }
        Ok((results, !target.declaration.is_quick))
    }

    /// The arguments that chose the spec, as they could be typed again.
    fn spec_arguments(&self) -> Vec<String> {
        let file = self.file.iter().map(|file| file.display().to_string());
        file.chain(self.spec.as_arguments()).collect()
    }

    fn load(&self, path: &Path) -> Result<Trace, InputError> {
        let trace = Trace::load(path)?.without_rollout()?;
        if !defaults::are_overridden(self.file.as_deref(), &self.spec) {
            return Ok(trace);
        }
        let own = trace.protocol.spec();
        let other = self.spec.for_trace(self.file.as_deref(), own)?;
        trace.under(&other.without_rollout())
    }
}
