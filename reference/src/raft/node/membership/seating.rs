//! Who should vote: the next single change that brings the seats closer to the registry.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::raft::base::limits::VOTERS;
use crate::raft::replica::entry::Seats;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::raft::node) enum Change {
    Add(u64, String),
    Move(u64, String),
    Remove(u64),
    Promote(u64),
    Demote(u64),
}

/// What the leader knows.
pub(in crate::raft::node) struct Situation {
    pub(in crate::raft::node) seats: Seats,
    /// The retained members, and where each last registered from.
    pub(in crate::raft::node) wanted: BTreeMap<u64, String>,
    /// Since each member but the leader last answered it.
    pub(in crate::raft::node) silences: BTreeMap<u64, Duration>,
    pub(in crate::raft::node) longest_silence: Duration,
    /// The learners that are fit to vote.
    pub(in crate::raft::node) fit: BTreeSet<u64>,
}

impl Situation {
    pub(in crate::raft::node) fn next_change(&self) -> Option<Change> {
        let voters = self.seats.voters();
        for (&id, address) in &self.wanted {
            match self.seats.addresses.get(&id) {
                None => return Some(Change::Add(id, address.clone())),
                Some(old) if old != address => return Some(Change::Move(id, address.clone())),
                Some(_) => {}
            }
        }
        if let Some(&id) = self
            .silences
            .keys()
            .find(|id| !self.wanted.contains_key(id))
        {
            return Some(if voters.contains(&id) {
                Change::Demote(id)
            } else {
                Change::Remove(id)
            });
        }
        if voters.len() < VOTERS {
            return self.fit.first().copied().map(Change::Promote);
        }
        let silences = self.silences.iter().filter(|(id, _)| voters.contains(id));
        let (&quietest, &silence) = silences.max_by_key(|(_, silence)| **silence)?;
        let is_replaceable = silence > self.longest_silence && !self.fit.is_empty();
        (voters.len() > VOTERS || is_replaceable).then_some(Change::Demote(quietest))
    }
}

impl Change {
    pub(in crate::raft::node) fn applied_to(&self, mut seats: Seats) -> Seats {
        let mut voters = seats.voters();
        match self {
            Self::Add(id, address) | Self::Move(id, address) => {
                drop(seats.addresses.insert(*id, address.clone()))
            }
            Self::Remove(id) => drop(seats.addresses.remove(id)),
            Self::Promote(id) => drop(voters.insert(*id)),
            Self::Demote(id) => drop(voters.remove(id)),
        }
        Seats {
            voters: vec![voters],
            ..seats
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Members 1 to `members`, of whom the first `voters` vote. Member 1 leads, and all answer.
    fn settled(members: u64, voters: u64) -> Situation {
        let wanted: BTreeMap<_, _> = (1..=members)
            .map(|id| (id, format!("host{id}:1")))
            .collect();
        Situation {
            seats: Seats {
                voters: vec![(1..=voters).collect()],
                addresses: wanted.clone(),
            },
            wanted,
            silences: (2..=members).map(|id| (id, Duration::ZERO)).collect(),
            longest_silence: Duration::from_secs(10),
            fit: (voters + 1..=members).collect(),
        }
    }

    #[test]
    fn only_a_fit_learner_is_promoted_and_only_up_to_five_voters() {
        assert_eq!(settled(7, 4).next_change(), Some(Change::Promote(5)));
        assert_eq!(settled(7, 5).next_change(), None);
        let unfit = Situation {
            fit: BTreeSet::new(),
            ..settled(2, 1)
        };
        assert_eq!(unfit.next_change(), None);
    }

    #[test]
    fn a_long_silent_voter_is_demoted_only_if_a_learner_can_take_its_seat() {
        for (members, silence, expected) in [
            (6, 9, None),
            (6, 11, Some(Change::Demote(3))),
            (5, 11, None),
        ] {
            let mut situation = settled(members, 5);
            situation.silences.insert(3, Duration::from_secs(silence));
            assert_eq!(situation.next_change(), expected);
        }
    }

    #[test]
    fn a_sixth_voter_makes_the_quietest_a_learner() {
        let mut situation = settled(6, 6);
        situation.silences.insert(4, Duration::from_secs(1));
        assert_eq!(situation.next_change(), Some(Change::Demote(4)));
    }

    #[test]
    fn a_founder_keeps_its_seat_before_the_registry_knows_it() {
        let unfounded = Situation {
            wanted: BTreeMap::new(),
            ..settled(1, 1)
        };
        assert_eq!(unfounded.next_change(), None);
    }
}
