//! The reachable states of any stateright model, numbered breadth first.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use stateright::Model;

use crate::base::budget::{Budget, Limit};

/// A state's number in a [`Graph`]. A lower number is never further from the start.
pub type StateId = u32;

/// A model's reachable states. The numbering depends on the model alone, so whatever is found
/// first is nearest, and the same on every run.
///
/// Edges outnumber states many times over, so they are worked out again when asked for.
pub struct Graph<M: Model> {
    model: M,
    states: Vec<M::State>,
    /// Where each state was first reached from. An initial state names itself.
    parents: Vec<StateId>,
    ids: HashTable<StateId>,
    /// The states below this have had their transitions taken.
    expanded: usize,
    transitions: usize,
    limit_hit: Option<Limit>,
}

fn hash(state: &impl Hash) -> u64 {
    FixedState::default().hash_one(state)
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
        let mut graph = Self {
            model,
            states: Vec::new(),
            parents: Vec::new(),
            ids: HashTable::new(),
            expanded: 0,
            transitions: 0,
            limit_hit: None,
        };
        let mut initial = graph.model.init_states().into_iter();
        let added =
            initial.try_for_each(|it| graph.insert(it, graph.states.len() as StateId, budget));
        graph.limit_hit = added.err();
        graph
    }

    /// Searches on, as far as `budget` allows.
    pub(crate) fn finish(
        &mut self,
        budget: &Budget,
        mut visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) {
        while self.grow(budget, &mut visit) {
            budget.report(self.expanded, self.states.len());
        }
    }

    /// Searches a little further. Returns `false`, having done nothing, once the search is over.
    pub(crate) fn grow(
        &mut self,
        budget: &Budget,
        visit: impl FnMut(StateId, &M::State, &M::Action, &M::State),
    ) -> bool {
        let goes_on = self.limit_hit.is_none() && self.expanded < self.states.len();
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
        let mut actions = Vec::new();
        for from in (self.expanded..self.states.len()).take(STATES_BETWEEN_CLOCK_READS) {
            self.model.actions(&self.states[from], &mut actions);
            for action in actions.drain(..) {
                if let Some(to) = self.model.next_state(&self.states[from], action.clone()) {
                    self.transitions += 1;
                    visit(from as StateId, &self.states[from], &action, &to);
                    self.insert(to, from as StateId, budget)?;
                }
            }
            self.expanded += 1;
        }
        Ok(())
    }

    fn insert(&mut self, state: M::State, parent: StateId, budget: &Budget) -> Result<(), Limit> {
        if self.id_of(&state).is_some() {
            return Ok(());
        }
        if self.states.len() >= budget.max_states() {
            return Err(Limit::MaxStates);
        }
        let states = &self.states;
        let rehash = |id: &StateId| hash(&states[*id as usize]);
        self.ids
            .insert_unique(hash(&state), states.len() as StateId, rehash);
        self.states.push(state);
        self.parents.push(parent);
        Ok(())
    }

    /// The model that was searched.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The states found, indexed by [`StateId`].
    pub fn states(&self) -> &[M::State] {
        &self.states
    }

    /// How many transitions were taken, self-loops included.
    pub fn transitions(&self) -> usize {
        self.transitions
    }

    /// Why the search stopped early, or `None` if every reachable state is here.
    pub fn limit_hit(&self) -> Option<Limit> {
        let is_unfinished = self.expanded < self.states.len();
        self.limit_hit.or(is_unfinished.then_some(Limit::Cancelled))
    }

    /// The number of `state`, if it was found.
    pub fn id_of(&self, state: &M::State) -> Option<StateId> {
        let is_it = |id: &StateId| self.states[*id as usize] == *state;
        self.ids.find(hash(state), is_it).copied()
    }

    /// Each action enabled in state `from`, with where it leads.
    pub fn successors(&self, from: StateId) -> impl Iterator<Item = (M::Action, M::State)> {
        let state = &self.states[from as usize];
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
        while self.parents[id as usize] != id {
            let (child, parent) = (&self.states[id as usize], self.parents[id as usize]);
            let edge = self.successors(parent).find(|(_, to)| to == child);
            actions.push(edge.expect("a state is a successor of its parent").0);
            id = parent;
        }
        actions.reverse();
        actions
    }
}
