//! The fewest further steps that close a fair loop, in which a liveness property waits for ever.

use crate::base::budget::Budget;
use crate::property::liveness::VersionMoves;
use crate::reduce::Reduced;
use crate::run::{Event, Run};
use crate::search::fair_cycle::Liveness;
use crate::search::graph::{Graph, StateId};
use crate::search::tree::Tree;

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
        // A node is a state, and whether a fair step led to it.
        let mut tree = Tree::new([(*run.last_state(), false)]);
        while let Some((at, (from, was_fair))) = tree.take_next()
            && self.would_beat(events.len() + tree.way_back(at).count() + 1)
            && !self.is_cut_short()
        {
            self.visited += 1;
            for event in
                (protocol.enabled_steps(&from)).filter_map(|it| Event::new(protocol, &from, it))
            {
                let (step, to) = (event.step, event.after);
                if !wait.goes_on(&from, step, &to) {
                    continue;
                }
                let is_fair = was_fair || wait.is_fair(&step);
                let closes = |&start: &usize| {
                    *state_at(start) == to && (is_fair || last_fair >= Some(start))
                };
                if let Some(start) = starts.clone().find(closes) {
                    let mut closed = run.clone();
                    let way = tree.path_to(at).into_iter().chain([step]);
                    way.for_each(|it| assert!(closed.take(protocol, it)));
                    closed.loop_start = Some(start);
                    return self.offer(closed);
                }
                tree.reach(at, step, (to, is_fair));
            }
        }
    }
}
