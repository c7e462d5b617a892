//! The Python template passes at both levels, and fails when a bug is put in.

use serde_json::json;

use crate::common::blocks;
use crate::python::{OPERATIONS, STEPS, SUPPORTS, UNGUARDED, template};
use crate::{assert_covers_all, assert_says, divergences};

const NO_UPPER_BOUND: (&str, &str) = ("own == cluster or self.follows(own, cluster)", "True");
const NEVER_BUMPS: (&str, &str) = ("self.version = self.target() or self.version", "pass");
const NO_SKEW_CHECK: (&str, &str) = ("return \"skew\"", "pass");

#[test]
fn it_passes_the_default_specs_at_both_levels() {
    let Some(sandbox) = template(&[]) else { return };
    for (adapter, level) in [(OPERATIONS, "operations"), (STEPS, "steps")] {
        let report = sandbox
            .expect(0, &format!("conform {adapter} --format json"))
            .json();
        assert_covers_all(&report);
        assert_eq!([&report["target"], &report["level"]], ["gate.py", level]);
        assert_eq!(report["not_compared"], json!([]));
    }
}

#[test]
fn two_bugs_are_both_found_and_shrunk_though_one_hides_the_other() {
    let Some(sandbox) = template(&[NO_UPPER_BOUND, NO_SKEW_CHECK, NEVER_BUMPS]) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --format json");
    let report = sandbox.expect(1, &line).json();
    let found = divergences(&report);
    assert_eq!(
        found[0],
        ("wrongly-accepted", "start(i4, 24.9.1) commit(i4)".into())
    );
    let bump =
        "start(i4, 24.8.1) commit(i4) expel(i1) expel(i2) expel(i3) plan(24.8.1) commit-plan()";
    assert_eq!((found.len(), found[1].0), (2, "governor-silent"));
    assert!(
        found[1].1.split(' ').count() <= bump.split(' ').count(),
        "{found:?}"
    );
}

#[test]
fn a_bump_that_must_not_happen_is_caught() {
    let majority = (
        "wanted = min(wanted, self.pin or wanted)",
        "return sorted(it.version for it in self.records.values())[len(self.records) // 2] \
         if len(self.records) > 2 else wanted",
    );
    let ignores_pin = ("wanted = min(wanted, self.pin or wanted)", "pass");
    for (bug, spec) in [(majority, "upgrades.toml"), (ignores_pin, "")] {
        let Some(sandbox) = template(&[bug]) else {
            return;
        };
        let report = sandbox
            .expect(1, &format!("conform {spec} {OPERATIONS} --format json"))
            .json();
        let found = divergences(&report);
        assert!(
            found.iter().any(|(kind, _)| *kind == "unplanned-move"),
            "{found:?}"
        );
    }
}

#[test]
fn a_race_is_caught_only_at_the_level_of_steps() {
    let Some(sandbox) = template(&[UNGUARDED]) else {
        return;
    };
    sandbox.expect(0, &format!("conform upgrades.toml {OPERATIONS}"));
    let report = sandbox
        .expect(1, &format!("conform small.toml {STEPS} --format json"))
        .json();
    let race = "start(i2, 24.7.1) stop(i1) start(i1, 24.8.1) commit(i1) plan(24.8.1) commit(i2) \
                commit-plan()";
    assert_eq!(divergences(&report), [("cluster-version", race.into())]);
}

#[test]
fn a_divergence_keeps_the_logs_and_gives_the_command_that_replays_it() {
    let logs = (
        "        self.cluster = Cluster(Registry(version, bridges, workers=set(request[\"workers\"])))",
        "        self.cluster = Cluster(Registry(version, bridges, workers=set(request[\"workers\"])))\n        \
         print('booted', *__import__('os').listdir(request['dir']), file=sys.stderr)\n        \
         with open(request['dir'] + '/i1.log', 'w') as log: log.write('serving')",
    );
    let Some(sandbox) = template(&[NO_UPPER_BOUND, NO_SKEW_CHECK, logs]) else {
        return;
    };
    let output = sandbox.expect(
        1,
        &format!("conform upgrades.toml {OPERATIONS} --trace-out out"),
    );
    insta::assert_snapshot!(output.stdout);
    let log = |name| {
        std::fs::read_to_string(
            sandbox
                .path()
                .join("out/upgrades-wrongly-accepted-logs")
                .join(name),
        )
    };
    assert_eq!(
        [log("adapter.log").unwrap(), log("i1.log").unwrap()],
        ["booted\n", "serving"]
    );

    let command = output
        .stdout
        .split("Replay it with: skewgate ")
        .nth(1)
        .unwrap();
    let again = sandbox.expect(1, command.lines().next().unwrap());
    assert_says(&again.stdout, "> answer refused (too-new) not refused");
    assert_says(&again.stdout, "The logs are in: ");
}

#[test]
fn what_an_adapter_does_not_support_is_counted_and_never_passed() {
    let fewer = [
        (SUPPORTS, r#"["flag", "settle"]"#),
        (
            r#""level": "steps", "supports": supports"#,
            r#""level": "steps", "supports": []"#,
        ),
        (
            r#"["patch", "pin", "records", "sees", "reasons"]"#,
            r#"["membership"]"#,
        ),
        (
            "def expel(self, request: Json)",
            "def unused(self, request: Json)",
        ),
    ];
    let Some(sandbox) = template(&fewer) else {
        return;
    };
    for (line, lacking) in [
        (
            format!("conform upgrades.toml {OPERATIONS} --allow-unsupported expel"),
            json!(["expel", "expel-last", "restart-all"]),
        ),
        (
            format!(
                "conform --profile reference {STEPS} --allow-unsupported expel,late-request,leader-change"
            ),
            json!(["expel", "expel-last", "late-request", "leader-change"]),
        ),
    ] {
        let report = sandbox.expect(0, &format!("{line} --format json")).json();
        assert_eq!(
            (&report["complete"], &report["skipped_for"]),
            (&json!(false), &lacking)
        );
        let count = |key: &str| report[key].as_u64().unwrap();
        assert!(count("transitions_covered") < count("transitions_total"));
        assert!(count("transitions_covered") + count("skipped") >= count("transitions_total"));
        assert_eq!(
            report["not_compared"],
            json!(["patch", "pin", "records", "sees", "reasons"])
        );

        let text = sandbox.expect(0, &line).stdout;
        assert_says(&text, "conforms in all that it supports");
        assert_says(&text, "does not support expel");
        assert_says(
            &text,
            "Not compared: the cluster version's patch number, the pin, their records",
        );
        let cases = sandbox.expect(0, &format!("{line} --format junit")).junit();
        assert_eq!(cases.len() as u64, count("traces") + 1);
        assert_eq!(cases[0], ("scenario 1".into(), "passed".into()));
        assert_eq!(
            cases[cases.len() - 1],
            ("unsupported".into(), "skipped".into())
        );
    }
}

#[test]
fn a_spec_that_needs_steps_the_adapter_lacks_names_the_switches() {
    let Some(sandbox) = template(&[]) else { return };
    let output = sandbox.expect(2, &format!("conform --profile etcd-3.4 {STEPS}"));
    assert_says(
        &output.stderr,
        r#"join-check = "request" and restart-check = "local""#,
    );
}

#[test]
fn the_manuals_conversation_is_one_that_the_template_has() {
    let Some(sandbox) = template(&[]) else { return };
    let conversation = blocks("docs/adapters.md", "text").remove(0);
    let side = |arrow| {
        conversation
            .lines()
            .filter_map(move |it| it.strip_prefix(arrow))
    };
    let requests: String = side("> ").map(|it| format!("{it}\n")).collect();
    let sandbox = sandbox.with("requests", &requests);
    let output = std::process::Command::new("sh")
        .args(["-c", "python3 adapter.py operations < requests"])
        .current_dir(sandbox.path())
        .output();
    let answers = String::from_utf8(output.unwrap().stdout).unwrap();
    let read = |it| serde_json::from_str::<serde_json::Value>(it).unwrap();
    let shown: Vec<_> = side("< ").map(read).collect();
    assert!(shown.len() > 3);
    assert_eq!(answers.lines().map(read).collect::<Vec<_>>(), shown);
}

#[test]
fn an_expelled_member_that_comes_back_upgraded_is_caught() {
    let bug = (
        "if name in self.expelled:",
        "if name in self.expelled and binary.version <= self.version:",
    );
    let Some(sandbox) = template(&[bug]) else {
        return;
    };
    let report = sandbox
        .expect(
            1,
            &format!("conform upgrades.toml {OPERATIONS} --format json"),
        )
        .json();
    assert_eq!(divergences(&report)[0].0, "wrongly-accepted");
}

#[test]
fn a_stale_bump_may_be_called_refused() {
    let refuses = (
        NEVER_BUMPS.0,
        "if not self.target(): return 'stale'\n        self.version = self.target()",
    );
    let Some(sandbox) = template(&[refuses]) else {
        return;
    };
    sandbox.expect(0, &format!("conform small.toml {STEPS}"));
}

#[test]
fn a_bump_that_the_adapter_cannot_show_is_not_counted_as_checked() {
    let Some(sandbox) = template(&[NEVER_BUMPS, (r#"["patch", "pin","#, r#"["pin","#)]) else {
        return;
    };
    let sandbox = sandbox.with(
        "patches.toml",
        "[cluster]\nspares = 0\nreleases = ['1.0.0', '1.0.1']",
    );
    let report = sandbox
        .expect(
            0,
            &format!("conform patches.toml {OPERATIONS} --format json"),
        )
        .json();
    let kinds = report["specs"][0]["kinds"].to_string();
    assert!(
        kinds.contains("the series stays") && !kinds.contains("rises"),
        "{kinds}"
    );
}

#[test]
fn a_cluster_too_small_to_upgrade_is_no_pass() {
    let Some(sandbox) = template(&[NO_UPPER_BOUND]) else {
        return;
    };
    let output = sandbox.expect(2, &format!("conform small.toml {OPERATIONS}"));
    assert_says(&output.stderr, "--members 3");
}

#[test]
fn an_expelled_member_that_serves_for_a_moment_when_it_comes_back_is_caught() {
    let notes = (
        "        self.wake_governor()\n        return {\"refused\": refusal}\n\n    def wait",
        "        self.wake_governor()\n        self.ghosts = [name] * (refusal == 'expelled')\n        return {\"refused\": refusal}\n\n    def wait",
    );
    let shows = (
        "        members: Json = {}",
        "        members = {it: {'process': 'running'} for it in vars(self).pop('ghosts', [])}",
    );
    let Some(sandbox) = template(&[notes, shows]) else {
        return;
    };
    let report = sandbox
        .expect(
            1,
            &format!("conform upgrades.toml {OPERATIONS} --format json"),
        )
        .json();
    assert_eq!(crate::kinds(&report), ["process", "outside-window"]);
}
