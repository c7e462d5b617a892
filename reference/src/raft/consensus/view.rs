//! What consensus looks like from this member, at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use openraft::{Instant, RaftMetrics, ServerState};

use super::types::Types;
use crate::raft::replica::entry::{Position, Seats};

/// A member that trails by more than this would slow commits if it voted.
const LAG_ENTRIES: u64 = 1000;

pub(in crate::raft) struct View {
    pub(in crate::raft) term: u64,
    pub(in crate::raft) leads: bool,
    /// Whether it leads, and a quorum has lately agreed.
    pub(in crate::raft) has_lease: bool,
    pub(in crate::raft) leader: Option<u64>,
    pub(in crate::raft) log_index: u64,
    /// The latest in the log, committed or not.
    pub(in crate::raft) seats: Seats,
    pub(in crate::raft) seats_position: Option<Position>,
    /// Only a leader has these.
    pub(in crate::raft) followers: BTreeMap<u64, Follower>,
}

pub(in crate::raft) struct Follower {
    pub(in crate::raft) matched: Option<u64>,
    /// Since it last answered this leader, if it has.
    pub(in crate::raft) silence: Option<Duration>,
    is_answering: bool,
}

impl View {
    pub(super) fn of(metrics: &RaftMetrics<Types>, lease: Duration) -> Self {
        let leads = metrics.state == ServerState::Leader;
        let answered = |id: &u64| *metrics.heartbeat.as_ref()?.get(id)?;
        let others = metrics
            .replication
            .iter()
            .flatten()
            .filter(|(id, _)| **id != metrics.id);
        let followers = others.map(|(id, matched)| {
            let matched = matched.map(|it| it.index);
            let silence = answered(id).map(|moment| moment.elapsed());
            let is_answering = silence.is_some_and(|it| it < lease);
            (
                *id,
                Follower {
                    matched,
                    silence,
                    is_answering,
                },
            )
        });
        let agreed = metrics.last_quorum_acked.map(|moment| moment.elapsed());
        // A sole voter is its own quorum, and has no heartbeats to say so.
        let is_alone = metrics.membership_config.voter_ids().eq([metrics.id]);
        Self {
            term: metrics.current_term,
            leads,
            has_lease: leads && (is_alone || agreed.is_some_and(|age| age < lease)),
            leader: metrics.current_leader,
            log_index: metrics.last_log_index.unwrap_or(0),
            seats: metrics.membership_config.membership().into(),
            seats_position: metrics.membership_config.log_id().map(Into::into),
            followers: followers.collect(),
        }
    }

    /// The followers that answer, hold the latest seats and all before them, and keep up.
    pub(in crate::raft) fn caught_up(&self) -> BTreeSet<u64> {
        let seats_index = self.seats_position.map(|position| position.index);
        let needed = seats_index.max(self.log_index.checked_sub(LAG_ENTRIES));
        let followers = self.followers.iter();
        let caught_up = followers.filter(|(_, it)| it.is_answering && it.matched >= needed);
        caught_up.map(|(id, _)| *id).collect()
    }

    /// Those that could take over the lead.
    pub(in crate::raft) fn heirs(&self) -> BTreeSet<u64> {
        &self.caught_up() & &self.seats.voters()
    }

    pub(in crate::raft) fn ready_learners(&self) -> BTreeSet<u64> {
        &self.caught_up() - &self.seats.voters()
    }

    pub(in crate::raft) fn leader_and_address(&self) -> Option<(u64, String)> {
        let id = self.leader?;
        Some((id, self.seats.addresses.get(&id)?.clone()))
    }
}
