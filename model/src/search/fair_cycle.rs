//! Liveness for any stateright model, by a search for stalls and fair cycles.
//!
//! Stateright's `eventually` passes any run that ends in a cycle, and forgets what was owed where
//! two paths join. Here a property is stated as a wait that must not last for ever.

use std::hash::Hash;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use stateright::Model;

use crate::base::budget::Budget;
use crate::search::graph::{Graph, StateId};

/// "No fair run ends in an endless wait."
///
/// The fair actions form one weakly fair group: if some of them stay enabled, one is taken. No
/// other action need ever happen.
pub trait Liveness<State, Action> {
    /// Whether something is owed in `state`.
    fn is_waiting(&self, state: &State) -> bool;

    /// Whether this transition between waiting states may recur for ever in a counterexample. It
    /// may not if it pays what is owed, or is assumed to stop happening.
    fn keeps_waiting(&self, from: &State, action: &Action, to: &State) -> bool;

    /// Whether `action` is in the fair group.
    fn is_fair(&self, action: &Action) -> bool;

    /// Whether `action`, which is enabled in `from`, keeps the fair group from stalling there. Any
    /// fair action does, unless it hangs on a choice that nobody controls.
    fn is_due(&self, _from: &State, action: &Action) -> bool {
        self.is_fair(action)
    }
}

/// An endless run: `stem` from an initial state, then `cycle` for ever.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lasso<Action> {
    /// The way to the wait.
    pub stem: Vec<Action>,
    /// A loop with a fair action in it. Empty for a stall, where no fair action is enabled.
    pub cycle: Vec<Action>,
}

/// What a liveness search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finding<Action> {
    /// Every wait ends.
    Holds {
        /// In how many states something was owed. With none, the property says nothing.
        waiting_states: usize,
    },
    /// This fair run waits for ever.
    Violated(Lasso<Action>),
    /// The graph is partial or the budget ran out, and no counterexample was seen.
    Incomplete,
}

/// Looks for the nearest stall, and failing that the nearest fair cycle.
///
/// ```
/// use skewgate_model::fair_cycle::{Finding, Liveness, search};
/// use skewgate_model::{Budget, Graph};
///
/// /// A counter that wraps round before it reaches 3.
/// struct Counter;
///
/// impl stateright::Model for Counter {
///     type State = u8;
///     type Action = ();
///     fn init_states(&self) -> Vec<u8> { vec![0] }
///     fn actions(&self, _: &u8, actions: &mut Vec<()>) { actions.push(()) }
///     fn next_state(&self, count: &u8, _: ()) -> Option<u8> { Some((count + 1) % 3) }
/// }
///
/// struct ReachesThree;
///
/// impl Liveness<u8, ()> for ReachesThree {
///     fn is_waiting(&self, count: &u8) -> bool { *count < 3 }
///     fn keeps_waiting(&self, _: &u8, _: &(), _: &u8) -> bool { true }
///     fn is_fair(&self, _: &()) -> bool { true }
/// }
///
/// let budget = Budget::default();
/// let graph = Graph::explore(Counter, &budget, |_, _, _, _| {});
/// let finding = search(&graph, &ReachesThree, &budget);
/// assert!(matches!(finding, Finding::Violated(lasso) if lasso.cycle.len() == 3));
/// ```
pub fn search<M: Model>(
    graph: &Graph<M>,
    property: &impl Liveness<M::State, M::Action>,
    budget: &Budget,
) -> Finding<M::Action>
where
    M::State: Hash + Eq,
    M::Action: Clone,
{
    if budget.spent().is_some() {
        return Finding::Incomplete;
    }
    let waiting: Vec<StateId> = (0..)
        .zip(graph.states())
        .filter_map(|(id, state)| property.is_waiting(state).then_some(id))
        .collect();

    // Node n of `wait` is state `waiting[n]`.
    let mut wait = DiGraph::<(), M::Action>::with_capacity(waiting.len(), 0);
    for _ in &waiting {
        wait.add_node(());
    }
    for (node, &id) in waiting.iter().enumerate() {
        if budget.spent().is_some() {
            return Finding::Incomplete;
        }
        let from = &graph.states()[id as usize];
        let mut stalled = true;
        for (action, to) in graph.successors(id) {
            stalled = stalled && !property.is_due(from, &action);
            if property.is_waiting(&to)
                && property.keeps_waiting(from, &action, &to)
                && let Some(Ok(next)) = graph.id_of(&to).map(|id| waiting.binary_search(&id))
            {
                wait.add_edge(NodeIndex::new(node), NodeIndex::new(next), action);
            }
        }
        if stalled {
            let (stem, cycle) = (graph.path_to(id), Vec::new());
            return Finding::Violated(Lasso { stem, cycle });
        }
    }

    // With no stall a fair action is enabled throughout the wait, so a fair cycle must take one.
    match first_edge_on_a_cycle(&wait, |action| property.is_fair(action)) {
        Some(edge) => {
            let (start, cycle) = shortest_cycle_through(&wait, edge);
            let stem = graph.path_to(waiting[start.index()]);
            Finding::Violated(Lasso { stem, cycle })
        }
        None if graph.limit_hit().is_some() => Finding::Incomplete,
        None => Finding::Holds {
            waiting_states: waiting.len(),
        },
    }
}

fn first_edge_on_a_cycle<Action>(
    wait: &DiGraph<(), Action>,
    wanted: impl Fn(&Action) -> bool,
) -> Option<EdgeIndex> {
    let mut component_of = vec![0; wait.node_count()];
    for (component, nodes) in kosaraju_scc(wait).iter().enumerate() {
        for node in nodes {
            component_of[node.index()] = component;
        }
    }
    wait.edge_references()
        .filter(|edge| component_of[edge.source().index()] == component_of[edge.target().index()])
        .find(|edge| wanted(edge.weight()))
        .map(|edge| edge.id())
}

/// The source of `edge`, and a shortest loop from there that starts with `edge`.
fn shortest_cycle_through<Action: Clone>(
    wait: &DiGraph<(), Action>,
    edge: EdgeIndex,
) -> (NodeIndex, Vec<Action>) {
    let (start, next) = wait.edge_endpoints(edge).expect("the edge is in the graph");
    let (_, way_back) =
        astar(wait, next, |node| node == start, |_| 1, |_| 0).expect("the edge is on a cycle");
    let edges_back = way_back.windows(2).map(|pair| {
        let edge = wait.find_edge(pair[0], pair[1]);
        edge.expect("a path follows edges")
    });
    let edges = std::iter::once(edge).chain(edges_back);
    (start, edges.map(|edge| wait[edge].clone()).collect())
}
