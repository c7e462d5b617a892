//! What the gate needs from your consensus.

use tokio::sync::watch;

use crate::core::command::{Command, Outcome};
use crate::core::registry::Registry;

/// One process's handle on a replicated log whose state machine holds a [`Registry`].
///
/// The log must work before this process is admitted: it has to vote and apply entries, or a
/// cluster that stopped as a whole could never start again.
pub trait Log: Send + Sync {
    /// Appends `command`, through the leader, and returns what [`Registry::apply`] said to **that
    /// entry**.
    ///
    /// Give up with [`LogError::Unknown`] after a while, since callers do not time out. The future
    /// may be dropped at any point, and the entry may commit all the same.
    fn propose(&self, command: Command) -> impl Future<Output = Result<Outcome, LogError>> + Send;

    /// This replica's registry. It may lag, but must never go back, and every change must be
    /// announced, a restored snapshot included. Drop the sender to shut down.
    fn registry(&self) -> watch::Receiver<Registry>;

    /// Whether this process believes that it leads. Being wrong costs time, never safety. Keep the
    /// sender until the log shuts down.
    fn is_leader(&self) -> watch::Receiver<bool>;
}

/// Why a proposal has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// It will never commit, as when there is no leader.
    #[error("the entry was not appended")]
    NotAppended,
    /// It may have committed, or may yet.
    #[error("the entry may or may not commit")]
    Unknown,
    /// The log has shut down for good.
    #[error("the log has shut down")]
    Closed,
}
