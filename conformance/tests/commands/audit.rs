//! `audit`, as a script sees it.

use std::fs::File;

use crate::common::{Output, Sandbox, assert_says, blocks};
use serde_json::{Value, json};

const BEGIN: &str = r#"{"event": "begin", "version": "24.7.1", "members": {"db-1": "24.7.1", "db-2": "24.7.1", "db-3": "24.7.1"}}"#;

/// After [`BEGIN`]. Each is an event, and then its member, its version and its second, where it has them.
fn history(events: &str) -> String {
    let line = |event: &str| {
        let mut words = event.split_whitespace();
        let mut line = json!({ "event": words.next() });
        for word in words {
            match word.strip_prefix('@') {
                Some(second) => line["time"] = format!("2026-03-01T10:00:{second}Z").into(),
                None if word.contains('.') => line["version"] = word.into(),
                None => line["member"] = word.into(),
            }
        }
        format!("{line}\n")
    };
    format!(
        "{BEGIN}\n{}",
        String::from_iter(events.split(';').map(line))
    )
}

#[track_caller]
fn audit(code: i32, flags: &str, history: &str) -> Value {
    let sandbox = Sandbox::new().with("h.jsonl", history);
    sandbox
        .expect(code, &format!("audit h.jsonl --format json {flags}"))
        .json()
}

#[track_caller]
fn assert_concludes(report: &Value, phrase: &str) {
    assert_says(report["conclusion"].as_str().unwrap(), phrase);
}

const TWO_UPGRADE: &str = "serving db-1 24.8.1; serving db-2 24.8.1";
const ROLLBACK_RACE: &str = "serving db-1 24.8.1; serving db-2 24.8.1; serving db-3 24.8.1; serving db-3 24.7.1; cluster-version 24.8.1";

#[test]
fn the_manuals_history_gets_the_answer_that_it_shows() {
    let sandbox = Sandbox::new().with("history.jsonl", &blocks("docs/audit.md", "json")[0]);
    let printed = sandbox.expect(1, "audit history.jsonl").stdout;
    assert_says(&printed, &blocks("docs/audit.md", "text")[1]);
}

#[test]
fn an_upgrade_is_explained_and_a_bump_that_leaves_a_member_behind_is_not() {
    let report = audit(
        0,
        "",
        &history(&format!(
            "{TWO_UPGRADE}; expelled db-3; cluster-version 24.8.1; refused db-9 24.6.0"
        )),
    );
    assert_eq!(
        [&report["verdict"], &report["members"]],
        [&json!("explained"), &json!(4)]
    );
    let report = audit(
        1,
        "",
        &history(&format!("{TWO_UPGRADE}; cluster-version 24.8.1")),
    );
    assert_eq!(
        [&report["verdict"], &report["line"]],
        [&json!("unexplained"), &json!(4)]
    );
    assert_concludes(&report, "db-3 is still recorded at 24.7.1");
}

#[test]
fn an_unexplained_history_is_still_judged_for_safety() {
    let report = audit(
        1,
        "",
        &history(&format!(
            "{TWO_UPGRADE}; cluster-version 24.8.1; serving db-3 24.7.1"
        )),
    );
    assert_eq!(
        [&report["verdict"], &report["violated"]],
        [&json!("unexplained"), &json!(["nobody-stranded"])]
    );
}

#[test]
fn lines_may_repeat_a_pin_may_replace_another_and_an_election_needs_no_line() {
    audit(
        0,
        "",
        &history("stopped db-3; stopped db-3; expelled db-3; stopped db-3; expelled db-3"),
    );
    audit(
        0,
        "",
        &history("unpin @01.5; pin 24.7.1 @01.6; unpin @01.7"),
    );
    let upgrade = format!("{TWO_UPGRADE}; serving db-3 24.8.1; cluster-version 24.8.1");
    audit(
        0,
        "",
        &history(&format!(
            "{upgrade}; pin 24.8.1; pin 24.7.1; cluster-version 24.7.1"
        )),
    );
    for orphans in [true, false] {
        audit(
            0,
            &format!("--set bump-wakes=leader-change --set leader-changes={orphans}"),
            &history(&upgrade),
        );
    }
    assert_concludes(
        &audit(1, "--set bump-wakes=expel", &history(&upgrade)),
        "the governor is asleep",
    );
}

#[test]
fn nothing_that_needs_a_line_is_inferred() {
    for (events, why) in [
        ("refused db-2 24.8.1", "this design admits it"),
        ("serving db-2 24.9.1", "is refused (too-new)"),
        ("unpin", "no line has set one"),
        (
            "cluster-version 24.6.0",
            "no pin or flagged member asks for that",
        ),
        ("stopped db-1; stopped db-2; expelled db-3", "no quorum"),
        ("stopped db-9", "no line gives it a process"),
    ] {
        assert_concludes(&audit(1, "", &history(events)), why);
    }
}

#[test]
fn a_violation_that_the_design_allows_is_told_with_its_hidden_race_under_the_real_names() {
    let sandbox = Sandbox::new().with("h.jsonl", &history(ROLLBACK_RACE));
    let flags = "--set protocol.bump-guard=none --trace-out out";
    let text = sandbox.expect(1, &format!("audit h.jsonl {flags}")).stdout;
    assert_says(
        &text,
        "inferred The governor proposes to move the cluster to 24.8.1",
    );
    assert_says(
        &text,
        "At line 6, inside-window and nobody-stranded fail. db-3 runs 24.7.1",
    );
    assert_says(&sandbox.read("out/h-violated.html"), "db-3 runs 24.7.1");
    assert_eq!(
        audit(1, "", &history(ROLLBACK_RACE))["verdict"],
        "unexplained"
    );
    assert_eq!(
        sandbox.expect(1, "audit h.jsonl --format junit").junit(),
        [("h.jsonl".into(), "failure".into())]
    );
}

#[test]
fn github_gets_an_annotation_on_the_line_of_the_history() {
    for (code, events, line) in [(1, ROLLBACK_RACE, 6), (2, "unpin; servng db-1 24.8.1", 3)] {
        let sandbox = Sandbox::new()
            .with("h.jsonl", &history(events))
            .with("mine.toml", "profile = 'reference'");
        let log = sandbox.expect(code, "audit mine.toml h.jsonl --format github");
        assert_says(&log.stdout, &format!("::error file=h.jsonl,line={line},"));
    }
}

#[test]
fn only_lines_that_are_close_in_time_and_about_different_members_change_places() {
    let early = |second| {
        history(&format!(
            "serving db-1 24.8.1 @00; serving db-2 24.8.1 @05; cluster-version 24.8.1 @10; serving db-3 24.8.1 @{second}"
        ))
    };
    audit(0, "", &early("10.9"));
    audit(1, "", &early("11"));
    audit(0, "--clock-error 2s", &early("11"));
    audit(1, "--clock-error 0s", &early("10.1"));
    audit(
        1,
        "",
        &history(&format!(
            "{TWO_UPGRADE}; cluster-version 24.8.1; serving db-3 24.8.1"
        )),
    );
    audit(
        1,
        "",
        &history(
            "serving db-1 24.8.1 @00; serving db-2 24.8.1 @01; serving db-3 24.8.1 @05; serving db-3 24.7.1 @05.1; cluster-version 24.8.1 @09",
        ),
    );
}

#[test]
fn any_number_of_members_may_log_one_move_at_once() {
    let copies = "unpin @10; cluster-version 24.8.1 @10;".repeat(15);
    let events =
        format!("pin 24.7.1; {TWO_UPGRADE}; serving db-3 24.8.1; {copies} refused db-9 24.8.1 @20");
    assert_eq!(audit(1, "", &history(&events))["line"], 36);
}

#[test]
fn logs_that_are_joined_in_any_order_get_the_verdict_of_their_times() {
    for (code, logs) in [
        (
            1,
            [
                "serving db-1 24.8.1 @01; expelled db-3 @30; cluster-version 24.8.1 @30.2",
                "serving db-2 24.8.1 @05",
                "serving db-3 24.9.1 @10",
            ],
        ),
        (
            0,
            [
                "serving db-1 24.8.1 @01; expelled db-3 @30; cluster-version 24.8.1 @40",
                "serving db-2 24.8.1 @05",
                "serving db-3 24.7.1 @10",
            ],
        ),
        (
            0,
            [
                "serving db-1 24.8.1 @01; serving db-2 24.8.1 @03",
                "serving db-3 24.7.1 @05",
                "serving db-3 24.8.1 @10; cluster-version 24.8.1 @15",
            ],
        ),
        (
            1,
            [
                "serving db-1 24.8.1 @01; serving db-2 24.8.1 @03",
                "serving db-3 24.8.1 @05; serving db-3 24.7.1 @04.5",
                "cluster-version 24.8.1 @15",
            ],
        ),
    ] {
        for order in [
            [0, 1, 2],
            [0, 2, 1],
            [1, 0, 2],
            [1, 2, 0],
            [2, 0, 1],
            [2, 1, 0],
        ] {
            audit(code, "", &history(&order.map(|it| logs[it]).join(";")));
        }
    }
}

#[test]
fn no_time_is_bent_or_passed_over_to_put_the_lines_in_order() {
    let report = audit(
        2,
        "",
        &history(
            "serving db-1 24.8.1 @40; serving db-2 24.8.1 @50; serving db-3 24.8.1; cluster-version 24.8.1 @10",
        ),
    );
    assert_says(
        report["error"].as_str().unwrap(),
        "line 5: its time is before that of line 3, but line 4 is between them and has no time",
    );
    audit(
        1,
        "",
        &history(&format!(
            "{TWO_UPGRADE}; serving db-3 24.8.1; started db-3 24.9.1 @20.9; serving db-3 24.9.1 @20; cluster-version 24.8.1 @21.8"
        )),
    );
}

#[test]
fn a_history_reads_the_same_however_it_was_saved() {
    let clean = history("serving db-1 24.8.1 @01; serving db-2 24.8.1").replace("01Z", "01+0000");
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n\u{feff}"));
    let sandbox = Sandbox::new()
        .with("windows", &windows)
        .with("spec.toml", "profile = 'reference'");
    std::fs::write(
        sandbox.path().join("wide"),
        Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    for name in ["windows", "wide"] {
        let file = File::open(sandbox.path().join(name)).unwrap();
        let report = Output::of(
            sandbox
                .command("audit spec.toml --format json -")
                .stdin(file),
            0,
        )
        .json();
        assert_eq!(report["events"], 3);
    }
}

#[test]
fn a_bad_line_is_named_with_its_cause_even_after_one_that_is_unexplained() {
    let long = format!(r#"{{"event": "unpin", "note": "{}"}}"#, "x".repeat(1 << 20));
    for (line, cause) in [
        ("[]", "not a JSON object"),
        (r#"{"event": "stopped""#, "not valid JSON"),
        (r#"{"event": "stoped"}"#, "unknown event"),
        (r#"{"event": "stopped"}"#, "there is no `member`"),
        (r#"{"event": "pin", "version": 24.7}"#, "not a string"),
        (r#"{"event": "pin", "version": "new"}"#, "not a version"),
        (
            r#"{"event": "unpin", "time": "2026-03-01 10:00:00"}"#,
            "not a time",
        ),
        (BEGIN, "a second `begin`"),
        (&long, "limit of 1 MiB"),
    ] {
        let report = audit(2, "", &(history("unpin") + line));
        assert_says(report["error"].as_str().unwrap(), "line 3: ");
        assert_says(report["error"].as_str().unwrap(), cause);
    }
    for nothing in ["", BEGIN, r#"{"event": "unpin"}"#] {
        audit(2, "", nothing);
    }
    let twice = history("unpin").replace("db-3", "db-1");
    let report = audit(2, "", &twice);
    assert_says(report["error"].as_str().unwrap(), "`db-1` is named twice");
}

#[test]
fn a_cluster_too_large_to_explain_is_still_checked_for_safety() {
    let members = Value::from_iter((1..=50).map(|it| (format!("db-{it}"), "24.7.1")));
    let begin = json!({ "event": "begin", "version": "24.7.1", "members": members }).to_string();
    let large = |events| history(events).replace(BEGIN, &begin);
    let report = audit(3, "", &large(TWO_UPGRADE));
    assert_concludes(
        &report,
        "Whether the design explains the lines was not decided",
    );
    let report = audit(1, "", &large("serving db-1 24.8.1; serving db-40 24.9.1"));
    assert_eq!(
        [&report["line"], &report["complete"]],
        [&json!(3), &json!(false)]
    );
}

#[test]
fn a_large_cluster_is_unsafe_only_if_a_member_surely_served_through_the_bump() {
    let members = Value::from_iter((1..=11).map(|it| (format!("db-{it}"), "24.7.1")));
    let begin = json!({ "event": "begin", "version": "24.7.1", "members": members }).to_string();
    let upgrades = String::from_iter((2..=11).map(|it| format!("serving db-{it} 24.8.1;")));
    for (code, events) in [
        (1, "cluster-version 24.8.1"),
        (
            1,
            "serving db-1 24.8.1; serving db-1 24.7.1; cluster-version 24.8.1",
        ),
        (1, "cluster-version 24.8.1 @10; stopped db-1 @20"),
        (3, "cluster-version 24.8.1 @10; stopped db-1 @10.5"),
        (3, "cluster-version 24.8.1 @10; expelled db-1 @10.5"),
        (3, "stopped db-1; cluster-version 24.8.1"),
        (3, "cluster-version 24.8.1; serving db-1 24.8.1"),
    ] {
        let large = history(&format!("{upgrades} {events}")).replace(BEGIN, &begin);
        let report = audit(code, "--set nobody-stranded=ignored", &large);
        assert_eq!(
            report["violated"] == json!(["inside-window"]),
            code == 1,
            "{events}"
        );
    }
}

#[test]
fn a_large_cluster_is_judged_by_each_pin_and_version_that_may_have_come_last() {
    let members = Value::from_iter((1..=11).map(|it| (format!("db-{it}"), "24.8.1")));
    let begin = json!({ "event": "begin", "version": "24.8.1", "members": members }).to_string();
    let back_and_forth =
        "pin 24.7.1 @10; cluster-version 24.7.1 @11; unpin @11.2; cluster-version 24.8.1";
    for (code, events) in [
        (3, "pin 24.7.1 @10; unpin @10.2; cluster-version 24.7.1 @20"),
        (1, "pin 24.7.1 @10; unpin @12; cluster-version 24.7.1 @20"),
        (
            3,
            &format!("{back_and_forth} @11.5; serving db-1 24.7.1 @40"),
        ),
        (
            1,
            &format!("{back_and_forth} @12.5; serving db-1 24.7.1 @40"),
        ),
    ] {
        audit(code, "", &history(events).replace(BEGIN, &begin));
    }
}

#[test]
fn what_an_audit_cannot_use_is_refused_and_not_judged() {
    let first = |it| history("unpin").replace(r#""db-1": "24.7.1""#, it);
    let flagged = first(r#""db-1": {"version": "24.6.1", "flagged": true}"#);
    for (flags, history, cause, fix) in [
        (
            "--members 2",
            history("unpin"),
            "from the history",
            "leave out",
        ),
        (
            "--profile kafka",
            history("unpin"),
            "not one of the releases",
            "--set releases=",
        ),
        (
            "--set disk-upgrade=start",
            flagged,
            "its disk",
            "begin the history before",
        ),
    ] {
        let report = audit(2, flags, &history);
        assert_says(report["error"].as_str().unwrap(), cause);
        assert_says(report["help"].as_str().unwrap(), fix);
    }
    let null = first(r#""db-1": {"version": "24.7.1", "flagged": null}"#);
    assert_concludes(&audit(1, "", &null), "no line has set one");
}

#[test]
fn a_long_history_may_pass_through_any_number_of_releases_and_members() {
    let round = |minor| {
        let (old, new) = (minor - 7, minor - 4);
        let upgrades =
            String::from_iter((old + 1..=new).map(|it| format!("serving db-{it} 24.{minor}.1;")));
        format!("{upgrades} expelled db-{old}; cluster-version 24.{minor}.1")
    };
    let rounds = Vec::from_iter((8..400).map(round)).join(";");
    audit(0, "", &history(&rounds));
    let report = audit(
        1,
        "",
        &history(&format!("{rounds}; cluster-version 24.400.1")),
    );
    assert_eq!(report["line"], report["events"]);
}

#[test]
fn a_line_that_only_a_violation_logged_just_after_it_explains_is_not_unexplained() {
    let refused_as = |version: &str| {
        history(&format!(
            "{TWO_UPGRADE}; serving db-3 24.8.1; serving db-3 24.7.1; refused db-9 {version} @10; cluster-version 24.8.1 @10.2"
        ))
    };
    let unguarded = "--set protocol.bump-guard=none";
    for (version, verdict) in [("24.7.1", "violated"), ("24.8.1", "unexplained")] {
        let report = audit(1, unguarded, &refused_as(version));
        assert_eq!(
            [&report["verdict"], &report["line"]],
            [&json!(verdict), &json!(6)]
        );
    }
}

#[test]
fn the_converter_drops_no_line_for_the_way_that_its_time_is_written() {
    if !crate::common::has_python_for("the converter") {
        return;
    }
    let converter = crate::common::repository().join("conformance/converters/etcd.py");
    let line = format!(
        "python3 '{}' --begin 3.4.16 n1.log > h && skewgate audit --profile etcd-3.5 h",
        converter.display()
    );
    for (time, said) in [
        (r#""2026-03-01T10:00:02.1Z""#, "n1 runs 3.6.1"),
        (r#""2026-03-01T10:00:02Z""#, "n1 runs 3.6.1"),
        ("1772359202.1", "line 2 of n1.log has no date and time"),
    ] {
        let log = format!(
            r#"{{"ts":"2026-03-01T10:00:00.1Z","msg":"received signal; shutting down"}}
{{"ts":{time},"msg":"starting an etcd server","etcd-version":"3.6.1"}}
{{"ts":"2026-03-01T10:00:03.3Z","msg":"ready to serve client requests"}}"#
        );
        let sandbox = Sandbox::new().with("n1.log", &log);
        let output = Output::of(&mut sandbox.shell(&line), 1);
        assert_says(&(output.stdout + &output.stderr), said);
    }
}
