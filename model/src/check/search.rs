//! Runs stateright's breadth-first checker on the reduced model, and watches what it visits.
//!
//! Stateright keeps the visited states and shares out the work. The watch changes no state. It counts,
//! it holds the threads back once they have had their allowance, and it ends the search by a
//! `sometimes` property.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use stateright::{Checker, HasDiscoveries, Model};

use super::evidence::{StepCounts, Witness};
use super::{CheckOptions, loops, recent};
use crate::base::budget::{Budget, Limit};
use crate::base::property::Property;
use crate::property::liveness::VersionMoves;
use crate::property::{Judge, invariant};
use crate::protocol::State;
use crate::reduce::Reduced;
use crate::search::fair_cycle::Liveness;

const STOPPED: &str = "stopped";
/// One thread takes the states in a fixed order, so a limit this low gives the same on every run.
const STATES_FOR_ONE_THREAD: usize = 1_000_000;
/// Stateright has no way to wake the thread that started it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// Why a search did not visit every state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Limit(Limit),
    /// Every property asked for has its verdict.
    Decided,
}

/// What a search saw. Unless it stopped early, none of this depends on the order that it went in.
#[derive(Default)]
pub(super) struct Found {
    pub(super) states: usize,
    pub(super) steps: StepCounts,
    pub(super) witnesses: Vec<Witness>,
    /// One for each property.
    pub(super) waits: [Wait; Property::ALL.len()],
    pub(super) stop: Option<Stop>,
}

/// The states that meet a liveness property's premise.
#[derive(Clone, Default)]
pub(super) struct Wait {
    pub(super) states: usize,
    /// Every fair loop passes one of these.
    pub(super) loop_seeds: Vec<State>,
}

struct Watched {
    model: Reduced,
    asked: Vec<Property>,
    /// A fault of one of these ends the search.
    fatal: Vec<Property>,
    budget: Budget,
    /// Stateright walks a path again for the thread that asks for it, and that is not counted.
    caller: Thread,
    /// A thread that waits has counted its next state already.
    visits: AtomicUsize,
    /// Changed only under the lock on `found`, as `stop` is, so that no thread sleeps through it.
    allowance: AtomicUsize,
    stop: OnceLock<Stop>,
    may_go_on: Condvar,
    is_at_fault: [AtomicBool; Property::ALL.len()],
    is_shown: [AtomicBool; Witness::ALL.len()],
    found: Mutex<Found>,
}

impl Watched {
    fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stateright asks this first in each state.
    fn must_stop(&self, _: &State) -> bool {
        if self.stop.get().is_none() {
            let visits = self.visits.fetch_add(1, Relaxed);
            let must_wait = || visits >= self.allowance.load(Relaxed) && self.stop.get().is_none();
            if visits >= self.budget.max_states() {
                self.stop(Stop::Limit(Limit::MaxStates));
            } else if must_wait() {
                self.caller.unpark();
                drop(self.may_go_on.wait_while(self.found(), |_| must_wait()));
            }
            self.budget
                .spent()
                .inspect(|&it| self.stop(Stop::Limit(it)));
        }
        self.stop.get().is_some()
    }

    fn stop(&self, why: Stop) {
        let _lock = self.found();
        self.stop.get_or_init(|| why);
        self.may_go_on.notify_all();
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
        if self.asked.iter().all(|&it| self.has_fault(it)) {
            self.stop(Stop::Decided);
        } else if self.fatal.contains(&property) {
            self.stop(Stop::Limit(Limit::FailFast));
        }
        false
    }
}

impl Model for Watched {
    type State = State;
    /// A successor, or `None` for one that stateright is known to have. That keeps its place, because
    /// a path is stored as places in these lists.
    type Action = Option<State>;

    fn init_states(&self) -> Vec<State> {
        self.model.init_states()
    }

    fn actions(&self, state: &State, successors: &mut Vec<Option<State>>) {
        let protocol = self.model.protocol();
        let waits = (self.asked.iter()).map(|&property| VersionMoves { protocol, property });
        let mut waits = Vec::from_iter(
            waits
                .filter(|it| it.is_waiting(state))
                .map(|it| (it, false)),
        );
        let is_counted = self.stop.get().is_none() && thread::current().id() != self.caller.id();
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
            if edge.to != *state {
                successors.push(Some(edge.to));
            }
        });
        if is_counted {
            recent::drop_repeats(successors);
            let mut found = self.found();
            found.steps.add(&steps);
            for (VersionMoves { property, .. }, is_seed) in waits {
                let wait = &mut found.waits[property as usize];
                wait.states += 1;
                wait.loop_seeds
                    .extend((is_seed && !self.has_fault(property)).then_some(state));
            }
        }
    }

    fn next_state(&self, _: &State, successor: Option<State>) -> Option<State> {
        successor
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        let stopped = stateright::Property::sometimes(STOPPED, Self::must_stop);
        let asked = self.asked.iter().copied().map(invariant);
        [stopped].into_iter().chain(asked).collect()
    }
}

/// What is needed of stateright's checker, whose type has no name.
trait Workers {
    fn watched(&self) -> &Watched;
    fn known_states(&self) -> usize;
    fn have_ended(&self) -> bool;
    fn path_to(&self, discovery: &'static str) -> Option<Vec<State>>;
}

impl<C: Checker<Watched>> Workers for C {
    fn watched(&self) -> &Watched {
        self.model()
    }

    fn known_states(&self) -> usize {
        self.unique_state_count()
    }

    fn have_ended(&self) -> bool {
        self.is_done()
    }

    fn path_to(&self, discovery: &'static str) -> Option<Vec<State>> {
        Some(self.discovery(discovery)?.into_states())
    }
}

/// A search on other threads, which go only as far as [`Self::run_to`] lets them.
pub(super) struct Search {
    workers: Box<dyn Workers>,
    threads: Mutex<Vec<thread::JoinHandle<()>>>,
}

impl Search {
    /// A fault of a `fatal` property ends it.
    pub(super) fn start(
        model: Reduced,
        asked: &[Property],
        fatal: &[Property],
        options: &CheckOptions,
    ) -> Self {
        let budget = options.budget.clone();
        let threads = match budget.max_states() <= STATES_FOR_ONE_THREAD {
            true => NonZeroUsize::MIN,
            false => budget.threads(options.threads.min(CheckOptions::default().threads)),
        };
        let watched = Watched {
            model,
            asked: asked.to_vec(),
            fatal: fatal.to_vec(),
            budget,
            caller: thread::current(),
            visits: AtomicUsize::new(0),
            allowance: AtomicUsize::new(0),
            stop: OnceLock::new(),
            may_go_on: Condvar::new(),
            is_at_fault: Default::default(),
            is_shown: Default::default(),
            found: Mutex::default(),
        };
        let when_stopped = HasDiscoveries::AnyOf(BTreeSet::from([STOPPED]));
        let builder = watched.checker().threads(threads.get());
        let mut checker = builder.finish_when(when_stopped).spawn_bfs();
        Self {
            threads: Mutex::new(checker.handles()),
            workers: Box::new(checker),
        }
    }

    /// Lets it visit `states` in all, and says whether it is then paused, and not over. `meanwhile`
    /// does some work on this thread, and says whether it had any.
    pub(super) fn run_to(&self, states: usize, mut meanwhile: impl FnMut() -> bool) -> bool {
        let watched = self.workers.watched();
        {
            let _lock = watched.found();
            watched.allowance.store(states, Relaxed);
            watched.may_go_on.notify_all();
        }
        loop {
            let visits = watched.visits.load(Relaxed);
            watched.budget.report(visits, self.workers.known_states());
            if watched.stop.get().is_some() || self.workers.have_ended() {
                self.join();
                return false;
            }
            if visits > states && states < watched.budget.max_states() {
                return true;
            }
            if !meanwhile() {
                thread::park_timeout(BETWEEN_LOOKS);
            }
        }
    }

    pub(super) fn stop(&self, why: Stop) {
        self.workers.watched().stop(why);
        self.join();
    }

    fn join(&self) {
        let mut threads = self.threads.lock().unwrap_or_else(PoisonError::into_inner);
        for thread in threads.drain(..) {
            // The states that a thread which has panicked left unvisited must not pass for none.
            thread
                .join()
                .unwrap_or_else(|it| std::panic::resume_unwind(it));
        }
    }

    pub(super) fn model(&self) -> &Reduced {
        &self.workers.watched().model
    }

    pub(super) fn has_fault(&self, property: Property) -> bool {
        self.workers.watched().has_fault(property)
    }

    /// The states on stateright's way to a fault, once it has stored them.
    pub(super) fn path_to_fault(&self, property: Property) -> Option<Vec<State>> {
        self.workers.path_to(invariant::<Watched>(property).name)
    }

    /// The states so far that meet the premise of `property`.
    pub(super) fn wait(&self, property: Property) -> Wait {
        self.workers.watched().found().waits[property as usize].clone()
    }

    pub(super) fn has_shown(&self, witness: Witness) -> bool {
        self.workers.watched().is_shown[witness as usize].load(Relaxed)
    }

    /// What it saw, once it is over.
    pub(super) fn found(&self) -> Found {
        let watched = self.workers.watched();
        let most = (watched.budget.max_states()).min(watched.allowance.load(Relaxed));
        Found {
            states: watched.visits.load(Relaxed).min(most),
            witnesses: Vec::from_iter(
                Witness::ALL
                    .iter()
                    .copied()
                    .filter(|&it| self.has_shown(it)),
            ),
            stop: watched.stop.get().copied(),
            ..std::mem::take(&mut watched.found())
        }
    }
}

impl Drop for Search {
    /// A paused thread would wait for ever.
    fn drop(&mut self) {
        self.workers.watched().stop(Stop::Decided);
    }
}
