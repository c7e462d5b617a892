//! The steps that led to each position and world. Sorted by when they were found, the steps of one
//! world and of one position for each member are a run.

use super::epoch::Epoch;
use super::script::Stage;
use super::world::Actor;
use crate::protocol::{Refusal, Slot, State, Step};

/// The last step of some, as its place in [`Trails`], from 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Trail(u32);

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) member: Actor,
    /// With its member in the first slot.
    pub(super) step: Step,
    pub(super) line: Option<Stage>,
    /// Its member's, afterwards.
    pub(super) slot: Slot,
    pub(super) refusal: Option<Refusal>,
    pub(super) is_assumed: bool,
}

enum Node {
    Step(Trail, Link),
    Join(Trail, Trail),
}

#[derive(Default)]
pub(super) struct Trails {
    nodes: Vec<Node>,
    /// The shared state after each node that changes it.
    changes: Vec<(usize, State)>,
    /// Each after its first node.
    epochs: Vec<(usize, Epoch)>,
}

/// A step of a run, with the shared state if it changes that.
pub(super) type Taken<'a> = (&'a Link, Option<&'a State>, &'a Epoch);

impl Trails {
    pub(super) fn begin(&mut self, epoch: Epoch) {
        self.epochs.push((self.nodes.len(), epoch));
    }

    pub(super) fn add(&mut self, earlier: Trail, link: Link, change: Option<State>) -> Trail {
        self.changes.extend(change.map(|it| (self.nodes.len(), it)));
        self.nodes.push(Node::Step(earlier, link));
        Trail(self.nodes.len() as u32)
    }

    pub(super) fn join(&mut self, one: Trail, other: Trail) -> Trail {
        self.nodes.push(Node::Join(one, other));
        Trail(self.nodes.len() as u32)
    }

    /// The first epoch and the last.
    pub(super) fn ends(&self) -> [&Epoch; 2] {
        [&self.epochs[0].1, &self.epochs[self.epochs.len() - 1].1]
    }

    pub(super) fn run(&self, mut trails: Vec<Trail>) -> Vec<Taken<'_>> {
        let mut links = Vec::new();
        while let Some(Trail(place)) = trails.pop() {
            match (place as usize)
                .checked_sub(1)
                .map(|at| (at, &self.nodes[at]))
            {
                Some((_, &Node::Join(one, other))) => trails.extend([one, other]),
                Some((at, Node::Step(earlier, link))) => {
                    links.push((at, link));
                    trails.push(*earlier);
                }
                None => {}
            }
        }
        links.sort_unstable_by_key(|it| it.0);
        let taken = |(at, link)| {
            let change = self.changes.binary_search_by_key(&at, |it| it.0).ok();
            let epoch = self.epochs.partition_point(|it| it.0 <= at) - 1;
            (
                link,
                change.map(|it| &self.changes[it].1),
                &self.epochs[epoch].1,
            )
        };
        links.into_iter().map(taken).collect()
    }
}
