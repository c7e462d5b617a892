//! Each key of the wider protocol, at both levels: a system that has it conforms, and one that
//! differs in that key alone is caught.

use skewgate_model::Spec;

use crate::common::Sandbox;
use crate::designs::{adapter, built_to};
use crate::{assert_says, kinds};

const TWO: &str = "cluster.releases = ['1.0', '1.1']";
const NO_FAULTS: &str = "environment.leader-changes = false\nenvironment.late-requests = 0";

fn spec(keys: &[&str]) -> String {
    format!("{}\n{NO_FAULTS}", keys.join("\n"))
}

/// The kinds of divergence that a system built to `built` has from `held`.
fn divergences(level: &str, built: &str, held: &str) -> Option<Vec<String>> {
    let code = i32::from(built != held);
    let members = if level == "steps" { 1 } else { 3 };
    let held = held.parse::<Spec>().unwrap().resized(members, 1).unwrap();
    let sandbox = built_to(built, members)?.with("held.toml", &held.to_toml());
    let line = format!("conform held.toml {} --format json", adapter(level));
    let report = sandbox.expect(code, &line).json();
    assert!(report["transitions_covered"].as_u64() > Some(0), "{report}");
    Some(kinds(&report).into_iter().map(str::to_owned).collect())
}

/// `caught_as` has a kind of divergence for each level that can tell `own` from `other`.
fn assert_tells_apart(common: &[&str], [own, other]: [&str; 2], caught_as: &[(&str, &str)]) {
    let [own, other] = [own, other].map(|key| spec(&[common, &[key]].concat()));
    for (level, kind) in caught_as {
        let Some(none) = divergences(level, &own, &own) else {
            return;
        };
        assert_eq!(none, [""; 0], "{level}");
        let found = divergences(level, &other, &own).unwrap();
        assert!(found.iter().any(|it| it == kind), "{level}: {found:?}");
    }
}

fn at_both_levels(kind: &str) -> [(&str, &str); 2] {
    [("steps", kind), ("operations", kind)]
}

#[test]
fn a_wider_window_over_listed_releases() {
    assert_tells_apart(
        &[
            "cluster.numbering = 'listed'",
            "cluster.releases = ['9', '10', 'quincy']",
        ],
        ["protocol.window = 2", "protocol.window = 1"],
        &at_both_levels("wrongly-refused"),
    );
}

#[test]
fn an_operators_bump() {
    assert_tells_apart(
        &[TWO, "protocol.bump-target = 'chosen'"],
        ["", "protocol.bump-counts = 'leader'"],
        &[
            ("steps", "unplanned-move"),
            ("operations", "wrongly-accepted"),
        ],
    );
}

#[test]
fn a_governor_that_counts_a_group() {
    let [leader, quorum] = [
        "protocol.bump-counts = 'leader'",
        "protocol.bump-counts = 'quorum'",
    ];
    let common = [
        TWO,
        "protocol.lowers = false",
        "protocol.bump-guard = 'none'",
    ];
    assert_tells_apart(&common, ["", leader], &at_both_levels("unplanned-move"));
    assert_tells_apart(
        &common,
        [quorum, leader],
        &[("operations", "unplanned-move")],
    );
    for (own, level) in [(leader, "steps"), (leader, "operations"), (quorum, "steps")] {
        let own = spec(&[&common[..], &[own]].concat());
        assert_eq!(divergences(level, &own, &own).unwrap_or_default(), [""; 0]);
    }
}

#[test]
fn a_governor_that_sleeps() {
    assert_tells_apart(
        &[TWO],
        [
            "protocol.bump-wakes = ['register', 'expel']",
            "protocol.bump-wakes = ['register']",
        ],
        &at_both_levels("governor-silent"),
    );
}

#[test]
fn a_bump_in_two_phases() {
    assert_tells_apart(
        &[
            TWO,
            "protocol.lowers = false",
            "protocol.disk-check = true",
            "environment.pins = 'hold'",
        ],
        ["protocol.bump-prepare = true", ""],
        &[("steps", "wrongly-accepted")],
    );
}

#[test]
fn a_disk_that_is_checked() {
    assert_tells_apart(
        &[
            "protocol.disk-upgrade = 'start'",
            "environment.expels = false",
        ],
        ["protocol.disk-check = true", ""],
        &[
            ("steps", "wrongly-accepted"),
            ("operations", "wrongly-refused"),
        ],
    );
}

#[test]
fn a_disk_that_is_rewritten() {
    assert_tells_apart(
        &[TWO],
        ["protocol.disk-upgrade = 'admission'", ""],
        &at_both_levels("wrongly-accepted"),
    );
}

#[test]
fn a_log_that_is_replayed() {
    assert_tells_apart(
        &[TWO, "environment.pins = 'lower'"],
        ["protocol.replays-log = true", ""],
        &at_both_levels("wrongly-accepted"),
    );
}

#[test]
fn a_member_that_is_cut_off() {
    let common = [
        TWO,
        "protocol.restart-check = 'local'",
        "protocol.bump-counts = 'running'",
    ];
    assert_tells_apart(
        &common,
        ["protocol.cuts-off = true", ""],
        &[("operations", "unplanned-move")],
    );
}

#[test]
fn a_floor_under_migrated_data() {
    let common = [
        TWO,
        "cluster.migrations = ['1.1']",
        "environment.pins = 'lower'",
    ];
    assert_tells_apart(
        &common,
        ["", "protocol.floor = 'none'"],
        &at_both_levels("floor"),
    );
    assert_tells_apart(
        &common,
        ["protocol.floor = 'migration'", ""],
        &[("steps", "floor")],
    );
}

#[test]
fn a_bump_that_is_accepted_and_ignored_is_called_that() {
    let Some(sandbox) = built_to("protocol.bump-target = 'chosen'", 3) else {
        return;
    };
    let ignores = include_str!("any_design.py").replace("        self.propose(target)\n", "");
    let line = format!(
        "conform own.toml {} --max-traces 2 --format json",
        adapter("operations")
    );
    let report = sandbox
        .with("any_design.py", &ignores)
        .expect(1, &line)
        .json();
    assert_eq!(crate::kinds(&report), ["bump-ignored"]);
}

#[test]
fn a_target_with_no_command_to_bump_is_turned_away() {
    let sandbox = Sandbox::new().with("chosen.toml", "protocol.bump-target = 'chosen'");
    for target in ["reference", "cluster"] {
        let output = sandbox.expect(2, &format!("conform chosen.toml --target {target}"));
        assert_says(
            &output.stderr,
            "has no `bump` step, which this spec needs for bump-target",
        );
    }
}

#[test]
fn the_reference_runs_listed_releases_and_a_divergence_calls_them_by_name() {
    let listed =
        "[cluster]\nmembers = 1\nnumbering = 'listed'\nreleases = ['0.1', 'kraken', 'mimic']\n";
    let sandbox = Sandbox::new()
        .with("bridged.toml", &format!("{listed}bridges = [{{ from = '0.1', to = 'mimic' }}]\n[environment]\nlate-requests = 0"))
        .with("wide.toml", &format!("{listed}[protocol]\nwindow = 2\n[environment]\nlate-requests = 0"));
    sandbox.expect(0, "conform bridged.toml");
    assert_says(
        &sandbox
            .expect(1, "conform wide.toml --trace-out out")
            .stdout,
        "running mimic, sees 0.1",
    );
}

#[test]
fn workers_that_are_not_counted_or_may_lag_or_must_go_last() {
    let common = [TWO, "workers.members = 1"];
    let uncounted = ["", "workers.bump-counts = 'nobody'"];
    assert_tells_apart(&common, uncounted, &at_both_levels("unplanned-move"));
    let lagging = ["workers.lag = 1", "workers.lag = 0"];
    assert_tells_apart(&common, lagging, &at_both_levels("wrongly-refused"));
    let ordered = ["workers.order = 'voters-first'", ""];
    assert_tells_apart(&common, ordered, &at_both_levels("wrongly-accepted"));
}

#[test]
fn the_template_has_workers_with_voters_or_with_none_and_the_reference_is_turned_away() {
    let workers = spec(&[TWO, "workers.members = 2\nworkers.spares = 1"]);
    let Some(sandbox) = crate::python::template(&[]) else {
        return;
    };
    let sandbox = sandbox.with("own.toml", &workers);
    for (level, voters) in [("operations", 3), ("operations", 0), ("steps", 0)] {
        let line = format!(
            "conform own.toml --members {voters} --adapter 'python3 adapter.py {level}' --format json"
        );
        crate::assert_covers_all(&sandbox.expect(0, &line).json());
    }
    assert_says(
        &sandbox.expect(2, "conform own.toml").stderr,
        "has no `workers`",
    );
}
