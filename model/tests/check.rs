//! What a check says besides its verdicts: limits, evidence and warnings.

mod common;

use std::time::Duration;

use common::checked;
use skewgate_model::{
    Budget, CheckOptions, CheckReport, Limit, Profile, Property, Verdict, Witness, check,
};

fn check_within(profile: Profile, budget: Budget) -> CheckReport {
    let mut options = CheckOptions::default();
    options.budget = budget;
    check(&profile.spec().resized(1, 1).unwrap(), &options)
}

fn reached(report: &CheckReport) -> Vec<(Witness, bool)> {
    let witnesses = report.witnesses.iter();
    witnesses
        .map(|(witness, run)| (*witness, run.is_some()))
        .collect()
}

#[test]
fn one_state_short_of_the_whole_graph_nothing_holds() {
    let whole = check_within(Profile::Reference, Budget::default());
    let within = |states| {
        check_within(
            Profile::Reference,
            Budget::default().with_max_states(states),
        )
    };
    assert_eq!(
        within(whole.states).with_verdict(Verdict::Holds),
        Property::ALL
    );

    let short = within(whole.states - 1);
    assert_eq!(short.limit_hit, Some(Limit::MaxStates));
    assert_eq!(short.with_verdict(Verdict::Incomplete), Property::ALL);
}

#[test]
fn a_timeout_or_a_cancellation_leaves_everything_incomplete() {
    let cancelled = Budget::default();
    cancelled.cancel();
    let timed_out = Budget::default().with_timeout(Duration::ZERO);
    for (budget, limit) in [(cancelled, Limit::Cancelled), (timed_out, Limit::Timeout)] {
        let report = check_within(Profile::Reference, budget);
        assert_eq!(report.limit_hit, Some(limit));
        assert_eq!(report.with_verdict(Verdict::Incomplete), Property::ALL);
    }
}

#[test]
fn a_violation_within_the_limit_is_still_reported() {
    let report = check_within(Profile::Etcd34, Budget::default().with_max_states(100));
    assert!(
        report
            .with_verdict(Verdict::Violated)
            .contains(&Property::InsideWindow)
    );
    assert_eq!(report.with_verdict(Verdict::Holds), []);
}

#[test]
fn only_the_properties_asked_for_are_answered() {
    for property in [Property::BoundedSkew, Property::EventuallyBumps] {
        let mut options = CheckOptions::default();
        options.properties = vec![property];
        let report = check(&Profile::Reference.spec().resized(1, 0).unwrap(), &options);
        assert_eq!(report.properties.len(), 1);
        assert_eq!(report.with_verdict(Verdict::Holds), [property]);
    }
}

#[test]
fn every_kind_of_step_fires_where_the_spec_allows_it() {
    let report = checked(
        "[cluster]\nmembers = 1\nreleases = ['1.0', '1.1']\n\
         [protocol]\njoin-check = 'request'\nrestart-check = 'local'\n[environment]\npins = true",
    );
    assert_eq!(report.steps_fired.len(), 16);
    assert!(report.steps_fired.iter().all(|(_, count)| *count > 0));
    let total: usize = report.steps_fired.iter().map(|(_, count)| count).sum();
    assert_eq!(total, report.transitions);
}

#[test]
fn witnesses_are_reached_only_where_they_can_be() {
    use Witness::{Bump, Downgrade, MixedVersions, Refusal};
    let pins = checked("[cluster]\nmembers = 1\n[environment]\npins = true\nlate-requests = 0");
    let all = [MixedVersions, Refusal, Bump, Downgrade];
    assert_eq!(reached(&pins), all.map(|witness| (witness, true)));

    let frozen = checked(
        "[cluster]\nmembers = 1\nreleases = ['1.0']\n[environment]\nexpels = false\nlate-requests = 0",
    );
    assert_eq!(
        reached(&frozen),
        [(MixedVersions, false), (Refusal, false), (Bump, false)]
    );
}

#[test]
fn a_major_upgrade_with_no_bridge_is_warned_of() {
    const RELEASES: &str = "[cluster]\nmembers = 1\nreleases = ['25.5.9', '26.0.0']\n";
    const BRIDGE: &str = r#"bridges = [{ from = "25.5", to = "26.0" }]"#;
    let warnings = checked(RELEASES).warnings();
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("eventually-bumps is never reached"));
    assert!(warnings[0].contains(BRIDGE));
    assert_eq!(checked(&format!("{RELEASES}{BRIDGE}")).warnings(), [""; 0]);
}

#[test]
fn so_is_one_that_comes_after_another_upgrade() {
    const RELEASES: &str =
        "[cluster]\nmembers = 1\nreleases = ['4.10', '4.11', '5.0.0', '5.0.1']\n";
    const BRIDGE: &str = r#"bridges = [{ from = "4.11", to = "5.0" }]"#;
    let warnings = checked(RELEASES).warnings();
    assert!(
        warnings.len() == 1 && warnings[0].ends_with(BRIDGE),
        "{warnings:?}"
    );
    assert_eq!(checked(&format!("{RELEASES}{BRIDGE}")).warnings(), [""; 0]);
}

#[test]
fn a_pin_that_can_never_lower_is_warned_of() {
    let report = checked("[cluster]\nmembers = 1\nreleases = ['1.0']\n[environment]\npins = true");
    assert!(
        report
            .warnings()
            .iter()
            .any(|it| it.contains("eventually-lowers"))
    );
}

#[test]
fn a_switch_or_bridge_that_the_bounds_never_exercise_is_warned_of() {
    const ONE_UPGRADE: &str = "[cluster]\nmembers = 1\nspares = 0\nreleases = ['1.10', '1.11']\n";
    for (keys, warning) in [
        (
            "[protocol]\nupper-bound = false",
            "add a release two series ahead",
        ),
        ("[protocol]\njoin-check = 'none'", "nobody can join"),
        (
            "bridges = [{ from = '1.1', to = '2.0' }]",
            "no release is of 1.1",
        ),
    ] {
        let warnings = checked(&format!("{ONE_UPGRADE}{keys}")).warnings();
        assert!(
            warnings.len() == 1 && warnings[0].contains(warning),
            "{warnings:?}"
        );
    }
    assert_eq!(
        check_within(Profile::Etcd34, Budget::default()).warnings(),
        [""; 0]
    );
}
