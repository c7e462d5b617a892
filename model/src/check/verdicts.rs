//! From what the searches found to a verdict on each property.

use super::loops;
use super::nearest::Nearest;
use super::report::PropertyReport;
use super::safety::Decision;
use super::sweep::Found;
use crate::budget::Budget;
use crate::fair_cycle::{self, Finding};
use crate::graph::Graph;
use crate::property::{Property, Verdict};
use crate::protocol::liveness::VersionMoves;
use crate::run::Run;
use crate::state_space::StateSpace;

pub(super) struct Judge<'a> {
    pub(super) found: &'a Found,
    pub(super) decision: Option<&'a Decision>,
    pub(super) nearest: &'a mut Nearest,
    pub(super) budget: &'a Budget,
}

impl Judge<'_> {
    /// A counterexample comes from the breadth-first graph, since stateright's depends on thread
    /// timing and need not be shortest.
    pub(super) fn verdict_on(&mut self, property: Property) -> PropertyReport {
        let expected = self.nearest.space().protocol().spec.expected(property);
        let mut report = PropertyReport::unanswered(property, expected);
        if self.holds(property) {
            report.verdict = Verdict::Holds;
            report.premise_states = self.found.waits.get(&property).map(|it| it.states);
        } else if let Some(run) = self.counterexample(property) {
            report.verdict = Verdict::Violated;
            report.counterexample = Some(run);
        }
        report
    }

    fn holds(&self, property: Property) -> bool {
        let Some(decision) = self.decision.filter(|it| self.saw_everything(it)) else {
            return false;
        };
        if !property.is_liveness() {
            return !decision.violated.contains(&property);
        }
        let (wait, space) = (&self.found.waits[&property], self.nearest.space());
        let protocol = space.protocol();
        let moves = VersionMoves { protocol, property };
        !wait.has_stall
            && loops::any_from(&wait.idle_commits, space, moves, self.budget) == Some(false)
    }

    /// The sweep's set is exact, so equal counts rule out a state lost to a collision of
    /// stateright's fingerprints.
    fn saw_everything(&self, decision: &Decision) -> bool {
        let Found {
            states,
            expanded,
            limit_hit,
            ..
        } = *self.found;
        limit_hit.is_none() && decision.states == states && expanded == states
    }

    /// The nearest bad state or stall, and failing that the nearest fair loop.
    fn counterexample(&mut self, property: Property) -> Option<Run> {
        let fault = self.nearest.fault(property);
        if fault.is_some() || !property.is_liveness() {
            return fault;
        }
        let has_finished = self.found.limit_hit.is_none();
        let telling = has_finished.then(|| self.loop_among_more_states(property));
        telling
            .flatten()
            .or_else(|| endless_run(self.nearest.whole_graph(), property, self.budget))
    }

    /// A loop between blanked states may have to be repeated before a real state recurs, which
    /// makes a longer story. So it is first looked for with less blanked.
    fn loop_among_more_states(&self, property: Property) -> Option<Run> {
        let space = self.nearest.space().for_replay();
        let graph = Graph::explore(space, self.budget, |_, _, _, _| {});
        endless_run(&graph, property, self.budget)
    }
}

fn endless_run(graph: &Graph<StateSpace>, property: Property, budget: &Budget) -> Option<Run> {
    let protocol = graph.model().protocol();
    match fair_cycle::search(graph, &VersionMoves { protocol, property }, budget) {
        Finding::Violated(lasso) => Some(graph.model().endless_run(&lasso)),
        _ => None,
    }
}
