//! What a cluster and its members have been through.

use skewgate_model::{Binary, Protocol, Spec};

use super::situations::{Moment, Situation};
use crate::levels::operations::event::{Event, Events, Taken};

/// Enough for a count of them to reach two digits.
const MANY_STARTS: u8 = 11;

/// Events that faulty state may outlive, for each thing that may rebuild that state.
#[derive(Clone, Copy, Default)]
pub(super) struct Past {
    ever: Events,
    pub(super) since_move: Events,
    /// More than once since the last move, as it takes for a count to drift far enough.
    repeated: Events,
    since_leader: Events,
    /// The latest operation. A member's stop does not count, since every restart has one.
    last: Events,
    /// A bit for each release at which a start was refused, and for each that was admitted.
    refused: u16,
    admitted: u16,
}

impl Past {
    pub(super) fn spans(&self) -> impl Iterator<Item = (usize, Event)> {
        let spans = [
            self.ever,
            self.since_move,
            self.repeated,
            self.since_leader,
            self.last,
        ];
        (0..)
            .zip(spans)
            .flat_map(|(span, it)| it.iter().map(move |it| (span, it)))
    }

    fn add(&mut self, events: Events) {
        self.repeated = self.repeated.and(self.since_move.among(events));
        for span in [&mut self.ever, &mut self.since_move, &mut self.since_leader] {
            *span = span.and(events);
        }
    }

    fn add_start(&mut self, taken: &Taken) {
        let bit = taken
            .operation
            .binary()
            .map_or(0, |it| 1 << it.release.index());
        match taken.refusal {
            Some(_) => self.refused |= bit,
            None => self.admitted |= bit,
        }
    }

    /// Whether this release has been refused before, and whether admitted.
    pub(super) fn has_tried(&self, binary: Binary) -> [bool; 2] {
        [self.refused, self.admitted].map(|it| it >> binary.release.index() & 1 == 1)
    }

    fn forget_what_is_rebuilt(&mut self, events: Events) {
        if events.has(Event::Rise) || events.has(Event::Fall) {
            (self.since_move, self.repeated) = Default::default();
        }
        if events.has(Event::LeaderGoes) || events.has(Event::RestartAll) {
            self.since_leader = Events::default();
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct History {
    pub(super) cluster: Past,
    pub(super) members: [Past; Spec::MAX_SLOTS],
    /// The number of the operation at which each member last came up.
    up_since: [usize; Spec::MAX_SLOTS],
    /// How often each member has been started.
    pub(super) starts: [u8; Spec::MAX_SLOTS],
    operations: usize,
}

impl History {
    /// Adds an operation, and shows `visit` each situation that it tests.
    pub(super) fn add(&mut self, protocol: &Protocol, taken: &Taken, visit: impl FnMut(Situation)) {
        let (before, actor) = (&taken.before, taken.operation.member());
        let events = taken.events(protocol);
        let Some(operation) = events.iter().next() else {
            if let Some(slot) = actor {
                (self.members[slot.index()], self.starts[slot.index()]) = Default::default();
            }
            return;
        };
        let serving = before
            .retained()
            .map(|it| it.0)
            .filter(|&it| !before.is_down(it));
        let leader = serving.min_by_key(|it| self.up_since[it.index()]);
        let goes = |it| taken.after.is_down(it) || taken.after.is_expelled(it);
        let events = events.with(Event::LeaderGoes, leader.is_some_and(goes));
        Moment {
            protocol,
            history: self,
            taken,
            operation,
            events,
            leader,
        }
        .situations(visit);

        self.operations += 1;
        self.cluster.forget_what_is_rebuilt(events);
        self.cluster.add(events);
        self.cluster.last = events;
        self.cluster.add_start(taken);
        for member in before.members() {
            let past = &mut self.members[member.index()];
            past.forget_what_is_rebuilt(events);
            if actor == Some(member) && operation != Event::Stop {
                past.add(events);
                past.last = events;
                past.add_start(taken);
                let starts = &mut self.starts[member.index()];
                *starts = MANY_STARTS.min(*starts + 1);
            } else if before.is_retained(member) && before.is_down(member) {
                // What it missed while it was away.
                past.add(events.among(Events::of(&[
                    Event::Rise,
                    Event::Fall,
                    Event::RestartAll,
                    Event::LeaderGoes,
                ])));
            }
            if before.is_down(member) || operation == Event::RestartAll {
                self.up_since[member.index()] = self.operations;
            }
        }
    }
}
