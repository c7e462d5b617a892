//! `conform` with a spec that has a rollout.

use serde_json::{Value, json};

use crate::common::{Sandbox, repository_file};
use crate::python::{BEFORE_EACH_ANSWER, OPERATIONS, STEPS, SUPPORTS, template};
use crate::{assert_covers_all, assert_says, kinds};

pub fn with_rollout(sandbox: Sandbox, name: &str) -> Sandbox {
    sandbox.with(
        "spec.toml",
        &repository_file(&format!("model/specs/rollouts/{name}.toml")),
    )
}

/// Each rehearsal, and how it ended.
pub fn endings(report: &Value) -> Value {
    let all = report["specs"][0]["rehearsals"].as_array().unwrap().iter();
    all.map(|it| json!([it["rehearsal"], it["ending"]]))
        .collect()
}

#[test]
fn picodatas_upgrade_and_etcds_downgrade_go_through_on_our_own_cluster() {
    for name in ["picodata-in-place", "downgrade-by-replacement"] {
        let sandbox = with_rollout(Sandbox::new(), name);
        let report = sandbox
            .expect(0, "conform spec.toml --target cluster --format json")
            .json();
        assert_covers_all(&report);
        assert_eq!(
            endings(&report),
            json!([["as written", "finished"], ["with a crash", "finished"]])
        );
        let first = &report["specs"][0]["rehearsals"][0]["steps"][0];
        assert_says(first["step"].as_str().unwrap(), "step 1 (r");
        assert!(first["seconds"].as_f64() > Some(0.0));
    }
}

#[test]
fn it_is_taken_with_and_without_its_abort_and_a_crash_at_either_level() {
    let Some(sandbox) = template(&[]) else { return };
    let sandbox = with_rollout(sandbox, "rollback-under-a-hold");
    for target in [OPERATIONS, STEPS, "--target reference"] {
        let report = sandbox
            .expect(0, &format!("conform spec.toml {target} --format json"))
            .json();
        assert_covers_all(&report);
        let titles = [
            "as written",
            "with a crash",
            "given up",
            "given up after a crash",
        ];
        assert_eq!(endings(&report), json!(titles.map(|it| [it, "finished"])));
    }
}

#[test]
fn a_target_that_ignores_the_hold_diverges() {
    let Some(sandbox) = template(&[("wanted = min(wanted, self.pin or wanted)", "pass")]) else {
        return;
    };
    let line = format!("conform spec.toml {OPERATIONS} --format json");
    let report = with_rollout(sandbox, "rollback-under-a-hold")
        .expect(1, &line)
        .json();
    assert_eq!(kinds(&report), ["unplanned-move"]);
    assert_eq!(endings(&report)[0], json!(["as written", "diverged"]));
}

#[test]
fn one_that_gets_stuck_or_loses_the_quorum_fails_unless_that_is_expected() {
    for (name, property) in [
        ("a-lost-member-holds-the-version", "rollout-finishes"),
        ("two-voters", "keeps-quorum"),
        ("two-at-a-time-of-three", "keeps-quorum"),
    ] {
        let Some(sandbox) = template(&[]) else { return };
        let (sandbox, line) = (
            with_rollout(sandbox, name),
            format!("conform spec.toml {OPERATIONS} --format json"),
        );
        assert_eq!(
            sandbox.expect(0, &line).json()["confirmed_violations"],
            json!([property])
        );
        let unexpected = sandbox
            .read("spec.toml")
            .split_once("[expect]")
            .unwrap()
            .0
            .to_owned();
        sandbox.with("spec.toml", &unexpected).expect(1, &line);
    }
}

#[test]
fn what_cannot_be_rehearsed_is_refused() {
    let Some(sandbox) = template(&[(SUPPORTS, r#"["settle"]"#)]) else {
        return;
    };
    let sandbox = with_rollout(sandbox, "rollback-under-a-hold");
    let line = format!("conform spec.toml {OPERATIONS}");
    assert_says(&sandbox.expect(2, &line).stderr, "needs `pin`");
    let too_new = "[rollout]\nfrom = ['24.9.1', '24.7.1', '24.7.1']\nsteps = ['roll to 24.8.1']";
    assert_says(
        &sandbox.with("spec.toml", too_new).expect(2, &line).stderr,
        "where this rollout begins",
    );
}

#[test]
fn a_target_is_not_blamed_for_a_way_that_it_did_not_take() {
    let Some(sandbox) = template(&[]) else { return };
    let spec = "[cluster]\nmembers = 3\nspares = 1\nreleases = ['1.0.0', '1.1.0']\n[protocol]\nbump-counts = 'leader'\n[rollout]\nsteps = ['replace with 1.1.0', 'wait 1.1.0']\ncrashes = 0";
    let line = format!("conform spec.toml {OPERATIONS} --format json");
    let report = sandbox.with("spec.toml", spec).expect(0, &line).json();
    assert_eq!(report["confirmed_violations"], json!([]));
}

#[test]
fn shrinking_keeps_the_quorum_and_a_hang_with_none_replays() {
    // It hangs at the last member's stop, and at any that loses the quorum.
    let hangs = "        answer = {'hung': 'no quorum'} if request['op'] == 'stop' and len(adapter.cluster.processes) < 3 \
        else {'hung': 'the bug'} if request['op'] == 'stop' and sum(it.version.series > adapter.cluster.registry.version.series for it in adapter.cluster.registry.records.values()) == 2 else getattr(";
    for (name, why) in [("one-at-a-time", "the bug"), ("two-voters", "no quorum")] {
        let Some(sandbox) = template(&[(BEFORE_EACH_ANSWER, hangs)]) else {
            return;
        };
        let sandbox = with_rollout(sandbox, name);
        let line = format!("conform spec.toml {OPERATIONS} --trace-out out --format json");
        let report = sandbox.expect(1, &line).json();
        let command = report["divergences"][0]["replay"].as_str().unwrap();
        let again = sandbox.expect(1, command.strip_prefix("skewgate ").unwrap());
        assert_says(&again.stdout, why);
    }
}
