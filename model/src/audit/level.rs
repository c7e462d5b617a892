//! The runs that the search keeps at one time, by the lines that they explain.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::epoch::Epoch;
use super::inference::Candidate;
use super::line::{Line, Next};
use crate::protocol::State;
use crate::spec::MAX_SLOTS;

/// The runs that explain one set of lines: all before `first`, and those that `ahead` has a bit for.
#[derive(Clone)]
pub(super) struct Order {
    pub(super) first: usize,
    pub(super) ahead: u128,
    /// The sum of those lines' indices, which is least for the order that they were written in.
    pub(super) disorder: usize,
    pub(super) next: [Option<Next>; MAX_SLOTS],
    pub(super) runs: Vec<Candidate>,
}

impl Order {
    pub(super) fn sound_runs(&self) -> impl Iterator<Item = &Candidate> {
        self.runs.iter().filter(|it| it.fault.is_none())
    }

    pub(super) fn has_taken(&self, index: usize) -> bool {
        index < self.first
            || self
                .ahead
                .checked_shr((index - self.first) as u32)
                .is_some_and(|it| it & 1 == 1)
    }

    pub(super) fn after(&self, index: usize, line: &Line) -> Self {
        let (ahead, mut next) = (self.ahead | 1 << (index - self.first), self.next);
        if let Some(slot) = line.slot {
            next[slot as usize] = line.next;
        }
        Self {
            first: self.first + ahead.trailing_ones() as usize,
            ahead: ahead.unbounded_shr(ahead.trailing_ones()),
            disorder: self.disorder + index,
            next,
            runs: Vec::new(),
        }
    }

    /// Keeps `count` runs, the likeliest first. A run that has something rare goes ahead of near copies
    /// of a likelier one, since a line far ahead may need a request that was late or a record that is stale.
    pub(super) fn thin(&mut self, count: usize) {
        let hasher = FixedState::default();
        let mut met = HashMap::<_, usize, FixedState>::default();
        let mut commonness = |State { slots, .. }: &State| {
            let records = Vec::from_iter(slots.iter().map(|it| it.record()));
            let parts = slots.iter().enumerate().map(|it| hasher.hash_one(it));
            let counts = parts.chain([hasher.hash_one(records)]).map(|it| {
                let count = met.entry(it).or_default();
                *count += 1;
                *count
            });
            counts.min()
        };
        let mut ranked = Vec::from_iter(
            self.runs
                .drain(..)
                .map(|it| ((it.fault.is_some(), commonness(&it.state)), it)),
        );
        ranked.sort_by_key(|it| it.0);
        self.runs
            .extend(ranked.into_iter().take(count).map(|it| it.1));
    }
}

/// The runs that explain `count` lines.
#[derive(Clone)]
pub(super) struct Level {
    pub(super) count: usize,
    pub(super) epoch: Rc<Epoch>,
    pub(super) orders: Vec<Order>,
    /// Whether no run has been left out on the way here.
    pub(super) is_whole: bool,
}

impl Level {
    /// Of the orders that break no property, the one that has got furthest.
    pub(super) fn furthest(&self) -> Option<&Order> {
        let sound = self
            .orders
            .iter()
            .filter(|it| it.sound_runs().next().is_some());
        sound.rev().max_by_key(|it| it.first)
    }
}
