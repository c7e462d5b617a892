//! `--soak`.

use crate::common::Sandbox;
use crate::python::{OPERATIONS, template};
use crate::{assert_says, divergences};

/// Only a cluster that lives long gets there.
const WRAPS: (&str, &str) = (
    "self.starts.get(name, 0) + 1",
    "(self.starts.get(name, 0) + 1) % 32",
);

#[test]
fn it_finds_what_takes_a_long_life_and_its_seed_finds_that_again() {
    let Some(sandbox) = template(&[WRAPS]) else {
        return;
    };
    let line = format!("conform upgrades.toml {OPERATIONS} --format json --threads 1");
    sandbox.expect(0, &line);
    // It ends at the first divergence, so it does not take this long.
    let soak = |seed: &str| {
        sandbox
            .expect(1, &format!("{line} --soak 20m {seed}"))
            .json()
    };
    let first = soak("--seed 4");
    assert_eq!(divergences(&first)[0].0, "wrongly-refused");
    assert_eq!(first["specs"][0]["seed"], 4);
    let again = soak("--seed 4");
    assert_eq!(
        (&first["steps"], divergences(&first)),
        (&again["steps"], divergences(&again))
    );
}

#[test]
fn a_sound_target_passes_at_either_level_and_is_told_the_seed() {
    let Some(sandbox) = template(&[]) else { return };
    for target in [OPERATIONS, "--target reference"] {
        let line = format!("conform upgrades.toml --members 2 {target} --soak 3s --format json");
        let report = sandbox.expect(0, &line).json();
        assert!(report["specs"][0]["seed"].is_u64() && report["steps"].as_u64() > Some(0));
        assert_eq!(report["complete"], false);
    }
}

#[test]
fn a_soak_of_no_time_is_no_pass() {
    let sandbox = Sandbox::new();
    let line = "conform --profile reference --members 1";
    sandbox.expect(3, &format!("{line} --soak 0s"));
    assert_says(
        &sandbox.expect(2, &format!("{line} --soak soon")).stderr,
        "such as 60s",
    );
}
