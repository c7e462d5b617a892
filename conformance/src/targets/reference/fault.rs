//! The seam where a test swaps the reference's state machine for a faulty one.

use skewgate_reference::{Command, LogError, Outcome, Registry};

/// A committed entry, with what a faulty design might wrongly rely on.
#[cfg_attr(not(feature = "testing"), allow(dead_code))]
pub struct Entry<'a> {
    /// What was proposed.
    pub command: &'a Command,
    /// The registry as it stood when that was proposed.
    pub proposed_on: &'a Registry,
    /// The ids of the members that are serving now.
    pub running: &'a [u64],
}

/// A state machine and log that differ from the reference's. The defaults are correct.
pub trait Fault: Sync {
    /// Applies a committed entry.
    fn apply(&self, registry: &mut Registry, entry: &Entry) -> Outcome {
        registry.apply(entry.command)
    }

    /// Whether the tasks that watch the registry are woken after this command changes it.
    fn announces(&self, _: &Command) -> bool {
        true
    }

    /// What a proposer is told when its proposal is lost.
    fn reports_loss(&self, error: LogError) -> LogError {
        error
    }
}
