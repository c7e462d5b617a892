//! Scenarios that meet as many situations as they can, in few operations.

use fastrand::Rng;
use foldhash::{HashMap, HashSet, HashSetExt};
use skewgate_model::{State, Step};

use super::history::History;
use super::operator::{Mood, asides};
use super::situations::Situation;
use crate::levels::operations::event::Taken;
use crate::replay::ReplayContext;

/// A longer scenario would keep one thread busy alone, and be slow to shrink.
const LONGEST_SCENARIO: usize = 100;
const LONGEST_STRETCH: usize = 24;
const SITUATIONS_IN_A_STRETCH: usize = 1_500;
/// What a new cluster costs, in operations.
const BOOT: usize = 4;
/// How much more than the stretch's own operations one that is put into it must be worth.
const ASIDE_MARGIN: f32 = 3.0;

/// Where a cluster stands.
#[derive(Clone, Copy)]
struct Position {
    state: State,
    history: History,
}

/// Some random operations in one mood.
struct Stretch {
    taken: Vec<Taken>,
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
            let mut stretches = Vec::new();
            for _ in 0..tries {
                let boots = !has_room || self.random.u8(..8) == 0;
                let length = self.random.usize(4..=LONGEST_STRETCH);
                stretches.push(self.stretch(boots, length));
            }
            let worth = stretches.into_iter().map(|it| (self.worth(&it), it));
            let Some((bar, best)) = worth.max_by(|a, b| a.0.total_cmp(&b.0)) else {
                return;
            };
            if best.taken.is_empty() && best.boots {
                return;
            }
            if best.boots {
                self.at = Position::first(self.context);
                self.scenarios.push(Vec::new());
            }
            let mut met = HashSet::default();
            for taken in best.taken {
                self.take(taken, &mut met);
                if let Some(aside) = self.aside(&met, bar + ASIDE_MARGIN) {
                    self.take(aside, &mut met);
                }
            }
            met.into_iter()
                .for_each(|it| *self.met.entry(it).or_default() += 1);
        }
    }

    fn take(&mut self, taken: Taken, met: &mut HashSet<u64>) {
        self.at.state = taken.after;
        self.at
            .history
            .add(self.context.protocol, &taken, |it| met.extend([it.0]));
        self.scenarios
            .last_mut()
            .expect("the first stretch boots")
            .push(taken);
        self.operations += 1;
    }

    /// The best operation that leaves the state as it is, such as one that is refused, if that is
    /// worth more than `bar`. A rare state may never come again.
    fn aside(&mut self, just_met: &HashSet<u64>, bar: f32) -> Option<Taken> {
        let asides = asides(self.context, &self.at.state, &mut self.random);
        let worth = |taken: Taken| {
            let (mut history, mut worth) = (self.at.history, 0.0);
            history.add(self.context.protocol, &taken, |it| {
                if !just_met.contains(&it.0) && !self.met.contains_key(&it.0) {
                    worth += it.1;
                }
            });
            (worth, taken)
        };
        let best = asides
            .into_iter()
            .map(worth)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        best.filter(|it| it.0 > bar).map(|it| it.1)
    }

    fn stretch(&mut self, boots: bool, length: usize) -> Stretch {
        let mut end = if boots {
            Position::first(self.context)
        } else {
            self.at
        };
        let (mut situations, mut seen) =
            (Vec::new(), HashSet::with_capacity(SITUATIONS_IN_A_STRETCH));
        let taken = wander(self.context, end.state, length, &mut self.random);
        for it in &taken {
            end.state = it.after;
            end.history.add(self.context.protocol, it, |situation| {
                situations.extend(seen.insert(situation.0).then_some(situation));
            });
        }
        Stretch {
            taken,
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
fn wander(
    context: &ReplayContext,
    mut state: State,
    length: usize,
    random: &mut Rng,
) -> Vec<Taken> {
    let (mood, version) = (Mood::new(&state, random), state.cluster_version());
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
        let taken = wander(context, state, LONGEST_STRETCH, random);
        let Some(last) = taken.last() else { break };
        state = last.after;
        script.extend(taken.iter().map(|it| it.operation));
    }
    script
}
