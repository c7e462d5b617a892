//! Bugs that need history, room or the right numbers, and how short their stories are.

use serde_json::{Value, json};
use skewgate_model::{Act, Profile, Run, Trace};

use crate::common::Sandbox;
use crate::python::{OPERATIONS, template};
use crate::{assert_covers_all, assert_says, kinds, operations_of};

const TEXT_WINDOW: (&str, &str) = ("if own < cluster:", "if str(own) < str(cluster):");
const TEXT_LOWEST: (&str, &str) = ("default=self.version)", "default=self.version, key=str)");
const LOSES_PIN: (&str, &str) = (
    "        for name in list(self.cluster.processes):",
    "        self.cluster.registry.pin = None\n        for name in list(self.cluster.processes):",
);
pub const COUNTS_FIVE: (&str, &str) = (
    "it.version for it in self.records.values()), default",
    "it.version for it in list(self.records.values())[:5]), default",
);

fn run(sandbox: &Sandbox, code: i32, arguments: &str) -> Value {
    let line = format!("conform {arguments} {OPERATIONS} --format json");
    sandbox.expect(code, &line).json()
}

#[test]
fn they_are_caught_with_no_spec_with_the_profile_and_with_what_init_prints() {
    for bug in [TEXT_WINDOW, TEXT_LOWEST, LOSES_PIN, COUNTS_FIVE] {
        let Some(sandbox) = template(&[bug]) else {
            return;
        };
        let printed = sandbox.expect(0, "init").stdout;
        let sandbox = sandbox.with("mine.toml", &printed);
        for spec in ["", "--profile reference", "mine.toml"] {
            assert!(!kinds(&run(&sandbox, 1, spec)).is_empty());
        }
    }
}

#[test]
fn a_fence_that_a_successor_lifts_is_caught() {
    let lifts = (
        "        if name in self.expelled:",
        "        self.expelled -= {name.split('-')[0]} - {name}\n        if name in self.expelled:",
    );
    let Some(sandbox) = template(&[lifts]) else {
        return;
    };
    for spec in ["", "upgrades.toml"] {
        let report = run(&sandbox, 1, &format!("{spec} --trace-out out"));
        let divergence = &report["divergences"][0];
        let operations = operations_of(divergence);
        assert_eq!(
            operations.last().unwrap()["action"],
            "probe-start-predecessor"
        );
        assert!(operations.len() <= 5, "{divergence}");
        run(&sandbox, 1, &format!("--trace {}", divergence["trace"]));
    }
}

#[test]
fn the_sound_template_passes_on_every_seed() {
    let Some(sandbox) = template(&[]) else { return };
    for seed in 1..=6 {
        let report = run(&sandbox, 0, &format!("--seed {seed}"));
        assert_covers_all(&report);
        let history = &report["specs"][0]["history"];
        assert_eq!(history["most_members"], 7);
        for event in ["rise", "fall", "rollback", "expel-ahead", "restart-all"] {
            assert!(history["events"][event].as_u64() > Some(10), "{history}");
        }
    }
}

#[test]
fn a_spec_with_its_own_releases_is_taken_at_its_word_and_told_what_that_leaves_out() {
    let Some(sandbox) = template(&[LOSES_PIN, TEXT_WINDOW]) else {
        return;
    };
    let output = sandbox.expect(0, &format!("conform upgrades.toml {OPERATIONS}"));
    assert_says(
        &output.stdout,
        "not tried pin and flag, which the target supports",
    );
}

#[test]
fn the_cluster_grows_no_further_than_it_is_allowed() {
    let Some(sandbox) = template(&[COUNTS_FIVE]) else {
        return;
    };
    let report = run(&sandbox, 0, "--max-members 5");
    assert_eq!(report["specs"][0]["history"]["most_members"], 5);
    assert_says(
        &run(&sandbox, 2, "--max-members 11")["error"].to_string(),
        "10 or fewer",
    );
}

#[test]
fn a_divergence_with_a_full_restart_is_two_operations_and_replays() {
    let Some(sandbox) = template(&[LOSES_PIN]) else {
        return;
    };
    let report = run(&sandbox, 1, "--trace-out out");
    let actions = operations_of(&report["divergences"][0]).into_iter();
    let actions: Vec<_> = actions.map(|it| &it["action"]).collect();
    assert_eq!(actions, ["pin", "probe-restart-all"]);

    let trace = "--trace out/operations-pin.itf.json";
    assert_eq!(kinds(&run(&sandbox, 1, trace)), ["pin"]);
    assert_says(
        &sandbox.expect(2, &format!("conform {trace}")).stderr,
        "needs `restart-all`",
    );
}

/// Judged with none of the shrinker's own code: each operation is left out in turn, and what the
/// model can still take is replayed as a trace.
#[test]
fn no_operation_of_a_divergence_can_be_dropped() {
    for (bug, most) in [(COUNTS_FIVE, 9), (TEXT_LOWEST, 12)] {
        let Some(mut sandbox) = template(&[bug]) else {
            return;
        };
        let report = run(&sandbox, 1, "--trace-out out");
        let divergences = report["divergences"].as_array().unwrap();
        assert!(
            divergences.iter().any(|it| operations_of(it).len() <= most),
            "{report}"
        );
        for divergence in divergences {
            let trace =
                Trace::decode(&sandbox.read(divergence["trace"].as_str().unwrap())).unwrap();
            let (protocol, steps) = (&trace.protocol, trace.run.events().iter().map(|it| it.step));
            let operations: Vec<_> = steps
                .filter(|it| matches!(it.act(), Act::Operation(_)))
                .collect();
            for dropped in 0..operations.len() {
                let mut shorter = Run::new(protocol);
                let mut kept = (0..).zip(&operations).filter(|it| it.0 != dropped);
                let is_a_run = kept.all(|(_, &operation)| {
                    let is_taken = shorter.take(protocol, operation);
                    while let Some(&work) = protocol.enabled_work(shorter.last_state()).first() {
                        assert!(shorter.take(protocol, work));
                    }
                    is_taken && protocol.has_quorum(shorter.last_state())
                });
                if is_a_run {
                    sandbox = sandbox.with("shorter.json", &Trace::encode(protocol, &shorter, ""));
                    let line = format!("conform --trace shorter.json {OPERATIONS} --format json");
                    let output = sandbox.command(&line).output().unwrap();
                    let again: Value = serde_json::from_slice(&output.stdout).unwrap();
                    // The suite never asks for a join that could cost the quorum.
                    if again["error"] != json!(null) {
                        assert_says(&again["error"].to_string(), "a refused joiner had a vote");
                    }
                    assert!(
                        !kinds(&again).contains(&divergence["kind"].as_str().unwrap()),
                        "{again}"
                    );
                }
            }
        }
    }
}

#[test]
fn every_outcome_of_every_profile_is_planned() {
    // Where the design has a choice, a file has only one of the outcomes.
    let is_certain = |it: &&Profile| {
        ![
            Profile::Picodata26,
            Profile::Mongodb,
            Profile::Kafka,
            Profile::Redpanda,
        ]
        .contains(it)
    };
    for profile in Profile::ALL.iter().filter(is_certain) {
        let line = format!("traces --profile {profile} --level operations --out out");
        let output = Sandbox::new().expect(0, &line).stdout;
        let words: Vec<_> = output
            .split_once("They cover ")
            .unwrap()
            .1
            .split(' ')
            .collect();
        assert_eq!(words[0], words[2], "{output}");
    }
}
