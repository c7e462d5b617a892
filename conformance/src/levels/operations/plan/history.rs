//! What a cluster and its members have been through, and the situations that this puts to the test.
//!
//! A bug that needs history has two halves: an event that spoils some state which the model does
//! not have, and a later moment that reads it. A situation is one such pair, so the plan need not
//! know the bug.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use skewgate_model::{Binary, Member, Protocol, Spec};

use crate::levels::operations::event::{Event, Events, Taken, records};

/// A situation's hash, and how much it is worth to meet it for the first time.
pub(super) type Situation = (u64, f32);

/// Enough for a count of them to reach two digits.
const MANY_STARTS: u8 = 11;

/// Events that faulty state may outlive, for each thing that may rebuild that state.
#[derive(Clone, Copy, Default)]
struct Past {
    ever: Events,
    since_move: Events,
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
    fn spans(&self) -> impl Iterator<Item = (usize, Event)> {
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

    /// Whether it has been refused, and whether admitted, before.
    fn with(&self, binary: Binary) -> [bool; 2] {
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
    cluster: Past,
    members: [Past; Spec::MAX_SLOTS],
    /// The number of the operation at which each member last came up.
    up_since: [usize; Spec::MAX_SLOTS],
    /// How often each member has been started.
    starts: [u8; Spec::MAX_SLOTS],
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
        let serving = records(before)
            .map(|it| it.0)
            .filter(|&it| !before.is_down(it));
        let leader = serving.min_by_key(|it| self.up_since[it.index()]);
        let goes = |it| taken.after.is_down(it) || taken.after.is_expelled(it);
        let events = events.with(Event::LeaderGoes, leader.is_some_and(goes));
        self.situations(protocol, taken, (operation, events), leader, visit);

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

    fn situations(
        &self,
        protocol: &Protocol,
        taken: &Taken,
        (operation, events): (Event, Events),
        leader: Option<Member>,
        mut visit: impl FnMut(Situation),
    ) {
        let (state, version) = (&taken.after, taken.before.cluster_version());
        let actor = taken.operation.member();
        let size = records(state).count();
        let down = records(state).filter(|it| state.is_down(it.0)).count();
        let releases = records(state).map(|it| it.1.release);
        let range = (releases.clone().min(), releases.max());
        let past = |member: Member| &self.members[member.index()];
        // Each use is a family of its own, told apart by its line.
        macro_rules! meet {
            ($worth:expr, $($part:expr),+) => {
                visit((hash((line!(), $($part),+)), $worth))
            };
        }

        meet!(3.0, events);
        meet!(12.0, actor.map(|it| self.starts[it.index()]));
        let place = |it| protocol.series_between(version, it).clamp(-2, 2);
        let own = records(&taken.before).find(|it| Some(it.0) == actor);
        let asked = taken.operation.release().map(place);
        let flagged = taken
            .operation
            .binary()
            .map(|it| it.flagged && asked < Some(0));
        let request = (operation, own.map(|it| place(it.1.release)), asked, flagged);
        let others = |side: i8, only_up: bool| {
            let counts = |it: Member| Some(it) != actor && !(only_up && taken.before.is_down(it));
            let others = records(&taken.before).filter(|it| counts(it.0));
            others
                .filter(|it| place(it.1.release).signum() == side)
                .count()
        };
        let [others, others_up] =
            [false, true].map(|only_up| [-1, 0, 1].map(|it| others(it, only_up)));
        let pin = taken.before.pin().map(place);
        meet!(
            10.0,
            request,
            [others, others_up].map(|it| it.map(|it| it > 0))
        );
        meet!(
            10.0,
            events.has(Event::RestartAll),
            version,
            taken.before.pin()
        );
        meet!(
            3.0,
            request,
            others.map(|it| it.min(1)),
            pin,
            self.cluster.since_move.has(Event::Fall)
        );
        meet!(1.0, request, others.map(|it| it.min(2)), down > 0);
        for earlier in actor.iter().flat_map(|&it| past(it).since_move.iter()) {
            meet!(3.0, operation, asked, flagged, earlier);
        }
        if let Some((member, binary)) = actor.zip(taken.operation.binary()) {
            meet!(
                12.0,
                operation,
                asked,
                [&self.cluster, past(member)].map(|it| it.with(binary))
            );
        }
        meet!(1.0, operation, size, down > 0);
        meet!(0.5, operation, version, taken.operation.release());
        for event in events.iter() {
            meet!(2.0, event, state.pin().is_some(), down > 0);
            for earlier in self.cluster.spans() {
                meet!(0.2, event, earlier);
            }
            for earlier in actor.iter().flat_map(|&it| past(it).spans()) {
                meet!(0.5, event, earlier);
            }
        }

        // A patch moves the version at little cost, and fewer rules look at it.
        let (edge, blocker, scale) = match taken.edges(protocol) {
            [Some((edge, blocker)), _] => ((edge, true), blocker, 1.0),
            [_, Some((edge, blocker))] => ((edge, false), blocker, 0.2),
            _ => return,
        };
        meet!(6.0 * scale, edge, events);
        meet!(8.0 * scale, edge, size);
        meet!(
            12.0 * scale,
            edge,
            operation,
            pin,
            self.cluster.since_move.has(Event::Fall)
        );
        meet!(3.0 * scale, edge, size, down);
        meet!(3.0 * scale, edge, operation, size);
        meet!(3.0 * scale, edge, version, range);
        meet!(48.0 * scale, edge, version);
        meet!(48.0 * scale, edge, down);
        for earlier in self.cluster.spans() {
            meet!(2.0 * scale, edge, earlier);
            meet!(0.3 * scale, edge, operation, earlier);
        }
        for member in records(state)
            .map(|it| it.0)
            .filter(|&it| blocker.is_none_or(|one| one == it))
        {
            let role = (state.is_down(member), leader == Some(member));
            meet!(2.0 * scale, edge, member, role);
            for earlier in past(member).spans() {
                meet!(2.0 * scale, edge, earlier, role.0);
            }
        }
    }
}

fn hash(parts: impl Hash) -> u64 {
    FixedState::default().hash_one(parts)
}
