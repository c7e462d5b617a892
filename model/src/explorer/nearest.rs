//! "Take me to the nearest violation, or bump."

use super::action::Outcome;
use super::nearest_loop::LoopSearch;
use super::scene::Scene;
use crate::base::budget::Budget;
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::text::{counted, list};
use crate::check::{Loop, Rollout, RolloutSearch, Witness, loop_in_graph, shortest};
use crate::property::liveness::VersionMoves;
use crate::protocol::State;
use crate::reduce::{Edge, Reduced, StateSpace};
use crate::run::Run;
use crate::search::graph::Graph;

/// What to search for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Goal {
    Violation,
    Bump,
}

impl Scene {
    /// Searches from the state on show. What is broken there already is not looked for again.
    pub(super) fn nearest(&self, goal: Goal, budget: &Budget) -> Result<Outcome, InputError> {
        let broken: Vec<_> = match goal {
            Goal::Violation => self.broken_after(self.at()).iter().map(|it| it.0).collect(),
            Goal::Bump => Vec::new(),
        };
        let mut sought = Property::ALL.to_vec();
        sought.retain(|it| goal == Goal::Violation && !broken.contains(it));
        let what = match &broken[..] {
            [] => goal.to_string(),
            _ => format!("violation other than {}", list(&broken)),
        };
        let note = match self.search(goal, &sought, budget) {
            Ok((run, is_nearest)) => {
                let mut outcome = self.noting_lost_marks(self.follow(&run)?);
                let away = counted(run.events().len() - self.at(), "step");
                let found = match is_nearest {
                    true => format!("Took {away} to the nearest {what}."),
                    false => format!(
                        "Took {away} to a {what}. The search for a nearer loop reached its limit."
                    ),
                };
                outcome.note = Some([found, outcome.note.unwrap_or_default()].join(" "));
                return Ok(outcome);
            }
            Err((states, true)) => {
                format!(
                    "No {what} can be reached from here, in all {}.",
                    counted(states, "state")
                )
            }
            Err((states, false)) => format!(
                "Incomplete: no {what} in the nearest {}, where the search reached its limit.",
                counted(states, "state")
            ),
        };
        let (link, note) = (self.link.clone(), Some(note));
        Ok(Outcome { link, note })
    }

    /// As [`Self::search`], among the steps that the rollout allows.
    fn search_rollout(
        &self,
        goal: Goal,
        sought: &[Property],
        budget: &Budget,
    ) -> Result<(Run, bool), (usize, bool)> {
        let (model, start) = (
            Rollout::reduced(self.protocol.clone(), true),
            self.run_up_to(self.at()),
        );
        let search = RolloutSearch::new(&model, &start, &[], budget);
        let found = match goal {
            Goal::Bump => {
                search.nearest(|it| it.cluster.cluster_version > start.last_state().cluster_version)
            }
            Goal::Violation => sought
                .iter()
                .filter_map(|&it| search.counterexample(it))
                .min_by_key(|it| it.events().len()),
        };
        found
            .map(|it| (it, true))
            .ok_or((search.states().len(), search.limit_hit.is_none()))
    }

    /// A run to the goal and whether it is surely the shortest, or how many states were searched and whether that was all.
    fn search(
        &self,
        goal: Goal,
        sought: &[Property],
        budget: &Budget,
    ) -> Result<(Run, bool), (usize, bool)> {
        let protocol = &self.protocol;
        if protocol.spec.has_rollout() {
            return self.search_rollout(goal, sought, budget);
        }
        let is_goal = |from: &State, edge: &Edge| match goal {
            Goal::Bump => Witness::Bump.is_shown_by(protocol, from, edge),
            Goal::Violation => sought.iter().any(|&it| protocol.is_at_fault(&edge.to, it)),
        };
        let space = StateSpace::smallest(protocol.clone(), true).after(self.run_up_to(self.at()));
        let mut graph = Graph::begin(Reduced::unfolded(space), budget);
        let mut search = LoopSearch::new(shortest(&mut graph, is_goal, budget), budget);

        // A loop shows in no one state. Any that is nearer lies among the states that were searched.
        let mut is_complete = graph.limit_hit().is_none();
        let mut waits = Vec::new();
        for &property in sought.iter().filter(|it| it.is_liveness()) {
            let wait = VersionMoves { protocol, property };
            match loop_in_graph(&graph, property, budget) {
                Loop::Found(run) => {
                    search.offer(run);
                    waits.push(wait);
                }
                Loop::Unknown => is_complete = false,
                Loop::None => {}
            }
        }
        // The rest of this one is in the steps that were taken already.
        let liveness = sought
            .iter()
            .filter(|it| it.is_liveness() && search.best.is_some());
        for &property in Vec::from_iter(liveness) {
            search.close(
                &self.run_up_to(self.at()),
                VersionMoves { protocol, property },
            );
        }
        waits
            .into_iter()
            .for_each(|it| search.close_from_each(&graph, it));
        let is_nearest = !search.is_cut_short();
        search
            .best
            .map(|it| (it, is_nearest))
            .ok_or((graph.states().len(), is_complete))
    }
}
