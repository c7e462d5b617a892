//! The work done at each state of the one search that visits them all, on any thread and in any
//! order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use stateright::Model;

use super::CheckOptions;
use super::evidence::{StepCounts, Witness};
use super::nearest::Nearest;
use super::seen::Seen;
use crate::budget::{Budget, Limit};
use crate::fair_cycle::Liveness;
use crate::property::Property;
use crate::protocol::liveness::VersionMoves;
use crate::protocol::{Packing, State, Step, Successor};
use crate::state_space::StateSpace;

const STATES_BETWEEN_CLOCK_READS: usize = 256;

/// An enabled step, and whether it is the first to reach the state that it leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Branch {
    pub(super) step: Step,
    pub(super) is_first: bool,
}

/// What a sweep saw of one liveness property's premise.
#[derive(Default)]
pub(super) struct Wait {
    pub(super) states: usize,
    pub(super) has_stall: bool,
    /// Every fair loop passes one of these.
    pub(super) idle_commits: Vec<State>,
}

/// What a sweep saw. Unless it hit a limit, none of this depends on the order that it went in.
#[derive(Default)]
pub(super) struct Found {
    pub(super) states: usize,
    /// In how many of them the steps were taken.
    pub(super) expanded: usize,
    pub(super) steps: StepCounts,
    pub(super) waits: BTreeMap<Property, Wait>,
    pub(super) limit_hit: Option<Limit>,
}

/// One checker's share of [`Found`], and its room to work in.
#[derive(Default)]
pub(super) struct Worker {
    /// States that it has added to [`Sweep::seen`], and not yet to that one's length.
    uncounted: usize,
    expanded: usize,
    /// How many of those the budget has been told of.
    reported: usize,
    steps: StepCounts,
    /// In the order of [`Sweep::liveness`].
    waits: [Wait; Property::ALL.len()],
    successors: Vec<Successor>,
    keys: Vec<u64>,
}

pub(super) struct Sweep {
    pub(super) space: StateSpace,
    liveness: Vec<Property>,
    budget: Budget,
    packing: Packing,
    seen: Seen,
    found: Mutex<Found>,
    /// Asked as soon as something is sighted, so that a timeout later on does not lose the run.
    nearest: Mutex<Nearest>,
    /// For each property, whether a fault is still news.
    faults_sought: [AtomicBool; Property::ALL.len()],
    witnesses_sought: [AtomicBool; Witness::ALL.len()],
    limit_hit: OnceLock<Limit>,
}

impl Sweep {
    pub(super) fn new(space: &StateSpace, asked: &[Property], options: &CheckOptions) -> Self {
        let packing = Packing::new(space.protocol(), options.symmetry);
        let mut sweep = Self {
            space: space.clone(),
            liveness: asked
                .iter()
                .copied()
                .filter(|it| it.is_liveness())
                .collect(),
            budget: options.budget.clone(),
            seen: Seen::new(
                packing.words(),
                options.threads.get(),
                space.protocol().steps.len(),
            ),
            packing,
            found: Mutex::default(),
            nearest: Mutex::new(Nearest::new(space, &options.budget)),
            faults_sought: std::array::from_fn(|it| asked.contains(&Property::ALL[it]).into()),
            witnesses_sought: std::array::from_fn(|_| true.into()),
            limit_hit: OnceLock::new(),
        };
        sweep.go_to_the_start();
        sweep
    }

    /// Forgets where it has been, but not the shortest runs that it has found.
    pub(super) fn go_to_the_start(&mut self) {
        self.found = Mutex::default();
        self.seen.clear();
        let mut keys = Vec::new();
        for state in self.space.init_states() {
            self.packing.pack(&state, &mut keys);
        }
        let mut uncounted = 0;
        self.seen.insert_all(&keys, &mut uncounted, drop);
        self.budget.report(0, self.seen.count(&mut uncounted));
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.limit_hit.get().is_some()
    }

    /// Takes every step from `state`, and fills `branches` with them. Call it once a state.
    pub(super) fn expand(&self, state: &State, branches: &mut Vec<Branch>, worker: &mut Worker) {
        let protocol = self.space.protocol();
        let sought = self
            .witnesses_sought
            .each_ref()
            .map(|it| it.load(Ordering::Relaxed));
        worker.successors.clear();
        protocol.for_each_effect(
            state,
            #[inline(always)]
            |step, effect| {
                let is_first = false;
                branches.push(Branch { step, is_first });
                worker.steps.count(step);
                worker
                    .successors
                    .push(self.packing.successor(step, &effect.state));
                for (&witness, is_sought) in Witness::ALL.iter().zip(sought) {
                    if is_sought && witness.is_shown_by(protocol, state, &effect) {
                        self.note_witness(witness);
                    }
                }
            },
        );
        worker.keys.clear();
        self.packing
            .pack_successors(state, &worker.successors, &mut worker.keys);
        self.seen
            .insert_all(&worker.keys, &mut worker.uncounted, |place| {
                branches[place].is_first = true
            });

        for (&property, wait) in self.liveness.iter().zip(&mut worker.waits) {
            self.note_wait(VersionMoves { protocol, property }, state, branches, wait);
        }
        if worker.expanded.is_multiple_of(STATES_BETWEEN_CLOCK_READS) {
            self.keep_to_budget(worker);
        }
        worker.expanded += 1;
    }

    #[cold]
    fn note_witness(&self, witness: Witness) {
        if self.witnesses_sought[witness as usize].swap(false, Ordering::Relaxed) {
            lock(&self.nearest).reach(witness);
        }
    }

    fn note_wait(&self, moves: VersionMoves, state: &State, enabled: &[Branch], wait: &mut Wait) {
        if !moves.is_waiting(state) {
            return;
        }
        wait.states += 1;
        if !enabled.iter().any(|it| moves.is_fair(&it.step)) {
            wait.has_stall = true;
            self.note_fault(moves.property);
        } else if moves.outlasts_commit(state) {
            wait.idle_commits.push(*state);
        }
    }

    /// Notes that some state breaks `property`, or is a stall.
    pub(super) fn note_fault(&self, property: Property) {
        let sought = &self.faults_sought[property as usize];
        if sought.load(Ordering::Relaxed) && sought.swap(false, Ordering::Relaxed) {
            lock(&self.nearest).fault(property);
        }
    }

    fn keep_to_budget(&self, worker: &mut Worker) {
        self.report_progress(worker);
        if let Some(limit) = self.too_many_states().or_else(|| self.budget.spent()) {
            self.limit_hit.get_or_init(|| limit);
        }
    }

    fn too_many_states(&self) -> Option<Limit> {
        (self.seen.len() > self.budget.max_states()).then_some(Limit::MaxStates)
    }

    fn report_progress(&self, worker: &mut Worker) {
        let more = worker.expanded - std::mem::replace(&mut worker.reported, worker.expanded);
        self.budget
            .advance(more, self.seen.count(&mut worker.uncounted));
    }

    /// Adds the share of a worker that has ended.
    pub(super) fn collect(&self, worker: &mut Worker) {
        self.report_progress(worker);
        let mut found = lock(&self.found);
        found.expanded += worker.expanded;
        found.steps.add(&worker.steps);
        for (&property, share) in self.liveness.iter().zip(&mut worker.waits) {
            let wait = found.waits.entry(property).or_default();
            wait.states += share.states;
            wait.has_stall |= share.has_stall;
            wait.idle_commits.append(&mut share.idle_commits);
        }
    }

    /// Frees the set of states.
    pub(super) fn finish(self) -> (Found, Nearest) {
        let found = Found {
            states: self.seen.len(),
            limit_hit: self.limit_hit.get().copied().or(self.too_many_states()),
            ..std::mem::take(&mut lock(&self.found))
        };
        let nearest = self.nearest.into_inner();
        (found, nearest.unwrap_or_else(PoisonError::into_inner))
    }
}

/// A panic on one thread ends the whole check, so what it left behind is never believed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
