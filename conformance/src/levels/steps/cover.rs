//! Paths from the start that, between them, take every edge.

use std::ops::Range;

use skewgate_model::{Budget, StateId};

use super::transitions::{EdgeId, Transitions};

/// A trace ends here so that it stays readable, and so that a divergence hides little behind it.
const LONG_ENOUGH: usize = 400;
/// A detour that is longer than this costs more than starting a new trace.
const LONGEST_DETOUR: u8 = 12;

/// Yields paths until every edge is taken. Each goes the shortest way to the nearest state with an
/// untaken edge, then follows untaken edges for as long as it can find one close by.
pub(crate) struct Cover<'a> {
    transitions: &'a Transitions,
    /// Told how many edges are taken so far.
    progress: &'a Budget,
    taken: usize,
    untaken: Vec<Range<EdgeId>>,
    /// Every state below this has no untaken edge.
    frontier: StateId,
    /// For each state, no untaken edge is nearer than this. Edges are only ever taken, so it only grows.
    at_least: Vec<u8>,
}

impl<'a> Cover<'a> {
    pub(crate) fn new(transitions: &'a Transitions, progress: &'a Budget) -> Self {
        let states = 0..transitions.state_count() as StateId;
        Self {
            transitions,
            progress,
            taken: 0,
            untaken: states.map(|state| transitions.leaving(state)).collect(),
            frontier: 0,
            at_least: vec![0; transitions.state_count()],
        }
    }

    /// A shortest path from `start` to a state with an untaken edge. It follows the estimates down, and
    /// corrects each that leads nowhere, so that no later detour makes the same mistake.
    fn detour(&mut self, start: StateId) -> Option<Vec<EdgeId>> {
        let (graph, mut path) = (self.transitions, Vec::new());
        while self.at_least[start as usize] <= LONGEST_DETOUR {
            let at = path.last().map_or(start, |&it| graph.destination(it));
            if !self.untaken[at as usize].is_empty() {
                return Some(path);
            }
            let own = self.at_least[at as usize];
            let mut least = u8::MAX;
            let is_nearer = |&edge: &EdgeId| {
                let to = graph.destination(edge);
                least = least.min(if to == at {
                    u8::MAX
                } else {
                    self.at_least[to as usize]
                });
                least < own
            };
            if let Some(edge) = graph.leaving(at).find(is_nearer) {
                path.push(edge);
            } else {
                self.at_least[at as usize] = least.saturating_add(1);
                path.pop();
            }
        }
        None
    }
}

impl Iterator for Cover<'_> {
    type Item = Vec<EdgeId>;

    fn next(&mut self) -> Option<Vec<EdgeId>> {
        while self.untaken.get(self.frontier as usize)?.is_empty() {
            self.frontier += 1;
        }
        let mut at = self.frontier;
        let mut path = self.transitions.path_to(at);
        let longest = path.len() + LONG_ENOUGH;
        while path.len() < longest {
            if let Some(edge) = self.untaken[at as usize].next() {
                self.taken += 1;
                path.push(edge);
            } else if let Some(detour) = self.detour(at) {
                path.extend(detour);
            } else {
                break;
            }
            at = self.transitions.destination(path[path.len() - 1]);
        }
        self.progress
            .report(self.taken, self.transitions.edge_count());
        Some(path)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use skewgate_model::{Profile, Protocol, StateSpace, Step};

    use super::*;
    use skewgate_model::Role;

    /// Judged from the real runs alone, with none of the cover's own bookkeeping: whatever can be
    /// done in a state that some run reaches, some run does in that state or one like it.
    #[test]
    fn the_runs_take_every_transition_and_probe() {
        for &profile in Profile::ALL {
            let spec = profile.spec();
            let protocol = Protocol::new(&spec.with_sizes(|_| {
                (
                    1,
                    2 - spec.has(Role::Voter) as usize - spec.has(Role::Worker) as usize,
                )
            }));
            let space = StateSpace::new(protocol.clone(), true);
            let like = |state| space.representative(state);
            let target = crate::replay::support::everything(crate::target::Level::Steps);
            let transitions = Transitions::explore(&protocol, &target, &Budget::default()).unwrap();
            let paths: Vec<_> = Cover::new(&transitions, &Budget::default()).collect();
            let runs: Vec<_> = paths.iter().map(|path| transitions.run(path)).collect();
            let events = || runs.iter().flat_map(|run| run.events());

            let taken: HashSet<_> = events()
                .map(|event| (like(event.before), event.step.name(), like(event.after)))
                .collect();
            let reached: HashSet<_> = events().map(|event| like(event.after)).collect();
            assert_eq!(reached.len(), transitions.state_count(), "{profile}");
            for state in &reached {
                for step in protocol
                    .enabled_steps(state)
                    .chain(protocol.enabled_probes(state))
                    .filter(super::super::is_for_steps)
                {
                    let after = like(protocol.step(state, step).unwrap().state);
                    assert!(taken.contains(&(*state, step.name(), after)), "{profile}");
                }
            }

            assert!(events().any(|event| matches!(event.step, Step::Probe(_))));
            let covered = transitions.coverage(paths.iter().map(|path| &path[..]));
            assert_eq!(covered, transitions.counts());
            let total = super::super::transitions_of(&protocol, &Budget::default());
            assert_eq!(Ok(covered.transitions), total, "{profile}");
            let fewer = transitions.coverage(paths[1..].iter().map(|path| &path[..]));
            assert!(fewer.transitions < covered.transitions);
        }
    }
}
