//! The time that a run is allowed, and whether more work fits in it at the target's own speed.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skewgate_model::Budget;

/// Time is kept for this many, since on a slow target half of what is left may allow only a few.
const TRIES_AT_SHRINKING: u32 = 20;

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Step,
    /// A new cluster, and this many steps on it.
    Scenario(usize),
}

#[derive(Default)]
struct Measured {
    /// To boot and to shut down.
    slowest_cluster: Duration,
    slowest_step: Duration,
    in_steps: Duration,
    steps: u32,
    /// Set by the first divergence, which leaves half of the rest or more for shrinking.
    exploring_ends: Option<Instant>,
    was_exploring_cut: bool,
    was_shrinking_cut: bool,
}

impl Measured {
    /// The last step is taken to be a slow one.
    fn time_for(&self, work: Work) -> Duration {
        let mean = self.in_steps / self.steps.max(1);
        self.slowest_step
            + match work {
                Work::Step => Duration::ZERO,
                Work::Scenario(steps) => self.slowest_cluster + mean * steps as u32,
            }
    }
}

pub(crate) struct Allowance {
    ends: Option<Instant>,
    measured: Mutex<Measured>,
}

impl Allowance {
    pub(super) fn new(time: Option<Duration>) -> Self {
        Self {
            ends: time.and_then(|it| Instant::now().checked_add(it)),
            measured: Mutex::default(),
        }
    }

    /// With no limit, nothing is measured.
    fn measured(&self) -> Option<(MutexGuard<'_, Measured>, Instant)> {
        let ends = self.ends?;
        Some((
            self.measured.lock().unwrap_or_else(PoisonError::into_inner),
            ends,
        ))
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.ends.is_some()
    }

    /// `budget`, for a search that may take one of so many `shares` of the time that is left.
    pub(crate) fn bound(&self, budget: &Budget, shares: u32) -> Budget {
        let left = |ends: Instant| ends.saturating_duration_since(Instant::now());
        let bounded = |ends| budget.clone().with_timeout_at_most(left(ends) / shares);
        self.ends.map_or_else(|| budget.clone(), bounded)
    }

    pub(crate) fn note_cluster(&self, took: Duration) {
        if let Some((mut measured, _)) = self.measured() {
            measured.slowest_cluster = measured.slowest_cluster.max(took);
        }
    }

    pub(crate) fn note_step(&self, took: Duration) {
        if let Some((mut measured, _)) = self.measured() {
            measured.slowest_step = measured.slowest_step.max(took);
            measured.in_steps += took;
            measured.steps = measured.steps.saturating_add(1);
        }
    }

    pub(crate) fn note_divergence(&self) {
        if let Some((mut measured, ends)) = self.measured() {
            let left = ends.saturating_duration_since(Instant::now());
            let kept = (left / 2).max(measured.time_for(Work::Scenario(0)) * TRIES_AT_SHRINKING);
            measured.exploring_ends.get_or_insert(ends - kept.min(left));
        }
    }

    pub(super) fn has_time_to_explore(&self, work: impl FnOnce() -> [Option<Work>; 2]) -> bool {
        self.measured().is_none_or(|(mut measured, ends)| {
            let needed = work().into_iter().flatten().map(|it| measured.time_for(it));
            let fits =
                Instant::now() + needed.sum::<Duration>() < measured.exploring_ends.unwrap_or(ends);
            measured.was_exploring_cut |= !fits;
            fits
        })
    }

    pub(crate) fn has_time_to_shrink(&self, work: Work) -> bool {
        self.measured().is_none_or(|(mut measured, ends)| {
            let fits = Instant::now() + measured.time_for(work) < ends;
            measured.was_shrinking_cut |= !fits;
            fits
        })
    }

    /// Whether some scenario, and whether some try at shrinking, was left out for want of time.
    pub(crate) fn what_was_cut(&self) -> (bool, bool) {
        let cut = self
            .measured()
            .map(|(it, _)| (it.was_exploring_cut, it.was_shrinking_cut));
        cut.unwrap_or_default()
    }
}
