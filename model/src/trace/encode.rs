//! States and steps as ITF values. Variants are `{"tag", "value"}`, as Quint writes them.
//!
//! Only what an implementation can be compared with is written. The rest follows from the steps,
//! and leaving it out lets the model change inside without outdating stored traces.

use serde_json::{Map, Value, json};

use crate::protocol::{Binary, Process, Protocol, Record, Release, State, Step};
use crate::run::{Event, Run};

pub(super) const ACTION: &str = "mbt::actionTaken";
pub(super) const PICKS: &str = "mbt::nondetPicks";
const VARS: [&str; 8] = [
    ACTION,
    PICKS,
    "refusal",
    "cluster_version",
    "pin",
    "members",
    "plan_in_flight",
    "orphan_in_flight",
];

const MIGRATION_VARS: [&str; 3] = ["floor", "data_format", "migrating"];

/// A spec with no migrations has the states that it had in every release.
pub(super) fn vars(protocol: &Protocol) -> Vec<&'static str> {
    let more = MIGRATION_VARS
        .into_iter()
        .filter(|_| protocol.spec.has_migrations());
    VARS.into_iter().chain(more).collect()
}

fn variant(tag: &str, value: Value) -> Value {
    json!({ "tag": tag, "value": value })
}

fn unit(tag: &str) -> Value {
    variant(tag, json!({ "#tup": [] }))
}

fn option(value: Option<Value>) -> Value {
    value.map_or_else(|| unit("None"), |value| variant("Some", value))
}

/// The initial state, then the state after each step.
pub(super) fn states(protocol: &Protocol, run: &Run) -> impl Iterator<Item = Value> {
    let events = std::iter::once(None).chain(run.events().iter().map(Some));
    events
        .enumerate()
        .map(move |(index, event)| Encoder(protocol).state(index, event))
}

/// A step's arguments.
pub(super) fn picks(protocol: &Protocol, step: Step) -> Value {
    let mut picks = Map::new();
    if let Some(member) = step.member() {
        picks.insert("member".into(), member.to_string().into());
    }
    if let Some(release) = step.release() {
        picks.insert("version".into(), Encoder(protocol).version(release));
    }
    if let Some(binary) = step.binary() {
        picks.insert("flagged".into(), binary.flagged.into());
    }
    if let Some(stage) = step.stage() {
        picks.insert("stage".into(), protocol.stage_name(stage).into());
    }
    picks.into()
}

struct Encoder<'a>(&'a Protocol);

impl Encoder<'_> {
    fn state(&self, index: usize, event: Option<&Event>) -> Value {
        let state = event.map_or(self.0.initial_state(), |event| event.after);
        let refusal = event.and_then(|event| event.refusal);
        let mut encoded = json!({
            "#meta": { "index": index },
            ACTION: event.map_or("init", |event| event.step.name()),
            PICKS: event.map_or(json!({}), |event| picks(self.0, event.step)),
            "refusal": option(refusal.map(|reason| reason.name().into())),
            "cluster_version": self.version(state.cluster_version),
            "pin": option(state.pin.map(|pin| self.version(pin))),
            "members": { "#map": self.members(&state) },
            "plan_in_flight": state.plan.is_some(),
            "orphan_in_flight": state.orphan.is_some(),
        });
        if self.0.spec.has_migrations() {
            let series = |it: Option<Release>| option(it.map(|it| self.0.series_name(it).into()));
            let values = [
                series(state.floor),
                series(state.data_format),
                state.is_migrating.into(),
            ];
            for (var, value) in MIGRATION_VARS.into_iter().zip(values) {
                encoded[var] = value;
            }
        }
        encoded
    }

    fn members(&self, state: &State) -> Vec<Value> {
        let entry = |member| {
            let record = match state.record(member) {
                Record::None => unit("None"),
                Record::Retained(binary) => variant("Retained", self.binary(binary)),
                Record::Expelled(binary) => variant("Expelled", self.binary(binary)),
            };
            let process = match state.process(member) {
                Process::Down => unit("Down"),
                Process::Asking(binary) => variant("Asking", self.binary(binary)),
                Process::Proposed(request) => variant("Proposed", self.binary(request.binary)),
                Process::Running(binary) => variant("Running", self.binary(binary)),
            };
            let late = state.has_late_request(member);
            json!([
                member.to_string(),
                { "record": record, "process": process, "late_request": late },
            ])
        };
        state.members().map(entry).collect()
    }

    fn version(&self, release: Release) -> Value {
        self.0.version(release).to_string().into()
    }

    fn binary(&self, binary: Binary) -> Value {
        json!({ "version": self.version(binary.release), "flagged": binary.flagged })
    }
}
