//! The settled states that operations can reach while they keep a quorum, and the ways between.

use std::collections::{BTreeSet, HashMap};

use skewgate_model::{Budget, Graph, Limit, Protocol, Run, State, StateId, StateSpace, Step, Tree};
use stateright::Model;

use crate::levels::operations::event::Taken;
use crate::levels::operations::kind::Sorter;
use crate::levels::operations::settling::{Outcome, Settling, is_operation};
use crate::replay::record::Kind;
use crate::replay::support;
use crate::target::{Declaration, Feature};

/// An index into [`Settled::edges`].
pub(in crate::levels::operations) type EdgeId = usize;

/// One operation, with one of its outcomes.
#[derive(Clone)]
struct Move {
    outcome: Outcome,
    kind: Option<Kind>,
    is_only_outcome: bool,
}

struct Moves {
    space: StateSpace,
    sorter: Sorter,
}

impl Moves {
    fn from(&self, state: &State) -> Vec<Move> {
        let protocol = self.space.protocol();
        let mut moves = Vec::new();
        for operation in protocol.enabled_operations(state) {
            let settling = Settling::after(protocol, state, operation);
            let settling = settling.filter(|it| it.keeps_quorum(protocol, state, operation));
            let outcomes = settling.map(|it| it.outcomes).unwrap_or_default();
            let is_only_outcome = outcomes.len() == 1;
            moves.extend(outcomes.into_iter().map(|outcome| {
                let taken = Taken {
                    before: *state,
                    operation: outcome.steps[0],
                    after: outcome.state,
                    refusal: outcome.refusal,
                };
                Move {
                    kind: self.sorter.kind(&taken),
                    outcome,
                    is_only_outcome,
                }
            }));
        }
        moves
    }
}

impl Model for Moves {
    type State = State;
    type Action = Move;

    fn init_states(&self) -> Vec<State> {
        self.space.init_states()
    }

    fn actions(&self, state: &State, actions: &mut Vec<Move>) {
        actions.extend(self.from(state));
    }

    fn next_state(&self, _: &State, action: Move) -> Option<State> {
        Some(self.space.representative(action.outcome.state))
    }
}

pub(super) struct Edge {
    pub(super) to: StateId,
    /// An index into [`Settled::kinds`].
    pub(super) kind: Option<usize>,
    /// Whether the target has no other way to go.
    pub(super) is_certain: bool,
    pub(super) moves_version: bool,
}

pub(super) struct Settled {
    graph: Graph<Moves>,
    /// Those that the target can take.
    pub(super) edges: Vec<Edge>,
    /// For each state, the edges that leave it.
    pub(super) leaving: Vec<Vec<EdgeId>>,
    kinds: Vec<Kind>,
    lacking: BTreeSet<Feature>,
    declaration: Declaration,
}

impl Settled {
    pub(super) fn explore(protocol: &Protocol, declaration: &Declaration, budget: &Budget) -> Self {
        let (mut kinds, mut numbers) = (Vec::new(), HashMap::new());
        let (mut found, mut lacking) = (Vec::new(), BTreeSet::new());
        let moves = Moves {
            space: StateSpace::new(protocol.clone(), true),
            sorter: Sorter::new(protocol, declaration),
        };
        let graph = Graph::explore(moves, budget, |from, before, taken, after| {
            let kind = taken.kind.clone().map(|kind| {
                *numbers.entry(kind).or_insert_with_key(|kind| {
                    kinds.push(kind.clone());
                    kinds.len() - 1
                })
            });
            match taken.lacks(declaration, protocol, before) {
                Some(feature) => drop(lacking.insert(feature)),
                None => found.push((from, *after, kind, taken.is_only_outcome)),
            }
        });

        let (mut edges, mut leaving) = (Vec::new(), vec![Vec::new(); graph.states().len()]);
        for (from, after, kind, is_certain) in found {
            let Some(to) = graph.id_of(&after) else {
                continue;
            };
            let before = graph.states()[from as usize];
            leaving[from as usize].push(edges.len());
            edges.push(Edge {
                to,
                kind,
                is_certain,
                moves_version: before.cluster_version() != after.cluster_version(),
            });
        }
        Self {
            graph,
            edges,
            leaving,
            kinds,
            lacking,
            declaration: declaration.clone(),
        }
    }

    /// Why only the nearer states, and their kinds, are known.
    pub(super) fn limit_hit(&self) -> Option<Limit> {
        self.graph.limit_hit()
    }

    /// Every kind that the spec has, whether or not the target can reach it.
    pub(super) fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub(super) fn features_lacking(&self) -> Vec<Feature> {
        self.lacking.iter().copied().collect()
    }

    /// Shows `visit` each edge that can be reached from `start` over those that `may_take` allows,
    /// nearest first, with a way to get the path that ends with it. Stops at its first result.
    pub(super) fn search<T>(
        &self,
        start: StateId,
        may_take: impl Fn(&Edge) -> bool,
        mut visit: impl FnMut(&Edge, &dyn Fn() -> Vec<EdgeId>) -> Option<T>,
    ) -> Option<T> {
        let mut tree = Tree::new([start]);
        while let Some((at, state)) = tree.take_next() {
            for &id in &self.leaving[state as usize] {
                let edge = &self.edges[id];
                if !may_take(edge) {
                    continue;
                }
                if let Some(result) = visit(edge, &|| [tree.path_to(at), vec![id]].concat()) {
                    return Some(result);
                }
                tree.reach(at, id, edge.to);
            }
        }
        None
    }

    /// Each kind that the target can reach, nearest first, with a shortest path that ends in it.
    pub(super) fn shortest_paths(&self) -> Vec<(&Kind, Vec<EdgeId>)> {
        let (mut paths, mut seen) = (Vec::new(), BTreeSet::new());
        self.search::<()>(
            0,
            |_| true,
            |edge, path| {
                let kind = edge.kind.filter(|&it| seen.insert(it))?;
                paths.push((&self.kinds[kind], path()));
                None
            },
        );
        paths
    }

    /// The real run behind a path from the start, in which members keep their names. Each
    /// operation is followed by the steps that settle it.
    pub(super) fn run(&self, path: &[EdgeId]) -> Run {
        let moves = self.graph.model();
        let protocol = moves.space.protocol();
        let mut run = Run::new(protocol);
        for &id in path {
            let (edge, before) = (&self.edges[id], *run.last_state());
            let is_it = |it: &Move| {
                moves.space.representative(it.outcome.state)
                    == self.graph.states()[edge.to as usize]
                    && it.kind.as_ref() == edge.kind.map(|kind| &self.kinds[kind])
                    && it.is_only_outcome == edge.is_certain
                    && it.lacks(&self.declaration, protocol, &before).is_none()
            };
            let real = moves.from(&before).into_iter().find(is_it);
            let real = real.expect("a state has its representative's moves");
            run = real.outcome.after(protocol, &run);
        }
        run
    }

    /// The operations of [`Self::run`].
    pub(super) fn script(&self, path: &[EdgeId]) -> Vec<Step> {
        let run = self.run(path);
        let steps = run.events().iter().map(|it| it.step);
        steps.filter(|&it| is_operation(it)).collect()
    }
}

impl Move {
    fn lacks(&self, target: &Declaration, protocol: &Protocol, before: &State) -> Option<Feature> {
        let step = (before, self.outcome.steps[0], &self.outcome.state);
        support::lacking(target, protocol, step)
    }
}
