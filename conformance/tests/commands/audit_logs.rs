//! `audit` on logs as real systems write them.

use crate::common::{Output, Sandbox, assert_says, repository, repository_file};

const CASES: &str = "conformance/tests/data/audit";

#[track_caller]
fn audit_case(code: i32, zone: &str, arguments: &str) -> String {
    let folder = repository().join(CASES);
    let script = format!("cd '{}' && skewgate audit {arguments}", folder.display());
    let output = Output::of(Sandbox::new().shell(&script).env("TZ", zone), code);
    output.stdout + &output.stderr
}

#[test]
fn each_case_gets_its_exit_code_and_the_same_words_in_any_zone() {
    let cases = repository_file(&format!("{CASES}/cases.txt"));
    let cases = cases
        .lines()
        .filter_map(|it| it.split('#').next()?.split_once(' '));
    assert_eq!(cases.clone().count(), 22);
    for (code, arguments) in cases {
        let said =
            ["UTC0", "JST-9", "PST8"].map(|it| audit_case(code.parse().unwrap(), it, arguments));
        assert!(said.iter().all(|it| *it == said[0]), "{arguments}");
    }
}

#[test]
fn each_case_gives_its_reason() {
    for (code, arguments, phrase) in [
        (
            0,
            "--profile kafka held-back-by-a-ghost.jsonl",
            "A move would strand b4, which is down",
        ),
        (
            0,
            "--profile kafka broker-holds-the-version.jsonl",
            "held back by b2, which is down",
        ),
        (
            0,
            "quorum-lost-for-a-while.jsonl",
            "no quorum of serving members for 29m 50s",
        ),
        (
            1,
            "old-expel-logged-late.jsonl",
            "m2 is still recorded at 1.0.0",
        ),
        (
            1,
            "refusal-of-a-process-that-counted.jsonl",
            "c is still recorded at 24.7.1",
        ),
        (
            1,
            "twelve-members-ignore-a-pin.jsonl",
            "the pin holds the version",
        ),
        (
            1,
            "nine-restart-together.jsonl",
            "the pin holds the version",
        ),
        (
            1,
            "--profile etcd-3.5 --begin 3.4.16 --etcd-logs etcd-in-docker/*",
            "n1 runs 3.6.4",
        ),
        (
            1,
            "--profile etcd-3.4 --etcd-logs etcd-member-never-started/*",
            "n1 runs 3.5.16",
        ),
        (
            1,
            "--profile etcd-3.4 --etcd-logs etcd-3.4-with-zap/*",
            "line 4 of etcd-3.4-with-zap/n4.log",
        ),
        (
            0,
            "--profile etcd-3.6 --begin 3.6.4 --etcd-logs etcd-3.6-downgrade/*",
            "is 3.5.0, pinned",
        ),
        (
            0,
            "--profile etcd-3.5 --etcd-logs etcd-in-k3s/*",
            "The cluster version is 3.5",
        ),
        (
            0,
            "--profile etcd-3.5 --etcd-logs etcd-restored/*",
            "The cluster version is 3.4",
        ),
        (
            2,
            "--etcd-logs etcd-in-plain-journal/*",
            "journalctl -o short-iso-precise",
        ),
        (
            2,
            "--etcd-logs etcd-version-undecided/*",
            "a founder has never started",
        ),
        (2, "--etcd-logs etcd-in-docker/*", "--begin"),
    ] {
        assert_says(&audit_case(code, "UTC0", arguments), phrase);
    }
}

/// An upgrade from 3.4 to 3.5, with both loggers.
fn upgrade(member: &str) -> String {
    repository_file(&format!("{CASES}/etcd-times-with-no-zone/{member}.log"))
}

const AUDIT: &str = "audit --profile etcd-3.5 --etcd-logs";

fn with_upgrade(change: impl Fn(&str) -> String) -> Sandbox {
    let with = |sandbox: Sandbox, member| {
        let lines = String::from_iter(upgrade(member).lines().map(|it| change(it) + "\n"));
        sandbox.with(&format!("{member}.log"), &lines)
    };
    ["n1", "n2", "n3"].into_iter().fold(Sandbox::new(), with)
}

/// What was read, without where each line came from.
fn history(sandbox: &Sandbox, logs: &str) -> String {
    sandbox.expect(0, &format!("{AUDIT} {logs} --history-out kept"));
    sandbox.expect(0, "audit --profile etcd-3.5 kept");
    let without_source = |line| {
        let mut line: serde_json::Value = serde_json::from_str(line).unwrap();
        line["source"].take();
        format!("{line}\n")
    };
    sandbox.read("kept").lines().map(without_source).collect()
}

const LOGS: &str = "n1.log n2.log n3.log";

#[test]
fn a_log_reads_the_same_in_any_wrapping_and_in_any_zone_of_its_own() {
    let plain = history(&with_upgrade(str::to_owned), LOGS);
    assert_says(&plain, "cluster-version");
    let time = |line: &str| line[line.find("2027").unwrap()..][..26].replace(' ', "T");
    let in_tokyo = |line: &str| {
        line.replace(" 03:04", " 12:04")
            .replace("T03:04", "T12:04")
            .replace("Z\"", "+0900\"")
    };
    let in_journal = |line: &str| {
        let text = line
            .split_once(" | ")
            .map_or(line, |it| it.1.split_once(": ").unwrap().1);
        format!("{}+00:00 host etcd[71]: {text}", time(line))
    };
    let as_console = |line: &str| match serde_json::from_str::<serde_json::Value>(line) {
        Ok(it) => format!(
            "{}Z\tinfo\tetcdserver/server.go:1\t{}\t{}",
            time(line),
            it["msg"].as_str().unwrap(),
            line.replace("\"level\"", "\"l\"")
        ),
        Err(_) => line.to_owned(),
    };
    let wrappings: [&dyn Fn(&str) -> String; 7] = [
        &|it| serde_json::json!({ "log": in_tokyo(it) + "\n", "time": time(it) + "Z" }).to_string(),
        &|it| format!("{}Z stderr F {it}", time(it)),
        &|it| format!("[pod/etcd-0/etcd] {}Z {it}", time(it)),
        &|it| format!("{it}\r"),
        &in_journal,
        &in_tokyo,
        &as_console,
    ];
    for wrapping in wrappings {
        assert_eq!(history(&with_upgrade(wrapping), LOGS), plain);
    }
    let whole = upgrade("n1");
    let (older, newer) = whole.split_at(whole.find('{').unwrap());
    for name in [
        "n1.log.1",
        "n1-2027-01-01T03-04-11.000.log",
        "n1.log-20270101",
    ] {
        let rotated = with_upgrade(str::to_owned)
            .with("n1.log", newer)
            .with(name, older);
        assert_eq!(history(&rotated, &format!("{LOGS} {name}")), plain);
    }
}

#[test]
fn a_log_that_is_not_understood_is_refused_at_its_line() {
    type Change<'a> = &'a dyn Fn(&str) -> String;
    let without =
        |phrase: &'static str| move |it: &str| if it.contains(phrase) { "" } else { it }.to_owned();
    let changes: [(Change, _); 4] = [
        (
            &without("starting an etcd server"),
            "line 8: n1 runs, but no line says that it started",
        ),
        (
            &|it| it.replace("3.5.16", "three"),
            "line 7: `three` is not a version",
        ),
        (
            &|it| it.replace("\"from\":\"3.4\"", "\"from\":\"3.3\""),
            "no line took it there",
        ),
        (
            &|it| it.replace("\"to\":\"3.5\"}", "\"to"),
            "line 12: this line of etcd's is cut short",
        ),
    ];
    for (change, cause) in changes {
        assert_says(
            &with_upgrade(change)
                .expect(2, &format!("{AUDIT} {LOGS}"))
                .stderr,
            cause,
        );
    }
    let sandbox = with_upgrade(str::to_owned).with("n4.log", "Something else\n");
    for (arguments, cause) in [
        ("n4.log", "none of etcd's lines"),
        ("--history-out n1.log", "not a history"),
    ] {
        assert_says(
            &sandbox
                .expect(2, &format!("{AUDIT} {LOGS} {arguments}"))
                .stderr,
            cause,
        );
    }
    assert_eq!(sandbox.read("n1.log"), upgrade("n1"));
}

#[test]
fn a_member_with_nothing_to_say_still_holds_the_version() {
    let whole = upgrade("n1");
    let upgraded = Vec::from_iter(whole.lines().skip(5).take(6)).join("\n");
    let quiet = "2027-01-01 03:04:11.000000 I | mvcc: finished scheduled compaction at 7";
    let sandbox = Sandbox::new()
        .with("n1.log", &upgraded)
        .with("n2.log", quiet)
        .with("n3.log", "");
    let report = sandbox
        .expect(0, &format!("{AUDIT} {LOGS} --begin 3.4.16 --format json"))
        .json();
    assert_eq!(report["held_by"], serde_json::json!(["n2", "n3"]));
}

#[test]
fn the_likeliest_run_is_kept_among_many_that_unanswered_starts_allow() {
    let arguments = "many-unanswered-starts.toml many-unanswered-starts.jsonl";
    audit_case(0, "UTC0", arguments);
}

#[test]
fn a_few_members_may_each_be_on_any_of_many_binaries() {
    let arguments = "many-binaries-in-doubt.toml many-binaries-in-doubt.jsonl";
    audit_case(0, "UTC0", arguments);
}
