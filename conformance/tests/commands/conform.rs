//! `verify`, `conform` and `traces`, as a script sees them.

use crate::common::Sandbox;
use serde_json::json;
use skewgate_model::{Budget, Graph, Protocol, StateSpace};

const SAFE: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']\n";

fn sandbox() -> Sandbox {
    Sandbox::new()
        .with("safe.toml", SAFE)
        .with("tiny.toml", &format!("{SAFE}spares = 0"))
        .with(
            "un guarded.toml",
            &format!("{SAFE}[protocol]\nbump-guard = 'none'"),
        )
}

#[test]
fn verify_does_the_whole_job() {
    let report = Sandbox::new().expect(0, "verify --format json").json();
    assert_eq!(report["verified"], true);

    let checks = report["check"].as_array().unwrap();
    let names: Vec<_> = checks.iter().map(|it| &it["spec"]).collect();
    assert_eq!(names, ["reference", "flag", "pins", "migrations"]);
    let readable = &checks[3]["properties"][4];
    assert_eq!(
        [&readable["name"], &readable["verdict"]],
        ["data-readable", "holds"]
    );
    for check in &checks[1..3] {
        let lowers = &check["properties"][6];
        assert_eq!(
            [&lowers["name"], &lowers["verdict"]],
            ["eventually-lowers", "holds"]
        );
        assert!(lowers["premise_states"].as_u64() > Some(0));
    }

    let conform = &report["conform"];
    assert_eq!(conform["divergences"], json!([]));
    assert_eq!(conform["transitions_covered"], conform["transitions_total"]);
    let count = |field: &str| conform["specs"][0][field].as_u64().unwrap();
    assert!(count("transitions_total") + count("variants") > 1_000_000);
}

#[test]
fn verify_cut_short_is_no_pass() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .expect(3, "verify --max-states 100")
            .stdout
            .contains("Not verified")
    );
    let cases = sandbox
        .expect(3, "verify --max-states 100 --format junit")
        .junit();
    assert!(!cases.is_empty() && cases.iter().all(|(_, status)| status == "error"));
}

/// Those of the graph with symmetry, and without folding.
fn transitions_of(spec: &str) -> serde_json::Value {
    let space = StateSpace::smallest(Protocol::new(&spec.parse().unwrap()), true);
    let graph = Graph::explore(space, &Budget::default(), |_, _, _, _| {});
    graph.transitions().into()
}

#[test]
fn a_pass_reports_its_coverage() {
    let sandbox = sandbox();
    let transitions = transitions_of(&sandbox.read("safe.toml"));
    let report = sandbox
        .expect(0, "conform safe.toml --target reference --format json")
        .json();
    assert_eq!(
        [&report["transitions_covered"], &report["transitions_total"]],
        [&transitions; 2]
    );
    assert!(report["steps"].as_u64() > transitions.as_u64());
    let cases = sandbox
        .expect(0, "conform safe.toml --format junit")
        .junit();
    assert_eq!(cases, [("conforms".into(), "passed".into())]);
}

#[test]
fn a_divergence_shows_its_steps_and_expected_beside_actual() {
    insta::assert_snapshot!(
        sandbox()
            .expect(1, "conform 'un guarded.toml' --trace-out out")
            .stdout
    );
}

#[test]
fn the_printed_command_replays_the_divergence() {
    let sandbox = sandbox();
    let found = sandbox
        .expect(1, "conform 'un guarded.toml' --format json")
        .json()["divergences"][0]
        .take();
    let command = found["replay"]
        .as_str()
        .unwrap()
        .strip_prefix("skewgate ")
        .unwrap();
    let again = sandbox
        .expect(1, &format!("{command} --format json"))
        .json()["divergences"][0]
        .take();
    for field in ["kind", "steps", "differences", "replay"] {
        assert_eq!(found[field], again[field]);
    }
    let cases = sandbox
        .expect(1, &format!("{command} --format junit"))
        .junit();
    assert_eq!(cases, [("cluster-version".into(), "failure".into())]);

    // Under the guarded design, the same steps are what the reference does.
    sandbox.expect(0, &format!("{command} safe.toml"));
    sandbox.expect(0, &format!("{command} --profile reference"));
}

#[test]
fn the_reference_does_not_follow_a_faulty_designs_counterexample() {
    let sandbox = sandbox();
    sandbox.expect(1, "check 'un guarded.toml' --trace-out out");
    let output = sandbox.expect(1, "conform --trace 'out/un guarded-inside-window.itf.json'");
    assert!(output.stdout.contains("this trace violates inside-window"));
}

#[test]
fn written_traces_cover_the_spec_and_each_replays() {
    let sandbox = sandbox();
    let total = transitions_of(&sandbox.read("tiny.toml"));
    let output = sandbox.expect(0, "traces tiny.toml --out out --level steps");
    assert!(
        output
            .stdout
            .contains(&format!("cover {total} of {total} transitions"))
    );
    let files = sandbox.files_in("out");
    assert!(files.len() > 1);
    for file in files {
        sandbox.expect(0, &format!("conform --trace out/{file}"));
    }
}

#[test]
fn traces_are_not_mixed_with_an_earlier_set() {
    let sandbox = sandbox();
    sandbox.expect(0, "traces tiny.toml --out out --max-traces 3");
    let output = sandbox.expect(2, "traces tiny.toml --out out --max-traces 2");
    assert!(output.stderr.contains("already holds traces"));
    assert_eq!(sandbox.files_in("out").len(), 3);
}

#[test]
fn gigabytes_of_traces_are_written_only_if_asked_for() {
    let sandbox = Sandbox::new();
    let output = sandbox.expect(2, "traces --profile reference --out out");
    assert!(output.stderr.contains("--max-traces"));
    assert_eq!(sandbox.files_in("out"), [""; 0]);
}

#[test]
fn what_cannot_be_replayed_is_never_a_pass() {
    let sandbox = sandbox().with("junk.json", "{}");
    let output = sandbox.expect(2, "conform --profile picodata-24");
    assert!(output.stderr.contains("join-check") && output.stderr.contains("restart-check"));
    assert!(
        sandbox
            .expect(2, "conform --trace junk.json")
            .stderr
            .contains("not a Skewgate trace")
    );
    sandbox.expect(3, "conform safe.toml --max-states 10");
    sandbox.expect(3, "traces safe.toml --out out --max-states 10");

    let protocol = skewgate_model::Protocol::new(&SAFE.parse().unwrap());
    let no_steps =
        skewgate_model::Trace::encode(&protocol, &skewgate_model::Run::new(&protocol), "");
    sandbox
        .with("empty.json", &no_steps)
        .expect(3, "conform --trace empty.json");
}

#[test]
fn partial_coverage_is_never_shown_as_whole() {
    let sandbox = sandbox();
    let capped = "conform safe.toml --max-traces 1";
    assert!(
        sandbox
            .expect(0, capped)
            .stdout
            .contains("only as far as it was replayed")
    );
    assert_eq!(
        sandbox.expect(0, &format!("{capped} --format json")).json()["complete"],
        false
    );
    assert_eq!(
        sandbox
            .expect(0, &format!("{capped} --format junit"))
            .junit()[0]
            .0,
        "conforms in part"
    );

    // Some of the default specs fit this limit, and the largest does not.
    let report = sandbox
        .expect(3, "conform --max-states 5000 --format json")
        .json();
    assert!(report["transitions_covered"].as_u64() > Some(0));
    assert_eq!(report["transitions_total"], json!(null));
}
