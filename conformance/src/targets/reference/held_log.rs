//! A log that appends nothing by itself: it holds each proposal for the suite.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use skewgate_reference::{Command, Log, LogError, Outcome, Registry};
use tokio::sync::{oneshot, watch};

pub(super) struct Proposal {
    id: u64,
    pub(super) command: Command,
    /// The registry when it was proposed. Kept only for a faulty state machine.
    pub(super) proposed_on: Option<Registry>,
    /// Dropping this unanswered tells the proposer that the outcome is unknown.
    pub(super) reply: oneshot::Sender<Result<Outcome, LogError>>,
}

/// A cluster's held proposals, and the last id that was given out.
#[derive(Clone, Default)]
pub(super) struct Held(Arc<Mutex<(Vec<Proposal>, u64)>>);

impl Held {
    pub(super) fn take(&self, id: u64) -> Option<Proposal> {
        let proposals = &mut self.0.lock().ok()?.0;
        let index = proposals.iter().position(|it| it.id == id)?;
        Some(proposals.swap_remove(index))
    }

    fn has(&self, id: u64) -> bool {
        let held = self.0.lock();
        held.is_ok_and(|held| held.0.iter().any(|it| it.id == id))
    }
}

/// One task's handle on the log.
#[derive(Clone)]
pub(super) struct HeldLog {
    held: Held,
    /// The id of this task's last proposal. None has the id 0.
    last: Arc<AtomicU64>,
    registry: watch::Receiver<Registry>,
    is_leader: watch::Receiver<bool>,
    keeps_registry: bool,
}

impl HeldLog {
    pub(super) fn new(
        held: &Held,
        registry: watch::Receiver<Registry>,
        is_leader: watch::Receiver<bool>,
        keeps_registry: bool,
    ) -> Self {
        Self {
            held: held.clone(),
            last: Arc::default(),
            registry,
            is_leader,
            keeps_registry,
        }
    }

    /// This task's last proposal, if that is still held.
    pub(super) fn waiting(&self) -> Option<u64> {
        Some(self.last.load(Ordering::Relaxed)).filter(|&id| self.held.has(id))
    }
}

impl Log for HeldLog {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let (reply, answer) = oneshot::channel();
        {
            let (proposals, last_id) = &mut *self.held.0.lock().map_err(|_| LogError::Closed)?;
            *last_id += 1;
            self.last.store(*last_id, Ordering::Relaxed);
            proposals.push(Proposal {
                id: *last_id,
                command,
                proposed_on: self.keeps_registry.then(|| self.registry.borrow().clone()),
                reply,
            });
        }
        answer.await.unwrap_or(Err(LogError::Unknown))
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.registry.clone()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.clone()
    }
}
