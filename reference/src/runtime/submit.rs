//! Proposes a command until it is answered.

use super::backoff::Backoff;
use super::error::Error;
use super::log::{Log, LogError};
use crate::core::command::{Command, Outcome};

/// Proposes `command` until the registry answers. Use it to bootstrap, expel, pin and unpin.
///
/// Without a quorum this waits for ever, so put a timeout around it if someone is waiting. An
/// attempt that was given up on, here or by you, may still commit. That is harmless unless your log
/// lets it overtake later commands: a stale pin or unpin then acts as a new one.
pub async fn submit(log: &impl Log, command: Command) -> Result<(), Error> {
    let mut backoff = Backoff::new();
    loop {
        match log.propose(command.clone()).await {
            Ok(Outcome::Changed | Outcome::Unchanged) => return Ok(()),
            Ok(Outcome::Refused(refusal)) => return Err(refusal.into()),
            Err(LogError::Closed) => return Err(Error::LogClosed),
            Err(error) => {
                tracing::debug!(%error, ?command, "proposing again");
                backoff.wait().await;
            }
        }
    }
}
