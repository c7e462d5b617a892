//! `check --members any`, as a script sees it.

use crate::common::Sandbox;
use serde_json::json;

const SAFE: &str = "[cluster]\nreleases = ['24.7.1', '24.8.1']\n";

/// A plan to lower commits only if whoever asked for it has not changed. But a view may not show
/// that member, however wide it is.
const UNDECIDED: &str = "[cluster]\nreleases = ['1.0', '1.1']\nbootstrap = '1.1'\n\
    next-cluster-version-compatible = ['1.0']\n[protocol]\nbump-guard = 'revision'\n\
    [environment]\nleader-changes = false\nlate-requests = 0";

/// Nobody can join at this size, but any size has spares.
const NO_SPARES: &str = "[cluster]\nspares = 0\nreleases = ['1.0', '1.2']\n\
    [protocol]\njoin-check = 'none'\n[environment]\nexpels = false";

fn sandbox() -> Sandbox {
    Sandbox::with_variations_on(SAFE)
        .with(
            "unstuck.toml",
            &format!("{SAFE}[expect]\neventually-bumps = 'violated'"),
        )
        .with("no-spares.toml", NO_SPARES)
        .with("undecided.toml", UNDECIDED)
}

#[test]
fn exit_codes() {
    let sandbox = sandbox();
    for (code, arguments) in [
        (0, "safe.toml known.toml"),
        (0, "safe.toml --property eventually-bumps"),
        (1, "racy.toml"),
        (1, "racy.toml --property eventually-bumps"),
        (1, "fixed.toml"),
        (2, "missing.toml"),
        (1, "no-spares.toml"),
        (3, "unstuck.toml"),
        (3, "undecided.toml --property no-unasked-downgrade"),
        (3, "safe.toml --timeout 0s"),
        (3, "safe.toml --max-states 50 --property inside-window"),
        (3, "safe.toml --max-states 300 --property eventually-bumps"),
    ] {
        sandbox.expect(code, &format!("check --members any {arguments}"));
    }
}

#[test]
fn text_says_how_far_each_verdict_reaches() {
    insta::assert_snapshot!(sandbox().expect(1, "check racy.toml --members Any").stdout);
}

#[test]
fn json_proves_safety_and_gives_the_sizes_for_liveness() {
    let report = sandbox()
        .expect(0, "check safe.toml --members any --format json")
        .json();
    assert_eq!(
        [&report["bounds"]["members"], &report["complete"]],
        [&json!("any"), &json!(true)]
    );
    let sizes = json!([1, 2, 3].map(|members| json!({ "members": members, "spares": 1 })));
    let properties = report["properties"].as_array().unwrap();
    assert_eq!(properties.len(), 7);
    for it in properties {
        if it["kind"] == "safety" {
            assert_eq!(
                [&it["verdict"], &it["view_width"]],
                [&json!("holds"), &json!(2)]
            );
        } else {
            assert_eq!(
                [&it["verdict"], &it["holds_at"]],
                [&json!("incomplete"), &sizes]
            );
        }
    }
}

#[test]
fn a_violation_among_views_alone_is_no_counterexample() {
    let arguments =
        "check undecided.toml --members any --property no-unasked-downgrade --format json";
    let report = sandbox().expect(3, arguments).json();
    let result = &report["properties"][0];
    assert_eq!(
        [&result["verdict"], &result["counterexample"]],
        [&json!("incomplete"), &json!(null)]
    );
    assert_eq!(report["complete"], false);
    assert_eq!(report["view_searches"][1]["width"], 3);
}

#[test]
fn junit_skips_liveness_but_not_safety_that_has_no_answer() {
    let statuses = |code, file: &str| -> Vec<_> {
        let output = sandbox().expect(code, &format!("check {file} --members any --format junit"));
        output
            .junit()
            .into_iter()
            .map(|(_, status)| status)
            .collect()
    };
    assert_eq!(
        statuses(0, "safe.toml"),
        [["passed"; 4].as_slice(), &["skipped"; 3]].concat()
    );
    assert_eq!(
        statuses(3, "undecided.toml --property no-unasked-downgrade")[0],
        "error"
    );
}

#[test]
fn a_counterexample_is_saved_at_the_size_that_shows_it() {
    let sandbox = sandbox();
    let arguments = "check racy.toml --members any --trace-out out --format json";
    let report = sandbox.expect(1, arguments).json();
    let result = &report["properties"][0];
    let path = sandbox.path().join(result["trace"].as_str().unwrap());
    let trace = skewgate_model::Trace::load(&path).unwrap();
    assert_eq!(
        result["violated_at"]["members"],
        trace.protocol.spec().members()
    );
    let property = skewgate_model::Property::InsideWindow;
    assert!(trace.protocol.violates(trace.run.last_state(), property));
}
