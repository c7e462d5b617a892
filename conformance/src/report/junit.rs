//! Conformance results as JUnit XML: a suite a spec, and a case a scenario.

use std::collections::BTreeMap;

use quick_junit::{TestCaseStatus, TestSuite};
use skewgate_model::cli::junit::{not_passed, suite};

use super::results::SpecResult;
use super::{text, words};
use crate::compare::divergence::DivergenceKind;
use crate::replay::record::Ending;

/// Without `by_scenario`, as for the reference's tens of thousands of traces, a spec has a case for
/// each kind of divergence, or else one for all.
pub(crate) fn suites(results: &[SpecResult], by_scenario: bool) -> Vec<TestSuite> {
    let nothing_ran = results.iter().all(SpecResult::is_idle);
    let one = |result: &SpecResult| {
        let mut cases = if by_scenario {
            scenarios(result)
        } else {
            kinds(result)
        };
        let report = &result.report;
        let had_no_time = !result.is_idle() && report.steps == 0 && report.divergences.is_empty();
        if report.was_cut_short() || nothing_ran || had_no_time {
            let errors = report.failures().map(|it| format!("{}\n", it.message));
            let details = String::from_iter(errors.chain([text::verdict(result)]));
            cases.push(("conforms".into(), not_passed(false, "no answer", &details)));
        }
        if let Some(details) = text::unexpected(&result.report) {
            cases.push((
                "safety".into(),
                not_passed(true, "a violation is confirmed", &details),
            ));
        }
        if let Some(details) = text::no_verdict(&result.report) {
            cases.push((
                "unsupported".into(),
                not_passed(false, "no answer", &details),
            ));
        } else if let Some(skipped) = words::skipped(&result.report) {
            let mut status = TestCaseStatus::skipped();
            status.set_message(skipped);
            cases.push(("unsupported".into(), status));
        }
        let cases = cases
            .iter()
            .map(|(name, status)| (&name[..], status.clone()));
        let mut suite = suite(&format!("conform {}", result.name), cases);
        suite.set_system_out(text::brief(result));
        suite
    };
    results.iter().map(one).collect()
}

fn failure(result: &SpecResult, kind: DivergenceKind) -> TestCaseStatus {
    let mut divergences = result.report.divergences.iter();
    let index = divergences.position(|it| it.kind == kind);
    let details = index.map(|it| text::divergence(result, it));
    not_passed(true, kind.meaning(), &details.unwrap_or_default())
}

fn kinds(result: &SpecResult) -> Vec<(String, TestCaseStatus)> {
    let report = &result.report;
    let failed = |kind: DivergenceKind| (kind.to_string(), failure(result, kind));
    let mut cases: Vec<_> = report
        .divergences
        .iter()
        .map(|it| failed(it.kind))
        .collect();
    if report.conforms() {
        let part = if report.covers_all() { "" } else { " in part" };
        cases.push((format!("conforms{part}"), TestCaseStatus::success()));
    }
    cases
}

/// The shortest run of a kind is told once, in the first scenario that diverged in that way.
fn scenarios(result: &SpecResult) -> Vec<(String, TestCaseStatus)> {
    let (mut cases, mut told_in) = (BTreeMap::new(), BTreeMap::new());
    for scenario in &result.report.scenarios {
        let status = match scenario.divergence {
            None => TestCaseStatus::success(),
            Some(kind) => match *told_in.entry(kind).or_insert(scenario.number) {
                first if first == scenario.number => failure(result, kind),
                first => not_passed(true, kind.meaning(), &format!("See scenario {first}.")),
            },
        };
        cases.insert(
            scenario.number,
            (format!("scenario {}", scenario.number), status),
        );
    }
    for it in &result.report.rehearsals {
        let mut unfinished = TestCaseStatus::skipped();
        unfinished.set_message(words::rehearsal(it).0);
        let has_ended = matches!(
            it.ending,
            Ending::Finished | Ending::Stuck | Ending::Diverged
        );
        let ended = cases.remove(&it.number).filter(|_| has_ended);
        let name = format!("scenario {}, {}", it.number, it.title);
        cases.insert(it.number, (name, ended.map_or(unfinished, |it| it.1)));
    }
    cases.into_values().collect()
}
