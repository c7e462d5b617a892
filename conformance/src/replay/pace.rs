//! How long to wait for a target: what it declares, corrected by what it is seen to do.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use skewgate_model::Step;

use crate::replay::allowance::{Allowance, Work};
use crate::target::Declaration;

/// Until one bump has failed to come, each gets this long, so that a slow governor is not blamed.
pub(crate) const GRACE: Duration = Duration::from_secs(5);

struct Learnt {
    /// A pass that was earned with a shorter one is unproven.
    quiet: Duration,
    patience: Duration,
    has_had_grace: bool,
    /// A script whose last move came by itself, but after the quiet period, and how long it took.
    slow_move: Option<(Vec<Step>, Duration)>,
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
                slow_move: None,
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
        let owed = || Some(Work::Scenario(self.learnt().slow_move.as_ref()?.0.len()));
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

    /// As for [`Self::lengthen`], but a forced pass may yet prove quicker. Keeps a short script
    /// from among the slowest.
    pub(crate) fn note_slow_move(&self, script: &[Step], took: Duration) {
        let mut learnt = self.learnt();
        let is_better = |(other, other_took): &(Vec<Step>, Duration)| {
            took > *other_took * 2 || (took * 2 > *other_took && script.len() < other.len())
        };
        if learnt.slow_move.as_ref().is_none_or(is_better) {
            learnt.slow_move = Some((script.to_vec(), took));
        }
    }

    pub(crate) fn take_slow_move(&self) -> Option<(Vec<Step>, Duration)> {
        self.learnt().slow_move.take()
    }
}
