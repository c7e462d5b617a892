//! `--target etcd`. `.ci/install-etcd DIR` fetches the executables, and
//! `SKEWGATE_ETCD=DIR cargo test --release --test targets -- --ignored` runs what needs them.

use serde_json::json;

use crate::common::Sandbox;
use crate::{assert_says, divergences, installed, steps_of, with_script};

fn path_of(version: &str) -> String {
    installed("etcd", version, "etcd")
}

fn conform(versions: &[&str]) -> String {
    let binary = |it: &&str| format!(" --binary '{it}={}'", path_of(it));
    "conform --target etcd".to_owned() + &versions.iter().map(binary).collect::<String>()
}

const UP_TO_3_4: [&str; 3] = ["3.2.21", "3.3.15", "3.4.16"];

#[test]
#[ignore = "needs etcd"]
fn releases_up_to_3_4_conform_to_their_profile() {
    let line = conform(&UP_TO_3_4) + " --profile etcd-3.4 --max-traces 3 --format json";
    let report = Sandbox::new().expect(0, &line).json();
    assert!(report["specs"][0]["history"]["events"]["rise"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs etcd, and takes minutes; .ci/long runs it"]
fn they_do_so_in_every_outcome() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .expect(
            0,
            &(conform(&UP_TO_3_4) + " --profile etcd-3.4 --format json"),
        )
        .json();
    assert_eq!(
        (&report["skipped"], &report["skipped_for"]),
        (&json!(1), &json!(["expel-last"]))
    );
    assert_eq!(
        report["transitions_covered"].as_u64().unwrap() + 1,
        report["transitions_total"]
    );
    assert_eq!(sandbox.files_in("."), [""; 0]);
}

#[test]
#[ignore = "needs etcd"]
fn against_the_reference_design_it_is_found_to_admit_a_binary_two_series_ahead() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .expect(
            1,
            &(conform(&UP_TO_3_4) + " --profile reference --max-traces 1 --format json"),
        )
        .json();
    let found = divergences(&report);
    assert_eq!(
        found[0],
        ("wrongly-accepted", "start(i4, 3.4.16) commit(i4)".into())
    );
    let logs = report["divergences"][0]["logs"].as_str().unwrap();
    assert_eq!(
        sandbox.files_in(logs),
        ["i1.log", "i2.log", "i3.log", "i4.log"]
    );

    // Its own logs say the same.
    let audit = |profile| {
        let line = format!("skewgate audit --profile {profile} --etcd-logs '{logs}'/*.log");
        crate::common::Output::of(&mut sandbox.shell(&line), 1).stdout
    };
    assert_says(&audit("etcd-3.4"), "i4 runs 3.4.16");
    assert_says(
        &audit("reference"),
        "i4 serves as 3.4.16, but in this design it is refused (too-new)",
    );
}

#[test]
#[ignore = "needs etcd"]
fn releases_3_4_and_3_5_conform_in_all_that_needs_no_flag() {
    let report = Sandbox::new()
        .expect(
            0,
            &(conform(&["3.4.16", "3.5.16"]) + " --max-traces 4 --format json"),
        )
        .json();
    assert_eq!(report["specs"][0]["spec"], "etcd-3.5");
    assert_eq!(report["skipped_for"], json!(["expel-last", "flag"]));
    assert!(report["specs"][0]["history"]["events"]["rise"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs etcd"]
fn the_models_counterexamples_are_confirmed_unless_they_need_a_race() {
    let sandbox = Sandbox::new();
    sandbox.expect(1, "check --profile etcd-3.4 --shortest --trace-out out");
    sandbox.expect(1, "check --profile etcd-3.5 --shortest --trace-out out");
    let replay = |name| {
        format!(
            "{} --trace out/{name}.itf.json",
            conform(&["3.2.21", "3.3.15", "3.4.16", "3.5.16"])
        )
    };
    let output = sandbox.expect(1, &replay("etcd-3.4-inside-window"));
    assert_says(
        &output.stdout,
        "confirmed etcd does all that this trace does, and so violates inside-window",
    );
    let output = sandbox.expect(0, &replay("etcd-3.4-bumps-despite-churn"));
    assert_says(&output.stdout, "confirmed etcd reaches this trace's stall");
    let output = sandbox.expect(2, &replay("etcd-3.5-no-unasked-downgrade"));
    assert_says(
        &output.stderr,
        "needs a race, so it cannot be confirmed on etcd",
    );
}

#[test]
#[ignore = "needs etcd"]
fn a_member_that_rolls_back_after_it_is_polled_is_made_to_serve_past_the_bump() {
    let sandbox = Sandbox::new();
    let line = conform(&["3.3.15", "3.4.16"]) + " --races --trace-out out --format json";
    let report = sandbox.expect(1, &line).json();
    assert_eq!(
        report["confirmed_violations"],
        json!(["inside-window", "nobody-stranded"])
    );
    let race = &report["races"][0];
    assert_eq!(
        [&race["outcome"], &race["holds"][0]],
        ["confirmed", "hold-plan"]
    );
    let steps = steps_of(race);
    let (_, after_the_poll) = steps.split_once("plan(3.4.16)").unwrap();
    assert!(
        after_the_poll.contains(", 3.3.15)") && steps.ends_with("commit-plan()"),
        "{steps}"
    );
    assert!(
        sandbox
            .files_in(race["logs"].as_str().unwrap())
            .contains(&"i1.log".to_owned())
    );
}

#[test]
#[ignore = "needs etcd"]
fn an_upgrade_of_three_members_is_rehearsed() {
    let spec = "profile = 'etcd-3.5'\n[cluster]\nbootstrap = '3.4.32'\n\
                [rollout]\nsteps = ['roll to 3.5.16', 'wait 3.5.16']";
    let line = conform(&["3.4.16", "3.5.16"]) + " spec.toml --format json";
    let report = Sandbox::new()
        .with("spec.toml", spec)
        .expect(0, &line)
        .json();
    let endings = crate::rehearsals::endings(&report);
    assert_eq!(
        endings,
        json!([["as written", "finished"], ["with a crash", "finished"]])
    );
}

/// No packaged etcd has the flag, so one is made to offer it, and then takes no notice of it.
#[test]
#[ignore = "needs etcd"]
fn the_flag_goes_to_an_executable_that_has_it() {
    let script = format!(
        "for word; do shift; case $word in\n\
         --help) echo --next-cluster-version-compatible;;\n\
         --version) echo 'etcd Version: 3.4.32';;\n\
         --next-cluster-version-compatible) echo 'given the flag';;\n\
         *) set -- \"$@\" \"$word\";; esac; done\n\
         [ $# = 0 ] || exec '{}' \"$@\"",
        path_of("3.4.16")
    );
    let protocol = skewgate_model::Protocol::new(&skewgate_model::Profile::Etcd35.spec());
    let mut run = skewgate_model::Run::new(&protocol);
    let mut steps = protocol
        .enabled_steps(&protocol.initial_state())
        .collect::<Vec<_>>()
        .into_iter();
    let join = steps.find(|&it| protocol.label(it) == "start(i4, flagged 3.4.32)");
    assert!(run.take(&protocol, join.unwrap()));
    let sandbox = Sandbox::new().with(
        "join.json",
        &skewgate_model::Trace::encode(&protocol, &run, ""),
    );
    let sandbox = with_script(sandbox, "etcd", &script);

    let line = conform(&["3.5.16"]) + " --binary 3.4=./etcd --trace join.json --trace-out out";
    assert_says(&sandbox.expect(1, &line).stdout, "wrongly-refused");
    let log = std::fs::read_to_string(
        sandbox
            .path()
            .join("out/join.json-wrongly-refused-logs/i4.log"),
    );
    assert_says(&log.unwrap(), "given the flag");
}

/// It lists the flag, as 3.4.31 does. The trace is turned away before anything is started.
#[test]
fn the_flag_is_offered_only_from_3_4_32() {
    let protocol = skewgate_model::Protocol::new(&skewgate_model::Profile::Etcd35.spec());
    let mut run = skewgate_model::Run::new(&protocol);
    let is_flagged = |it: &skewgate_model::Step| it.binary().is_some_and(|it| it.flagged);
    let join = protocol
        .enabled_steps(&protocol.initial_state())
        .find(is_flagged);
    assert!(run.take(&protocol, join.unwrap()));
    let trace = skewgate_model::Trace::encode(&protocol, &run, "");
    let mut sandbox = Sandbox::new().with("join.json", &trace);
    let flag = "--next-cluster-version-compatible";
    for (version, help) in [("3.4.31", flag), ("3.4.32", flag), ("3.5.16", "")] {
        let script = format!("echo 'etcd Version: {version}'; echo {help}");
        sandbox = with_script(sandbox, version, &script);
    }
    let line = |old| {
        format!(
            "conform --target etcd --binary 3.4=./{old} --binary 3.5=./3.5.16 --trace join.json"
        )
    };
    assert_says(&sandbox.expect(2, &line("3.4.31")).stderr, "needs `flag`");
    assert_says(
        &sandbox.expect(3, &line("3.4.32")).stderr,
        "without having been refused",
    );
}

#[test]
fn the_refusal_of_3_6_is_not_taken_for_a_crash() {
    let mut sandbox = Sandbox::new();
    for version in ["3.6.14", "3.7.1"] {
        let script = format!(
            "[ $1 = --version ] && echo 'etcd Version: {version}' || echo 'Failed to validate schema'"
        );
        sandbox = with_script(sandbox, version, &script);
    }
    let output = sandbox.expect(
        3,
        "conform --target etcd --binary 3.6=./3.6.14 --binary 3.7=./3.7.1",
    );
    assert_says(&output.stderr, "i1 was refused (too-old)");
    assert_says(&output.stdout, "etcd-3.6");
}

#[test]
fn executables_that_cannot_be_used_are_named() {
    let pretends =
        |version| format!("[ $1 = --version ] && echo 'etcd Version: {version}' || exit 1");
    let mut sandbox = with_script(Sandbox::new(), "etcdctl", "echo 'etcdctl version: 3.4.16'");
    for version in ["3.1.0", "3.3.15", "3.4.16"] {
        sandbox = with_script(sandbox, version, &pretends(version));
    }
    for (code, arguments, phrase) in [
        (2, "", "has no executables"),
        (2, "--binary ./3.4.16", "write VERSION=PATH"),
        (2, "--binary 3.4.16=./missing", "cannot run ./missing"),
        (2, "--binary 3.4.16=./etcdctl", "./etcdctl is not etcd"),
        (2, "--binary 3.4.23=./3.4.16", "is etcd 3.4.16, not 3.4.23"),
        (2, "--binary 3.1=./3.1.0", "too old"),
        (
            2,
            "--binary 3.4=./3.4.16 --binary v3.4.16=./3.4.16",
            "given twice",
        ),
        (2, "--binary 3.4=./3.4.16", "no upgrade to test"),
        // A crash is not taken for a refusal.
        (
            3,
            "--binary 3.3=./3.3.15 --binary 3.4=./3.4.16",
            "i1 ended (exit status: 1) without having been refused",
        ),
    ] {
        let output = sandbox.expect(code, &format!("conform --target etcd {arguments}"));
        assert_says(&output.stderr, phrase);
    }
    assert_says(
        &sandbox.expect(2, "conform --binary 3.4=./3.4.16").stderr,
        "add --target etcd",
    );
}
