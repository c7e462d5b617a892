//! Results for GitHub Actions: an annotation for each case that did not pass, and a job summary.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use maud::html;
use quick_junit::{TestCase, TestCaseStatus, TestSuite};

use super::junit::PLACE;
use crate::base::text::{counted, plain};

/// Names the file that a step appends its summary to.
pub(crate) const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";
/// GitHub drops a summary of over 1 MiB.
const MOST_SUMMARY_BYTES: usize = 900 << 10;

struct Failure<'a> {
    case: &'a str,
    message: &'a str,
    story: &'a str,
    /// A file and a line.
    place: Option<(&'a str, &'a str)>,
}

fn failures(suite: &TestSuite) -> Vec<Failure<'_>> {
    fn failure(case: &TestCase) -> Option<Failure<'_>> {
        let TestCaseStatus::NonSuccess {
            message,
            description,
            ..
        } = &case.status
        else {
            return None;
        };
        let [file, line] = PLACE.map(|key| case.extra.get(key).map(|it| it.as_str()));
        Some(Failure {
            place: file.zip(line),
            case: &case.name,
            message: message.as_deref().unwrap_or_default(),
            story: description.as_deref().unwrap_or_default(),
        })
    }
    suite.test_cases.iter().filter_map(failure).collect()
}

/// The suite's whole report if it has one, or else the story of each failure.
fn report(suite: &TestSuite) -> String {
    let stories = failures(suite)
        .into_iter()
        .map(|it| format!("{}: {}\n{}", it.case, it.message, it.story));
    let whole = suite.system_out.as_deref().map(str::to_owned);
    whole.unwrap_or_else(|| Vec::from_iter(stories).join("\n\n"))
}

fn tally(suite: &TestSuite) -> String {
    let (failed, skipped) = (failures(suite).len(), suite.skipped);
    let passed = suite.tests - failed - skipped;
    format!("{passed} of {} as expected", counted(suite.tests, "result"))
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// What a step prints: workflow commands, and then the reports, in which the runner obeys none.
pub(crate) fn log(suites: &[TestSuite]) -> String {
    let mut lines = Vec::new();
    for suite in suites {
        let name = suite.name.as_str();
        lines.extend(failures(suite).iter().map(|it| {
            let mut places = it.place.into_iter().chain([(name, "1")]);
            let file = match places.find(|it| Path::new(it.0).is_file()) {
                Some((file, line)) => {
                    format!(
                        "file={},line={line},",
                        property(file.trim_start_matches("./"))
                    )
                }
                None => String::new(),
            };
            let (title, message) = (
                property(it.case),
                data(&format!("{name}: {}: {}", it.case, it.message)),
            );
            format!("::error {file}title={title}::{message}")
        }));
    }
    // No user's text can know it, and so none can turn commands on again.
    let token = format!("skewgate-{:016x}", RandomState::new().hash_one(()));
    lines.push(format!("::stop-commands::{token}"));
    // Tools that read this log line by line may not know of that command.
    let reports = suites
        .iter()
        .map(|it| format!("{}\n{}: {}", report(it), it.name.as_str(), tally(it)));
    lines.extend(reports.map(|it| textwrap::indent(it.trim(), "| ")));
    lines.push(format!("::{token}::"));
    lines.join("\n")
}

/// Only HTML blocks with no blank line, since Markdown is read in nothing else that can hold any text.
pub(crate) fn summary(suites: &[TestSuite]) -> String {
    let mut summary = String::new();
    for suite in suites {
        let sign = if failures(suite).is_empty() {
            "✓"
        } else {
            "✕"
        };
        let heading =
            html! { h3 { (sign) " " code { (plain(suite.name.as_str())) } ": " (tally(suite)) } };
        let report = report(suite);
        let report = html! { @if !report.is_empty() { pre { (report) } } }.0;
        let fits = summary.len() + report.len() < MOST_SUMMARY_BYTES;
        let report = if fits {
            &report
        } else {
            "<p>The report is in the step's log.</p>"
        };
        summary += &format!("\n{}\n\n{report}\n", heading.0);
    }
    summary
}
