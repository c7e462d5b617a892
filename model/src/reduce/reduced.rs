//! The model that a check searches: every reduction that was asked for, together.

use stateright::Model;

use super::StateSpace;
use super::folding::Folding;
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
            Folding(self.protocol()).fold(state, on_leaving);
        }
        self.space.reduce(state);
    }

    /// Shows `visit` each edge from `state`, after the real state that its step is taken in.
    pub(crate) fn for_each_edge(&self, state: &State, mut visit: impl FnMut(&State, &Edge)) {
        let (protocol, members) = (self.protocol(), self.space.distinct_members(state));
        let together: &[Member] = if self.folding { &[] } else { &members };
        let mut take =
            |step, effect: &Effect| _ = self.take((state, state), step, effect, &mut visit);
        protocol.for_each_effect(state, together, |_| true, &mut take);
        if self.folding {
            members
                .iter()
                .for_each(|&it| self.for_each_own_edge(state, it, &mut visit));
        }
    }

    /// Takes `member`'s own steps from each process that the folded `state` stands for.
    fn for_each_own_edge(
        &self,
        state: &State,
        member: Member,
        visit: &mut impl FnMut(&State, &Edge),
    ) {
        let (protocol, folding) = (self.protocol(), Folding(self.protocol()));
        let mut variants = Vec::with_capacity(8);
        variants.push(*state);
        // A stop may leave a late request, so the way down can lead through another state.
        if state.is_proposed(member) {
            let mut down = *state;
            folding.take_down(&mut down, member);
            let is_idle =
                folding.leads_back(down, member, state) || self.representative(down) == *state;
            variants.extend(is_idle.then_some(down));
        }
        let mut tried = 0;
        while let Some(&from) = variants.get(tried) {
            let is_own = |step: Step| step.member().is_some();
            protocol.for_each_effect(&from, &[member], is_own, |step, effect| {
                let is_known = variants.contains(&effect.state);
                let stays = if is_known || folding.leads_back(effect.state, member, state) {
                    let (refusal, to) = (effect.refusal, *state);
                    visit(&from, &Edge { step, refusal, to });
                    true
                } else {
                    self.take((state, &from), step, effect, visit)
                };
                variants.extend((stays && !is_known).then_some(effect.state));
            });
            tried += 1;
        }
    }

    /// Shows `visit` a step that is taken in `from`, which `state` stands for. Says whether it leads
    /// to another such.
    #[inline]
    fn take(
        &self,
        (state, from): (&State, &State),
        step: Step,
        effect: &Effect,
        visit: &mut impl FnMut(&State, &Edge),
    ) -> bool {
        let (refusal, to) = (effect.refusal, effect.state);
        let mut edge = Edge { step, refusal, to };
        // A fold's own steps lead nowhere new, but they are evidence of what can happen.
        self.reduce(&mut edge.to, |step, refusal| {
            let to = *state;
            visit(state, &Edge { step, refusal, to });
        });
        visit(from, &edge);
        self.folding && edge.to == *state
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
