//! Replays one saved trace, as it stands.

use skewgate_model::{Concern, InputError, Property, Run, State, Step, Trace};

use crate::levels::operations::{self, violated_in};
use crate::replay::proof::{proven, replay_and_time};
use crate::replay::record::Report;
use crate::replay::{Forcing, Halt, NewTarget, ReplayContext, Replayer, support};
use crate::target::{Aspect, Feature, Level};

/// What the target must be asked to do, or why it cannot follow `trace`.
pub(crate) fn script(context: &ReplayContext, trace: &Trace) -> Result<Vec<Step>, InputError> {
    let run = &trace.run;
    let script = match context.declaration.level {
        Level::Steps => run.events().iter().map(|it| it.step).collect(),
        Level::Operations => operations::without_race(context, trace)?,
    };
    require_features(context, run, "the trace")?;
    Ok(script)
}

/// `whole` says what `run` is.
pub(super) fn require_features(
    context: &ReplayContext,
    run: &Run,
    whole: &str,
) -> Result<(), InputError> {
    for (number, event) in (1..).zip(run.events()) {
        let step = (&event.before, event.step, &event.after);
        let Some(feature) = support::lacking(context.declaration, context.protocol, step) else {
            continue;
        };
        if context.declaration.level == Level::Steps || operations::FEATURES.contains(&feature) {
            return Err(InputError::new(
                format!(
                    "step {number} of {whole}, {}, needs `{feature}`, which {} does not support",
                    context.protocol.label(event.step),
                    context.declaration.name
                ),
                "use a target that does, or a spec that has no such step",
            ));
        }
    }
    Ok(())
}

pub(crate) fn replay<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    (trace, script): (&Trace, &[Step]),
    report: &mut Report,
) -> Result<(), Halt> {
    let run = &trace.run;
    let probes_in = |steps: &[Step]| steps.iter().filter(|it| it.is_probe()).count();
    report.transitions_total = Some(script.len() - probes_in(script));
    report.design_violates = violated_in(context.protocol, run);

    // It does not say how the governor was forced when it diverged, so each way is tried.
    let target = context.declaration;
    let is_unsure = trace.observed.is_some()
        && target.level == Level::Operations
        && target.supports(Feature::Settle);
    let (earlier, last) = match is_unsure {
        true => (&[Forcing::IfStuck, Forcing::Always][..], Forcing::AtOnce),
        false => (&[][..], Forcing::Always),
    };
    let replayed = proven(context, |is_void| {
        let mut replayer = Replayer::new(context, new_target);
        for &forcing in earlier {
            replayer.forcing = forcing;
            let replayed = replay_and_time(&mut replayer, script, is_void)?;
            if replayed.result.is_err() {
                return Ok(replayed);
            }
        }
        replayer.forcing = last;
        replay_and_time(&mut replayer, script, is_void)
    })?;
    let scenario = replayed.scenario(1);
    let passed = scenario.passed();
    (report.traces, report.steps) = (1, replayed.taken);
    report.probes = probes_in(&script[..passed]);
    report.transitions_covered = passed - report.probes;
    report.scenarios.push(scenario);
    let is_counterexample = run.loop_start().is_some() || !report.design_violates.is_empty();
    report.confirmed = is_counterexample.then_some(false);
    match replayed.result {
        // The target may have settled in another way that the model allows, and so broken nothing.
        Ok(fitting) => {
            report
                .design_violates
                .retain(|&it| is_seen(context, &fitting, it));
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

/// Whether the target has broken `property`, whichever of the `fitting` runs it took.
pub(super) fn is_seen(context: &ReplayContext, fitting: &[Run], property: Property) -> bool {
    !fitting.is_empty() && fitting.iter().all(|run| shows(context, run, property))
}

/// Whether a target that fitted `run` wherever it was compared has itself broken `property`.
fn shows(context: &ReplayContext, run: &Run, property: Property) -> bool {
    let (protocol, target) = (context.protocol, context.declaration);
    let is_compared =
        |state: &State| target.level == Level::Steps || operations::is_observed(protocol, state);
    // A target that does not show who belongs may have dropped a member that is down.
    let is_visible = |state: &State| {
        let mut retained = state.members().filter(|&it| state.is_retained(it));
        target.observes(Aspect::Membership)
            || retained.all(|member| state.running(member).is_some())
    };
    let states = || run.events().iter().map(|it| &it.after);
    let mut broken = (0..)
        .zip(states())
        .filter(|(_, it)| protocol.violates(it, property));
    broken.any(|(index, state)| {
        let seen = states().skip(index).find(|it| is_compared(it));
        seen.is_some_and(|seen| match property.concern() {
            Some(Concern::Processes) => protocol.violates(seen, property),
            Some(Concern::Records | Concern::Data) => {
                protocol.violates(seen, property)
                    && is_visible(seen)
                    && target.could_show(protocol, seen, property)
            }
            // It marks a step, and what shows afterwards is the version.
            Some(Concern::ClusterVersion) => seen.cluster_version() == state.cluster_version(),
            // No look shows what a disk would accept.
            Some(Concern::Disks) | None => false,
        })
    })
}
