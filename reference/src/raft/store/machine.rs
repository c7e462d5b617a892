//! The state machine: applies committed entries, and announces the result.

use std::ops::Bound;

use bytes::Bytes;
use redb::{ReadableTable, ReadableTableMetadata};
use tokio::sync::watch;

use super::writer::Values;
use super::{FACTS, Failure, Store, VALUES, fact, get_fact};
use crate::core::registry::Registry;
use crate::core::version::Series;
use crate::raft::base::error::Error;
use crate::raft::base::limits::{BATCH_BYTES, ROWS_IN_A_BATCH};
use crate::raft::replica::entry::{Applied, Entry};
use crate::raft::replica::row;
use crate::raft::replica::state::State;
use crate::raft::report::journal::Journal;

/// With this much waiting for the disk, applying waits too. That in turn holds clients back.
const BACKLOG_BYTES: usize = 8 << 20;

/// The one writer of the state. Dropping it closes the channels that it announces on.
pub(in crate::raft) struct Machine {
    pub(in crate::raft) store: Store,
    pub(in crate::raft) state: watch::Sender<State>,
    /// Apart from the state, so that the governor and gates sleep through writes of values.
    pub(in crate::raft) registry: watch::Sender<Registry>,
    pub(super) journal: Option<Journal>,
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
    pub(in crate::raft) fn new(store: Store, state: State, mut journal: Option<Journal>) -> Self {
        if let Some(journal) = &mut journal {
            journal.resume(state.applied_index().unwrap_or(0), &state.registry);
        }
        Self {
            store,
            journal,
            registry: watch::Sender::new(state.registry.clone()),
            state: watch::Sender::new(state),
        }
    }

    /// Applies all of `entries` or, if one is unknown, none.
    pub(in crate::raft) async fn apply_all(
        &mut self,
        entries: Vec<Entry>,
    ) -> Result<Vec<Applied>, Error> {
        let mut state = self.state.borrow().clone();
        let (mut values, mut answers, mut events) = (Values::new(), Vec::new(), Vec::new());
        for entry in entries {
            let effect = state
                .apply(entry)
                .map_err(|error| self.store.0.stop.because(error))?;
            answers.push(effect.answer);
            if let Some(mut event) = effect.event {
                // Before the state is on disk, so that a crash may repeat a line but cannot lose one.
                if let Some(journal) = &mut self.journal {
                    journal.add(
                        state.applied_index().unwrap_or(0),
                        &state.registry,
                        std::mem::take(&mut event.lines),
                    );
                }
                events.push(event);
            }
            let format = state.registry.data_format();
            for key in effect.rewritten {
                let stored = match values.get(&key) {
                    Some(row) => Some(row.clone()),
                    None => self.store.row(key.clone()).await?,
                };
                values.extend(stored.map(|it| (key, row::rewrite(format, &it))));
            }
            let rows = effect.pairs.into_iter();
            values.extend(rows.map(|(key, value)| (key, row::encode(format, value))));
        }
        let backlog_bytes = {
            let mut backlog = self.store.backlog();
            backlog.add_applied(state.clone(), values) + backlog.tail.bytes()
        };
        // Values that a crash loses come back from the log before any read. The registry is read
        // with no such wait, so it must never go back.
        let only_values = {
            let before = self.state.borrow();
            state.registry == before.registry && state.seats == before.seats
        };
        if !only_values || backlog_bytes > BACKLOG_BYTES {
            self.store.flush().await?;
        }
        for event in events {
            event.report(&self.store.0.counters);
        }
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
    pub(in crate::raft) async fn row(&self, key: String) -> Result<Option<Bytes>, Error> {
        // The backlog is asked first: a value leaves it only once the file has it.
        let waiting = self.backlog().value(&key);
        if waiting.is_some() {
            return Ok(waiting);
        }
        self.read(move |view| {
            let values = view.open_table(VALUES)?;
            Ok(values
                .get(&*key)?
                .map(|it| Bytes::copy_from_slice(it.value())))
        })
        .await
    }

    /// The next batch of the file's keys, each with its row's format, and how many rows it has in all.
    pub(in crate::raft) async fn formats_after(
        &self,
        last: Option<String>,
    ) -> Result<(Vec<(String, Option<Series>)>, u64), Error> {
        self.read(move |view| {
            let (values, mut formats, mut bytes) = (view.open_table(VALUES)?, Vec::new(), 0);
            let from = last.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
            for pair in values
                .range((from, Bound::Unbounded))?
                .take(ROWS_IN_A_BATCH)
            {
                let (key, stored) = pair?;
                formats.push((key.value().to_owned(), row::decode(stored.value()).0));
                bytes += stored.value().len();
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            Ok((formats, values.len()?))
        })
        .await
    }

    /// Bytes of keys and values, with all that has been applied.
    pub(in crate::raft) async fn size(&self) -> Result<u64, Error> {
        let waiting = self.backlog().values();
        self.read(move |view| {
            let (mut size, values) = (
                stored_size(&view.open_table(FACTS)?)?,
                view.open_table(VALUES)?,
            );
            for (key, value) in waiting {
                resize(
                    &mut size,
                    &key,
                    &value,
                    values.get(&*key)?.map(|it| it.value().len()),
                );
            }
            Ok(size)
        })
        .await
    }
}

pub(super) fn stored_size(
    facts: &impl ReadableTable<&'static str, &'static [u8]>,
) -> Result<u64, Failure> {
    Ok(get_fact::<State<Bytes>>(facts, fact::STATE)?.map_or(0, |it| it.size))
}

/// For `value` taking the place of one whose length was `old`.
pub(super) fn resize(size: &mut u64, key: &str, value: &[u8], old: Option<usize>) {
    *size += (key.len() + value.len()) as u64;
    *size -= old.map_or(0, |old| key.len() + old) as u64;
}
