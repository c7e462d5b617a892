//! The reachable states of any stateright model, numbered breadth first.

use std::hash::Hash;

use stateright::Model;

pub use super::tree::StateId;
use super::tree::Tree;
use crate::base::budget::{Budget, Limit};

/// A model's reachable states. The numbering depends on the model alone, so whatever is found
/// first is nearest, and the same on every run.
///
/// Edges outnumber states many times over, so they are worked out again when asked for.
pub struct Graph<M: Model> {
    model: M,
    tree: Tree<M::State, ()>,
    transitions: usize,
    limit_hit: Option<Limit>,
}

impl<M: Model> Graph<M>
where
    M::State: Hash + Eq,
    M::Action: Clone,
{
    /// Searches `model` as far as `budget` allows, showing `visit` each transition once: its
    /// source's number, its source, its action and its destination.
    pub fn explore(
        model: M,
        budget: &Budget,
        visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) -> Self {
        let mut graph = Self::begin(model, budget);
        graph.finish(budget, visit);
        graph
    }

    /// Only the initial states, for a search that may not need the rest.
    pub(crate) fn begin(model: M, budget: &Budget) -> Self {
        let mut initial = model.init_states();
        let limit_hit = (initial.len() > budget.max_states()).then_some(Limit::MaxStates);
        initial.truncate(budget.max_states());
        Self {
            model,
            tree: Tree::new(initial),
            transitions: 0,
            limit_hit,
        }
    }

    /// Searches on, as far as `budget` allows.
    pub(crate) fn finish(
        &mut self,
        budget: &Budget,
        mut visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) {
        while self.grow(budget, &mut visit) {
            budget.report(self.tree.taken(), self.states().len());
        }
    }

    /// Searches a little further. Returns `false`, having done nothing, once the search is over.
    pub(crate) fn grow(
        &mut self,
        budget: &Budget,
        visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) -> bool {
        let goes_on = self.limit_hit.is_none() && self.tree.taken() < self.states().len();
        if goes_on {
            self.limit_hit = self.expand_some(budget, visit).err();
        }
        goes_on
    }

    fn expand_some(
        &mut self,
        budget: &Budget,
        mut visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) -> Result<(), Limit> {
        const STATES_BETWEEN_CLOCK_READS: usize = 256;
        budget.spent().map_or(Ok(()), Err)?;
        let (mut actions, most) = (Vec::new(), budget.max_states());
        let batch = self.states().len() - self.tree.taken();
        for _ in 0..batch.min(STATES_BETWEEN_CLOCK_READS) {
            let from = self
                .tree
                .next_id()
                .expect("the batch is of states that were found");
            self.model
                .actions(&self.states()[from as usize], &mut actions);
            for action in actions.drain(..) {
                let state = &self.tree.nodes()[from as usize];
                if let Some(to) = self.model.next_state(state, action.clone()) {
                    self.transitions += 1;
                    visit(from, state, &action, &to);
                    if self.states().len() >= most && self.id_of(&to).is_none() {
                        return Err(Limit::MaxStates);
                    }
                    self.tree.reach(from, (), to);
                }
            }
        }
        Ok(())
    }

    /// The model that was searched.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The states found, indexed by [`StateId`].
    pub fn states(&self) -> &[M::State] {
        self.tree.nodes()
    }

    /// How many transitions were taken, self-loops included.
    pub fn transitions(&self) -> usize {
        self.transitions
    }

    /// Why the search stopped early, or `None` if every reachable state is here.
    pub fn limit_hit(&self) -> Option<Limit> {
        let is_unfinished = self.tree.taken() < self.states().len();
        self.limit_hit.or(is_unfinished.then_some(Limit::Cancelled))
    }

    /// The number of `state`, if it was found.
    pub fn id_of(&self, state: &M::State) -> Option<StateId> {
        self.tree.id_of(state)
    }

    /// Each action enabled in state `from`, with where it leads.
    pub fn successors(&self, from: StateId) -> impl Iterator<Item = (M::Action, M::State)> {
        let state = &self.states()[from as usize];
        let mut actions = Vec::new();
        self.model.actions(state, &mut actions);
        actions.into_iter().filter_map(move |action| {
            let to = self.model.next_state(state, action.clone())?;
            Some((action, to))
        })
    }

    /// The actions of a shortest path from an initial state to `id`.
    pub fn path_to(&self, mut id: StateId) -> Vec<M::Action> {
        let mut actions = Vec::new();
        for &(parent, ()) in self.tree.way_back(id) {
            let child = &self.states()[id as usize];
            let edge = self.successors(parent).find(|(_, to)| to == child);
            actions.push(edge.expect("a state is a successor of its parent").0);
            id = parent;
        }
        actions.reverse();
        actions
    }
}
