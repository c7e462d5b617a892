//! Checks the spec on show, and remembers the answers.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Link, markup};
use crate::base::budget::Limit;
use crate::check::{CheckOptions, PropertyReport, check_as_found};
use crate::spec::Spec;

const REMEMBERED: usize = 64;

/// The markup of a finished check. Its warnings have a place of their own, where they are never cut off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Panel {
    pub(super) verdicts: String,
    pub(super) warnings: String,
}

/// Finished panels of verdicts by their spec's link, oldest first. Their buttons carry that link, which
/// unlike a file tells a chosen value from a derived one.
#[derive(Default)]
pub(super) struct Verdicts(Mutex<VecDeque<(String, Panel)>>);

fn link_to(spec: &Spec) -> String {
    Link::new(spec.clone()).to_string()
}

impl Verdicts {
    fn panels(&self) -> MutexGuard<'_, VecDeque<(String, Panel)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn remembered(&self, spec: &Spec) -> Option<Panel> {
        let (text, panels) = (link_to(spec), self.panels());
        panels.iter().find(|it| it.0 == text).map(|it| it.1.clone())
    }

    /// The finished panel. `so_far` is first given another for each violation that is found.
    pub(super) fn check(
        &self,
        spec: &Spec,
        options: &CheckOptions,
        mut so_far: impl FnMut(String),
    ) -> Panel {
        let mut violations: Vec<PropertyReport> = Vec::new();
        let options = &CheckOptions {
            mildest: true,
            ..options.clone()
        };
        let report = check_as_found(spec, options, |protocol, result| {
            violations.retain(|it| it.property != result.property);
            violations.push(result.clone());
            so_far(markup::verdicts::under_way(spec, Some((protocol, &violations))).into_string());
        });
        let panel = Panel {
            verdicts: markup::verdicts::finished(&report).0,
            warnings: markup::verdicts::warnings(&report).0,
        };
        if matches!(report.limit_hit, None | Some(Limit::MaxStates)) {
            let mut panels = self.panels();
            if panels.len() == REMEMBERED {
                panels.pop_front();
            }
            panels.push_back((link_to(spec), panel.clone()));
        }
        panel
    }
}
