//! The level of operations: the target is only started, stopped and operated, and left to settle.

mod kind;
mod plan;
mod race;
mod replay;
mod settled;
mod settling;
mod watch;

use std::collections::BTreeSet;

use kind::Sorter;
use plan::Kinds;
pub(crate) use plan::scenarios;
pub(crate) use race::{violated_in, without_race};
pub(crate) use replay::Operations;
use settled::EdgeId;
pub(crate) use settled::Settled;
pub(crate) use settling::is_observed;

use crate::replay::batch::Batch;
use crate::replay::options::{Options, Shard};
use crate::replay::record::{Kind, Report};
use crate::replay::{Halt, NewTarget, ReplayContext};
use crate::target::Feature;

/// The features that an operation can need.
pub(crate) const FEATURES: [Feature; 4] = [
    Feature::Expel,
    Feature::ExpelLast,
    Feature::Pin,
    Feature::Flag,
];

/// How many other kinds' shortest scripts are tried in the hope of a shorter divergence. Each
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
    let settled = Settled::explore(context.protocol, context.declaration, context.budget)?;
    let shortest = settled.shortest_paths();
    report.transitions_total = Some(settled.kinds().len());
    report.transitions_supported = shortest.len();
    report.skipped = settled.kinds().len() - shortest.len();
    if report.skipped > 0 {
        report.skipped_for = settled.features_lacking();
    }

    let mut batch = Batch::new(context, new_target);
    replay_rounds(&mut batch, &settled, options);
    let script = |path: &Vec<_>| settled.script(path);

    // What was seen counts, not what was planned: the model may allow several outcomes.
    let seen: BTreeSet<&Kind> = batch
        .finished
        .iter()
        .flat_map(|it| &it.tested.passed)
        .collect();
    let covered = || settled.kinds().iter().filter(|it| seen.contains(it));
    report.transitions_covered = covered().count();
    report.probes = covered().filter(|it| it.is_probe).count();
    let entry = |it: &Kind| (it.to_string(), seen.contains(it));
    report.kinds = settled.kinds().iter().map(entry).collect();
    report.kinds.sort();
    let late_bumps = batch.finished.iter().filter_map(|it| it.tested.late_bump);
    report.warn_of_late_bump(late_bumps.max());

    let sorter = Sorter::new(context.protocol, context.declaration);
    batch.report(report, |shrinker| {
        let Some(diverging) = sorter.last_in(&shrinker.best().run) else {
            return Ok(());
        };
        let scripts_of = |is_wanted: fn(&Kind, &Kind) -> bool| {
            let wanted = |(kind, _): &&(&Kind, _)| is_wanted(kind, &diverging);
            let paths = shortest.iter().filter(wanted).map(|(_, path)| path);
            paths
                .take(SHORT_SCRIPTS_TRIED)
                .map(script)
                .collect::<Vec<_>>()
        };
        shrinker.try_each(scripts_of(Kind::eq).into_iter())?;
        while shrinker.drop_stretches()? {}
        shrinker.try_each(scripts_of(Kind::ends_like).into_iter())
    })
}

/// A divergence ends its scenario, and would hide any other fault. So unless the number of traces
/// is limited, what is left is planned again, round the kinds that have diverged.
fn replay_rounds(batch: &mut Batch<Vec<EdgeId>>, settled: &Settled, options: &Options) {
    let mut round = scenarios(settled, options);
    let planned = settled.kinds_in(round.iter().map(|(_, path)| &path[..]));
    let shard = options.shard.unwrap_or(Shard::WHOLE);
    let mut numbers = shard.numbers().skip(round.len());
    let mut avoided = Kinds::new();
    for _ in 0..=DETOURS {
        options
            .budget
            .report(0, round.iter().map(|(_, path)| path.len()).sum());
        batch.replay(options, round.into_iter(), |path| settled.script(path));

        let number = |kind: &Kind| settled.kinds().iter().position(|it| it == kind);
        let tested = || batch.finished.iter().map(|it| &it.tested);
        let avoided_before = avoided.len();
        avoided.extend(tested().filter_map(|it| number(it.diverged.as_ref()?)));
        if avoided.len() == avoided_before || batch.has_halted() || options.max_traces.is_some() {
            return;
        }
        let passed: Kinds = tested()
            .flat_map(|it| &it.passed)
            .filter_map(number)
            .collect();
        let left = planned.iter().copied().filter(|it| !passed.contains(it));
        let paths = plan::plan(settled, left.collect(), &avoided, options.seed);
        round = paths
            .into_iter()
            .zip(&mut numbers)
            .map(|(path, number)| (number, path))
            .collect();
    }
}
