//! `skewgate audit`.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::json;

use super::args::{Format, LimitArgs, SpecArgs, parse_duration};
use super::files::{cannot_write, has_text, is_free, write_whole};
use super::terminal::{print, print_error, print_note};
use super::{Exit, TraceDir, stop_when_interrupted, with_progress};
use crate::audit::{Audit, Finding, Obstacle, Story, Whole, audit};
use crate::base::budget::{Budget, Limit};
use crate::base::error::InputError;
use crate::base::text::{counted, grouped};
use crate::base::version::{Series, Version};
use crate::history::{History, etcd};
use crate::report::audit::AuditReport;
use crate::report::junit;
use crate::spec::{MAX_RELEASES, MAX_SLOTS, Spec};
use crate::trace::{Audited, MAX_STEPS, Trace};

/// Say whether what a real cluster logged is a run of a design, and whether it was safe
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "skewgate audit [OPTIONS] [SPEC] <HISTORY>\n       skewgate audit [OPTIONS] [SPEC] --etcd-logs <LOG>...",
    after_help = r#"Examples:
  skewgate audit mine.toml history.jsonl --trace-out traces
  ./convert *.log | skewgate audit mine.toml -
  skewgate audit --profile etcd-3.5 --etcd-logs n1.log n2.log n3.log

A history is JSON lines, each with an optional "time":
  {"event": "begin", "version": "24.7.1", "members": {"db-1": "24.7.1", "db-2": "24.7.1"}}
  {"event": "serving", "member": "db-2", "version": "24.8.1"}    likewise started and refused
  {"event": "stopped", "member": "db-2"}                         likewise expelled
  {"event": "cluster-version", "version": "24.8.1"}              likewise pin
  {"event": "unpin"}"#
)]
#[command(mut_arg("members", |it| it.hide(true)), mut_arg("spares", |it| it.hide(true)))]
pub struct AuditArgs {
    /// The design's spec file, unless the profile will do. Then what the cluster logged, or - for standard input
    #[arg(value_name = "[SPEC] HISTORY", required_unless_present = "etcd_logs")]
    paths: Vec<PathBuf>,
    /// Read etcd's own logs in place of a history. Name each file after its member
    #[arg(long, value_name = "LOG", num_args = 1..)]
    etcd_logs: Vec<PathBuf>,
    /// What all members ran, if the logs begin after the cluster was founded
    #[arg(long, value_name = "VERSION", requires = "etcd_logs", value_parser = parsed::<Version>)]
    begin: Option<Version>,
    /// A series that ran with --next-cluster-version-compatible, such as 3.4
    #[arg(long, value_name = "SERIES", requires = "etcd_logs", value_parser = parsed::<Series>)]
    flagged: Vec<Series>,
    /// Keep the history that was read from the logs in this file
    #[arg(long, value_name = "FILE", requires = "etcd_logs")]
    history_out: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    /// Lines whose times are closer than this may be taken in either order
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    clock_error: Duration,
    #[command(flatten)]
    limits: LimitArgs,
    /// Save the run that gets furthest in this directory, as a trace and as a web page
    #[arg(long, value_name = "DIR")]
    trace_out: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn parsed<T: std::str::FromStr<Err = InputError>>(text: &str) -> Result<T, String> {
    (text.parse()).map_err(|it: InputError| format!("{}: {}", it.message(), it.help()))
}

impl AuditArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let (file, path) = match (&self.paths[..], self.etcd_logs.is_empty()) {
            ([] | [_], false) => (self.paths.first(), None),
            ([history], true) => (None, Some(history)),
            ([file, history], true) => (Some(file), Some(history)),
            _ => {
                return Err(InputError::new(
                    "an audit takes one history, or etcd's logs",
                    "join the histories into one file",
                ));
            }
        };
        let (spec, design) = self
            .spec
            .resolve_design(file.map(PathBuf::as_path), self.format);
        let name = match path {
            None => "etcd-logs".to_owned(),
            Some(path) if path == Path::new("-") => "stdin".to_owned(),
            Some(path) => path.display().to_string(),
        };
        let budget = self.limits.options().budget;
        let prepared = design.and_then(|design| {
            if self.spec.has_size() {
                return Err(InputError::new(
                    "an audit takes its members from the history",
                    "leave out --members and --spares",
                ));
            }
            let trace_dir = self
                .trace_out
                .as_deref()
                .map(TraceDir::create)
                .transpose()?;
            let work = || self.audit(&design, path, &budget);
            let audited = with_progress(&format!("auditing {name}"), &budget, work);
            Ok((audited.map_err(|it| it.in_file(&name))?, design, trace_dir))
        });
        let ((history, audits), design, trace_dir) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return self.refuse(&spec, &name, &error),
        };
        let report = AuditReport {
            spec: &spec,
            design: &design,
            name: &name,
            history: &history,
            audits: &audits,
        };
        // A full disk must not cost the verdict too.
        let saved = trace_dir.map(|it| save(it, &report)).transpose();
        let exit = saved.as_ref().map_or_else(print_error, |_| report.exit());
        let saved = saved.ok().flatten().flatten();
        match self.format {
            Format::Text => print(report.text(saved.as_deref())),
            Format::Json => print(report.json(saved.as_deref())),
            Format::Junit | Format::Github => self.format.print_suites(vec![report.junit()]),
        }?;
        Ok(exit)
    }

    fn audit(
        &self,
        design: &Spec,
        path: Option<&PathBuf>,
        budget: &Budget,
    ) -> Result<(History, Vec<Audit>), InputError> {
        stop_when_interrupted();
        let (spec, path, clock_error) = (design.clone(), path.cloned(), self.clock_error);
        let (logs, begin) = (self.etcd_logs.clone(), self.begin.clone());
        let (flagged, out) = (self.flagged.clone(), self.history_out.clone());
        let read = move || match path {
            Some(path) if path == Path::new("-") => {
                History::read(&spec, std::io::stdin(), clock_error)
            }
            Some(path) => {
                let help = "give the path of a readable file, or - for standard input";
                let unreadable =
                    |it| InputError::new(format!("cannot read {}: {it}", path.display()), help);
                History::read(&spec, File::open(&path).map_err(unreadable)?, clock_error)
            }
            None => {
                let etcd::Converted { text, sources } =
                    etcd::convert(&logs, begin.as_ref(), &flagged)?;
                out.map_or(Ok(()), |it| keep(&it, &text))?;
                let history = History::read(&spec, text.as_bytes(), clock_error)?;
                Ok(History { sources, ..history })
            }
        };
        Ok(match within(budget, read) {
            Ok(history) => {
                let history = history?;
                let audits = history.parts.iter().map(|it| audit(design, it, budget));
                let audits = audits.collect();
                (history, audits)
            }
            // What is unread might have put the rest in another order.
            Err(limit) => {
                let unread = Audit {
                    begin: 1,
                    finding: Finding::Unfinished(Obstacle::Limit { line: 1, limit }),
                    seen: None,
                    story: Story::default(),
                    standing: None,
                };
                (History::default(), vec![unread])
            }
        })
    }

    fn refuse(&self, spec: &str, history: &str, error: &InputError) -> Result<Exit, InputError> {
        match self.format {
            Format::Text => Ok(()),
            Format::Json => print(json!({
                "spec": spec, "history": history, "verdict": null, "complete": false, "error": error.message(), "help": error.help(),
            })),
            Format::Junit | Format::Github => self
                .format
                .print_suites(vec![junit::bad_input(spec, history, error)]),
        }?;
        Ok(self.format.note_error(error))
    }
}

/// Does `work` on a thread of its own, which is left behind if a limit comes first. A read from an
/// idle pipe cannot be ended in any other way.
fn within<T: Send + 'static>(
    budget: &Budget,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Limit> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    loop {
        match receiver.recv_timeout(Duration::from_millis(50)) {
            Err(mpsc::RecvTimeoutError::Timeout) => budget.spent().map_or(Ok(()), Err)?,
            done => return Ok(done.expect("the work does not panic")),
        }
    }
}

/// It replaces an earlier history, but nothing else, since a slip may put a log's name here.
fn keep(path: &Path, text: &str) -> Result<(), InputError> {
    let is_history = || {
        let earlier = std::fs::read_to_string(path).unwrap_or_default();
        earlier
            .lines()
            .next()
            .is_some_and(|it| it.contains(r#""event":"begin""#))
    };
    if !(is_free(path) || has_text(path, "") || is_history()) {
        return Err(InputError::new(
            format!("{} is there already, and is not a history", path.display()),
            "give --history-out another name",
        ));
    }
    write_whole(path, text, true).map_err(|it| cannot_write(path, &it))
}

fn save(mut directory: TraceDir, report: &AuditReport) -> Result<Option<PathBuf>, InputError> {
    let audit = report.decisive();
    let Some(Whole {
        protocol,
        run,
        lines,
        left_out: [members, steps],
    }) = &audit.story.trace
    else {
        print_note(format_args!(
            "note: no trace is saved. That takes a finished search, and a run that can be told with \
             {MAX_SLOTS} members, {} steps and {MAX_RELEASES} releases",
            grouped(MAX_STEPS)
        ));
        return Ok(None);
    };
    let mut conclusion = report.conclusion(audit);
    let cuts = [
        (*members > 0).then(|| {
            format!(
                "It shows the members that matter, and leaves out {}.",
                counted(*members, "other")
            )
        }),
        (*steps > 0).then(|| {
            format!(
                "It begins after step {}, when the cluster was at rest.",
                grouped(*steps)
            )
        }),
    ];
    for cut in cuts.into_iter().flatten() {
        print_note(format_args!("note: the saved run is cut down. {cut}"));
        conclusion += &format!(" {}", cut.replacen("It", "This run", 1));
    }
    let trace = Trace {
        protocol: protocol.clone(),
        run: run.clone(),
        observed: None,
        audited: Some(Audited {
            lines: lines.clone(),
            conclusion,
        }),
    };
    let stem = report.name.strip_suffix(".jsonl").unwrap_or(report.name);
    directory
        .save_trace(stem, audit.verdict(), trace, "")
        .map(Some)
}
