//! Stateright's checker, which drives the sweep and decides the safety properties.
//!
//! Its own threads fight over its locks and free each other's memory. So each thread here runs
//! checkers of its own, and every state goes to exactly one of them.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use stateright::{Checker, HasDiscoveries, Model};

use super::spare_work::SpareWork;
use super::sweep::{Branch, Sweep, Worker, lock};
use crate::property::Property;
use crate::protocol::State;

/// Every safety property, and that no limit has been hit. Stateright takes a lock for each property
/// in each state, so a design with nothing wrong is checked against this one alone.
const ALL_IS_WELL: &str = "well";

/// Stateright reports a search that its own limits cut short as done and passed. So the only way
/// to stop it here is to discover this property, which leaves a mark. Until then, waiting for it
/// keeps the search going after every real property has a counterexample.
const STOPPED: &str = "stopped";

/// What stateright decided, if it was not stopped first.
pub(super) struct Decision {
    pub(super) states: usize,
    pub(super) violated: BTreeSet<Property>,
}

/// Has stateright search every state, and gives `sweep` back.
pub(super) fn decide(sweep: Sweep, threads: NonZeroUsize) -> (Option<Decision>, Sweep) {
    match search(sweep, threads, Asking::Together) {
        (None, mut sweep) if !sweep.is_stopped() => {
            sweep.go_to_the_start();
            search(sweep, threads, Asking::OneByOne)
        }
        done => done,
    }
}

/// How stateright is given the properties.
#[derive(Clone, Copy, PartialEq)]
enum Asking {
    Together,
    OneByOne,
}

fn search(sweep: Sweep, threads: NonZeroUsize, asking: Asking) -> (Option<Decision>, Sweep) {
    let spare = SpareWork::new(sweep.space.init_states(), threads.get());
    let shared = Arc::new(Shared {
        sweep,
        spare,
        asking,
    });
    let work = || {
        let mut decisions = Vec::new();
        while let Some(starts) = shared.spare.take() {
            let ended = catch_unwind(AssertUnwindSafe(|| run_checker(&shared, starts)));
            if !matches!(ended, Ok(Some(_))) {
                shared.spare.abandon();
            }
            decisions.push(ended.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        decisions
    };
    let decisions: Option<Vec<Decision>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads.get()).map(|_| scope.spawn(work)).collect();
        let ended = threads.into_iter().map(|it| it.join());
        ended
            .flat_map(|it| it.unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    });
    let decision = decisions.map(|all| Decision {
        states: all.iter().map(|it| it.states).sum(),
        violated: all.into_iter().flat_map(|it| it.violated).collect(),
    });
    let shared = Arc::into_inner(shared).expect("stateright's threads have ended");
    (decision, shared.sweep)
}

/// What one checker decides about `starts` and the states that it is first to reach from them.
fn run_checker(shared: &Arc<Shared>, starts: Vec<State>) -> Option<Decision> {
    let endings = [ALL_IS_WELL, STOPPED];
    let checker = SafetyCheck::new(shared, starts)
        .checker()
        .finish_when(HasDiscoveries::AnyOf(endings.into()))
        .spawn_bfs()
        .join();
    shared.sweep.collect(&mut lock(&checker.model().worker));
    checker.model().is_retracing.store(true, Ordering::Relaxed);
    let discoveries = checker.discoveries();
    let discovered = |property: &Property| discoveries.contains_key(property.name());
    let has_finished = !endings.iter().any(|it| discoveries.contains_key(it));
    has_finished.then(|| Decision {
        states: checker.unique_state_count(),
        violated: Property::ALL.iter().copied().filter(discovered).collect(),
    })
}

struct Shared {
    sweep: Sweep,
    spare: SpareWork,
    asking: Asking,
}

/// The state space, less the transitions to states that were reached before. For each transition
/// stateright copies the whole path and takes a lock, which costs far more than the step does.
struct SafetyCheck {
    shared: Arc<Shared>,
    starts: Vec<State>,
    worker: Mutex<Worker>,
    /// While others are short of work, every second state's successors go to them.
    shares_next: AtomicBool,
    /// After its search stateright walks the path to each discovery again, and needs every step.
    is_retracing: AtomicBool,
}

impl SafetyCheck {
    fn new(shared: &Arc<Shared>, starts: Vec<State>) -> Self {
        Self {
            shared: Arc::clone(shared),
            starts,
            worker: Mutex::default(),
            shares_next: AtomicBool::new(false),
            is_retracing: AtomicBool::new(false),
        }
    }

    fn is_stopped(&self) -> bool {
        self.shared.sweep.is_stopped() || self.shared.spare.is_abandoned()
    }

    #[inline]
    fn upholds(&self, state: &State, property: Property) -> bool {
        let is_broken = self.shared.sweep.space.protocol().violates(state, property);
        if is_broken {
            self.shared.sweep.note_fault(property);
        }
        !is_broken
    }
}

impl Model for SafetyCheck {
    type State = State;
    type Action = Branch;

    fn init_states(&self) -> Vec<State> {
        self.starts.clone()
    }

    fn actions(&self, state: &State, branches: &mut Vec<Branch>) {
        if self.is_retracing.load(Ordering::Relaxed) {
            let (steps, is_first) = (
                self.shared.sweep.space.protocol().enabled_steps(state),
                true,
            );
            branches.extend(steps.map(|step| Branch { step, is_first }));
        } else {
            self.shared
                .sweep
                .expand(state, branches, &mut lock(&self.worker));
            if self.shared.spare.is_short() && self.shares_next.fetch_not(Ordering::Relaxed) {
                let successors = branches
                    .drain(..)
                    .filter_map(|it| self.next_state(state, it));
                self.shared.spare.add(successors);
            }
        }
    }

    #[inline]
    fn next_state(&self, state: &State, branch: Branch) -> Option<State> {
        branch.is_first.then_some(())?;
        self.shared.sweep.space.next_state(state, branch.step)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        if self.shared.asking == Asking::Together {
            return vec![stateright::Property::always(
                ALL_IS_WELL,
                |check: &Self, state| {
                    let upholds = |&property: &Property| check.upholds(state, property);
                    Property::ALL.iter().all(upholds) && !check.is_stopped()
                },
            )];
        }
        // Stateright takes plain functions, so the property cannot be captured.
        macro_rules! always {
            ($property:expr) => {
                stateright::Property::always($property.name(), |check: &Self, state| {
                    check.upholds(state, $property)
                })
            };
        }
        vec![
            always!(Property::InsideWindow),
            always!(Property::NobodyStranded),
            always!(Property::BoundedSkew),
            always!(Property::NoUnaskedDowngrade),
            stateright::Property::sometimes(STOPPED, |check: &Self, _| check.is_stopped()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::CheckOptions;
    use crate::protocol::Protocol;
    use crate::spec::Profile;
    use crate::state_space::StateSpace;

    fn sweep(options: &CheckOptions) -> Sweep {
        let spec = Profile::Reference.spec().resized(1, 1).unwrap();
        Sweep::new(&StateSpace::new(Protocol::new(&spec), true), &[], options)
    }

    #[test]
    fn stateright_is_given_every_safety_property() {
        let shared = Shared {
            sweep: sweep(&CheckOptions::default()),
            spare: SpareWork::new(Vec::new(), 1),
            asking: Asking::OneByOne,
        };
        let check = SafetyCheck::new(&Arc::new(shared), Vec::new());
        let given: Vec<_> = check.properties().iter().map(|each| each.name).collect();
        for property in Property::ALL {
            assert_eq!(given.contains(&property.name()), !property.is_liveness());
        }
    }

    #[test]
    fn a_search_that_was_stopped_decides_nothing() {
        let options = CheckOptions::default();
        assert!(decide(sweep(&options), options.threads).0.is_some());
        options.budget.cancel();
        assert!(decide(sweep(&options), options.threads).0.is_none());
    }
}
