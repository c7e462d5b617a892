//! `check` and `init`, as a script sees them.

mod common;

use std::process::Stdio;

use common::Sandbox;
use serde_json::{Value, json};

const SAFE: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_variations_on(SAFE);
    let racy = sandbox.read("racy.toml");
    sandbox
        .with("other/racy.toml", &racy)
        .with("bad.toml", "[cluster]\nmembres = 2")
}

#[test]
fn exit_codes() {
    let sandbox = sandbox();
    for (code, arguments) in [
        (0, "check safe.toml known.toml"),
        (0, "check racy.toml --property bounded-skew"),
        (1, "check racy.toml"),
        (1, "check fixed.toml"),
        (1, "check safe.toml --profile picodata-24"),
        (1, "check --profile etcd-3.4 --max-states 500"),
        (2, "check racy.toml bad.toml"),
        (2, "check missing.toml"),
        (2, "check ."),
        (2, "check etcd-3.5"),
        (2, "check --profile etcd"),
        (2, "check --property inside"),
        (2, "check --members 0"),
        (2, "check --members 18446744073709551615"),
        (2, "check --members many"),
        (2, "conform --members any"),
        (2, "explore --members any"),
        (2, "traces --out traces --members any"),
        (2, "check --threads 0"),
        (2, "check --timeout soon"),
        (2, "check --max-memory 4"),
        (2, "check --max-memory lots"),
        (2, "check safe.toml --trace-out safe.toml"),
        (3, "check safe.toml --max-states 50"),
        (3, "check --members 9 --timeout 50ms"),
        (3, "check --members 9 --timeout 50ms --threads 1"),
    ] {
        let output = sandbox.expect(code, arguments);
        assert_eq!(output.stderr.contains("error"), code == 2, "{arguments}");
    }
}

#[test]
fn text_gives_the_bounds_the_assumptions_and_the_evidence() {
    insta::assert_snapshot!(sandbox().expect(1, "check racy.toml").stdout);
}

#[test]
fn an_unfinished_search_never_says_holds() {
    let sandbox = sandbox();
    let text = sandbox.expect(3, "check safe.toml --max-states 50").stdout;
    assert!(
        text.contains("stopped by --max-states") && !text.contains("hold"),
        "{text}"
    );
    let json = sandbox
        .expect(3, "check safe.toml --max-states 50 --format json")
        .json();
    assert_eq!(
        (&json["complete"], &json["states"]),
        (&json!(false), &json!(50))
    );
    let cases = sandbox
        .expect(3, "check safe.toml --max-states 50 --format junit")
        .junit();
    assert!(cases.len() == 7 && cases.iter().all(|(_, status)| status == "error"));
}

#[test]
fn json_is_a_line_a_spec_and_a_bad_one_hides_nothing() {
    let output = sandbox().expect(2, "check bad.toml known.toml --format json");
    let lines: Vec<Value> = output
        .stdout
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    assert_eq!(lines.len(), 2);
    assert_eq!(lines[0]["error"], "unknown [cluster] key `membres`");
    assert!(output.stderr.contains("bad.toml:2:1"));

    assert_eq!(
        (&lines[1]["spec"], &lines[1]["complete"]),
        (&json!("known.toml"), &json!(true))
    );
    assert!(lines[1]["transitions"].as_u64() > lines[1]["states"].as_u64());
    let [safety, holding, stall] = [0, 1, 4].map(|index| &lines[1]["properties"][index]);
    assert_eq!(
        [&safety["name"], &safety["verdict"], &safety["expected"]],
        ["inside-window", "violated", "violated"]
    );
    assert!(safety["counterexample"]["steps"][0]["action"].is_string());
    assert_eq!(safety["counterexample"]["loop_start"], Value::Null);
    assert_eq!(holding["counterexample"], Value::Null);
    let steps = stall["counterexample"]["steps"].as_array().unwrap();
    assert_eq!(stall["counterexample"]["loop_start"], steps.len());
}

#[test]
fn junit_has_a_case_a_property_and_names_stay_text() {
    let sandbox = sandbox().with("<a & b>.toml", SAFE);
    let cases = sandbox
        .expect(2, "check racy.toml '<a & b>.toml' bad.toml --format junit")
        .junit();
    assert_eq!(cases.len(), 7 + 7 + 1);
    let not_passed = cases.iter().filter(|(_, status)| status != "passed");
    assert_eq!(
        not_passed
            .map(|(name, status)| format!("{name}: {status}"))
            .collect::<Vec<_>>(),
        [
            "inside-window: failure",
            "eventually-bumps: failure",
            "read the spec: error"
        ]
    );
}

#[test]
fn a_vacuous_pass_is_warned_of_in_every_format() {
    let sandbox = Sandbox::new().with(
        "gap.toml",
        "[cluster]\nmembers = 1\nreleases = ['25.5', '26.0']",
    );
    assert!(
        sandbox
            .expect(0, "check gap.toml")
            .stdout
            .contains("warning: the premise")
    );
    for format in ["json", "junit"] {
        let output = sandbox.expect(0, &format!("check gap.toml --format {format}"));
        assert!(output.stdout.contains("never reached") && output.stderr.contains("warning"));
    }
}

#[test]
fn a_file_with_no_key_is_warned_of() {
    let sandbox = sandbox().with("empty.toml", "# members = 2\n");
    let warns = |name| {
        sandbox
            .expect(0, &format!("check {name} --members 1"))
            .stderr
            .contains("sets no key")
    };
    assert!(warns("empty.toml") && !warns("safe.toml"));
}

#[test]
fn specs_with_one_name_do_not_overwrite_each_others_traces() {
    let sandbox = sandbox();
    sandbox.expect(
        1,
        "check racy.toml other/racy.toml --property inside-window --trace-out out",
    );
    assert_eq!(
        sandbox.files_in("out"),
        [
            "racy-inside-window-2.html",
            "racy-inside-window-2.itf.json",
            "racy-inside-window.html",
            "racy-inside-window.itf.json"
        ]
    );
}

#[test]
fn what_init_prints_checks_as_its_profile_does() {
    let sandbox = Sandbox::new();
    let printed = sandbox.expect(0, "init --profile etcd-3.5").stdout;
    let sandbox = sandbox.with("mine.toml", &printed);
    let properties = |what| {
        sandbox
            .expect(1, &format!("check {what} --members 1 --format json"))
            .json()["properties"]
            .take()
    };
    assert_eq!(properties("mine.toml"), properties("--profile etcd-3.5"));
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = sandbox();
    let mut command = sandbox.command("check racy.toml");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(1), &b""[..])
    );
}

#[test]
fn colour_can_be_forced_and_no_color_wins() {
    let sandbox = sandbox();
    let has_colour = |variables: &[&str]| {
        let mut command = sandbox.command("check safe.toml");
        let output = command
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap();
        output.stdout.contains(&0x1b)
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]) && !has_colour(&[]));
}
