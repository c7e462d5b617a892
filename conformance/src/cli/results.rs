//! What the command line reports on each spec, and the exit code that comes of it.

use std::path::PathBuf;

use skewgate_model::cli::Exit;

use crate::Report;

/// One spec's report, as it is printed.
pub(super) struct SpecResult {
    pub(super) name: String,
    pub(super) report: Report,
    pub(super) is_one_trace: bool,
    /// One for each divergence, unless they could not be saved.
    pub(super) saved: Vec<Saved>,
    /// Where the logs of the scenario that the target failed in were kept.
    pub(super) failure_logs: Option<PathBuf>,
}

/// What was kept of one divergence.
pub(super) struct Saved {
    pub(super) trace: PathBuf,
    /// The command that replays it, quoted for a shell.
    pub(super) command: Option<String>,
    pub(super) logs: Option<PathBuf>,
}

impl SpecResult {
    /// Whether it had nothing to do, as when no trace of a small spec falls to this shard.
    pub(super) fn is_idle(&self) -> bool {
        let report = &self.report;
        report.steps == 0 && !report.was_cut_short() && report.divergences.is_empty()
    }

    fn exit(&self) -> Exit {
        match &self.report.failure {
            Some(failure) if failure.breach.is_some() => Exit::BadInput,
            _ if !self.report.divergences.is_empty() => Exit::Unexpected,
            _ if self.report.conforms() => Exit::AsExpected,
            _ => Exit::NoAnswer,
        }
    }
}

/// If nothing ran at all, there is no answer.
pub(super) fn worst(results: &[SpecResult]) -> Exit {
    let busy = results.iter().filter(|it| !it.is_idle());
    busy.map(SpecResult::exit).max().unwrap_or(Exit::NoAnswer)
}

/// Covered and total transitions over every spec. The total is unknown if any spec's is.
pub(super) fn coverage(results: &[SpecResult]) -> (usize, Option<usize>) {
    let reports = || results.iter().map(|result| &result.report);
    (
        reports().map(|it| it.transitions_covered).sum(),
        reports().map(|it| it.transitions_total).sum(),
    )
}
