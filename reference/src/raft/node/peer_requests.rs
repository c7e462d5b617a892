//! Answers other members.

use bytes::Bytes;
use tokio::time::Instant;

use super::Node;
use crate::raft::base::error::Error;
use crate::raft::base::format::encode;
use crate::raft::peer::wire::{Append, Appended, Message, Report, Request, Sender};
use crate::raft::replica::state::is_dismissed;

impl Node {
    pub(in crate::raft) async fn answer_peer(&self, message: Message) -> Result<Bytes, Error> {
        match message {
            Message::Greeting(sender, applied) => Ok(encode(&self.report(sender, applied).await?)),
            Message::Request(sender, recipient, request) => {
                self.peers.screen(sender, recipient)?;
                self.answer_request(sender, *request).await
            }
        }
    }

    async fn answer_request(&self, sender: Sender, request: Request) -> Result<Bytes, Error> {
        let consensus = &self.consensus;
        Ok(match request {
            Request::Append {
                mut append,
                synced,
                sent_ahead,
            } => {
                self.peers.put_back(&mut append, &sent_ahead)?;
                encode(&self.follow(sender, append, synced).await?)
            }
            Request::Ahead { ticket, proposal } => {
                self.peers.keep_ahead(ticket, proposal);
                encode(&())
            }
            Request::Vote(canvass) => {
                self.peers.check_may_vote(canvass.last)?;
                encode(&consensus.on_vote(canvass).await?)
            }
            Request::PreVote(canvass) => {
                self.peers.check_may_vote(canvass.last)?;
                encode(&consensus.on_pre_vote(canvass).await?)
            }
            Request::HandOver { from, to, last } => {
                encode(&consensus.on_hand_over(from, to, last).await?)
            }
            Request::SnapshotChunk {
                transfer,
                chunks,
                pairs,
            } => encode(&self.inbox.add(transfer, chunks, pairs).await?),
            Request::SnapshotEnd {
                transfer,
                chunks,
                from,
                state,
            } => {
                self.peers.check_may_follow()?;
                let state = state.unpack().map_err(|error| self.stop().because(error))?;
                let received = self.inbox.finish(transfer, chunks, state).await?;
                encode(&consensus.on_snapshot(from, received).await?)
            }
            Request::Propose(proposal) => {
                let _request = self.begin_request()?;
                encode(&self.lead_proposal(proposal).await?)
            }
            Request::LogEnd => encode(&self.peers.store.log_ends().await?.1),
            Request::ReadIndex => encode(&self.lead_read(sender).await?),
        })
    }

    async fn follow(&self, leader: Sender, append: Append, synced: u64) -> Result<Appended, Error> {
        self.peers.check_may_follow()?;
        self.peers.screen_append(&append)?;
        self.peers
            .witness(leader.process.id, synced.min(append.reach()));
        let appended = self.consensus.on_append(append).await?;
        if !matches!(appended, Appended::Outvoted(_)) {
            self.peers.notes().heard_from_leader = Some(Instant::now());
        }
        Ok(appended)
    }

    /// `applied` is how far the greeter has come.
    pub(super) async fn report(
        &self,
        greeter: Option<Sender>,
        applied: u64,
    ) -> Result<Report, Error> {
        let size = self.peers.store.size().await?;
        let cluster = self.peers.identity_check.owner.cluster;
        let greeter = greeter
            .filter(|it| it.cluster == cluster)
            .map(|it| it.process);
        let view = self.consensus.view();
        let leader = self.current_leader(&view);
        let state = self.peers.state.borrow();
        let is_founded = state.registry.cluster_version().is_some();
        let dismisses = greeter.is_some_and(|it| is_dismissed(&state.registry, it));
        Ok(Report {
            cluster,
            id: self.id(),
            run: self.peers.identity_check.run,
            serving: self.is_serving(),
            // A joiner that came between a founder's election and its bootstrap would be refused.
            leader: leader.filter(|_| is_founded),
            term: view.term,
            log_index: view.log_index,
            applied_index: state.applied_index().unwrap_or(0),
            size,
            history: state.history.excerpt(applied),
            certificate_expiry: self.tls().map(|it| it.expiry()),
            held: greeter.map_or(0, |it| self.peers.held_by(it.id)),
            dismissal: dismisses.then(|| state.registry.snapshot().into()),
        })
    }
}
