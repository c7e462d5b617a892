//! The replicated state, less the key-value table, and what each entry does to it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::entry::{Action, Applied, Entry, Pairs, Payload, Position, Process, Proposal, Seats};
use super::error::Error;
use super::format;
use super::history::History;
use crate::core::command::{Command, Outcome};
use crate::core::registry::Registry;

/// `R` is the registry: itself in memory, and its own encoding on disk and between members.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct State<R = Registry> {
    pub(super) applied: Option<Position>,
    pub(super) seats: Seats,
    pub(super) seats_position: Option<Position>,
    pub(super) registry: R,
    /// Where each retained member last registered from.
    pub(super) addresses: BTreeMap<u64, String>,
    /// Bytes of keys and values, and so the same on every member.
    pub(super) size: u64,
    pub(super) history: History,
}

/// Whether `process` may no longer act for its member.
pub(super) fn is_dismissed(registry: &Registry, process: Process) -> bool {
    let record = registry.record(process.id);
    record.is_some_and(|record| record.expelled || record.incarnation > process.starts)
}

pub(super) fn is_expelled(registry: &Registry, id: u64) -> bool {
    registry.record(id).is_some_and(|record| record.expelled)
}

impl<R> State<R> {
    pub(super) fn applied_index(&self) -> Option<u64> {
        self.applied.map(|position| position.index)
    }

    fn with_registry<S>(&self, registry: S) -> State<S> {
        State {
            applied: self.applied,
            seats: self.seats.clone(),
            seats_position: self.seats_position,
            registry,
            addresses: self.addresses.clone(),
            size: self.size,
            history: self.history.clone(),
        }
    }
}

impl State<Bytes> {
    pub(super) fn unpack(&self) -> Result<State, Error> {
        let registry = Registry::restore(&self.registry);
        let registry = registry.map_err(|error| format::from_core("the registry", error))?;
        Ok(self.with_registry(registry))
    }
}

impl State {
    pub(super) fn pack(&self) -> State<Bytes> {
        self.with_registry(self.registry.snapshot().into())
    }

    /// Applies `entry`, and returns its answer and the pairs that it leaves the caller to write.
    pub(super) fn apply(&mut self, entry: Entry) -> Result<(Applied, Pairs), Error> {
        let (mut result, mut nonce) = ((Applied::Done, Pairs::new()), None);
        match entry.payload {
            Payload::Blank => {}
            Payload::Seats(seats) => {
                (self.seats, self.seats_position) = (seats, Some(entry.position));
            }
            Payload::Proposal(bytes) => {
                let what = format!("the command in log entry {}", entry.position.index);
                let Proposal { by, action } = format::decode(&what, &bytes)?;
                match action {
                    Action::Put(_) if is_dismissed(&self.registry, by) => {
                        result.0 = Applied::Fenced
                    }
                    Action::Put(pairs) => result.1 = pairs,
                    Action::Gate { command, address } => {
                        let command = Command::decode(&command);
                        let command = command.map_err(|error| format::from_core(&what, error))?;
                        if let Command::Register(request) = &command {
                            nonce = Some(request.nonce);
                        }
                        result.0 = self.apply_to_registry(by, &command, address);
                    }
                }
            }
        }
        self.applied = Some(entry.position);
        self.history.pass(entry.position, nonce);
        Ok(result)
    }

    fn apply_to_registry(&mut self, by: Process, command: &Command, address: String) -> Applied {
        let registers_itself = match command {
            Command::Bootstrap(_) => true,
            Command::Register(request) => request.identity.id == by.id,
            // The registry works out its effect afresh, so it does not matter who asks.
            Command::Advance => false,
            _ if is_dismissed(&self.registry, by) => return Applied::Fenced,
            _ => false,
        };
        let outcome = self.registry.apply(command);
        if outcome == Outcome::Changed {
            if registers_itself {
                self.addresses.insert(by.id, address);
            }
            if let Command::Expel(id) = command {
                self.addresses.remove(id);
            }
        }
        Applied::Gate(outcome.encode().into())
    }
}
