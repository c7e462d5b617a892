//! How far a search may go, and how it reports on the way.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::memory::{self, MemoryGuard};
use crate::base::names::expose_names;

/// Why a search stopped early.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// It found as many states as it was allowed.
    MaxStates,
    /// It might have run out of memory had it gone on.
    MaxMemory,
    /// It ran out of time.
    Timeout,
    /// [`Budget::cancel`] was called, as Ctrl-C and SIGTERM do.
    Cancelled,
    /// It met an unexpected verdict, and was asked to stop at the first.
    FailFast,
}

expose_names!(Limit);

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
    cancelled: Arc<AtomicBool>,
    progress: Arc<Progress>,
}

#[derive(Debug, Default)]
struct Progress {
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

    /// For the run of a violation that is known to exist. That is worth any number of states, and
    /// a moment more once time or memory has run out.
    pub(crate) fn for_telling(&self) -> Self {
        const GRACE: Duration = Duration::from_secs(2);
        match self.spent() {
            Some(_) => Self::default().with_timeout(GRACE),
            None => self.clone().with_max_states(usize::MAX),
        }
    }

    /// Stops once `timeout` has passed, counted from this call.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.deadline = Instant::now().checked_add(timeout);
        self
    }

    /// As [`Self::with_timeout`], unless it would stop sooner already.
    #[doc(hidden)]
    pub fn with_timeout_at_most(mut self, timeout: Duration) -> Self {
        let deadlines = [self.deadline, Instant::now().checked_add(timeout)];
        self.deadline = deadlines.into_iter().flatten().min();
        self
    }

    /// Stops once `flag` is set, which a signal handler may do. [`Self::cancel`] then sets it too.
    pub fn with_cancel_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.cancelled = flag;
        self
    }

    /// Stops the search soon, from any thread.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Why the work must stop now, if it must.
    pub fn spent(&self) -> Option<Limit> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Some(Limit::Cancelled);
        }
        let now = Instant::now();
        if self.deadline.is_some_and(|it| now >= it) {
            return Some(Limit::Timeout);
        }
        self.memory.has_tripped(now).then_some(Limit::MaxMemory)
    }

    /// Fails if a search that has found so many `states` must stop.
    #[doc(hidden)]
    pub fn require_room_for(&self, states: usize) -> Result<(), Limit> {
        let is_full = (states > self.max_states()).then_some(Limit::MaxStates);
        is_full.or_else(|| self.spent()).map_or(Ok(()), Err)
    }

    /// How much is done, and how much is known of so far.
    pub fn progress(&self) -> (usize, usize) {
        let Progress { done, known } = &*self.progress;
        (done.load(Ordering::Relaxed), known.load(Ordering::Relaxed))
    }

    /// Sets what [`Self::progress`] returns.
    pub fn report(&self, done: usize, known: usize) {
        self.progress.done.store(done, Ordering::Relaxed);
        self.progress.known.store(known, Ordering::Relaxed);
    }

    /// How many of the threads `wanted` there is room for, under a limit such as `ulimit -v`.
    pub fn threads(&self, wanted: NonZeroUsize) -> NonZeroUsize {
        wanted.min(memory::room_for_threads())
    }

    /// A graph numbers its states with 32 bits, so there is always a limit.
    pub(crate) fn max_states(&self) -> usize {
        self.max_states.unwrap_or(usize::MAX).min(u32::MAX as usize)
    }
}
