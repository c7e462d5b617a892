//! Generators and helpers that several test files share.
#![allow(dead_code)]

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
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

pub fn example_specs() -> Vec<PathBuf> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs");
    let entries = std::fs::read_dir(dir).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 26);
    paths.sort();
    paths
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

/// Any values of the keys under `[protocol]`.
fn any_switches() -> impl Strategy<Value = Vec<String>> {
    const BOOLEAN: &[&str] = &["true", "false"];
    let key = |key: &'static str, values: &'static [&'static str]| {
        select(values).prop_map(move |value| format!("{key} = {value}\n"))
    };
    vec![
        key("join-check", &["'commit'", "'request'", "'none'"]),
        key(
            "restart-check",
            &["'commit'", "'request'", "'local'", "'none'"],
        ),
        key("upper-bound", BOOLEAN),
        key("skew-check", BOOLEAN),
        key("fence-incarnations", BOOLEAN),
        key("version-source", &["'recorded'", "'polled'"]),
        key("bump-guard", &["'commit'", "'revision'", "'none'"]),
        key("bump-target", &["'lowest'", "'any'"]),
        key("bump-counts", &["'retained'", "'running'", "'all'"]),
        key("granularity", &["'patch'", "'series'"]),
        key("lowers", BOOLEAN),
    ]
}

/// Any switches, with every fault, and releases enough to be refused for skew or have two targets.
/// Only its random runs are quick.
pub fn any_wide_spec() -> impl Strategy<Value = Spec> {
    let cluster = select(
        &[
            "releases = ['1.0', '1.1.0', '1.1.1', '1.2']",
            "releases = ['1.9', '2.0', '2.1']\n\
             bridges = [{ from = '1.9', to = '2.0' }, { from = '1.9', to = '2.1' }]",
            "releases = ['1.0', '1.1', '1.2']\nbootstrap = '1.1'\n\
             next-cluster-version-compatible = ['1.0', '1.1']",
        ][..],
    );
    (cluster, any_switches(), 1..=2).prop_map(|(cluster, switches, late)| {
        let faults = format!("[environment]\npins = true\nlate-requests = {late}");
        let text = format!(
            "[cluster]\n{cluster}\n[protocol]\n{}{faults}",
            switches.concat()
        );
        text.parse().unwrap()
    })
}

/// Any mix of switches and faults, on two slots.
pub fn any_small_spec() -> impl Strategy<Value = Spec> {
    let cluster = select(
        &[
            "releases = ['1.0', '1.1']",
            "releases = ['1.0.1', '1.0.2']",
            "releases = ['1.9', '2.0']\nbridges = [{ from = '1.9', to = '2.0' }]",
            "releases = ['1.0', '1.1']\nbootstrap = '1.1'\nnext-cluster-version-compatible = ['1.0']",
        ][..],
    );
    // Two faults at a time keep each search to a fraction of a second.
    let quiet = vec![
        "expels = false",
        "pins = false",
        "leader-changes = false",
        "late-requests = 0",
    ];
    (cluster, 1..=2, any_switches(), subsequence(quiet, 2)).prop_map(|(cluster, members, protocol, off)| {
        let pins = if off.contains(&"pins = false") { "" } else { "pins = true" };
        let text = format!(
            "[cluster]\nmembers = {members}\nspares = {}\n{cluster}\n[protocol]\n{}[environment]\n{pins}\n{}",
            2 - members,
            protocol.concat(),
            off.join("\n"),
        );
        text.parse().unwrap()
    })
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

/// `count` seeded runs of random steps.
pub fn random_runs(protocol: &Protocol, count: u64) -> impl Iterator<Item = Run> {
    const STEPS: usize = 200;
    (0..count).map(|seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut run = Run::new(protocol);
        for _ in 0..STEPS {
            let steps: Vec<_> = protocol.enabled_steps(run.last_state()).collect();
            // Each kind of step is as likely as another, or starts would crowd out the governor.
            let kinds: Vec<_> = steps.chunk_by(|a, b| a.name() == b.name()).collect();
            let kind = random.choice(kinds).unwrap();
            assert!(run.take(protocol, *random.choice(kind).unwrap()));
        }
        run
    })
}
