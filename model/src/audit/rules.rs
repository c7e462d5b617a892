//! Asks the model what a step does, in a world of any size.
//!
//! A rule reads the other members only by which looks they have, and by majorities. So it is asked
//! of a **view**, which has one slot for each look, once for each set of looks that there may be. Each
//! time it is told the lowest and then the highest count of votes.

use tinyvec::ArrayVec;

use super::attempts::{Attempt, ME, Moment};
use super::epoch::view;
use super::world::{Census, Position, Range, Track};
use crate::base::property::Property;
use crate::protocol::{Effect, Plan, Process, Protocol, Record, Refusal, Slot, State, Step, Tally};
use crate::spec::{BumpCounts, MAX_SLOTS, Reading};

/// A step is tried on at most this many sets of the looks that are in doubt.
const MOST_SETS: usize = 1 << 14;

/// A step, as it came out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Outcome {
    pub(super) shared: State,
    pub(super) slot: Slot,
    pub(super) refusal: Option<Refusal>,
    /// The shared state after the attempt's first step.
    pub(super) between: Option<State>,
}

/// What a step's outcome depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// That nobody has this look, without which it fails.
    Absence(Slot),
    /// Whether somebody has this look.
    Presence(Slot),
    Votes,
    /// More kinds of member than a view has room for.
    TooVaried,
}

#[derive(Default)]
pub(super) struct Answer {
    /// Each one that it may have, besides failing.
    pub(super) outcomes: Vec<Outcome>,
    pub(super) doubt: Option<Doubt>,
    /// Whether it failed in a way that the others have a part in.
    pub(super) is_blocked: bool,
}

pub(super) struct Rules {
    /// For a view of one member, in which every step that may be enabled is.
    alone: Protocol,
    counted: Protocol,
    properties: Vec<Property>,
    /// Whether a step has been turned down for breaking one of them.
    pub(super) has_met_a_violation: bool,
}

/// A member's own step reads no more of the others than this.
pub(super) fn record_of(look: Slot) -> Slot {
    if look.record() == Record::None {
        return Slot::default();
    }
    let mut slot = Slot::free(look.role());
    slot.set_record(look.record());
    slot
}

impl Rules {
    pub(super) fn new(protocol: &Protocol, properties: &[Property]) -> Self {
        Self {
            alone: protocol.clone().seen_in_part(),
            counted: protocol.clone(),
            properties: properties.to_vec(),
            has_met_a_violation: false,
        }
    }

    pub(super) fn look(&self, slot: Slot) -> Slot {
        let (reads, mut look) = (self.alone.reads, record_of(slot));
        let Record::Retained(record) = slot.record() else {
            return if self.alone.spec.counts_expelled(slot.role()) {
                look
            } else {
                Slot::default()
            };
        };
        // A process that runs its record's binary is unsafe only if that record is.
        let is_judged_by_record =
            |it| it == record && self.properties.contains(&Property::NobodyStranded);
        if let Process::Running(binary) = slot.process()
            && (reads.any(&[Reading::RunningMembers, Reading::Data])
                || !(self.properties.is_empty() || is_judged_by_record(binary)))
        {
            look.set_process(slot.process());
        }
        look.set_learnt(slot.learnt().filter(|_| reads.has(Reading::PreparedTarget)));
        look
    }

    pub(super) fn vote(&self, shared: &State, slot: Slot) -> i32 {
        let state = view(shared, [slot]);
        state
            .voters()
            .map(|it| {
                if self.alone.is_reachable(&state, it) {
                    1
                } else {
                    -1
                }
            })
            .sum()
    }

    /// Whether the governor's steps turn on how many members have each look.
    pub(super) fn counts_looks(&self) -> bool {
        self.alone.spec.bump_counts == BumpCounts::Quorum
    }

    /// `Err` if it is enabled and fits, but breaks a property.
    fn take(
        protocol: &Protocol,
        properties: &[Property],
        moment: Moment,
        before: &State,
        attempt: &Attempt,
    ) -> Option<Result<Outcome, ()>> {
        let take = |state: &State, step| match step {
            Step::Plan(target) | Step::Bump(target) if moment.is_lenient => {
                let plan = Some(Plan {
                    target,
                    stale: false,
                });
                Some(Effect::from(State { plan, ..*state }))
            }
            Step::Pin(it) if moment.is_lenient => Some(
                State {
                    pin: Some(it),
                    ..*state
                }
                .into(),
            ),
            _ => protocol.step(state, step),
        };
        let between = match attempt.first {
            Some(step) => Some(take(before, step)?.state),
            None => None,
        };
        let from = between.as_ref().unwrap_or(before);
        let effect = attempt
            .step
            .map_or(Some((*from).into()), |it| take(from, it))?;
        let (state, version) = (
            &effect.state,
            attempt.moves_to.unwrap_or(before.cluster_version),
        );
        let fits = (attempt.fits)(&effect) && !protocol.differ(state.cluster_version, version);
        let is_safe = || properties.iter().all(|&it| !protocol.violates(state, it));
        (fits && !moment.has_plan_in_vain(state)).then(|| {
            is_safe()
                .then(|| Outcome {
                    shared: view(state, []),
                    slot: state.slot(ME),
                    refusal: effect.refusal,
                    between: between.map(|it| view(&it, [])),
                })
                .ok_or(())
        })
    }

    /// What `attempt` comes to, for a member at a position of its track, or else for the cluster.
    pub(super) fn ask(
        &mut self,
        moment: Moment,
        (shared, census): (&State, &Census),
        me: Option<(&Position, &Track)>,
        attempt: &Attempt,
    ) -> Answer {
        if let Some((position, _)) = me {
            let before = view(shared, [position.slot]);
            let step = attempt.step.map(|it| self.alone.step(&before, it));
            let is_private = match (attempt.step, step) {
                (_, Some(None)) => return Answer::default(),
                (Some(Step::Start(..)), Some(Some(it))) => it.state.record(ME) == before.record(ME),
                (Some(step), _) => matches!(
                    step,
                    Step::Stop(_)
                        | Step::LoseLate(_)
                        | Step::Forget(_)
                        | Step::Learn(_)
                        | Step::Prepare(_)
                ),
                (None, _) => true,
            };
            if is_private {
                let taken = Self::take(&self.alone, &self.properties, moment, &before, attempt);
                self.has_met_a_violation |= taken == Some(Err(()));
                let outcomes = Vec::from_iter(taken.and_then(Result::ok));
                return Answer {
                    outcomes,
                    ..Answer::default()
                };
            }
        }
        let too_varied = || Answer {
            doubt: Some(Doubt::TooVaried),
            ..Answer::default()
        };
        let Some(others) = Others::new(census, me) else {
            return too_varied();
        };
        let mut results = Vec::new();
        for present in others.possible_sets() {
            let shown =
                || (others.looks.iter().enumerate()).filter(move |it| present >> it.0 & 1 == 1);
            // Without a member of its own, a step has the first slot for another.
            let own = me
                .map(|it| it.0.slot)
                .or((present == 0).then(Slot::default));
            if shown().count() + own.iter().count() > MAX_SLOTS {
                return too_varied();
            }
            let before = view(shared, own.into_iter().chain(shown().map(|it| it.1.0)));
            let mut at = |end: usize| {
                let weights = own
                    .map(|_| 1)
                    .into_iter()
                    .chain(shown().map(|it| it.1.1[end].max(1)));
                self.counted.tally = Some(Tally {
                    has_quorum: moment.is_lenient || others.votes[end] > 0,
                    voters: others.voters[1 - end],
                    weights: weights.collect(),
                });
                let taken = Self::take(&self.counted, &self.properties, moment, &before, attempt);
                self.has_met_a_violation |= taken == Some(Err(()));
                let slot = |it: Slot| me.map_or(Slot::default(), |_| it);
                taken?.ok().map(|it| Outcome {
                    slot: slot(it.slot),
                    ..it
                })
            };
            let [least, most] = others.votes.map(|it| it > 0);
            let is_close =
                least != most || (me.is_none() && moment.epoch.protocol.spec.counts_a_group());
            let lowest = at(0);
            results.push((present, [lowest, if is_close { at(1) } else { lowest }]));
        }
        others.answer(&results)
    }
}

/// The rest of the cluster, as one step sees it. A set of looks has a bit for each place in `looks`.
#[derive(Default)]
struct Others {
    /// Each with how many members have it.
    looks: ArrayVec<[(Slot, Range); 32]>,
    certain: u32,
    /// For each class whose members must show one of several looks, those.
    choices: Vec<u32>,
    /// How many members have more than one look.
    mixed: i32,
    /// These two count the step's own member too.
    votes: Range,
    voters: Range,
}

impl Others {
    fn new(census: &Census, me: Option<(&Position, &Track)>) -> Option<Self> {
        let mut others = Self::default();
        (others.votes, others.voters) = (census.votes, census.voters);
        if let Some((position, track)) = me {
            others.votes = [0, 1].map(|end| census.votes[end] - track.vote[end] + position.vote);
        }
        for (looks, count) in &census.classes {
            let count = count - i32::from(me.is_some_and(|it| it.1.looks == *looks));
            let (mut set, mut may_hide) = (0_u32, false);
            for &look in looks.iter().filter(|_| count > 0) {
                let look = if me.is_some() { record_of(look) } else { look };
                if look == Slot::default() {
                    may_hide = true;
                } else if let Some(at) = others.looks.iter().position(|it| it.0 == look) {
                    set |= 1 << at;
                } else {
                    set |= 1_u32.checked_shl(others.looks.len() as u32)?;
                    others.looks.push((look, [0, 0]));
                }
            }
            let is_certain = set.count_ones() == 1 && !may_hide;
            for (_, (_, range)) in
                (others.looks.iter_mut().enumerate()).filter(|it| set >> it.0 & 1 == 1)
            {
                *range = [range[0] + count * i32::from(is_certain), range[1] + count];
            }
            others.certain |= if is_certain { set } else { 0 };
            others.mixed += if is_certain || set == 0 { 0 } else { count };
            others
                .choices
                .extend((set.count_ones() > 1 && !may_hide).then_some(set));
        }
        let is_within_reach = others.sets_in_doubt().nth(MOST_SETS).is_none();
        is_within_reach.then_some(others)
    }

    fn in_doubt(&self) -> u32 {
        ((1_u64 << self.looks.len()) - 1) as u32 & !self.certain
    }

    /// Each member shows one look, so no set has more than there are members in doubt.
    fn sets_in_doubt(&self) -> impl Iterator<Item = u32> {
        let all = self.in_doubt();
        let trimmed = |mut set: u32| {
            while set.count_ones() as i32 > self.mixed {
                set &= set - 1;
            }
            set
        };
        let next = move |it: &u32| Some(trimmed(it.checked_sub(1)? & all));
        std::iter::successors(Some(trimmed(all)), next)
    }

    /// Every set of looks that the others may show, and perhaps some more.
    fn possible_sets(&self) -> impl Iterator<Item = u32> {
        self.sets_in_doubt()
            .map(|it| it | self.certain)
            .filter(|set| self.choices.iter().all(|it| it & set != 0))
    }

    fn answer(&self, results: &[(u32, [Option<Outcome>; 2])]) -> Answer {
        let mut answer = Answer::default();
        for outcome in results.iter().flat_map(|it| it.1).flatten() {
            answer
                .outcomes
                .extend((!answer.outcomes.contains(&outcome)).then_some(outcome));
        }
        answer.is_blocked = answer.outcomes.is_empty();
        if results.iter().any(|it| it.1 != [results[0].1[0]; 2]) {
            let in_doubt = (0..self.looks.len()).filter(|it| self.in_doubt() >> it & 1 == 1);
            let with = |at: usize| results.iter().filter(move |it| it.0 >> at & 1 == 1);
            let is_fatal = |&at: &usize| with(at).all(|it| it.1 == [None, None]);
            let matters = |&at: &usize| {
                with(at).any(|one| {
                    results
                        .iter()
                        .any(|it| it.0 == one.0 ^ 1 << at && it.1 != one.1)
                })
            };
            let is_by_looks = results.iter().any(|it| it.1 != results[0].1);
            let fatal = in_doubt
                .clone()
                .find(is_fatal)
                .map(|it| Doubt::Absence(self.looks[it].0));
            let telling = || in_doubt.clone().find(matters).or(in_doubt.clone().next());
            let telling = || {
                telling()
                    .filter(|_| is_by_looks)
                    .map(|it| Doubt::Presence(self.looks[it].0))
            };
            answer.doubt = fatal.or_else(telling).or(Some(Doubt::Votes));
        }
        answer
    }
}
