//! `--budget`.

use serde_json::json;

use crate::python::{BEFORE_EACH_ANSWER, OPERATIONS, POLLS, template};
use crate::rehearsals::{endings, with_rollout};
use crate::{assert_covers_all, assert_says, kinds};

/// The whole plan would take it minutes.
const SLOW: (&str, &str) = (
    BEFORE_EACH_ANSWER,
    "        __import__('time').sleep(0.2 * (request['op'] in ('start', 'stop')))\n        answer = getattr(",
);

#[test]
fn a_slow_target_gets_a_verdict_on_what_there_was_time_for() {
    let Some(sandbox) = template(&[SLOW]) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --budget 15s");
    let output = sandbox.expect(0, &format!("{line} --format json"));
    let report = output.json();
    assert_eq!([&report["conforms"], &report["complete"]], [true, false]);
    assert_eq!(report["specs"][0]["budget_spent"], true);
    assert!(
        (1..200).contains(&report["steps"].as_u64().unwrap()),
        "{report}"
    );
    assert_says(&output.stderr, " done, about ");
}

#[test]
fn with_time_to_spare_it_is_the_whole_run() {
    let Some(sandbox) = template(&[]) else { return };
    let run = |flags| {
        sandbox
            .expect(0, &format!("conform {OPERATIONS} --format json {flags}"))
            .json()
    };
    let report = run("--budget 1h");
    assert_covers_all(&report);
    assert_eq!(report, run(""));
    let events = &report["specs"][0]["history"]["events"];
    let count = |it: &str| events[it].as_u64().unwrap();
    let admitted = ["join", "join-ahead", "upgrade", "restart", "rollback"].map(count);
    let starts = admitted.iter().sum::<u64>() + count("refused-join") + count("refused-restart");
    assert!(count("refused-as-expelled") * 5 < starts);
}

#[test]
fn with_no_time_there_is_no_verdict() {
    let Some(sandbox) = template(&[]) else { return };
    let line = format!("conform {OPERATIONS} --budget 0s");
    assert_says(&sandbox.expect(3, &line).stdout, "raise --budget");
    let cases = sandbox.expect(3, &format!("{line} --format junit")).junit();
    assert_eq!(json!(cases), json!([["conforms", "error"]]));
}

#[test]
fn a_divergence_is_reported_though_time_runs_out() {
    let admits_all = ("own == cluster or self.follows(own, cluster)", "True");
    let Some(sandbox) = template(&[SLOW, admits_all]) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --budget 30s --format json");
    assert!(!kinds(&sandbox.expect(1, &line).json()).is_empty());
}

#[test]
fn the_level_of_steps_stops_too() {
    let Some(sandbox) = template(&[SLOW]) else {
        return;
    };
    let line = format!("conform small.toml {} --budget 5s", crate::python::STEPS);
    assert_says(&sandbox.expect(0, &line).stdout, "the budget is spent");
}

#[test]
fn a_bump_that_outlasts_the_quiet_period_leaves_time_for_a_verdict() {
    let ignores_settle = (
        BEFORE_EACH_ANSWER,
        "        answer = {} if request['op'] == 'settle' else getattr(",
    );
    let Some(sandbox) = template(&[POLLS, ignores_settle]) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --budget 20s");
    assert_says(
        &sandbox.expect(0, &line).stdout,
        "outlasted the quiet period",
    );
}

#[test]
fn a_rehearsal_stops_too_and_what_it_left_is_skipped() {
    let Some(sandbox) = template(&[SLOW]) else {
        return;
    };
    let sandbox = with_rollout(sandbox, "rollback-under-a-hold");
    let line = format!("conform spec.toml {OPERATIONS} --budget 6s --threads 1");
    let report = sandbox.expect(0, &format!("{line} --format json")).json();
    assert_eq!([&report["conforms"], &report["complete"]], [true, false]);
    assert_eq!(endings(&report)[3][1], "out-of-time");
    let cases = sandbox.expect(0, &format!("{line} --format junit")).junit();
    assert_eq!(
        json!(cases[3]),
        json!(["scenario 4, given up after a crash", "skipped"])
    );
}
