//! Generators and helpers that several test files share.
#![allow(dead_code)]

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skewgate_model::{CheckOptions, CheckReport, Protocol, Run, Spec, check};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2471),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn specs_in(folder: &str) -> Vec<PathBuf> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = std::fs::read_dir(dir).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|it| it.is_file());
    assert!(paths.len() >= 10);
    paths.sort();
    paths
}

pub fn example_specs() -> Vec<PathBuf> {
    specs_in("specs")
}

/// Those with workers, or with a value that came with them.
pub fn role_specs() -> Vec<PathBuf> {
    specs_in("specs/roles")
}

/// Those with a rollout, and the reports of rollouts that went wrong, each with its fix.
pub fn rollout_specs() -> Vec<PathBuf> {
    [
        specs_in("specs/rollouts"),
        specs_in("specs/rollouts/reported"),
    ]
    .concat()
}

/// `spec` with its main role at this size. Beside voters, it keeps one worker and up to one spare.
pub fn led_by(spec: &Spec, members: usize, spares: usize) -> Spec {
    spec.with_sizes(|role| match role == spec.main_role() {
        true => (members, spares),
        false => (1, spec.size_of(role).1.min(1)),
    })
}

/// Bugs that other systems shipped, and the designs that mend them.
pub fn shipped_specs() -> Vec<PathBuf> {
    specs_in("specs/shipped")
}

pub fn checked(spec: &str) -> CheckReport {
    check(&spec.parse().unwrap(), &CheckOptions::default())
}

/// The run that takes these steps, written as the protocol's table writes them.
pub fn run_of(protocol: &Protocol, steps: &str) -> Run {
    let mut run = Run::new(protocol);
    for label in steps.split(';').map(str::trim) {
        let state = *run.last_state();
        let step = protocol
            .enabled_steps(&state)
            .chain(protocol.enabled_probes(&state))
            .find(|&step| protocol.label(step) == label);
        let step = step.unwrap_or_else(|| panic!("{label} is not enabled"));
        assert!(run.take(protocol, step));
    }
    run
}

/// A run of random steps and probes.
pub fn random_run(protocol: &Protocol, choices: &[usize]) -> Run {
    let mut run = Run::new(protocol);
    for choice in choices {
        let state = *run.last_state();
        let steps: Vec<_> = protocol
            .enabled_steps(&state)
            .chain(protocol.enabled_probes(&state))
            .collect();
        assert!(run.take(protocol, steps[choice % steps.len()]));
    }
    run
}
