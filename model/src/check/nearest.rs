//! Shortest runs, from a breadth-first search that goes no further than it is asked to.

use super::evidence::{StepCounts, Witness};
use crate::budget::Budget;
use crate::graph::{Graph, StateId};
use crate::property::Property;
use crate::protocol::{State, Step};
use crate::run::Run;
use crate::state_space::StateSpace;

/// What it finds depends on the spec alone, not on the order in which it is asked.
pub(super) struct Nearest {
    graph: Graph<StateSpace>,
    notes: Notes,
    budget: Budget,
    /// Whether the budget ran out on the way to a witness that is known to exist.
    pub(super) missed_a_witness: bool,
}

/// What is kept of the transitions as they go by.
struct Notes {
    space: StateSpace,
    steps: StepCounts,
    first_seen: [Option<(StateId, Step)>; Witness::ALL.len()],
}

impl Notes {
    fn take(&mut self, id: StateId, from: &State, step: Step) {
        self.steps.count(step);
        let protocol = self.space.protocol();
        let effect = protocol.step(from, step).expect("the step was just taken");
        for (witness, first) in Witness::ALL.iter().zip(&mut self.first_seen) {
            if first.is_none() && witness.is_shown_by(protocol, from, &effect) {
                *first = Some((id, step));
            }
        }
    }
}

impl Nearest {
    pub(super) fn new(space: &StateSpace, budget: &Budget) -> Self {
        Self {
            graph: Graph::begin(space.clone(), budget),
            notes: Notes {
                space: space.clone(),
                steps: StepCounts::default(),
                first_seen: Default::default(),
            },
            budget: budget.clone(),
            missed_a_witness: false,
        }
    }

    fn grow(&mut self) -> bool {
        let note = |id, from: &_, step: &_, _: &_| self.notes.take(id, from, *step);
        self.graph.grow(&self.budget, note)
    }

    /// Every state that the budget allows.
    pub(super) fn whole_graph(&mut self) -> &Graph<StateSpace> {
        let note = |id, from: &_, step: &_, _: &_| self.notes.take(id, from, *step);
        self.graph.finish(&self.budget, note);
        &self.graph
    }

    /// How many states the budget allows, and the steps between them.
    pub(super) fn search_to_the_limit(&mut self) -> (usize, StepCounts) {
        (self.whole_graph().states().len(), self.notes.steps.clone())
    }

    pub(super) fn space(&self) -> &StateSpace {
        self.graph.model()
    }

    /// A shortest run to a state that breaks `property`, or for liveness, to a stall.
    pub(super) fn fault(&mut self, property: Property) -> Option<Run> {
        let mut looked_at = 0;
        let id = loop {
            let protocol = self.space().protocol();
            let is_fault = |state: &State| {
                protocol.violates(state, property) || protocol.never_moves_on(state, &[], property)
            };
            let states = self.graph.states();
            if let Some(place) = states[looked_at..].iter().position(is_fault) {
                break looked_at + place;
            }
            looked_at = states.len();
            self.grow().then_some(())?;
        };
        let mut run = self.space().run(self.graph.path_to(id as StateId));
        run.loop_start = property.is_liveness().then_some(run.events().len());
        Some(run)
    }

    /// Searches until `witness` is seen.
    pub(super) fn reach(&mut self, witness: Witness) {
        while self.notes.first_seen[witness as usize].is_none() && self.grow() {}
        self.missed_a_witness |= self.notes.first_seen[witness as usize].is_none();
    }

    /// Those seen so far. A downgrade is left out if nobody can ask for one and none happens.
    pub(super) fn witnesses(&self) -> Vec<(Witness, Option<Run>)> {
        let offers_downgrade = self.space().protocol().spec.offers_downgrade();
        let run = |(id, step)| {
            let path = self.graph.path_to(id).into_iter().chain([step]);
            self.space().run(path)
        };
        Witness::ALL
            .iter()
            .copied()
            .zip(self.notes.first_seen)
            .filter(|(it, first)| *it != Witness::Downgrade || offers_downgrade || first.is_some())
            .map(|(witness, first)| (witness, first.map(run)))
            .collect()
    }
}
