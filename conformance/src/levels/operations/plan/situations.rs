//! The situations that one operation puts to the test.
//!
//! A bug that needs history has two halves: an event that spoils some state which the model does
//! not have, and a later moment that reads it. A situation is one such pair, so the plan need not
//! know the bug. A family with few members is worth more for each, or the large ones would drown it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use skewgate_model::{Member, Protocol, Release};

use super::history::{History, Past};
use crate::levels::operations::event::{Event, Events, Taken};

/// A situation's hash, and how much it is worth to meet it for the first time.
pub(super) type Situation = (u64, f32);

/// Each use is a family of situations, told apart by its line.
macro_rules! meet {
    ($visit:ident, $worth:expr; $($part:expr),+) => {
        $visit((FixedState::default().hash_one((line!(), $($part),+)), $worth))
    };
}

/// One operation, and what came before it.
pub(super) struct Moment<'a> {
    pub(super) protocol: &'a Protocol,
    pub(super) history: &'a History,
    pub(super) taken: &'a Taken,
    pub(super) operation: Event,
    pub(super) events: Events,
    /// The member that most likely leads.
    pub(super) leader: Option<Member>,
}

impl Moment<'_> {
    pub(super) fn situations(&self, mut visit: impl FnMut(Situation)) {
        self.of_admission(&mut visit);
        self.of_the_operation(&mut visit);
        self.of_the_governor(&mut visit);
    }

    /// How the request stands to the cluster version, to the other members and to earlier requests.
    fn of_admission(&self, visit: &mut impl FnMut(Situation)) {
        let (before, step) = (&self.taken.before, self.taken.operation);
        let (actor, cluster, operation) = (step.member(), &self.history.cluster, self.operation);
        let own = before
            .retained()
            .find(|it| Some(it.0) == actor)
            .map(|it| self.place(it.1.release));
        let asked = step.release().map(|it| self.place(it));
        let needs_flag = step.binary().map(|it| it.flagged && asked < Some(0));
        let request = (operation, own, asked, needs_flag);
        let count = |side: i8, only_up: bool| {
            let counts = |it: Member| Some(it) != actor && !(only_up && before.is_down(it));
            let others = before.retained().filter(|it| counts(it.0));
            others
                .filter(|it| self.place(it.1.release).signum() == side)
                .count()
        };
        let [others, others_up] =
            [false, true].map(|only_up| [-1, 0, 1].map(|it| count(it, only_up)));
        let [sides, sides_up] = [others, others_up].map(|it| it.map(|it| it > 0));

        meet!(visit, 10.0; request, sides, sides_up);
        meet!(visit, 3.0; request, sides, self.pin_and_fall());
        meet!(visit, 1.0; request, others.map(|it| it.min(2)), self.down() > 0);
        for earlier in actor.iter().flat_map(|&it| self.past(it).since_move.iter()) {
            meet!(visit, 3.0; operation, asked, needs_flag, earlier);
        }
        if let Some((member, binary)) = actor.zip(step.binary()) {
            let tried = [cluster, self.past(member)].map(|it| it.has_tried(binary));
            meet!(visit, 12.0; operation, asked, tried);
        }
    }

    /// Each event after each earlier one, and at each size and version.
    fn of_the_operation(&self, visit: &mut impl FnMut(Situation)) {
        let (before, step) = (&self.taken.before, self.taken.operation);
        let (version, is_anyone_down) = (before.cluster_version(), self.down() > 0);
        meet!(visit, 3.0; self.events);
        meet!(visit, 12.0; step.member().map(|it| self.history.starts[it.index()]));
        meet!(visit, 10.0; self.events.has(Event::RestartAll), version, before.pin());
        meet!(visit, 1.0; self.operation, self.size(), is_anyone_down);
        meet!(visit, 0.5; self.operation, version, step.release());
        for event in self.events.iter() {
            meet!(visit, 2.0; event, self.taken.after.pin().is_some(), is_anyone_down);
            for earlier in self.history.cluster.spans() {
                meet!(visit, 0.2; event, earlier);
            }
            for earlier in step.member().iter().flat_map(|&it| self.past(it).spans()) {
                meet!(visit, 0.5; event, earlier);
            }
        }
    }

    /// Each edge after each event of the cluster's, and of the members that decide it.
    fn of_the_governor(&self, visit: &mut impl FnMut(Situation)) {
        // A patch moves the version at little cost, and fewer rules look at it.
        let (edge, blocker, scale) = match self.taken.edges(self.protocol) {
            [Some((edge, blocker)), _] => ((edge, true), blocker, 1.0),
            [_, Some((edge, blocker))] => ((edge, false), blocker, 0.2),
            _ => return,
        };
        let mut visit = |(situation, worth): Situation| visit((situation, worth * scale));
        let (state, version) = (&self.taken.after, self.taken.before.cluster_version());
        let (operation, size, down) = (self.operation, self.size(), self.down());
        let releases = state.retained().map(|it| it.1.release);
        meet!(visit, 6.0; edge, self.events);
        meet!(visit, 8.0; edge, size);
        meet!(visit, 12.0; edge, operation, self.pin_and_fall());
        meet!(visit, 3.0; edge, size, down);
        meet!(visit, 3.0; edge, operation, size);
        meet!(visit, 3.0; edge, version, releases.clone().min(), releases.max());
        meet!(visit, 48.0; edge, version);
        meet!(visit, 48.0; edge, down);
        for earlier in self.history.cluster.spans() {
            meet!(visit, 2.0; edge, earlier);
            meet!(visit, 0.3; edge, operation, earlier);
        }
        let members = state.retained().map(|it| it.0);
        for member in members.filter(|&it| blocker.is_none_or(|one| one == it)) {
            let is_down = state.is_down(member);
            meet!(visit, 2.0; edge, member, is_down, self.leader == Some(member));
            for earlier in self.past(member).spans() {
                meet!(visit, 2.0; edge, earlier, is_down);
            }
        }
    }

    /// In series from the cluster version, as far as the window can tell them apart.
    fn place(&self, release: Release) -> i8 {
        let version = self.taken.before.cluster_version();
        self.protocol.series_between(version, release).clamp(-2, 2)
    }

    /// Where the pin is, and whether the last move was a downgrade.
    fn pin_and_fall(&self) -> (Option<i8>, bool) {
        let pin = self.taken.before.pin().map(|it| self.place(it));
        (pin, self.history.cluster.since_move.has(Event::Fall))
    }

    fn past(&self, member: Member) -> &Past {
        &self.history.members[member.index()]
    }

    fn size(&self) -> usize {
        self.taken.after.retained().count()
    }

    fn down(&self) -> usize {
        let state = &self.taken.after;
        state.retained().filter(|it| state.is_down(it.0)).count()
    }
}
