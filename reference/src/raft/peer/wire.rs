//! What members say to each other. Each request names the type that answers it.
//!
//! Only members of one build of Skewgate work together, so these may change with [`DIALECT`].

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hyper::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format;
use crate::raft::http::path;
use crate::raft::http::transport::{Call, Transport};
use crate::raft::replica::entry::{Ballot, Entry, Pairs, Position, Process};
use crate::raft::replica::history::History;
use crate::raft::replica::state::State;

/// The first byte of a message. Raise it whenever one changes. The releases up to b8ef923 send 1.
const DIALECT: u8 = 2;

fn another_build() -> Error {
    ErrorKind::UnknownFormat.error(
        "it runs another build of Skewgate, whose messages differ. Stop every member, and start each on the same build.",
    )
}

impl Message {
    pub(super) fn encode(&self) -> Bytes {
        let bytes = postcard::to_extend(self, vec![DIALECT]);
        bytes.expect("these types always serialise").into()
    }

    pub(in crate::raft) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let body = bytes.strip_prefix(&[DIALECT]).ok_or_else(another_build)?;
        postcard::from_bytes(body).map_err(|_| another_build())
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::raft) enum Message {
    /// From one that has applied up to an index, and has an identity unless it is new. [`Report`]
    Greeting(Option<Sender>, u64),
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
    /// From a leader whose own disk has only reached `synced`. [`Appended`]
    Append {
        append: Append,
        synced: u64,
        /// By index, the tickets of the entries that were sent ahead and are blank here.
        sent_ahead: BTreeMap<u64, u64>,
    },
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
    /// An encoded proposal, for the leader. [`Applied`](crate::raft::replica::entry::Applied)
    Propose(Bytes),
    /// For the leader. The index that a read must wait for, as `u64`.
    ReadIndex,
    /// The last entry in its log, as an optional [`Position`].
    LogEnd,
    /// A large proposal, to keep for an append that names its ticket. `()`
    Ahead { ticket: u64, proposal: Bytes },
}

impl Request {
    /// Whether it is made on a client's behalf, so that there may be any number at once.
    pub(in crate::raft) fn is_forwarded(&self) -> bool {
        matches!(self, Self::Propose(_) | Self::ReadIndex)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::raft) struct Append {
    pub(in crate::raft) from: Ballot,
    pub(in crate::raft) previous: Option<Position>,
    pub(in crate::raft) entries: Vec<Entry>,
    pub(in crate::raft) committed: Option<Position>,
}

impl Append {
    /// The log of whoever accepts reaches this index.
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
    pub(in crate::raft) certificate_expiry: Option<SystemTime>,
}

pub(in crate::raft) async fn send<T: DeserializeOwned>(
    transport: &Transport,
    address: &str,
    message: Bytes,
    silence: Duration,
) -> Result<T, Error> {
    let call = Call::new(Method::POST, path::PEER, message);
    let body = transport.send(address, &call, silence).await;
    let body = body.map_err(|error| match error.kind() {
        ErrorKind::UnknownFormat => another_build(),
        _ => error,
    })?;
    format::decode("the other member's answer", &body.unwrap_or_default())
}

pub(in crate::raft) async fn hello(
    transport: &Transport,
    address: &str,
    sender: Option<Sender>,
    applied: u64,
) -> Result<Report, Error> {
    let greeting = Message::Greeting(sender, applied).encode();
    send(transport, address, greeting, transport.connector.patience).await
}
