//! The protocol as a stateright model, with or without symmetry reduction.

use stateright::Model;

use super::dead_values::Blanking;
use super::symmetry;
use crate::base::property::Property;
use crate::property::{Judge, invariants};
use crate::protocol::{Members, Protocol, State, Step};
use crate::run::Run;

/// A [`Protocol`] with fewer states to search, and the same properties.
///
/// With symmetry, members are sorted after every step, because stateright's own reduction does
/// nothing in a breadth-first search. That renames them along a path, so a path must go through
/// [`Self::run`] before anyone sees it.
#[derive(Clone, Debug)]
pub struct StateSpace {
    protocol: Protocol,
    symmetry: bool,
    blanking: Blanking,
    /// The steps that lead to where the search begins.
    start: Run,
}

impl StateSpace {
    /// With `symmetry`, states that differ only in members' names are one state. Values that
    /// the model never reads are kept where a faulty implementation might read them.
    pub fn new(protocol: Protocol, symmetry: bool) -> Self {
        Self {
            blanking: Blanking::ForReplay,
            ..Self::smallest(protocol, symmetry)
        }
    }

    /// With no reduction at all.
    pub(crate) fn plain(protocol: Protocol) -> Self {
        Self {
            blanking: Blanking::Nothing,
            ..Self::smallest(protocol, false)
        }
    }

    /// The same, from the end of `start`, whose steps then begin every run.
    pub(crate) fn after(&self, start: Run) -> Self {
        Self {
            start,
            ..self.clone()
        }
    }

    /// With every dead value blanked, as a check has them.
    pub fn smallest(protocol: Protocol, symmetry: bool) -> Self {
        Self {
            start: Run::new(&protocol),
            protocol,
            symmetry,
            blanking: Blanking::All,
        }
    }

    /// The protocol that this searches.
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// The state of this space that stands for `state`.
    #[inline]
    pub fn representative(&self, mut state: State) -> State {
        self.reduce(&mut state);
        state
    }

    #[inline]
    pub(super) fn reduce(&self, state: &mut State) {
        self.blanking.apply(&self.protocol, state);
        if self.symmetry {
            symmetry::sort(state);
        }
    }

    /// The members whose steps are enough to reach every successor of a state of this space.
    pub(super) fn distinct_members(&self, state: &State) -> Members {
        match self.symmetry {
            true => symmetry::distinct_members(state),
            false => state.member_list(),
        }
    }

    /// The real run behind a path through this space, in which members keep their names.
    ///
    /// # Panics
    /// If `path` is not a path from the initial state.
    pub fn run(&self, path: impl IntoIterator<Item = Step>) -> Run {
        let mut run = self.start.clone();
        self.extend(&mut run, path);
        run
    }

    fn extend(&self, run: &mut Run, path: impl IntoIterator<Item = Step>) {
        let path = path.into_iter();
        run.reserve(path.size_hint().0);
        for mut step in path {
            if self.symmetry
                && let Some(member) = step.member_mut()
            {
                let mut unsorted = *run.last_state();
                self.blanking.apply(&self.protocol, &mut unsorted);
                *member = symmetry::member_behind(&unsorted, *member);
            }
            let taken = run.take(&self.protocol, step);
            assert!(taken, "{step:?} is not enabled on this path");
        }
    }

    /// One turn of a reduced cycle may end with members swapped, so it is repeated until a real
    /// state recurs.
    pub(crate) fn endless_run(&self, stem: &[Step], cycle: &[Step]) -> Run {
        let mut run = self.run(stem.iter().copied());
        let mut turns = Vec::new();
        loop {
            turns.push((*run.last_state(), run.events().len()));
            self.extend(&mut run, cycle.iter().copied());
            if let Some(&(_, start)) = turns.iter().find(|(state, _)| state == run.last_state()) {
                run.loop_start = Some(start);
                return run;
            }
        }
    }
}

impl Model for StateSpace {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![self.representative(*self.start.last_state())]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Step>) {
        self.protocol.actions(state, actions);
    }

    #[inline]
    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        Some(self.representative(self.protocol.next_state(state, step)?))
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        invariants(&self.protocol.spec)
    }
}

impl Judge for StateSpace {
    fn is_sound_in(&self, state: &State, property: Property) -> bool {
        self.protocol.is_sound_in(state, property)
    }
}
