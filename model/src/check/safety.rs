//! Stateright's checker, run on the safety properties.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stateright::{Checker, HasDiscoveries, Model};

use crate::budget::Budget;
use crate::property::Property;
use crate::protocol::{State, Step};
use crate::state_space::StateSpace;

/// Stateright reports a search that its own limits cut short as done and passed. So the only way
/// to stop it here is to discover this property, which leaves a mark. Until then, waiting for it
/// keeps the search going after every real property has a counterexample.
const STOPPED: &str = "stopped";

#[derive(Clone)]
pub(super) struct SafetyCheck {
    space: StateSpace,
    budget: Budget,
    abandoned: Arc<AtomicBool>,
}

/// What a finished search decided.
pub(super) struct Decision {
    pub(super) states: usize,
    pub(super) violated: BTreeSet<Property>,
}

impl SafetyCheck {
    pub(super) fn new(space: StateSpace, budget: Budget) -> Self {
        let abandoned = Arc::default();
        Self {
            space,
            budget,
            abandoned,
        }
    }

    /// Stops a [`Self::decide`] that is running on a clone.
    pub(super) fn abandon(&self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }

    /// Searches every state, or returns `None` if it was stopped first.
    pub(super) fn decide(self, threads: usize) -> Option<Decision> {
        let checker = self
            .checker()
            .threads(threads)
            .finish_when(HasDiscoveries::AnyOf([STOPPED].into()))
            .spawn_bfs()
            .join();
        let discoveries = checker.discoveries();
        let discovered = |property: &Property| discoveries.contains_key(property.name());
        (!discoveries.contains_key(STOPPED)).then(|| Decision {
            states: checker.unique_state_count(),
            violated: Property::ALL.iter().copied().filter(discovered).collect(),
        })
    }
}

impl Model for SafetyCheck {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        self.space.init_states()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Step>) {
        self.space.actions(state, actions);
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        self.space.next_state(state, step)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        // Stateright takes plain functions, so the property cannot be captured.
        macro_rules! always {
            ($property:expr) => {
                stateright::Property::always($property.name(), |check: &Self, state| {
                    !check.space.protocol().violates(state, $property)
                })
            };
        }
        vec![
            always!(Property::InsideWindow),
            always!(Property::NobodyStranded),
            always!(Property::BoundedSkew),
            always!(Property::NoUnaskedDowngrade),
            stateright::Property::sometimes(STOPPED, |check: &Self, _| {
                check.abandoned.load(Ordering::Relaxed) || check.budget.spent().is_some()
            }),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Graph;
    use crate::protocol::Protocol;
    use crate::spec::Profile;

    fn space(profile: Profile, symmetry: bool) -> StateSpace {
        let spec = profile.spec().resized(1, 1).unwrap();
        StateSpace::new(Protocol::new(&spec), symmetry)
    }

    #[test]
    fn stateright_is_given_every_safety_property() {
        let check = SafetyCheck::new(space(Profile::Reference, true), Budget::default());
        let given: Vec<_> = check.properties().iter().map(|each| each.name).collect();
        for property in Property::ALL {
            assert_eq!(given.contains(&property.name()), !property.is_liveness());
        }
    }

    #[test]
    fn stateright_and_the_graph_find_the_same_states_and_violations() {
        for &profile in Profile::ALL {
            for symmetry in [true, false] {
                let space = space(profile, symmetry);
                let graph = Graph::explore(space.clone(), &Budget::default(), |_, _, _, _| {});
                let seen = |property: &Property| {
                    graph
                        .states()
                        .iter()
                        .any(|state| space.protocol().violates(state, *property))
                };
                let violated: BTreeSet<_> = Property::ALL.iter().copied().filter(seen).collect();
                let check = SafetyCheck::new(space.clone(), Budget::default());
                let decision = check.decide(2).unwrap();
                assert_eq!(decision.states, graph.states().len(), "{profile}");
                assert_eq!(decision.violated, violated, "{profile}");
            }
        }
    }

    #[test]
    fn a_search_that_was_stopped_decides_nothing() {
        let check = SafetyCheck::new(space(Profile::Reference, true), Budget::default());
        check.abandon();
        assert!(check.decide(2).is_none());
    }
}
