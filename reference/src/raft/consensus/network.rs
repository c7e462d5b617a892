//! openraft's network traits, over the peers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, TransferLeaderRequest,
    TransferLeaderResponse, VoteRequest, VoteResponse,
};
use openraft::type_config::alias::{SnapshotOf, VoteOf};
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::storage::SnapshotData;
use super::types::Types;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::peer::Peers;
use crate::raft::peer::wire::{Append, Appended, Canvass, Request, Voted};
use crate::raft::replica::entry::Ballot;

/// The end of a snapshot has the receiver drop its old values and sync the new.
const SNAPSHOT_END: Duration = Duration::from_secs(30);

/// How long news of a commit waits for entries to go with. It halves the calls of a busy leader.
const NEWS_DELAY: Duration = Duration::from_millis(1);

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
    fn address(&self) -> String {
        let latest = self.peers.notes().addresses.get(&self.id).cloned();
        latest.unwrap_or_else(|| self.address.clone())
    }

    fn noted<T>(&self, result: Result<T, Error>) -> Result<T, Unreachable<Types>> {
        self.peers.note_contact(self.id, &result);
        result.map_err(unreachable)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: Request,
        silence: Duration,
    ) -> Result<T, Unreachable<Types>> {
        self.noted(
            self.peers
                .call(self.id, &self.address(), request, silence)
                .await,
        )
    }

    async fn canvass(
        &self,
        kind: fn(Canvass) -> Request,
        canvass: Canvass,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.peers
            .check_may_vote(canvass.last)
            .map_err(unreachable)?;
        let request = kind(canvass);
        Ok(self
            .call::<Voted>(request, self.peers.timing.slow())
            .await?
            .into())
    }

    async fn append(&self, mut append: Append) -> Result<Appended, Error> {
        let (peers, address, reach) = (&self.peers, self.address(), append.reach());
        let silence = match append.entries.is_empty() {
            true => peers.timing.quick(),
            false => peers.timing.slow(),
        };
        let sent_ahead = peers.leave_out_sent(self.id, &mut append).await;
        let synced = *peers.store.synced().borrow();
        let request = Request::Append {
            append,
            synced,
            sent_ahead,
        };
        let appended = peers.call(self.id, &address, request, silence).await?;
        if matches!(appended, Appended::All) {
            peers.witness(self.id, reach);
        }
        Ok(appended)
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
            self.call::<()>(chunk, self.peers.timing.slow()).await?;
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
            SNAPSHOT_END,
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
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let (previous, last) = (
            request.prev_log_id,
            request.entries.last().map(|it| it.log_id),
        );
        let appended = self.append(request.into()).await;
        if last.is_some() {
            let unreplicated = &mut self.peers.notes().unreplicated;
            if appended.is_ok() {
                unreplicated.remove(&self.id);
            } else {
                unreplicated.insert(self.id);
            }
        }
        Ok(self.noted(appended.and_then(|it| it.into_result(previous, last.or(previous))))?)
    }

    fn stream_append<'s, S>(
        &'s mut self,
        requests: S,
        option: RPCOption,
    ) -> BoxFuture<
        's,
        Result<BoxStream<'s, Result<AppendResult<Types>, RPCError<Types>>>, RPCError<Types>>,
    >
    where
        S: Stream<Item = AppendEntriesRequest<Types>> + Send + Unpin + 'static,
    {
        let answers = stream::unfold(Some((self, requests.fuse(), option)), |session| async {
            let (link, mut requests, option) = session?;
            let mut request = requests.next().await?;
            // A heartbeat is the whole of its stream, and so does not wait.
            if request.entries.is_empty()
                && let Ok(Some(next)) = timeout(NEWS_DELAY, requests.next()).await
            {
                request = next;
            }
            let answer = link.append_entries(request, option.clone()).await;
            let goes_on = matches!(answer, Ok(Ok(_)));
            Some((answer, goes_on.then_some((link, requests, option))))
        });
        Box::pin(async { Ok(answers.boxed()) })
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        self.canvass(Request::Vote, request.into()).await
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        if self.peers.store.is_mid_election() {
            return Err(unreachable(
                ErrorKind::Unavailable.error("the last election may yet end."),
            )
            .into());
        }
        self.canvass(Request::PreVote, request.into()).await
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
        Ok(Ok(self.call(hand_over, self.peers.timing.quick()).await?))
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
