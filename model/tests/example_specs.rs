//! Every file in `specs/` gives the verdicts, and the shortest lengths, that it states.

use std::path::{Path, PathBuf};

use skewgate_model::{
    CheckOptions, Property, Protocol, Run, Spec, Step, Story, Trace, Verdict, check,
};

fn example_specs() -> Vec<PathBuf> {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("specs");
    let entries = std::fs::read_dir(dir).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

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
    let is_governor = |step: Step| matches!(step, Step::Plan(_) | Step::CommitPlan);
    let end = run.last_state();
    let cycle = &run.events()[run.loop_start().unwrap()..];
    if cycle.is_empty() {
        assert!(!protocol.enabled_steps(end).any(is_governor));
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
    let paths = example_specs();
    assert!(paths.len() >= 26);
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let report = check(&Spec::load(&path, None).unwrap(), &CheckOptions::default());
        assert_eq!(report.limit_hit, None);
        assert_eq!(report.properties.len(), Property::ALL.len());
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
