//! Whether a wait can loop, from only the states in which it might.

use stateright::Model;

use crate::budget::Budget;
use crate::fair_cycle::{self, Finding, Liveness};
use crate::graph::Graph;
use crate::protocol::liveness::VersionMoves;
use crate::protocol::{State, Step};
use crate::state_space::StateSpace;

/// Whether a fair loop can be reached from `starts` while the wait goes on, or `None` if the
/// budget ran out.
pub(super) fn any_from(
    starts: &[State],
    space: &StateSpace,
    moves: VersionMoves,
    budget: &Budget,
) -> Option<bool> {
    let waiting = WhileWaiting {
        starts,
        space,
        moves,
    };
    let graph = Graph::explore(waiting, budget, |_, _, _, _| {});
    match fair_cycle::search(&graph, &moves, budget) {
        Finding::Holds { .. } => Some(false),
        Finding::Violated(_) => Some(true),
        Finding::Incomplete => None,
    }
}

struct WhileWaiting<'a> {
    starts: &'a [State],
    space: &'a StateSpace,
    moves: VersionMoves<'a>,
}

impl Model for WhileWaiting<'_> {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        self.starts.to_vec()
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        if self.moves.is_waiting(state) {
            self.space.actions(state, steps);
        }
    }

    /// A fair step stays even where it ends the wait, or its source would look like a stall.
    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let after = self.space.next_state(state, step)?;
        let goes_on =
            self.moves.is_waiting(&after) && self.moves.keeps_waiting(state, &step, &after);
        (goes_on || self.moves.is_fair(&step)).then_some(after)
    }
}
