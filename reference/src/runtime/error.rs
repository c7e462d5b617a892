//! Why a process cannot start or go on, or a command did not go through.

use crate::core::refusal::Refusal;

/// Why a process cannot start or go on serving, or a command did not go through.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The cluster said no. Do not restart the process automatically: it takes an operator.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The log has shut down.
    #[error("the replicated log has shut down")]
    LogClosed,
    /// This start could not be counted durably, so nothing was proposed.
    #[error("cannot store the count of this member's starts")]
    StartCounter(#[source] std::io::Error),
    /// The process was admitted with a binary that declares other migrations than it was given to run.
    #[error(
        "the binary declares other migrations than these: start with the one from `Migrations::declare`"
    )]
    UndeclaredMigrations,
}
