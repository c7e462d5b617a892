//! Takes a run that was made under one design through another.

use super::Run;
use crate::protocol::{Protocol, State, Step};
use crate::search::tree::Tree;

impl Protocol {
    /// Takes each of `steps` in turn, after as little of the protocol's own work as enables it, up to
    /// `most_work` steps. Also gives those that no such work enables, which are left out.
    pub(crate) fn adapt(
        &self,
        steps: impl IntoIterator<Item = Step>,
        most_work: usize,
    ) -> (Run, Vec<Step>) {
        let (mut run, mut left_out) = (Run::new(self), Vec::new());
        for step in steps {
            let step = match step {
                Step::Plan(it) | Step::Bump(it) if self.spec.operator_bumps() => Step::Bump(it),
                Step::Bump(it) => Step::Plan(it),
                other => other,
            };
            let (length, way) = (
                run.events().len(),
                self.way_to(run.last_state(), step, most_work),
            );
            // A rollout may not allow what the protocol enables.
            if !way.is_some_and(|way| way.into_iter().all(|it| run.take(self, it))) {
                run.truncate(length);
                left_out.push(step);
            }
        }
        (run, left_out)
    }

    /// The shortest, which ends with `step`.
    fn way_to(&self, from: &State, step: Step, most_work: usize) -> Option<Vec<Step>> {
        const MOST_STATES: usize = 2_000;
        let mut tree = Tree::new([*from]);
        for _ in 0..MOST_STATES {
            let (at, state) = tree.take_next()?;
            let mut way = tree.path_to(at);
            if self.step(&state, step).is_some() {
                way.push(step);
                return Some(way);
            }
            if way.len() < most_work {
                for work in self.enabled_work(&state) {
                    let after = self.step(&state, work)?.state;
                    // A bump that the run did not have would make it another run.
                    if after.cluster_version == from.cluster_version {
                        tree.reach(at, work, after);
                    }
                }
            }
        }
        None
    }
}
