//! A system that crashes or hangs, and an adapter that fails.

use serde_json::{Value, json};

use crate::common::Sandbox;
use crate::python::{BEFORE_EACH_ANSWER, OPERATIONS, POLLS, STEPS, template};
use crate::{assert_says, divergences, kinds};

/// The template, which gives `answer` whenever `condition` holds of the request.
fn answering(condition: &str, answer: &str) -> Option<Sandbox> {
    let line = format!("        answer = {answer} if {condition} else getattr(");
    template(&[(BEFORE_EACH_ANSWER, &line)])
}

const FAR_JOIN: &str = "request.get('joins') and request['version'] == '24.9.1' and str(adapter.cluster.registry.version) == '24.7.1'";

#[test]
fn each_is_a_divergence_that_is_shrunk_and_replays() {
    for kind in ["crashed", "hung"] {
        let Some(sandbox) = answering(FAR_JOIN, &format!("{{'{kind}': 'on \\x1b[31m a flag'}}"))
        else {
            return;
        };
        let line = format!("conform upgrades.toml {OPERATIONS} --trace-out out --format json");
        let report = sandbox.expect(1, &line).json();
        assert_eq!(
            divergences(&report),
            [(kind, "start(i4, 24.9.1) commit(i4)".into())]
        );
        let divergence = &report["divergences"][0];
        assert_eq!(
            divergence["differences"][0]["actual"],
            format!("{kind}: on \\u001b[31m a flag")
        );
        assert_eq!(report["errors"], json!([]));
        let command = divergence["replay"]
            .as_str()
            .unwrap()
            .strip_prefix("skewgate ")
            .unwrap();
        let again = sandbox.expect(1, command).stdout;
        assert_says(&again, &format!("the system {kind}"));
        assert!(!again.contains("covered"), "{again}");
    }
}

#[test]
fn so_is_one_at_the_level_of_steps_and_one_as_it_boots() {
    for (op, adapter, steps) in [("stop", STEPS, "stop(i1)"), ("boot", OPERATIONS, "")] {
        let Some(sandbox) = answering(&format!("request['op'] == '{op}'"), "{'crashed': 'oom'}")
        else {
            return;
        };
        let spec = if adapter == STEPS {
            "small"
        } else {
            "upgrades"
        };
        let report = sandbox
            .expect(1, &format!("conform {spec}.toml {adapter} --format json"))
            .json();
        assert_eq!(divergences(&report), [("crashed", steps.into())]);
    }
}

fn errors(report: &Value) -> Vec<&str> {
    let all = report["errors"].as_array().unwrap().iter();
    all.map(|it| it["message"].as_str().unwrap()).collect()
}

#[test]
fn an_error_ends_only_its_scenario_and_is_never_a_pass() {
    // It fails at every fourth boot of the run, however many processes that takes.
    let counts = "request['op'] == 'boot' and open('boots', 'a').write('.') and len(open('boots').read()) % 4 == 1";
    for (failure, code, phrase) in [
        ("{'error': 'port in use'}", 3, "port in use"),
        ("sys.exit(7)", 2, "exit status: 7"),
    ] {
        let Some(sandbox) = answering(counts, failure) else {
            return;
        };
        let line =
            format!("conform upgrades.toml {OPERATIONS} --threads 1 --max-traces 8 --format json");
        let report = sandbox.expect(code, &line).json();
        assert_eq!((errors(&report).len(), &report["traces"]), (2, &json!(6)));
        assert_says(errors(&report)[1], phrase);
        assert_eq!([&report["conforms"], &report["complete"]], [false, false]);
    }
}

#[test]
fn it_gives_up_after_three_in_a_row() {
    let Some(sandbox) = answering("request['op'] == 'boot'", "{'error': 'no disk'}") else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --threads 1");
    assert_eq!(
        errors(&sandbox.expect(3, &format!("{line} --format json")).json()).len(),
        3
    );
    assert_says(
        &sandbox.expect(3, &line).stdout,
        "gets no verdict: 3 errors; it gave up",
    );
}

#[test]
fn one_with_no_reason_is_a_bad_answer_and_no_divergence() {
    for answer in ["{'crashed': False}", "{'hung': ''}"] {
        let Some(sandbox) = answering("request['op'] == 'stop'", answer) else {
            return;
        };
        let line = format!("conform upgrades.toml {OPERATIONS} --format json");
        let report = sandbox.expect(2, &line).json();
        assert_eq!(divergences(&report), []);
        assert_says(errors(&report)[0], "give the reason in words");
    }
}

#[test]
fn a_crash_while_a_slow_bump_is_timed_is_not_lost() {
    let crashes = "        answer = {'crashed': 'forced'} if request['op'] == 'settle' and adapter.cluster.registry.target() else getattr(";
    let Some(sandbox) = template(&[POLLS, (BEFORE_EACH_ANSWER, crashes)]) else {
        return;
    };
    let line =
        format!("conform upgrades.toml {OPERATIONS} --max-traces 3 --trace-out out --format json");
    let report = sandbox.expect(1, &line).json();
    assert_eq!(kinds(&report), ["crashed"]);
    let command = report["divergences"][0]["replay"].as_str().unwrap();
    sandbox.expect(1, command.strip_prefix("skewgate ").unwrap());
}
