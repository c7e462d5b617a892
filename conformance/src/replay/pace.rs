//! How long to wait for a target: what it declares, corrected by what it is seen to do.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use skewgate_model::Step;

use crate::target::Declaration;

/// Until one bump has failed to come, each gets this long, so that a slow governor is not blamed.
pub(crate) const GRACE: Duration = Duration::from_secs(5);
/// The same, for a target that may have no governor but `settle`.
const GRACE_IF_UNTIMED: Duration = Duration::from_millis(200);

/// What a pass rests on. One that was earned on other terms is unproven.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Terms {
    pub(crate) quiet: Duration,
    /// Whether a move that needs forcing is a divergence. It is not for a target that declares no
    /// time and has never moved by itself, since there `settle` is all the governor that it has.
    pub(crate) must_wake: bool,
}

struct Learnt {
    terms: Terms,
    patience: Duration,
    has_had_grace: bool,
    has_forced: bool,
    /// A script whose last move came by itself, but after the quiet period, and how long it took.
    slow_move: Option<(Vec<Step>, Duration)>,
}

/// Shared by all of a run's clusters.
pub(crate) struct Pace(Mutex<Learnt>);

impl Pace {
    pub(crate) fn new(declaration: &Declaration) -> Self {
        Self(Mutex::new(Learnt {
            terms: Terms {
                quiet: declaration.quiet,
                must_wake: declaration.is_timed(),
            },
            patience: declaration.patience(),
            has_had_grace: false,
            has_forced: false,
            slow_move: None,
        }))
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn terms(&self) -> Terms {
        self.learnt().terms
    }

    /// How long to wait for a state that the model allows.
    pub(crate) fn patience(&self) -> Duration {
        self.learnt().patience
    }

    /// How long to wait for a move that is due.
    pub(crate) fn patience_for_a_move(&self) -> Duration {
        let learnt = self.learnt();
        learnt.patience.max(match learnt.terms.must_wake {
            _ if learnt.has_had_grace => Duration::ZERO,
            true => GRACE,
            false => GRACE_IF_UNTIMED,
        })
    }

    /// A move that was due did not come by itself. `is_plain` if it follows a start, the one event
    /// that surely wakes any governor that runs by itself.
    pub(crate) fn note_no_move(&self, is_plain: bool) {
        let mut learnt = self.learnt();
        learnt.has_had_grace |= is_plain || learnt.terms.must_wake;
        learnt.has_forced = true;
    }

    /// A move that was due came by itself.
    pub(crate) fn note_move(&self, took: Duration) {
        let mut learnt = self.learnt();
        learnt.has_had_grace &= learnt.terms.must_wake;
        learnt.terms.must_wake = true;
        learnt.patience = learnt.patience.max(took * 3);
    }

    /// A move came after the target seemed settled, so a wrong one as slow would have been missed.
    pub(crate) fn lengthen(&self, took: Duration) {
        if took > self.terms().quiet {
            self.lengthen_to(Duration::from_millis(2 * (took.as_millis() as u64 + 1)));
        }
    }

    pub(crate) fn lengthen_to(&self, quiet: Duration) {
        let mut learnt = self.learnt();
        if quiet > learnt.terms.quiet {
            learnt.terms.quiet = quiet;
            learnt.patience = learnt.patience.max(learnt.terms.quiet * 5);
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

    /// Whether moves were forced and that was let pass, so that no wake-up has been tested.
    pub(crate) fn has_excused_sleep(&self) -> bool {
        let learnt = self.learnt();
        learnt.has_forced && !learnt.terms.must_wake
    }
}
