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
                None if word.starts_with("by:") => line["by"] = word[3..].into(),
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
        (
            r#"{"event": "unpin", "event": "pin"}"#,
            "`event` is given twice",
        ),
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

fn of_many(count: usize, version: &str, events: &str) -> String {
    let members = Value::from_iter((1..=count).map(|it| (format!("db-{it}"), version)));
    let begin = json!({ "event": "begin", "version": version, "members": members });
    history(events).replace(BEGIN, &begin.to_string())
}

#[test]
fn a_large_cluster_is_explained_as_a_small_one_is() {
    let report = audit(0, "", &of_many(500, "24.7.1", TWO_UPGRADE));
    assert_eq!(report["held_by"].as_array().unwrap().len(), 498);
    let events = "serving db-1 24.8.1; serving db-40 24.9.1";
    let report = audit(1, "", &of_many(500, "24.7.1", events));
    assert_eq!(report["line"], 3);
    assert_concludes(
        &report,
        "db-40 serves as 24.9.1, but in this design it is refused",
    );

    let stops = |count| String::from_iter((1..=count).map(|it| format!("stopped db-{it};")));
    audit(0, "", &of_many(500, "24.7.1", &(stops(249) + "pin 24.7.1")));
    let report = audit(1, "", &of_many(500, "24.7.1", &(stops(250) + "pin 24.7.1")));
    assert_concludes(&report, "no quorum");
}

#[test]
fn a_hundred_members_may_restart_within_a_second_under_any_design() {
    let restarts = |version: &str, count| {
        String::from_iter((1..=count).map(|it| {
            let at = |phase: usize| format!("@10.{:03}", phase * 300 + it * 37 % 300);
            let [stop, start, serve] = [0, 1, 2].map(at);
            format!("stopped db-{it} {stop}; started db-{it} {version} {start}; serving db-{it} {version} {serve};")
        }))
    };
    let bump = "cluster-version 24.8.1 @10.95";
    for design in [
        "",
        "--set bump-guard=none --set version-source=polled --set restart-check=local",
        "--set restart-check=request --set bump-guard=revision",
        "--set bump-wakes=register",
        "--set bump-prepare=true --set lowers=false",
    ] {
        let all = restarts("24.8.1", 100);
        audit(0, design, &of_many(100, "24.7.1", &format!("{all} {bump}")));
        let pinned = format!("pin 24.7.1 @01; {all} {bump}");
        assert_concludes(
            &audit(1, design, &of_many(100, "24.7.1", &pinned)),
            "the pin holds",
        );
        let but_one = restarts("24.8.1", 99) + bump;
        let report = audit(1, design, &of_many(100, "24.7.1", &but_one));
        assert_concludes(&report, "db-100 is still recorded at 24.7.1");
    }
}

#[test]
fn a_member_is_said_to_be_unsafe_only_if_it_surely_served_through_the_bump() {
    let upgrades = String::from_iter((2..=11).map(|it| format!("serving db-{it} 24.8.1;")));
    for (is_unsafe, events) in [
        (true, "cluster-version 24.8.1"),
        (
            true,
            "serving db-1 24.8.1; serving db-1 24.7.1; cluster-version 24.8.1",
        ),
        (true, "cluster-version 24.8.1 @10; stopped db-1 @20"),
        (false, "cluster-version 24.8.1 @10; stopped db-1 @10.5"),
        (false, "stopped db-1; cluster-version 24.8.1"),
        (false, "cluster-version 24.8.1; serving db-1 24.8.1"),
    ] {
        let large = of_many(11, "24.7.1", &format!("{upgrades} {events}"));
        let report = audit(1, "--set nobody-stranded=ignored", &large);
        assert_eq!(
            report["violated"] == json!(["inside-window"]),
            is_unsafe,
            "{events}"
        );
    }
    let events = format!("{upgrades} cluster-version 24.8.1 @10; expelled db-1 @10.5");
    audit(0, "", &of_many(11, "24.7.1", &events));
}

#[test]
fn the_lines_are_judged_by_each_pin_and_version_that_may_have_come_last() {
    let back_and_forth =
        "pin 24.7.1 @10; cluster-version 24.7.1 @11; unpin @11.2; cluster-version 24.8.1";
    for (is_unsafe, events) in [
        (
            false,
            "pin 24.7.1 @08; unpin @10; pin 24.7.1 @10; unpin @10.2; cluster-version 24.7.1 @20",
        ),
        (
            true,
            "pin 24.7.1 @10; unpin @12; cluster-version 24.7.1 @20",
        ),
        (
            false,
            &format!("{back_and_forth} @11.5; serving db-1 24.7.1 @40"),
        ),
        (
            true,
            &format!("{back_and_forth} @12.5; serving db-1 24.7.1 @40"),
        ),
    ] {
        let report = audit(1, "--set lowers=false", &of_many(11, "24.8.1", events));
        assert_eq!(report["violated"] != json!([]), is_unsafe, "{events}");
    }
}

#[test]
fn a_saved_run_has_the_members_that_matter_each_under_its_own_name() {
    let replacements = (1..=9).map(|it| format!("serving db-{} 24.7.1; expelled db-{it};", it + 3));
    let replaced = history(&(String::from_iter(replacements) + "cluster-version 24.8.1"));
    let upgrades = String::from_iter((1..=29).map(|it| format!("serving db-{it} 24.8.1;")));
    let large = of_many(30, "24.7.1", &(upgrades + "cluster-version 24.8.1"));
    for (history, blamed) in [(replaced, "db-12"), (large, "db-30")] {
        let sandbox = Sandbox::new().with("h.jsonl", &history);
        let noted = sandbox.expect(1, "audit h.jsonl --trace-out out").stderr;
        assert_says(&noted, "the saved run is cut down");
        let saved = sandbox.read("out/h-unexplained.itf.json");
        let trace = skewgate_model::Trace::decode(&saved).unwrap();
        let meta = serde_json::from_str::<Value>(&saved).unwrap()["#meta"]["skewgate-audit"].take();
        let meta: Value = serde_json::from_str(meta.as_str().unwrap()).unwrap();
        assert_concludes(&meta, "This run ");
        let mut members = trace.run.last_state().members();
        assert!(members.any(|it| trace.protocol.name(it) == blamed));
        for (event, line) in trace
            .run
            .events()
            .iter()
            .zip(meta["lines"].as_array().unwrap())
        {
            if let Some((member, line)) = event.step.member().zip(line.as_u64()) {
                let name = format!("\"{}\"", trace.protocol.name(member));
                assert_says(history.lines().nth(line as usize - 1).unwrap(), &name);
            }
        }
    }
}

#[test]
fn what_a_member_logs_of_the_cluster_may_be_long_past_but_keeps_its_order() {
    let upgrade = "serving db-1 24.8.1 @01; serving db-2 24.8.1 @02; serving db-3 24.8.1 @03";
    let bumped = format!("{upgrade}; cluster-version 24.8.1 @05 by:db-1");
    let twice = format!(
        "{bumped}; serving db-1 24.9.1 @10; serving db-2 24.9.1 @11; serving db-3 24.9.1 @12; \
         cluster-version 24.9.1 @15 by:db-1"
    );
    for (code, events) in [
        // A member that lags, one that starts again, and one that joins.
        (0, format!("{twice}; cluster-version 24.8.1 @30 by:db-2")),
        (0, format!("{twice}; serving db-1 24.9.1 @20; cluster-version 24.8.1 @30 by:db-1; cluster-version 24.9.1 @40 by:db-1")),
        (0, "started db-4 24.7.1 @01; cluster-version 24.6.0 @05 by:db-4; pin 24.6.0 @07 by:db-4; unpin @09 by:db-4; expelled db-0 @11 by:db-4; cluster-version 24.7.1 @13 by:db-4; serving db-4 24.7.1 @15".to_owned()),
        // One that has seen the later move, and then tells of a fall.
        (1, format!("{twice}; cluster-version 24.8.1 @30 by:db-1")),
        (1, format!("{twice}; serving db-1 24.9.1 @20; cluster-version 24.8.1 @30 by:db-1")),
        // The only report of a move comes after a start that needed it.
        (0, format!("{upgrade}; serving db-1 24.9.1 @20; cluster-version 24.8.1 @40 by:db-2")),
        (1, format!("{upgrade}; serving db-1 24.9.1 @20; cluster-version 24.8.1 @40")),
        (1, format!("{upgrade}; pin 24.7.1 @20 by:db-1; cluster-version 24.8.1 @40 by:db-1")),
        (1, "serving db-1 24.8.1 @01; serving db-2 24.8.1 @02; cluster-version 24.8.1 @10 by:db-1; expelled db-3 @20 by:db-1".to_owned()),
    ] {
        audit(code, "", &history(&events));
    }
}

#[test]
fn each_part_of_a_history_is_judged_by_itself() {
    let sound = history(&format!(
        "{TWO_UPGRADE}; serving db-3 24.8.1; cluster-version 24.8.1"
    ));
    let report = audit(0, "", &format!("{sound}{}{BEGIN}\n", history(TWO_UPGRADE)));
    assert_eq!(report["cluster_version"], "24.7.1");
    let report = audit(1, "", &format!("{sound}{}{sound}", history("unpin")));
    let verdicts = report["parts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["verdict"]);
    assert_eq!(
        Vec::from_iter(verdicts),
        ["explained", "unexplained", "explained"]
    );
    assert_eq!(report["line"], 7);
}

#[test]
fn keys_and_times_are_read_as_systems_write_them() {
    let begin = r#"{"Event": "begin", "VERSION": "1.0.0", "Members": {"1": "1.0.0"}}"#;
    for key in ["time", "Timestamp", "ts", "@timestamp"] {
        for [earlier, later] in [
            [
                r#""2026-03-01T10:00:00,5Z""#,
                r#""2026-03-01 12:00:05+02:00""#,
            ],
            ["1772359200.5", "1772359205000"],
            [r#""1772359200500""#, r#""2026-03-01T10:00:05Z""#],
        ] {
            for (code, [upgrade, bump]) in [(0, [earlier, later]), (1, [later, earlier])] {
                let upgrade = format!(
                    r#"{{"event": "serving", "member": 1, "version": "1.1.0", "{key}": {upgrade}}}"#
                );
                let bump = format!(
                    r#"{{"event": "cluster-version", "version": "1.1.0", "{key}": {bump}}}"#
                );
                assert_eq!(
                    audit(code, "", &[begin, &upgrade, &bump].join("\n"))["members"],
                    1
                );
            }
        }
    }
}

#[test]
fn a_step_across_a_major_is_told_to_add_a_bridge() {
    let events = history("serving db-1 25.1.0");
    assert_concludes(
        &audit(1, "", &events),
        "If 25.1 is meant to follow 24.7, add bridges",
    );
    let spec =
        "[cluster]\nreleases = ['24.7.1', '25.1.0']\nbridges = [{ from = '24.7', to = '25.1' }]\n";
    let sandbox = Sandbox::new().with("h.jsonl", &events);
    sandbox
        .with("bridged.toml", spec)
        .expect(0, "audit bridged.toml h.jsonl");
}

#[test]
fn a_timeout_ends_a_wait_on_an_idle_pipe() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let sandbox = Sandbox::new();
    let output = Output::of(sandbox.command("audit - --timeout 100ms").stdin(reader), 3);
    assert_says(&output.stdout, "a limit (timeout)");
}

#[test]
fn an_audit_ends_with_where_the_cluster_stands_and_what_it_assumed() {
    let said = |flags: &str, events: &str| {
        let sandbox = Sandbox::new().with("h", &history(events));
        sandbox.expect(0, &format!("audit h {flags}")).stdout
    };
    let all = format!("{TWO_UPGRADE}; serving db-3 24.8.1");
    for (flags, events, phrase) in [
        (
            "",
            TWO_UPGRADE,
            "with no pin. It is held back by db-3, which still serves 24.7.1.",
        ),
        (
            "",
            &format!("pin 24.7.1; {all}"),
            "pinned at 24.7.1. Only the pin keeps it from 24.8.1.",
        ),
        (
            "--set bump-target=chosen",
            &all,
            "it waits for an operator to ask",
        ),
        (
            "--set version-source=polled",
            &format!("{all}; stopped db-2"),
            "db-2, which is down, and cannot be polled",
        ),
        (
            "--set bump-counts=all",
            &format!("{TWO_UPGRADE}; expelled db-3"),
            "db-3, which is expelled",
        ),
        (
            "",
            "stopped db-1 @01; stopped db-2 @02; serving db-2 24.7.1 @42",
            "no quorum of serving members for 40s, from line 3 to line 4",
        ),
        (
            "",
            &format!(
                "{TWO_UPGRADE}; started db-3 24.8.1 @01; cluster-version 24.8.1 @10; serving db-3 24.8.1 @50"
            ),
            "has to assume this:\n  The registry admits db-3",
        ),
    ] {
        assert_says(&said(flags, events), phrase);
    }
    let prompt = format!(
        "{TWO_UPGRADE}; started db-3 24.8.1 @01; serving db-3 24.8.1 @10.5; cluster-version 24.8.1 @10"
    );
    let report = audit(0, "", &history(&prompt));
    assert_eq!([&report["assumed"], &report["held_by"]], [&json!([]); 2]);
    assert_eq!(report["cluster_version"], "24.8.1");
}

#[test]
fn a_violation_is_named_ahead_of_a_missing_quorum() {
    let events = "stopped db-1; stopped db-2; pin 24.7.1; serving db-3 24.9.1";
    let report = audit(1, "", &history(events));
    assert_eq!(
        [&report["verdict"], &report["line"]],
        [&json!("violated"), &json!(5)]
    );
    assert_concludes(&report, "No run of the design explains line 4");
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
