//! `--seed`, `--max-traces` and `--shard`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::Sandbox;
use crate::python::{OPERATIONS, template};

fn sandbox() -> Sandbox {
    let spec = "[cluster]\nmembers = 1\nspares = 0\nreleases = ['24.7.1', '24.8.1']";
    Sandbox::new().with("tiny.toml", spec)
}

/// Each written trace's name and text.
fn written(sandbox: &Sandbox, flags: &str) -> Vec<(String, String)> {
    sandbox.expect(0, &format!("traces tiny.toml --out out {flags}"));
    let dir = sandbox.path().join("out");
    let read = |name: String| {
        (
            name.clone(),
            std::fs::read_to_string(dir.join(name)).unwrap(),
        )
    };
    let traces = sandbox.files_in("out").into_iter().map(read).collect();
    std::fs::remove_dir_all(dir).unwrap();
    traces
}

#[test]
fn the_shards_of_steps_are_exactly_one_runs_traces() {
    let sandbox = sandbox();
    for flags in ["", "--seed 3", "--seed 3 --max-traces 7"] {
        let shard = |index| format!("{flags} --shard {index}/3");
        let mut shards: Vec<_> = (1..=3)
            .flat_map(|it| written(&sandbox, &shard(it)))
            .collect();
        shards.sort();
        assert!(
            shards.len() >= 7 && shards == written(&sandbox, flags),
            "{flags}"
        );

        let steps = |flags: &str| {
            let report = sandbox.expect(0, &format!("conform tiny.toml {flags} --format json"));
            report.json()["steps"].as_u64().unwrap()
        };
        assert_eq!(
            (1..=3).map(|it| steps(&shard(it))).sum::<u64>(),
            steps(flags)
        );
    }
}

#[test]
fn a_seed_picks_the_sample() {
    let sandbox = sandbox();
    let sample = |seed| written(&sandbox, &format!("--max-traces 4 --seed {seed}"));
    assert!(sample(1) == sample(1) && sample(1) != sample(2));
}

#[test]
fn the_shards_of_operations_cover_every_kind_between_them() {
    let Some(sandbox) = template(&[]) else { return };
    let covered = |flags: &str| -> BTreeSet<String> {
        let line = format!("conform upgrades.toml {OPERATIONS} --format json {flags}");
        let report = sandbox.expect(0, &line).json();
        let kinds = report["specs"][0]["kinds"].as_array().unwrap().iter();
        let name = |it: &Value| it["kind"].to_string();
        kinds.filter(|it| it["covered"] == true).map(name).collect()
    };
    let steps = |flags: &str| {
        let line = format!("conform upgrades.toml {OPERATIONS} --format json {flags}");
        sandbox.expect(0, &line).json()["steps"].as_u64().unwrap()
    };
    assert_eq!(steps("--shard 1/2") + steps("--shard 2/2"), steps(""));
    let whole = covered("");
    for seed in ["", "--seed 5"] {
        let shards = [1, 2, 3].map(|it| covered(&format!("{seed} --shard {it}/3")));
        assert_eq!(shards.into_iter().flatten().collect::<BTreeSet<_>>(), whole);
    }
}

#[test]
fn a_shard_with_nothing_in_it_is_no_pass() {
    let sandbox = sandbox();
    let line = "conform tiny.toml --max-traces 1 --shard 2/2";
    sandbox.expect(3, line);
    let cases = sandbox.expect(3, &format!("{line} --format junit")).junit();
    assert_eq!(cases, [("conforms".into(), "error".into())]);
    for shard in ["0/2", "3/2", "1/0", "2", "a/b"] {
        let output = sandbox.expect(2, &format!("conform tiny.toml --shard {shard}"));
        assert!(output.stderr.contains("from 1 to N"));
    }
}
