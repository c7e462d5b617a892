//! openraft's storage traits, over the store.

use std::fmt::Debug;
use std::io;
use std::ops::{Bound, RangeBounds};

use futures_util::{Stream, StreamExt};
use openraft::storage::{EntryResponder, IOFlushed, RaftLogStorage, RaftStateMachine};
use openraft::type_config::alias::{
    EntryOf, LogIdOf, SnapshotMetaOf, SnapshotOf, StoredMembershipOf, VoteOf,
};
use openraft::{LogIdOptionExt, LogState, RaftLogReader, RaftSnapshotBuilder};

use super::types::{Types, entries_from, meta_of};
use crate::raft::base::error::Error;
use crate::raft::base::limits::BATCH_BYTES;
use crate::raft::store::{Inbox, Machine, Outgoing, Received, Store};

pub(in crate::raft) enum SnapshotData {
    Outgoing(Outgoing),
    Received(Received),
}

/// The store has stopped the member with this error already. openraft only needs to know of one.
fn io<T>(result: Result<T, Error>) -> io::Result<T> {
    result.map_err(io::Error::other)
}

impl RaftLogReader<Types> for Store {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<EntryOf<Types>>>
    where
        R: RangeBounds<u64> + Clone + Debug + Send,
    {
        let start = match range.start_bound() {
            Bound::Included(start) => *start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(end) => *end,
            Bound::Unbounded => u64::MAX,
        };
        io(self
            .entries(start..end, usize::MAX)
            .await
            .and_then(entries_from))
    }

    async fn limited_get_log_entries(
        &mut self,
        start: u64,
        end: u64,
    ) -> io::Result<Vec<EntryOf<Types>>> {
        io(self
            .entries(start..end, BATCH_BYTES)
            .await
            .and_then(entries_from))
    }

    async fn read_vote(&mut self) -> io::Result<Option<VoteOf<Types>>> {
        Ok(io(self.vote().await)?.map(Into::into))
    }
}

impl RaftLogStorage<Types> for Store {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let (purged, last) = io(self.log_ends().await)?;
        Ok(LogState {
            last_purged_log_id: purged.map(Into::into),
            last_log_id: last.map(Into::into),
        })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> io::Result<()> {
        io(self.set_vote((*vote).into()).await)
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>> + Send,
    {
        let entries = entries.into_iter().map(Into::into).collect();
        self.add_entries(entries, || flushed.io_completed(Ok(())));
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogIdOf<Types>>) -> io::Result<()> {
        io(self.drop_from(last.next_index()).await)
    }

    async fn purge(&mut self, last: LogIdOf<Types>) -> io::Result<()> {
        self.drop_through(last.into());
        Ok(())
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = SnapshotData;
    type SnapshotBuilder = Store;

    async fn applied_state(
        &mut self,
    ) -> io::Result<(Option<LogIdOf<Types>>, StoredMembershipOf<Types>)> {
        let meta = io(meta_of(&self.state.borrow()))?;
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, mut stream: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        let (mut entries, mut responders) = (Vec::new(), Vec::new());
        while let Some(next) = stream.next().await {
            let (entry, responder) = next?;
            entries.push(entry.into());
            responders.push(responder);
        }
        let answers = io(self.apply_all(entries).await)?;
        for (responder, answer) in responders.into_iter().zip(answers) {
            if let Some(responder) = responder {
                responder.send(answer);
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Store {
        self.store.clone()
    }

    async fn install_snapshot(
        &mut self,
        _: &SnapshotMetaOf<Types>,
        data: SnapshotData,
    ) -> io::Result<()> {
        let received = match data {
            SnapshotData::Received(received) => received,
            SnapshotData::Outgoing(outgoing) => io(copy(outgoing, &self.store).await)?,
        };
        io(self.install(received).await)
    }

    async fn get_current_snapshot(
        &mut self,
    ) -> io::Result<Option<SnapshotOf<Types, SnapshotData>>> {
        let snapshot = self.store.build_snapshot().await?;
        Ok(snapshot.meta.last_log_id.is_some().then_some(snapshot))
    }
}

/// The state is always its own snapshot. The purge that a snapshot allows is what syncs it.
impl RaftSnapshotBuilder<Types> for Store {
    type SnapshotData = SnapshotData;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, SnapshotData>> {
        let outgoing = io(self.snapshot().await)?;
        Ok(SnapshotOf::<Types, _> {
            meta: io(meta_of(&outgoing.state))?,
            snapshot: SnapshotData::Outgoing(outgoing),
        })
    }
}

/// What the network does between two stores, which openraft expects to work without one too.
async fn copy(mut outgoing: Outgoing, store: &Store) -> Result<Received, Error> {
    let (inbox, mut chunks) = (Inbox::new(store.clone()), 0);
    while let Some(pairs) = outgoing.next_chunk().await? {
        inbox.add(outgoing.transfer, chunks, pairs).await?;
        chunks += 1;
    }
    inbox
        .finish(outgoing.transfer, chunks, outgoing.state)
        .await
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use openraft::StorageError;
    use openraft::testing::log::{StoreBuilder, Suite};
    use tempfile::TempDir;

    use super::super::types::Runtime;
    use super::*;
    use crate::raft::base::host::RealHost;
    use crate::raft::store::directory::{Directory, Owner};

    struct OnDisk;

    impl StoreBuilder<Types, Store, Machine, TempDir> for OnDisk {
        async fn build(&self) -> Result<(TempDir, Store, Machine), StorageError<Types>> {
            let place = tempfile::tempdir().unwrap();
            let directory = Directory::lock(place.path()).unwrap();
            Store::create(&RealHost, &directory, &Owner::new(1, 1, "i1", true)).unwrap();
            let (contents, stop, counters) = Default::default();
            let store =
                Store::open(Arc::new(RealHost), &directory, &contents, stop, counters).unwrap();
            Ok((
                place,
                store.clone(),
                Machine::new(store, Default::default(), None),
            ))
        }
    }

    #[tokio::test]
    async fn the_store_passes_openrafts_suite() {
        Runtime::scope(0, Suite::test_all(OnDisk)).await.unwrap();
    }
}
