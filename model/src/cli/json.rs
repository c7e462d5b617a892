//! A check's results, for scripts. `docs/commands.md` lists the fields.

use serde_json::{Map, Value, json};

use super::check::SavedTraces;
use crate::check::{CheckReport, PropertyReport};
use crate::error::InputError;
use crate::property::Property;
use crate::protocol::Protocol;
use crate::protocol::liveness::FAIRNESS;
use crate::run::Run;
use crate::story::Story;

/// The report on one spec.
pub fn check(name: &str, report: &CheckReport, saved: &SavedTraces) -> Value {
    let spec = report.protocol.spec();
    let releases: Vec<_> = spec.releases.iter().map(ToString::to_string).collect();
    let properties: Vec<_> = report
        .properties
        .iter()
        .map(|result| property(&report.protocol, result, saved))
        .collect();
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
    json!({
        "spec": name,
        "states": report.states,
        "transitions": report.transitions,
        "complete": report.limit_hit.is_none(),
        "limit": report.limit_hit.map(|limit| limit.name()),
        "symmetry": report.symmetry,
        "bounds": {
            "members": spec.members,
            "spares": spec.spares,
            "releases": releases,
            "faults": spec.describe_faults(),
        },
        "fairness": FAIRNESS,
        "properties": properties,
        "steps_fired": fired,
        "witnesses": witnesses,
        "warnings": report.warnings(),
    })
}

pub(super) fn bad_spec(name: &str, error: &InputError) -> Value {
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

fn property(protocol: &Protocol, result: &PropertyReport, saved: &SavedTraces) -> Value {
    let counterexample = result.counterexample.as_ref();
    json!({
        "name": result.property.name(),
        "kind": if result.property.is_liveness() { "liveness" } else { "safety" },
        "verdict": result.verdict.name(),
        "expected": result.expected.name(),
        "premise_states": result.premise_states,
        "counterexample": counterexample.map(|it| run(protocol, it, Some(result.property))),
        "trace": saved.get(&result.property).map(|path| path.display().to_string()),
    })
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
                "member": event.step.member().map(|member| member.to_string()),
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
