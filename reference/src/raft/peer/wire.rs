//! What members say to each other. Each request names the type that answers it.

use std::time::Duration;

use bytes::Bytes;
use hyper::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::raft::entry::{Ballot, Entry, Pairs, Position, Process};
use crate::raft::error::Error;
use crate::raft::format;
use crate::raft::history::History;
use crate::raft::http::path;
use crate::raft::http::transport::{Call, Transport};
use crate::raft::limits::QUICK_CALL;
use crate::raft::state::State;

#[derive(Serialize, Deserialize)]
pub(in crate::raft) enum Message {
    /// Anyone with the secret may ask. A process that has no identity yet gives none. [`Report`]
    Hello(Option<Sender>),
    Request(Sender, Recipient, Box<Request>),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::raft) struct Sender {
    pub(in crate::raft) cluster: u64,
    pub(in crate::raft) process: Process,
}

/// Who a request is for, and how far along the sender knows that member to be.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::raft) struct Recipient {
    pub(in crate::raft) id: u64,
    /// That of the process whose history the sender has compared with its own.
    pub(in crate::raft) run: u64,
    pub(in crate::raft) incarnation: u64,
    pub(in crate::raft) held: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::raft) enum Request {
    /// [`Appended`]
    Append(Append),
    /// [`Voted`]
    Vote(Canvass),
    /// [`Voted`]
    PreVote(Canvass),
    /// `()`
    HandOver {
        from: Ballot,
        to: u64,
        last: Option<Position>,
    },
    /// `()`
    SnapshotChunk {
        transfer: u64,
        chunks: u64,
        pairs: Pairs,
    },
    /// [`Ballot`]
    SnapshotEnd {
        transfer: u64,
        chunks: u64,
        from: Ballot,
        state: State<Bytes>,
    },
    /// An encoded proposal, for the leader. [`Applied`](crate::raft::entry::Applied)
    Propose(Bytes),
    /// For the leader. The index that a read must wait for, as `u64`.
    ReadIndex,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::raft) struct Append {
    pub(in crate::raft) from: Ballot,
    pub(in crate::raft) previous: Option<Position>,
    pub(in crate::raft) entries: Vec<Entry>,
    pub(in crate::raft) committed: Option<Position>,
}

impl Append {
    /// The sender's log reaches this index, and so does that of whoever accepts.
    pub(in crate::raft) fn reach(&self) -> u64 {
        let last = self.entries.last().map(|entry| entry.position);
        last.or(self.previous).map_or(0, |position| position.index)
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::raft) enum Appended {
    All,
    UpTo(Option<Position>),
    Conflict,
    Outvoted(Ballot),
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::raft) struct Canvass {
    pub(in crate::raft) ballot: Ballot,
    pub(in crate::raft) last: Option<Position>,
    pub(in crate::raft) is_hand_over: bool,
}

#[derive(Serialize, Deserialize)]
pub(in crate::raft) struct Voted {
    pub(in crate::raft) ballot: Ballot,
    pub(in crate::raft) granted: bool,
    pub(in crate::raft) last: Option<Position>,
}

/// What a member says of itself, and of whoever greeted it.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::raft) struct Report {
    pub(in crate::raft) cluster: u64,
    pub(in crate::raft) id: u64,
    /// Tells this process from any other. A count of starts can repeat, after a restore.
    pub(in crate::raft) run: u64,
    pub(in crate::raft) serving: bool,
    /// Its id and address.
    pub(in crate::raft) leader: Option<(u64, String)>,
    pub(in crate::raft) term: u64,
    pub(in crate::raft) log_index: u64,
    pub(in crate::raft) applied_index: u64,
    pub(in crate::raft) size: u64,
    /// The highest index that it has seen the greeter hold.
    pub(in crate::raft) held: u64,
    /// Its registry, if that dismisses the greeter.
    pub(in crate::raft) dismissal: Option<Bytes>,
    pub(in crate::raft) history: History,
}

pub(in crate::raft) async fn send<T: DeserializeOwned>(
    transport: &Transport,
    address: &str,
    message: &Message,
    limit: Duration,
) -> Result<T, Error> {
    let call = Call::new(Method::POST, path::PEER, format::encode(message));
    let body = transport.send(address, &call, limit).await?;
    format::decode("the other member's answer", &body.unwrap_or_default())
}

pub(in crate::raft) async fn hello(
    transport: &Transport,
    address: &str,
    sender: Option<Sender>,
) -> Result<Report, Error> {
    send(transport, address, &Message::Hello(sender), QUICK_CALL).await
}

#[cfg(test)]
mod tests;
