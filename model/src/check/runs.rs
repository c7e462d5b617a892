//! Real runs to a goal: a shortest one, or one that follows a path through the folded states.

use crate::base::budget::Budget;
use crate::protocol::State;
use crate::reduce::{Edge, Reduced, StateSpace};
use crate::run::Run;
use crate::search::graph::Graph;

/// A run that need not be shortest is still looked for among this many states first. In a large
/// cluster each costs more, and leads less far.
pub(super) fn nearby_states(model: &Reduced) -> usize {
    const AMONG_FOUR_SLOTS: usize = 200_000;
    let slots = model.protocol().initial_state().slots.len().max(4);
    AMONG_FOUR_SLOTS * 4 * 4 / slots.pow(2)
}

/// The edges of a shortest path whose last edge `is_goal`, growing `graph` no further than needed.
fn path(
    graph: &mut Graph<Reduced>,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Vec<Edge>> {
    let mut found = None;
    while found.is_none()
        && graph.grow(budget, |id, from, edge, _| {
            found = found.or_else(|| is_goal(from, edge).then_some((id, *edge)));
        })
    {}
    let (id, last) = found?;
    Some(graph.path_to(id).into_iter().chain([last]).collect())
}

/// A shortest run through `graph`, which is not folded, whose last step `is_goal`.
pub(crate) fn shortest(
    graph: &mut Graph<Reduced>,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Run> {
    let edges = path(graph, is_goal, budget)?;
    Some(graph.model().space.run(edges.iter().map(|it| it.step)))
}

fn shortest_in(
    space: StateSpace,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Run> {
    let mut graph = Graph::begin(Reduced::unfolded(space), budget);
    shortest(&mut graph, is_goal, budget)
}

/// A run whose last step `is_goal`. It is a shortest one if there is one nearby.
pub(super) fn short(
    model: &Reduced,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Run> {
    let nearby = budget.clone().with_max_states(nearby_states(model));
    shortest_in(model.space.clone(), &is_goal, &nearby)
        .or_else(|| by_the_folded_states(model, is_goal, budget))
}

/// A run whose last step `is_goal`, along a shortest path through `model`.
pub(super) fn by_the_folded_states(
    model: &Reduced,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Run> {
    let mut edges = path(&mut Graph::begin(model.clone(), budget), &is_goal, budget)?;
    edges.pop();
    along(model, edges.iter().map(|it| it.to), is_goal, budget)
}

/// A run that passes a state for each of `model`'s states in `way`, and goes on until a step
/// `is_goal`. Each leg is a few steps long, so this is quick however large the cluster is.
pub(super) fn along(
    model: &Reduced,
    way: impl IntoIterator<Item = State>,
    is_goal: impl Fn(&State, &Edge) -> bool,
    budget: &Budget,
) -> Option<Run> {
    let mut run = Run::new(model.protocol());
    for next in way {
        let is_there = |state| model.representative(state) == next;
        if !is_there(*run.last_state()) {
            run = shortest_in(model.space.after(run), |_, edge| is_there(edge.to), budget)?;
        }
    }
    shortest_in(model.space.after(run), is_goal, budget)
}
