//! The model that a check searches: every reduction that was asked for, together.

use stateright::Model;

use super::StateSpace;
use crate::protocol::{Effect, Member, Protocol, Refusal, State, Step};

/// A step, and the state that stands for where it leads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Edge {
    pub(crate) step: Step,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) to: State,
}

/// Without folding, a path through this is a path through its [`StateSpace`].
#[derive(Clone)]
pub(crate) struct Reduced {
    pub(crate) space: StateSpace,
    pub(crate) folding: bool,
}

impl Reduced {
    pub(crate) fn unfolded(space: StateSpace) -> Self {
        let folding = false;
        Self { space, folding }
    }

    pub(crate) fn protocol(&self) -> &Protocol {
        self.space.protocol()
    }

    /// The state of this model that stands for `state`.
    pub(crate) fn representative(&self, mut state: State) -> State {
        self.reduce(&mut state, |_, _| {});
        state
    }

    #[inline]
    fn reduce(&self, state: &mut State, on_leaving: impl FnMut(Step, Option<Refusal>)) {
        if self.folding {
            self.protocol().fold(state, on_leaving);
        }
        self.space.reduce(state);
    }

    /// Shows `visit` each edge from `state`, after the real state that its step is taken in.
    pub(crate) fn for_each_edge(&self, state: &State, mut visit: impl FnMut(&State, &Edge)) {
        let (protocol, members) = (self.protocol(), self.space.distinct_members(state));
        // Says whether the step leads to a state that `state` stands for.
        let mut take = |from: &State, step, effect: &Effect| {
            let (refusal, to) = (effect.refusal, effect.state);
            let mut edge = Edge { step, refusal, to };
            // A fold's own steps lead nowhere new, but they are evidence of what can happen.
            self.reduce(&mut edge.to, |step, refusal| {
                let to = *state;
                visit(state, &Edge { step, refusal, to });
            });
            visit(from, &edge);
            self.folding && edge.to == *state
        };
        let together: &[Member] = if self.folding { &[] } else { &members };
        protocol.for_each_effect(
            state,
            together,
            |_| true,
            |step, it| _ = take(state, step, it),
        );
        if !self.folding {
            return;
        }
        let mut variants = Vec::with_capacity(8);
        for member in members {
            variants.clear();
            variants.push(*state);
            // A stop may leave a late request, so the way down can lead through another state.
            if state.is_proposed(member) {
                let mut down = *state;
                protocol.take_down(&mut down, member);
                variants.extend((self.representative(down) == *state).then_some(down));
            }
            let mut tried = 0;
            while let Some(&from) = variants.get(tried) {
                let is_own = |step: Step| step.member().is_some();
                protocol.for_each_effect(&from, &[member], is_own, |step, effect| {
                    if take(&from, step, effect) && !variants.contains(&effect.state) {
                        variants.push(effect.state);
                    }
                });
                tried += 1;
            }
        }
    }
}

impl Model for Reduced {
    type State = State;
    type Action = Edge;

    fn init_states(&self) -> Vec<State> {
        let states = self.space.init_states().into_iter();
        states.map(|it| self.representative(it)).collect()
    }

    fn actions(&self, state: &State, edges: &mut Vec<Edge>) {
        self.for_each_edge(state, |_, edge| edges.push(*edge));
    }

    fn next_state(&self, _: &State, edge: Edge) -> Option<State> {
        Some(edge.to)
    }
}
