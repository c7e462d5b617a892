//! What a check found.

use super::evidence::Witness;
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::protocol::{Protocol, Run};
use crate::spec::Spec;

/// The verdicts on one spec, and the evidence behind them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// What was checked. It gives the runs in this report their meaning.
    pub protocol: Protocol,
    /// Whether states that differ only in members' names were counted as one.
    pub symmetry: bool,
    /// Whether states that differ only in what idle members are doing were counted as one.
    pub folding: bool,
    /// How many distinct states were found.
    pub states: usize,
    /// How many transitions were taken.
    pub transitions: usize,
    /// Whether those were all. A search also ends once every property asked for is violated.
    pub is_exhaustive: bool,
    /// Why the check stopped before it had every answer, or `None` if it finished.
    pub limit_hit: Option<Limit>,
    /// One entry for each property asked for.
    pub properties: Vec<PropertyReport>,
    /// How many transitions each kind of step made.
    pub steps_fired: Vec<(&'static str, usize)>,
    /// A run that shows each witness, where one was found. It is a shortest one, unless that lies
    /// beyond the nearest 200,000 states.
    pub witnesses: Vec<(Witness, Option<Run>)>,
}

/// The verdict on one property.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyReport {
    /// Which property.
    pub property: Property,
    /// What was found.
    pub verdict: Verdict,
    /// What the spec expects.
    pub expected: Verdict,
    /// Whether the spec says that no verdict on it fails a run.
    pub is_ignored: bool,
    /// Present exactly when the verdict is [`Verdict::Violated`]. For safety and for a stall it is
    /// a shortest one, unless [`Self::may_be_shorter`].
    pub counterexample: Option<Run>,
    /// Whether the search for a shortest counterexample has not finished.
    pub may_be_shorter: bool,
    /// For a liveness property that holds or is untested, how many states meet its premise.
    pub premise_states: Option<usize>,
}

impl PropertyReport {
    /// One for each of `asked` that `spec` has, in the order that reports list them.
    pub(super) fn unanswered(spec: &Spec, asked: &[Property]) -> Vec<Self> {
        let asked = spec.properties().filter(|it| asked.contains(it));
        let unanswered = |property| Self {
            property,
            verdict: Verdict::Incomplete,
            expected: spec.expected(property),
            is_ignored: spec.ignores(property),
            counterexample: None,
            may_be_shorter: false,
            premise_states: None,
        };
        asked.map(unanswered).collect()
    }

    pub(super) fn set_counterexample(&mut self, run: Run) {
        (self.verdict, self.counterexample) = (Verdict::Violated, Some(run));
    }

    /// Whether there is a verdict, and it is not one that the spec accepts.
    pub fn is_unexpected(&self) -> bool {
        let is_accepted = self.is_ignored
            || self.verdict == self.expected
            || (self.is_vacuous() && self.expected == Verdict::Untested);
        self.verdict != Verdict::Incomplete && !is_accepted
    }

    /// Whether failing fast stops at this.
    pub(super) fn is_unexpected_violation(&self) -> bool {
        self.verdict == Verdict::Violated && self.is_unexpected()
    }

    /// Whether its premise is never reached. It is then untested, unless the spec plainly does not
    /// set out to reach it.
    pub fn is_vacuous(&self) -> bool {
        self.premise_states == Some(0)
    }
}

impl CheckReport {
    /// Whether what was not seen never happens.
    #[cfg(feature = "cli")]
    pub(crate) fn saw_everything(&self) -> bool {
        self.is_exhaustive && self.limit_hit.is_none()
    }

    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Vec<Property> {
        let matching = self.properties.iter().filter(|it| it.verdict == verdict);
        matching.map(|it| it.property).collect()
    }
}
