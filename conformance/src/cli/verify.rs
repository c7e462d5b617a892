//! `skewgate verify`.

use serde_json::json;
use skewgate_model::cli::text::{coloured, field, heading};
use skewgate_model::cli::{
    self, Exit, Format, LimitArgs, SavedTraces, check_with_progress, print, stop_when_interrupted,
};
use skewgate_model::words::list;
use skewgate_model::{CheckReport, InputError, Profile, Verdict};

use super::defaults;
use super::runner::Runner;
use super::selection::SelectionArgs;
use super::target_args::TargetArgs;
use crate::report::results::worst;
use crate::report::{json, junit, text};

/// Check the reference design, then replay it against the reference implementation
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate verify
  skewgate verify --format junit > report.xml")]
pub struct VerifyArgs {
    #[command(flatten)]
    limits: LimitArgs,
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl VerifyArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let tell = |text: String| match self.format {
            Format::Text => print(text),
            Format::Json | Format::Junit | Format::Github => Ok(()),
        };

        stop_when_interrupted();
        tell(heading("The design, in every state that it can reach"))?;
        let mut checks = Vec::new();
        for (name, spec) in defaults::to_check() {
            let report = check_with_progress(&name, &spec, &self.limits.options());
            tell(brief(&name, &report))?;
            checks.push((name, report));
        }
        tell(cli::text::fairness(&Profile::Reference.spec()))?;

        tell(format!(
            "\n{}",
            heading("The implementation, through every transition of the model")
        ))?;
        let (reference, all) = (
            TargetArgs::default().choose(None)?,
            SelectionArgs::default(),
        );
        let mut runner = Runner::new(&reference, (&self.limits, &all), None)?;
        let mut results = Vec::new();
        for (name, spec) in defaults::to_replay() {
            let result = runner.run(name, &spec)?;
            tell(text::brief(&result))?;
            results.push(result);
        }

        let unsafe_design = results
            .iter()
            .any(|it| !it.report.design_violates.is_empty());
        let exit = checks
            .iter()
            .map(|(_, report)| Exit::of_all(&report.properties))
            .chain(unsafe_design.then_some(Exit::Unexpected))
            .fold(worst(&results), Exit::max);
        let no_traces = SavedTraces::new();
        match self.format {
            Format::Text => print(format!(
                "\n{}\n{}",
                text::total(&results),
                closing_line(exit)
            )),
            Format::Json => {
                let checks = checks
                    .iter()
                    .map(|(name, it)| cli::json::check(name, it, &no_traces));
                let verified = exit == Exit::AsExpected;
                let (check, conform) = (checks.collect::<Vec<_>>(), json::conform(&results));
                print(json!({ "verified": verified, "check": check, "conform": conform }))
            }
            Format::Junit | Format::Github => {
                let checks = checks.iter().map(|(name, it)| cli::junit::check(name, it));
                self.format
                    .print_suites(checks.chain(junit::suites(&results, false)).collect())
            }
        }?;
        Ok(exit)
    }
}

/// A check in a few lines if it passed, and whole if it did not.
fn brief(name: &str, report: &CheckReport) -> String {
    if Exit::of_all(&report.properties) != Exit::AsExpected || !report.warnings().is_empty() {
        return cli::text::check(name, report);
    }
    let spec = report.protocol.spec();
    let holding = report
        .properties
        .iter()
        .filter(|it| it.verdict == Verdict::Holds);
    let names = holding.filter(|it| !it.is_vacuous()).map(|it| it.property);
    let seen = report.witnesses.iter().filter(|(_, run)| run.is_some());
    [
        field(name, &spec.describe_cluster()),
        field("", &format!("faults: {}", spec.describe_faults())),
        field("", &cli::text::extent(report)),
        field(
            "",
            &format!("seen: {}", list(seen.map(|(witness, _)| witness))),
        ),
        field(
            "",
            &format!("{} {}", coloured(Exit::AsExpected, "holds:"), list(names)),
        ),
    ]
    .join("\n")
}

fn closing_line(exit: Exit) -> String {
    let words = match exit {
        Exit::AsExpected => {
            "Verified: within these bounds the design is safe and live, and the implementation follows it."
        }
        Exit::NoAnswer => "Not verified: a limit was hit before there was an answer.",
        Exit::Unexpected | Exit::BadInput => "Not verified: see above.",
    };
    coloured(exit, words)
}
