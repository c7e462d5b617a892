//! Stateright's checker, which drives the sweep and decides the safety properties.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stateright::{Checker, HasDiscoveries, Model};

use super::sweep::{Branch, Sweep};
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
    let sweep = Arc::new(sweep);
    let model = SafetyCheck {
        sweep: Arc::clone(&sweep),
        asking,
        is_retracing: AtomicBool::new(false),
    };
    let endings = [ALL_IS_WELL, STOPPED];
    let checker = model
        .checker()
        .threads(threads.get())
        .finish_when(HasDiscoveries::AnyOf(endings.into()))
        .spawn_bfs()
        .join();
    checker.model().is_retracing.store(true, Ordering::Relaxed);
    let discoveries = checker.discoveries();
    let discovered = |property: &Property| discoveries.contains_key(property.name());
    let has_finished = !endings.iter().any(|it| discoveries.contains_key(it));
    let decision = has_finished.then(|| Decision {
        states: checker.unique_state_count(),
        violated: Property::ALL.iter().copied().filter(discovered).collect(),
    });
    drop(checker);
    let sweep = Arc::into_inner(sweep).expect("stateright's threads have ended");
    (decision, sweep)
}

/// The state space, less the transitions to states that were reached before. For each transition
/// stateright copies the whole path and takes a lock, which costs far more than the step does.
struct SafetyCheck {
    sweep: Arc<Sweep>,
    asking: Asking,
    /// After its search stateright walks the path to each discovery again, and needs every step.
    is_retracing: AtomicBool,
}

impl SafetyCheck {
    #[inline]
    fn upholds(&self, state: &State, property: Property) -> bool {
        let is_broken = self.sweep.space.protocol().violates(state, property);
        if is_broken {
            self.sweep.note_fault(property);
        }
        !is_broken
    }
}

impl Model for SafetyCheck {
    type State = State;
    type Action = Branch;

    fn init_states(&self) -> Vec<State> {
        self.sweep.space.init_states()
    }

    fn actions(&self, state: &State, branches: &mut Vec<Branch>) {
        if self.is_retracing.load(Ordering::Relaxed) {
            let (steps, is_first) = (self.sweep.space.protocol().enabled_steps(state), true);
            branches.extend(steps.map(|step| Branch { step, is_first }));
        } else {
            self.sweep.expand(state, branches);
        }
    }

    #[inline]
    fn next_state(&self, state: &State, branch: Branch) -> Option<State> {
        branch.is_first.then_some(())?;
        self.sweep.space.next_state(state, branch.step)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        if self.asking == Asking::Together {
            return vec![stateright::Property::always(
                ALL_IS_WELL,
                |check: &Self, state| {
                    let upholds = |&property: &Property| check.upholds(state, property);
                    Property::ALL.iter().all(upholds) && !check.sweep.is_stopped()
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
            stateright::Property::sometimes(STOPPED, |check: &Self, _| check.sweep.is_stopped()),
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
        let check = SafetyCheck {
            sweep: Arc::new(sweep(&CheckOptions::default())),
            asking: Asking::OneByOne,
            is_retracing: AtomicBool::new(false),
        };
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
