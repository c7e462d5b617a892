//! A check's results as JUnit XML: a suite a spec, and a case a property.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::exit::Exit;
use super::results::Results;
use super::text;
use crate::base::error::InputError;
use crate::base::property::Verdict;
use crate::check::{CheckReport, PropertyReport};
use crate::report::story::Story;

/// The whole XML document.
pub fn document(suites: Vec<TestSuite>) -> String {
    let mut report = Report::new("skewgate");
    report.add_test_suites(suites);
    let text = report.to_string().expect("writing to memory cannot fail");
    text.trim_end().to_owned()
}

/// A status that is not a pass. Having no answer is an error, never a skip, since CI systems
/// show a skip as green.
pub fn not_passed(answered: bool, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(if answered {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    });
    status.set_message(message).set_description(details);
    status
}

/// A suite of `cases`, each a name and a status.
pub fn suite<'a>(
    name: &str,
    cases: impl IntoIterator<Item = (&'a str, TestCaseStatus)>,
) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for (case_name, status) in cases {
        let mut case = TestCase::new(case_name, status);
        // Readers take each dot in a class's name for the end of a package's.
        case.set_classname(name.replace('.', "_"));
        suite.add_test_case(case);
    }
    suite
}

/// The suite for one spec.
pub fn check(name: &str, report: &CheckReport) -> TestSuite {
    suite_of(name, report, |it| status(report, it, &text::extent(report)))
}

pub(super) fn suite_of(
    name: &str,
    report: &impl Results,
    status: impl Fn(&PropertyReport) -> TestCaseStatus,
) -> TestSuite {
    let cases = report.verdicts().iter();
    let mut suite = suite(name, cases.map(|it| (it.property.name(), status(it))));
    suite.set_system_out(text::whole(name, report));
    suite
}

/// The suite for a spec that cannot be read.
pub fn bad_spec(name: &str, error: &InputError) -> TestSuite {
    bad_input(name, "read the spec", error)
}

pub(crate) fn bad_input(name: &str, case: &str, error: &InputError) -> TestSuite {
    let status = not_passed(false, error.message(), &error.to_string());
    pointing_at(error.place(), suite(name, [(case, status)]))
}

/// The attributes of a case that say where its cause is.
pub(super) const PLACE: [&str; 2] = ["file", "line"];

pub(super) fn pointing_at(place: Option<(&str, usize)>, mut suite: TestSuite) -> TestSuite {
    suite
        .test_cases
        .iter_mut()
        .for_each(|it| point_at(place, it));
    suite
}

pub(crate) fn point_at(place: Option<(&str, usize)>, case: &mut TestCase) {
    if let Some((file, line)) = place {
        let attributes = PLACE.into_iter().zip([file.to_owned(), line.to_string()]);
        case.extra
            .extend(attributes.map(|(key, value)| (key.into(), value.into())));
    }
}

/// `extent` says how far the search went.
pub(super) fn status(
    report: &impl Results,
    result: &PropertyReport,
    extent: &str,
) -> TestCaseStatus {
    match (report.counterexample(result), result.verdict) {
        _ if Exit::of(result) == Exit::AsExpected => TestCaseStatus::success(),
        (_, Verdict::Incomplete) => not_passed(false, "incomplete", extent),
        (_, Verdict::Untested) => {
            let message = "untested: its premise is never reached";
            not_passed(false, message, &report.warnings().join("\n"))
        }
        (Some((protocol, run)), _) => {
            let story = Story::new(protocol, run, Some(result.property));
            let conclusion = story.conclusion.as_deref().unwrap_or_default();
            let takes = result.mildest.iter().map(|it| format!("\n{it}"));
            not_passed(
                true,
                &format!("violated: {conclusion}"),
                &(story.to_string() + &String::from_iter(takes)),
            )
        }
        (None, _) => not_passed(
            true,
            &format!("holds, {}", text::expectation(result)),
            extent,
        ),
    }
}
