//! Shortest runs to the faults and the witnesses that the search comes upon.
//!
//! They come from the unfolded graph, numbered breadth first and grown only as far as needed. So
//! they depend on the spec alone, and not on the reductions or on how threads are timed.

use std::collections::BTreeMap;

use super::evidence::Witness;
use super::mildest::MildRuns;
use super::runs::{self, nearby_states};
use super::search::Search;
use super::{CheckOptions, PropertyReport};
use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::protocol::{Protocol, State};
use crate::reduce::{Edge, Reduced};
use crate::run::Run;
use crate::search::graph::{Graph, StateId};

/// A violation waits for its shortest run for this many states. Then any run is told meanwhile.
const PATIENCE: usize = 1_000_000;

/// Owns the verdicts while a check goes on, and tells each violation as soon as it has a run.
pub(super) struct Examples<'a> {
    model: &'a Reduced,
    budget: &'a Budget,
    pub(super) results: Vec<PropertyReport>,
    tell: &'a mut dyn FnMut(&Protocol, &PropertyReport),
    unfolded: Graph<Reduced>,
    /// `None` unless the mildest runs are asked for.
    mild_runs: Option<MildRuns<'a>>,
    /// How many of the graph's states have been held to the properties.
    judged: usize,
    /// Those that got no run even in the time of grace.
    given_up: Vec<Property>,
    /// `None` if the budget ran out on the way to it.
    pub(super) witnesses: BTreeMap<Witness, Option<Run>>,
}

impl<'a> Examples<'a> {
    pub(super) fn new(
        (model, options): (&'a Reduced, &'a CheckOptions),
        results: Vec<PropertyReport>,
        tell: &'a mut dyn FnMut(&Protocol, &PropertyReport),
    ) -> Self {
        Self {
            model,
            budget: &options.budget,
            mild_runs: (options.mildest).then(|| MildRuns::new(model.protocol(), &options.budget)),
            results,
            tell,
            unfolded: Graph::begin(Reduced::unfolded(model.space.clone()), &Budget::default()),
            judged: 0,
            given_up: Vec::new(),
            witnesses: BTreeMap::new(),
        }
    }

    /// Gives the result at `place` a counterexample, and tells it.
    fn refute(&mut self, place: usize, run: Run, may_be_shorter: bool) {
        let result = &mut self.results[place];
        result.mildest = (self.mild_runs.as_mut()).map(|it| it.mildest(result.property, &run));
        result.set_counterexample(run);
        result.may_be_shorter = may_be_shorter;
        (self.tell)(self.model.protocol(), result);
    }

    /// The search for a loop may come upon a stall, and not by the shortest way.
    pub(super) fn refute_by_a_wait(&mut self, place: usize, run: Run) {
        let is_stall = run.loop_start() == Some(run.events().len());
        self.refute(place, run, is_stall);
    }

    /// Works a little on what has no run yet. Says whether there was work to do.
    pub(super) fn work_on(&mut self, search: &Search) -> bool {
        self.work_on_a_fault(search) || self.work_on_a_witness(search)
    }

    fn work_on_a_fault(&mut self, search: &Search) -> bool {
        let is_untold = |it: &PropertyReport| {
            search.has_fault(it.property)
                && !it.ends_in_fault()
                && !self.given_up.contains(&it.property)
        };
        let Some(untold) = self.results.iter().position(is_untold) else {
            return false;
        };
        if self.may_judge(PATIENCE) && self.advance() {
            return true;
        }
        let (property, was_spent) = (self.results[untold].property, self.budget.spent().is_some());
        let Some(mut way) = search.path_to_fault(property) else {
            return false;
        };
        way.pop();
        let is_goal =
            |_: &State, edge: &Edge| self.model.protocol().is_at_fault(&edge.to, property);
        match runs::along(self.model, way, is_goal, &self.budget.for_telling()) {
            Some(run) => self.refute(untold, ending_in_fault(run, property), true),
            None if was_spent || self.budget.spent().is_none() => self.given_up.push(property),
            None => {}
        }
        true
    }

    fn work_on_a_witness(&mut self, search: &Search) -> bool {
        let lacks_a_run =
            |it: &&Witness| search.has_shown(**it) && !self.witnesses.contains_key(it);
        let Some(&witness) = Witness::ALL.iter().find(lacks_a_run) else {
            return false;
        };
        if self.unfolded.states().len() >= nearby_states(self.model) || !self.advance() {
            let is_goal =
                |from: &State, edge: &Edge| witness.is_shown_by(self.model.protocol(), from, edge);
            let run = runs::by_the_folded_states(self.model, is_goal, self.budget);
            self.witnesses.insert(witness, run);
        }
        true
    }

    /// Goes on until every counterexample is a shortest one, or the budget is spent. A check that has
    /// `stopped_early`, having its verdicts, does not go far.
    pub(super) fn shorten(&mut self, stopped_early: bool) {
        let most = if stopped_early {
            3 * PATIENCE
        } else {
            usize::MAX
        };
        while self.results.iter().any(|it| it.may_be_shorter)
            && self.may_judge(most)
            && self.advance()
        {
            self.budget.report(self.judged, self.judged);
        }
    }

    /// Judges some more of the nearest `states`, if there are more.
    pub(super) fn look_ahead(&mut self, states: usize) -> bool {
        self.may_judge(states.min(PATIENCE)) && self.advance()
    }

    fn may_judge(&self, most: usize) -> bool {
        self.judged < most.min(self.budget.max_states())
    }

    /// Grows the graph a little, and looks at what is new. Says whether the budget allowed that.
    fn advance(&mut self) -> bool {
        let (protocol, is_nearby) = (
            self.model.protocol(),
            self.unfolded.states().len() < nearby_states(self.model),
        );
        let is_sought = |it: &Witness| is_nearby && !self.witnesses.contains_key(it);
        let mut sought = Vec::from_iter(Witness::ALL.iter().copied().filter(is_sought));
        let mut shown = Vec::new();
        // A limit on states bounds only what is judged, so that it costs no witness.
        let any_number = self.budget.clone().with_max_states(usize::MAX);
        let has_grown = self.unfolded.grow(&any_number, |id, from, edge, _| {
            if let Some(place) = (sought.iter()).position(|it| it.is_shown_by(protocol, from, edge))
            {
                let found = sought.extract_if(place.., |it| it.is_shown_by(protocol, from, edge));
                shown.extend(found.map(|it| (it, id, edge.step)));
            }
        });
        for (witness, id, last) in shown {
            let steps = self.unfolded.path_to(id).into_iter().map(|it| it.step);
            let run = self.model.space.run(steps.chain([last]));
            self.witnesses.insert(witness, Some(run));
        }

        let end = self.unfolded.states().len().min(self.budget.max_states());
        let mut faults = Vec::new();
        for (place, result) in self.results.iter().enumerate() {
            if result.may_be_shorter || !result.ends_in_fault() {
                let is_at_fault = |&id: &usize| {
                    protocol.is_at_fault(&self.unfolded.states()[id], result.property)
                };
                faults.extend((self.judged..end).find(is_at_fault).map(|id| (id, place)));
            }
        }
        faults.sort();
        for (id, place) in faults {
            let path = self.unfolded.path_to(id as StateId);
            let run = self.model.space.run(path.iter().map(|it| it.step));
            self.refute(
                place,
                ending_in_fault(run, self.results[place].property),
                false,
            );
        }
        self.judged = end;
        has_grown
    }
}

/// For liveness, a run that ends in a fault ends in a stall.
fn ending_in_fault(mut run: Run, property: Property) -> Run {
    run.loop_start = property.is_liveness().then_some(run.events().len());
    run
}
