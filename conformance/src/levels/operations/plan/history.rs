//! What a cluster and its members have been through.

use skewgate_model::{Binary, Member, Protocol, Spec, Step};

use crate::levels::operations::event::{Event, Events, Taken};

/// Enough for a count of them to reach two digits.
const MANY_STARTS: u8 = 11;

#[derive(Clone, Copy, Default)]
pub(super) struct Past {
    ever: Events,
    /// A move of the series often rebuilds what an event has spoilt.
    pub(super) since_move: Events,
    /// A bit for each release at which a start was refused, and for each that was admitted.
    refused: u16,
    admitted: u16,
    pub(super) starts: u8,
}

/// An event, and whether the series has stayed as it is since.
pub(super) type Earlier = (Event, bool);

impl Past {
    pub(super) fn events(&self) -> impl Iterator<Item = Earlier> {
        let recent = self.since_move.iter().map(|it| (it, true));
        self.ever.iter().map(|it| (it, false)).chain(recent)
    }

    fn add(&mut self, events: Events) {
        (self.ever, self.since_move) = (self.ever.and(events), self.since_move.and(events));
    }

    fn add_start(&mut self, taken: &Taken) {
        if let Some(binary) = taken.operation.binary() {
            self.starts = MANY_STARTS.min(self.starts + 1);
            match taken.refusal {
                Some(_) => self.refused |= 1 << binary.release.index(),
                None => self.admitted |= 1 << binary.release.index(),
            }
        }
    }

    /// Whether this release has been refused before, and whether admitted.
    pub(super) fn has_tried(&self, binary: Binary) -> [bool; 2] {
        [self.refused, self.admitted].map(|it| it >> binary.release.index() & 1 == 1)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct History {
    pub(super) cluster: Past,
    members: [Past; Spec::MAX_SLOTS],
    /// The number of the operation at which each member last came up.
    up_since: [u32; Spec::MAX_SLOTS],
    operations: u32,
    /// Whether each slot has had an earlier member.
    pub(super) has_predecessor: [bool; Spec::MAX_SLOTS],
}

impl History {
    pub(super) fn of(&self, member: Member) -> &Past {
        &self.members[member.index()]
    }

    /// Those of `taken`, if it came next.
    pub(super) fn events(&self, protocol: &Protocol, taken: &Taken) -> Events {
        let serving = taken.before.serving().map(|it| it.0);
        let leader = serving.min_by_key(|it| self.up_since[it.index()]);
        let goes = |it| taken.after.is_down(it) || taken.after.is_expelled(it);
        taken
            .events(protocol)
            .with(Event::LeaderGoes, leader.is_some_and(goes))
    }

    pub(super) fn add(&mut self, protocol: &Protocol, taken: &Taken) {
        if let Step::Forget(slot) = taken.operation {
            self.members[slot.index()] = Past::default();
            self.has_predecessor[slot.index()] = true;
        }
        let (before, events) = (&taken.before, self.events(protocol, taken));
        if events.has(Event::Rise) || events.has(Event::Fall) {
            for past in self.members.iter_mut().chain([&mut self.cluster]) {
                past.since_move = Events::default();
            }
        }
        self.operations += 1;
        self.cluster.add(events);
        self.cluster.add_start(taken);
        for member in before.members() {
            let past = &mut self.members[member.index()];
            // A stop does not count, since every restart has one.
            if taken.operation.member() == Some(member) && !events.has(Event::Stop) {
                past.add(events);
                past.add_start(taken);
            } else if before.is_retained(member) && before.is_down(member) {
                let missed = [
                    Event::Rise,
                    Event::Fall,
                    Event::RestartAll,
                    Event::LeaderGoes,
                ];
                past.add(events.among(Events::of(&missed)));
            }
            if before.is_down(member) || events.has(Event::RestartAll) {
                self.up_since[member.index()] = self.operations;
            }
        }
    }
}
