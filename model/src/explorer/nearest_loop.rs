//! The fewest further steps that close a fair loop, in which a liveness property waits for ever.

use hashbrown::HashSet;

use crate::base::budget::Budget;
use crate::property::liveness::VersionMoves;
use crate::protocol::{Run, State, Step};
use crate::reduce::Reduced;
use crate::search::fair_cycle::Liveness;
use crate::search::graph::{Graph, StateId};

/// Each waiting state takes a search of its own, so all of them together get this many states.
const MOST_STATES: usize = 1_000_000;

pub(super) struct LoopSearch<'a> {
    budget: &'a Budget,
    visited: usize,
    /// The shortest run to any violation so far.
    pub(super) best: Option<Run>,
}

impl<'a> LoopSearch<'a> {
    pub(super) fn new(best: Option<Run>, budget: &'a Budget) -> Self {
        Self {
            budget,
            visited: 0,
            best,
        }
    }

    /// Whether a shorter run may have been missed.
    pub(super) fn is_cut_short(&self) -> bool {
        self.visited > MOST_STATES || self.budget.spent().is_some()
    }

    fn would_beat(&self, length: usize) -> bool {
        self.best
            .as_ref()
            .is_none_or(|it| length < it.events().len())
    }

    pub(super) fn offer(&mut self, run: Run) {
        if self.would_beat(run.events().len()) {
            self.best = Some(run);
        }
    }

    /// Tries a loop from each waiting state of `graph`, nearest first.
    pub(super) fn close_from_each(&mut self, graph: &Graph<Reduced>, wait: VersionMoves) {
        for (id, _) in graph
            .states()
            .iter()
            .enumerate()
            .filter(|it| wait.is_waiting(it.1))
        {
            let stem = graph
                .model()
                .space
                .run(graph.path_to(id as StateId).iter().map(|it| it.step));
            // No one step both makes a change and undoes it.
            if !self.would_beat(stem.events().len() + 2) || self.is_cut_short() {
                return;
            }
            self.close(&stem, wait);
        }
    }

    /// Looks for a way from the end of `run` back to one of its states, since which it has only waited.
    pub(super) fn close(&mut self, run: &Run, wait: VersionMoves) {
        let (protocol, events) = (wait.protocol, run.events());
        let waited = events
            .iter()
            .rev()
            .take_while(|it| wait.goes_on(&it.before, it.step, &it.after))
            .count();
        let starts = (events.len() - waited..=events.len()).rev();
        let last_fair = events.iter().rposition(|it| wait.is_fair(&it.step));
        let state_at = |index: usize| events.get(index).map_or(run.last_state(), |it| &it.before);
        // Each is a state, whether a fair step led to it, and the steps that did.
        let mut level: Vec<(State, bool, Vec<Step>)> = vec![(*run.last_state(), false, Vec::new())];
        let mut seen = HashSet::<_, foldhash::fast::FixedState>::default();
        while let Some(first) = level.first()
            && self.would_beat(events.len() + first.2.len() + 1)
            && !self.is_cut_short()
        {
            let mut next = Vec::new();
            for (from, is_fair, way) in &level {
                protocol.for_each_effect(
                    from,
                    &from.member_list(),
                    |_| true,
                    |step, effect| {
                        let (to, is_fair) = (effect.state, *is_fair || wait.is_fair(&step));
                        if wait.goes_on(from, step, &to) && seen.insert((to, is_fair)) {
                            next.push((to, is_fair, [way, &[step][..]].concat()));
                        }
                    },
                );
            }
            self.visited += next.len();
            for (state, is_fair, way) in &next {
                let closes = |&start: &usize| {
                    state_at(start) == state && (*is_fair || last_fair >= Some(start))
                };
                if let Some(start) = starts.clone().find(closes) {
                    let mut closed = run.clone();
                    way.iter()
                        .for_each(|&it| assert!(closed.take(protocol, it)));
                    closed.loop_start = Some(start);
                    return self.offer(closed);
                }
            }
            level = next;
        }
    }
}
