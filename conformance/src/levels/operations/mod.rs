//! The level of operations: the target is only started, stopped and operated, and left to settle.

mod event;
mod glimpse;
mod kind;
mod plan;
mod race;
mod replay;
mod rewrite;
mod settling;
mod shrink;
mod watch;

use std::collections::BTreeSet;

#[cfg(feature = "suite")]
pub(crate) use event::Event;
use kind::Sorter;
use plan::Kinds;
pub(crate) use plan::{Plan, widened};
pub(crate) use race::{violated_in, without_race};
pub(crate) use replay::Operations;
#[cfg(feature = "suite")]
pub(crate) use rewrite::settled_run;
pub(crate) use settling::is_observed;

use crate::replay::batch::{Batch, Script};
use crate::replay::options::{Options, Shard};
use crate::replay::record::{Kind, Report};
use crate::replay::{Halt, IsOver, NewTarget, ReplayContext, soak};
use crate::target::Feature;

/// The features that an operation can need.
pub(crate) const FEATURES: [Feature; 7] = [
    Feature::Expel,
    Feature::ExpelLast,
    Feature::Pin,
    Feature::Flag,
    Feature::Bump,
    Feature::MissedFall,
    Feature::RestartAll,
];

/// How many other outcomes' shortest scripts are tried in the hope of a shorter divergence. Each
/// takes a new cluster.
const SHORT_SCRIPTS_TRIED: usize = 20;

/// How many times the suite plans again, to get round divergences.
const DETOURS: usize = 8;

pub(crate) fn cover<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    options: &Options,
    report: &mut Report,
) -> Result<(), Halt> {
    let plan = Plan::new(context, &report.spec, options.seed)?;
    let shortest = plan.shortest();
    report.transitions_total = plan.knows_every_kind().then(|| plan.kinds().len());
    report.transitions_supported = shortest.len();
    report.skipped = plan.kinds().len() - shortest.len();
    if report.skipped > 0 {
        report.skipped_for = plan.features_lacking();
    }

    let mut batch = Batch::new(context, new_target);
    let first: Vec<_> = options.select(plan.scenarios.iter().cloned()).collect();
    report.is_sample =
        options.soak.is_some() || !plan.knows_every_kind() || first.len() < plan.scenarios.len();
    match options.soak {
        Some(duration) => soak::soak(&mut batch, options, duration, report),
        None => batch.until_proven(|batch, is_void| {
            replay_rounds(batch, &plan, first.clone(), options, is_void)
        }),
    }

    // What was seen counts, not what was planned: the model may allow several outcomes.
    let tested = || batch.finished.iter().map(|it| &it.tested);
    let seen: BTreeSet<&Kind> = tested().flat_map(|it| &it.passed).collect();
    let covered = || {
        shortest
            .iter()
            .map(|it| it.0)
            .filter(|it| seen.contains(it))
    };
    report.transitions_covered = covered().count();
    report.probes = covered().filter(|it| it.is_probe).count();
    let entry = |it: &Kind| (it.to_string(), covered().any(|own| own == it));
    report.kinds = plan.kinds().iter().map(entry).collect();
    report.kinds.sort();
    tested().for_each(|it| report.history.add(&it.history));

    let sorter = Sorter::new(context.protocol, context.declaration);
    batch.report(options, report, |shrinker| {
        let diverging = sorter.last_in(&shrinker.best().run);
        let scripts_of = |is_wanted: fn(&Kind, &Kind) -> bool| {
            let wanted = |(kind, _): &&(&Kind, _)| diverging.iter().any(|it| is_wanted(kind, it));
            let paths = shortest.iter().filter(wanted).take(SHORT_SCRIPTS_TRIED);
            paths.map(|(_, path)| plan.script(path)).collect::<Vec<_>>()
        };
        shrinker.try_each(scripts_of(Kind::eq).into_iter())?;
        context.driver.shrink(shrinker)?;
        let length = shrinker.len();
        shrinker.try_each(scripts_of(Kind::ends_like).into_iter())?;
        match shrinker.len() < length {
            true => context.driver.shrink(shrinker),
            false => Ok(()),
        }
    })
}

/// A divergence ends its scenario, and would hide any other fault. So unless the run is only a
/// sample, the outcomes that are left are planned again, round those that have diverged.
fn replay_rounds(
    batch: &mut Batch<Script>,
    plan: &Plan,
    mut round: Vec<(usize, Script)>,
    options: &Options,
    is_void: IsOver,
) {
    let is_sample =
        options.max_traces.is_some() || options.shard.is_some_and(|it| it != Shard::WHOLE);
    let mut numbers = plan.scenarios.len() + 1..;
    let (mut avoided, mut progress) = (Kinds::new(), (0, 0));
    for _ in 0..=DETOURS {
        options
            .budget
            .report(0, round.iter().map(|(_, it)| it.0.len()).sum());
        batch.replay(options, round.into_iter(), Script::clone, is_void);

        let tested = || batch.finished.iter().map(|it| &it.tested);
        avoided.extend(plan.numbers(|kind| tested().any(|it| it.diverged.as_ref() == Some(kind))));
        let left = plan.numbers(|kind| !tested().any(|it| it.passed.contains(kind)));
        let is_stuck = std::mem::replace(&mut progress, (left.len(), avoided.len())) == progress;
        let (is_out_of_time, _) = batch.context.pace.allowance.what_was_cut();
        if is_stuck || batch.has_halted() || is_sample || is_out_of_time || is_void() {
            return;
        }
        let scripts = plan.reaching(left, &avoided, options.seed).into_iter();
        round = scripts
            .zip(&mut numbers)
            .map(|(script, number)| (number, script))
            .collect();
    }
}
