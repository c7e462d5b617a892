//! The reference against specs other than the defaults, which `verify` covers.

use std::time::Duration;

use skewgate::{DivergenceKind, Options, Report, conform};
use skewgate_model::{Budget, Limit, Profile, Property};

const UPGRADE: &str = "[cluster]\nmembers = 1\nreleases = ['24.7.1', '24.8.1']\n";

fn conform_to(spec: &str, adjust: impl FnOnce(&mut Options)) -> Report {
    let mut options = Options::default();
    adjust(&mut options);
    conform(&spec.parse().unwrap(), &options).unwrap()
}

#[test]
fn a_pin_can_cross_a_bridge_that_no_member_ever_ran_the_end_of() {
    let report = conform_to(
        "[cluster]\nmembers = 1\nspares = 0\nreleases = ['25.5.9', '26.0.0-rc1', '26.1.0']\n\
         bootstrap = '26.1.0'\nbridges = [{ from = '25.5', to = '26.0' }]\n\
         [environment]\npins = true",
        |_| {},
    );
    assert_eq!(report.divergences, []);
    assert!(report.covers_all());
}

#[test]
fn a_move_that_the_spec_would_not_make_diverges() {
    let report = conform_to(&format!("{UPGRADE}[protocol]\nbump-counts = 'all'"), |_| {});
    let kinds: Vec<_> = report.divergences.iter().map(|it| it.kind).collect();
    assert!(kinds.contains(&DivergenceKind::UnplannedMove), "{kinds:?}");
    assert!(!report.covers_all());
    assert!(report.design_violates.contains(&Property::EventuallyBumps));
}

#[test]
fn the_thread_count_changes_no_result() {
    let results = [1, 4].map(|threads: usize| {
        let spec = format!("{UPGRADE}[protocol]\nfence-incarnations = false");
        let report = conform_to(&spec, |it| it.threads = threads.try_into().unwrap());
        (
            report.traces,
            report.steps,
            report.transitions_covered,
            report.divergences,
        )
    });
    assert!(!results[0].3.is_empty());
    assert_eq!(results[0], results[1]);
}

#[test]
fn fewer_traces_are_reported_as_covering_less() {
    let report = conform_to(UPGRADE, |it| it.max_traces = Some(3.try_into().unwrap()));
    assert_eq!(report.traces, 3);
    assert!(report.transitions_covered > 0 && !report.covers_all());
}

#[test]
fn a_run_cut_short_does_not_conform() {
    for (budget, limit) in [
        (Budget::default().with_max_states(10), Limit::MaxStates),
        (
            Budget::default().with_timeout(Duration::ZERO),
            Limit::Timeout,
        ),
    ] {
        let report = conform_to(UPGRADE, |it| it.budget = budget);
        assert_eq!((report.conforms(), report.limit_hit), (false, Some(limit)));
    }
}

#[test]
fn a_spec_with_early_checks_is_refused_by_its_switches() {
    let error = conform(&Profile::Etcd34.spec(), &Options::default()).unwrap_err();
    assert!(
        error
            .message()
            .ends_with(r#"join-check = "request" and restart-check = "local""#)
    );
}
