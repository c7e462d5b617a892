//! The liveness search, on graphs small enough to know the answer.

use skewgate_model::fair_cycle::{Finding, Liveness, search};
use skewgate_model::{Budget, Graph};
use stateright::{Checker, Model, Property};

/// Edges from state 0. A capital letter is a fair action, and `!` pays what is owed.
#[derive(Clone, Copy)]
struct Tiny(&'static [(u8, char, u8)]);

/// Something is owed in every state below this.
const DONE: u8 = 9;

impl Model for Tiny {
    type State = u8;
    type Action = char;

    fn init_states(&self) -> Vec<u8> {
        vec![0]
    }

    fn actions(&self, state: &u8, actions: &mut Vec<char>) {
        actions.extend(
            self.0
                .iter()
                .filter(|edge| edge.0 == *state)
                .map(|edge| edge.1),
        );
    }

    fn next_state(&self, state: &u8, action: char) -> Option<u8> {
        let edge = self
            .0
            .iter()
            .find(|edge| (edge.0, edge.1) == (*state, action));
        edge.map(|edge| edge.2)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::eventually("done", |_, state| *state >= DONE)]
    }
}

struct EventuallyDone;

impl Liveness<u8, char> for EventuallyDone {
    fn is_waiting(&self, state: &u8) -> bool {
        *state < DONE
    }

    fn keeps_waiting(&self, _: &u8, action: &char, _: &u8) -> bool {
        *action != '!'
    }

    fn is_fair(&self, action: &char) -> bool {
        action.is_ascii_uppercase() || *action == '!'
    }
}

fn answer_within(model: Tiny, budget: &Budget) -> String {
    let graph = Graph::explore(model, budget, |_, _, _, _| {});
    match search(&graph, &EventuallyDone, budget) {
        Finding::Holds { waiting_states } => format!("holds in {waiting_states}"),
        Finding::Violated(lasso) => {
            let word = |actions: &[char]| actions.iter().collect::<String>();
            format!("{}({})", word(&lasso.stem), word(&lasso.cycle))
        }
        _ => "incomplete".to_owned(),
    }
}

/// A counterexample reads `stem(cycle)`.
fn answer(edges: &'static [(u8, char, u8)]) -> String {
    answer_within(Tiny(edges), &Budget::default())
}

fn stateright_finds_a_counterexample(edges: &'static [(u8, char, u8)]) -> bool {
    Tiny(edges)
        .checker()
        .spawn_bfs()
        .join()
        .discovery("done")
        .is_some()
}

#[test]
fn fair_progress_holds() {
    assert_eq!(answer(&[(0, 'A', 1), (1, 'B', DONE)]), "holds in 2");
}

#[test]
fn a_livelock_is_found_though_stateright_passes_it() {
    const LIVELOCK: &[(u8, char, u8)] = &[(0, 'A', 1), (1, 'B', 2), (2, 'c', 1), (2, 'D', DONE)];
    assert_eq!(answer(LIVELOCK), "A(Bc)");
    assert!(!stateright_finds_a_counterexample(LIVELOCK));
}

#[test]
fn a_fair_self_loop_is_a_livelock() {
    assert_eq!(answer(&[(0, 'A', 0), (0, 'B', DONE)]), "(A)");
}

#[test]
fn a_dead_end_is_a_stall() {
    assert_eq!(answer(&[(0, 'A', 1), (0, 'B', DONE)]), "A()");
}

#[test]
fn a_way_out_that_need_not_be_taken_is_a_stall() {
    assert_eq!(answer(&[(0, 'A', 1), (1, 'b', DONE)]), "A()");
}

#[test]
fn a_cycle_that_starves_an_enabled_fair_action_does_not_count() {
    let unfair = &[(0, 'a', 1), (1, 'b', 0), (0, 'C', DONE), (1, 'D', DONE)];
    assert_eq!(answer(unfair), "holds in 2");
}

#[test]
fn fairness_is_weak_so_an_action_enabled_only_now_and_then_may_starve() {
    assert_eq!(answer(&[(0, 'a', 1), (1, 'b', 0), (0, 'C', DONE)]), "a()");
}

#[test]
fn a_fair_edge_between_two_unfair_cycles_is_on_no_cycle() {
    let edges = &[(0, 'a', 0), (0, 'B', 1), (1, 'c', 1), (1, 'D', DONE)];
    assert_eq!(answer(edges), "holds in 2");
}

#[test]
fn two_paths_that_join_are_not_a_cycle() {
    let diamond = &[
        (0, 'A', 1),
        (0, 'B', 2),
        (1, 'C', 3),
        (2, 'D', 3),
        (3, 'E', DONE),
    ];
    assert_eq!(answer(diamond), "holds in 4");
}

#[test]
fn a_stall_where_two_paths_join_is_found_though_stateright_passes_it() {
    const JOIN: &[(u8, char, u8)] = &[(0, 'A', DONE), (0, 'B', 1), (DONE, 'C', 2), (1, 'D', 2)];
    assert_eq!(answer(JOIN), "AC()");
    assert!(!stateright_finds_a_counterexample(JOIN));
}

#[test]
fn a_cycle_that_pays_or_leaves_the_wait_does_not_count() {
    assert_eq!(answer(&[(0, 'A', 1), (1, '!', 0)]), "holds in 2");
    assert_eq!(answer(&[(0, 'A', DONE), (DONE, 'B', 0)]), "holds in 1");
}

#[test]
fn a_partial_graph_never_holds_and_its_edge_is_no_stall() {
    let chain = Tiny(&[(0, 'A', 1), (1, 'B', 2), (2, 'C', DONE)]);
    let within = |states| answer_within(chain, &Budget::default().with_max_states(states));
    assert_eq!(within(2), "incomplete");
    assert_eq!(within(3), "incomplete");
    assert_eq!(within(4), "holds in 3");
}
