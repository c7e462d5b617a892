//! Enough of a replica's past to tell whether another's is the same.
//!
//! If a quorum is restored from older copies, Raft reuses positions for other entries and notices
//! nothing. But those members each start again, and no two starts are alike.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::entry::Position;

const LANDMARKS_KEPT: usize = 128;

/// The latest entries that began a term or registered a start, each with its start's nonce.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct History(VecDeque<(Position, u32)>);

impl History {
    /// Call it for every entry, in order.
    pub(super) fn pass(&mut self, position: Position, nonce: Option<u32>) {
        let lead = |it: &Position| (it.term, it.leader);
        if nonce.is_some() || self.0.back().map(|(last, _)| lead(last)) != Some(lead(&position)) {
            self.0.push_back((position, nonce.unwrap_or(0)));
        }
        if self.0.len() > LANDMARKS_KEPT {
            self.0.pop_front();
        }
    }

    /// Whether they differ, as far as both remember, up to an index that both have applied.
    pub(super) fn parts_from(&self, other: &Self, both_applied: u64) -> bool {
        let first = |it: &Self| {
            it.0.front()
                .map_or(u64::MAX, |(position, _)| position.index)
        };
        let shared = first(self).max(first(other))..=both_applied;
        let is_shared = |(position, _): &&(Position, u32)| shared.contains(&position.index);
        self.0
            .iter()
            .filter(is_shared)
            .ne(other.0.iter().filter(is_shared))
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
        for length in 0..400 {
            assert!(!log(400).parts_from(&log(length), length.saturating_sub(1)));
        }
    }

    #[test]
    fn another_start_or_another_term_at_one_index_is_a_parting() {
        let original = history([(1, None), (1, Some(7)), (1, None)]);
        for fork in [[(1, Some(8)), (1, None)], [(1, Some(7)), (2, None)]] {
            let fork = history([(1, None)].into_iter().chain(fork));
            assert!(original.parts_from(&fork, 2));
            assert!(!original.parts_from(&fork, 0));
        }
    }
}
