//! Whether a wait can loop for ever.
//!
//! Every real loop folds to a loop, so with none among the folded states there is none. A folded
//! loop need not be real, so a counterexample comes from the unfolded states.

use stateright::Model;

use super::runs;
use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::property::liveness::VersionMoves;
use crate::protocol::State;
use crate::reduce::{Edge, Reduced, StateSpace};
use crate::run::Run;
use crate::search::fair_cycle::{self, Finding, Liveness};
use crate::search::graph::Graph;

/// The very nearest wait may be some steps away from any loop.
const WAITS_TRIED: usize = 3;
/// There is often a loop among this many waiting states.
const FIRST_LOOK: usize = 5_000;

pub(crate) enum Loop {
    None,
    Found(Run),
    /// The budget ran out.
    Unknown,
}

/// Every fair loop has such an edge. It has a fair step, and if that makes a plan, another step
/// ends the plan.
#[inline]
pub(super) fn may_close(wait: &VersionMoves, from: &State, edge: &Edge) -> bool {
    let is_needed = match (from.plan, edge.to.plan) {
        (None, Some(_)) => false,
        (Some(_), None) => true,
        _ => wait.is_fair(&edge.step),
    };
    is_needed && wait.goes_on(from, edge.step, &edge.to)
}

/// Looks for a fair loop among up to `most_states` folded ones. `seeds` are the states of `model` that
/// have an edge that [`may_close`].
pub(super) fn search(
    model: &Reduced,
    property: Property,
    (seeds, most_states): (&[State], usize),
    budget: &Budget,
) -> Loop {
    let few = budget
        .clone()
        .with_max_states(most_states.min(budget.max_states()));
    match among_folded(model, property, seeds.to_vec(), &few) {
        Finding::Holds { .. } => Loop::None,
        Finding::Incomplete => Loop::Unknown,
        Finding::Violated(_) => among_real(model, property, budget),
    }
}

/// Whether no loop passes one of `seeds`, even among the folded states.
pub(super) fn are_ruled_out(
    model: &Reduced,
    property: Property,
    seeds: &[State],
    budget: &Budget,
) -> bool {
    matches!(
        among_folded(model, property, seeds.to_vec(), budget),
        Finding::Holds { .. }
    )
}

fn among_folded(
    model: &Reduced,
    property: Property,
    starts: Vec<State>,
    budget: &Budget,
) -> Finding<Edge> {
    let protocol = model.protocol();
    let wait = VersionMoves { protocol, property };
    WhileWaiting {
        model,
        starts,
        wait,
    }
    .search(budget)
}

fn among_real(model: &Reduced, property: Property, budget: &Budget) -> Loop {
    let protocol = model.protocol();
    let wait = VersionMoves { protocol, property };
    // A loop between reduced states may have to be repeated before a real state recurs, which
    // makes a longer story. So it is first looked for with no reduction, from the nearest waits.
    let (mut tried, mut loops) = (Vec::new(), Vec::new());
    while tried.len() < WAITS_TRIED {
        let is_new_wait =
            |_: &State, edge: &Edge| wait.is_waiting(&edge.to) && !tried.contains(&edge.to);
        let Some(stem) = runs::short(model, is_new_wait, budget) else {
            break;
        };
        tried.push(model.space.representative(*stem.last_state()));
        let real = Reduced::unfolded(StateSpace::plain(protocol.clone()).after(stem));
        let (model, starts) = (&real, real.init_states());
        let finding = WhileWaiting {
            model,
            starts,
            wait,
        }
        .search(budget);
        match told(&real.space, finding) {
            Loop::Found(run) => loops.push(run),
            Loop::None | Loop::Unknown => {}
        }
    }
    if let Some(run) = loops.into_iter().min_by_key(|it| it.events().len()) {
        return Loop::Found(run);
    }
    let real = Reduced::unfolded(model.space.clone());
    in_graph(
        &Graph::explore(real, budget, |_, _, _, _| {}),
        property,
        budget,
    )
}

/// The nearest stall or fair loop in `graph`, which is not folded.
pub(crate) fn in_graph(graph: &Graph<Reduced>, property: Property, budget: &Budget) -> Loop {
    let protocol = graph.model().protocol();
    let finding = fair_cycle::search(graph, &OnEdges(VersionMoves { protocol, property }), budget);
    told(&graph.model().space, finding)
}

fn told(space: &StateSpace, finding: Finding<Edge>) -> Loop {
    let steps = |edges: &[Edge]| Vec::from_iter(edges.iter().map(|it| it.step));
    match finding {
        Finding::Violated(it) => {
            Loop::Found(space.endless_run(&steps(&it.stem), &steps(&it.cycle)))
        }
        Finding::Holds { .. } => Loop::None,
        Finding::Incomplete => Loop::Unknown,
    }
}

/// The states that a wait can pass through from `starts`.
struct WhileWaiting<'a> {
    model: &'a Reduced,
    starts: Vec<State>,
    wait: VersionMoves<'a>,
}

impl WhileWaiting<'_> {
    /// Looks for a loop each time that the states have doubled.
    fn search(self, budget: &Budget) -> Finding<Edge> {
        let wait = OnEdges(self.wait);
        let mut graph = Graph::begin(self, budget);
        loop {
            let enough = FIRST_LOOK.max(2 * graph.states().len());
            let mut goes_on = true;
            while goes_on && graph.states().len() < enough {
                goes_on = graph.grow(budget, |_, _, _, _| {});
            }
            match fair_cycle::search(&graph, &wait, budget) {
                Finding::Incomplete if goes_on => {}
                finding => return finding,
            }
        }
    }
}

impl Model for WhileWaiting<'_> {
    type State = State;
    type Action = Edge;

    fn init_states(&self) -> Vec<State> {
        self.starts.clone()
    }

    fn actions(&self, state: &State, edges: &mut Vec<Edge>) {
        if self.wait.is_waiting(state) {
            self.model.for_each_edge(state, |from, edge| {
                // A fair step stays even where it ends the wait, or its source would seem a stall.
                if self.wait.is_fair(&edge.step)
                    || (edge.to != *state && self.wait.goes_on(from, edge.step, &edge.to))
                {
                    edges.push(*edge);
                }
            });
        }
    }

    fn next_state(&self, _: &State, edge: Edge) -> Option<State> {
        Some(edge.to)
    }
}

/// [`VersionMoves`], for a model whose actions are edges.
struct OnEdges<'a>(VersionMoves<'a>);

impl Liveness<State, Edge> for OnEdges<'_> {
    fn is_waiting(&self, state: &State) -> bool {
        self.0.is_waiting(state)
    }

    fn keeps_waiting(&self, from: &State, edge: &Edge, to: &State) -> bool {
        self.0.keeps_waiting(from, &edge.step, to)
    }

    fn is_fair(&self, edge: &Edge) -> bool {
        self.0.is_fair(&edge.step)
    }

    fn is_due(&self, from: &State, edge: &Edge) -> bool {
        self.0.is_due(from, &edge.step)
    }
}
