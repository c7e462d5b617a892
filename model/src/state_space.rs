//! The protocol as a stateright model, with or without symmetry reduction.

use stateright::Model;

use crate::fair_cycle::Lasso;
use crate::protocol::{Blanking, Protocol, State, Step};
use crate::run::Run;

/// A [`Protocol`] as a [`stateright::Model`].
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
    /// With `symmetry`, states that differ only in members' names are one state.
    pub fn new(protocol: Protocol, symmetry: bool) -> Self {
        Self::smallest(Run::new(&protocol), protocol, symmetry).for_replay()
    }

    /// The same, but keeping the dead values that an implementation might read.
    pub(crate) fn for_replay(&self) -> Self {
        Self {
            blanking: Blanking::ForReplay,
            ..self.clone()
        }
    }

    /// The states that can follow `start`, with every dead value blanked. Every run through them
    /// begins with its steps.
    pub(crate) fn smallest(start: Run, protocol: Protocol, symmetry: bool) -> Self {
        Self {
            protocol,
            symmetry,
            blanking: Blanking::All,
            start,
        }
    }

    /// The protocol that this searches.
    pub fn protocol(&self) -> &Protocol {
        &self.protocol
    }

    /// The state of this space that stands for `state`.
    #[inline]
    pub fn representative(&self, state: State) -> State {
        let state = self.protocol.without_dead_values(state, self.blanking);
        if self.symmetry {
            state.canonical()
        } else {
            state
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
                let unsorted = self
                    .protocol
                    .without_dead_values(*run.last_state(), self.blanking);
                *member = unsorted.member_behind(*member);
            }
            let taken = run.take(&self.protocol, step);
            assert!(taken, "{step:?} is not enabled on this path");
        }
    }

    /// One turn of a reduced cycle may end with members swapped, so it is repeated until a real
    /// state recurs.
    pub(crate) fn endless_run(&self, lasso: &Lasso<Step>) -> Run {
        let mut run = self.run(lasso.stem.iter().copied());
        let mut turns = Vec::new();
        loop {
            turns.push((*run.last_state(), run.events().len()));
            self.extend(&mut run, lasso.cycle.iter().copied());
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
        self.protocol
            .for_each_effect(state, |step, _| actions.push(step));
    }

    #[inline]
    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let effect = self.protocol.step(state, step)?;
        Some(self.representative(effect.state))
    }
}
