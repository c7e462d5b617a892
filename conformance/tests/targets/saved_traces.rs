//! One saved trace, on a target that can only be operated.

use serde_json::json;
use skewgate_model::{Protocol, Run, Trace};

use crate::assert_says;
use crate::designs::{adapter, built_to};
use crate::python::{OPERATIONS, STEPS, SUPPORTS, template};

/// A trace in which the version goes to 26.1.0 while i1 runs 25.5.10.
fn bump_past_i1(spec: &str) -> String {
    let protocol = Protocol::new(&spec.parse().unwrap());
    let mut run = Run::new(&protocol);
    let mut take = |label: String| {
        let mut steps = protocol.enabled_steps(run.last_state());
        let step = steps.find(|&it| protocol.label(it) == label);
        drop(steps);
        step.is_some_and(|it| run.take(&protocol, it))
    };
    for (member, to) in [("i1", "25.5.10"), ("i2", "26.1.0"), ("i3", "26.1.0")] {
        assert!(take(format!("stop({member})")) && take(format!("start({member}, {to})")));
        // A local check has neither of these.
        take(format!("check({member})"));
        take(format!("commit({member})"));
    }
    assert!(take("plan(26.1.0)".into()) && take("commit-plan".into()));
    Trace::encode(&protocol, &run, "")
}

#[test]
fn a_counterexample_with_no_race_is_confirmed_on_a_system_that_has_the_fault() {
    // With two members, the counterexample goes without a quorum on the way.
    for members in [2, 3] {
        let Some(sandbox) = built_to("profile = 'etcd-3.4'", members) else {
            return;
        };
        sandbox.expect(1, "check own.toml --property inside-window --trace-out out");
        let trace = "conform --trace out/own-inside-window.itf.json";
        let output = sandbox.expect(1, &format!("{trace} {}", adapter("operations")));
        assert_says(
            &output.stdout,
            "confirmed the adapter does all that this trace does, and so violates inside-window",
        );
        let line = format!("{trace} {}", adapter("operations"));
        let cases = sandbox.expect(1, &format!("{line} --format junit")).junit();
        assert_eq!(cases.last(), Some(&("safety".into(), "failure".into())));
        let known =
            "inside-window = 'violated'\nnobody-stranded = 'ignored'\nbounded-skew = 'violated'";
        let known = sandbox.read("own.toml") + known;
        let sandbox = sandbox.with("known.toml", &known);
        sandbox.expect(0, &format!("{line} known.toml"));

        let output = sandbox.expect(1, &format!("{trace} {OPERATIONS}"));
        assert_says(&output.stdout, "wrongly-refused");
        assert!(!output.stdout.contains("confirmed"));
    }
}

#[test]
fn a_counterexample_that_needs_a_race_says_so_and_steps_can_force_it() {
    let Some(sandbox) = built_to("profile = 'picodata-24'", 2) else {
        return;
    };
    sandbox.expect(1, "check own.toml --property inside-window --trace-out out");
    let trace = "conform --trace out/own-inside-window.itf.json";
    let output = sandbox.expect(2, &format!("{trace} {}", adapter("operations")));
    assert_says(
        &output.stderr,
        "this trace needs a race, so it cannot be confirmed on the adapter: step",
    );
    assert_says(
        &sandbox
            .expect(1, &format!("{trace} {}", adapter("steps")))
            .stdout,
        "confirmed",
    );
}

#[test]
fn a_violation_that_the_system_settles_its_way_round_is_not_confirmed() {
    let Some(sandbox) = built_to("profile = 'picodata-26'\n[environment]\nexpels = false", 3)
    else {
        return;
    };
    let sandbox = sandbox.with("mixed.json", &bump_past_i1("profile = 'picodata-26'"));
    let line = format!("conform --trace mixed.json {}", adapter("operations"));
    let report = sandbox.expect(1, &format!("{line} --format json")).json();
    assert_eq!([&report["confirmed"], &report["conforms"]], [true, true]);
    assert_eq!(
        report["design_violates"],
        json!(["inside-window", "nobody-stranded"])
    );

    let takes_lowest =
        include_str!("any_design.py").replace("max(self.targets(", "min(self.targets(");
    let sandbox = sandbox.with("any_design.py", &takes_lowest);
    assert_says(&sandbox.expect(0, &line).stdout, "not confirmed");
    assert_eq!(
        sandbox.expect(0, &format!("{line} --format json")).json()["confirmed"],
        false
    );
}

#[test]
fn only_a_violation_that_was_seen_is_confirmed() {
    // i1 serves outside the window only until it learns of the bump. Then it is down and stranded.
    let spec = "profile = 'picodata-26'\n[protocol]\nrestart-check = 'local'";
    let Some(sandbox) = built_to(spec, 3) else {
        return;
    };
    let sandbox = sandbox.with("mixed.json", &bump_past_i1(spec));
    let line = format!(
        "conform --trace mixed.json {} --format json",
        adapter("operations")
    );
    let report = sandbox.expect(1, &line).json();
    assert_eq!(report["design_violates"], json!(["nobody-stranded"]));
    assert_eq!(report["confirmed"], true);

    let hides_records = include_str!("any_design.py").replace("\"records\", \"sees\"", "\"sees\"");
    let sandbox = sandbox.with("any_design.py", &hides_records);
    assert_eq!(sandbox.expect(0, &line).json()["confirmed"], false);
}

#[test]
fn a_governor_that_is_starved_by_races_is_not_confirmed_on_one_that_bumps() {
    for switch in ["bump-guard = 'revision'", "version-source = 'polled'"] {
        let Some(sandbox) = template(&[]) else { return };
        let spec =
            format!("[cluster]\nspares = 0\nreleases = ['24.7.1', '24.8.1']\n[protocol]\n{switch}");
        let sandbox = sandbox.with("starved.toml", &spec);
        sandbox.expect(
            1,
            "check starved.toml --property bumps-despite-churn --trace-out out",
        );
        let line = format!("conform --trace out/starved-bumps-despite-churn.itf.json {OPERATIONS}");
        for line in [format!("{line} starved.toml"), line] {
            assert_says(&sandbox.expect(2, &line).stderr, "needs a race");
        }
    }
}

#[test]
fn written_scenarios_are_itf_and_replay_at_both_levels() {
    #[derive(serde::Deserialize)]
    struct State {
        #[serde(rename = "mbt::actionTaken")]
        action: String,
        cluster_version: String,
    }
    let Some(sandbox) = template(&[]) else { return };
    let output = sandbox.expect(0, "traces upgrades.toml --level operations --out out");
    assert_says(&output.stdout, " outcomes.");
    let files = sandbox.files_in("out");
    let mut moves = false;
    for file in files {
        let text = std::fs::read_to_string(sandbox.path().join("out").join(&file)).unwrap();
        let states = itf::trace_from_str::<State>(&text).unwrap().states;
        let first = &states[0].value;
        assert_eq!(first.action, "init");
        moves |= states
            .iter()
            .any(|it| it.value.cluster_version != first.cluster_version);
        for target in [OPERATIONS, STEPS, "--target reference"] {
            sandbox.expect(0, &format!("conform --trace out/{file} {target}"));
        }
    }
    assert!(moves);
}

#[test]
fn a_trace_that_needs_an_unsupported_feature_names_it() {
    let no_expel = (SUPPORTS, r#"["settle"]"#);
    let Some(sandbox) = template(&[no_expel]) else {
        return;
    };
    sandbox.expect(0, "traces upgrades.toml --level operations --out out");
    let output = sandbox.expect(
        2,
        &format!("conform --trace out/upgrades-000001.itf.json {OPERATIONS}"),
    );
    assert_says(
        &output.stderr,
        "needs `expel`, which gate.py does not support",
    );
}
