//! Large proposals, sent to the voters before they are appended.
//!
//! The log commits in order, so every small write would wait for a large one to cross a slow link.
//! Sent ahead, it takes its place in the log only once a quorum has the bytes.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::watch;

use super::Peers;
use super::wire::{Append, Request};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::SMALL_BYTES;
use crate::raft::replica::entry::Payload;

/// For each follower. It keeps twice as much, since it may hear from two leaders.
const SENT_BYTES: usize = 16 << 20;

/// Whether a proposal got there, once that is known.
type Arrival = watch::Receiver<Option<bool>>;

#[derive(Default)]
pub(in crate::raft) struct Ahead {
    /// By follower, oldest first.
    sent: BTreeMap<u64, VecDeque<Sent>>,
    /// Each with its ticket, oldest first.
    received: VecDeque<(u64, Bytes)>,
}

struct Sent {
    ticket: u64,
    proposal: Bytes,
    arrival: Arrival,
}

async fn has_arrived(mut arrival: Arrival) -> bool {
    let outcome = arrival.wait_for(Option::is_some).await;
    outcome.is_ok_and(|it| *it == Some(true))
}

impl Peers {
    /// Starts to send `proposal` to `id`, unless too much is on its way there. The future says
    /// whether it arrived, and may be dropped.
    pub(in crate::raft) fn send_ahead(
        self: &Arc<Self>,
        id: u64,
        address: String,
        proposal: Bytes,
    ) -> Option<impl Future<Output = bool> + use<>> {
        let mut notes = self.notes();
        notes.met.get(&id)?;
        let sent = notes.ahead.sent.entry(id).or_default();
        while sent.iter().map(|it| it.proposal.len()).sum::<usize>() > SENT_BYTES {
            sent.pop_front_if(|it| it.arrival.borrow().is_some())?;
        }
        let (ticket, (outcome, arrival)) =
            (self.transport.connector.host.random(), watch::channel(None));
        sent.push_back(Sent {
            ticket,
            proposal: proposal.clone(),
            arrival: arrival.clone(),
        });
        let peers = self.clone();
        tokio::spawn(async move {
            let request = Request::Ahead { ticket, proposal };
            let call = peers.call::<()>(id, &address, request, peers.timing.slow());
            outcome.send_replace(Some(peers.stop.unless_stopped(call).await.is_ok()));
        });
        Some(has_arrived(arrival))
    }

    /// Blanks the entries that `id` has been sent ahead, and returns their tickets by index. Each
    /// is used once, so an append that fails is repeated whole.
    pub(in crate::raft) async fn leave_out_sent(
        &self,
        id: u64,
        append: &mut Append,
    ) -> BTreeMap<u64, u64> {
        let mut tickets = BTreeMap::new();
        for entry in &mut append.entries {
            let sent = entry
                .proposal()
                .filter(|it| it.len() > SMALL_BYTES)
                .and_then(|proposal| {
                    let mut notes = self.notes();
                    let sent = notes.ahead.sent.get_mut(&id)?;
                    sent.remove(sent.iter().position(|it| it.proposal == proposal)?)
                });
            if let Some(sent) = sent
                && has_arrived(sent.arrival).await
            {
                entry.payload = Payload::Blank;
                tickets.insert(entry.position.index, sent.ticket);
            }
        }
        tickets
    }

    pub(in crate::raft) fn keep_ahead(&self, ticket: u64, proposal: Bytes) {
        let received = &mut self.notes().ahead.received;
        received.push_back((ticket, proposal));
        while received.iter().map(|it| it.1.len()).sum::<usize>() > 2 * SENT_BYTES {
            received.pop_front();
        }
    }

    /// Undoes [`Self::leave_out_sent`].
    pub(in crate::raft) fn put_back(
        &self,
        append: &mut Append,
        tickets: &BTreeMap<u64, u64>,
    ) -> Result<(), Error> {
        let received = &mut self.notes().ahead.received;
        for entry in &mut append.entries {
            if let Some(ticket) = tickets.get(&entry.position.index) {
                let place = received.iter().position(|it| it.0 == *ticket);
                let (_, proposal) = place.and_then(|it| received.remove(it)).ok_or_else(|| {
                    ErrorKind::Unavailable.error("an entry that was sent ahead is no longer here.")
                })?;
                entry.payload = Payload::Proposal(proposal);
            }
        }
        Ok(())
    }
}
