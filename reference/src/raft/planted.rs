//! Lets a test's own executable run real nodes with a fault of its own. Not a stable interface.

use std::sync::OnceLock;

use crate::core::binary::Binary;
use crate::core::command::{Command, Outcome};
use crate::core::member::Identity;
use crate::core::refusal::Refusal;
use crate::core::registry::Registry;

pub trait Fault: Sync {
    /// Judges a start against its own replica, before it is proposed.
    fn screen(
        &self,
        replica: &Registry,
        identity: &Identity,
        binary: &Binary,
    ) -> Result<(), Refusal>;

    /// Takes the place of [`Registry::apply`].
    fn apply(&self, registry: &mut Registry, command: &Command) -> Outcome;
}

/// For every node of this process.
pub static FAULT: OnceLock<&dyn Fault> = OnceLock::new();

pub(super) fn screen(
    replica: &Registry,
    identity: &Identity,
    binary: &Binary,
) -> Result<(), Refusal> {
    FAULT
        .get()
        .map_or(Ok(()), |it| it.screen(replica, identity, binary))
}

pub(super) fn apply(registry: &mut Registry, command: &Command) -> Outcome {
    match FAULT.get() {
        Some(fault) => fault.apply(registry, command),
        None => registry.apply(command),
    }
}
