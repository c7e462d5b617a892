//! `skewgate check`.

use std::path::{Path, PathBuf};

use quick_junit::TestSuite;

use super::args::{Format, LimitArgs, SpecArgs, parse_name};
use super::terminal::{print, print_error};
use super::{TraceDir, stop_when_interrupted, with_progress};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::text::plain;
use crate::check::cause::line_of_cause;
use crate::check::{
    CheckOptions, CheckReport, PropertyReport, check, check_as_found, check_every_size_as_found,
    fixes,
};
use crate::protocol::Protocol;
use crate::report::exit::Exit;
use crate::report::results::{Results, SavedTraces};
use crate::report::text::{self, Stories};
use crate::report::{json, junit};
use crate::spec::{KeyLines, Spec};

/// Check a design or a rollout for safety and liveness, in every state it can reach
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate check --profile picodata-24
  skewgate check mine.toml --trace-out traces
  skewgate check mine.toml --suggest
  skewgate check mine.toml --set protocol.bump-guard=commit --members any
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
    /// Tell apart states that differ only in what idle members are doing
    #[arg(long)]
    no_folding: bool,
    /// Tell every two states apart, as TLC does for an export
    #[arg(long)]
    no_reductions: bool,
    /// Stop at the first verdict that is not as expected
    #[arg(long)]
    fail_fast: bool,
    /// Show the shortest run to each violation, and not the mildest
    #[arg(long)]
    shortest: bool,
    /// Find the smallest changes to the design or the rollout that mend what is violated
    #[arg(long)]
    suggest: bool,
    /// Save each counterexample in this directory, as a trace and as a web page
    #[arg(long, value_name = "DIR")]
    trace_out: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// A check that shows each violation to its last argument as it is found.
type Check<R> = fn(&Spec, &CheckOptions, &mut dyn FnMut(&Protocol, &PropertyReport)) -> R;

/// Checks the spec called `name`, with a progress bar on a terminal.
pub fn check_with_progress(name: &str, spec: &Spec, options: &CheckOptions) -> CheckReport {
    while_checking(name, options, || check(spec, options))
}

fn while_checking<R>(name: &str, options: &CheckOptions, work: impl FnOnce() -> R) -> R {
    with_progress(&format!("checking {name}"), &options.budget, work)
}

fn require_no_rollout(spec: &Spec) -> Result<(), InputError> {
    match spec.has_rollout() {
        true => Err(InputError::new(
            "--members any cannot check a rollout, which has one size",
            "give --members a number, or check the design alone with --set rollout.steps= --set rollout.on-abort=",
        )),
        false => Ok(()),
    }
}

impl CheckArgs {
    /// Runs the subcommand. A bad spec is reported, and the others are still checked.
    pub fn run(mut self) -> Result<Exit, InputError> {
        if self.spec.take_any_size() {
            if self.suggest {
                return Err(InputError::new(
                    "--suggest checks its fixes at one size",
                    "give --members a number, and then try a fix with --set and --members any",
                ));
            }
            self.run_with(
                |spec, options, found| check_every_size_as_found(spec, options, found),
                require_no_rollout,
            )
        } else {
            self.run_with(
                |spec, options, found| check_as_found(spec, options, found),
                |_| Ok(()),
            )
        }
    }

    fn run_with<R: Results>(
        &self,
        check: Check<R>,
        require_fit: fn(&Spec) -> Result<(), InputError>,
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
        stop_when_interrupted();
        let (mut suites, mut exits, mut has_failed) = (Vec::new(), Vec::new(), false);
        for (name, spec) in specs {
            let is_left_out = has_failed && spec.is_ok();
            let spec = spec.and_then(|spec| match has_failed {
                true => Err(InputError::new(
                    format!("{name} is not checked, since an earlier spec failed"),
                    "leave out --fail-fast to check every spec",
                )),
                false => (self.properties.iter())
                    .try_for_each(|&it| spec.require_checked(it))
                    .and_then(|()| require_fit(&spec))
                    .map(|()| spec),
            });
            match spec {
                Ok(spec) => {
                    let (report, exit) =
                        self.check_one(check, &name, &spec, trace_dir.as_mut(), &mut suites)?;
                    let is_unexpected = report.verdicts().iter().any(|it| it.is_unexpected());
                    has_failed = self.fail_fast && is_unexpected;
                    exits.push(exit);
                }
                Err(error) => {
                    let exit = self.format.note_error(&error);
                    exits.push(if is_left_out { Exit::NoAnswer } else { exit });
                    match self.format {
                        Format::Text => {}
                        Format::Json => print(json::bad_spec(&name, &error))?,
                        Format::Junit | Format::Github => {
                            suites.push(junit::bad_spec(&name, &error))
                        }
                    }
                }
            }
        }
        match self.format {
            Format::Junit | Format::Github => self.format.print_suites(suites)?,
            Format::Text if self.files.len() > 1 => print(text::tally(&exits))?,
            _ => {}
        }
        Ok(exits.into_iter().max().unwrap_or(Exit::NoAnswer))
    }

    /// Prints and saves each violation as it is found, and then prints the rest.
    fn check_one<R: Results>(
        &self,
        check: Check<R>,
        name: &str,
        spec: &Spec,
        mut trace_dir: Option<&mut TraceDir>,
        suites: &mut Vec<TestSuite>,
    ) -> Result<(R, Exit), InputError> {
        let (options, is_text) = (self.options(), self.format == Format::Text);
        if is_text {
            print(text::opening::<R>(name, spec, &options.properties))?;
        }
        let (mut stories, mut saved) = (Stories::default(), SavedTraces::new());
        // A full disk must not cost the verdicts too, so a failure is only noted.
        let mut exit = Exit::AsExpected;
        let mut on_violation = |protocol: &Protocol, result: &PropertyReport| {
            let (property, run) = (result.property, result.story());
            let run = run.expect("a violation has a counterexample");
            if let Some(dir) = &mut trace_dir {
                match dir.save_counterexample(name, protocol, result) {
                    Ok(path) => _ = saved.insert(property, path),
                    Err(error) => exit = print_error(&error),
                }
            }
            if !is_text {
                let (name, shape) = (plain(name), text::shape(run));
                return self
                    .format
                    .note(format_args!("{name}: {property} is violated: {shape}"));
            }
            let path = saved.get(&property).map(PathBuf::as_path);
            if let Err(error) = print(stories.tell(protocol, run, result, path)) {
                exit = print_error(&error);
            }
        };
        let report = while_checking(name, &options, || check(spec, &options, &mut on_violation));
        let fixes = || {
            // The check may have used up its own allowance.
            let options = CheckOptions {
                budget: self.limits.options().budget,
                ..options.clone()
            };
            let find = || fixes::find(spec, report.verdicts(), &options);
            (self.suggest && report.verdicts().iter().any(fixes::needs_mending))
                .then(|| with_progress(&format!("trying fixes to {name}"), &options.budget, find))
        };
        match self.format {
            Format::Text => {
                print(stories.closing(name, &report))?;
                fixes().map_or(Ok(()), |it| print(it.text()))?;
                if self.files.len() > 1 {
                    print("")?;
                }
            }
            Format::Json => {
                let mut json = report.json(name, &saved);
                if self.suggest {
                    json["suggestions"] = fixes().map(|it| it.json()).into();
                }
                print(json)?;
            }
            Format::Junit | Format::Github => {
                let mut suite = report.junit(name);
                let lines =
                    KeyLines::read(Path::new(name)).filter(|_| self.format == Format::Github);
                for (case, result) in suite.test_cases.iter_mut().zip(report.verdicts()) {
                    let lines = lines
                        .as_ref()
                        .filter(|_| Exit::of(result) != Exit::AsExpected);
                    let line = lines.and_then(|it| line_of_cause(spec, it, result, &options));
                    junit::point_at(line.map(|it| (name, it)), case);
                }
                if let Some(fixes) = fixes() {
                    suite.set_system_out(format!(
                        "{}\n{}",
                        suite.system_out.as_deref().unwrap_or_default(),
                        fixes.text()
                    ));
                }
                suites.push(suite);
            }
        }
        for warning in report.warnings().iter().filter(|_| !is_text) {
            self.format.note(format_args!("warning: {name}: {warning}"));
        }
        let exit = exit.max(report.exit());
        Ok((report, exit))
    }

    fn options(&self) -> CheckOptions {
        let mut options = self.limits.options();
        options.symmetry = !self.no_symmetry;
        options.folding = !self.no_folding;
        options.mildest = !self.shortest;
        options.fail_fast = self.fail_fast;
        if !self.properties.is_empty() {
            options.properties.clone_from(&self.properties);
        }
        match self.no_reductions {
            true => options.without_reductions(),
            false => options,
        }
    }
}
