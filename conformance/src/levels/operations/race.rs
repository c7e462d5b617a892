//! Whether a saved run can be had without forcing a race.

use skewgate_model::{Act, Event, InputError, Property, Protocol, Run, State, Step, Trace};

use super::settling::{Settling, is_operation, settling};
use crate::replay::{ReplayContext, support};

/// The operations of `trace`, if letting the cluster settle after each can come to the same: the
/// same refusals, the same violations, and the state that its run would settle in.
pub(crate) fn without_race(
    context: &ReplayContext,
    trace: &Trace,
) -> Result<Vec<Step>, InputError> {
    let (protocol, run) = (context.protocol, &trace.run);
    let steps = run.events().iter().map(|it| it.step);
    let script: Vec<Step> = steps.filter(|&it| is_operation(it)).collect();
    // What the target lacks has an error of its own.
    let able = support::everything(context.declaration.level);
    let able = &ReplayContext {
        declaration: &able,
        ..*context
    };

    let mut unforced = vec![Run::new(protocol)];
    for &operation in &script {
        unforced = unforced
            .iter()
            .flat_map(|before| extended(able, before, operation))
            .collect();
        let mut ends = std::collections::HashSet::new();
        unforced.retain(|it| ends.insert((*it.last_state(), violated_in(protocol, it))));
    }

    // A stall or a loop is the finding itself, so there the cluster must settle just where it is.
    let ends: Vec<State> = match run.loop_start() {
        Some(_) => vec![*run.last_state()],
        None => Settling::of(protocol, *run.last_state()).states(),
    };
    let violated = violated_in(protocol, run);
    let is_alike = |other: &Run| {
        let also_violated = violated_in(protocol, other);
        ends.contains(other.last_state())
            && violated.iter().all(|it| also_violated.contains(it))
            && refusals(run).iter().all(|it| refusals(other).contains(it))
    };
    // A crash or a hang shows with no quorum.
    let can_be_seen = protocol.has_quorum(run.last_state()) || trace.observed.is_some();
    if !is_forced(run) && unforced.iter().any(is_alike) && can_be_seen {
        return Ok(script);
    }
    Err(explain(context, run))
}

fn extended(context: &ReplayContext, before: &Run, operation: Step) -> Vec<Run> {
    let outcomes = settling(context, before.last_state(), operation).map(|it| it.outcomes);
    let outcomes = outcomes.into_iter().flatten();
    outcomes
        .map(|it| it.after(context.protocol, before))
        .collect()
}

fn refusals(run: &Run) -> Vec<impl PartialEq + use<>> {
    let refused = |it: &Event| Some((it.step.member(), it.refusal?));
    run.events().iter().filter_map(refused).collect()
}

fn has_to_be_forced(step: Step) -> bool {
    matches!(step.act(), Act::Fault(_))
}

fn is_forced(run: &Run) -> bool {
    run.events().iter().any(|it| has_to_be_forced(it.step))
}

fn explain(context: &ReplayContext, run: &Run) -> InputError {
    let label = |step| context.protocol.label(step);
    let pending = |state: &State| context.protocol.enabled_work(state).first().copied();
    let race = |(number, event): (usize, &Event)| {
        let step = format!("step {number}, {}", label(event.step));
        if has_to_be_forced(event.step) {
            return Some(format!("{step}, takes a hold on the log"));
        }
        let overtaken = pending(&event.before).filter(|_| is_operation(event.step))?;
        Some(format!("{step}, must come before {}", label(overtaken)))
    };
    let (name, help) = (
        &context.declaration.name,
        "add --races to try to force it, or use a target at the level of steps",
    );
    let held_back = || {
        let last = pending(run.last_state()).filter(|_| run.loop_start().is_some())?;
        Some(format!("it ends with {} held back", label(last)))
    };
    match (1..).zip(run.events()).find_map(race).or_else(held_back) {
        Some(race) => InputError::new(
            format!("this trace needs a race, so it cannot be confirmed on {name}: {race}"),
            help,
        ),
        None => InputError::new(
            format!(
                "this trace leaves the cluster without a quorum, or would if a refused joiner had a vote, and there {name} cannot be observed"
            ),
            "make it again with more members, or replay it on a target at the level of steps",
        ),
    }
}

/// The safety properties that some state of `run` breaks.
pub(crate) fn violated_in(protocol: &Protocol, run: &Run) -> Vec<Property> {
    let is_broken = |&property: &Property| {
        let mut events = run.events().iter();
        events.any(|it| protocol.violates(&it.after, property))
    };
    Property::ALL.iter().copied().filter(is_broken).collect()
}
