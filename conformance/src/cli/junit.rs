//! Conformance results as JUnit XML: a suite a spec, and a failing case for each divergence.

use quick_junit::{TestCaseStatus, TestSuite};
use skewgate_model::cli::junit::{not_passed, suite};

use super::results::SpecResult;
use super::text;

pub(super) fn spec(result: &SpecResult) -> TestSuite {
    let report = &result.report;
    let mut cases: Vec<_> = report
        .divergences
        .iter()
        .enumerate()
        .map(|(index, it)| {
            let details = text::divergence(result, index);
            (
                it.kind.name(),
                not_passed(true, it.kind.meaning(), &details),
            )
        })
        .collect();
    if report.conforms() {
        let name = if report.covers_all() {
            "conforms"
        } else {
            "conforms in part"
        };
        cases.push((name, TestCaseStatus::success()));
    } else if cases.is_empty() {
        cases.push((
            "conforms",
            not_passed(false, "no answer", &text::verdict(result)),
        ));
    }
    let mut suite = suite(&format!("conform {}", result.name), cases);
    suite.set_system_out(text::brief(result));
    suite
}
