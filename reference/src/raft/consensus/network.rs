//! openraft's network traits, over the peers.

use std::sync::Arc;
use std::time::Duration;

use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendEntriesResponse, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use openraft::type_config::alias::{SnapshotOf, VoteOf};
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::storage::SnapshotData;
use super::types::Types;
use crate::raft::entry::Ballot;
use crate::raft::error::{Error, ErrorKind};
use crate::raft::limits::{QUICK_CALL, SLOW_CALL};
use crate::raft::peer::Peers;
use crate::raft::peer::wire::{Append, Appended, Request, Voted};

/// For each part of a snapshot. The last has the receiver drop its old values and sync the new.
const SNAPSHOT_CALL: Duration = Duration::from_secs(30);

pub(super) struct Network(pub(super) Arc<Peers>);

pub(super) struct Link {
    peers: Arc<Peers>,
    id: u64,
    address: String,
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Link;

    async fn new_client(&mut self, id: u64, address: &String) -> Link {
        let (peers, address) = (self.0.clone(), address.clone());
        Link { peers, id, address }
    }
}

/// Every failure is reported so, since that is the one after which openraft pauses.
fn unreachable(error: Error) -> Unreachable<Types> {
    Unreachable::new(&error)
}

impl Link {
    async fn call<T: DeserializeOwned>(
        &self,
        request: Request,
        limit: Duration,
    ) -> Result<T, Unreachable<Types>> {
        let latest = self.peers.notes().addresses.get(&self.id).cloned();
        let address = latest.as_ref().unwrap_or(&self.address);
        let result = self.peers.call(self.id, address, request, limit).await;
        self.peers.note_contact(self.id, &result);
        result.map_err(unreachable)
    }

    async fn canvass(&self, request: Request) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.peers.check_may_vote().map_err(unreachable)?;
        Ok(self.call::<Voted>(request, QUICK_CALL).await?.into())
    }

    async fn send_snapshot(
        &self,
        from: Ballot,
        data: SnapshotData,
    ) -> Result<Ballot, Unreachable<Types>> {
        let SnapshotData::Outgoing(mut outgoing) = data else {
            return Err(unreachable(
                ErrorKind::Failed.error("only the store's own snapshot can be sent"),
            ));
        };
        let (transfer, mut chunks) = (outgoing.transfer, 0);
        while let Some(pairs) = outgoing.next_chunk().await.map_err(unreachable)? {
            let chunk = Request::SnapshotChunk {
                transfer,
                chunks,
                pairs,
            };
            // A member that is not there must not hold up the next attempt for long.
            let limit = if chunks == 0 {
                SLOW_CALL
            } else {
                SNAPSHOT_CALL
            };
            self.call::<()>(chunk, limit).await?;
            self.peers.notes().sent_snapshot_chunk = Some(Instant::now());
            chunks += 1;
        }
        let state = outgoing.state.pack();
        self.call(
            Request::SnapshotEnd {
                transfer,
                chunks,
                from,
                state,
            },
            SNAPSHOT_CALL,
        )
        .await
    }
}

impl RaftNetworkV2<Types> for Link {
    type SnapshotData = SnapshotData;

    /// openraft offers one heartbeat's time, which is too little for a large write and its sync.
    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendEntriesResponse<Types>, RPCError<Types>> {
        let append = Append::from(request);
        let reach = append.reach();
        let appended = self.call(Request::Append(append), SLOW_CALL).await?;
        if matches!(appended, Appended::All) {
            self.peers.witness(self.id, reach);
        }
        Ok(appended.into())
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.canvass(Request::Vote(request.into())).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.canvass(Request::PreVote(request.into())).await
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        let hand_over = Request::HandOver {
            from: (*request.from_leader()).into(),
            to: *request.to_node_id(),
            last: request.last_log_id().copied().map(Into::into),
        };
        Ok(Ok(self.call(hand_over, QUICK_CALL).await?))
    }

    async fn full_snapshot(
        &mut self,
        vote: VoteOf<Types>,
        snapshot: SnapshotOf<Types, SnapshotData>,
        cancel: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        tokio::select! {
            biased;
            closed = cancel => Err(closed.into()),
            ballot = self.send_snapshot(vote.into(), snapshot.snapshot) => Ok(SnapshotResponse::new(ballot?.into())),
        }
    }
}
