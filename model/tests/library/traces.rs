//! Saved traces.

use std::collections::BTreeMap;

use crate::common::{checked, random_run, run_of, seeded};
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use skewgate_model::{Profile, Property, Protocol, Trace};

const UPGRADE: &str = "stop(i1); start(i1, 24.8.1); commit(i1); plan(24.8.1); commit-plan";

fn upgrade() -> String {
    let protocol = Protocol::new(&Profile::Reference.spec().resized(1, 0).unwrap());
    Trace::encode(&protocol, &run_of(&protocol, UPGRADE), "an upgrade")
}

/// This file must never change: it stands for what users have stored.
#[test]
fn a_trace_of_format_1_still_opens() {
    let trace = Trace::decode(include_str!("../data/format-1.itf.json")).unwrap();
    assert_eq!(trace.run, run_of(&trace.protocol, UPGRADE));
}

/// It drops the flag after a downgrade, which today's profile of that name refuses.
#[test]
fn a_trace_keeps_the_design_that_its_profile_had() {
    let trace =
        Trace::decode(include_str!("../data/etcd-3.5-before-replays-log.itf.json")).unwrap();
    let spec = trace.protocol.spec().to_toml();
    assert!(spec.contains("profile = \"etcd-3.5\"") && spec.contains("replays-log = false"));
    assert!(
        trace
            .protocol
            .violates(trace.run.last_state(), Property::InsideWindow)
    );
    assert!(trace.under(&Profile::Etcd35.spec()).is_err());
}

#[test]
fn an_independent_itf_reader_understands_it() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(tag = "tag", content = "value")]
    enum Process {
        Down,
        Proposed { version: String },
        Running { version: String },
    }
    #[derive(Deserialize)]
    struct Member {
        process: Process,
    }
    #[derive(Deserialize)]
    struct State {
        #[serde(rename = "mbt::actionTaken")]
        action: String,
        cluster_version: String,
        #[serde(with = "itf::de::As::<itf::de::Option<_>>")]
        pin: Option<String>,
        members: BTreeMap<String, Member>,
    }
    let states = itf::trace_from_str::<State>(&upgrade()).unwrap().states;
    let actions: Vec<_> = states.iter().map(|it| &it.value.action).collect();
    assert_eq!(
        actions,
        ["init", "stop", "start", "commit", "plan", "commit-plan"]
    );
    let last = &states[5].value;
    assert_eq!((&last.cluster_version[..], &last.pin), ("24.8.1", &None));
    let version = "24.8.1".to_owned();
    assert_eq!(last.members["i1"].process, Process::Running { version });
}

#[test]
fn a_loop_and_a_stall_read_back() {
    for switch in ["bump-guard = 'revision'", "bump-counts = 'all'"] {
        let report = checked(&format!("[cluster]\nmembers = 1\n[protocol]\n{switch}"));
        let mut counterexamples = report.properties.iter().flat_map(|it| &it.counterexample);
        let run = counterexamples.next().unwrap();
        assert!(run.loop_start().is_some());
        let text = Trace::encode(&report.protocol, run, "");
        let trace = Trace::decode(&text).unwrap();
        assert_eq!(trace.run, *run);
        assert_eq!(trace.under(report.protocol.spec()).unwrap().run, *run);
    }
}

#[test]
fn a_stall_is_none_under_a_design_that_moves_on() {
    let report = checked("[cluster]\nmembers = 1\n[protocol]\nbump-counts = 'all'");
    let mut counterexamples = report.properties.iter().flat_map(|it| &it.counterexample);
    let text = Trace::encode(&report.protocol, counterexamples.next().unwrap(), "");
    let sound = "[cluster]\nmembers = 1".parse().unwrap();
    let moved = Trace::decode(&text).unwrap().under(&sound).unwrap();
    assert_eq!(moved.run.loop_start(), None);
}

#[test]
#[rustfmt::skip]
fn an_edited_or_foreign_file_is_refused_with_the_cause() {
    for (from, to, cause) in [
        ("\n]}", "", "not valid JSON"),
        ("skewgate-spec", "spec", "not a Skewgate trace"),
        (r#""skewgate-format":"1""#, r#""skewgate-format":"2""#, "in format 2"),
        ("members = 1", "members = 0", "the spec in the trace is not valid"),
        (r#""states""#, r#""steps""#, "has no states"),
        (r#":"stop""#, r#":"halt""#, "step 1 of the trace, \"halt\""),
        (r#":"stop""#, r#":"commit""#, "step 1 of the trace, commit(i1), is not enabled"),
        (r#""cluster_version":"24.8.1""#, r#""cluster_version":"24.7.1""#, "`cluster_version` in state 5"),
        (r#""vars""#, r#""loop":2,"vars""#, "`loop` does not name"),
        (r#""vars""#, r#""loop":5,"vars""#, "`loop` does not name"),
    ] {
        let error = Trace::decode(&upgrade().replace(from, to)).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_trace_is_read_up_to_its_limits_and_refused_beyond() {
    let protocol = Protocol::new(&Profile::Reference.spec().resized(1, 0).unwrap());
    let of_length = |steps| {
        Trace::decode(&Trace::encode(
            &protocol,
            &random_run(&protocol, &vec![0; steps]),
            "",
        ))
    };
    assert_eq!(of_length(5_000).unwrap().run.events().len(), 5_000);
    assert_eq!(
        of_length(5_001).unwrap_err().message(),
        "the trace has 5,001 steps"
    );
    let deep = format!(
        "\"states\":[{}{},",
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let nested = Trace::decode(&upgrade().replace("\"states\":[", &deep)).unwrap_err();
    assert!(nested.message().contains("recursion limit"));
}

#[test]
fn steps_move_to_another_spec_by_name() {
    let trace = Trace::decode(&upgrade()).unwrap();
    let wider =
        "[cluster]\nmembers = 1\nreleases = ['24.6', '24.7.1', '24.8.1']\nbootstrap = '24.7.1'";
    let moved = trace.under(&wider.parse().unwrap()).unwrap();
    assert_eq!(moved.run, run_of(&moved.protocol, UPGRADE));
    let error = trace.under(&Profile::Reference.spec()).unwrap_err();
    assert!(
        error
            .message()
            .contains("step 4 of the trace, plan(24.8.1), is not enabled")
    );
}

/// The value that `way` leads down to, as far as there are any.
fn follow<'a>(value: &'a mut Value, way: &[prop::sample::Index]) -> &'a mut Value {
    let (keys, items) = (
        value.as_object().map_or(0, |it| it.len()),
        value.as_array().map_or(0, Vec::len),
    );
    let Some((turn, rest)) = way.split_first().filter(|_| keys + items > 0) else {
        return value;
    };
    let place = turn.index(keys + items);
    match value {
        Value::Object(keys) => follow(keys.values_mut().nth(place).unwrap(), rest),
        items => follow(&mut items[place], rest),
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_value_anywhere_is_refused_or_changes_no_step(
        way in prop::collection::vec(any::<prop::sample::Index>(), 1..6),
        other in r#"null|true|-?[1-9][0-9]{0,20}|\[\]|\{\}|\[null\]|"(i2|stop|24[.]8[.]1|)""#,
    ) {
        let mut file: Value = upgrade().parse().unwrap();
        *follow(&mut file, &way) = other.parse().unwrap();
        if let Ok(trace) = Trace::decode(&file.to_string()) {
            prop_assert_eq!(&trace.run, &run_of(&trace.protocol, UPGRADE));
        }
    }

    #[test]
    fn damage_is_refused_or_changes_no_step(at in any::<prop::sample::Index>(), junk in "\\PC{0,3}") {
        let mut text = upgrade();
        let at = at.index(text.len());
        text.replace_range(at..=at, &junk);
        if let Ok(trace) = Trace::decode(&text) {
            prop_assert_eq!(&trace.run, &run_of(&trace.protocol, UPGRADE));
        }
    }
}
