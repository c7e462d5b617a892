//! Every transition of a spec's symmetry-reduced graph that a target can take, numbered, with the
//! probes and variants as extra edges.
//!
//! A check blanks some values that the model never reads, but a faulty target might. So this graph
//! may have several states for one of the check's. The nearest has that state's transitions, and
//! the edges from the others are variants of them.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Mutex;

use skewgate_model::{Budget, Graph, Limit, Protocol, Run, State, StateId, StateSpace, Step};
use stateright::Model;

use crate::replay::support;
use crate::target::{Declaration, Feature};

/// An index into [`Transitions`]. A lower one never leaves from further from the start.
pub(crate) type EdgeId = u32;

/// The state space, less the steps that a target cannot take.
struct Supported {
    space: StateSpace,
    declaration: Declaration,
    lacking: Mutex<BTreeSet<Feature>>,
}

impl Supported {
    fn allows(&self, step: (&State, Step, &State)) -> bool {
        let lacking = support::lacking(&self.declaration, self.space.protocol(), step);
        if let Some(feature) = lacking
            && let Ok(mut all) = self.lacking.lock()
        {
            all.insert(feature);
        }
        lacking.is_none()
    }
}

impl Model for Supported {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        self.space.init_states()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Step>) {
        self.space.actions(state, actions);
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let after = self.space.protocol().step(state, step)?.state;
        self.allows((state, step, &after))
            .then(|| self.space.representative(after))
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Transition,
    Variant,
    Probe,
}

/// A number of edges, by kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub(crate) transitions: usize,
    pub(crate) variants: usize,
    pub(crate) probes: usize,
}

impl Counts {
    fn count(&mut self, kind: Kind) {
        *match kind {
            Kind::Transition => &mut self.transitions,
            Kind::Variant => &mut self.variants,
            Kind::Probe => &mut self.probes,
        } += 1;
    }
}

pub(crate) struct Transitions {
    graph: Graph<Supported>,
    /// State `s` has the edges from `first_edge[s]` up to `first_edge[s + 1]`.
    first_edge: Vec<EdgeId>,
    edges: Vec<(Step, StateId)>,
    kinds: Vec<Kind>,
    /// For each state but the first, the state and the edge that first reach it.
    arrivals: Vec<(StateId, EdgeId)>,
    probes_skipped: usize,
}

impl Transitions {
    pub(crate) fn explore(
        protocol: &Protocol,
        declaration: &Declaration,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let supported = Supported {
            space: StateSpace::new(protocol.clone(), true),
            declaration: declaration.clone(),
            lacking: Mutex::default(),
        };
        let graph = Graph::explore(supported, budget, |_, _, _, _| {});
        graph.limit_hit().map_or(Ok(()), Err)?;

        let smallest = StateSpace::smallest(protocol.clone(), true);
        let (mut first_edge, mut probes_skipped) = (vec![0], 0);
        let (mut kinds, mut checked) = (Vec::new(), HashSet::new());
        let (mut edges, mut arrivals) = (Vec::new(), Vec::new());
        for (from, state) in (0..).zip(graph.states()) {
            budget.spent().map_or(Ok(()), Err)?;
            for probe in protocol.enabled_probes(state).filter(super::is_for_steps) {
                if graph.model().allows((state, probe, state)) {
                    edges.push((probe, from));
                } else {
                    probes_skipped += 1;
                }
            }
            kinds.resize(edges.len(), Kind::Probe);
            for (step, to) in graph.successors(from) {
                let to = graph.id_of(&to).expect("the graph is complete");
                // States are numbered in the order that these edges reach them.
                if to as usize > arrivals.len() {
                    arrivals.push((from, edges.len() as EdgeId));
                }
                edges.push((step, to));
            }
            let is_nearest = checked.insert(smallest.representative(*state));
            kinds.resize(
                edges.len(),
                if is_nearest {
                    Kind::Transition
                } else {
                    Kind::Variant
                },
            );
            first_edge.push(edges.len().try_into().map_err(|_| Limit::MaxStates)?);
        }
        Ok(Self {
            graph,
            first_edge,
            edges,
            kinds,
            arrivals,
            probes_skipped,
        })
    }

    pub(crate) fn probes_skipped(&self) -> usize {
        self.probes_skipped
    }

    /// The features for want of which something was left out.
    pub(crate) fn features_lacking(&self) -> Vec<Feature> {
        let lacking = self.graph.model().lacking.lock();
        lacking.iter().flat_map(|it| it.iter().copied()).collect()
    }

    pub(crate) fn state_count(&self) -> usize {
        self.graph.states().len()
    }

    /// Of every kind together.
    pub(crate) fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub(crate) fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        self.kinds.iter().for_each(|&kind| counts.count(kind));
        counts
    }

    pub(crate) fn leaving(&self, state: StateId) -> Range<EdgeId> {
        self.first_edge[state as usize]..self.first_edge[state as usize + 1]
    }

    pub(crate) fn destination(&self, edge: EdgeId) -> StateId {
        self.edges[edge as usize].1
    }

    fn step(&self, edge: EdgeId) -> Step {
        self.edges[edge as usize].0
    }

    /// The edges of a shortest path from the start to `state`.
    pub(crate) fn path_to(&self, state: StateId) -> Vec<EdgeId> {
        let arrival = |state: StateId| self.arrivals.get(state.checked_sub(1)? as usize);
        let way_back = std::iter::successors(arrival(state), |(from, _)| arrival(*from));
        let mut path: Vec<EdgeId> = way_back.map(|&(_, edge)| edge).collect();
        path.reverse();
        path
    }

    /// The real run behind a path from the start.
    pub(crate) fn run(&self, path: &[EdgeId]) -> Run {
        let steps = path.iter().map(|&edge| self.step(edge));
        self.graph.model().space.run(steps)
    }

    /// The steps of [`Self::run`].
    pub(crate) fn script(&self, path: &[EdgeId]) -> Vec<Step> {
        self.run(path).events().iter().map(|it| it.step).collect()
    }

    /// For each edge, nearest first, the shortest script that ends with it.
    pub(crate) fn shortest_scripts(&self) -> impl Iterator<Item = Vec<Step>> {
        (0..self.state_count() as StateId).flat_map(move |state| {
            let stem = self.path_to(state);
            self.leaving(state)
                .map(move |edge| self.script(&[&stem[..], &[edge]].concat()))
        })
    }

    /// How many distinct edges `paths` take.
    pub(crate) fn coverage<'a>(&self, paths: impl Iterator<Item = &'a [EdgeId]>) -> Counts {
        let mut taken = vec![false; self.edge_count()];
        let mut counts = Counts::default();
        for &edge in paths.flatten() {
            if !std::mem::replace(&mut taken[edge as usize], true) {
                counts.count(self.kinds[edge as usize]);
            }
        }
        counts
    }
}
