//! The mildest run to a violation, since the shortest is rarely the one that would happen.
//!
//! A set of mishaps is a number, with the gravest in its highest bit. The mildest run is a shortest
//! one among those of the lowest set. That set is found bit by bit, from the highest, and small sets
//! are tried first, because they leave few states to search.

use std::collections::BTreeMap;

use stateright::Model;
use strum::{Display, IntoStaticStr, VariantArray};

use super::restricted::RestrictedSearch;
use crate::base::budget::Budget;
use crate::base::names::expose_names;
use crate::base::property::Property;
use crate::property::liveness::VersionMoves;
use crate::protocol::{Fairness, Protocol, Record, State, Step};
use crate::reduce::StateSpace;
use crate::run::{Event, Run};
use crate::search::fair_cycle::{self, Finding, Liveness};
use crate::search::graph::Graph;
use crate::search::tree::StateId;
use crate::spec::Role;

/// The states of one search. It is no time, so that every machine gives the same run.
const MOST_STATES: usize = 120_000;

/// Something that a run had better do without, gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Mishap {
    /// At some moment no majority of the voters serves.
    QuorumLoss,
    /// A member is expelled.
    Expel,
    /// A dead process's request is applied.
    LateRequest,
    /// The leader changes.
    LeaderChange,
    /// A new member starts.
    Join,
    /// A member starts on an older binary than it had.
    Rollback,
}

expose_names!(Mishap);

/// A counterexample that does without as many [`Mishap`]s as it can, the gravest first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mildest {
    /// The run.
    pub run: Run,
    /// What it has. For each, a finished search found no run that lacks both it and all of `avoids`.
    pub needs: Vec<Mishap>,
    /// What else it has. The search for a run without that reached its bound.
    pub may_not_need: Vec<Mishap>,
    /// What the spec allows and it does without.
    pub avoids: Vec<Mishap>,
}

type Mishaps = u8;

impl Mishap {
    fn bit(self) -> Mishaps {
        1 << (Self::ALL.len() - 1 - self as usize)
    }

    fn is_possible(self, protocol: &Protocol) -> bool {
        let spec = protocol.spec();
        let has =
            |is_so: fn((usize, usize)) -> bool| spec.roles().any(|it| is_so(spec.size_of(it)));
        match self {
            Self::QuorumLoss => spec.has(Role::Voter),
            Self::Expel => spec.expels,
            Self::LateRequest => spec.late_requests > 0,
            Self::LeaderChange => spec.leader_changes,
            Self::Join => has(|it| it.1 > 0) || spec.expels,
            Self::Rollback => spec.releases.len() > 1,
        }
    }
}

#[inline]
fn mishaps_of(
    protocol: &Protocol,
    Event {
        before,
        step,
        after,
        ..
    }: &Event,
) -> Mishaps {
    let own = match *step {
        Step::Expel(_) => Some(Mishap::Expel),
        Step::CommitLate(_) => Some(Mishap::LateRequest),
        Step::LeaderChange => Some(Mishap::LeaderChange),
        Step::Start(member, binary) => match before.record(member) {
            Record::Retained(record) => {
                // A start that was never recorded may have left these behind.
                let late = before.late(member).map(|it| it.request.binary.release);
                let had = late
                    .max(before.slot(member).disk_format())
                    .max(Some(record.release));
                (Some(binary.release) < had).then_some(Mishap::Rollback)
            }
            _ => Some(Mishap::Join),
        },
        _ => None,
    };
    let loss = (!protocol.has_serving_majority(after)).then_some(Mishap::QuorumLoss);
    own.map_or(0, Mishap::bit) | loss.map_or(0, Mishap::bit)
}

fn mishaps_in(protocol: &Protocol, run: &Run) -> Mishaps {
    (run.events().iter()).fold(0, |all, it| all | mishaps_of(protocol, it))
}

/// The protocol with only the `allowed` mishaps.
#[derive(Clone, Copy)]
struct Mild<'a> {
    space: &'a StateSpace,
    allowed: Mishaps,
}

impl Mild<'_> {
    #[inline]
    fn allows(&self, event: &Event) -> bool {
        // A late request that will not be applied may as well be lost at once.
        let is_in_vain = || {
            self.allowed & Mishap::LateRequest.bit() == 0
                && !matches!(event.step, Step::LoseLate(_))
                && event.before.slots.iter().any(|it| it.late().is_some())
        };
        mishaps_of(self.space.protocol(), event) & !self.allowed == 0 && !is_in_vain()
    }

    fn nearest_loop(self, property: Property, budget: &Budget) -> Answer {
        let budget = &budget.clone().with_max_states(MOST_STATES);
        let graph = Graph::explore(self, budget, |_, _, _, _| {});
        let protocol = self.space.protocol();
        let steps = |edges: &[(Step, bool)]| Vec::from_iter(edges.iter().map(|it| it.0));
        match fair_cycle::search(
            &graph,
            &WhileMild(VersionMoves { protocol, property }),
            budget,
        ) {
            Finding::Violated(it) => {
                Answer::Found(self.space.endless_run(&steps(&it.stem), &steps(&it.cycle)))
            }
            Finding::Holds { .. } => Answer::None,
            Finding::Incomplete => Answer::Unknown,
        }
    }
}

/// An action says whether it is allowed. A fair step stays even if it is not, or its source would
/// seem a stall. It then leads back to the start, where nothing waits.
impl Model for Mild<'_> {
    type State = State;
    type Action = (Step, bool);

    fn init_states(&self) -> Vec<State> {
        self.space.init_states()
    }

    fn actions(&self, state: &State, actions: &mut Vec<(Step, bool)>) {
        self.space
            .protocol()
            .for_each_distinct_event(state, |event| {
                let is_allowed = self.allows(event);
                let stays = is_allowed || event.step.fairness() == Fairness::Fair;
                actions.extend(stays.then_some((event.step, is_allowed)));
            });
    }

    fn next_state(&self, state: &State, (step, is_allowed): (Step, bool)) -> Option<State> {
        match is_allowed {
            true => self.space.next_state(state, step),
            false => self.init_states().pop(),
        }
    }
}

/// [`VersionMoves`], for the actions of [`Mild`].
struct WhileMild<'a>(VersionMoves<'a>);

impl Liveness<State, (Step, bool)> for WhileMild<'_> {
    fn is_waiting(&self, state: &State) -> bool {
        self.0.is_waiting(state)
    }

    fn keeps_waiting(&self, from: &State, action: &(Step, bool), to: &State) -> bool {
        action.1 && self.0.keeps_waiting(from, &action.0, to)
    }

    fn is_fair(&self, action: &(Step, bool)) -> bool {
        self.0.is_fair(&action.0)
    }

    fn is_due(&self, from: &State, action: &(Step, bool)) -> bool {
        self.0.is_due(from, &action.0)
    }
}

enum Answer {
    Found(Run),
    None,
    Unknown,
}

/// Keeps each set's search, since one spec's properties mostly need the same.
pub(super) struct MildRuns<'a> {
    space: StateSpace,
    budget: &'a Budget,
    searches: BTreeMap<Mishaps, RestrictedSearch<()>>,
}

impl<'a> MildRuns<'a> {
    pub(super) fn new(protocol: &Protocol, budget: &'a Budget) -> Self {
        let space = StateSpace::smallest(protocol.clone(), true);
        Self {
            space,
            budget,
            searches: BTreeMap::new(),
        }
    }

    /// `known` is a counterexample to `property`, which stands if there is no milder one.
    pub(super) fn mildest(&mut self, property: Property, known: &Run) -> Mildest {
        let protocol = &self.space.protocol().clone();
        let possible = || {
            Mishap::ALL
                .iter()
                .copied()
                .filter(|it| it.is_possible(protocol))
        };
        let (mut run, mut ruled_out) = (known.clone(), Vec::new());
        // The graver mishaps that no run was found without.
        let mut kept = 0;
        for mishap in possible() {
            if mishaps_in(protocol, &run) & mishap.bit() == 0 {
                continue;
            }
            let milder = possible().rev().take_while(|&it| it != mishap);
            let sets = milder.scan(kept, |set, it| {
                *set |= it.bit();
                Some(*set)
            });
            let mut answer = Answer::None;
            for allowed in [kept].into_iter().chain(sets) {
                answer = self.answer(allowed, property);
                match answer {
                    Answer::Found(_) => break,
                    Answer::None => ruled_out.push(allowed),
                    Answer::Unknown => {}
                }
            }
            match answer {
                Answer::Found(milder) => run = milder,
                Answer::None | Answer::Unknown => kept |= mishap.bit(),
            }
        }
        let has = mishaps_in(protocol, &run);
        let (present, avoids): (Vec<_>, _) = possible().partition(|it| has & it.bit() != 0);
        let is_needed = |it: &Mishap| ruled_out.iter().any(|set| has & !it.bit() & !set == 0);
        let (needs, may_not_need) = present.into_iter().partition(is_needed);
        Mildest {
            run,
            needs,
            may_not_need,
            avoids,
        }
    }

    /// A shortest counterexample that has only `allowed` mishaps.
    fn answer(&mut self, allowed: Mishaps, property: Property) -> Answer {
        let (protocol, mild) = (
            self.space.protocol(),
            Mild {
                space: &self.space,
                allowed,
            },
        );
        let search =
            (self.searches.entry(allowed)).or_insert_with(|| RestrictedSearch::new(protocol));
        let (wait, mut may_loop) = (VersionMoves { protocol, property }, false);
        for judged in 0..MOST_STATES {
            while judged == search.found() {
                let Some((id, before, ())) = search.take_next() else {
                    return if may_loop {
                        mild.nearest_loop(property, self.budget)
                    } else {
                        Answer::None
                    };
                };
                if id.is_multiple_of(1_024) && self.budget.spent().is_some() {
                    self.searches.clear();
                    return Answer::Unknown;
                }
                protocol.for_each_distinct_event(&before, |event| {
                    if mild.allows(event) {
                        search.extend(id, event, ());
                    }
                });
            }
            let end = search.end_of(judged as StateId);
            if protocol.is_at_fault(&end, property) {
                let mut run = search.run(judged as StateId);
                run.loop_start = property.is_liveness().then_some(run.events().len());
                return Answer::Found(run);
            }
            may_loop |= wait.is_waiting(&end);
        }
        Answer::Unknown
    }
}
