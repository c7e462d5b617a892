//! Runs the suite for the command line, and keeps each divergence or race so that it can be replayed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use skewgate_model::cli::{
    LimitArgs, TraceDir, print_error, print_note, stop_when_interrupted, with_progress,
    with_time_left,
};
use skewgate_model::{InputError, Observed, Protocol, Rehearsal, Run, Spec, Trace};

use super::selection::SelectionArgs;
use super::target_args::Chosen;
use crate::report::races::RaceResult;
use crate::report::results::{Saved, SpecResult};
use crate::{Comparison, Divergence, Failure, Feature, Log, Options, Race, Report, suite};

pub(super) struct Runner<'a> {
    target: &'a Chosen,
    limits: &'a LimitArgs,
    selection: &'a SelectionArgs,
    pub(super) soak: Option<Duration>,
    pub(super) time_allowed: Option<Duration>,
    pub(super) allow_unsupported: Vec<Feature>,
    /// Without `--trace-out`, made only once there is something to save.
    trace_dir: Option<TraceDir>,
}

/// A saved trace's file, and the arguments that put it under another spec.
pub(super) struct Source<'a> {
    pub(super) path: &'a Path,
    pub(super) spec_arguments: Vec<String>,
}

/// A run to save, with what it takes to have it again.
struct Kept<'a> {
    subject: String,
    run: (&'a Protocol, &'a Run),
    observed: Option<Observed>,
    logs: &'a [Log],
    flags: &'a [&'a str],
}

impl<'a> Runner<'a> {
    pub(super) fn new(
        target: &'a Chosen,
        (limits, selection): (&'a LimitArgs, &'a SelectionArgs),
        trace_out: Option<&Path>,
    ) -> Result<Self, InputError> {
        Ok(Self {
            target,
            limits,
            selection,
            soak: None,
            time_allowed: None,
            allow_unsupported: Vec::new(),
            trace_dir: trace_out.map(TraceDir::create).transpose()?,
        })
    }

    /// From the first call on, a signal ends the work and not the process.
    fn options(&self) -> Options {
        stop_when_interrupted();
        Options {
            soak: self.soak,
            time_allowed: self.time_allowed,
            allow_unsupported: self.allow_unsupported.clone(),
            work_dir: self.target.work_dir.clone(),
            ..self.selection.options(self.limits)
        }
    }

    pub(super) fn run(&mut self, name: String, spec: &Spec) -> Result<SpecResult, InputError> {
        let (target, options) = (self.target, self.options());
        if spec.has_rollout() {
            for rehearsal in Rehearsal::all(spec)? {
                self.require_releases(&Protocol::new(spec), &rehearsal.run)?;
            }
        }
        let time = (&options.budget, self.time_allowed.or(self.soak));
        let report = with_time_left(&format!("replaying {name}"), time, || {
            suite::run(spec, &options, &target.declaration, &|| {
                target.system.new_target(&target.work_dir)
            })
        })?;
        Ok(self.keep(name, report, None))
    }

    pub(super) fn run_trace(
        &mut self,
        trace: &Trace,
        source: &Source,
    ) -> Result<SpecResult, InputError> {
        let (target, options) = (self.target, self.options());
        self.require_releases(&trace.protocol, &trace.run)?;
        let new_target = || target.system.new_target(&target.work_dir);
        let report = suite::run_trace(trace, &options, &target.declaration, &new_target)?;
        Ok(self.keep(source.path.display().to_string(), report, Some(source)))
    }

    fn require_releases(&self, protocol: &Protocol, run: &Run) -> Result<(), InputError> {
        let started = run
            .events()
            .iter()
            .filter_map(|it| Some(it.step.binary()?.release));
        let mut all = started.chain([protocol.initial_state().cluster_version()]);
        all.try_for_each(|it| self.target.system.require_release(protocol.version(it)))
    }

    pub(super) fn race(&mut self, name: String, spec: &Spec) -> Result<RaceResult, InputError> {
        self.force(name, (spec, None), None)
    }

    pub(super) fn race_trace(
        &mut self,
        trace: &Trace,
        source: &Source,
    ) -> Result<RaceResult, InputError> {
        self.require_releases(&trace.protocol, &trace.run)?;
        let name = source.path.display().to_string();
        self.force(
            name,
            (trace.protocol.spec(), Some(&trace.run)),
            Some(source),
        )
    }

    fn force(
        &mut self,
        name: String,
        subject: (&Spec, Option<&Run>),
        source: Option<&Source>,
    ) -> Result<RaceResult, InputError> {
        let (target, options) = (self.target, self.options());
        let report = with_progress(
            &format!("forcing the races of {name}"),
            &options.budget,
            || {
                let new_target = || target.system.new_target(&target.work_dir);
                suite::run_races(subject, &options, &target.declaration, &new_target)
            },
        )?;
        let is_asked_for = self.trace_dir.is_some();
        let save = |race: &Race| {
            let is_worth_it = !race.seen.is_empty()
                || (is_asked_for && (race.was_run() || !race.logs.is_empty()));
            let held = race.holds.iter().take(1).map(|it| format!("-{it}"));
            let run = Kept {
                subject: race.properties[0].to_string() + &held.collect::<String>(),
                run: (&report.protocol, &race.run),
                observed: None,
                logs: &race.logs,
                flags: &["--races"],
            };
            let saved = is_worth_it.then(|| self.save(&name, run, source))?;
            saved.map_err(|it| print_error(&it)).ok()
        };
        let saved = report.races.iter().map(save).collect();
        let failure_logs = report
            .failure
            .as_ref()
            .and_then(|it| self.tell_failure(&name, it));
        Ok(RaceResult {
            name,
            report,
            saved,
            failure_logs,
        })
    }

    /// What cannot be saved is still reported.
    fn keep(&mut self, name: String, report: Report, source: Option<&Source>) -> SpecResult {
        let save = |it: &Divergence| {
            let run = Kept {
                subject: it.kind.name().to_owned(),
                run: (&report.protocol, &it.run),
                observed: Some(observed(&report, it)),
                logs: &it.logs,
                flags: &[],
            };
            self.save(&name, run, source)
        };
        let saved: Result<_, _> = report.divergences.iter().map(save).collect();
        let saved = saved.map_err(|it| print_error(&it)).unwrap_or_default();
        let failure_logs = report
            .failures()
            .map(|it| self.tell_failure(&name, it))
            .collect();
        SpecResult {
            name,
            report,
            is_one_trace: source.is_some(),
            saved,
            failure_logs,
        }
    }

    /// Returns where its logs were saved.
    fn tell_failure(&mut self, name: &str, failure: &Failure) -> Option<PathBuf> {
        match &failure.breach {
            Some(breach) => print_note(InputError::new(&failure.message, breach.help())),
            None => print_note(format_args!("error: {}", failure.message)),
        }
        let kept = self.save_logs(name, "failure", &failure.logs);
        kept.map_err(|it| print_error(&it)).unwrap_or_default()
    }

    fn save(
        &mut self,
        name: &str,
        kept: Kept,
        source: Option<&Source>,
    ) -> Result<Saved, InputError> {
        let trace = match source {
            Some(source) => source.path.to_owned(),
            None => self
                .dir()?
                .save_with_page(name, &kept.subject, kept.run, kept.observed)?,
        };
        let spec = source.iter().flat_map(|it| &it.spec_arguments);
        let arguments = spec.chain(&self.target.arguments).map(String::as_str);
        let path = trace.display().to_string();
        let words = ["skewgate", "conform"]
            .iter()
            .chain(kept.flags)
            .copied()
            .chain(arguments);
        Ok(Saved {
            command: shlex::try_join(words.chain(["--trace", &path])).ok(),
            trace,
            logs: self.save_logs(name, &kept.subject, kept.logs)?,
        })
    }

    fn save_logs(
        &mut self,
        name: &str,
        subject: &str,
        logs: &[Log],
    ) -> Result<Option<PathBuf>, InputError> {
        // A failure's message has the end of the adapter's own, so that alone is not worth a directory.
        let is_shown = |it: &Log| subject == "failure" && it.name == "adapter.log";
        if logs.iter().all(|it| it.text.is_empty() || is_shown(it)) {
            return Ok(None);
        }
        let files = Vec::from_iter(logs.iter().map(|it| (&it.name[..], &it.text[..])));
        self.dir()?.save_logs(name, subject, &files).map(Some)
    }

    fn dir(&mut self) -> Result<&mut TraceDir, InputError> {
        match &mut self.trace_dir {
            Some(dir) => Ok(dir),
            none => Ok(none.insert(TraceDir::create(&temporary_dir()?)?)),
        }
    }
}

fn observed(report: &Report, divergence: &Divergence) -> Observed {
    let row = |it: &Comparison| [&it.subject, &it.expected, &it.actual].map(String::clone);
    Observed {
        target: report.target.name.clone(),
        kind: divergence.kind.name().to_owned(),
        meaning: divergence.kind.meaning().to_owned(),
        comparisons: divergence.comparisons.iter().map(row).collect(),
        quiet_ms: (report.quiet > report.target.quiet)
            .then(|| report.quiet.as_millis().try_into().unwrap_or(u32::MAX)),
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
