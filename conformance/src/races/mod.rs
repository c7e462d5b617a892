//! Makes an unmodified system follow a counterexample, and says what it was seen to do.
//!
//! A check's counterexample is a shortest one, and often stops most of the cluster. So another is
//! looked for that a real system can follow: by operations, and by holding what is in flight.

mod evidence;
mod force;
mod record;
mod schedule;
mod search;

pub use record::{Race, RaceOutcome, RaceReport};
use schedule::Schedule;
use skewgate_model::{CheckOptions, Property, Run, check};

use crate::levels::operations::violated_in;
use crate::replay::{Halt, NewTarget, ReplayContext};

/// Tries each way to each safety violation of the spec's design.
pub(crate) fn of_the_spec<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    mut options: CheckOptions,
    report: &mut RaceReport,
) -> Result<(), Halt> {
    options.properties.retain(|it| !it.is_liveness());
    let verdicts = check(context.protocol.spec(), &options);
    let results = verdicts.properties.into_iter();
    let shortest: Vec<_> = results
        .filter_map(|it| Some((it.property, it.counterexample?)))
        .collect();
    report.design_violates = shortest.iter().map(|it| it.0).collect();
    verdicts.limit_hit.map_or(Ok(()), Err)?;

    let mut found = search::forceable(context, &report.design_violates)?;
    // Where there is no such run, the check's own shows what is missing.
    let lacking: Vec<_> = (shortest.into_iter())
        .filter(|it| found.iter().all(|own| own.0 != it.0))
        .collect();
    found.extend(lacking);
    let mut runs: Vec<(Vec<Property>, Run)> = Vec::new();
    for (property, run) in found {
        match runs.iter_mut().find(|it| it.1 == run) {
            Some((properties, _)) => properties.push(property),
            None => runs.push((vec![property], run)),
        }
    }
    for (done, (properties, run)) in runs.iter().enumerate() {
        context.budget.report(done, runs.len());
        report
            .races
            .push(attempt(context, new_target, properties, run)?);
    }
    Ok(())
}

/// Tries one saved run, as it stands.
pub(crate) fn of_a_run<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    run: &Run,
    report: &mut RaceReport,
) -> Result<(), Halt> {
    report.design_violates = violated_in(context.protocol, run);
    let mut properties = report.design_violates.clone();
    properties.retain(|&it| context.protocol.violates(run.last_state(), it));
    if !properties.is_empty() {
        report
            .races
            .push(attempt(context, new_target, &properties, run)?);
    }
    Ok(())
}

fn attempt<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    properties: &[Property],
    run: &Run,
) -> Result<Race, Halt> {
    let mut race = Race::new(properties, run);
    let could_show = |&it: &Property| {
        context
            .declaration
            .could_show(context.protocol, run.last_state(), it)
    };
    let schedule = match properties.iter().any(could_show) {
        true => Schedule::of(context.protocol, run, properties),
        false => Err("the target does not show its floor or its data format".to_owned()),
    };
    if let Ok(schedule) = &schedule {
        race.holds = schedule.features();
    }
    match schedule.and_then(|it| it.within_the_reach_of(context)) {
        Ok(schedule) => {
            race.holds = schedule.features();
            force::force(context, &mut *new_target(), &schedule, &mut race)?;
        }
        Err(missing) => race.outcome = RaceOutcome::CannotBeForced { missing },
    }
    Ok(race)
}
