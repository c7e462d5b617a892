//! Where a rollout that can no longer finish comes to rest.

use foldhash::HashSet;

use super::model::{Rollout, RolloutState};
use crate::protocol::{Protocol, Step};
use crate::rollout::is_mishap;
use crate::run::Run;

/// Far more than follow any state of a rollout that can be checked in minutes.
const MOST_STATES: usize = 4_000_000;

/// The furthest that the rollout gets from the end of `run` with no mishap, or `None` if it may finish.
pub(crate) fn dead_end(protocol: &Protocol, run: &Run) -> Option<RolloutState> {
    let model = &Rollout::reduced(protocol.clone(), true);
    let (runbook, mut seen) = (model.runbook(), HashSet::default());
    // Depth first, with the rollout's own moves on top, so that a finish is found early.
    let (mut pending, mut furthest) = (vec![model.end_of(run)], None);
    while let Some(state) = pending.pop() {
        let RolloutState {
            cluster, progress, ..
        } = &state;
        if runbook.has_finished(progress, cluster) || seen.len() > MOST_STATES {
            return None;
        }
        let (mut moves, mut work) = (0, 0);
        model.for_each_step(&state, |step, next| {
            if !is_mishap(step) {
                moves += usize::from(matches!(step, Step::Rollout(_)));
                work += usize::from(!matches!(step, Step::Start(..)));
                pending.extend(seen.insert(model.representative(next)).then_some(next));
            }
        });
        let binary = runbook.binary_of(progress.stage);
        let moved = cluster
            .members()
            .filter(|&it| binary.is_some() && progress.installed(it) == binary);
        let rank = (
            progress.stage,
            moved.count(),
            cluster.serving().count(),
            moves == 0,
            work == 0,
        );
        if furthest.as_ref().is_none_or(|(best, _)| rank > *best) {
            furthest = Some((rank, state));
        }
    }
    furthest.map(|(_, state)| state)
}
