//! "Take me to the nearest violation, or bump."

use super::action::Outcome;
use super::scene::Scene;
use crate::budget::Budget;
use crate::check::Witness;
use crate::error::InputError;
use crate::fair_cycle::{self, Finding};
use crate::graph::Graph;
use crate::names::{counted, list, named_enum};
use crate::property::Property;
use crate::protocol::State;
use crate::protocol::liveness::VersionMoves;
use crate::run::Run;
use crate::state_space::StateSpace;

named_enum! {
    /// What to search for.
    pub(super) enum Goal {
        Violation = "violation",
        Bump = "bump",
    }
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
            Ok(run) => {
                let mut outcome = self.follow(&run)?;
                let away = counted(run.events().len() - self.at(), "step");
                let found = format!("Took {away} to the nearest {what}.");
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

    /// A run to the goal, or how many states were searched and whether that was all.
    fn search(
        &self,
        goal: Goal,
        sought: &[Property],
        budget: &Budget,
    ) -> Result<Run, (usize, bool)> {
        let protocol = &self.protocol;
        let is_goal = |from: &State, to: &State| match goal {
            Goal::Bump => Witness::Bump.is_shown_by(protocol, from, &(*to).into()),
            Goal::Violation => sought
                .iter()
                .any(|&it| protocol.violates(to, it) || protocol.never_moves_on(to, &[], it)),
        };
        let space = StateSpace::smallest(self.run_up_to(self.at()), protocol.clone(), true);
        let (mut graph, mut found) = (Graph::begin(space, budget), None);
        while found.is_none()
            && graph.grow(budget, |id, from, &step, to| {
                found = found.or_else(|| is_goal(from, to).then_some((id, step)));
            })
        {}
        if let Some((id, step)) = found {
            return Ok(graph
                .model()
                .run(graph.path_to(id).into_iter().chain([step])));
        }

        // A loop shows in no one state, so it is looked for last, in the whole graph.
        let mut is_complete = graph.limit_hit().is_none();
        let mut loops = Vec::new();
        for &property in sought.iter().filter(|it| it.is_liveness()) {
            match fair_cycle::search(&graph, &VersionMoves { protocol, property }, budget) {
                Finding::Violated(lasso) => loops.push(graph.model().endless_run(&lasso)),
                Finding::Incomplete => is_complete = false,
                Finding::Holds { .. } => {}
            }
        }
        let nearest = loops.into_iter().min_by_key(|it| it.events().len());
        nearest.ok_or((graph.states().len(), is_complete))
    }
}
