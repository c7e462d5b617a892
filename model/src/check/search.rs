//! Runs stateright's breadth-first checker on the reduced model, and watches what it visits.
//!
//! Stateright keeps the visited states and shares out the work. The watch changes no state and no
//! successor. It counts, and it ends the search by a `sometimes` property.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use stateright::{Checker, HasDiscoveries, Model};

use super::evidence::{StepCounts, Witness};
use super::{CheckOptions, PropertyReport, loops};
use crate::base::budget::{Budget, Limit};
use crate::base::property::{Property, Verdict};
use crate::property::liveness::VersionMoves;
use crate::property::{Judge, invariant};
use crate::protocol::State;
use crate::reduce::Reduced;
use crate::search::fair_cycle::Liveness;

const STOPPED: &str = "stopped";
/// One thread takes the states in a fixed order, so a limit this low gives the same on every run.
const STATES_FOR_ONE_THREAD: usize = 1_000_000;

/// Why a search did not visit every state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Limit(Limit),
    /// Every property asked for is violated.
    Decided,
}

/// What a search saw. Unless it stopped early, none of this depends on the order that it went in.
#[derive(Default)]
pub(super) struct Found {
    pub(super) states: usize,
    pub(super) steps: StepCounts,
    /// The properties that some state breaks, or stalls.
    pub(super) faults: Vec<Property>,
    /// One for each property.
    pub(super) waits: [Wait; Property::ALL.len()],
    pub(super) stop: Option<Stop>,
}

/// The states that meet a liveness property's premise.
#[derive(Default)]
pub(super) struct Wait {
    pub(super) states: usize,
    /// Every fair loop passes one of these.
    pub(super) loop_seeds: Vec<State>,
}

pub(super) struct Watched {
    model: Reduced,
    asked: Vec<Property>,
    /// A fault of one of these ends the search.
    fatal: Vec<Property>,
    budget: Budget,
    /// Stateright walks a path again for the thread that asks for it, and that is not counted.
    caller: ThreadId,
    visits: AtomicUsize,
    stop: OnceLock<Stop>,
    is_at_fault: [AtomicBool; Property::ALL.len()],
    has_loop: [AtomicBool; Property::ALL.len()],
    is_shown: [AtomicBool; Witness::ALL.len()],
    found: Mutex<Found>,
}

impl Watched {
    /// Stateright asks this first in each state.
    fn must_stop(&self, _: &State) -> bool {
        if self.stop.get().is_none() {
            let is_full = self.visits.fetch_add(1, Relaxed) >= self.budget.max_states();
            if let Some(limit) = is_full.then_some(Limit::MaxStates).or(self.budget.spent()) {
                self.stop.get_or_init(|| Stop::Limit(limit));
            }
        }
        self.stop.get().is_some()
    }

    fn stop_if_enough(&self, violated: Property) {
        let is_violated =
            |&it: &Property| self.has_fault(it) || self.has_loop[it as usize].load(Relaxed);
        if self.asked.iter().all(is_violated) {
            self.stop.get_or_init(|| Stop::Decided);
        } else if self.fatal.contains(&violated) {
            self.stop.get_or_init(|| Stop::Limit(Limit::FailFast));
        }
    }

    fn has_fault(&self, property: Property) -> bool {
        self.is_at_fault[property as usize].load(Relaxed)
    }
}

impl Judge for Watched {
    /// Only the first fault is reported, or stateright would replace its path by ever longer ones.
    #[inline]
    fn is_sound_in(&self, state: &State, property: Property) -> bool {
        let is_open = !self.has_fault(property) && self.stop.get().is_none();
        if !is_open || self.model.protocol().is_sound_in(state, property) {
            return true;
        }
        self.is_at_fault[property as usize].store(true, Relaxed);
        self.stop_if_enough(property);
        false
    }
}

impl Model for Watched {
    type State = State;
    /// Many steps lead to one state, and stateright is spared all but the first.
    type Action = State;

    fn init_states(&self) -> Vec<State> {
        self.model.init_states()
    }

    fn actions(&self, state: &State, successors: &mut Vec<State>) {
        let protocol = self.model.protocol();
        let waits = self
            .asked
            .iter()
            .map(|&property| VersionMoves { protocol, property });
        let mut waits: Vec<_> = waits
            .filter(|it| it.is_waiting(state))
            .map(|it| (it, false))
            .collect();
        let is_counted = self.stop.get().is_none() && thread::current().id() != self.caller;
        let mut steps = StepCounts::default();
        self.model.for_each_edge(state, |from, edge| {
            steps.count(edge.step);
            for (witness, is_shown) in Witness::ALL.iter().zip(&self.is_shown) {
                if is_counted
                    && !is_shown.load(Relaxed)
                    && witness.is_shown_by(protocol, from, edge)
                {
                    is_shown.store(true, Relaxed);
                }
            }
            for (wait, is_seed) in &mut waits {
                *is_seed |= loops::may_close(wait, from, edge);
            }
            if edge.to != *state && !successors.contains(&edge.to) {
                successors.push(edge.to);
            }
        });
        if is_counted {
            let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
            found.steps.add(&steps);
            for (VersionMoves { property, .. }, is_seed) in waits {
                let wait = &mut found.waits[property as usize];
                wait.states += 1;
                wait.loop_seeds
                    .extend((is_seed && !self.has_fault(property)).then_some(state));
            }
        }
    }

    fn next_state(&self, _: &State, successor: State) -> Option<State> {
        Some(successor)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        let stopped = stateright::Property::sometimes(STOPPED, Self::must_stop);
        let asked = self.asked.iter().copied().map(invariant);
        [stopped].into_iter().chain(asked).collect()
    }
}

/// A search under way on other threads.
pub(super) struct Search<C>(C);

pub(super) fn start(
    model: &Reduced,
    asked: &[PropertyReport],
    options: &CheckOptions,
) -> Search<impl Checker<Watched> + use<>> {
    let is_fatal = |it: &&PropertyReport| {
        options.fail_fast && !it.is_ignored && it.expected != Verdict::Violated
    };
    let budget = options.budget.clone();
    let threads = match budget.max_states() <= STATES_FOR_ONE_THREAD {
        true => NonZeroUsize::MIN,
        false => budget.threads(options.threads.min(CheckOptions::default().threads)),
    };
    let watched = Watched {
        model: model.clone(),
        asked: asked.iter().map(|it| it.property).collect(),
        fatal: asked
            .iter()
            .filter(is_fatal)
            .map(|it| it.property)
            .collect(),
        budget,
        caller: thread::current().id(),
        visits: AtomicUsize::new(0),
        stop: OnceLock::new(),
        is_at_fault: Default::default(),
        has_loop: Default::default(),
        is_shown: Default::default(),
        found: Mutex::default(),
    };
    let when_stopped = HasDiscoveries::AnyOf(BTreeSet::from([STOPPED]));
    let builder = watched.checker().threads(threads.get());
    Search(builder.finish_when(when_stopped).spawn_bfs())
}

impl<C: Checker<Watched>> Search<C> {
    /// Also reports progress.
    pub(super) fn is_over(&self) -> bool {
        let watched = self.0.model();
        (watched.budget).report(watched.visits.load(Relaxed), self.0.unique_state_count());
        self.0.is_done()
    }

    pub(super) fn has_fault(&self, property: Property) -> bool {
        self.0.model().has_fault(property)
    }

    /// The states on stateright's way to a fault, once it has stored them.
    pub(super) fn path_to_fault(&self, property: Property) -> Option<Vec<State>> {
        let path = self.0.discovery(invariant::<Watched>(property).name)?;
        Some(path.into_states())
    }

    /// The seeds so far, if there are `more_than` so many. A search that is short, or soon stopped,
    /// gives none, so that what it tells comes in a fixed order.
    pub(super) fn loop_seeds(&self, property: Property, more_than: usize) -> Option<Vec<State>> {
        const SHORT: usize = 50_000;
        let watched = self.0.model();
        let is_long = watched.visits.load(Relaxed) > SHORT
            && watched.budget.max_states() > STATES_FOR_ONE_THREAD;
        let found = watched.found.lock().unwrap_or_else(PoisonError::into_inner);
        let seeds = &found.waits[property as usize].loop_seeds;
        (is_long && seeds.len() > more_than).then(|| seeds.clone())
    }

    pub(super) fn note_loop(&self, property: Property) {
        self.0.model().has_loop[property as usize].store(true, Relaxed);
        self.0.model().stop_if_enough(property);
    }

    pub(super) fn witnesses_seen(&self) -> impl Iterator<Item = Witness> {
        let is_shown = |it: &Witness| self.0.model().is_shown[*it as usize].load(Relaxed);
        Witness::ALL.iter().copied().filter(is_shown)
    }

    /// Waits for the threads to end.
    pub(super) fn join(self) -> Self {
        Self(self.0.join())
    }

    /// What a search that has been joined saw.
    pub(super) fn finish(self) -> Found {
        let watched = self.0.model();
        let mut found = watched.found.lock().unwrap_or_else(PoisonError::into_inner);
        let faults = watched.asked.iter().filter(|it| watched.has_fault(**it));
        Found {
            states: watched
                .visits
                .load(Relaxed)
                .min(watched.budget.max_states()),
            faults: faults.copied().collect(),
            stop: watched.stop.get().copied(),
            ..std::mem::take(&mut found)
        }
    }
}
