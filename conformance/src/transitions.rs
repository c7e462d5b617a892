//! Every transition of a spec's symmetry-reduced graph, numbered, with the probes as extra edges.

use std::ops::Range;

use skewgate_model::{Budget, Graph, Limit, Protocol, Run, StateId, StateSpace, Step};

/// An index into [`Transitions`]. A lower one never leaves from further from the start.
pub(crate) type EdgeId = u32;

pub(crate) struct Transitions {
    graph: Graph<StateSpace>,
    /// State `s` has the edges from `first_edge[s]` up to `first_edge[s + 1]`.
    first_edge: Vec<EdgeId>,
    edges: Vec<(Step, StateId)>,
}

impl Transitions {
    pub(crate) fn explore(protocol: &Protocol, budget: &Budget) -> Result<Self, Limit> {
        let space = StateSpace::new(protocol.clone(), true);
        let graph = Graph::explore(space, budget, |_, _, _, _| {});
        graph.limit_hit().map_or(Ok(()), Err)?;

        let mut first_edge = vec![0];
        let mut edges = Vec::with_capacity(graph.transitions());
        for (from, state) in (0..).zip(graph.states()) {
            budget.spent().map_or(Ok(()), Err)?;
            let probes = protocol.enabled_probes(state).map(|probe| (probe, from));
            let steps = graph
                .successors(from)
                .map(|(step, to)| (step, graph.id_of(&to).expect("the graph is complete")));
            edges.extend(probes.chain(steps));
            first_edge.push(edges.len().try_into().map_err(|_| Limit::MaxStates)?);
        }
        Ok(Self {
            graph,
            first_edge,
            edges,
        })
    }

    pub(crate) fn state_count(&self) -> usize {
        self.graph.states().len()
    }

    /// Transitions and probes together.
    pub(crate) fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub(crate) fn transition_count(&self) -> usize {
        self.graph.transitions()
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
        let mut at = 0;
        let edge_for = |step| {
            let edge = self.leaving(at).find(|&edge| self.step(edge) == step);
            let edge = edge.expect("a path takes enabled steps");
            at = self.destination(edge);
            edge
        };
        self.graph
            .path_to(state)
            .into_iter()
            .map(edge_for)
            .collect()
    }

    /// The real run behind a path from the start.
    pub(crate) fn run(&self, path: &[EdgeId]) -> Run {
        self.graph
            .model()
            .run(path.iter().map(|&edge| self.step(edge)))
    }

    /// For each edge, nearest first, the shortest run that ends with it.
    pub(crate) fn shortest_runs(&self) -> impl Iterator<Item = Run> {
        (0..self.state_count() as StateId).flat_map(move |state| {
            let stem = self.path_to(state);
            self.leaving(state)
                .map(move |edge| self.run(&[&stem[..], &[edge]].concat()))
        })
    }

    /// How many distinct transitions, and how many distinct probes, `paths` take.
    pub(crate) fn coverage<'a>(&self, paths: impl Iterator<Item = &'a [EdgeId]>) -> (usize, usize) {
        let mut taken = vec![false; self.edge_count()];
        let (mut transitions, mut probes) = (0, 0);
        for &edge in paths.flatten() {
            if std::mem::replace(&mut taken[edge as usize], true) {
                continue;
            }
            if matches!(self.step(edge), Step::Probe(_)) {
                probes += 1;
            } else {
                transitions += 1;
            }
        }
        (transitions, probes)
    }
}
