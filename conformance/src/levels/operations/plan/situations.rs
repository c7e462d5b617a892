//! The situations that one operation puts to the test.
//!
//! A bug that needs history has two halves: an event that spoils some state which the model does
//! not have, and a later moment that reads it. A situation is one such pair, so the plan need not
//! know the bug.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use skewgate_model::{Member, Protocol, Release, Step};
use strum::{EnumCount, EnumDiscriminants};

use super::edge::Edge;
use super::history::{Earlier, History};
use crate::levels::operations::event::{Event, Taken};

/// In series from the cluster version, as far as the window can tell them apart.
type Place = i8;
/// Whether some other member is behind the cluster version, at it, and ahead of it.
type Others = [bool; 3];

#[derive(Clone, Copy, Hash)]
struct Request {
    operation: Event,
    recorded: Option<Place>,
    asked: Option<Place>,
    needs_flag: bool,
}

#[derive(Hash, EnumCount, EnumDiscriminants)]
#[strum_discriminants(name(Family))]
enum Situation {
    Among {
        request: Request,
        all: Others,
        running: Others,
    },
    UnderPin {
        request: Request,
        all: Others,
        pin: Option<Place>,
        has_fallen: bool,
    },
    /// Whether the cluster, and the member, have had that release refused and admitted.
    Again {
        operation: Event,
        asked: Option<Place>,
        tried: [[bool; 2]; 2],
    },
    Between {
        operation: Event,
        version: Release,
        asked: Option<Release>,
    },
    AtVersion {
        restarts_all: bool,
        version: Release,
        pin: Option<Release>,
    },
    AfterStarts(u8),
    /// A slot is freed for a successor.
    FreedAfter(Earlier),
    OfASuccessor(Event),
    While {
        event: Event,
        is_pinned: bool,
        is_anyone_down: bool,
    },
    After(Event, Earlier),
    AfterItsOwn(Event, Earlier),
    EdgeAtSize(Edge, usize),
    EdgeWithDown(Edge, usize),
    EdgeAfter {
        edge: Edge,
        operation: Event,
        earlier: Earlier,
    },
    EdgeAfterAMembers {
        edge: Edge,
        earlier: Earlier,
        is_down: bool,
    },
}

/// A situation's hash, and its family.
pub(super) type Key = (u16, u8);

/// The situations that have been met. Two that share a hash count as one, which costs little.
#[derive(Clone)]
pub(super) struct Met {
    bits: Vec<u64>,
    in_family: [u32; Situation::COUNT],
}

impl Default for Met {
    fn default() -> Self {
        Self {
            bits: vec![0; (1 << u16::BITS) / 64],
            in_family: [0; Situation::COUNT],
        }
    }
}

impl Met {
    fn has(&self, hash: u16) -> bool {
        self.bits[usize::from(hash / 64)] >> (hash % 64) & 1 == 1
    }

    /// A new one is worth less the more of its family have been met, so no family drowns the others.
    pub(super) fn worth_of(&self, keys: &mut Vec<Key>) -> f32 {
        keys.retain(|it| !self.has(it.0));
        keys.sort_unstable();
        keys.dedup();
        let worth = |&(_, family): &Key| 1.0 / (10 + self.in_family[usize::from(family)]) as f32;
        keys.iter().map(worth).sum()
    }

    pub(super) fn add(&mut self, keys: &[Key]) {
        for &(hash, family) in keys {
            self.in_family[usize::from(family)] += u32::from(!self.has(hash));
            self.bits[usize::from(hash / 64)] |= 1 << (hash % 64);
        }
    }
}

impl History {
    /// Sets `keys` to the situations that `taken` would meet, if it came next.
    pub(super) fn situations(&self, protocol: &Protocol, taken: &Taken, keys: &mut Vec<Key>) {
        use Situation::*;
        keys.clear();
        let mut meet = |it: Situation| {
            keys.push((
                FixedState::default().hash_one(&it) as u16,
                Family::from(&it) as u8,
            ))
        };
        let (before, after, step) = (&taken.before, &taken.after, taken.operation);
        if let Step::Forget(slot) = step {
            self.of(slot).events().for_each(|it| meet(FreedAfter(it)));
        }
        let events = self.events(protocol, taken);
        let Some(operation) = events.iter().next() else {
            return;
        };
        let (actor, version) = (step.member(), before.cluster_version());
        let down = after.retained().filter(|it| after.is_down(it.0)).count();
        if actor.is_some_and(|it| self.has_predecessor[it.index()]) {
            meet(OfASuccessor(operation));
        }
        for event in events.iter() {
            meet(While {
                event,
                is_pinned: after.pin().is_some(),
                is_anyone_down: down > 0,
            });
            self.cluster.events().for_each(|it| meet(After(event, it)));
            let own = actor.iter().flat_map(|&it| self.of(it).events());
            own.for_each(|it| meet(AfterItsOwn(event, it)));
        }
        // Its binary and the others' make no difference to that.
        if matches!(
            operation,
            Event::RefusedAsExpelled | Event::RefusedAsPredecessor
        ) {
            return;
        }

        let place = |release| protocol.series_between(version, release).clamp(-2, 2);
        let asked = step.release().map(place);
        let record = before.retained().find(|it| Some(it.0) == actor);
        let request = Request {
            operation,
            recorded: record.map(|it| place(it.1.release)),
            asked,
            needs_flag: step
                .binary()
                .is_some_and(|it| it.flagged && asked < Some(0)),
        };
        let others = |counts: &dyn Fn(Member) -> bool| {
            let others = before
                .retained()
                .filter(|it| Some(it.0) != actor && counts(it.0));
            [-1, 0, 1].map(|side| {
                others
                    .clone()
                    .any(|it| place(it.1.release).signum() == side)
            })
        };
        let (all, running) = (others(&|_| true), others(&|it| !before.is_down(it)));
        let (pin, has_fallen) = (before.pin(), self.cluster.since_move.has(Event::Fall));
        meet(Among {
            request,
            all,
            running,
        });
        meet(UnderPin {
            request,
            all,
            pin: pin.map(place),
            has_fallen,
        });
        meet(Between {
            operation,
            version,
            asked: step.release(),
        });
        meet(AtVersion {
            restarts_all: events.has(Event::RestartAll),
            version,
            pin,
        });
        if let Some((member, binary)) = actor.zip(step.binary()) {
            let tried = [&self.cluster, self.of(member)].map(|it| it.has_tried(binary));
            meet(Again {
                operation,
                asked,
                tried,
            });
            meet(AfterStarts(self.of(member).starts));
        }

        let Some((edge, blocker)) = taken.edge(protocol) else {
            return;
        };
        meet(EdgeAtSize(edge, after.retained().count()));
        meet(EdgeWithDown(edge, down));
        (self.cluster.events()).for_each(|earlier| {
            meet(EdgeAfter {
                edge,
                operation,
                earlier,
            })
        });
        for (member, _) in after
            .retained()
            .filter(|it| blocker.is_none_or(|one| one == it.0))
        {
            let is_down = after.is_down(member);
            (self.of(member).events()).for_each(|earlier| {
                meet(EdgeAfterAMembers {
                    edge,
                    earlier,
                    is_down,
                })
            });
        }
    }
}
