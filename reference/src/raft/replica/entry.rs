//! What the log holds. These mirror openraft's types, so that its changes cannot change our format.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::core::migration::Lease;
use crate::raft::security::credential::Fingerprint;

/// Which entry this is, in any member's log. Positions order as Raft compares the ends of logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::raft) struct Position {
    pub(in crate::raft) term: u64,
    pub(in crate::raft) leader: u64,
    pub(in crate::raft) index: u64,
}

/// A vote for `candidate`, who has `won` once a quorum gave it theirs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::raft) struct Ballot {
    pub(in crate::raft) term: u64,
    pub(in crate::raft) candidate: u64,
    pub(in crate::raft) won: bool,
}

/// Who takes part in consensus. Whoever has an address and is no voter is a learner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::raft) struct Seats {
    /// Raft allows several sets at once. Voters change one at a time here, so there is one.
    pub(in crate::raft) voters: Vec<BTreeSet<u64>>,
    pub(in crate::raft) addresses: BTreeMap<u64, String>,
}

impl Seats {
    pub(in crate::raft) fn voters(&self) -> BTreeSet<u64> {
        self.voters.iter().flatten().copied().collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::raft) struct Entry {
    pub(in crate::raft) position: Position,
    pub(in crate::raft) payload: Payload,
}

impl Entry {
    pub(in crate::raft) fn proposal(&self) -> Option<&Bytes> {
        match &self.payload {
            Payload::Proposal(bytes) => Some(bytes),
            Payload::Blank | Payload::Seats(_) => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::raft) enum Payload {
    Blank,
    Seats(Seats),
    /// An encoded [`Proposal`]. Only applying reads it, so a member can store one that it does not
    /// know, and stops exactly there.
    Proposal(Bytes),
}

/// One start of one member.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::raft) struct Process {
    pub(in crate::raft) id: u64,
    /// The starts that its directory has counted. Once it is admitted, this is its incarnation.
    pub(in crate::raft) starts: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::raft) struct Proposal {
    pub(in crate::raft) by: Process,
    pub(in crate::raft) action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::raft) enum Action {
    /// An encoded [`Command`](crate::Command), and where its proposer can be reached.
    Gate {
        command: Bytes,
        address: String,
    },
    Put(Pairs),
    /// A migration's write, which lands only while its lease is honoured.
    PutUnder(Lease, Pairs),
    /// Stores these rows again, in the format of the lease's series. It carries no values, so it
    /// cannot undo a write that came after the keys were read.
    Rewrite(Lease, Vec<String>),
    /// Says that the proposer holds this key, which its expel will revoke.
    Certify(Fingerprint),
}

pub(in crate::raft) type Pairs = Vec<(String, Bytes)>;

/// What applying an entry tells its proposer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::raft) enum Applied {
    Done,
    /// An encoded [`Outcome`](crate::Outcome).
    Gate(Bytes),
    /// The proposer had been expelled or superseded, so nothing was done.
    Fenced,
    /// The lease was no longer honoured, so nothing was done.
    Deposed,
}
