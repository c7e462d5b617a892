//! Looks for counterexamples that a real system can be made to follow.

use skewgate_model::{Act, Event, Limit, Property, Protocol, RestrictedSearch, Run, Step};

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
    // A run is marked once something has been held in it.
    let (mut runs, mut found) = (RestrictedSearch::<bool>::new(protocol), Vec::new());
    while let Some((id, before, had_held)) = runs.take_next()
        && (id as usize) < MOST_STATES
        && !open.is_empty()
    {
        context.budget.spent().map_or(Ok(()), Err)?;
        let work = protocol.enabled_work(&before);
        protocol.for_each_distinct_event(&before, |event| {
            let Some(has_held) = holds_any(context, event, &work, holds).map(|it| it || had_held)
            else {
                return;
            };
            open.retain(|&property| {
                let is_new = protocol.violates(&event.after, property)
                    && !protocol.violates(&before, property);
                let run = (is_new && has_held != holds.is_empty()).then(|| runs.run(id));
                let run = run.and_then(|mut it| it.take(protocol, event.step).then_some(it));
                let run = run.filter(|it| Schedule::of(protocol, it, &[property]).is_ok());
                let run = run.filter(|it| !has_held || !violates_unforced(protocol, it, property));
                run.map(|it| found.push((property, it))).is_none()
            });
            runs.extend(id, event, has_held);
        });
    }
    Ok(found)
}

/// Whether something is held during `event`, if that can be had with `holds`.
fn holds_any(
    context: &ReplayContext,
    event: &Event,
    work: &[Step],
    holds: &[Feature],
) -> Option<bool> {
    let (protocol, edge) = (context.protocol, (&event.before, event.step, &event.after));
    let is_operation = matches!(event.step.act(), Act::Operation(_));
    if event.refusal.is_some()
        || (is_operation && support::lacking(context.declaration, protocol, edge).is_some())
    {
        return None;
    }
    let needed = holds_for(protocol, edge, work).ok()?;
    let is_allowed = needed.iter().all(|it| holds.contains(&it.feature()));
    is_allowed.then_some(!needed.is_empty())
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
