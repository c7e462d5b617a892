//! The level of steps: the target holds its proposals, and every transition is taken.

mod cover;
mod governor;
mod replay;
mod transitions;

pub(crate) use cover::Cover;
pub(crate) use replay::Steps;
pub(crate) use transitions::Transitions;

use crate::replay::batch::Batch;
use crate::replay::options::Options;
use crate::replay::record::Report;
use crate::replay::{Forcing, Halt, NewTarget, ReplayContext, never, soak};
use skewgate_model::{Budget, Graph, Limit, Probe, Protocol, StateSpace, Step};

/// How many of the graph's shortest runs are tried in the hope of a shorter divergence. Any target
/// but the reference may take a thousand times as long over each.
const SHORT_RUNS_TRIED: usize = 5_000;
const SHORT_RUNS_TRIED_ON_THE_REFERENCE: usize = 100_000;

/// This level stops each member, and takes the governor's steps, for itself.
fn is_for_steps(probe: &Step) -> bool {
    !matches!(probe, Step::Probe(Probe::RestartAll | Probe::Wake))
}

/// How many transitions the spec has, whether or not a target can take them.
fn transitions_of(protocol: &Protocol, budget: &Budget) -> Result<usize, Limit> {
    let space = StateSpace::smallest(protocol.clone(), true);
    let graph = Graph::explore(space, budget, |_, _, _, _| {});
    graph.limit_hit().map_or(Ok(graph.transitions()), Err)
}

pub(crate) fn cover<'a>(
    context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    options: &Options,
    report: &mut Report,
) -> Result<(), Halt> {
    let planning = &context.pace.allowance.bound(context.budget, 1);
    let transitions = Transitions::explore(context.protocol, context.declaration, planning)?;
    let supported = transitions.counts();
    let total = match transitions.features_lacking()[..] {
        [] => supported.transitions,
        _ => transitions_of(context.protocol, planning)?,
    };
    report.transitions_total = Some(total);
    report.transitions_supported = supported.transitions;
    report.variants_supported = supported.variants;
    report.skipped = total - supported.transitions + transitions.probes_skipped();
    report.skipped_for = transitions.features_lacking();

    if let Some(duration) = options.soak {
        let mut batch = Batch::new(context, new_target);
        soak::soak(&mut batch, options, duration, report);
        return batch.report(options, report, |shrinker| context.driver.shrink(shrinker));
    }
    let paths = options.select(Cover::new(&transitions, context.budget));
    let mut batch = Batch::new(context, new_target);
    batch.replay(
        options,
        paths,
        |it| (transitions.script(it), Forcing::default()),
        &never,
    );
    let passed = batch
        .finished
        .iter()
        .map(|it| &it.path[..it.scenario.passed()]);
    let covered = transitions.coverage(passed);
    report.transitions_covered = covered.transitions;
    (report.variants, report.probes) = (covered.variants, covered.probes);

    let tries = match context.declaration.is_quick {
        true => SHORT_RUNS_TRIED_ON_THE_REFERENCE,
        false => SHORT_RUNS_TRIED,
    };
    batch.report(options, report, |shrinker| {
        context.driver.shrink(shrinker)?;
        shrinker.try_each(transitions.shortest_scripts().take(tries))
    })
}
