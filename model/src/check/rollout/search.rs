//! Every state that a rollout can reach from some point, and from which of them it can still finish.

use super::model::{Rollout, RolloutState};
use crate::base::budget::{Budget, Limit};
use crate::base::property::Property;
use crate::protocol::{Cue, Step};
use crate::rollout::is_mishap;
use crate::run::Run;
use crate::search::tree::{StateId, Tree};

const STATES_BETWEEN_CLOCK_READS: u32 = 1_024;

pub(crate) struct RolloutSearch<'a> {
    model: &'a Rollout,
    start: &'a Run,
    tree: Tree<RolloutState, ()>,
    /// For each property, the nearest state that breaks it.
    faults: [Option<StateId>; Property::ALL.len()],
    /// How many transitions each row of the table of steps made, and then each kind of cue.
    fired: [usize; Step::ROWS + Cue::ROWS],
    /// Whether a member was taken or removed while a majority served.
    pub(super) has_risked_quorum: bool,
    pub(crate) limit_hit: Option<Limit>,
}

fn row(step: Step) -> usize {
    match step {
        Step::Rollout(cue) => Step::ROWS + cue.row(),
        _ => step.row(),
    }
}

impl<'a> RolloutSearch<'a> {
    /// Searches on from the end of `start`. It stops early at a violation of one of `fatal`.
    pub(crate) fn new(
        model: &'a Rollout,
        start: &'a Run,
        fatal: &[Property],
        budget: &Budget,
    ) -> Self {
        let mut search = Self {
            model,
            start,
            tree: Tree::new([model.representative(model.end_of(start))]),
            faults: Default::default(),
            fired: [0; _],
            has_risked_quorum: false,
            limit_hit: None,
        };
        match search.explore(fatal, budget) {
            Ok(calm_edges) => {
                search.faults[Property::RolloutFinishes as usize] = search.first_doomed(calm_edges)
            }
            Err(limit) => search.limit_hit = Some(limit),
        }
        search
    }

    /// Gives each edge that is no mishap, as its destination and its source.
    fn explore(&mut self, fatal: &[Property], budget: &Budget) -> Result<Vec<[StateId; 2]>, Limit> {
        let (model, mut calm_edges) = (self.model, Vec::new());
        let properties = Vec::from_iter(model.protocol().spec.properties());
        while let Some((id, state)) = self.tree.take_next() {
            if id.is_multiple_of(STATES_BETWEEN_CLOCK_READS) || id as usize >= budget.max_states() {
                budget.report(id as usize, self.states().len());
                budget.require_room_for(id as usize + 1)?;
            }
            for &property in &properties {
                let fault = &mut self.faults[property as usize];
                *fault = fault.or_else(|| model.violates(&state, property).then_some(id));
            }
            if fatal.iter().any(|&it| self.faults[it as usize].is_some()) {
                return Err(Limit::FailFast);
            }
            model.for_each_step(&state, |step, next| {
                let to = self.tree.reach(id, (), model.representative(next));
                calm_edges.extend((!is_mishap(step) && to != id).then_some([to, id]));
                self.fired[row(step)] += 1;
                self.has_risked_quorum |=
                    matches!(step, Step::Rollout(Cue::Take(..) | Cue::Remove(..)))
                        && model.protocol().has_serving_majority(&state.cluster);
            });
        }
        Ok(calm_edges)
    }

    /// The nearest state from which no way without a mishap leads to a finish.
    fn first_doomed(&self, mut calm_edges: Vec<[StateId; 2]>) -> Option<StateId> {
        calm_edges.sort_unstable_by_key(|&[to, _]| to);
        let has_finished =
            |it: &RolloutState| self.model.runbook().has_finished(&it.progress, &it.cluster);
        let mut can_finish = Vec::from_iter(self.states().iter().map(has_finished));
        let mut pending = Vec::from_iter((0..).zip(&can_finish).filter(|it| *it.1).map(|it| it.0));
        while let Some(id) = pending.pop() {
            let arrivals = &calm_edges[calm_edges.partition_point(|&[to, _]| to < id)..];
            for &[_, from] in arrivals.iter().take_while(|&&[to, _]| to == id) {
                if !std::mem::replace(&mut can_finish[from as usize], true) {
                    pending.push(from);
                }
            }
        }
        can_finish.iter().position(|it| !it).map(|it| it as StateId)
    }

    /// Nearest first.
    pub(crate) fn states(&self) -> &[RolloutState] {
        self.tree.nodes()
    }

    pub(super) fn fired(&self, step: Step) -> usize {
        self.fired[row(step)]
    }

    pub(super) fn transitions(&self) -> usize {
        self.fired.iter().sum()
    }

    /// A shortest run that breaks `property`, if one was found.
    pub(crate) fn counterexample(&self, property: Property) -> Option<Run> {
        self.faults[property as usize].map(|it| self.run_to(it))
    }

    /// A shortest run to a state that `is_wanted`.
    pub(crate) fn nearest(&self, is_wanted: impl Fn(&RolloutState) -> bool) -> Option<Run> {
        self.states()
            .iter()
            .position(is_wanted)
            .map(|it| self.run_to(it as StateId))
    }

    /// The real run behind the path to `id`, in which members keep their names.
    fn run_to(&self, id: StateId) -> Run {
        let way_back = Vec::from_iter(
            [id].into_iter()
                .chain(self.tree.way_back(id).map(|it| it.0)),
        );
        let mut run = self.start.clone();
        for &next in way_back.iter().rev().skip(1) {
            let mut found = None;
            self.model
                .for_each_step(&self.model.end_of(&run), |step, to| {
                    found = found.or((self.model.representative(to)
                        == self.states()[next as usize])
                        .then_some(step));
                });
            let step = found.expect("a state has its representative's steps");
            assert!(
                run.take(self.model.protocol(), step),
                "a search takes steps that are allowed"
            );
        }
        run
    }
}
