//! Looks for counterexamples that a real system can be made to follow.

use skewgate_model::{Act, Limit, Property, Protocol, Run, State, StateSpace, Step, Tree};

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

/// Breadth first, over the model's own steps. With `holds`, a run counts only if it needs one.
fn search(
    context: &ReplayContext,
    holds: &[Feature],
    mut open: Vec<Property>,
) -> Result<Vec<(Property, Run)>, Limit> {
    let protocol = context.protocol;
    let space = StateSpace::smallest(protocol.clone(), true);
    // A node is a kind of state, and whether anything was held on the way. An edge has the real state.
    let initial = protocol.initial_state();
    let (mut tree, mut found) = (
        Tree::new([(space.representative(initial), false)]),
        Vec::new(),
    );
    while let Some((at, (_, had_held))) = tree.take_next()
        && tree.taken() <= MOST_STATES
        && !open.is_empty()
    {
        context.budget.spent().map_or(Ok(()), Err)?;
        let before = tree
            .way_back(at)
            .next()
            .map_or(initial, |&(_, (_, state))| state);
        let work = protocol.enabled_work(&before);
        for step in protocol.enabled_steps(&before) {
            let Some((state, holds_now)) = take(context, (&before, step), &work, holds) else {
                continue;
            };
            let has_held = had_held || holds_now;
            open.retain(|&property| {
                let is_new =
                    protocol.violates(&state, property) && !protocol.violates(&before, property);
                let steps = || {
                    tree.path_to(at)
                        .into_iter()
                        .map(|(step, _)| step)
                        .chain([step])
                };
                let run =
                    (is_new && has_held != holds.is_empty()).then(|| run_of(protocol, steps()));
                let run = run.filter(|it| Schedule::of(protocol, it, &[property]).is_ok());
                let run = run.filter(|it| !has_held || !violates_unforced(protocol, it, property));
                run.map(|it| found.push((property, it))).is_none()
            });
            tree.reach(at, (step, state), (space.representative(state), has_held));
        }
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

fn run_of(protocol: &Protocol, steps: impl Iterator<Item = Step>) -> Run {
    let mut run = Run::new(protocol);
    for step in steps {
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
