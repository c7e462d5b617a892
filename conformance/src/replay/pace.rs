//! How long to wait for a target: what it declares, corrected by what it is seen to do.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::replay::allowance::{Allowance, Work};
use crate::target::Declaration;

/// Until one bump has failed to come, each gets this long, so that a slow governor is not blamed.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

struct Learnt {
    /// A pass that was earned with a shorter one is unproven.
    quiet: Duration,
    patience: Duration,
    has_had_grace: bool,
    /// Of the moves that came by themselves, but after the quiet period, and were timed again.
    slowest_move: Duration,
    /// The length of the script that is still to be replayed for that.
    steps_owed: Option<usize>,
}

/// Shared by all of a run's clusters.
pub(crate) struct Pace {
    learnt: Mutex<Learnt>,
    pub(crate) allowance: Allowance,
}

impl Pace {
    /// `time` is for the whole run, from now.
    pub(crate) fn new(declaration: &Declaration, time: Option<Duration>) -> Self {
        Self {
            learnt: Mutex::new(Learnt {
                quiet: declaration.quiet,
                patience: declaration.patience(),
                has_had_grace: false,
                slowest_move: Duration::ZERO,
                steps_owed: None,
            }),
            allowance: Allowance::new(time),
        }
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn quiet(&self) -> Duration {
        self.learnt().quiet
    }

    /// Whether `work` fits into the run's time, with the replay that a slow move still calls for.
    pub(crate) fn has_time_to_explore(&self, work: Work) -> bool {
        let owed = || self.learnt().steps_owed.map(Work::Scenario);
        self.allowance.has_time_to_explore(|| [Some(work), owed()])
    }

    /// How long to wait for a state that the model allows.
    pub(crate) fn patience(&self) -> Duration {
        self.learnt().patience
    }

    /// How long to wait for a move that is due.
    pub(crate) fn patience_for_a_move(&self) -> Duration {
        let learnt = self.learnt();
        match learnt.has_had_grace {
            true => learnt.patience,
            false => learnt.patience.max(GRACE),
        }
    }

    /// A move that was due did not come by itself.
    pub(crate) fn note_no_move(&self) {
        self.learnt().has_had_grace = true;
    }

    /// A move that was due came by itself.
    pub(crate) fn note_move(&self, took: Duration) {
        let mut learnt = self.learnt();
        learnt.patience = learnt.patience.max(took * 3);
    }

    /// A move came after the target seemed settled, so a wrong one as slow would have been missed.
    pub(crate) fn lengthen(&self, took: Duration) {
        if took > self.quiet() {
            self.lengthen_to(Duration::from_millis(2 * (took.as_millis() as u64 + 1)));
        }
    }

    pub(crate) fn lengthen_to(&self, quiet: Duration) {
        let mut learnt = self.learnt();
        if quiet > learnt.quiet {
            learnt.quiet = quiet;
            learnt.patience = learnt.patience.max(learnt.quiet * 5);
        }
    }

    /// As for [`Self::lengthen`], but a forced pass may yet prove quicker. Says whether that is to
    /// be timed, which it is for the first such move and for any that is far slower.
    pub(crate) fn note_slow_move(&self, steps: usize, took: Duration) -> bool {
        let mut learnt = self.learnt();
        let is_new = took > learnt.slowest_move * 2;
        if is_new {
            (learnt.slowest_move, learnt.steps_owed) = (took, Some(steps));
        }
        is_new
    }

    pub(crate) fn note_timed(&self) {
        self.learnt().steps_owed = None;
    }
}
