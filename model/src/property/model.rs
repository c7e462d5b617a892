//! The protocol and its properties, as stateright takes them.

use std::sync::LazyLock;

use stateright::Model;

use crate::base::property::Property;
use crate::protocol::{Protocol, State, Step};
use crate::spec::Spec;

/// A model whose states can be held to the properties.
pub(crate) trait Judge: Model<State = State> {
    /// Whether `state` neither breaks `property` nor is a stall.
    fn is_sound_in(&self, state: &State, property: Property) -> bool;
}

/// `property` as an `always` property. Of liveness that is only a part, and the name says so.
pub(crate) fn invariant<M: Judge>(property: Property) -> stateright::Property<M> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let name = |it: &Property| match it.is_liveness() {
            true => format!("{it} (no stall)"),
            false => it.to_string(),
        };
        Property::ALL.iter().map(name).collect()
    });
    stateright::Property::always(&NAMES[property as usize], property.as_function())
}

/// Those of `spec`'s properties that a state of the protocol can break.
pub(crate) fn invariants<M: Judge>(spec: &Spec) -> Vec<stateright::Property<M>> {
    spec.properties()
        .filter(|it| !it.is_of_rollout())
        .map(invariant)
        .collect()
}

impl Judge for Protocol {
    fn is_sound_in(&self, state: &State, property: Property) -> bool {
        !self.is_at_fault(state, property)
    }
}

impl Model for Protocol {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![self.initial_state()]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        self.for_each_effect(
            state,
            &state.member_list(),
            |_| true,
            |step, _| steps.push(step),
        );
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        Some(self.step(state, step)?.state)
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        invariants(&self.spec)
    }
}
