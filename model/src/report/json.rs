//! A check's results, for scripts. `docs/output.md` lists the fields.

use serde_json::{Map, Value, json};

use super::results::{Results, SavedTraces};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::check::{CheckReport, FewestServing, PropertyReport};
use crate::property::liveness::assumptions;
use crate::protocol::Protocol;
use crate::report::story::Story;
use crate::run::Run;
use crate::spec::{KEYS, Key, Role, Spec};

/// The report on one spec.
pub fn check(name: &str, report: &CheckReport, saved: &SavedTraces) -> Value {
    let spec = report.protocol.spec();
    let fired: Map<_, _> = report
        .steps_fired
        .iter()
        .map(|&(name, count)| (name.to_owned(), count.into()))
        .collect();
    let witnesses: Vec<_> = report
        .witnesses
        .iter()
        .map(|(witness, found)| {
            let example = found.as_ref().map(|it| run(&report.protocol, it, None));
            json!({ "name": witness.name(), "reached": found.is_some(), "example": example })
        })
        .collect();
    let mut all = json!({
        "spec": name,
        "states": report.states,
        "transitions": report.transitions,
        "complete": report.limit_hit.is_none(),
        "limit": report.limit_hit.map(|limit| limit.name()),
        "exhaustive": report.is_exhaustive,
        "symmetry": report.symmetry,
        "folding": report.folding,
        "bounds": bounds(spec),
        "fairness": assumptions(spec),
        "properties": properties(report, saved),
        "steps_fired": fired,
        "witnesses": witnesses,
        "warnings": report.warnings(),
    });
    if spec.has_rollout() {
        all["rollout"] = rollout(spec);
        all["fewest_serving"] = report.rollout.as_ref().map(|found| {
            let of_role = |it: &FewestServing| {
                (format!("{}s", it.role), json!({ "without_crashes": it.without_crashes, "with_crashes": it.with_crashes }))
            };
            Map::from_iter(found.fewest_serving.iter().map(of_role))
        }).into();
    }
    all
}

/// The keys under `[rollout]`, as a file names them.
pub(super) fn rollout(spec: &Spec) -> Value {
    let value = |key: &Key| serde_json::from_str(&(key.value)(spec).toml()).unwrap_or(Value::Null);
    KEYS.iter()
        .filter(|it| it.is_of_rollout())
        .map(|key| (key.in_file(), value(key)))
        .collect()
}

pub(super) fn size(spec: &Spec) -> Value {
    let of = |(members, spares)| json!({ "members": members, "spares": spares });
    let mut size = of(spec.size_of(Role::Voter));
    if spec.has(Role::Worker) {
        size["workers"] = of(spec.size_of(Role::Worker));
    }
    size
}

pub(super) fn bounds(spec: &Spec) -> Value {
    let mut bounds = size(spec);
    bounds["releases"] = spec.releases.iter().map(ToString::to_string).collect();
    bounds["faults"] = spec.describe_faults().into();
    bounds
}

pub(crate) fn bad_spec(name: &str, error: &InputError) -> Value {
    json!({
        "spec": name,
        "error": error.message(),
        "help": error.help(),
        "states": 0,
        "transitions": 0,
        "complete": false,
        "properties": [],
    })
}

pub(super) fn properties(report: &impl Results, saved: &SavedTraces) -> Vec<Value> {
    let property = |result: &PropertyReport| {
        let protocol = report.counterexample(result).map(|it| it.0);
        let told = |it: Option<&Run>| Some(run(protocol?, it?, Some(result.property)));
        let mildest = result.mildest.as_ref();
        let finding = result.finding.as_ref().filter(|_| protocol.is_some());
        json!({
            "name": result.property.name(),
            "kind": if result.property.is_liveness() { "liveness" } else { "safety" },
            "verdict": result.verdict.name(),
            "expected": if result.is_ignored { "ignored" } else { result.expected.name() },
            "premise_states": result.premise_states,
            "looser_design": result.looser_design.map(|it| json!({ "name": it.name(), "meaning": it.meaning() })),
            "counterexample": told(result.counterexample.as_ref()),
            "realistic": told(mildest.map(|it| &it.run)),
            "needs": Vec::from_iter(mildest.iter().flat_map(|it| &it.needs).map(|it| it.name())),
            "finding": finding.map(|it| json!({ "evidence": it.evidence.name(), "note": it.note })),
            "may_be_shorter": result.may_be_shorter,
            "trace": saved.get(&result.property).map(|path| path.display().to_string()),
        })
    };
    report.verdicts().iter().map(property).collect()
}

/// A run's steps, with its loop and conclusion if it is a counterexample.
pub fn run(protocol: &Protocol, run: &Run, violated: Option<Property>) -> Value {
    let story = Story::new(protocol, run, violated);
    let steps: Vec<_> = run
        .events()
        .iter()
        .zip(story.steps)
        .map(|(event, told)| {
            json!({
                "action": event.step.name(),
                "member": event.step.member().map(|member| protocol.name(member)),
                "version": event.step.release().map(|it| protocol.version(it).to_string()),
                "flagged": event.step.binary().map(|binary| binary.flagged),
                "refusal": event.refusal.map(|reason| reason.name()),
                "text": told.sentence,
                "changes": told.changes,
            })
        })
        .collect();
    json!({ "steps": steps, "loop_start": story.loop_start, "conclusion": story.conclusion })
}
