//! A log that appends nothing by itself: it hands each proposal to the suite.

use std::sync::{Arc, Mutex};

use skewgate_reference::{Command, Log, LogError, Outcome, Registry};
use tokio::sync::{oneshot, watch};

pub(super) struct Proposal {
    pub(super) command: Command,
    /// The registry when it was proposed. Kept only for a faulty state machine.
    pub(super) proposed_on: Option<Registry>,
    /// Dropping this unanswered tells the proposer that the outcome is unknown.
    pub(super) reply: oneshot::Sender<Result<Outcome, LogError>>,
}

/// One task's handle on the log.
#[derive(Clone)]
pub(super) struct HeldLog {
    waiting: Arc<Mutex<Option<Proposal>>>,
    registry: watch::Receiver<Registry>,
    is_leader: watch::Receiver<bool>,
    keeps_registry: bool,
}

impl HeldLog {
    pub(super) fn new(
        registry: watch::Receiver<Registry>,
        is_leader: watch::Receiver<bool>,
        keeps_registry: bool,
    ) -> Self {
        Self {
            waiting: Arc::default(),
            registry,
            is_leader,
            keeps_registry,
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting.lock().is_ok_and(|waiting| waiting.is_some())
    }

    pub(super) fn take(&self) -> Option<Proposal> {
        self.waiting.lock().ok()?.take()
    }
}

impl Log for HeldLog {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let (reply, answer) = oneshot::channel();
        let proposal = Proposal {
            command,
            proposed_on: self.keeps_registry.then(|| self.registry.borrow().clone()),
            reply,
        };
        *self.waiting.lock().map_err(|_| LogError::Closed)? = Some(proposal);
        answer.await.unwrap_or(Err(LogError::Unknown))
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.registry.clone()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.clone()
    }
}
