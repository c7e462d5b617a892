//! Snapshots. One is a read of the store at one moment, sent in chunks, so it takes no file of its
//! own and little memory at either end.

use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use redb::{ReadOnlyTable, ReadableTable};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::machine::{Machine, read_state};
use super::writer::Needs;
use super::{FACTS, INCOMING, Store, VALUES, fact, set_fact};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::BATCH_BYTES;
use crate::raft::replica::entry::Pairs;
use crate::raft::replica::state::State;

/// The state and the values as they were at one moment.
pub(in crate::raft) struct Outgoing {
    /// Tells its chunks from those of any other.
    pub(in crate::raft) transfer: u64,
    pub(in crate::raft) state: State,
    store: Store,
    values: Arc<ReadOnlyTable<&'static str, &'static [u8]>>,
    last_key: Option<String>,
    is_spent: bool,
}

impl Store {
    pub(in crate::raft) async fn snapshot(&self) -> Result<Outgoing, Error> {
        self.flush().await?;
        let store = self.clone();
        self.read(|view| {
            Ok(Outgoing {
                transfer: store.0.host.random(),
                state: read_state(&view.open_table(FACTS)?)?,
                store,
                values: Arc::new(view.open_table(VALUES)?),
                last_key: None,
                is_spent: false,
            })
        })
        .await
    }
}

impl Outgoing {
    /// The next values. The last chunk is empty, so there is always at least one.
    pub(in crate::raft) async fn next_chunk(&mut self) -> Result<Option<Pairs>, Error> {
        if self.is_spent {
            return Ok(None);
        }
        let (values, last_key) = (self.values.clone(), self.last_key.clone());
        let read = move |_: &_| {
            let from = last_key
                .as_deref()
                .map_or(Bound::Unbounded, Bound::Excluded);
            next_batch(&mut owned_rows(values.range((from, Bound::Unbounded))?))
        };
        let pairs = self.store.run(read).await?;
        self.last_key = pairs.last().map(|(key, _)| key.clone());
        self.is_spent = pairs.is_empty();
        Ok(Some(pairs))
    }
}

type Row = Result<(String, Bytes), redb::StorageError>;

pub(super) fn owned_rows(
    rows: redb::Range<&'static str, &'static [u8]>,
) -> impl Iterator<Item = Row> {
    rows.map(|row| {
        row.map(|(key, it)| (key.value().to_owned(), Bytes::copy_from_slice(it.value())))
    })
}

/// Takes rows until they fill a batch. It is empty only once there are no more.
pub(super) fn next_batch(rows: &mut impl Iterator<Item = Row>) -> Result<Pairs, super::Failure> {
    let (mut batch, mut bytes) = (Pairs::new(), 0);
    while bytes < BATCH_BYTES
        && let Some((key, value)) = rows.next().transpose()?
    {
        bytes += key.len() + value.len();
        batch.push((key, value));
    }
    Ok(batch)
}

/// Gathers one snapshot at a time. A new transfer displaces one that was left unfinished.
#[derive(Clone)]
pub(in crate::raft) struct Inbox {
    store: Store,
    progress: Arc<Mutex<Option<Progress>>>,
}

/// Which transfer the incoming table holds, and how many of its chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Progress {
    transfer: u64,
    chunks: u64,
}

/// A whole snapshot in the incoming table. No other can begin until this is installed or dropped.
pub(in crate::raft) struct Received {
    pub(in crate::raft) state: State,
    _turn: OwnedMutexGuard<Option<Progress>>,
}

impl Inbox {
    pub(in crate::raft) fn new(store: Store) -> Self {
        let progress = Arc::default();
        Self { store, progress }
    }

    /// Takes the chunk of `transfer` that follows `chunks` others.
    pub(in crate::raft) async fn add(
        &self,
        transfer: u64,
        chunks: u64,
        pairs: Pairs,
    ) -> Result<(), Error> {
        let mut progress = self.turn(transfer, chunks).await?;
        // The lock moves in with the work, which goes on if the sender hangs up.
        let add = move |change: &redb::WriteTransaction| {
            if chunks == 0 {
                tracing::info!("receiving a snapshot");
                change.delete_table(INCOMING)?;
            }
            let mut incoming = change.open_table(INCOMING)?;
            for (key, value) in pairs {
                incoming.insert(&*key, &*value)?;
            }
            let chunks = chunks + 1;
            *progress = Some(Progress { transfer, chunks });
            Ok(progress)
        };
        self.store.write(Needs::State, add).await.map(drop)
    }

    /// Ends a transfer of one or more `chunks`.
    pub(in crate::raft) async fn finish(
        &self,
        transfer: u64,
        chunks: u64,
        state: State,
    ) -> Result<Received, Error> {
        let mut turn = self.turn(transfer, chunks.max(1)).await?;
        *turn = None;
        Ok(Received { state, _turn: turn })
    }

    async fn turn(
        &self,
        transfer: u64,
        chunks: u64,
    ) -> Result<OwnedMutexGuard<Option<Progress>>, Error> {
        let progress = self.progress.clone().lock_owned().await;
        if chunks > 0 && *progress != Some(Progress { transfer, chunks }) {
            return Err(ErrorKind::Unavailable.error("the snapshot was interrupted"));
        }
        Ok(progress)
    }
}

impl Machine {
    /// Replaces the state and the values, in one commit.
    pub(in crate::raft) async fn install(&mut self, received: Received) -> Result<(), Error> {
        let index = received.state.applied_index().unwrap_or(0);
        self.store.raise_high_water(index);
        let swap = move |change: &redb::WriteTransaction| {
            change.delete_table(VALUES)?;
            change.rename_table(INCOMING, VALUES)?;
            set_fact(change, fact::STATE, &received.state.pack())?;
            Ok(received)
        };
        let received = self.store.write(Needs::StateAndSync, swap).await?;
        self.store.raise_synced(index);
        if let Some(journal) = &mut self.journal {
            journal.resume(index, &received.state.registry);
        }
        self.announce(received.state);
        Ok(())
    }
}
