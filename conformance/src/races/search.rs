//! Looks for counterexamples that a real system can be made to follow.

use std::collections::HashSet;

use skewgate_model::{Act, Limit, Property, Protocol, Run, State, StateSpace, Step};

use super::schedule::{Schedule, holds_for};
use crate::replay::{ReplayContext, support};
use crate::target::Feature::{self, HoldPlan, HoldRequest};

/// A search that has seen this many states gives up. Runs worth forcing are far nearer.
const MOST_STATES: usize = 300_000;

/// For each property, a shortest run that takes no race, one that holds only a bump, and one that
/// holds only requests; or with none of those, one that holds both. They do not depend on which
/// holds the target has, so that two targets get the same.
pub(super) fn forceable(
    context: &ReplayContext,
    properties: &[Property],
) -> Result<Vec<(Property, Run)>, Limit> {
    let mut found = Vec::new();
    for holds in [&[][..], &[HoldPlan], &[HoldRequest]] {
        found.extend(search(context, holds, properties.to_vec())?);
    }
    let mut left = properties.to_vec();
    left.retain(|&it| found.iter().all(|own: &(Property, _)| own.0 != it));
    found.extend(search(context, &[HoldPlan, HoldRequest], left)?);
    Ok(found)
}

struct Node {
    state: State,
    has_held: bool,
    /// The node before it, and the step from there.
    from: Option<(usize, Step)>,
}

/// Breadth first, over the model's own steps. With `holds`, a run counts only if it needs one.
fn search(
    context: &ReplayContext,
    holds: &[Feature],
    mut open: Vec<Property>,
) -> Result<Vec<(Property, Run)>, Limit> {
    let protocol = context.protocol;
    let space = StateSpace::smallest(protocol.clone(), true);
    let (state, has_held, from) = (protocol.initial_state(), false, None);
    let (mut nodes, mut seen, mut found) = (
        vec![Node {
            state,
            has_held,
            from,
        }],
        HashSet::new(),
        Vec::new(),
    );
    let mut at = 0;
    while at < nodes.len().min(MOST_STATES) && !open.is_empty() {
        context.budget.spent().map_or(Ok(()), Err)?;
        let (before, work) = (nodes[at].state, protocol.enabled_work(&nodes[at].state));
        for step in protocol.enabled_steps(&before) {
            let Some((state, holds_now)) = take(context, (&before, step), &work, holds) else {
                continue;
            };
            let (has_held, from) = (nodes[at].has_held || holds_now, Some((at, step)));
            open.retain(|&property| {
                let is_new =
                    protocol.violates(&state, property) && !protocol.violates(&before, property);
                let run = (is_new && has_held != holds.is_empty())
                    .then(|| run_to(protocol, &nodes, at, step));
                let run = run.filter(|it| Schedule::of(protocol, it, &[property]).is_ok());
                let run = run.filter(|it| !has_held || !violates_unforced(protocol, it, property));
                run.map(|it| found.push((property, it))).is_none()
            });
            if seen.insert((space.representative(state), has_held)) {
                nodes.push(Node {
                    state,
                    has_held,
                    from,
                });
            }
        }
        at += 1;
    }
    Ok(found)
}

/// Where `step` leads, and whether something is held meanwhile, if it can be had with `holds`.
fn take(
    context: &ReplayContext,
    (before, step): (&State, Step),
    work: &[Step],
    holds: &[Feature],
) -> Option<(State, bool)> {
    let protocol = context.protocol;
    let effect = protocol
        .step(before, step)
        .filter(|it| it.refusal.is_none())?;
    let edge = (before, step, &effect.state);
    let is_operation = matches!(step.act(), Act::Operation(_));
    if is_operation && support::lacking(context.declaration, protocol, edge).is_some() {
        return None;
    }
    let needed = holds_for(protocol, edge, work).ok()?;
    let is_allowed = needed.iter().all(|it| holds.contains(&it.feature()));
    is_allowed.then_some((effect.state, !needed.is_empty()))
}

fn run_to(protocol: &Protocol, nodes: &[Node], at: usize, last: Step) -> Run {
    let way_back = std::iter::successors(Some((at, last)), |&(at, _)| nodes[at].from);
    let mut run = Run::new(protocol);
    for (_, step) in Vec::from_iter(way_back).into_iter().rev() {
        assert!(run.take(protocol, step), "a search takes enabled steps");
    }
    run
}

/// Whether the operations of `run` break `property` even if the cluster settles after each. Its
/// holds are then beside the point.
fn violates_unforced(protocol: &Protocol, run: &Run, property: Property) -> bool {
    /// A governor may go to and fro for ever.
    const MOST_WORK: usize = 100;
    let mut unforced = Run::new(protocol);
    let steps = run.events().iter().map(|it| it.step);
    for operation in steps.filter(|it| matches!(it.act(), Act::Operation(_))) {
        let mut next = Some(operation);
        for _ in 0..MOST_WORK {
            if !next.is_some_and(|it| unforced.take(protocol, it)) {
                break;
            }
            next = protocol
                .enabled_work(unforced.last_state())
                .first()
                .copied();
        }
    }
    unforced
        .events()
        .iter()
        .any(|it| protocol.violates(&it.after, property))
}
