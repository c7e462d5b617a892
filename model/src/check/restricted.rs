//! A breadth-first search of the runs that take only some kinds of step.

use std::hash::Hash;

use crate::protocol::{Protocol, State, Step};
use crate::reduce::StateSpace;
use crate::run::{Event, Run};
use crate::search::tree::{StateId, Tree};

/// Runs are followed with members' real names. Two that end in like states go on as one, unless
/// they differ in their `Mark`, which is what the caller remembers of a run.
#[doc(hidden)]
pub struct RestrictedSearch<Mark> {
    space: StateSpace,
    /// An edge has the real state that it leads to.
    tree: Tree<(State, Mark), (Step, State)>,
}

impl<Mark: Copy + Default + Eq + Hash> RestrictedSearch<Mark> {
    pub fn new(protocol: &Protocol) -> Self {
        let space = StateSpace::smallest(protocol.clone(), true);
        let tree = Tree::new([(
            space.representative(protocol.initial_state()),
            Mark::default(),
        )]);
        Self { space, tree }
    }

    /// How many runs have been found. They are numbered from 0, shortest first.
    pub fn found(&self) -> usize {
        self.tree.nodes().len()
    }

    /// The number of the shortest run that has not been extended yet, with its end and its mark.
    pub fn take_next(&mut self) -> Option<(StateId, State, Mark)> {
        let (id, (_, mark)) = self.tree.take_next()?;
        Some((id, self.end_of(id), mark))
    }

    pub fn end_of(&self, id: StateId) -> State {
        let arrival = self.tree.way_back(id).next();
        arrival.map_or(self.space.protocol().initial_state(), |&(_, (_, state))| {
            state
        })
    }

    /// Notes that `event` may follow run `id`, which then has `mark`.
    pub fn extend(&mut self, id: StateId, event: &Event, mark: Mark) {
        let node = (self.space.representative(event.after), mark);
        self.tree.reach(id, (event.step, event.after), node);
    }

    pub fn run(&self, id: StateId) -> Run {
        let protocol = self.space.protocol();
        let mut run = Run::new(protocol);
        for (step, _) in self.tree.path_to(id) {
            assert!(run.take(protocol, step), "a search takes enabled steps");
        }
        run
    }
}

impl Protocol {
    /// Shows `visit` each step from `before`, but for those of a member that is just like an earlier one.
    #[doc(hidden)]
    pub fn for_each_distinct_event(&self, before: &State, mut visit: impl FnMut(&Event)) {
        let mut members = before.member_list();
        members.retain(|&it| !before.slots[..it.index()].contains(&before.slot(it)));
        self.for_each_effect(
            before,
            &members,
            |_| true,
            |step, effect| {
                visit(&Event {
                    before: *before,
                    step,
                    after: effect.state,
                    refusal: effect.refusal,
                });
            },
        );
    }
}
