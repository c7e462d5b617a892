//! The level of steps: the target holds its proposals, and every transition is taken.

mod cover;
mod replay;
mod transitions;

pub(crate) use cover::Cover;
pub(crate) use replay::{next_state, replay};
pub(crate) use transitions::Transitions;

use crate::batch::Batch;
use crate::options::Options;
use crate::reference;
use crate::replay::{Halt, NewTarget, Rig};
use crate::report::Report;

/// How many of the graph's shortest runs are tried in the hope of a shorter divergence. Any target
/// but the reference may take a thousand times as long over each.
const SHORT_RUNS_TRIED: usize = 5_000;
const SHORT_RUNS_TRIED_ON_THE_REFERENCE: usize = 100_000;

/// `total` is how many transitions the spec has, whether or not the target can take them.
pub(crate) fn cover<'a>(
    rig: &'a Rig<'a>,
    new_target: NewTarget<'a>,
    options: &Options,
    total: usize,
    report: &mut Report,
) -> Result<(), Halt> {
    let transitions = Transitions::explore(rig.protocol, rig.declaration, rig.budget)?;
    report.transitions_total = Some(total);
    let supported = transitions.counts();
    report.transitions_supported = supported.transitions;
    report.variants_supported = supported.variants;
    report.skipped = total - supported.transitions + transitions.probes_skipped();
    report.skipped_for = transitions.features_lacking();

    let paths = options.select(Cover::new(&transitions, rig.budget));
    let mut batch = Batch::new(rig, new_target);
    batch.replay(options, paths, |it| transitions.script(it));
    let passed = batch
        .finished
        .iter()
        .map(|it| &it.path[..it.scenario.passed()]);
    let covered = transitions.coverage(passed);
    report.transitions_covered = covered.transitions;
    (report.variants, report.probes) = (covered.variants, covered.probes);

    let tries = match rig.declaration.name() {
        reference::NAME => SHORT_RUNS_TRIED_ON_THE_REFERENCE,
        _ => SHORT_RUNS_TRIED,
    };
    batch.report(report, |shrinker| {
        while shrinker.drop_stretches()? || shrinker.drop_a_pair()? {}
        shrinker.try_each(transitions.shortest_scripts().take(tries))
    })
}
