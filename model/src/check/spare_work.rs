//! States that busy threads set aside, for a thread that runs out of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::sweep::lock;
use crate::protocol::State;

/// Enough to be worth starting a checker for.
const BATCH: usize = 256;

pub(super) struct SpareWork {
    stock: Mutex<Stock>,
    has_changed: Condvar,
    /// A batch for each thread but one, so that none waits for its batch to be gathered.
    wanted: usize,
    is_short: AtomicBool,
    is_abandoned: AtomicBool,
}

struct Stock {
    states: Vec<State>,
    /// How many threads may still add to it.
    busy: usize,
}

impl SpareWork {
    /// Each of `threads` must [`take`](Self::take) until it gets `None`.
    pub(super) fn new(states: Vec<State>, threads: usize) -> Self {
        Self {
            stock: Mutex::new(Stock {
                states,
                busy: threads,
            }),
            has_changed: Condvar::new(),
            wanted: BATCH * (threads - 1),
            is_short: AtomicBool::new(false),
            is_abandoned: AtomicBool::new(false),
        }
    }

    fn note_level(&self, stock: &Stock) {
        let is_short = stock.states.len() < self.wanted;
        if is_short != self.is_short() {
            self.is_short.store(is_short, Ordering::Relaxed);
        }
    }

    pub(super) fn is_short(&self) -> bool {
        self.is_short.load(Ordering::Relaxed)
    }

    pub(super) fn add(&self, states: impl Iterator<Item = State>) {
        let mut stock = lock(&self.stock);
        stock.states.extend(states);
        self.note_level(&stock);
        if stock.states.len() >= BATCH {
            self.has_changed.notify_one();
        }
    }

    /// Waits for a batch. `None` once every thread is waiting and nothing is left.
    pub(super) fn take(&self) -> Option<Vec<State>> {
        let mut stock = lock(&self.stock);
        stock.busy -= 1;
        let must_wait =
            |it: &mut Stock| it.busy > 0 && it.states.len() < BATCH && !self.is_abandoned();
        let waited = self.has_changed.wait_while(stock, must_wait);
        let mut stock = waited.unwrap_or_else(PoisonError::into_inner);
        if stock.states.is_empty() || self.is_abandoned() {
            self.has_changed.notify_all();
            return None;
        }
        stock.busy += 1;
        let kept = stock.states.len().saturating_sub(BATCH);
        let batch = stock.states.split_off(kept);
        self.note_level(&stock);
        Some(batch)
    }

    /// Ends the work for every thread.
    pub(super) fn abandon(&self) {
        let _stock = lock(&self.stock);
        self.is_abandoned.store(true, Ordering::Relaxed);
        self.has_changed.notify_all();
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Ordering::Relaxed)
    }
}
