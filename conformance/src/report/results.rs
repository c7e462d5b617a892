//! What the command line reports on each spec, and the exit code that comes of it.

use std::path::PathBuf;

use skewgate_model::cli::Exit;

use crate::replay::record::Report;
use crate::target::Aspect;

/// One spec's report, as it is printed.
pub(crate) struct SpecResult {
    pub(crate) name: String,
    pub(crate) report: Report,
    pub(crate) is_one_trace: bool,
    /// One for each divergence, unless they could not be saved.
    pub(crate) saved: Vec<Saved>,
    /// For each of the target's errors, where that scenario's logs were kept.
    pub(crate) failure_logs: Vec<Option<PathBuf>>,
}

/// What was kept of one divergence.
pub(crate) struct Saved {
    pub(crate) trace: PathBuf,
    /// The command that replays it, quoted for a shell.
    pub(crate) command: Option<String>,
    pub(crate) logs: Option<PathBuf>,
}

impl Saved {
    /// The lines that say where its logs are, and how to have it again.
    pub(crate) fn whereabouts(&self) -> String {
        let logs = self
            .logs
            .iter()
            .map(|it| format!("\nThe logs are in: {}", it.display()));
        let command = self
            .command
            .iter()
            .map(|it| format!("\nReplay it with: {it}"));
        "\n".to_owned() + &logs.chain(command).collect::<String>()
    }
}

impl SpecResult {
    /// Whether it had nothing to do, as when no trace of a small spec falls to this shard.
    pub(crate) fn is_idle(&self) -> bool {
        let report = &self.report;
        report.steps == 0
            && report.soak_seed.is_none()
            && !report.ran_out_of_time
            && !report.was_cut_short()
            && report.divergences.is_empty()
    }

    fn exit(&self) -> Exit {
        match () {
            _ if self.report.failures().any(|it| it.breach.is_some()) => Exit::BadInput,
            _ if !self.report.divergences.is_empty() => Exit::Unexpected,
            _ if !self.report.unexpected_violations().is_empty() => Exit::Unexpected,
            _ if self.report.conforms() => Exit::AsExpected,
            _ => Exit::NoAnswer,
        }
    }
}

/// If nothing ran at all, there is no answer.
pub(crate) fn worst(results: &[SpecResult]) -> Exit {
    let busy = results.iter().filter(|it| !it.is_idle());
    busy.map(SpecResult::exit).max().unwrap_or(Exit::NoAnswer)
}

/// Whether something ran, and all of it conforms, be that to a faulty design.
pub(crate) fn conform(results: &[SpecResult]) -> bool {
    let mut busy = results.iter().filter(|it| !it.is_idle()).peekable();
    busy.peek().is_some() && busy.all(|it| it.report.conforms())
}

/// Covered and total transitions over every spec. The total is unknown if any spec's is.
pub(crate) fn coverage(results: &[SpecResult]) -> (usize, Option<usize>) {
    let reports = || results.iter().map(|result| &result.report);
    (
        reports().map(|it| it.transitions_covered).sum(),
        reports().map(|it| it.transitions_total).sum(),
    )
}

/// What there was to be seen in any of these specs.
pub(super) fn aspects(results: &[SpecResult]) -> impl Iterator<Item = Aspect> + use<> {
    Aspect::in_play(results.iter().any(|it| it.report.spec.has_migrations()))
}
