//! Whether a wait can loop for ever.
//!
//! Every real loop folds to a loop, so with none among the folded states there is none. A folded
//! loop need not be real, so a counterexample comes from the unfolded states.

use stateright::Model;

use super::runs;
use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::property::liveness::VersionMoves;
use crate::protocol::{Run, State};
use crate::reduce::{Edge, Reduced, StateSpace};
use crate::search::fair_cycle::{self, Finding, Liveness};
use crate::search::graph::Graph;

const NEARBY_STATES: usize = 30_000;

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

/// Looks for a fair loop. `seeds` are the states of `model` that have an edge that [`may_close`].
pub(super) fn search(
    model: &Reduced,
    property: Property,
    seeds: &[State],
    budget: &Budget,
) -> Loop {
    if seeds.is_empty() {
        return Loop::None;
    }
    let protocol = model.protocol();
    let wait = VersionMoves { protocol, property };
    let folded = WhileWaiting {
        model,
        starts: seeds.to_vec(),
        wait,
        nearby: None,
    };
    match folded.search(budget) {
        Finding::Holds { .. } => return Loop::None,
        Finding::Incomplete => return Loop::Unknown,
        Finding::Violated(_) => {}
    }

    // A loop between blanked states may have to be repeated before a real state recurs, which
    // makes a longer story. So it is first looked for with less blanked: from the waits that are
    // nearby, and in a cluster too large to have any, from the nearest.
    let from = |start: Run| {
        let real = Reduced::unfolded(model.space.for_replay().after(start));
        let few = budget.clone().with_max_states(NEARBY_STATES);
        let nearby = Graph::explore(real.clone(), &few, |_, _, _, _| {});
        let (starts, nearby) = (real.init_states(), Some(&nearby));
        let finding = WhileWaiting {
            model: &real,
            starts,
            wait,
            nearby,
        }
        .search(budget);
        Some(told(&real.space, finding)).filter(|it| matches!(it, Loop::Found(_)))
    };
    let nearest = || runs::short(model, |_, edge| wait.is_waiting(&edge.to), budget);
    if let Some(found) = from(Run::new(protocol)).or_else(|| from(nearest()?)) {
        return found;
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

/// The states that a wait can pass through from `starts`, or from any that is `nearby`.
struct WhileWaiting<'a> {
    model: &'a Reduced,
    starts: Vec<State>,
    wait: VersionMoves<'a>,
    nearby: Option<&'a Graph<Reduced>>,
}

impl WhileWaiting<'_> {
    /// Looks for a loop each time that the states have doubled, since there is often one close by.
    fn search(self, budget: &Budget) -> Finding<Edge> {
        let wait = OnEdges(self.wait);
        let mut graph = Graph::begin(self, budget);
        loop {
            let enough = 2 * NEARBY_STATES.max(graph.states().len());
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
        let is_nearby = |state: &State| self.nearby.is_some_and(|it| it.id_of(state).is_some());
        if self.wait.is_waiting(state) || is_nearby(state) {
            self.model.for_each_edge(state, |from, edge| {
                // A fair step stays even where it ends the wait, or its source would seem a stall.
                if self.wait.is_fair(&edge.step)
                    || is_nearby(&edge.to)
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
}
