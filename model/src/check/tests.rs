//! The fast search against plain ones that share none of its shortcuts.

use std::collections::HashMap;

use proptest::prelude::*;

use super::*;
use crate::common::{any_small_spec, example_specs, random_runs, seeded};
use crate::fair_cycle::{self, Finding};
use crate::graph::Graph;
use crate::protocol::Packing;
use crate::protocol::liveness::VersionMoves;
use crate::spec::{MAX_SLOTS, Profile};

fn smallest(protocol: &Protocol, symmetry: bool) -> StateSpace {
    StateSpace::smallest(Run::new(protocol), protocol.clone(), symmetry)
}

/// A verdict from the whole graph, and for safety or a stall, the length of a shortest run.
fn plain_verdict(graph: &Graph<StateSpace>, property: Property) -> (Verdict, Option<usize>) {
    let protocol = graph.model().protocol();
    let mut states = (0..).zip(graph.states());
    if let Some((id, _)) = states.find(|(_, it)| protocol.violates(it, property)) {
        return (Verdict::Violated, Some(graph.path_to(id).len()));
    }
    match fair_cycle::search(
        graph,
        &VersionMoves { protocol, property },
        &Budget::default(),
    ) {
        Finding::Violated(lasso) => (
            Verdict::Violated,
            lasso.cycle.is_empty().then_some(lasso.stem.len()),
        ),
        Finding::Holds { .. } => (Verdict::Holds, None),
        Finding::Incomplete => unreachable!("there is no limit"),
    }
}

fn assert_agrees_with_the_whole_graph(spec: &Spec, symmetry: bool) {
    // More than two, so that several wait for work at once.
    let threads = NonZeroUsize::new(5).unwrap();
    let report = check(
        spec,
        &CheckOptions {
            symmetry,
            threads,
            ..CheckOptions::default()
        },
    );
    let explore = |space| Graph::explore(space, &Budget::default(), |_, _, _, _| {});
    let same_states = explore(smallest(&report.protocol, symmetry));
    assert_eq!(report.states, same_states.states().len());
    assert_eq!(report.transitions, same_states.transitions());

    let less_blanked = explore(StateSpace::new(report.protocol.clone(), symmetry));
    for result in &report.properties {
        let run = result.counterexample.as_ref();
        let ends = run.filter(|run| run.loop_start().is_none_or(|it| it == run.events().len()));
        let found = (result.verdict, ends.map(|run| run.events().len()));
        assert_eq!(
            found,
            plain_verdict(&less_blanked, result.property),
            "{}",
            result.property
        );
    }
}

#[test]
fn each_profile_agrees_with_the_whole_graph() {
    for profile in Profile::ALL {
        assert_agrees_with_the_whole_graph(&profile.spec().resized(2, 1).unwrap(), true);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_switches_agree_with_the_whole_graph(spec in any_small_spec(), symmetry: bool) {
        assert_agrees_with_the_whole_graph(&spec, symmetry);
    }
}

/// Covers every size, so every layout of words. The step function is asked about every step, so
/// this also shows that the search offers all that are enabled.
#[test]
fn two_successors_pack_alike_exactly_if_they_have_one_representative() {
    let mut widest = 0;
    for (index, path) in example_specs().iter().enumerate() {
        for symmetry in [true, false] {
            let members = 1 + index % (MAX_SLOTS - 1);
            let spec = Spec::load(path, None).unwrap().resized(members, 1).unwrap();
            let protocol = Protocol::new(&spec);
            let (space, packing) = (
                smallest(&protocol, symmetry),
                Packing::new(&protocol, symmetry),
            );
            widest = widest.max(packing.words());
            let mut unpacked = HashMap::new();
            for event in random_runs(&protocol, 10).flat_map(|run| run.events().to_vec()) {
                let before = space.representative(event.before);
                let (mut successors, mut found, mut expected) =
                    (Vec::new(), Vec::new(), Vec::<u64>::new());
                protocol.for_each_effect(&before, |step, it| {
                    successors.push(packing.successor(step, &it.state))
                });
                packing.pack_successors(&before, &successors, &mut found);

                for step in protocol.enabled_steps(&before) {
                    let after = space.representative(protocol.step(&before, step).unwrap().state);
                    let mut key = Vec::new();
                    packing.pack(&after, &mut key);
                    assert!(key.iter().all(|&word| word < Packing::CEILING));
                    expected.extend(&key);
                    assert_eq!(*unpacked.entry(key).or_insert(after), after);
                }
                assert_eq!(found, expected, "{}", path.display());
            }
        }
    }
    assert!(widest > 1);
}
