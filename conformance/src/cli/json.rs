//! Conformance results, for scripts. `docs/commands.md` lists the fields.

use serde_json::{Value, json};
use skewgate_model::cli;

use super::results::{SpecResult, coverage};
use crate::Report;

/// The sums over every spec, with each spec's own figures under `specs`.
pub(super) fn conform(results: &[SpecResult]) -> Value {
    let mut total = figures(results);
    total["divergences"] = results.iter().flat_map(divergences).collect();
    total["specs"] = results
        .chunks(1)
        .map(|one| {
            let mut spec = figures(one);
            spec["spec"] = one[0].name.as_str().into();
            spec["limit"] = one[0].report.limit_hit.map(|it| it.name()).into();
            spec
        })
        .collect();
    total
}

fn figures(results: &[SpecResult]) -> Value {
    let reports = || results.iter().map(|result| &result.report);
    let sum = |count: fn(&Report) -> usize| reports().map(count).sum::<usize>();
    let mut violated: Vec<_> = reports().flat_map(|it| &it.design_violates).collect();
    violated.sort();
    violated.dedup();
    let (covered, total) = coverage(results);
    json!({
        "conforms": reports().all(Report::conforms),
        "complete": reports().all(Report::covers_all),
        "traces": sum(|it| it.traces),
        "steps": sum(|it| it.steps),
        "probes": sum(|it| it.probes),
        "transitions_covered": covered,
        "transitions_total": total,
        "design_violates": violated.iter().map(|it| it.name()).collect::<Vec<_>>(),
    })
}

fn divergences(result: &SpecResult) -> impl Iterator<Item = Value> {
    result
        .report
        .divergences
        .iter()
        .enumerate()
        .map(|(index, divergence)| {
            let differences = divergence.comparisons.iter().filter(|it| it.differs());
            let differences = differences.map(
                |it| json!({ "subject": it.subject, "expected": it.expected, "actual": it.actual }),
            );
            json!({
                "spec": result.name,
                "kind": divergence.kind.name(),
                "traces": divergence.traces,
                "steps": cli::json::run(&result.report.protocol, &divergence.run, None)["steps"],
                "differences": differences.collect::<Vec<_>>(),
                "trace": result.replay_arguments.get(index).and_then(|it| it.last()),
                "replay": result.replay_command(index),
            })
        })
}
