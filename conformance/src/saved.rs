//! Replays one saved trace, as it stands.

use skewgate_model::{InputError, Property, Protocol, Run, State, Step};

use crate::replay::{Halt, NewTarget, Replayer, Rig};
use crate::report::Report;
use crate::target::{Aspect, Feature, Level};
use crate::{operations, support};

/// What the target must be asked to do, or why it cannot follow `run`.
pub(crate) fn script(rig: &Rig, run: &Run) -> Result<Vec<Step>, InputError> {
    let script = match rig.declaration.level {
        Level::Steps => run.events().iter().map(|it| it.step).collect(),
        Level::Operations => operations::without_race(rig, run)?,
    };
    for (number, event) in (1..).zip(run.events()) {
        let step = (&event.before, event.step, &event.after);
        let Some(feature) = support::lacking(rig.declaration, rig.protocol, step) else {
            continue;
        };
        if rig.declaration.level == Level::Steps || operations::FEATURES.contains(&feature) {
            return Err(unsupported(rig, number, event.step, feature));
        }
    }
    Ok(script)
}

fn unsupported(rig: &Rig, number: usize, step: Step, feature: Feature) -> InputError {
    InputError::new(
        format!(
            "step {number} of the trace, {}, needs `{feature}`, which {} does not support",
            rig.protocol.label(step),
            rig.declaration.name
        ),
        "replay it on a target that does, or make a trace from a spec that has no such step",
    )
}

pub(crate) fn replay<'a>(
    rig: &'a Rig<'a>,
    new_target: NewTarget<'a>,
    (run, script): (&Run, &[Step]),
    report: &mut Report,
) -> Result<(), Halt> {
    let probes_in = |steps: &[Step]| {
        steps
            .iter()
            .filter(|it| matches!(it, Step::Probe(_)))
            .count()
    };
    report.transitions_total = Some(script.len() - probes_in(script));
    report.design_violates = violated_in(rig.protocol, run);

    let replayed = Replayer::new(rig, new_target)?.replay(script)?;
    let scenario = replayed.scenario(1);
    let passed = scenario.passed();
    (report.traces, report.steps) = (1, replayed.taken);
    report.probes = probes_in(&script[..passed]);
    report.transitions_covered = passed - report.probes;
    report.scenarios.push(scenario);
    report.warn_of_late_bump(replayed.tested.late_bump);
    let is_counterexample = run.loop_start().is_some() || !report.design_violates.is_empty();
    report.confirmed = is_counterexample.then_some(false);
    match replayed.result {
        // The target may have settled in another way that the model allows, and so broken nothing.
        Ok(fitting) => {
            let is_seen = |&it: &Property| fitting.iter().all(|run| shows(rig, run, it));
            report.design_violates.retain(is_seen);
            let is_shown = match run.loop_start() {
                Some(_) => fitting.iter().all(|it| it.last_state() == run.last_state()),
                None => !report.design_violates.is_empty(),
            };
            let is_whole = replayed.taken == script.len() && replayed.taken > 0;
            report.confirmed = is_counterexample.then_some(is_shown && is_whole);
        }
        Err(mismatch) => report.divergences.push(mismatch.into_divergence(1)),
    }
    Ok(())
}

/// Whether a target that fitted `run` wherever it was compared has itself broken `property`.
fn shows(rig: &Rig, run: &Run, property: Property) -> bool {
    let (protocol, target) = (rig.protocol, rig.declaration);
    let is_compared =
        |state: &State| target.level == Level::Steps || operations::is_observed(protocol, state);
    let is_of_records = matches!(property, Property::NobodyStranded | Property::BoundedSkew);
    // A target that does not show who belongs may have dropped a member that is down.
    let is_visible = |state: &State| {
        let mut retained = state.members().filter(|&it| state.is_retained(it));
        !is_of_records
            || target.observes(Aspect::Membership)
            || retained.all(|member| state.running(member).is_some())
    };
    let states = || run.events().iter().map(|it| &it.after);
    let mut broken = (0..)
        .zip(states())
        .filter(|(_, it)| protocol.violates(it, property));
    broken.any(|(index, state)| {
        let seen = states().skip(index).find(|it| is_compared(it));
        seen.is_some_and(|seen| match property {
            // This one marks a step, and what shows afterwards is the version.
            Property::NoUnaskedDowngrade => seen.cluster_version() == state.cluster_version(),
            _ => protocol.violates(seen, property) && is_visible(seen),
        })
    })
}

/// The safety properties that some state of `run` breaks.
pub(crate) fn violated_in(protocol: &Protocol, run: &Run) -> Vec<Property> {
    let is_broken = |&property: &Property| {
        let mut events = run.events().iter();
        events.any(|it| protocol.violates(&it.after, property))
    };
    Property::ALL.iter().copied().filter(is_broken).collect()
}
