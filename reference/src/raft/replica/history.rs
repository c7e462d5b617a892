//! Enough of a replica's past to tell whether another's is the same.
//!
//! If a quorum is restored from older copies, Raft reuses positions for other entries and notices
//! nothing. But those members each start again, and no two starts are alike.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::core::command::{Command, Registration};
use crate::raft::base::format;
use crate::raft::replica::entry::{Action, Entry, Position, Proposal};

/// A member that has been away for more starts and elections than this has to be replaced.
const LANDMARKS_KEPT: usize = 10_000;
/// Once two histories have parted, every later start differs. So a few tell as much as all.
const LANDMARKS_SENT: usize = 128;

/// An entry's position, and its nonce if it registers a start, or else 0.
pub(in crate::raft) type Landmark = (Position, u32);

/// The latest entries that began a term or registered a start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::raft) struct History(Arc<VecDeque<Landmark>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::raft) enum Comparison {
    Same,
    Parted,
    /// One ends before all that the other remembers.
    Unknowable,
}

pub(in crate::raft) fn landmark_of(entry: &Entry) -> Landmark {
    let registration = entry.proposal().and_then(|it| registration_in(it));
    (entry.position, registration.map_or(0, |it| it.nonce))
}

/// The start that an encoded proposal registers, if it does.
pub(in crate::raft) fn registration_in(proposal: &[u8]) -> Option<Registration> {
    let Action::Gate { command, .. } = format::decode::<Proposal>("", proposal).ok()?.action else {
        return None;
    };
    match Command::decode(&command) {
        Ok(Command::Register(request)) => Some(request),
        _ => None,
    }
}

impl History {
    /// Call it for every entry, in order.
    pub(in crate::raft) fn pass(&mut self, position: Position, nonce: Option<u32>) {
        let lead = |it: &Position| (it.term, it.leader);
        if nonce.is_some() || self.0.back().map(|(last, _)| lead(last)) != Some(lead(&position)) {
            let landmarks = Arc::make_mut(&mut self.0);
            landmarks.push_back((position, nonce.unwrap_or(0)));
            if landmarks.len() > LANDMARKS_KEPT {
                landmarks.pop_front();
            }
        }
    }

    /// What a replica that has `applied` so far needs to compare its own, now or a little later.
    pub(in crate::raft) fn excerpt(&self, applied: u64) -> Self {
        let shared = self.0.partition_point(|(it, _)| it.index <= applied);
        let landmarks = self.0.range(shared.saturating_sub(LANDMARKS_SENT)..);
        Self(Arc::new(landmarks.copied().collect()))
    }

    /// Whether an applied entry at the index of `position` was another. With no `nonce`, only its
    /// leader is known.
    pub(in crate::raft) fn rules_out(&self, position: Position, nonce: Option<u32>) -> bool {
        let count = self.0.partition_point(|(it, _)| it.index <= position.index);
        count.checked_sub(1).is_some_and(|place| {
            let (own, own_nonce) = self.0[place];
            let own_nonce = if own.index == position.index {
                own_nonce
            } else {
                0
            };
            (own.term, own.leader) != (position.term, position.leader)
                || nonce.is_some_and(|it| it != own_nonce)
        })
    }

    /// Compares them up to an index that both have applied.
    pub(in crate::raft) fn compare(&self, other: &Self, both_applied: u64) -> Comparison {
        let (Some(own), Some(others)) = (self.0.front(), other.0.front()) else {
            return Comparison::Same;
        };
        let shared = own.0.index.max(others.0.index)..=both_applied;
        let is_shared = |(position, _): &&Landmark| shared.contains(&position.index);
        if shared.is_empty() {
            Comparison::Unknowable
        } else if self
            .0
            .iter()
            .filter(is_shared)
            .eq(other.0.iter().filter(is_shared))
        {
            Comparison::Same
        } else {
            Comparison::Parted
        }
    }

    /// Whether one of `entries`, in order of index, has the position of another entry here. Raft
    /// would take the two for one.
    pub(in crate::raft) fn contradicts(&self, entries: &[Landmark]) -> bool {
        self.0.iter().any(|(position, nonce)| {
            let place = entries.binary_search_by_key(&position.index, |it| it.0.index);
            place.is_ok_and(|it| entries[it].0 == *position && entries[it].1 != *nonce)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a term, and a nonce if it registers a start.
    fn history(entries: impl IntoIterator<Item = (u64, Option<u32>)>) -> History {
        let mut history = History::default();
        for (index, (term, nonce)) in (0..).zip(entries) {
            history.pass(
                Position {
                    term,
                    leader: 1,
                    index,
                },
                nonce,
            );
        }
        history
    }

    #[test]
    fn a_replica_agrees_with_itself_at_any_earlier_point() {
        let log =
            |length| history((0..length).map(|it| (it / 7, (it % 2 == 0).then_some(it as u32))));
        for length in 0..400_u64 {
            let index = length.saturating_sub(1);
            assert_eq!(
                log(length).compare(&log(400).excerpt(index), index),
                Comparison::Same
            );
        }
    }

    #[test]
    fn another_start_or_another_term_at_one_index_is_a_parting() {
        let original = history([(1, None), (1, Some(7)), (1, None)]);
        for fork in [[(1, Some(8)), (1, None)], [(1, Some(7)), (2, None)]] {
            let fork = history([(1, None)].into_iter().chain(fork));
            assert_eq!(original.compare(&fork, 2), Comparison::Parted);
            assert_eq!(original.compare(&fork, 0), Comparison::Same);
        }
    }

    #[test]
    fn a_fork_is_never_taken_for_the_same_history_however_long_ago_it_was() {
        let original = history([(1, None), (1, Some(7))]);
        for (starts, expected) in [
            (LANDMARKS_KEPT - 1, Comparison::Parted),
            (LANDMARKS_KEPT, Comparison::Parted),
            (LANDMARKS_KEPT + 1, Comparison::Unknowable),
        ] {
            let later = (0..starts).map(|it| (1, Some(100 + it as u32)));
            let fork = history([(1, None)].into_iter().chain(later));
            assert_eq!(original.compare(&fork.excerpt(1), 1), expected);
            assert_eq!(fork.compare(&original, 1), expected);
        }
    }

    #[test]
    fn another_leader_or_another_start_at_an_applied_index_is_ruled_out() {
        let applied = history([(1, None), (1, Some(7)), (1, None)]);
        for (index, term, nonce, expected) in [
            (1, 1, Some(7), false),
            (1, 1, None, false),
            (2, 1, Some(0), false),
            (1, 1, Some(0), true),
            (2, 1, Some(7), true),
            (2, 2, None, true),
        ] {
            let position = Position {
                term,
                leader: 1,
                index,
            };
            assert_eq!(applied.rules_out(position, nonce), expected);
        }
    }

    #[test]
    fn an_unapplied_entry_contradicts_only_another_at_its_very_position() {
        let applied = history([(1, None), (1, Some(7))]);
        for (term, nonce, expected) in [(1, 7, false), (2, 8, false), (1, 0, true)] {
            let position = Position {
                term,
                ..applied.0[1].0
            };
            assert_eq!(applied.contradicts(&[(position, nonce)]), expected);
        }
    }
}
