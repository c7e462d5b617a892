//! What a check says besides its verdicts: limits, evidence and warnings.

use std::time::Duration;

use crate::common::checked;
use skewgate_model::{
    Budget, CheckOptions, CheckReport, Limit, Probe, Profile, Property, Protocol, Spec, Step,
    Verdict, Witness, check, check_as_found, check_every_size,
};

fn check_within(profile: Profile, budget: Budget) -> CheckReport {
    let mut options = CheckOptions::default();
    options.budget = budget;
    check(&profile.spec().resized(1, 1).unwrap(), &options)
}

fn references_properties() -> Vec<Property> {
    let properties = Vec::from_iter(Profile::Reference.spec().properties());
    assert_eq!(properties.len(), 7);
    properties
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
        references_properties()
    );

    let short = within(whole.states - 1);
    assert_eq!(short.limit_hit, Some(Limit::MaxStates));
    assert_eq!(
        short.with_verdict(Verdict::Incomplete),
        references_properties()
    );
}

#[test]
fn a_timeout_or_a_cancellation_leaves_everything_incomplete() {
    let cancelled = Budget::default();
    cancelled.cancel();
    let timed_out = Budget::default().with_timeout(Duration::ZERO);
    for (budget, limit) in [(cancelled, Limit::Cancelled), (timed_out, Limit::Timeout)] {
        let report = check_within(Profile::Reference, budget);
        assert_eq!(report.limit_hit, Some(limit));
        assert_eq!(
            report.with_verdict(Verdict::Incomplete),
            references_properties()
        );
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
         [protocol]\njoin-check = 'request'\nrestart-check = 'local'\nbump-wakes = ['register']\n\
         lowers = false\nbump-prepare = true\nbump-counts = 'running'\n\
         [environment]\npins = true",
    );
    assert_eq!(report.steps_fired.len(), 18);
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
    assert!(warnings[0].contains("eventually-bumps is untested"));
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

#[test]
fn a_premise_that_is_never_reached_is_untested_unless_the_spec_says_so() {
    use Property::{BumpsDespiteChurn, EventuallyBumps, EventuallyLowers};
    let unexpected = |report: &CheckReport| {
        let results = report.properties.iter().filter(|it| it.is_unexpected());
        Vec::from_iter(results.map(|it| it.property))
    };
    for releases in ["'4.4.0', '5.0.0', '6.0.0'", "'25.3.19', '25.3.25'"] {
        let spec = format!("cluster.releases = [{releases}]\n");
        let report = checked(&spec);
        assert_eq!(
            report.with_verdict(Verdict::Untested),
            [EventuallyBumps, BumpsDespiteChurn]
        );
        assert_eq!(unexpected(&report), [EventuallyBumps, BumpsDespiteChurn]);
        assert!(
            report
                .with_verdict(Verdict::Holds)
                .contains(&EventuallyLowers)
        );

        let every_size = check_every_size(&spec.parse().unwrap(), &CheckOptions::default());
        let bumps = every_size
            .properties
            .iter()
            .find(|it| it.property == EventuallyBumps);
        assert_eq!(bumps.unwrap().verdict, Verdict::Untested);

        let expect = "[expect]\neventually-bumps = 'untested'\nbumps-despite-churn = 'ignored'\n\
                      eventually-lowers = 'untested'";
        assert_eq!(unexpected(&checked(&(spec + expect))), []);
    }
    let reached = checked("expect.eventually-bumps = 'untested'");
    assert_eq!(unexpected(&reached), [EventuallyBumps]);
}

const UNGUARDED: &str = "protocol.bump-guard = 'none'\n";

#[test]
fn a_search_stops_once_it_has_what_was_asked_for() {
    let (spec, mut options) = (UNGUARDED.parse().unwrap(), CheckOptions::default());
    let whole = check(&spec, &options);
    options.properties = vec![Property::InsideWindow];
    let decided = check(&spec, &options);
    assert_eq!((decided.is_exhaustive, decided.limit_hit), (false, None));
    assert!(decided.states * 2 < whole.states);
    assert_eq!(
        decided.properties[0].counterexample,
        whole.properties[0].counterexample
    );
}

#[test]
fn failing_fast_stops_at_the_first_violation_that_is_not_expected() {
    let mut options = CheckOptions::default();
    options.fail_fast = true;
    let report = check(&UNGUARDED.parse().unwrap(), &options);
    assert_eq!(report.limit_hit, Some(Limit::FailFast));
    assert_eq!(report.with_verdict(Verdict::Holds), []);
    assert!(report.properties.iter().any(|it| it.is_unexpected()));

    let expect = "[expect]\ninside-window = 'violated'\nnobody-stranded = 'ignored'\n\
                  no-unasked-downgrade = 'violated'";
    let report = check(&format!("{UNGUARDED}{expect}").parse().unwrap(), &options);
    assert_eq!(report.limit_hit, None);
}

#[test]
fn a_violation_is_shown_while_the_search_goes_on_and_outlasts_its_cancellation() {
    let spec: Spec =
        "cluster.members = 6\nprotocol.restart-check = 'local'\nprotocol.join-check = 'none'"
            .parse()
            .unwrap();
    let (options, mut shown) = (CheckOptions::default(), Vec::new());
    let report = check_as_found(&spec, &options, |_, result| {
        shown.push(result.property);
        options.budget.cancel();
    });
    assert_eq!(report.limit_hit, Some(Limit::Cancelled));
    shown.sort();
    shown.dedup();
    assert_eq!(report.with_verdict(Verdict::Violated), shown);
    assert!(!shown.is_empty());
}

#[test]
fn a_violation_whose_shortest_run_is_out_of_reach_still_gets_a_run() {
    let mut options = CheckOptions::default();
    options.properties = vec![Property::InsideWindow];
    options.budget = Budget::default().with_max_states(20_000);
    let spec = format!("{UNGUARDED}cluster.members = 7").parse().unwrap();
    let report = check(&spec, &options);
    let result = &report.properties[0];
    assert!(result.may_be_shorter);
    let end = result.counterexample.as_ref().unwrap().last_state();
    assert!(report.protocol.violates(end, Property::InsideWindow));
}

#[test]
fn a_loop_is_found_long_before_the_search_would_end() {
    let mut options = CheckOptions::default();
    options.properties = vec![Property::BumpsDespiteChurn];
    let spec = "cluster.members = 4\n[protocol]\nbump-guard = 'revision'\njoin-check = 'request'";
    let report = check(&spec.parse().unwrap(), &options);
    assert_eq!(report.with_verdict(Verdict::Violated), options.properties);
    assert_eq!((report.is_exhaustive, report.limit_hit), (false, None));
}

#[test]
fn an_election_wakes_a_governor_that_has_no_plan_in_flight() {
    let spec =
        "cluster.members = 1\nprotocol = { bump-wakes = ['leader-change'], bump-guard = 'none' }";
    assert!(
        checked(spec)
            .with_verdict(Verdict::Violated)
            .contains(&Property::InsideWindow)
    );
    let warnings = checked(&format!("{spec}\nenvironment.leader-changes = false")).warnings();
    assert!(
        warnings
            .iter()
            .any(|it| it.contains("set leader-changes = true"))
    );
}

fn verdict(spec: &str, property: Property) -> Option<Verdict> {
    let report = check(&spec.parse().unwrap(), &CheckOptions::default());
    let result = report.properties.iter().find(|it| it.property == property);
    result.map(|it| it.verdict)
}

#[test]
fn a_member_that_is_only_starting_is_no_quorum_where_the_running_are_counted() {
    let spec = "cluster.members = 1\nprotocol.bump-counts = 'running'";
    assert_eq!(
        verdict(spec, Property::BumpsDespiteChurn),
        Some(Verdict::Holds)
    );
}

#[test]
fn a_local_check_alone_can_lock_a_member_out() {
    let spec = "cluster.members = 1\nprotocol.restart-check = 'local'";
    assert_eq!(verdict(spec, Property::CanRestart), Some(Verdict::Violated));
    assert_eq!(verdict("cluster.members = 1", Property::CanRestart), None);
}

#[test]
fn a_binary_below_the_floor_cannot_restart_a_member() {
    let spec = |migrations| {
        format!(
            "cluster = {{ spares = 0, next-cluster-version-compatible = ['24.8'], migrations = {migrations} }}\n\
             protocol = {{ disk-check = true, bump-counts = 'quorum', skew-check = false }}"
        )
    };
    let verdicts = ["[]", "['24.9']"].map(|it| verdict(&spec(it), Property::CanRestart));
    assert_eq!(verdicts, [Some(Verdict::Holds), Some(Verdict::Violated)]);
}

#[test]
fn a_pin_that_is_out_of_range_and_below_the_floor_may_be_refused_as_either() {
    let spec = "cluster = { bootstrap = '24.9.1', migrations = ['24.9'] }\nenvironment.pins = true";
    let protocol = Protocol::new(&spec.parse().unwrap());
    let state = protocol.initial_state();
    let reasons = |release| {
        let probe = Probe::PinOutOfRange(release);
        let own = protocol.step(&state, Step::Probe(probe))?.refusal?;
        Some((
            own.name(),
            protocol.may_refuse_as(&state, probe, "pin-out-of-range"),
        ))
    };
    let all = Vec::from_iter(protocol.releases().map(reasons));
    assert_eq!(
        all,
        [
            Some(("below-floor", true)),
            Some(("below-floor", false)),
            None
        ]
    );
}
