//! Proposes a command until it is answered.

use super::backoff::Backoff;
use super::error::Error;
use super::log::{Log, LogError};
use crate::core::command::{Command, Outcome};

/// Proposes `command` until the registry answers. Use it to bootstrap, expel, pin and unpin.
///
/// Without a quorum this waits for ever, so put a timeout around it if someone is waiting. An
/// attempt that was given up on, here or by you, may still commit. It then undoes no later command.
pub async fn submit(log: &impl Log, command: Command) -> Result<(), Error> {
    let mut backoff = Backoff::new();
    let mut revision = command
        .concerns_pin()
        .then(|| log.registry().borrow().pin_revision());
    loop {
        let at = |revision| Command::AtPinRevision(revision, command.clone().into());
        match log
            .propose(revision.map_or_else(|| command.clone(), at))
            .await
        {
            Ok(Outcome::Changed | Outcome::Unchanged) => return Ok(()),
            // The caller is still waiting, so another attempt is not late.
            Ok(Outcome::Refused(it)) if revision.and(it.later_revision()).is_some() => {
                revision = it.later_revision();
            }
            Ok(Outcome::Refused(refusal)) => return Err(refusal.into()),
            Err(LogError::Closed) => return Err(Error::LogClosed),
            Err(error) => {
                tracing::debug!(%error, ?command, "proposing again");
                backoff.wait().await;
            }
        }
    }
}
