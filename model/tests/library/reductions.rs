//! Reductions and threads make a check faster, and change nothing else.

use skewgate_model::{CheckOptions, CheckReport, Profile, Role, Spec, Verdict, check};

fn check_with(spec: &Spec, reduces: bool, threads: usize) -> CheckReport {
    let mut options = CheckOptions::default();
    (options.symmetry, options.folding) = (reduces, reduces);
    options.threads = threads.try_into().unwrap();
    check(spec, &options)
}

/// Each verdict, with a safety counterexample's length.
fn findings(report: &CheckReport) -> Vec<(Verdict, bool, Option<usize>)> {
    let finding = |it: &skewgate_model::PropertyReport| {
        let shortest = it
            .counterexample
            .as_ref()
            .filter(|_| !it.property.is_liveness());
        (
            it.verdict,
            it.is_vacuous(),
            shortest.map(|run| run.events().len()),
        )
    };
    report.properties.iter().map(finding).collect()
}

#[test]
fn reductions_on_and_off_agree_on_every_profile() {
    for profile in Profile::ALL {
        let spec = profile.spec();
        // Three slots in all, since each more makes the plain search some twenty times as long.
        let size = |role| match (
            role == spec.main_role(),
            spec.has(Role::Voter) && spec.has(Role::Worker),
        ) {
            (true, false) => (2, 1),
            (true, true) => (2, 0),
            (false, _) => (1, 0),
        };
        let spec = spec.clone().with_sizes(size);
        // The unit tests compare the larger ones, with a member fewer.
        if check_with(&spec, true, 2).states > 20_000 {
            continue;
        }
        let (reduced, whole) = (check_with(&spec, true, 2), check_with(&spec, false, 2));
        assert_eq!(findings(&reduced), findings(&whole), "{profile}");
        assert!(reduced.states * 5 < whole.states, "{profile}");
    }
}

#[test]
fn the_thread_count_changes_no_counterexample() {
    let spec = Profile::Picodata24.spec().resized(2, 1).unwrap();
    let counterexamples = |threads| -> Vec<_> {
        let report = check_with(&spec, true, threads);
        report
            .properties
            .into_iter()
            .filter_map(|it| it.counterexample)
            .collect()
    };
    let alone = counterexamples(1);
    assert_eq!(alone.len(), 3);
    for threads in [1, 2, 8] {
        assert_eq!(counterexamples(threads), alone);
    }
}
