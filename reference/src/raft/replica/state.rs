//! The replicated state, less the key-value table, and what each entry does to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize};

use crate::core::command::{Command, Outcome};
use crate::core::member::Identity;
use crate::core::registry::Registry;
use crate::raft::base::error::Error;
use crate::raft::base::format;
use crate::raft::replica::entry::{
    Action, Applied, Entry, Pairs, Payload, Position, Process, Proposal, Seats,
};
use crate::raft::replica::history::History;
use crate::raft::report::event::Event;
use crate::raft::security::credential::Fingerprint;

/// `R` is the registry: itself in memory, and its own encoding on disk and between members.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::raft) struct State<R = Registry> {
    pub(in crate::raft) applied: Option<Position>,
    pub(in crate::raft) seats: Seats,
    pub(in crate::raft) seats_position: Option<Position>,
    pub(in crate::raft) registry: R,
    /// Where each retained member last registered from.
    pub(in crate::raft) addresses: BTreeMap<u64, String>,
    /// Bytes of keys and values, and so the same on every member. The store works it out as it
    /// writes them, so it is right only in a state that was read from there.
    pub(in crate::raft) size: u64,
    pub(in crate::raft) history: History,
    /// Each key that a member has held, with that member's id.
    #[serde(deserialize_with = "if_stored")]
    pub(in crate::raft) keys: Arc<BTreeSet<(Fingerprint, u64)>>,
}

/// For a last field, which a state that b8ef923 stored ends without.
fn if_stored<'a, T: Deserialize<'a> + Default, D: Deserializer<'a>>(
    rest: D,
) -> Result<T, D::Error> {
    Ok(T::deserialize(rest).unwrap_or_default())
}

/// What applying an entry comes to.
pub(in crate::raft) struct Effect {
    pub(in crate::raft) answer: Applied,
    /// For the caller to write, in the registry's data format.
    pub(in crate::raft) pairs: Pairs,
    /// The keys whose present values it is to write again, likewise.
    pub(in crate::raft) rewritten: Vec<String>,
    pub(in crate::raft) event: Option<Event>,
}

impl From<Applied> for Effect {
    fn from(answer: Applied) -> Self {
        let (pairs, rewritten, event) = Default::default();
        Self {
            answer,
            pairs,
            rewritten,
            event,
        }
    }
}

/// Whether `process` may no longer act for its member.
pub(in crate::raft) fn is_dismissed(registry: &Registry, process: Process) -> bool {
    let record = registry.record(process.id);
    record.is_some_and(|record| record.expelled || record.incarnation > process.starts)
}

pub(in crate::raft) fn is_expelled(registry: &Registry, id: u64) -> bool {
    registry.record(id).is_some_and(|record| record.expelled)
}

impl<R> State<R> {
    pub(in crate::raft) fn applied_index(&self) -> Option<u64> {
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
            keys: self.keys.clone(),
        }
    }
}

impl State<Bytes> {
    pub(in crate::raft) fn unpack(&self) -> Result<State, Error> {
        let registry = Registry::restore(&self.registry);
        let registry = registry.map_err(|error| format::from_core("the registry", error))?;
        Ok(self.with_registry(registry))
    }
}

impl State {
    /// The first state of a new cluster that has the version and the revoked keys of `saved`, and
    /// that `founder` leads alone. Its address is recorded as it starts.
    pub(in crate::raft) fn refounded(saved: Self, founder: Identity) -> Self {
        let position = Position {
            term: 1,
            leader: founder.id,
            index: 1,
        };
        let mut history = History::default();
        history.pass(position, None);
        let revoked = saved
            .keys
            .iter()
            .filter(|it| is_expelled(&saved.registry, it.1));
        Self {
            applied: Some(position),
            seats: Seats {
                voters: vec![[founder.id].into()],
                addresses: [(founder.id, String::new())].into(),
            },
            seats_position: Some(position),
            keys: Arc::new(revoked.copied().collect()),
            registry: saved.registry.refounded(founder),
            addresses: BTreeMap::new(),
            size: 0,
            history,
        }
    }

    /// Whether an expelled member has held `key`.
    pub(in crate::raft) fn has_revoked(&self, key: Fingerprint) -> bool {
        let mut holders = self.keys.range((key, 0)..=(key, u64::MAX));
        holders.any(|&(_, id)| is_expelled(&self.registry, id))
    }

    pub(in crate::raft) fn pack(&self) -> State<Bytes> {
        self.with_registry(self.registry.snapshot().into())
    }

    pub(in crate::raft) fn apply(&mut self, entry: Entry) -> Result<Effect, Error> {
        let (mut effect, mut nonce) = (Effect::from(Applied::Done), None);
        self.applied = Some(entry.position);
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
                        effect.answer = Applied::Fenced
                    }
                    Action::PutUnder(lease, _) | Action::Rewrite(lease, _)
                        if !self.registry.honours(&lease) =>
                    {
                        effect.answer = Applied::Deposed
                    }
                    Action::Put(pairs) | Action::PutUnder(_, pairs) => effect.pairs = pairs,
                    Action::Rewrite(_, keys) => effect.rewritten = keys,
                    Action::Certify(key) => _ = Arc::make_mut(&mut self.keys).insert((key, by.id)),
                    Action::Gate { command, address } => {
                        let command = Command::decode(&command);
                        let command = command.map_err(|error| format::from_core(&what, error))?;
                        if let Command::Register(request) = &command {
                            nonce = Some(request.nonce);
                        }
                        effect = self.apply_to_registry(by, &command, address);
                    }
                }
            }
        }
        self.history.pass(entry.position, nonce);
        Ok(effect)
    }

    fn apply_to_registry(&mut self, by: Process, command: &Command, address: String) -> Effect {
        let registers_itself = match command {
            Command::Bootstrap(_) => true,
            Command::Register(request) => request.identity.id == by.id,
            // The registry works out its effect afresh, so it does not matter who asks.
            Command::Advance => false,
            _ if is_dismissed(&self.registry, by) => return Applied::Fenced.into(),
            _ => false,
        };
        #[cfg(feature = "testing")]
        let outcome = crate::raft::planted::apply(&mut self.registry, command);
        #[cfg(not(feature = "testing"))]
        let outcome = self.registry.apply(command);
        if registers_itself && self.registry.record(by.id).is_none() {
            // A refused join leaves nothing.
            Arc::make_mut(&mut self.keys).retain(|it| it.1 != by.id);
        }
        if outcome == Outcome::Changed {
            if registers_itself {
                self.addresses.insert(by.id, address);
            }
            if let Command::Expel(id) = command {
                self.addresses.remove(id);
            }
        }
        Effect {
            event: Some(Event::new(&self.registry, by.id, command, &outcome)),
            ..Applied::Gate(outcome.encode().into()).into()
        }
    }
}
