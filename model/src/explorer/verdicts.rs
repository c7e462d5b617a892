//! Checks the spec on show, and remembers the answers.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::markup;
use crate::budget::Limit;
use crate::check::{CheckOptions, check};
use crate::spec::Spec;

/// Most counterexamples are near the start, and need not wait for the whole search.
const FIRST_LOOK_STATES: usize = 100_000;
const REMEMBERED: usize = 64;

/// Finished panels of verdicts by their spec's text, oldest first.
#[derive(Default)]
pub(super) struct Verdicts(Mutex<VecDeque<(String, String)>>);

impl Verdicts {
    fn panels(&self) -> MutexGuard<'_, VecDeque<(String, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn remembered(&self, spec: &Spec) -> Option<String> {
        let (text, panels) = (spec.to_toml(), self.panels());
        panels.iter().find(|it| it.0 == text).map(|it| it.1.clone())
    }

    /// The finished panel. `so_far` may first be given one with the early counterexamples.
    pub(super) fn check(
        &self,
        spec: &Spec,
        options: &CheckOptions,
        so_far: impl FnOnce(String),
    ) -> String {
        let mut first_look = options.clone();
        let limit = options.budget.max_states();
        first_look.budget = first_look
            .budget
            .with_max_states(limit.min(FIRST_LOOK_STATES));
        let mut report = check(spec, &first_look);
        if report.limit_hit == Some(Limit::MaxStates) && limit > FIRST_LOOK_STATES {
            so_far(markup::verdicts::under_way(Some(&report)).into_string());
            let first = std::mem::replace(&mut report, check(spec, options));
            // Time can run out before the second search has found all that the first did.
            for (later, earlier) in report.properties.iter_mut().zip(first.properties) {
                if later.counterexample.is_none() && earlier.counterexample.is_some() {
                    *later = earlier;
                }
            }
        }
        let panel = markup::verdicts::finished(&report).into_string();
        if matches!(report.limit_hit, None | Some(Limit::MaxStates)) {
            let mut panels = self.panels();
            if panels.len() == REMEMBERED {
                panels.pop_front();
            }
            panels.push_back((spec.to_toml(), panel.clone()));
        }
        panel
    }
}
