//! A log and a start counter that live in memory, for tests and examples.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::watch;

use super::log::{Log, LogError};
use super::start_counter::StartCounter;
use crate::core::command::{Command, Outcome};
use crate::core::registry::Registry;

/// A [`Log`] that commits at once, always leads and never shuts down. Clones share one registry, so
/// several members in one process make a cluster.
#[derive(Clone, Debug)]
pub struct MemoryLog {
    registry: watch::Sender<Registry>,
    is_leader: watch::Sender<bool>,
}

impl MemoryLog {
    /// A log with no entries.
    pub fn new() -> Self {
        Self {
            registry: watch::Sender::new(Registry::new()),
            is_leader: watch::Sender::new(true),
        }
    }
}

impl Default for MemoryLog {
    fn default() -> Self {
        Self::new()
    }
}

impl Log for MemoryLog {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let mut outcome = Outcome::Unchanged;
        self.registry.send_if_modified(|registry| {
            outcome = registry.apply(&command);
            outcome == Outcome::Changed
        });
        Ok(outcome)
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.registry.subscribe()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.subscribe()
    }
}

/// A [`StartCounter`] that lasts only as long as its clones. It suits a [`MemoryLog`], and is wrong
/// for any log that outlives the process.
#[derive(Clone, Debug, Default)]
pub struct MemoryStartCounter(Arc<AtomicU64>);

impl MemoryStartCounter {
    /// The counter of a member that has never started.
    pub fn new() -> Self {
        Self::default()
    }
}

impl StartCounter for MemoryStartCounter {
    async fn count_start(&self) -> io::Result<u64> {
        Ok(self.0.fetch_add(1, Ordering::Relaxed) + 1)
    }

    async fn uncount_start(&self, start: u64) -> io::Result<()> {
        let back = |count: u64| count.checked_sub(1).filter(|_| count == start);
        let _ = self
            .0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, back);
        Ok(())
    }
}
