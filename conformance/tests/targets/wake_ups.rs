//! A governor must move the version without being told, unless the spec lets it sleep.

use serde_json::json;

use crate::common::Sandbox;
use crate::python::{OPERATIONS, template};
use crate::{assert_says, kinds, operations_of};

const SLEEPS_THROUGH_EXPEL: (&str, &str) = (
    "expel(request[\"member\"])\n        self.wake_governor()",
    "expel(request[\"member\"])",
);
const UNTIMED: (&str, &str) = ("\"patience_ms\": 20,", "");

fn with_wakes(sandbox: Sandbox, events: &str) -> Sandbox {
    let spec = sandbox.read("upgrades.toml") + &format!("[protocol]\nbump-wakes = {events}");
    sandbox.with("sleeps.toml", &spec)
}

#[test]
fn one_that_needs_forcing_diverges_even_if_it_declares_no_time() {
    for edits in [
        &[SLEEPS_THROUGH_EXPEL][..],
        &[SLEEPS_THROUGH_EXPEL, UNTIMED],
    ] {
        let Some(sandbox) = template(edits) else {
            return;
        };
        let line = format!("conform upgrades.toml {OPERATIONS} --format json");
        let report = sandbox.expect(1, &line).json();
        assert_eq!(kinds(&report), ["governor-asleep"]);
        let operations = operations_of(&report["divergences"][0]);
        assert!(operations.len() <= 5 && operations.last().unwrap()["action"] == "expel");
    }
}

#[test]
fn a_spec_may_let_it_sleep_through_some_events_and_it_is_held_to_the_rest() {
    let line = format!("conform sleeps.toml {OPERATIONS} --format json");
    // One that wakes all the same is no worse.
    for edits in [&[SLEEPS_THROUGH_EXPEL][..], &[]] {
        let Some(sandbox) = template(edits) else {
            return;
        };
        let report = with_wakes(sandbox, "['register']").expect(0, &line).json();
        assert_eq!(
            report["design_violates"],
            json!(["eventually-bumps", "bumps-despite-churn"])
        );
    }
    let Some(sandbox) = template(&[SLEEPS_THROUGH_EXPEL]) else {
        return;
    };
    let sandbox = with_wakes(sandbox, "['register', 'expel']");
    assert_eq!(kinds(&sandbox.expect(1, &line).json()), ["governor-asleep"]);
    assert_says(
        &sandbox.expect(2, "conform sleeps.toml").stderr,
        "has no `pass` step, which this spec needs for bump-wakes",
    );
}

#[test]
fn its_stall_is_confirmed_only_on_one_that_does_sleep() {
    for (edits, is_confirmed) in [(&[SLEEPS_THROUGH_EXPEL][..], true), (&[], false)] {
        let Some(sandbox) = template(edits) else {
            return;
        };
        let sandbox = with_wakes(sandbox, "['register']");
        sandbox.expect(
            1,
            "check sleeps.toml --property eventually-bumps --trace-out out",
        );
        let line = format!(
            "conform --trace out/sleeps-eventually-bumps.itf.json {OPERATIONS} --format json"
        );
        assert_eq!(sandbox.expect(0, &line).json()["confirmed"], is_confirmed);
    }
}

#[test]
fn a_lost_watch_is_caught_though_any_forced_pass_would_restore_it() {
    let loses = (
        "        refusals = [",
        "        self.is_deaf = True\n        refusals = [",
    );
    let restores = (
        "def settle(self, request: Json) -> Json:",
        "def settle(self, request: Json) -> Json:\n        self.is_deaf = False",
    );
    let sleeps = (
        "if self.cluster.plan is not None:",
        "if self.cluster.plan is not None and not getattr(self, 'is_deaf', False):",
    );
    let boots = (
        "        bridges = {",
        "        self.is_deaf = False\n        bridges = {",
    );
    let Some(sandbox) = template(&[loses, restores, sleeps, boots]) else {
        return;
    };
    let line = format!("conform {OPERATIONS} --format json");
    let report = sandbox.expect(1, &format!("{line} --trace-out out")).json();
    assert_eq!(kinds(&report), ["governor-asleep"]);
    sandbox.expect(
        1,
        &format!("{line} --trace out/operations-governor-asleep.itf.json"),
    );
}

#[test]
fn one_that_may_sleep_may_also_wake_just_before_the_next_operation() {
    let polls = (
        "        answer = getattr(",
        "        if request['op'] in ('start', 'stop', 'expel'):\n            adapter.wake_governor()\n        answer = getattr(",
    );
    let Some(sandbox) = template(&[SLEEPS_THROUGH_EXPEL, polls]) else {
        return;
    };
    with_wakes(sandbox, "['register']").expect(0, &format!("conform sleeps.toml {OPERATIONS}"));
}

#[test]
fn a_saved_divergence_keeps_the_quiet_period_that_it_took_to_see() {
    // It overlooks members that are down, and moves the version at the sixth look.
    let edits = [
        (crate::python::SUPPORTS, r#"["expel"]"#),
        (UNTIMED.0, "\"quiet_ms\": 1, \"patience_ms\": 5000,"),
        ("if self.cluster.plan is not None:", "if False:"),
        (
            "        answer = getattr(",
            "        adapter.looks = adapter.looks + 1 if request['op'] == 'observe' else 0\n        answer = getattr(",
        ),
        (
            "        members: Json = {}",
            "        up = [it.version for name, it in registry.records.items() if name in self.cluster.processes]\n        \
             registry.version = min(up) if self.looks >= 6 else registry.version\n        members = {}",
        ),
    ];
    let Some(sandbox) = template(&edits) else {
        return;
    };
    let line = format!("conform {OPERATIONS} --format json");
    let report = sandbox
        .expect(
            1,
            &format!("{line} upgrades.toml --max-traces 3 --trace-out out"),
        )
        .json();
    let again = sandbox
        .expect(
            1,
            &format!("{line} --trace out/upgrades-unplanned-move.itf.json"),
        )
        .json();
    assert!(report["specs"][0]["quiet_ms"].as_u64() > Some(1));
    assert!(again["specs"][0]["quiet_ms"].as_u64() >= report["specs"][0]["quiet_ms"].as_u64());
}

#[test]
fn one_that_moves_only_on_settle_diverges() {
    let only_when_forced = [
        UNTIMED,
        (
            "if self.cluster.plan is not None:",
            "if self.cluster.plan is not None and self.is_forced:",
        ),
        (
            "        answer = getattr(",
            "        adapter.is_forced = request['op'] == 'settle'\n        answer = getattr(",
        ),
    ];
    let Some(sandbox) = template(&only_when_forced) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --max-traces 2 --format json");
    assert_eq!(kinds(&sandbox.expect(1, &line).json()), ["governor-asleep"]);
}
