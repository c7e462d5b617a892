//! The task that moves the cluster version.

use super::backoff::Backoff;
use super::log::{Log, LogError};
use crate::core::command::Command;

/// Moves the cluster version whenever it can move, until the log shuts down.
///
/// Spawn this in every process as soon as its log is up, admitted or not: without it the version
/// never moves. It acts only while its process leads, and sleeps until something changes. It may
/// be aborted at any point, and two at once do no harm.
pub async fn govern(log: impl Log) {
    let (mut registry, mut is_leader) = (log.registry(), log.is_leader());
    let mut backoff = Backoff::new();
    loop {
        // Both are marked as seen before proposing, so no change from here on is slept through.
        let has_target = registry.borrow_and_update().target().is_some();
        let leads = *is_leader.borrow_and_update();
        if has_target && leads {
            match log.propose(Command::Advance).await {
                Ok(outcome) => tracing::debug!(?outcome, "proposed to advance"),
                Err(LogError::Closed) => return,
                Err(error) => {
                    tracing::debug!(%error, "the proposal to advance was lost");
                    backoff.wait().await;
                    continue;
                }
            }
        }
        backoff = Backoff::new();
        let change = tokio::select! {
            biased;
            change = registry.changed() => change,
            change = is_leader.changed() => change,
        };
        if change.is_err() {
            return;
        }
    }
}
