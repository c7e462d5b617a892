//! `conform --races`, on the template with and without a race.

use serde_json::{Value, json};

use crate::assert_says;
use crate::python::{OPERATIONS, STEPS, UNGUARDED, template};

/// A request is judged when it is proposed, and recorded whatever has become of the version.
const CHECKED_EARLY: (&str, &str) = (
    "return lambda: self.registry.register(name, process.incarnation, process.binary)",
    "import copy; verdict = copy.deepcopy(self.registry).register(name, process.incarnation, process.binary); \
     return lambda: verdict or self.registry.records.update({name: process.binary})",
);
const HOLDS_NOTHING: (&str, &str) = (r#", "hold-plan", "hold-request"]"#, "]");

fn line(rest: &str) -> String {
    format!("conform --races {OPERATIONS} {rest}")
}

/// What each race held first, and how it ended.
fn outcomes(report: &Value) -> Vec<(&str, &str)> {
    let races = report["races"].as_array().unwrap().iter();
    races
        .map(|it| {
            (
                it["holds"][0].as_str().unwrap_or("nothing"),
                it["outcome"].as_str().unwrap(),
            )
        })
        .collect()
}

#[test]
fn nothing_is_confirmed_on_a_sound_system_and_that_is_not_called_safe() {
    let Some(sandbox) = template(&[]) else { return };
    let report = sandbox.expect(0, &line("--format json")).json();
    assert_eq!(report["confirmed_violations"], json!([]));
    assert_eq!(
        outcomes(&report),
        [
            ("hold-plan", "not-reproduced"),
            ("hold-request", "not-reproduced")
        ]
    );
    assert!(report["races"][0]["step"].is_u64());
    assert_says(
        &sandbox.expect(0, &line("")).stdout,
        "this is no proof of safety",
    );
    let cases = sandbox.expect(0, &line("--format junit")).junit();
    assert!(
        cases.len() == 2 && cases.iter().all(|it| it.1 == "skipped"),
        "{cases:?}"
    );
}

#[test]
fn each_race_is_confirmed_only_by_the_hold_that_it_needs() {
    // The governor follows the late joiner down at once, so the fall is what lasts.
    for (fault, by_plan, by_request, violated) in [
        (
            UNGUARDED,
            "confirmed",
            "not-reproduced",
            json!(["inside-window", "nobody-stranded"]),
        ),
        (
            CHECKED_EARLY,
            "not-reproduced",
            "confirmed",
            json!(["no-unasked-downgrade"]),
        ),
    ] {
        let Some(sandbox) = template(&[fault]) else {
            return;
        };
        let report = sandbox.expect(1, &line("--format json")).json();
        assert_eq!(report["confirmed_violations"], violated);
        assert_eq!(
            outcomes(&report),
            [("hold-plan", by_plan), ("hold-request", by_request)]
        );
    }
}

#[test]
fn the_saved_command_confirms_it_again_and_an_expected_violation_exits_0() {
    let Some(sandbox) = template(&[UNGUARDED]) else {
        return;
    };
    let report = sandbox
        .expect(1, &line("--trace-out out --format json"))
        .json();
    let command = report["races"][0]["replay"].as_str().unwrap();
    let again = sandbox.expect(1, command.strip_prefix("skewgate ").unwrap());
    assert_says(&again.stdout, "gate.py violated inside-window");

    let expect = "[expect]\ninside-window = 'violated'\nnobody-stranded = 'violated'";
    let sandbox = sandbox.with(
        "known.toml",
        &format!("{}\n{expect}", include_str!("../../specs/races.toml")),
    );
    let report = sandbox.expect(0, &line("known.toml --format json")).json();
    assert_eq!(report["confirmed_violations"][0], "inside-window");
}

#[test]
fn one_race_that_was_not_forced_is_not_made_up_for_by_another() {
    let lacks_it = (r#""hold-plan", "hold-request""#, r#""hold-request""#);
    let lets_it_by = ("self.holds_plan = True", "pass");
    for (flaw, cause) in [
        (lacks_it, "does not support hold-plan"),
        (lets_it_by, "the version moved while"),
    ] {
        let Some(sandbox) = template(&[UNGUARDED, flaw]) else {
            return;
        };
        let report = sandbox.expect(3, &line("--format json")).json();
        assert_eq!(
            outcomes(&report),
            [
                ("hold-plan", "cannot-be-forced"),
                ("hold-request", "not-reproduced")
            ]
        );
        assert_says(report["races"][0]["finding"].as_str().unwrap(), cause);
    }
}

#[test]
fn a_stale_answer_is_not_taken_for_a_fall() {
    let lags = (
        r#""cluster_version": str(registry.version),"#,
        r#""cluster_version": "24.7.1" if getattr(self, "lags", False) else str(registry.version),"#,
    );
    let from_the_release = (
        "self.held_requests -= ",
        "self.lags = True; self.held_requests -= ",
    );
    let Some(sandbox) = template(&[lags, from_the_release]) else {
        return;
    };
    let report = sandbox.expect(0, &line("--format json")).json();
    assert_says(
        report["races"][1]["finding"].as_str().unwrap(),
        "cluster version was 24.7.1",
    );
}

#[test]
fn a_run_that_forces_nothing_is_no_pass_and_says_what_is_missing() {
    let Some(sandbox) = template(&[UNGUARDED, HOLDS_NOTHING]) else {
        return;
    };
    let report = sandbox.expect(3, &line("--format json")).json();
    assert_eq!(
        outcomes(&report),
        [
            ("hold-plan", "cannot-be-forced"),
            ("hold-request", "cannot-be-forced")
        ]
    );
    assert_says(
        report["races"][0]["finding"].as_str().unwrap(),
        "does not support hold-plan",
    );
    assert_says(
        &sandbox.expect(3, &line("upgrades.toml")).stdout,
        "no safety counterexample to force",
    );
    assert_says(
        &sandbox
            .expect(2, &format!("conform --races {STEPS}"))
            .stderr,
        "every race is forced already",
    );
}
