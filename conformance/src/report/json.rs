//! Conformance results, for scripts. `docs/output.md` lists the fields.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use skewgate_model::InputError;
use skewgate_model::cli;

use super::results::{self, SpecResult, coverage};
use crate::replay::record::{Rehearsed, Report};
use crate::target::Level;

/// The sums over every spec, with each spec's own figures under `specs`.
pub(crate) fn conform(results: &[SpecResult]) -> Value {
    let mut total = figures(results);
    if let Some(target) = results.first().map(|it| &it.report.target) {
        let unseen = results::aspects(results).filter(|&it| !target.observes(it));
        total["target"] = target.name().into();
        total["level"] = target.level().name().into();
        total["not_compared"] = unseen.map(|it| it.name()).collect();
    }
    total["confirmed"] = results.iter().find_map(|it| it.report.confirmed).into();
    let violated = results
        .iter()
        .flat_map(|it| it.report.confirmed_violations());
    total["confirmed_violations"] = violated.map(|it| it.name()).collect();
    total["divergences"] = results.iter().flat_map(divergences).collect();
    total["error"] = results.iter().flat_map(failures).next().into();
    total["errors"] = results.iter().flat_map(failures).collect();
    total["specs"] = results.iter().map(spec).collect();
    total
}

/// What is reported when the spec, the trace or the target cannot be used.
pub(crate) fn bad_input(name: &str, error: &InputError) -> Value {
    let mut total = conform(&[]);
    total["spec"] = name.into();
    total["complete"] = false.into();
    total["error"] = json!({ "message": error.message(), "help": error.help(), "logs": null });
    total["errors"] = json!([total["error"]]);
    total
}

fn spec(result: &SpecResult) -> Value {
    let kind = |(kind, covered): &(String, bool)| json!({ "kind": kind, "covered": covered });
    let mut spec = figures(std::slice::from_ref(result));
    spec["spec"] = result.name.as_str().into();
    spec["limit"] = result.report.limit_hit.map(|it| it.name()).into();
    spec["budget_spent"] = result.report.ran_out_of_time.into();
    spec["rehearsals"] = result.report.rehearsals.iter().map(rehearsal).collect();
    spec["seed"] = result.report.soak_seed.into();
    if result.report.target.level == Level::Operations {
        let history = &result.report.history;
        spec["quiet_ms"] = json!(result.report.quiet.as_millis());
        spec["history"] = json!({ "events": history.events, "most_members": history.most_members });
    }
    spec["kinds"] = result.report.kinds.iter().map(kind).collect();
    spec
}

fn rehearsal(rehearsed: &Rehearsed) -> Value {
    let step =
        |(name, took): &(String, Duration)| json!({ "step": name, "seconds": took.as_secs_f64() });
    json!({
        "rehearsal": rehearsed.title,
        "ending": rehearsed.ending.to_string(),
        "steps": rehearsed.times.iter().map(step).collect::<Value>(),
        "violated": rehearsed.violates.iter().map(|it| it.name()).collect::<Value>(),
    })
}

fn failures(result: &SpecResult) -> impl Iterator<Item = Value> {
    let all = result.report.failures().zip(&result.failure_logs);
    all.map(|(failure, logs)| {
        json!({ "message": failure.message, "logs": logs.as_ref().map(|it| it.display().to_string()) })
    })
}

fn figures(results: &[SpecResult]) -> Value {
    let reports = || results.iter().map(|result| &result.report);
    let sum = |count: fn(&Report) -> usize| reports().map(count).sum::<usize>();
    let mut violated: Vec<_> = reports().flat_map(|it| &it.design_violates).collect();
    violated.sort();
    violated.dedup();
    let unsupported: BTreeSet<_> = reports().flat_map(|it| &it.unsupported).collect();
    let lacking: BTreeSet<_> = reports().flat_map(|it| &it.skipped_for).collect();
    let (covered, total) = coverage(results);
    json!({
        "conforms": results::conform(results),
        "complete": reports().all(Report::covers_all),
        "traces": sum(|it| it.traces),
        "steps": sum(|it| it.steps),
        "variants": sum(|it| it.variants),
        "probes": sum(|it| it.probes),
        "transitions_covered": covered,
        "transitions_total": total,
        "skipped": sum(|it| it.skipped),
        "skipped_for": lacking.iter().map(|it| it.name()).collect::<Vec<_>>(),
        "unsupported": unsupported.iter().map(|it| it.name()).collect::<Vec<_>>(),
        "warnings": reports().flat_map(|it| &it.warnings).collect::<Vec<_>>(),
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
            let saved = result.saved.get(index);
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
                "trace": saved.map(|it| it.trace.display().to_string()),
                "replay": saved.and_then(|it| it.command.as_ref()),
                "logs": saved.and_then(|it| it.logs.as_ref()).map(|it| it.display().to_string()),
            })
        })
}
