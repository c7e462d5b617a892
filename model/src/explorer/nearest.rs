//! "Take me to the nearest violation, or bump."

use super::action::Outcome;
use super::scene::Scene;
use crate::base::budget::Budget;
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::text::{counted, list};
use crate::check::{Loop, Witness, loop_in_graph, shortest};
use crate::protocol::{Run, State};
use crate::reduce::{Edge, Reduced, StateSpace};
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
        let is_goal = |from: &State, edge: &Edge| match goal {
            Goal::Bump => Witness::Bump.is_shown_by(protocol, from, edge),
            Goal::Violation => sought.iter().any(|&it| protocol.is_at_fault(&edge.to, it)),
        };
        let space = StateSpace::smallest(protocol.clone(), true).after(self.run_up_to(self.at()));
        let mut graph = Graph::begin(Reduced::unfolded(space), budget);
        if let Some(run) = shortest(&mut graph, is_goal, budget) {
            return Ok(run);
        }

        // A loop shows in no one state, so it is looked for last, in the whole graph.
        let mut is_complete = graph.limit_hit().is_none();
        let mut loops = Vec::new();
        for &property in sought.iter().filter(|it| it.is_liveness()) {
            match loop_in_graph(&graph, property, budget) {
                Loop::Found(run) => loops.push(run),
                Loop::Unknown => is_complete = false,
                Loop::None => {}
            }
        }
        let nearest = loops.into_iter().min_by_key(|it| it.events().len());
        nearest.ok_or((graph.states().len(), is_complete))
    }
}
