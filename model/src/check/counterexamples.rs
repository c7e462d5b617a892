//! Shortest runs to the faults that the search finds.
//!
//! They come from the unfolded graph, numbered breadth first and grown only as far as needed. So
//! they depend on the spec alone, and not on the reductions or on how threads are timed.

use stateright::Checker;

use super::search::{Search, Watched};
use super::{PropertyReport, runs};
use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::protocol::{Run, State};
use crate::reduce::{Edge, Reduced};
use crate::search::graph::{Graph, StateId};

/// A violation waits for its shortest run for this many states. Then any run is told meanwhile.
const PATIENCE: usize = 1_000_000;

pub(super) struct Counterexamples<'a> {
    model: &'a Reduced,
    budget: &'a Budget,
    unfolded: Graph<Reduced>,
    /// How many of the graph's states have been held to the properties.
    judged: usize,
    /// Those that got no run even in the time of grace.
    given_up: Vec<Property>,
}

impl<'a> Counterexamples<'a> {
    pub(super) fn new(model: &'a Reduced, budget: &'a Budget) -> Self {
        Self {
            model,
            budget,
            unfolded: Graph::begin(Reduced::unfolded(model.space.clone()), budget),
            judged: 0,
            given_up: Vec::new(),
        }
    }

    /// Works a little on the faults that have no run yet. Says whether there was work to do.
    pub(super) fn work_on(
        &mut self,
        search: &Search<impl Checker<Watched>>,
        results: &mut [PropertyReport],
        tell: &mut impl FnMut(&PropertyReport),
    ) -> bool {
        let is_untold = |it: &PropertyReport| {
            search.has_fault(it.property)
                && it.counterexample.as_ref().is_none_or(is_loop)
                && !self.given_up.contains(&it.property)
        };
        let Some(untold) = results.iter().position(is_untold) else {
            return false;
        };
        if self.judged < PATIENCE && self.advance(results, tell) {
            return true;
        }
        let (result, was_spent) = (&mut results[untold], self.budget.spent().is_some());
        let Some(mut way) = search.path_to_fault(result.property) else {
            return false;
        };
        way.pop();
        let (protocol, property) = (self.model.protocol(), result.property);
        let is_goal = |_: &State, edge: &Edge| protocol.is_at_fault(&edge.to, property);
        match runs::along(self.model, way, is_goal, &self.budget.for_telling()) {
            Some(run) => {
                result.set_counterexample(ending_in_fault(run, property));
                result.may_be_shorter = true;
                tell(result);
            }
            None if was_spent || self.budget.spent().is_none() => self.given_up.push(property),
            None => {}
        }
        true
    }

    /// Goes on until every run is a shortest one, or the budget is spent. A check that has
    /// `stopped_early`, having its verdicts, does not go far.
    pub(super) fn shorten(
        mut self,
        stopped_early: bool,
        results: &mut [PropertyReport],
        tell: &mut impl FnMut(&PropertyReport),
    ) {
        let most = if stopped_early {
            3 * PATIENCE
        } else {
            usize::MAX
        };
        while results.iter().any(|it| it.may_be_shorter)
            && self.judged < most
            && self.advance(results, tell)
        {
            self.budget.report(self.judged, self.judged);
        }
    }

    /// Judges some more states. Says whether the budget allowed that.
    fn advance(
        &mut self,
        results: &mut [PropertyReport],
        tell: &mut impl FnMut(&PropertyReport),
    ) -> bool {
        let has_grown = self.unfolded.grow(self.budget, |_, _, _, _| {});
        let (graph, protocol) = (&self.unfolded, self.model.protocol());
        for (id, state) in graph.states().iter().enumerate().skip(self.judged) {
            for result in &mut *results {
                let is_open =
                    result.may_be_shorter || result.counterexample.as_ref().is_none_or(is_loop);
                if is_open && protocol.is_at_fault(state, result.property) {
                    let path = graph.path_to(id as StateId);
                    let run = self.model.space.run(path.iter().map(|it| it.step));
                    result.set_counterexample(ending_in_fault(run, result.property));
                    result.may_be_shorter = false;
                    tell(result);
                }
            }
        }
        self.judged = graph.states().len();
        has_grown
    }
}

/// A stall takes the place of a loop that was found first, so that the order makes no difference.
fn is_loop(run: &Run) -> bool {
    run.loop_start().is_some_and(|it| it < run.events().len())
}

/// For liveness, a run that ends in a fault ends in a stall.
fn ending_in_fault(mut run: Run, property: Property) -> Run {
    run.loop_start = property.is_liveness().then_some(run.events().len());
    run
}
