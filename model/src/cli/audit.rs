//! `skewgate audit`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::args::{Format, LimitArgs, SpecArgs, parse_duration};
use super::terminal::{print, print_error, print_note};
use super::{Exit, TraceDir, stop_when_interrupted, with_progress};
use crate::audit::{Audit, Whole, audit};
use crate::base::error::InputError;
use crate::base::text::grouped;
use crate::report::{audit as report, junit};
use crate::spec::{MAX_RELEASES, Spec};
use crate::trace::{Audited, MAX_STEPS, Trace};

/// Say whether what a real cluster logged is a run of a design, and whether it was safe
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "skewgate audit [OPTIONS] [SPEC] <HISTORY>",
    after_help = r#"Examples:
  skewgate audit mine.toml history.jsonl --trace-out traces
  ./convert *.log | skewgate audit --profile etcd-3.5 -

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
    #[arg(value_name = "[SPEC] HISTORY", required = true)]
    paths: Vec<PathBuf>,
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

impl AuditArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let (file, path) = match &self.paths[..] {
            [history] => (None, history),
            [file, history] => (Some(file.as_path()), history),
            _ => {
                return Err(InputError::new(
                    "an audit takes one history",
                    "join the logs into one file, with one `begin`",
                ));
            }
        };
        let (spec, design) = self.spec.resolve(file);
        let path = Some(path.as_path()).filter(|it| *it != Path::new("-"));
        let history = path.map_or("stdin".to_owned(), |it| it.display().to_string());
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
            Ok((self.audit(&design, path, &history)?, design, trace_dir))
        });
        let (audit, design, trace_dir) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => return self.refuse(&spec, &history, &error),
        };
        // A full disk must not cost the verdict too.
        let saved = trace_dir.map(|it| save(it, &history, &audit)).transpose();
        let exit = saved.as_ref().map_or_else(print_error, |_| audit.exit());
        let saved = saved.ok().flatten().flatten();
        match self.format {
            Format::Text => print(report::text(&history, &design, &audit, saved.as_deref())),
            Format::Json => print(report::json(&spec, &history, &audit, saved.as_deref())),
            Format::Junit | Format::Github => self
                .format
                .print_suites(vec![report::junit(&spec, &history, &design, &audit)]),
        }?;
        Ok(exit)
    }

    fn audit(&self, design: &Spec, path: Option<&Path>, name: &str) -> Result<Audit, InputError> {
        let source: Box<dyn Read> = match path {
            None => Box::new(std::io::stdin()),
            Some(path) => {
                stop_when_interrupted();
                let help = "give the path of a readable file, or - for standard input";
                Box::new(
                    File::open(path)
                        .map_err(|it| InputError::new(format!("cannot read {name}: {it}"), help))?,
                )
            }
        };
        let budget = self.limits.options().budget;
        let work = || audit(design, source, self.clock_error, &budget);
        with_progress(&format!("auditing {name}"), &budget, work).map_err(|it| it.in_file(name))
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

fn save(
    mut directory: TraceDir,
    history: &str,
    audit: &Audit,
) -> Result<Option<PathBuf>, InputError> {
    let Some(Whole {
        protocol,
        run,
        lines,
    }) = &audit.trace
    else {
        print_note(format_args!(
            "note: no trace is saved. That takes a finished search, and a run of up to {} steps and {MAX_RELEASES} releases",
            grouped(MAX_STEPS)
        ));
        return Ok(None);
    };
    let stem = history.strip_suffix(".jsonl").unwrap_or(history);
    let audited = Some(Audited {
        lines: lines.clone(),
        conclusion: audit.conclusion(),
    });
    let trace = Trace {
        protocol: protocol.clone(),
        run: run.clone(),
        observed: None,
        audited,
    };
    directory.save_trace(stem, audit.verdict(), trace).map(Some)
}
