//! openraft's types, and the way between them and ours.

use std::fmt;

use bytes::Bytes;
use openraft::impls::TokioRuntime;
use openraft::raft::{AppendEntriesRequest, AppendError, AppendResult, VoteRequest, VoteResponse};
use openraft::rt::deterministic_rng::DeterministicRng;
use openraft::type_config::alias::{
    EntryOf, LeaderIdOf, LogIdOf, SnapshotMetaOf, StoredMembershipOf, VoteOf,
};
use openraft::{EntryPayload, Membership};

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::peer::wire::{Append, Appended, Canvass, Voted};
use crate::raft::replica::entry::{Applied, Ballot, Entry, Payload, Position, Seats};
use crate::raft::replica::state::State;

/// Timers draw from a seed that the host gives, so a simulation can repeat them.
pub(super) type Runtime = DeterministicRng<TokioRuntime>;

openraft::declare_raft_types!(
    pub(in crate::raft) Types: D = Encoded, R = Applied, Node = String, AsyncRuntime = Runtime
);

#[derive(Clone)]
pub(in crate::raft) struct Encoded(pub(super) Bytes);

impl fmt::Display for Encoded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.0.len())
    }
}

impl fmt::Debug for Encoded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<Position> for LogIdOf<Types> {
    fn from(position: Position) -> Self {
        let (term, node_id) = (position.term, position.leader);
        Self::new(LeaderIdOf::<Types> { term, node_id }, position.index)
    }
}

impl From<LogIdOf<Types>> for Position {
    fn from(id: LogIdOf<Types>) -> Self {
        Self {
            term: id.leader_id.term,
            leader: id.leader_id.node_id,
            index: id.index,
        }
    }
}

impl From<Ballot> for VoteOf<Types> {
    fn from(ballot: Ballot) -> Self {
        let (term, node_id) = (ballot.term, ballot.candidate);
        Self {
            leader_id: LeaderIdOf::<Types> { term, node_id },
            committed: ballot.won,
        }
    }
}

impl From<VoteOf<Types>> for Ballot {
    fn from(vote: VoteOf<Types>) -> Self {
        Self {
            term: vote.leader_id.term,
            candidate: vote.leader_id.node_id,
            won: vote.committed,
        }
    }
}

impl TryFrom<Seats> for Membership<u64, String> {
    type Error = Error;

    fn try_from(seats: Seats) -> Result<Self, Error> {
        if seats == Seats::default() {
            return Ok(Self::default());
        }
        Self::new(seats.voters, seats.addresses).map_err(|error| {
            ErrorKind::UnknownFormat.error(format!("the list of voters is damaged: {error}"))
        })
    }
}

impl From<&Membership<u64, String>> for Seats {
    fn from(membership: &Membership<u64, String>) -> Self {
        Self {
            voters: membership.get_joint_config().clone(),
            addresses: membership
                .nodes()
                .map(|(id, address)| (*id, address.clone()))
                .collect(),
        }
    }
}

fn entry_from(entry: Entry) -> Result<EntryOf<Types>, Error> {
    let payload = match entry.payload {
        Payload::Blank => EntryPayload::Blank,
        Payload::Seats(seats) => EntryPayload::Membership(seats.try_into()?),
        Payload::Proposal(bytes) => EntryPayload::Normal(Encoded(bytes)),
    };
    let log_id = entry.position.into();
    Ok(EntryOf::<Types> { log_id, payload })
}

impl From<EntryOf<Types>> for Entry {
    fn from(entry: EntryOf<Types>) -> Self {
        let payload = match entry.payload {
            EntryPayload::Blank => Payload::Blank,
            EntryPayload::Membership(membership) => Payload::Seats(Seats::from(&membership)),
            EntryPayload::Normal(Encoded(bytes)) => Payload::Proposal(bytes),
        };
        Self {
            position: entry.log_id.into(),
            payload,
        }
    }
}

pub(super) fn entries_from(entries: Vec<Entry>) -> Result<Vec<EntryOf<Types>>, Error> {
    entries.into_iter().map(entry_from).collect()
}

pub(super) fn meta_of(state: &State) -> Result<SnapshotMetaOf<Types>, Error> {
    let position = state.seats_position.map(Into::into);
    Ok(SnapshotMetaOf::<Types> {
        last_log_id: state.applied.map(Into::into),
        last_membership: StoredMembershipOf::<Types>::new(
            position,
            state.seats.clone().try_into()?,
        ),
    })
}

impl TryFrom<Append> for AppendEntriesRequest<Types> {
    type Error = Error;

    fn try_from(append: Append) -> Result<Self, Error> {
        Ok(Self {
            vote: append.from.into(),
            prev_log_id: append.previous.map(Into::into),
            entries: entries_from(append.entries)?,
            leader_commit: append.committed.map(Into::into),
        })
    }
}

impl From<AppendEntriesRequest<Types>> for Append {
    fn from(request: AppendEntriesRequest<Types>) -> Self {
        Self {
            from: request.vote.into(),
            previous: request.prev_log_id.map(Into::into),
            entries: request.entries.into_iter().map(Into::into).collect(),
            committed: request.leader_commit.map(Into::into),
        }
    }
}

impl Appended {
    /// As the answer to entries that followed `previous` and ended at `last`.
    pub(super) fn into_result(
        self,
        previous: Option<LogIdOf<Types>>,
        last: Option<LogIdOf<Types>>,
    ) -> Result<AppendResult<Types>, Error> {
        Ok(match self {
            Self::All => Ok(last),
            Self::UpTo(last) => Ok(last.map(Into::into)),
            Self::Conflict => Err(AppendError::Conflict {
                log_id: previous.ok_or_else(|| {
                    ErrorKind::UnknownFormat.error("it reports a conflict with no entry.")
                })?,
                hint: None,
            }),
            Self::Outvoted(ballot) => Err(AppendError::HigherVote(ballot.into())),
        })
    }
}

impl From<AppendResult<Types>> for Appended {
    fn from(result: AppendResult<Types>) -> Self {
        match result {
            Ok(_) => Self::All,
            Err(AppendError::Conflict { .. }) => Self::Conflict,
            Err(AppendError::HigherVote(vote)) => Self::Outvoted(vote.into()),
        }
    }
}

impl Canvass {
    /// A hand-over is at the word of the leader of the term before, if this member's `vote` is for it.
    pub(super) fn into_request(self, vote: VoteOf<Types>) -> VoteRequest<Types> {
        let is_next_term = vote.leader_id.term + 1 == self.ballot.term;
        VoteRequest {
            vote: self.ballot.into(),
            last_log_id: self.last.map(Into::into),
            leadership_transfer_from: (self.is_hand_over && is_next_term).then_some(vote),
        }
    }
}

impl From<VoteRequest<Types>> for Canvass {
    fn from(request: VoteRequest<Types>) -> Self {
        Self {
            ballot: request.vote.into(),
            last: request.last_log_id.map(Into::into),
            is_hand_over: request.leadership_transfer_from.is_some(),
        }
    }
}

impl From<Voted> for VoteResponse<Types> {
    fn from(voted: Voted) -> Self {
        Self {
            vote: voted.ballot.into(),
            vote_granted: voted.granted,
            last_log_id: voted.last.map(Into::into),
        }
    }
}

impl From<VoteResponse<Types>> for Voted {
    fn from(response: VoteResponse<Types>) -> Self {
        Self {
            ballot: response.vote.into(),
            granted: response.vote_granted,
            last: response.last_log_id.map(Into::into),
        }
    }
}
