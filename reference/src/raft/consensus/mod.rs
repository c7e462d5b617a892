//! Raft. This is the only module that names openraft's types.

mod network;
mod storage;
mod types;
mod view;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{ClientWriteError, RaftError};
use openraft::metrics::RaftServerMetrics;
use openraft::raft::{ClientWriteResponse, TransferLeaderRequest};
use openraft::type_config::alias::{SnapshotOf, VoteOf, WatchReceiverOf};
use openraft::{
    ChangeMembers, EntryPayload, Precondition, Raft, RaftMetrics, ReadPolicy, SnapshotPolicy,
};
use tokio::time::{Instant, timeout};

use self::network::Network;
use self::storage::SnapshotData;
use self::types::{Encoded, Runtime, Types, meta_of};
pub(super) use self::view::View;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::timing::Timing;
use crate::raft::peer::Peers;
use crate::raft::peer::wire::{Append, Appended, Canvass, Voted};
use crate::raft::replica::entry::{Applied, Ballot, Position, Seats};
use crate::raft::store::{Machine, Received};

pub(super) struct Consensus {
    raft: Raft<Types, Machine>,
    peers: Arc<Peers>,
}

/// Wakes whenever the [`View`] may have changed.
pub(super) struct Changes(WatchReceiverOf<Types, RaftMetrics<Types>>);

/// Wakes when the leader or the seats change, and sleeps through writes.
pub(super) struct RoleChanges(WatchReceiverOf<Types, RaftServerMetrics<Types>>);

/// What [`RoleChanges`] wakes for.
pub(super) struct Role {
    pub(super) term: u64,
    pub(super) leads: bool,
    pub(super) seats: Seats,
}

impl RoleChanges {
    /// Read where the wake-up comes from. A [`View`] is published later, so whoever read that could
    /// see the old role, and sleep on for as long as it leads.
    pub(super) fn role(&self) -> Role {
        let metrics = self.0.borrow_watched();
        Role {
            term: metrics.vote.leader_id.term,
            leads: metrics.state.is_leader(),
            seats: metrics.membership_config.membership().into(),
        }
    }
}

type Written = Result<ClientWriteResponse<Types>, RaftError<Types, ClientWriteError<Types>>>;

fn settings(timing: Timing) -> openraft::Config {
    let millis = |duration: Duration| duration.as_millis() as u64;
    openraft::Config {
        heartbeat_interval: millis(timing.heartbeat),
        election_timeout_min: millis(timing.election),
        election_timeout_max: millis(timing.lease()),
        // Without it, every member that comes back from an upgrade would depose the leader.
        enable_pre_vote: Some(true),
        // With it, a restarted leader could answer reads before it had applied its log again.
        enable_leader_restore: Some(false),
        // The leader's sync then overlaps its followers'.
        broadcast_submitted_on_append: Some(true),
        // The node cuts the log by its size, which openraft does not see.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: u64::MAX,
        backoff: Some("10ms 20ms ...100ms".to_owned()),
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

fn undecided() -> Error {
    ErrorKind::Undecided
        .error("the leader lost its quorum or its place before the request committed.")
}

fn not_written(error: ClientWriteError<Types>) -> Error {
    match error {
        ClientWriteError::LogEntryDiscarded(_) => undecided(),
        ClientWriteError::ForwardToLeader(_) => no_leader(),
        _ => ErrorKind::Unavailable.error("the voters are changing. Try again."),
    }
}

impl Consensus {
    pub(super) async fn start(
        peers: Arc<Peers>,
        machine: Machine,
        seed: u64,
    ) -> Result<Self, Error> {
        let (id, log) = (peers.identity_check.owner.id, machine.store.clone());
        let settings = Arc::new(settings(peers.timing).validate().map_err(failed)?);
        let raft = Runtime::scope(
            seed,
            Raft::new(id, settings, Network(peers.clone()), log, machine),
        );
        let raft = raft.await.map_err(failed)?;
        Ok(Self { raft, peers })
    }

    /// Makes this member the only voter, unless it has a log already.
    pub(super) async fn found(&self, address: String) -> Result<(), Error> {
        if !self.raft.is_initialized().await.map_err(failed)? {
            let alone = BTreeMap::from([(*self.raft.node_id(), address)]);
            self.raft.initialize(alone).await.map_err(failed)?;
        }
        Ok(())
    }

    pub(super) async fn shut_down(&self) {
        // It always succeeds, and how the core ended has been reported already.
        let _ = self.raft.shutdown().await;
    }

    pub(super) fn view(&self) -> View {
        View::of(
            &self.raft.metrics().borrow_watched(),
            self.peers.timing.lease(),
        )
    }

    pub(super) fn leads(&self) -> bool {
        self.raft.metrics().borrow_watched().state.is_leader()
    }

    pub(super) fn role_changes(&self) -> RoleChanges {
        RoleChanges(self.raft.server_metrics())
    }

    /// Fails once openraft's core has ended. After a panic its last view would stand for ever.
    pub(super) async fn next_role(&self, changes: &mut RoleChanges) -> Result<(), Error> {
        let has_ended = changes.0.changed().await.is_err();
        match &self.raft.metrics().borrow_watched().running_state {
            Err(fatal) => Err(failed(fatal)),
            Ok(()) if has_ended => Err(failed("it panicked")),
            Ok(()) => Ok(()),
        }
    }

    pub(super) fn changes(&self) -> Changes {
        Changes(self.raft.metrics())
    }

    /// Waits for `work` as long as this leader has a quorum that it can replicate to, however slowly.
    async fn while_leading<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, timing) = (pin!(work), self.peers.timing);
        let (mut had_quorum, mut last_applied) = (Instant::now(), (None, Instant::now()));
        while had_quorum.elapsed() < timing.patience()
            && last_applied.1.elapsed() < timing.longest_stall()
        {
            if let Ok(result) = timeout(timing.heartbeat, &mut work).await {
                return Some(result);
            }
            let view = self.view();
            let voters = view.seats.voters();
            let replicated = voters.difference(&self.peers.notes().unreplicated).count();
            if view.has_lease && 2 * replicated > voters.len() {
                had_quorum = Instant::now();
            }
            let applied = self.peers.state.borrow().applied_index();
            if applied != last_applied.0 {
                last_applied = (applied, Instant::now());
            }
        }
        None
    }

    async fn written(
        &self,
        write: impl Future<Output = Written>,
    ) -> Result<ClientWriteResponse<Types>, Error> {
        match self.while_leading(write).await.ok_or_else(undecided)? {
            Ok(response) => Ok(response),
            Err(RaftError::APIError(error)) => Err(not_written(error)),
            Err(RaftError::Fatal(_)) => Err(undecided()),
        }
    }

    pub(super) async fn write(&self, proposal: Bytes) -> Result<Applied, Error> {
        Ok(self
            .written(self.raft.client_write(Encoded(proposal)))
            .await?
            .data)
    }

    /// Returns once all that this leader has appended is applied, given-up entries included.
    pub(super) async fn flush(&self) -> Result<(), Error> {
        let blank = self.written(self.raft.write_blank()).await;
        blank.map(drop).map_err(|_| no_leader())
    }

    /// Confirms with a quorum that this member leads, and applies all that has been acknowledged.
    pub(super) async fn read_index(&self) -> Result<u64, Error> {
        let read = self.raft.ensure_linearizable(ReadPolicy::ReadIndex);
        match self.while_leading(read).await {
            Some(Ok(position)) => Ok(position.index()),
            _ => Err(no_leader()),
        }
    }

    /// Whether the log of `id` may be found, once, to lack what it has acknowledged to this leader.
    pub(super) async fn allow_reversion(&self, id: u64, is_allowed: bool) -> Result<(), Error> {
        let result = self.raft.trigger().allow_next_revert(&id, is_allowed).await;
        result.map_err(failed)?.map_err(|_| no_leader())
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
            .raft
            .append_membership(seats.try_into()?, EntryPayload::Blank, unchanged);
        self.written(write).await.map(drop)
    }

    pub(super) async fn readdress(&self, id: u64, address: String) -> Result<(), Error> {
        let change = ChangeMembers::SetNodes(BTreeMap::from([(id, address)]));
        self.written(self.raft.change_membership(change, true))
            .await
            .map(drop)
    }

    /// Asks `successor` to take over, and waits a bounded time for anyone to do so.
    pub(super) async fn hand_over(&self, successor: u64) {
        let me = *self.raft.node_id();
        if self.raft.trigger().transfer_leader(successor).await.is_ok() {
            let has_passed = |it: &RaftMetrics<Types>| it.current_leader.is_some_and(|id| id != me);
            let _ = self
                .raft
                .wait(Some(self.peers.timing.quick()))
                .metrics(has_passed, "a new leader")
                .await;
        }
    }

    /// Purges the log up to `index`, or as far as it is applied, once no follower is reading it.
    pub(super) async fn compact(&self, index: u64) -> Result<(), Error> {
        self.raft.trigger().snapshot().await.map_err(failed)?;
        let covers = |it: &RaftMetrics<Types>| it.snapshot.is_some_and(|id| id.index >= index);
        let _ = self
            .raft
            .wait(Some(self.peers.timing.quick()))
            .metrics(covers, "a snapshot")
            .await;
        self.raft.trigger().purge_log(index).await.map_err(failed)
    }

    pub(super) async fn on_append(&self, append: Append) -> Result<Appended, Error> {
        let response = self.raft.append_entries(append.try_into()?).await;
        Ok(response.map_err(failed)?.into())
    }

    fn vote(&self) -> VoteOf<Types> {
        self.raft.metrics().borrow_watched().vote
    }

    pub(super) async fn on_vote(&self, canvass: Canvass) -> Result<Voted, Error> {
        let response = self.raft.vote(canvass.into_request(self.vote())).await;
        Ok(response.map_err(failed)?.into())
    }

    pub(super) async fn on_pre_vote(&self, canvass: Canvass) -> Result<Voted, Error> {
        let response = self.raft.pre_vote(canvass.into_request(self.vote())).await;
        let mut voted = Voted::from(response.map_err(failed)?);
        voted.granted &= !self.peers.store.is_mid_election();
        Ok(voted)
    }

    pub(super) async fn on_hand_over(
        &self,
        from: Ballot,
        to: u64,
        last: Option<Position>,
    ) -> Result<(), Error> {
        let request = TransferLeaderRequest::new(from.into(), to, last.map(Into::into));
        let response = self
            .raft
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
        let response = self.raft.install_full_snapshot(from.into(), snapshot).await;
        Ok(response.map_err(failed)?.vote.into())
    }
}

impl Changes {
    pub(super) async fn next(&mut self) {
        // The end of consensus is for `next_role` to report.
        let _ = self.0.changed().await;
    }
}
