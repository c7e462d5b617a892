//! Spin's second opinion on the model, from a separate reading of the protocol.

#[path = "../spin/mod.rs"]
mod spin;

use skewgate_model::{CheckOptions, CheckReport, Verdict, check};
use spin::{Findings, Order, Verifier};

fn spins_findings(defines: &[&str]) -> Findings {
    let verifier = Verifier::build(defines, Order::DepthFirst);
    let output = verifier.command().output().unwrap();
    Findings::read(&String::from_utf8_lossy(&output.stdout))
}

fn safety_unreduced(spec: &str) -> CheckReport {
    let mut options = CheckOptions::default();
    (options.symmetry, options.folding) = (false, false);
    options.properties.retain(|it| !it.is_liveness());
    check(&spec.parse().unwrap(), &options)
}

#[test]
#[ignore = "needs Spin and gcc"]
fn spin_finds_the_same_states_transitions_and_verdict() {
    let theirs = spins_findings(&["-DMEMBERS=2"]);
    let ours = safety_unreduced("[cluster]\nmembers = 2\nspares = 1");
    assert_eq!(
        (theirs.states, theirs.transitions),
        (ours.states, ours.transitions)
    );
    assert!(theirs.is_safe);
    assert_eq!(ours.with_verdict(Verdict::Holds).len(), 4);
}

#[test]
#[ignore = "needs Spin and gcc"]
fn both_find_an_unguarded_bump_unsafe() {
    assert!(!spins_findings(&["-DMEMBERS=1", "-DUNGUARDED"]).is_safe);
    let ours = safety_unreduced("[cluster]\nmembers = 1\n[protocol]\nbump-guard = 'none'");
    assert_ne!(ours.with_verdict(Verdict::Violated), []);
}
