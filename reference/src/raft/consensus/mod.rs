//! Raft. This is the only module that names openraft's types.

mod network;
mod storage;
mod types;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{ClientWriteError, RaftError};
use openraft::raft::{ClientWriteResponse, TransferLeaderRequest};
use openraft::type_config::alias::{SnapshotOf, WatchReceiverOf};
use openraft::{
    ChangeMembers, EntryPayload, Precondition, Raft, RaftMetrics, ReadPolicy, SnapshotPolicy,
};
use tokio::time::timeout;

use self::network::Network;
use self::storage::SnapshotData;
use self::types::{Encoded, Runtime, Types, meta_of};
pub(super) use self::view::View;
use super::entry::{Applied, Ballot, Position, Seats};
use super::error::{Error, ErrorKind};
use super::limits::{ELECTION_MAX, ELECTION_MIN, HEARTBEAT, PATIENCE, QUICK_CALL};
use super::peer::Peers;
use super::peer::wire::{Append, Appended, Canvass, Voted};
use super::store::{Machine, Received};

pub(super) struct Consensus(Raft<Types, Machine>);

/// Wakes whenever the [`View`] may have changed.
pub(super) struct Changes(WatchReceiverOf<Types, RaftMetrics<Types>>);

type Written = Result<ClientWriteResponse<Types>, RaftError<Types, ClientWriteError<Types>>>;

fn settings() -> openraft::Config {
    let millis = |duration: Duration| duration.as_millis() as u64;
    openraft::Config {
        heartbeat_interval: millis(HEARTBEAT),
        election_timeout_min: millis(ELECTION_MIN),
        election_timeout_max: millis(ELECTION_MAX),
        // Without it, every member that comes back from an upgrade would depose the leader.
        enable_pre_vote: Some(true),
        // With it, a restarted leader could answer reads before it had applied its log again.
        enable_leader_restore: Some(false),
        // A member that moves may lack what its old process accepted last. It does not vote
        // until it has caught up.
        allow_log_reversion: Some(true),
        // The node cuts the log by its size, which openraft does not see.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        backoff: "10ms 20ms ...100ms".to_owned(),
        ..openraft::Config::default()
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Failed.error(format!(
        "consensus has stopped: {cause}. Start the member again."
    ))
}

pub(super) fn no_leader() -> Error {
    ErrorKind::Unavailable.error(
        "the cluster has no leader with a quorum. Start the voters that are down, or try again.",
    )
}

/// Waits a bounded time for an entry to be applied.
async fn written(write: impl Future<Output = Written>) -> Result<Applied, Error> {
    let undecided = || {
        ErrorKind::Undecided
            .error("the leader lost its quorum or its place before the request committed.")
    };
    match timeout(PATIENCE, write).await.map_err(|_| undecided())? {
        Ok(response) => Ok(response.data),
        Err(RaftError::Fatal(_) | RaftError::APIError(ClientWriteError::LogEntryDiscarded(_))) => {
            Err(undecided())
        }
        Err(RaftError::APIError(ClientWriteError::ForwardToLeader(_))) => Err(no_leader()),
        Err(RaftError::APIError(_)) => {
            Err(ErrorKind::Unavailable.error("the voters are changing. Try again."))
        }
    }
}

impl Consensus {
    pub(super) async fn start(
        peers: Arc<Peers>,
        machine: Machine,
        seed: u64,
    ) -> Result<Self, Error> {
        let (id, log) = (peers.identity_check.owner.id, machine.store.clone());
        let settings = Arc::new(settings().validate().map_err(failed)?);
        let raft = Runtime::scope(seed, Raft::new(id, settings, Network(peers), log, machine));
        raft.await.map(Self).map_err(failed)
    }

    /// Makes this member the only voter, unless it has a log already.
    pub(super) async fn found(&self, address: String) -> Result<(), Error> {
        if !self.0.is_initialized().await.map_err(failed)? {
            let alone = BTreeMap::from([(*self.0.node_id(), address)]);
            self.0.initialize(alone).await.map_err(failed)?;
        }
        Ok(())
    }

    pub(super) async fn shut_down(&self) {
        // It always succeeds, and how the core ended has been reported already.
        let _ = self.0.shutdown().await;
    }

    pub(super) fn view(&self) -> View {
        View::of(&self.0.metrics().borrow_watched())
    }

    pub(super) fn changes(&self) -> Changes {
        Changes(self.0.metrics())
    }

    pub(super) async fn write(&self, proposal: Bytes) -> Result<Applied, Error> {
        written(self.0.client_write(Encoded(proposal))).await
    }

    /// Returns once all that this leader has appended is applied, given-up entries included.
    pub(super) async fn flush(&self) -> Result<(), Error> {
        written(self.0.write_blank())
            .await
            .map(drop)
            .map_err(|_| no_leader())
    }

    /// Confirms with a quorum that this member leads, and applies all that has been acknowledged.
    pub(super) async fn read_index(&self) -> Result<u64, Error> {
        match timeout(
            QUICK_CALL,
            self.0.ensure_linearizable(ReadPolicy::ReadIndex),
        )
        .await
        {
            Ok(Ok(position)) => Ok(position.index()),
            _ => Err(no_leader()),
        }
    }

    /// Replaces the seats at `current` with ones that differ by at most one voter. That takes a
    /// single entry, so no cancellation or failover can strand a joint configuration.
    pub(super) async fn change_voters(
        &self,
        current: Option<Position>,
        seats: Seats,
    ) -> Result<(), Error> {
        let last_membership_log_id = current.map(Into::into);
        let unchanged = [Precondition::LastMembershipLogId {
            last_membership_log_id,
        }];
        let write = self
            .0
            .append_membership(seats.try_into()?, EntryPayload::Blank, unchanged);
        written(write).await.map(drop)
    }

    pub(super) async fn readdress(&self, id: u64, address: String) -> Result<(), Error> {
        let change = ChangeMembers::SetNodes(BTreeMap::from([(id, address)]));
        written(self.0.change_membership(change, true))
            .await
            .map(drop)
    }

    /// Asks `successor` to take over, and waits a bounded time for anyone to do so.
    pub(super) async fn hand_over(&self, successor: u64) {
        let me = *self.0.node_id();
        if self.0.trigger().transfer_leader(successor).await.is_ok() {
            let has_passed = |it: &RaftMetrics<Types>| it.current_leader.is_some_and(|id| id != me);
            let _ = self
                .0
                .wait(Some(QUICK_CALL))
                .metrics(has_passed, "a new leader")
                .await;
        }
    }

    /// Purges the log up to `index`, or as far as it is applied, once no follower is reading it.
    pub(super) async fn compact(&self, index: u64) -> Result<(), Error> {
        self.0.trigger().snapshot().await.map_err(failed)?;
        let covers = |it: &RaftMetrics<Types>| it.snapshot.is_some_and(|id| id.index >= index);
        let _ = self
            .0
            .wait(Some(QUICK_CALL))
            .metrics(covers, "a snapshot")
            .await;
        self.0.trigger().purge_log(index).await.map_err(failed)
    }

    pub(super) async fn on_append(&self, append: Append) -> Result<Appended, Error> {
        let response = self.0.append_entries(append.try_into()?).await;
        Ok(response.map_err(failed)?.into())
    }

    pub(super) async fn on_vote(&self, canvass: Canvass) -> Result<Voted, Error> {
        Ok(self.0.vote(canvass.into()).await.map_err(failed)?.into())
    }

    pub(super) async fn on_pre_vote(&self, canvass: Canvass) -> Result<Voted, Error> {
        Ok(self
            .0
            .pre_vote(canvass.into())
            .await
            .map_err(failed)?
            .into())
    }

    pub(super) async fn on_hand_over(
        &self,
        from: Ballot,
        to: u64,
        last: Option<Position>,
    ) -> Result<(), Error> {
        let request = TransferLeaderRequest::new(from.into(), to, last.map(Into::into));
        let response = self
            .0
            .handle_transfer_leader(request)
            .await
            .map_err(failed)?;
        response.map_err(|error| ErrorKind::Unavailable.error(error))
    }

    pub(super) async fn on_snapshot(
        &self,
        from: Ballot,
        received: Received,
    ) -> Result<Ballot, Error> {
        let snapshot = SnapshotOf::<Types, _> {
            meta: meta_of(&received.state)?,
            snapshot: SnapshotData::Received(received),
        };
        let response = self.0.install_full_snapshot(from.into(), snapshot).await;
        Ok(response.map_err(failed)?.vote.into())
    }
}

impl Changes {
    /// Fails once openraft's core has ended. After a panic its last view would stand for ever.
    pub(super) async fn next(&mut self) -> Result<(), Error> {
        let has_ended = self.0.changed().await.is_err();
        match &self.0.borrow_watched().running_state {
            Err(fatal) => Err(failed(fatal)),
            Ok(()) if has_ended => Err(failed("it panicked")),
            Ok(()) => Ok(()),
        }
    }
}
