//! The reduced search against one of the plain protocol, which shares none of its shortcuts.

use std::collections::{BTreeSet, HashSet};

use proptest::prelude::*;

use super::*;
use crate::property::liveness::VersionMoves;
use crate::protocol::{Run, State};
use crate::reduce::Edge;
use crate::search::fair_cycle::{self, Finding};
use crate::search::graph::Graph;
use crate::spec::Profile;
use crate::testing::{any_spec, any_spec_within, random_runs, seeded};

/// A verdict, and for safety or a stall the length of a shortest run.
fn plain_verdict(graph: &Graph<Protocol>, property: Property) -> (Verdict, Option<usize>) {
    let protocol = graph.model();
    let mut states = (0..).zip(graph.states());
    if let Some((id, _)) = states.find(|(_, it)| protocol.violates(it, property)) {
        return (Verdict::Violated, Some(graph.path_to(id).len()));
    }
    let wait = VersionMoves { protocol, property };
    match fair_cycle::search(graph, &wait, &Budget::default()) {
        Finding::Violated(lasso) => (
            Verdict::Violated,
            lasso.cycle.is_empty().then_some(lasso.stem.len()),
        ),
        Finding::Holds { waiting_states: 0 }
            if property.is_liveness() && property.applies_to(protocol.spec()) =>
        {
            (Verdict::Untested, None)
        }
        Finding::Holds { .. } => (Verdict::Holds, None),
        Finding::Incomplete => unreachable!("there is no limit"),
    }
}

fn reduced(spec: &Spec, symmetry: bool, folding: bool) -> Reduced {
    let space = StateSpace::smallest(Protocol::new(spec), symmetry);
    Reduced { space, folding }
}

fn assert_agrees_with_the_plain_search(spec: &Spec, reductions: &[(bool, bool)]) {
    let (protocol, mut shown, mut fired) = (Protocol::new(spec), BTreeSet::new(), BTreeSet::new());
    let plain = Graph::explore(
        protocol.clone(),
        &Budget::default(),
        |_, from, &step, &to| {
            let refusal = protocol.step(from, step).unwrap().refusal;
            let edge = Edge { step, refusal, to };
            shown.extend(
                Witness::ALL
                    .iter()
                    .filter(|it| it.is_shown_by(&protocol, from, &edge)),
            );
            fired.insert(step.name());
        },
    );
    let verdicts = Vec::from_iter(spec.properties().map(|it| plain_verdict(&plain, it)));
    for &(symmetry, folding) in reductions {
        let report = check(
            spec,
            &CheckOptions {
                symmetry,
                folding,
                ..CheckOptions::default()
            },
        );
        let place = format!("symmetry {symmetry}, folding {folding}\n{}", spec.to_toml());
        for (result, verdict) in report.properties.iter().zip(&verdicts) {
            let run = result.counterexample.as_ref();
            let ends = run.filter(|run| run.loop_start().is_none_or(|it| it == run.events().len()));
            let found = (result.verdict, ends.map(|run| run.events().len()));
            assert_eq!(found, *verdict, "{} with {place}", result.property);
            if let Some((run, start)) = run.zip(run.and_then(Run::loop_start)) {
                let cycle = &run.events()[start..];
                assert!(protocol.never_moves_on(run.last_state(), cycle, result.property));
            }
        }

        let model = reduced(spec, symmetry, folding);
        let expected =
            HashSet::<State>::from_iter(plain.states().iter().map(|it| model.representative(*it)));
        let searched = Graph::explore(model, &Budget::default(), |_, _, _, _| {});
        let searched = HashSet::from_iter(searched.states().iter().copied());
        assert!(searched.is_subset(&expected), "{place}");
        // A member that a fall has just left with a version to learn needs a step of its own to be
        // down, and that step clears the mark of the fall.
        let has_fallen = searched.iter().any(|it| it.lowered_unasked);
        for mut missed in expected.difference(&searched).copied() {
            assert!(
                std::mem::take(&mut missed.lowered_unasked) && has_fallen,
                "{place}"
            );
            assert!(searched.contains(&missed), "{place}");
        }
        if !report.is_exhaustive {
            // It stops once every property is violated, and has then seen only part.
            assert_eq!(report.with_verdict(Verdict::Violated).len(), verdicts.len());
            continue;
        }
        assert_eq!(report.states, searched.len(), "{place}");

        let witnesses = report.witnesses.iter().filter(|it| it.1.is_some());
        assert_eq!(shown, witnesses.map(|it| it.0).collect(), "{place}");
        let steps = report.steps_fired.iter().filter(|it| it.1 > 0);
        assert_eq!(fired, steps.map(|it| it.0).collect(), "{place}");
    }
}

#[test]
fn each_profile_agrees_with_the_plain_search() {
    for profile in Profile::ALL {
        let spec = profile.spec().resized(1, 1).unwrap();
        assert_agrees_with_the_plain_search(
            &spec,
            &[(true, true), (true, false), (false, true), (false, false)],
        );
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_spec_agrees_with_the_plain_search(spec in any_spec_within(30_000), other: (bool, bool)) {
        assert_agrees_with_the_plain_search(&spec, &[(true, true), other]);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    #[ignore = "takes ten minutes; docs/contributing.md has the command"]
    fn larger_specs_agree_with_the_plain_search(spec in any_spec_within(300_000)) {
        assert_agrees_with_the_plain_search(&spec, &[(true, true)]);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    /// For clusters too large to search plainly: wherever a real step leads, the folded model gets
    /// there too, from where the step was taken.
    #[test]
    fn folding_follows_each_real_step_of_a_larger_cluster(spec in any_spec()) {
        let model = reduced(&spec.resized(3, 1).unwrap(), true, true);
        for run in random_runs(model.protocol(), 2) {
            let mut so_far = Run::new(model.protocol());
            for event in run.events() {
                let from_here = Reduced { space: model.space.after(so_far.clone()), folding: true };
                let budget = Budget::default().with_max_states(200_000);
                let mut wanted = model.representative(event.after);
                // As in the plain search's test, the mark of a fall may come a step earlier.
                let falls = std::mem::take(&mut wanted.lowered_unasked);
                let mut graph = Graph::begin(from_here, &budget);
                let has_fallen = |states: &[State]| states.iter().any(|it| it.lowered_unasked);
                while graph.id_of(&wanted).is_none() || (falls && !has_fallen(graph.states())) {
                    prop_assert!(graph.grow(&budget, |_, _, _, _| {}), "{:?}", event);
                }
                prop_assert!(so_far.take(model.protocol(), event.step));
            }
        }
    }
}
