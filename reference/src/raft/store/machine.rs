//! The state machine: applies committed entries, and announces the result.

use bytes::Bytes;
use redb::{Durability, ReadableTable};
use tokio::sync::watch;

use super::{Failure, Store, VALUES, commit, fact, get_fact, set_fact};
use crate::core::registry::Registry;
use crate::raft::entry::{Applied, Entry};
use crate::raft::error::Error;
use crate::raft::state::State;

/// The one writer of the state. Dropping it closes the channels that it announces on.
pub(in crate::raft) struct Machine {
    pub(in crate::raft) store: Store,
    pub(in crate::raft) state: watch::Sender<State>,
    /// Apart from the state, so that the governor and gates sleep through writes of values.
    pub(in crate::raft) registry: watch::Sender<Registry>,
}

pub(super) fn read_state(
    facts: &impl ReadableTable<&'static str, &'static [u8]>,
) -> Result<State, Failure> {
    match get_fact::<State<Bytes>>(facts, fact::STATE)? {
        Some(packed) => Ok(packed.unpack()?),
        None => Ok(State::default()),
    }
}

impl Machine {
    pub(in crate::raft) fn new(store: Store, state: State) -> Self {
        Self {
            store,
            registry: watch::Sender::new(state.registry.clone()),
            state: watch::Sender::new(state),
        }
    }

    /// Applies all of `entries` or, if one is unknown, none.
    pub(in crate::raft) async fn apply_all(
        &mut self,
        entries: Vec<Entry>,
    ) -> Result<Vec<Applied>, Error> {
        let before = self.state.borrow().clone();
        let apply = move |database: &redb::Database| {
            let (mut state, mut answers) = (before.clone(), Vec::new());
            let change = database.begin_write()?;
            let mut values = change.open_table(VALUES)?;
            for entry in entries {
                let (answer, pairs) = state.apply(entry)?;
                answers.push(answer);
                for (key, value) in pairs {
                    state.size += (key.len() + value.len()) as u64;
                    if let Some(old) = values.insert(&*key, &*value)? {
                        state.size -= (key.len() + old.value().len()) as u64;
                    }
                }
            }
            drop(values);
            set_fact(&change, fact::STATE, &state.pack())?;
            // Values that a crash loses come back from the log before any read. The registry is
            // read with no such wait, so it must never go back.
            let only_values = state.registry == before.registry && state.seats == before.seats;
            commit(
                change,
                if only_values {
                    Durability::None
                } else {
                    Durability::Immediate
                },
            )?;
            Ok((state, answers))
        };
        let (state, answers) = self.store.run(apply).await?;
        self.announce(state);
        Ok(answers)
    }

    /// The registry goes first, so whoever has waited for an index finds it at least that new.
    pub(super) fn announce(&self, state: State) {
        if *self.registry.borrow() != state.registry {
            self.registry.send_replace(state.registry.clone());
        }
        self.state.send_replace(state);
    }
}

impl Store {
    pub(in crate::raft) async fn value(&self, key: String) -> Result<Option<Vec<u8>>, Error> {
        self.read(move |view| {
            let values = view.open_table(VALUES)?;
            Ok(values.get(&*key)?.map(|value| value.value().to_vec()))
        })
        .await
    }
}
