//! Every transition of a spec's symmetry-reduced graph that a target can take, numbered, with the
//! probes and variants as extra edges.
//!
//! A check blanks some values that the model never reads, but a faulty target might. So this graph
//! may have several states for one of the check's. The nearest has that state's transitions, and
//! the edges from the others are variants of them.

use std::collections::BTreeSet;
use std::ops::Range;

use skewgate_model::{Budget, Limit, Protocol, Run, State, StateId, StateSpace, Step, Tree};

use crate::replay::support;
use crate::target::{Declaration, Feature};

/// An index into [`Transitions`]. A lower one never leaves from further from the start.
pub(crate) type EdgeId = u32;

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
    space: StateSpace,
    states: Tree<State, EdgeId>,
    /// State `s` has the edges from `first_edge[s]` up to `first_edge[s + 1]`.
    first_edge: Vec<EdgeId>,
    edges: Vec<(Step, StateId)>,
    kinds: Vec<Kind>,
    probes_skipped: usize,
    lacking: BTreeSet<Feature>,
}

impl Transitions {
    pub(crate) fn explore(
        protocol: &Protocol,
        declaration: &Declaration,
        budget: &Budget,
    ) -> Result<Self, Limit> {
        let space = StateSpace::new(protocol.clone(), true);
        let smallest = StateSpace::smallest(protocol.clone(), true);
        let mut all = Self {
            states: Tree::new([space.representative(protocol.initial_state())]),
            space,
            first_edge: vec![0],
            edges: Vec::new(),
            kinds: Vec::new(),
            probes_skipped: 0,
            lacking: BTreeSet::new(),
        };
        let mut checked = foldhash::HashSet::default();
        while let Some((from, state)) = all.states.take_next() {
            budget.require_room_for(all.state_count())?;
            budget.report(all.states.taken(), all.state_count());
            let kind = match checked.insert(smallest.representative(state)) {
                true => Kind::Transition,
                false => Kind::Variant,
            };
            let probes = protocol.enabled_probes_among(&state, |it| super::is_for_steps(&it));
            for step in probes.into_iter().chain(protocol.enabled_steps(&state)) {
                let after = protocol.step(&state, step).expect("it is enabled").state;
                if let Some(feature) =
                    support::lacking(declaration, protocol, (&state, step, &after))
                {
                    all.lacking.insert(feature);
                    all.probes_skipped += usize::from(step.is_probe());
                    continue;
                }
                let edge = all.edges.len() as EdgeId;
                let to = all
                    .states
                    .reach(from, edge, all.space.representative(after));
                all.edges.push((step, to));
                all.kinds
                    .push(if step.is_probe() { Kind::Probe } else { kind });
            }
            let end = all.edges.len().try_into().map_err(|_| Limit::MaxStates)?;
            all.first_edge.push(end);
        }
        Ok(all)
    }

    pub(crate) fn probes_skipped(&self) -> usize {
        self.probes_skipped
    }

    /// The features for want of which something was left out.
    pub(crate) fn features_lacking(&self) -> Vec<Feature> {
        self.lacking.iter().copied().collect()
    }

    pub(crate) fn state_count(&self) -> usize {
        self.states.nodes().len()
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
        self.states.path_to(state)
    }

    /// The real run behind a path from the start.
    pub(crate) fn run(&self, path: &[EdgeId]) -> Run {
        let steps = path.iter().map(|&edge| self.step(edge));
        self.space.run(steps)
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
