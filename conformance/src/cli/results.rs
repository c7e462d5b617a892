//! Runs the suite for the command line, and saves each divergence so that it can be replayed.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use skewgate_model::cli::{Exit, LimitArgs, TraceDir, print_error, with_progress};
use skewgate_model::{InputError, Spec};

use crate::{Options, Report, conform};

/// One spec's report, as it is printed.
pub(super) struct SpecResult {
    pub(super) name: String,
    pub(super) report: Report,
    /// For each divergence, the arguments after `skewgate conform` that replay it.
    pub(super) replay_arguments: Vec<Vec<String>>,
}

impl SpecResult {
    pub(super) fn exit(&self) -> Exit {
        if self.report.conforms() {
            Exit::AsExpected
        } else if self.report.divergences.is_empty() {
            Exit::NoAnswer
        } else {
            Exit::Unexpected
        }
    }

    /// The command that replays divergence number `index`, quoted for a shell.
    pub(super) fn replay_command(&self, index: usize) -> Option<String> {
        let arguments = self.replay_arguments.get(index)?.iter().map(String::as_str);
        shlex::try_join(["skewgate", "conform"].into_iter().chain(arguments)).ok()
    }
}

pub(super) fn worst(results: &[SpecResult]) -> Exit {
    results
        .iter()
        .map(SpecResult::exit)
        .max()
        .unwrap_or(Exit::NoAnswer)
}

/// Covered and total transitions over every spec. The total is unknown if any spec's is.
pub(super) fn coverage(results: &[SpecResult]) -> (usize, Option<usize>) {
    let reports = || results.iter().map(|result| &result.report);
    (
        reports().map(|it| it.transitions_covered).sum(),
        reports().map(|it| it.transitions_total).sum(),
    )
}

pub(super) struct Runner<'a> {
    limits: &'a LimitArgs,
    max_traces: Option<NonZeroUsize>,
    /// Without `--trace-out`, made only once there is something to save.
    trace_dir: Option<TraceDir>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        limits: &'a LimitArgs,
        max_traces: Option<NonZeroUsize>,
        trace_out: Option<&Path>,
    ) -> Result<Self, InputError> {
        Ok(Self {
            limits,
            max_traces,
            trace_dir: trace_out.map(TraceDir::create).transpose()?,
        })
    }

    pub(super) fn run(&mut self, name: String, spec: &Spec) -> Result<SpecResult, InputError> {
        let limits = self.limits.options();
        let options = Options {
            threads: limits.threads,
            budget: limits.budget,
            max_traces: self.max_traces,
        };
        let label = format!("replaying {name}");
        let report = with_progress(&label, &options.budget, || conform(spec, &options))?;
        // A divergence is still reported if it cannot be saved.
        let saved = self
            .save(&name, &report)
            .map_err(|error| print_error(&error));
        let arguments = |path: PathBuf| vec!["--trace".to_owned(), path.display().to_string()];
        Ok(SpecResult {
            name,
            report,
            replay_arguments: saved.into_iter().flatten().map(arguments).collect(),
        })
    }

    fn save(&mut self, name: &str, report: &Report) -> Result<Vec<PathBuf>, InputError> {
        let mut paths = Vec::new();
        for divergence in &report.divergences {
            let dir = match &mut self.trace_dir {
                Some(dir) => dir,
                none => none.insert(TraceDir::create(&temporary_dir()?)?),
            };
            paths.push(dir.save(
                name,
                divergence.kind.name(),
                &report.protocol,
                &divergence.run,
            )?);
        }
        Ok(paths)
    }
}

fn temporary_dir() -> Result<PathBuf, InputError> {
    let made = tempfile::Builder::new().prefix("skewgate-").tempdir();
    made.map(tempfile::TempDir::keep).map_err(|error| {
        InputError::new(
            format!("cannot make a directory to save the divergence in: {error}"),
            "name one with --trace-out",
        )
    })
}
