//! Runs as people read them. After a deliberate change, rewrite the snapshots with
//! `INSTA_UPDATE=always cargo test --release --test library stories`.

use std::path::Path;

use crate::common::run_of;
use skewgate_model::{CheckOptions, Property, Protocol, Spec, Story, check};

fn counterexample(spec: &str, property: Property) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("specs/{spec}.toml"));
    let mut options = CheckOptions::default();
    options.properties = vec![property];
    let report = check(&Spec::load(&path, None).unwrap(), &options);
    let run = report.properties[0].counterexample.as_ref().unwrap();
    Story::new(&report.protocol, run, Some(property)).to_string()
}

fn story(spec: &str, steps: &str) -> String {
    let protocol = Protocol::new(&spec.parse().unwrap());
    Story::new(&protocol, &run_of(&protocol, steps), None).to_string()
}

#[test]
fn counterexamples() {
    use Property::*;
    for (name, spec, property) in [
        (
            "a_join_crosses_the_bump",
            "join-checked-early",
            InsideWindow,
        ),
        (
            "a_dead_process_overwrites_its_successor",
            "unfenced-incarnations",
            EventuallyBumps,
        ),
        (
            "a_down_member_is_stranded",
            "down-members-ignored",
            NobodyStranded,
        ),
        ("three_series_meet", "three-series-with-flag", BoundedSkew),
        (
            "a_local_check_lets_the_version_fall",
            "restart-checked-locally",
            NoUnaskedDowngrade,
        ),
        (
            "churn_starves_the_bump",
            "bump-guarded-by-revision",
            BumpsDespiteChurn,
        ),
        (
            "a_down_member_blocks_the_poll",
            "polled-versions",
            BumpsDespiteChurn,
        ),
        (
            "an_expelled_member_blocks_the_bump",
            "expelled-members-counted",
            EventuallyBumps,
        ),
        ("the_version_never_falls", "never-lowers", EventuallyLowers),
    ] {
        insta::assert_snapshot!(name, counterexample(spec, property));
    }
}

#[test]
fn bugs_that_shipped() {
    use Property::*;
    for (bug, property) in [
        ("pd-3196", EventuallyBumps),
        ("redpanda-30632", EventuallyBumps),
        ("nomad-17476", InsideWindow),
        ("cockroach-24670", InsideWindow),
        ("etcd-11716", CanRollBack),
        ("ceph-26177", CanRestart),
    ] {
        insta::assert_snapshot!(bug, counterexample(&format!("shipped/{bug}"), property));
    }
}

#[test]
fn an_operators_bump_in_two_phases() {
    insta::assert_snapshot!(story(
        "[cluster]\nmembers = 2\nspares = 0\nnumbering = 'listed'\nreleases = ['7', '9']\n\
         [protocol]\nbump-target = 'chosen'\nbump-prepare = true\nlowers = false",
        "stop(i1); start(i1, 9); commit(i1); probe-plan-no-target(9); stop(i2); start(i2, 9); commit(i2);
         plan(9); prepare(i1); probe-commit-unprepared; stop(i1); start(i1, 7); start(i1, 9); commit(i1);
         stop(i2); start(i2, 7); commit(i2); prepare(i2)",
    ));
}

#[test]
fn each_refusal_gives_its_reason() {
    insta::assert_snapshot!(story(
        "[cluster]\nmembers = 2\nreleases = ['1.0', '1.1', '1.2', '1.3', '1.4']\nbootstrap = '1.2'\n\
         next-cluster-version-compatible = ['1.1']\n[environment]\npins = true",
        "start(i3, 1.1.0); commit(i3); start(i3, 1.4.0); commit(i3);
         start(i3, 1.2.0); stop(i3); start(i3, 1.3.0); commit(i3); commit-late(i3);
         stop(i2); start(i2, flagged 1.1.0); commit(i2);
         start(i2, 1.2.0); probe-lose-request(i2); expel(i2); commit(i2);
         probe-start-expelled(i2, 1.2.0); forget(i2); expel(i3);
         probe-expel-last(i1); probe-pin-out-of-range(1.0.0)",
    ));
}

#[test]
fn an_old_leaders_plan_meets_an_unpin() {
    insta::assert_snapshot!(story(
        "[cluster]\nmembers = 1\nbootstrap = '24.8.1'\n[environment]\npins = true",
        "pin(24.7.1); probe-lose-proposal; plan(24.7.1); leader-change; plan(24.7.1); commit-plan;
         commit-orphan; unpin; plan(24.8.1); leader-change; lose-orphan",
    ));
}

#[test]
fn a_refusal_says_what_the_design_admits_and_a_plan_says_when_it_changes_target() {
    insta::assert_snapshot!(story(
        "[cluster]\nmembers = 1\nreleases = ['1.0', '1.1', '1.2']\nbootstrap = '1.1'\n\
         [protocol]\nupper-bound = false\nrestart-check = 'local'\n[environment]\npins = true",
        "stop(i1); start(i1, 1.0.0); start(i1, 1.2.0); plan(1.2.0); stop(i1); start(i1, 1.1.0);
         pin(1.0.0); commit-plan; learn(i1)",
    ));
}

#[test]
fn a_stall_names_the_rule_that_causes_it() {
    let report = crate::common::checked(
        "[cluster]\nmembers = 1\nspares = 0\nbootstrap = '24.8.1'\n\
         [protocol]\nbump-target = 'any'\n[environment]\npins = true",
    );
    let lowers = report.properties.last().unwrap();
    let run = lowers.counterexample.as_ref().unwrap();
    let conclusion = Story::new(&report.protocol, run, Some(lowers.property)).conclusion;
    assert!(conclusion.unwrap().ends_with(
        "waits for i1 to differ from the cluster version, as in this design a pin is not enough."
    ));
}
