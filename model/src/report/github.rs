//! Results for GitHub Actions: an annotation for each case that did not pass, and a job summary.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use maud::html;
use quick_junit::{TestCase, TestCaseStatus, TestSuite};

use super::junit::PLACE;
use crate::base::text::{counted, plain};

/// Names the file that a step appends its summary to.
pub(crate) const SUMMARY_VARIABLE: &str = "GITHUB_STEP_SUMMARY";
const WORKSPACE_VARIABLE: &str = "GITHUB_WORKSPACE";
/// GitHub keeps no more errors of one step.
const MOST_ANNOTATIONS: usize = 10;
/// The runner cuts a message at 4,096 characters.
const MOST_STORY_BYTES: usize = 3_000;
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

/// The runner takes a path from the workspace, wherever the step works.
fn in_workspace(file: &str) -> Option<String> {
    let path = Path::new(file)
        .canonicalize()
        .ok()
        .filter(|it| it.is_file())?;
    let workspace = std::env::var_os(WORKSPACE_VARIABLE).unwrap_or(".".into());
    let inside = path
        .strip_prefix(Path::new(&workspace).canonicalize().ok()?)
        .ok()?;
    Some(
        inside
            .display()
            .to_string()
            .replace(std::path::MAIN_SEPARATOR, "/"),
    )
}

/// `more` is how many come after it, and are not shown.
fn annotation(suite: &str, failure: &Failure, more: usize) -> String {
    let mut places = failure.place.into_iter().chain([(suite, "1")]);
    let place = places.find_map(|(file, line)| {
        Some(format!(
            "file={},line={line},",
            property(&in_workspace(file)?)
        ))
    });
    let mut lines = vec![data(&format!(
        "{suite}: {}: {}",
        failure.case, failure.message
    ))];
    if more > 0 {
        lines.push(format!("There are {more} more, in the job's summary."));
    }
    // The end of a story tells most.
    let mut room = MOST_STORY_BYTES;
    let mut fits = |it: &String| room.checked_sub(it.len()).map(|left| room = left).is_some();
    let ending = Vec::from_iter(
        failure
            .story
            .lines()
            .rev()
            .map(data)
            .take_while(|it| fits(it)),
    );
    if ending.len() < failure.story.lines().count() {
        lines.push("The job's summary has what came before this:".to_owned());
    }
    lines.extend(ending.into_iter().rev());
    format!(
        "::error {}title={}::{}",
        place.unwrap_or_default(),
        property(failure.case),
        lines.join("%0A")
    )
}

/// What a step prints: workflow commands, and then the reports, in which the runner obeys none.
pub(crate) fn log(suites: &[TestSuite]) -> String {
    let of_suite = |suite| {
        failures(suite)
            .into_iter()
            .map(move |it| (suite.name.as_str(), it))
    };
    let all = Vec::from_iter(suites.iter().flat_map(of_suite));
    let annotation = |(number, (suite, failure)): (usize, &(&str, _))| {
        let more = if number == MOST_ANNOTATIONS {
            all.len() - number
        } else {
            0
        };
        annotation(suite, failure, more)
    };
    let mut lines = Vec::from_iter((1..=MOST_ANNOTATIONS).zip(&all).map(annotation));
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
