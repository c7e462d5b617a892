//! Generators and helpers that several test files share.
#![allow(dead_code)]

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

/// Any mix of switches and faults, on two slots.
pub fn any_small_spec() -> impl Strategy<Value = Spec> {
    const BOOLEAN: &[&str] = &["true", "false"];
    let key = |key: &'static str, values: &'static [&'static str]| {
        select(values).prop_map(move |value| format!("{key} = {value}\n"))
    };
    let protocol = vec![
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
    ];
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
    (cluster, 1..=2, protocol, subsequence(quiet, 2)).prop_map(|(cluster, members, protocol, off)| {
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
