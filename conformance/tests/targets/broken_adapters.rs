//! An adapter that breaks its protocol gets an error that shows the line and its standard error.

use crate::assert_says;
use crate::common::Sandbox;

const HELLO: &str = r#"{"protocol":1,"level":"operations","supports":["settle"]}"#;

/// A script that answers with `answers`, logs a line, and then does `ending`.
pub fn scripted(answers: &[&str], ending: &str) -> Sandbox {
    let answer = |it| format!("read -r request; printf '%s\\n' '{it}'\n");
    let answers: String = answers.iter().map(answer).collect();
    Sandbox::new()
        .with(
            "adapter.sh",
            &format!("{answers}read -r request; echo 'my last words' >&2\n{ending}\n"),
        )
        .with(
            "spec.toml",
            "[cluster]\nreleases = ['1.0', '1.1']\nspares = 0",
        )
}

pub const CONFORM: &str = "conform spec.toml --adapter 'sh adapter.sh'";

#[test]
fn each_way_of_breaking_it_is_named() {
    let say = |line: &str| format!("printf '%s\\n' '{line}'; cat >/dev/null");
    let hello = |keys: &str| say(&format!(r#"{{"protocol":1,{keys}}}"#));
    let booted = [HELLO, "{}"];
    #[rustfmt::skip]
    let cases: [(&[&str], String, &str); 14] = [
        (&[], "exit 7".into(), r#"ended (exit status: 7) without answering request: {"op":"hello""#),
        (&[HELLO], "kill -9 $$".into(), "without answering"),
        (&[], say("Listening on 8080"), "not a JSON object request: {\"op\":\"hello\",\"protocol\":1} answer: Listening on 8080"),
        (&[], say("[]"), "not a JSON object"),
        (&[], say("\u{1b}[31m"), r"answer: \u001b[31m"),
        (&[], "yes | tr -d '\\n'".into(), "a line of more than 1 MiB"),
        (&[], say(r#"{"protocol":2,"novelty":1}"#), "it speaks protocol 2, and this Skewgate speaks 1"),
        (&[], hello(r#""level":"step""#), "did you mean `steps`?"),
        (&[], hello(r#""level":"steps","supports":["pins"]"#), "did you mean `pin`?"),
        (&[], hello(r#""level":"steps","quiet":5"#), "unknown field `quiet`"),
        (&[HELLO], say(r#"{"refused":"too-old"}"#), "this request cannot be refused"),
        (&booted, say(r#"{"members":{}}"#), "missing field `cluster_version`"),
        (&booted, say(r#"{"cluster_version":"one","members":{}}"#), "`one` is not a version"),
        (&booted, say(r#"{"cluster_version":"1.0","members":{"i1":{"process":"up"}}}"#), "members.i1.process: unknown variant `up`"),
    ];
    for (answers, ending, phrase) in cases {
        let output = scripted(answers, &ending).expect(2, CONFORM);
        assert_says(&output.stderr, phrase);
        assert_says(
            &output.stderr,
            "the end of its standard error: my last words",
        );
    }
}

#[test]
fn one_that_hangs_is_given_up_on() {
    // Only the adapter's own limit makes that a breach of the protocol.
    for (limit, code) in [("--adapter-timeout", 2), ("--timeout", 3)] {
        let sandbox = scripted(&[HELLO], "[ -z \"$request\" ] || sleep 600");
        let output = sandbox.expect(code, &format!("{CONFORM} {limit} 3s --max-traces 1"));
        assert_says(&output.stderr, "gave no answer in 3s");
        assert_says(&output.stderr, "my last words");
    }
}

#[test]
fn one_that_cannot_be_started_shows_what_the_shell_said() {
    let output = Sandbox::new().expect(2, "conform --adapter ./no-such-adapter");
    assert_says(&output.stderr, "no-such-adapter");
}

#[test]
fn one_that_could_not_show_a_wrong_bump_is_turned_away() {
    let output = scripted(&[r#"{"protocol":1,"level":"operations"}"#], "").expect(2, CONFORM);
    assert_says(&output.stderr, "neither `settle` nor a quiet period");
}

#[test]
fn one_that_reports_an_error_gets_no_verdict_in_any_format() {
    let sandbox = scripted(&[HELLO, r#"{"error":"port in use"}"#], "echo {}");
    assert_says(
        &sandbox.expect(3, CONFORM).stderr,
        "the adapter said: port in use",
    );
    let report = sandbox
        .expect(3, &format!("{CONFORM} --format json"))
        .json();
    assert_eq!(report["conforms"], false);
    assert_says(report["error"]["message"].as_str().unwrap(), "port in use");
    let cases = sandbox
        .expect(3, &format!("{CONFORM} --format junit"))
        .junit();
    assert_eq!(cases[0], ("conforms".into(), "error".into()));
}

#[test]
fn an_answer_that_is_held_back_has_its_cause_named() {
    for (ending, phrase) in [
        (
            "printf '{}'; cat >/dev/null",
            "printed an answer with no newline after it",
        ),
        // As a program's buffer is written out when it exits.
        ("cat >/dev/null; echo '{}'", "did not flush"),
        (
            "[ -z \"$request\" ] || sleep 3.2; echo '{}'",
            "answered late",
        ),
    ] {
        let line = format!("{CONFORM} --adapter-timeout 3s --max-traces 1");
        let output = scripted(&[HELLO], ending).expect(2, &line);
        assert_says(&output.stderr, phrase);
        assert_says(&output.stderr, "answer: {}");
    }
}
