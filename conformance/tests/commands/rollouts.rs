//! `check` on a rollout, and `plan`.

use serde_json::{Value, json};
use skewgate_model::Profile;

use crate::common::*;

const THREE_RELEASES: &str = "[cluster]\nreleases = ['1.0.0', '1.1.0', '1.2.0']\n";

fn with_example(name: &str) -> Sandbox {
    Sandbox::new().with(
        "spec.toml",
        &repository_file(&format!("model/specs/rollouts/{name}.toml")),
    )
}

/// The plan for `design`, which `check` must pass once it is appended.
#[track_caller]
fn sound_plan(design: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new().with("spec.toml", design);
    let table = sandbox.expect(0, &format!("plan spec.toml {flags}")).stdout;
    let sandbox = sandbox.with("both.toml", &format!("{design}\n{table}"));
    let checked = sandbox.expect(0, "check both.toml --format json").json();
    let plan = sandbox
        .expect(0, &format!("plan spec.toml {flags} --format json"))
        .json();
    assert_eq!(
        (&plan["rollout"], &plan["rollout"]["crashes"]),
        (&checked["rollout"], &json!(1))
    );
    plan
}

#[test]
fn a_rollout_has_verdicts_in_every_format_and_its_trace_opens() {
    let sandbox = Sandbox::new().with(
        "spec.toml",
        &format!("{THREE_RELEASES}[rollout]\nsteps = ['roll to 1.1.0']\nat-once = 2"),
    );
    assert_says(
        &sandbox.expect(1, "check spec.toml --trace-out out").stdout,
        "serving at least 1 of 3 members with no crash, and 0 with",
    );
    assert!(
        sandbox
            .read("out/spec-keeps-quorum.html")
            .contains("aria-current=\"step\">roll to 1.1.0")
    );
    assert!(
        sandbox
            .expect(1, "check spec.toml --format junit")
            .junit()
            .contains(&("keeps-quorum".into(), "failure".into()))
    );
    assert_says(
        &sandbox.expect(1, "check spec.toml --format github").stdout,
        "so 1 of 3 voters serves",
    );
    let report = sandbox.expect(1, "check spec.toml --format json").json();
    assert_eq!(
        report["fewest_serving"]["voters"],
        json!({ "without_crashes": 1, "with_crashes": 0 })
    );
    sandbox.expect(0, "conform --trace out/spec-keeps-quorum.itf.json");
}

#[test]
fn commands_that_have_no_use_for_a_rollout_say_so() {
    let sandbox = with_example("one-at-a-time").with(
        "history",
        r#"{"event":"begin","version":"1.0.0","members":{"a":"1.0.0"}}
           {"event":"stopped","member":"a"}"#,
    );
    assert_says(
        &sandbox.expect(2, "check spec.toml --members any").stderr,
        "cannot check a rollout",
    );
    for command in ["export spec.toml --out tla", "audit spec.toml history"] {
        assert_says(&sandbox.expect(0, command).stderr, "leaves its rollout out");
    }
    assert!(!sandbox.read("tla/spec.cfg").contains("Quorum"));
}

#[test]
fn what_is_suggested_mends_the_rollout() {
    for (name, line) in [
        ("ready-when-the-port-opens", r#"gate = "all-serving""#),
        ("two-at-a-time-of-three", "at-once = 1"),
        (
            "never-finalized",
            r#"steps = ["roll to 1.1.0", "bump 1.1.0", "roll to 1.2.0", "bump 1.2.0"]"#,
        ),
        (
            "second-hop-too-soon-and-polled",
            r#"steps = ["roll to 1.1.0", "wait 1.1.0", "roll to 1.2.0", "wait 1.2.0"]"#,
        ),
        (
            "rollback-without-a-hold",
            r#"steps = ["pin 1.0.0", "roll to 1.1.0", "unpin", "wait 1.1.0"]"#,
        ),
        (
            "a-lost-member-holds-the-version",
            r#"steps = ["expel lost", "roll to 1.1.0", "wait 1.1.0"]"#,
        ),
        (
            "roles-in-the-wrong-order",
            r#"steps = ["roll voters to 1.1.0", "roll workers to 1.1.0", "wait 1.1.0"]"#,
        ),
    ] {
        assert_says(
            &with_example(name)
                .expect(0, "check spec.toml --suggest")
                .stdout,
            line,
        );
    }
}

#[test]
fn a_plan_restarts_in_place_and_passes_through_each_series() {
    let plan = sound_plan(THREE_RELEASES, "--to 1.2");
    assert_eq!(
        plan["rollout"]["steps"],
        json!(["roll to 1.1.0", "wait 1.1.0", "roll to 1.2.0", "wait 1.2.0"])
    );
    assert_eq!(
        (&plan["rollout"]["on-abort"], &plan["no_way_back_from_step"]),
        (&json!([]), &json!(1))
    );
    let wide = sound_plan(
        &format!("{THREE_RELEASES}[protocol]\nwindow = 2"),
        "--to 1.2.0",
    );
    assert_eq!(
        wide["rollout"]["steps"],
        json!(["roll to 1.2.0", "wait 1.2.0"])
    );
}

#[test]
fn a_plan_holds_the_version_only_where_that_gives_a_way_back() {
    let pins = format!("{THREE_RELEASES}[environment]\npins = true\n");
    let held = sound_plan(&pins, "--to 1.1.0");
    assert_eq!(
        held["rollout"]["steps"],
        json!(["pin 1.0.0", "roll to 1.1.0", "unpin", "wait 1.1.0"])
    );
    assert_eq!(
        held["rollout"]["on-abort"],
        json!(["roll to 1.0.0", "unpin"])
    );
    let rewritten = sound_plan(
        &format!("{pins}[protocol]\ndisk-upgrade = 'start'"),
        "--to 1.1.0",
    );
    assert_eq!(
        rewritten["rollout"]["steps"],
        json!(["roll to 1.1.0", "wait 1.1.0"])
    );
    assert_says(rewritten["toml"].as_str().unwrap(), "no way back");
    let down = sound_plan(
        &pins.replace("[env", "bootstrap = '1.1.0'\n[env"),
        "--to 1.0.0",
    );
    assert_eq!(
        down["rollout"]["steps"],
        json!(["pin 1.0.0", "wait 1.0.0", "roll to 1.0.0", "unpin"])
    );
}

#[test]
fn a_plan_replaces_members_only_if_it_must() {
    let two = sound_plan(&format!("{THREE_RELEASES}members = 2"), "--to 1.1.0");
    assert_eq!(
        two["rollout"]["steps"],
        json!(["replace with 1.1.0", "wait 1.1.0"])
    );
    let of_five = sound_plan(
        &format!("{THREE_RELEASES}members = 5"),
        "--to 1.1.0 --lost i2",
    );
    assert_eq!(
        of_five["rollout"]["steps"],
        json!(["expel lost", "roll to 1.1.0", "wait 1.1.0"])
    );
    let of_three = sound_plan(THREE_RELEASES, "--to 1.1.0 --lost i2");
    assert_eq!(
        of_three["rollout"]["steps"],
        json!(["replace with 1.0.0", "roll to 1.1.0", "wait 1.1.0"])
    );
}

#[test]
fn with_no_sound_plan_it_says_why() {
    for (design, goal, why) in [
        (
            "migrations = ['1.1']\nbootstrap = '1.1.0'\n[environment]\npins = true",
            "1.0.0",
            "the floor",
        ),
        ("members = 2\nspares = 0", "1.1.0", "has no spare"),
        ("bootstrap = '1.1.0'", "1.0.0", "is refused (too-old)"),
    ] {
        let sandbox = Sandbox::new().with("spec.toml", &format!("{THREE_RELEASES}{design}"));
        assert_says(
            &sandbox
                .expect(1, &format!("plan spec.toml --to {goal}"))
                .stdout
                .replace('#', ""),
            why,
        );
    }
    let sandbox = Sandbox::new().with("spec.toml", "cluster.releases = ['1.9.0', '2.0.0']");
    assert_says(
        &sandbox.expect(1, "plan spec.toml --to 2.0").stderr,
        r#"bridges = [{ from = "1.9", to = "2.0" }]"#,
    );
    assert_says(
        &sandbox.expect(2, "plan spec.toml --to 3.0").stderr,
        "not one of the releases",
    );
    assert_says(
        &sandbox
            .expect(2, "plan spec.toml --to 2.0 --lost db")
            .stderr,
        "choose from i1, i2 and i3",
    );
    sandbox.expect(3, "plan --to 24.8.1 --max-states 5");
    let etcd = sandbox.expect(1, "plan --profile etcd-3.5 --to 3.4").stdout;
    assert!(
        etcd.contains("3.4.32 flagged") && etcd.contains("# can-roll-back is violated"),
        "{etcd}"
    );
}

#[test]
fn every_profile_gets_an_answer_for_each_of_its_releases() {
    for profile in Profile::ALL {
        let protocol = skewgate_model::Protocol::new(&profile.spec());
        for release in protocol.releases().map(|it| protocol.version(it)) {
            let output = Sandbox::new()
                .command(&format!("plan --profile {profile} --to {release}"))
                .output()
                .unwrap();
            match output.status.code() {
                Some(0) => drop(sound_plan(
                    &format!("profile = '{profile}'"),
                    &format!("--to {release}"),
                )),
                code => assert_eq!(code, Some(1), "{profile} to {release}: {output:?}"),
            }
        }
    }
}

#[test]
fn a_plan_begins_where_a_history_ends_or_a_status_stands() {
    let history = [
        r#"{"event":"begin","version":"1.0.0","members":{"a":"1.0.0","b":"1.0.0","c":"1.0.0"}}"#,
        r#"{"event":"pin","version":"1.0.0"}"#,
        r#"{"event":"stopped","member":"b"}"#,
        r#"{"event":"serving","member":"b","version":"1.1.0"}"#,
        r#"{"event":"stopped","member":"c"}"#,
    ];
    let member = |name, version| json!({ "name": name, "version": version, "flagged": false, "serving": name != "c" });
    let members = [
        member("a", "1.0.0"),
        member("b", "1.1.0"),
        member("c", "1.0.0"),
    ];
    let status =
        json!({ "cluster_version": "1.0.0", "pin": "1.0.0", "members": members, "quorum": true });
    for text in [history.join("\n"), format!("{status:#}")] {
        let sandbox = Sandbox::new().with("now", &text);
        let flags = |goal| {
            format!(
                "--from {} --to {goal}",
                sandbox.path().join("now").display()
            )
        };
        let design = format!("{THREE_RELEASES}[environment]\npins = true");
        let back = sound_plan(&design, &flags("1.0.0"));
        assert_eq!(back["rollout"]["from"], json!(["1.0.0", "1.1.0", "1.0.0"]));
        assert_eq!(back["rollout"]["steps"], json!(["roll to 1.0.0", "unpin"]));
        let lost = sound_plan(&design, &(flags("1.1.0") + " --lost c"));
        assert_eq!(lost["rollout"]["from"][2], "1.0.0 lost");
        // A spec of another size and version is told what to change.
        let other = sandbox
            .expect(
                0,
                &format!("plan --members 5 {} --format json", flags("1.1.0")),
            )
            .json();
        assert_says(&other["settings"].to_string(), "members = 3");
    }
}

#[test]
fn a_plan_and_its_way_back_end_at_the_version_that_they_name() {
    let never_lowers = "[cluster]\nmembers = 0\nreleases = ['1.0.0', '1.1.0']\n\
                        [protocol]\nlowers = false\n[workers]\nmembers = 2\nlag = 1\n";
    let up = sound_plan(never_lowers, "--to 1.1.0");
    assert_eq!(
        (&up["rollout"]["on-abort"], &up["no_way_back_from_step"]),
        (&json!([]), &json!(1))
    );
    let ahead = format!("{never_lowers}[rollout]\nfrom = ['1.1.0', '1.1.0']");
    Sandbox::new()
        .with("spec.toml", &ahead)
        .expect(1, "plan spec.toml --to 1.0.0");
}

#[test]
fn a_lost_member_costs_a_plan_neither_its_hold_nor_its_existence() {
    let of_five = format!("{THREE_RELEASES}members = 5\n");
    let held = sound_plan(
        &format!("{of_five}[environment]\npins = 'hold'"),
        "--to 1.1.0 --lost i5",
    );
    assert_eq!(
        held["rollout"]["on-abort"],
        json!(["expel lost", "roll to 1.0.0", "unpin"])
    );
    let only_worker = sound_plan(
        &format!("{of_five}[workers]\nmembers = 1\nspares = 1"),
        "--to 1.1.0 --lost i7",
    );
    assert_eq!(only_worker["rollout"]["gate"], "serving");
}

#[test]
fn a_plan_restarts_at_each_release_where_it_can() {
    assert_eq!(
        sound_plan("profile = 'mongodb'", "--to 8.0")["rollout"]["steps"],
        json!(["roll to 7.0", "bump 7.0", "replace with 8.0", "bump 8.0"])
    );
}

#[test]
fn workers_that_lag_catch_up_first() {
    let spec = "profile = 'kubernetes'\n[cluster]\nmembers = 3\nbootstrap = '1.32'\n[workers]\nmembers = 1\n[rollout]\nfrom = ['1.32', '1.32', '1.32', '1.29']";
    let output = Sandbox::new()
        .with("spec.toml", spec)
        .expect(0, "plan spec.toml --to 1.33 --format json");
    assert_eq!(
        output.json()["rollout"]["steps"][0],
        "roll workers to 1.32.0"
    );
    assert_says(&output.stderr, "so delete that one");
}
