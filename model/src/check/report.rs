//! What a check found.

use super::evidence::Witness;
use crate::budget::Limit;
use crate::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::run::Run;

/// The verdicts on one spec, and the evidence behind them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// What was checked. It gives the runs in this report their meaning.
    pub protocol: Protocol,
    /// Whether states that differ only in members' names were counted as one.
    pub symmetry: bool,
    /// How many distinct states were found.
    pub states: usize,
    /// How many transitions were taken.
    pub transitions: usize,
    /// Why the check stopped early, or `None` if it finished.
    pub limit_hit: Option<Limit>,
    /// One entry for each property asked for.
    pub properties: Vec<PropertyReport>,
    /// How many transitions each kind of step made.
    pub steps_fired: Vec<(&'static str, usize)>,
    /// A shortest run that shows each witness, where one was found.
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
    /// Present exactly when the verdict is [`Verdict::Violated`]. For safety, a shortest one.
    pub counterexample: Option<Run>,
    /// For a liveness property that holds, in how many states its premise does.
    pub premise_states: Option<usize>,
}

impl PropertyReport {
    pub(crate) fn unanswered(property: Property, expected: Verdict) -> Self {
        Self {
            property,
            verdict: Verdict::Incomplete,
            expected,
            counterexample: None,
            premise_states: None,
        }
    }

    /// Whether there is an answer, and it is not the one that the spec expects.
    pub fn is_unexpected(&self) -> bool {
        self.verdict != Verdict::Incomplete && self.verdict != self.expected
    }

    /// Whether it holds only because its premise is never reached.
    pub fn is_vacuous(&self) -> bool {
        self.premise_states == Some(0)
    }
}

impl CheckReport {
    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Vec<Property> {
        let matching = self.properties.iter().filter(|it| it.verdict == verdict);
        matching.map(|it| it.property).collect()
    }
}
