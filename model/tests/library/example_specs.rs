//! Every file in `specs/` gives the verdicts, and the shortest lengths, that it states.

use crate::common::{example_specs, role_specs, shipped_specs};
use skewgate_model::{
    CheckOptions, Property, Protocol, Run, Spec, Step, Story, Trace, Verdict, check,
    check_every_size,
};

/// Reads `inside-window = "violated"  # shortest: 8 steps`.
fn stated_length(text: &str, property: Property) -> Option<usize> {
    let line = text
        .lines()
        .find(|line| line.starts_with(property.name()))?;
    let (_, comment) = line.split_once("# shortest: ")?;
    comment.trim_end_matches(" steps").parse().ok()
}

/// Takes the steps again with no reduction at all.
fn assert_is_real(protocol: &Protocol, run: &Run) {
    let mut state = protocol.initial_state();
    for event in run.events() {
        assert_eq!(event.before, state);
        state = protocol.step(&state, event.step).unwrap().state;
        assert_eq!(event.after, state);
    }
}

fn assert_is_endless_and_fair(protocol: &Protocol, run: &Run) {
    let is_governor = |step: Step| {
        matches!(
            step.name(),
            "plan" | "prepare" | "sleep" | "commit-plan" | "migrate" | "finish-migration"
        )
    };
    let end = run.last_state();
    let cycle = &run.events()[run.loop_start().unwrap()..];
    if cycle.is_empty() {
        // No example stalls on the way down, so an operator's fall is never what is waited for.
        let is_a_fall = |it| matches!(it, Step::Bump(target) if target < end.cluster_version());
        assert!(
            !protocol
                .enabled_steps(end)
                .any(|it| is_governor(it) && !is_a_fall(it))
        );
        return;
    }
    assert_eq!(cycle[0].before, *end);
    assert!(cycle.iter().any(|event| is_governor(event.step)));
    for event in cycle {
        assert_ne!(event.step, Step::LeaderChange);
        assert_eq!(event.after.cluster_version(), end.cluster_version());
    }
}

#[test]
fn each_gives_its_verdicts_and_shortest_lengths() {
    for path in [example_specs(), shipped_specs(), role_specs()].concat() {
        let text = std::fs::read_to_string(&path).unwrap();
        let report = check(&Spec::load(&path, None).unwrap(), &CheckOptions::default());
        assert_eq!(report.limit_hit, None);
        assert!(
            report
                .properties
                .iter()
                .map(|it| it.property)
                .eq(report.protocol.spec().properties())
        );
        for result in &report.properties {
            let (property, protocol) = (result.property, &report.protocol);
            let place = format!("{property} in {}", path.display());
            assert_eq!(result.verdict, result.expected, "{place}");
            assert_eq!(
                result.counterexample.is_some(),
                result.verdict == Verdict::Violated
            );
            let Some(run) = &result.counterexample else {
                continue;
            };
            assert_is_real(protocol, run);
            assert!(
                Story::new(protocol, run, Some(property))
                    .conclusion
                    .is_some(),
                "{place}"
            );
            if property.is_liveness() {
                assert_is_endless_and_fair(protocol, run);
                let saved = Trace::decode(&Trace::encode(protocol, run, ""));
                assert_eq!(saved.unwrap().run, *run, "{place}");
            } else {
                assert!(protocol.violates(run.last_state(), property), "{place}");
                assert_eq!(
                    Some(run.events().len()),
                    stated_length(&text, property),
                    "{place}"
                );
            }
            if text.contains("The counterexample is a true cycle") {
                assert!(run.loop_start() < Some(run.events().len()), "{place}");
            }
        }
    }
}

/// Each spec states its verdicts at its own size, and the test above holds it to them.
#[test]
fn nothing_violated_is_proved_for_every_size_and_all_else_that_is_safety_is() {
    for path in example_specs() {
        let spec = Spec::load(&path, None).unwrap();
        let mut options = CheckOptions::default();
        // Liveness that holds would only have the same sizes searched again.
        let is_worth_asking =
            |it: &Property| !it.is_liveness() || spec.expected(*it) == Verdict::Violated;
        options.properties.retain(is_worth_asking);
        let report = check_every_size(&spec, &options);
        assert_eq!(report.limit_hit, None);
        for result in &report.properties {
            let property = result.property;
            // These two hold only since nobody joins. With a spare, they are the third.
            let lacks_a_spare = ["bump-in-two-phases.toml", "pin-after-first-phase.toml"];
            let expected = match result.expected {
                Verdict::Holds if lacks_a_spare.iter().any(|it| path.ends_with(it)) => {
                    let third = path.with_file_name("join-crosses-two-phases.toml");
                    Spec::load(&third, None).unwrap().expected(property)
                }
                own => own,
            };
            assert_eq!(result.verdict, expected, "{property} in {}", path.display());
            if let Some(run) = &result.counterexample {
                let protocol = &report.violated_in(property).unwrap().protocol;
                assert_is_real(protocol, run);
                assert!(property.is_liveness() || protocol.violates(run.last_state(), property));
            }
        }
    }
}

#[test]
fn with_workers_every_size_is_proved_or_refuted_as_at_the_specs_own() {
    for path in role_specs() {
        let spec = Spec::load(&path, None).unwrap();
        let mut options = CheckOptions::default();
        options.properties.retain(|it| !it.is_liveness());
        for result in check_every_size(&spec, &options).properties {
            let place = format!("{} in {}", result.property, path.display());
            assert_ne!(result.verdict, Verdict::Incomplete, "{place}");
            // A larger cluster may break more.
            assert!(
                result.expected == Verdict::Holds || result.verdict == Verdict::Violated,
                "{place}"
            );
        }
    }
}
