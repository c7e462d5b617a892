//! How far a search may go, and how it reports on the way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::memory::MemoryGuard;
use crate::names::named_enum;

named_enum! {
    /// Why a search stopped early.
    pub enum Limit {
        /// It found as many states as it was allowed.
        MaxStates = "max-states",
        /// It might have run out of memory had it gone on.
        MaxMemory = "max-memory",
        /// It ran out of time.
        Timeout = "timeout",
        /// [`Budget::cancel`] was called.
        Cancelled = "cancelled",
        /// Stateright and the exact set of states both finished, and did not agree.
        Disagreement = "disagreement",
    }
}

/// Limits on a search. Clones share one cancellation and one measure of progress.
///
/// By default the only limit is the memory that the machine, or the container, has free.
///
/// ```
/// use skewgate_model::{Budget, CheckOptions, Limit, Profile, Verdict, check};
///
/// let mut options = CheckOptions::default();
/// options.budget = Budget::default().with_max_states(100);
/// let report = check(&Profile::Reference.spec(), &options);
/// assert_eq!(report.limit_hit, Some(Limit::MaxStates));
/// assert!(report.with_verdict(Verdict::Holds).is_empty());
/// ```
#[derive(Clone, Debug, Default)]
pub struct Budget {
    max_states: Option<usize>,
    deadline: Option<Instant>,
    memory: Arc<MemoryGuard>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    cancelled: AtomicBool,
    done: AtomicUsize,
    known: AtomicUsize,
}

impl Budget {
    /// Stops a search that would need more than `count` distinct states.
    pub fn with_max_states(mut self, count: usize) -> Self {
        self.max_states = Some(count);
        self
    }

    /// Stops a search before the whole process could need more than `bytes`, whatever is free.
    pub fn with_max_memory(mut self, bytes: u64) -> Self {
        self.memory = Arc::new(MemoryGuard::new(Some(bytes)));
        self
    }

    /// The same limits, for a search that does not answer for the memory of those before it.
    pub(crate) fn for_another_search(&self) -> Self {
        Self {
            memory: Arc::new(MemoryGuard::new(self.memory.ceiling())),
            ..self.clone()
        }
    }

    /// Stops once `timeout` has passed, counted from this call.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.deadline = Instant::now().checked_add(timeout);
        self
    }

    /// Stops the search soon, from any thread.
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Ordering::Relaxed);
    }

    /// Why the work must stop now, if it must.
    pub fn spent(&self) -> Option<Limit> {
        if self.shared.cancelled.load(Ordering::Relaxed) {
            return Some(Limit::Cancelled);
        }
        let now = Instant::now();
        if self.deadline.is_some_and(|it| now >= it) {
            return Some(Limit::Timeout);
        }
        self.memory.has_tripped(now).then_some(Limit::MaxMemory)
    }

    /// How much is done, and how much is known of so far.
    pub fn progress(&self) -> (usize, usize) {
        let Shared { done, known, .. } = &*self.shared;
        (done.load(Ordering::Relaxed), known.load(Ordering::Relaxed))
    }

    /// Sets what [`Self::progress`] returns.
    #[doc(hidden)]
    pub fn report(&self, done: usize, known: usize) {
        self.shared.done.store(done, Ordering::Relaxed);
        self.shared.known.store(known, Ordering::Relaxed);
    }

    /// As [`Self::report`], for one of several threads that has done `more`.
    pub(crate) fn advance(&self, more: usize, known: usize) {
        self.shared.done.fetch_add(more, Ordering::Relaxed);
        self.shared.known.store(known, Ordering::Relaxed);
    }

    /// A graph numbers its states with 32 bits, so there is always a limit.
    pub(crate) fn max_states(&self) -> usize {
        self.max_states.unwrap_or(usize::MAX).min(u32::MAX as usize)
    }
}
