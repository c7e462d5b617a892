//! Performs a spec's rollout on the target, and holds each observation to the model.

use std::time::Duration;

use skewgate_model::{Act, InputError, Property, Protocol, Rehearsal, Spec, Step};

use super::{check_design, context, reported, saved};
use crate::replay::batch::{Batch, Finished, Script};
use crate::replay::options::Options;
use crate::replay::pace::Pace;
use crate::replay::record::{Ending, Rehearsed, Report, Time};
use crate::replay::{Forcing, NewTarget, ReplayContext};
use crate::target::{Declaration, Level};

pub(super) fn run(
    spec: &Spec,
    options: &Options,
    declaration: &Declaration,
    new_target: NewTarget,
) -> Result<Report, InputError> {
    let design = Protocol::new(&spec.without_rollout());
    let pace = Pace::new(declaration, options.time_allowed);
    let for_shrinking = &context(&design, declaration, options, &pace);
    let context = &ReplayContext {
        keeps_quorum: false,
        is_rehearsal: true,
        ..*for_shrinking
    };
    let all = Rehearsal::all(spec)?;
    for rehearsal in &all {
        saved::require_features(context, &rehearsal.run, "the rehearsal")?;
    }
    let chosen = Vec::from_iter(options.select(all.iter()));
    let script = |it: &&Rehearsal| -> Script {
        (
            steps(context, it).map(|(_, step)| step).collect(),
            Forcing::Always,
        )
    };
    let length = |it: &Rehearsal| steps(context, it).count();
    Ok(reported(context, |report| {
        report.spec = spec.clone();
        report.transitions_supported = all.iter().map(length).sum();
        report.transitions_total = Some(report.transitions_supported);
        check_design(context, options, report)?;

        let new_target: NewTarget = &|| new_target();
        let mut batch = Batch::new(context, new_target);
        batch.until_proven(|batch, is_void| {
            options
                .budget
                .report(0, chosen.iter().map(|it| length(it.1)).sum());
            batch.replay(options, chosen.iter().copied(), script, is_void);
        });
        let finished = |number| {
            batch
                .finished
                .iter()
                .find(|it| it.scenario.number == number)
        };
        let rehearsed = |&(number, it): &_| rehearsed(context, (number, it), finished(number));
        report.rehearsals = chosen.iter().map(rehearsed).collect();
        report.transitions_covered = batch.finished.iter().map(|it| it.scenario.passed()).sum();
        // A shorter script that lost the quorum might hang for that reason alone.
        batch.context = for_shrinking;
        batch.report(options, report, |shrinker| context.driver.shrink(shrinker))
    }))
}

/// Those that the target is asked to take, each after its place in the run.
fn steps<'a>(
    context: &ReplayContext,
    rehearsal: &'a Rehearsal,
) -> impl Iterator<Item = (usize, Step)> + use<'a> {
    let takes_all = context.declaration.level == Level::Steps;
    let all = rehearsal.run.events().iter().map(|it| it.step).enumerate();
    all.filter(move |(_, it)| takes_all || matches!(it.act(), Act::Operation(_)))
}

fn rehearsed(
    context: &ReplayContext,
    (number, planned): (usize, &Rehearsal),
    finished: Option<&Finished<&Rehearsal>>,
) -> Rehearsed {
    let was_followed = |it: &Finished<_>| {
        it.scenario.steps == steps(context, planned).count()
            && it
                .fitting
                .iter()
                .all(|run| planned.ends_like(run.last_state()))
    };
    let ending = match finished {
        Some(it) if it.scenario.divergence.is_some() => Ending::Diverged,
        Some(it) if was_followed(it) && planned.violates.contains(&Property::RolloutFinishes) => {
            Ending::Stuck
        }
        Some(it) if was_followed(it) => Ending::Finished,
        Some(it) if it.was_stopped => Ending::OutOfTime,
        Some(_) => Ending::Elsewhere,
        None if context.pace.allowance.what_was_cut().0 => Ending::OutOfTime,
        None => Ending::Incomplete,
    };
    // The target may have come to the planned end by another way, and broken something else or nothing.
    let fitting = finished.map_or(&[][..], |it| &it.fitting);
    let is_shown = |it: &&Property| saved::is_seen(context, fitting, **it);
    let is_as_planned = matches!(ending, Ending::Finished | Ending::Stuck);
    let of_rollout = planned.violates.iter().filter(|_| is_as_planned);
    let violates = Property::ALL.iter().filter(is_shown).chain(of_rollout);
    Rehearsed {
        number,
        title: planned.title,
        times: by_part(
            context,
            planned,
            finished.map_or(&[], |it| &it.tested.times),
        ),
        ending,
        violates: violates.copied().collect(),
    }
}

/// A `wait` has no operation, so it gets the time in which the one before it settled.
fn by_part(
    context: &ReplayContext,
    rehearsal: &Rehearsal,
    times: &[Time],
) -> Vec<(String, Duration)> {
    let mut totals = Vec::<(String, Duration)>::new();
    let mut left = steps(context, rehearsal)
        .map(|(place, _)| place)
        .zip(times)
        .peekable();
    let first_untaken = steps(context, rehearsal)
        .nth(times.len())
        .map(|(place, _)| place);
    // The part that the latest operation was in, and how long that took to settle.
    let (mut latest, mut begins) = (None::<(usize, Duration)>, 0);
    for part in &rehearsal.parts {
        if first_untaken.is_some_and(|it| it < begins) {
            break;
        }
        // A step that a crash has cut in two has one total.
        let own = totals
            .iter()
            .position(|(name, _)| *name == part.name)
            .unwrap_or_else(|| {
                totals.push((part.name.clone(), Duration::ZERO));
                totals.len() - 1
            });
        if let Some((earlier, to_settle)) = latest.take_if(|_| part.only_waits) {
            totals[own].1 += to_settle;
            totals[earlier].1 -= to_settle;
        }
        while let Some((_, time)) = left.next_if(|(place, _)| *place < part.ends) {
            totals[own].1 += time.to_answer + time.to_settle;
            latest = Some((own, time.to_settle));
        }
        begins = part.ends;
    }
    totals
}
