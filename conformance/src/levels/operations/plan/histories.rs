//! Scenarios that meet as many situations as they can, in few operations.

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use skewgate_model::{State, Step};

use super::history::{History, Situation};
use super::operator::Mood;
use crate::levels::operations::event::Taken;
use crate::replay::ReplayContext;

/// A longer scenario would keep one thread busy alone, and be slow to shrink.
const LONGEST_SCENARIO: usize = 100;
const LONGEST_STRETCH: usize = 24;
/// What a new cluster costs, in operations.
const BOOT: usize = 4;

/// Where a cluster stands.
#[derive(Clone, Copy)]
struct Position {
    state: State,
    history: History,
}

/// Some random operations in one mood.
struct Stretch {
    taken: Vec<Taken>,
    end: Position,
    situations: Vec<Situation>,
    /// Whether it begins on a new cluster.
    boots: bool,
}

pub(super) struct Planner<'a> {
    context: &'a ReplayContext<'a>,
    random: Rng,
    /// How many stretches have met each situation.
    met: HashMap<u64, u32>,
    at: Position,
    /// The last is still being planned.
    pub(super) scenarios: Vec<Vec<Taken>>,
    operations: usize,
}

impl<'a> Planner<'a> {
    pub(super) fn new(context: &'a ReplayContext<'a>, random: Rng) -> Self {
        Self {
            context,
            random,
            met: HashMap::default(),
            at: Position::first(context),
            scenarios: Vec::new(),
            operations: 0,
        }
    }

    /// Adds stretches, each the best of `tries`, until there are `operations` in all, or until
    /// there is nothing more to do.
    pub(super) fn plan(&mut self, operations: usize, tries: usize) {
        while self.operations < operations && self.context.budget.spent().is_none() {
            let has_room = self
                .scenarios
                .last()
                .is_some_and(|it| it.len() < LONGEST_SCENARIO);
            let stretches: Vec<_> = (0..tries)
                .map(|_| {
                    let boots = !has_room || self.random.u8(..8) == 0;
                    self.stretch(boots)
                })
                .collect();
            let worth = stretches.into_iter().map(|it| (self.worth(&it), it));
            let Some((_, best)) = worth.max_by(|a, b| a.0.total_cmp(&b.0)) else {
                return;
            };
            if best.taken.is_empty() && best.boots {
                return;
            }
            for (situation, _) in best.situations {
                *self.met.entry(situation).or_default() += 1;
            }
            (self.at, self.operations) = (best.end, self.operations + best.taken.len());
            match self.scenarios.last_mut() {
                Some(scenario) if !best.boots => scenario.extend(best.taken),
                _ => self.scenarios.push(best.taken),
            }
        }
    }

    fn stretch(&mut self, boots: bool) -> Stretch {
        let mut end = if boots {
            Position::first(self.context)
        } else {
            self.at
        };
        let (mut situations, mut seen) = (Vec::new(), HashSet::default());
        let taken = wander(self.context, end.state, &mut self.random);
        for it in &taken {
            end.state = it.after;
            end.history.add(self.context.protocol, it, |situation| {
                situations.extend(seen.insert(situation.0).then_some(situation));
            });
        }
        Stretch {
            taken,
            end,
            situations,
            boots,
        }
    }

    /// For each operation. A situation is worth meeting again, since the first time may have
    /// been masked by what else had happened.
    fn worth(&self, stretch: &Stretch) -> f32 {
        let worth = |&(situation, first): &Situation| {
            let times = 1 + self.met.get(&situation).copied().unwrap_or(0);
            first / (times as f32 * times as f32)
        };
        let cost = 1 + stretch.taken.len() + if stretch.boots { BOOT } else { 0 };
        stretch.situations.iter().map(worth).sum::<f32>() / cost as f32
    }
}

impl Position {
    fn first(context: &ReplayContext) -> Self {
        Self {
            state: context.protocol.initial_state(),
            history: History::default(),
        }
    }
}

/// Operations in one mood. They end with a move of the version, if there is one.
fn wander(context: &ReplayContext, mut state: State, random: &mut Rng) -> Vec<Taken> {
    let (mood, version) = (Mood::new(&state, random), state.cluster_version());
    let length = random.usize(4..=LONGEST_STRETCH);
    let next = || {
        let has_moved = state.cluster_version() != version;
        let taken = (!has_moved).then(|| mood.operate(context, &state, random))??;
        state = taken.after;
        Some(taken)
    };
    std::iter::from_fn(next).take(length).collect()
}

/// One cluster's random life, of about `length` operations.
pub(in crate::levels::operations) fn walk(
    context: &ReplayContext,
    length: usize,
    random: &mut Rng,
) -> Vec<Step> {
    let (mut state, mut script) = (context.protocol.initial_state(), Vec::new());
    while script.len() < length {
        let taken = wander(context, state, random);
        let Some(last) = taken.last() else { break };
        state = last.after;
        script.extend(taken.iter().map(|it| it.operation));
    }
    script
}
