//! `skewgate check`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::args::{Format, LimitArgs, SpecArgs, parse_name};
use super::results::Results;
use super::terminal::{Exit, print, print_error, print_note};
use super::{TraceDir, json, junit, text, with_progress};
use crate::check::{CheckOptions, CheckReport, check};
use crate::error::InputError;
use crate::every_size::check_every_size;
use crate::property::{Property, Verdict};
use crate::spec::Spec;

/// Check a design for safety and liveness, in every state it can reach
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate check --profile picodata-24
  skewgate check mine.toml --trace-out traces
  skewgate check mine.toml --members any
  skewgate check specs/*.toml --format junit > report.xml")]
#[command(mut_arg("members", |it| it.value_name("N|any").help(
    "How many members run at the start, or `any` to prove safety for every size"
)))]
pub struct CheckArgs {
    /// Spec files [default: the profile]
    #[arg(value_name = "SPEC")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    /// Check only this property; may be repeated
    #[arg(long = "property", value_name = "NAME", value_delimiter = ',', value_parser = parse_name::<Property>)]
    properties: Vec<Property>,
    #[command(flatten)]
    limits: LimitArgs,
    /// Tell apart states that differ only in members' names
    #[arg(long)]
    no_symmetry: bool,
    /// Save each counterexample in this directory, as a trace and as a web page
    #[arg(long, value_name = "DIR")]
    trace_out: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Where each property's counterexample was saved.
pub type SavedTraces = BTreeMap<Property, PathBuf>;

/// The exit code that a report calls for.
pub fn exit_for(report: &CheckReport) -> Exit {
    if report.properties.iter().any(|it| it.is_unexpected()) {
        Exit::Unexpected
    } else if report.with_verdict(Verdict::Incomplete).is_empty() {
        Exit::AsExpected
    } else {
        Exit::NoAnswer
    }
}

/// Checks the spec called `name`, with a progress bar on a terminal.
pub fn check_with_progress(name: &str, spec: &Spec, options: &CheckOptions) -> CheckReport {
    while_checking(name, options, || check(spec, options))
}

fn while_checking<R>(name: &str, options: &CheckOptions, work: impl FnOnce() -> R) -> R {
    with_progress(&format!("checking {name}"), &options.budget, work)
}

impl CheckArgs {
    /// Runs the subcommand. A bad spec is reported, and the others are still checked.
    pub fn run(mut self) -> Result<Exit, InputError> {
        if self.spec.take_any_size() {
            self.run_with(check_every_size)
        } else {
            self.run_with(check)
        }
    }

    fn run_with<R: Results>(
        &self,
        check: fn(&Spec, &CheckOptions) -> R,
    ) -> Result<Exit, InputError> {
        let specs = match &self.files[..] {
            [] => vec![self.spec.resolve(None)],
            files => files.iter().map(|it| self.spec.resolve(Some(it))).collect(),
        };
        let mut trace_dir = self
            .trace_out
            .as_deref()
            .map(TraceDir::create)
            .transpose()?;
        let mut suites = Vec::new();
        let mut exits = Vec::new();
        for (name, spec) in specs {
            let report = match spec {
                Ok(spec) => {
                    let options = self.options();
                    while_checking(&name, &options, || check(&spec, &options))
                }
                Err(error) => {
                    exits.push(print_error(&error));
                    match self.format {
                        Format::Text => {}
                        Format::Json => print(json::bad_spec(&name, &error))?,
                        Format::Junit => suites.push(junit::bad_spec(&name, &error)),
                    }
                    continue;
                }
            };
            exits.push(report.exit());
            let mut saved = SavedTraces::new();
            if let Some(dir) = &mut trace_dir {
                // A full disk must not cost the verdicts too.
                let failure = save_counterexamples(dir, &name, &report, &mut saved).err();
                exits.extend(failure.as_ref().map(print_error));
            }
            match self.format {
                Format::Text => {
                    let gap = if self.files.len() > 1 { "\n" } else { "" };
                    print(report.text(&name, &saved) + gap)?;
                }
                Format::Json => print(report.json(&name, &saved))?,
                Format::Junit => suites.push(report.junit(&name)),
            }
            if self.format != Format::Text {
                for warning in report.warnings() {
                    print_note(format_args!("warning: {name}: {warning}"));
                }
            }
        }
        match self.format {
            Format::Junit => print(junit::document(suites))?,
            Format::Text if self.files.len() > 1 => print(text::tally(&exits))?,
            _ => {}
        }
        Ok(exits.into_iter().max().unwrap_or(Exit::NoAnswer))
    }

    fn options(&self) -> CheckOptions {
        let mut options = self.limits.options();
        options.symmetry = !self.no_symmetry;
        if !self.properties.is_empty() {
            options.properties.clone_from(&self.properties);
        }
        options
    }
}

fn save_counterexamples(
    dir: &mut TraceDir,
    name: &str,
    report: &impl Results,
    saved: &mut SavedTraces,
) -> Result<(), InputError> {
    for result in report.verdicts() {
        if let Some(run) = report.counterexample(result) {
            let path = dir.save_with_page(name, result.property.name(), run, None)?;
            saved.insert(result.property, path);
        }
    }
    Ok(())
}
