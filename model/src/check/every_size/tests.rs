//! The soundness argument of `check/every_size/soundness.md`, put to real states and steps.

use proptest::prelude::*;

use super::*;
use crate::base::budget::Budget;
use crate::protocol::State;
use crate::reduce::Partial;
use crate::reduce::StateSpace;
use crate::run::Event;
use crate::search::graph::Graph;
use crate::testing::{
    any_small_spec, any_spec, example_specs, led_by, random_runs, role_specs, seeded,
};

fn examples() -> impl Iterator<Item = Spec> {
    [example_specs(), role_specs()]
        .concat()
        .into_iter()
        .map(|it| Spec::load(&it, None).unwrap())
}

fn at_size(spec: &Spec, members: usize, spares: usize) -> Protocol {
    Protocol::new(&led_by(spec, members, spares))
}

/// No state breaks a liveness property, so this search never stops early.
fn fixed_point(spec: &Spec, width: usize) -> Views {
    Views::search(
        spec,
        width,
        &[Property::EventuallyBumps],
        &Budget::default(),
    )
}

/// Each way to choose `width` of the members of `state`, as a bit for each.
fn choices(state: &State, width: u32) -> impl Iterator<Item = u32> + use<> {
    (0..1u32 << state.members().count()).filter(move |it| it.count_ones() == width)
}

fn part(state: &State, chosen: u32) -> State {
    let members: Vec<_> = state.members().collect();
    let others = members
        .into_iter()
        .rev()
        .filter(|it| chosen >> it.index() & 1 == 0);
    others.fold(*state, |state, other| state.without(other).0)
}

fn assert_has_every_view(views: &Views, width: u32, state: &State) {
    for chosen in choices(state, width) {
        assert!(views.contains(part(state, chosen)), "{state:?}");
    }
}

fn assert_has_the_views_of_small_sizes(spec: &Spec, width: u32, whole: &[(usize, usize)]) {
    let views = fixed_point(spec, width as usize);
    for &(members, spares) in whole {
        let protocol = at_size(spec, members, spares);
        let space = StateSpace::smallest(protocol, true);
        let graph = Graph::explore(space, &Budget::default(), |_, _, _, _| {});
        for state in graph.states() {
            assert_has_every_view(&views, width, state);
        }
    }
    for run in random_runs(&at_size(spec, 4, 2), 20) {
        for event in run.events() {
            assert_has_every_view(&views, width, &event.after);
        }
    }
}

/// What a real step does to any two members, their view does alone or with one other member. And
/// what the step breaks, some three members show.
fn assert_views_follow(partial: &Partial, protocol: &Protocol, event: &Event) {
    let view_of = |state, chosen| partial.representative(part(state, chosen));
    let mut is_seen_to_fall = false;
    for pair in choices(&event.before, 2) {
        let view = view_of(&event.before, pair);
        let mut reached = vec![view];
        partial.for_each_successor(&view, |it| reached.push(it));
        for triple in choices(&event.before, 3).filter(|it| it & pair == pair) {
            partial.for_each_shared_change(&view_of(&event.before, triple), |_, after| {
                reached.extend(after.members().map(|it| after.without(it).0));
            });
        }
        is_seen_to_fall |= reached.iter().any(|it| it.lowered_unasked);
        let wanted = view_of(&event.after, pair);
        assert!(
            reached
                .iter()
                .any(|&it| partial.representative(it) == wanted),
            "{event:?}"
        );
    }
    assert!(is_seen_to_fall || !event.after.lowered_unasked, "{event:?}");
    for &property in Property::ALL {
        let shows_it = |triple| protocol.violates(&part(&event.after, triple), property);
        assert_eq!(
            choices(&event.after, 3).any(shows_it),
            protocol.violates(&event.after, property)
        );
    }
}

fn assert_views_follow_random_runs(spec: &Spec, runs: u64) {
    let (partial, protocol) = (Partial::new(spec), at_size(spec, 3, 2));
    for run in random_runs(&protocol, runs) {
        for event in run.events() {
            assert_views_follow(&partial, &protocol, event);
        }
    }
}

#[test]
#[ignore = "is long: .ci/long runs it"]
fn the_fixed_point_of_each_example_has_every_view_of_small_sizes() {
    for spec in examples() {
        assert_has_the_views_of_small_sizes(&spec, 2, &[(1, 2), (2, 1)]);
    }
}

#[test]
#[ignore = "is long: .ci/long runs it"]
fn views_follow_each_step_of_each_example() {
    for spec in examples() {
        assert_views_follow_random_runs(&spec, 40);
    }
}

/// A real counterexample would hide a false proof, so here the views are asked alone.
#[test]
fn views_alone_prove_nothing_that_an_example_violates() {
    let mut asked = 0;
    for spec in examples() {
        let mut violated = Property::ALL.to_vec();
        violated.retain(|&it| !it.is_liveness() && spec.expected(it) == Verdict::Violated);
        asked += violated.len();
        for width in [2, 3] {
            let views = Views::search(&spec, width, &violated, &Budget::default());
            assert_eq!(views.standing, [], "{spec:?}");
        }
    }
    assert!(asked > 30);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn the_fixed_point_of_any_switches_has_every_view(spec in any_small_spec(), width in 2..=3u32) {
        let whole = if spec.roles().count() == 1 { (2, 1) } else { (2, 0) };
        assert_has_the_views_of_small_sizes(&spec, width, &[whole]);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn views_follow_each_step_of_any_switches(spec in any_spec()) {
        assert_views_follow_random_runs(&spec, 4);
    }
}
