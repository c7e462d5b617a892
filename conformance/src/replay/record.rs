//! What a conformance run found.

use std::fmt;
use std::time::Duration;

use skewgate_model::{InputError, Limit, Property, Protocol};

use crate::compare::divergence::{Divergence, DivergenceKind};
use crate::target::{Declaration, Feature, Log};

/// How an implementation fared against one spec. It displays as a report for people.
///
/// At the level of operations, a step is an operation, and a transition is a kind of operation
/// and outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What it was compared with. It gives the runs in this report their meaning.
    pub protocol: Protocol,
    /// What the target said that it can do and show.
    pub target: Declaration,
    /// How many traces were replayed.
    pub traces: usize,
    /// How many steps they took, probes included.
    pub steps: usize,
    /// How many distinct transitions were taken with no divergence.
    pub transitions_covered: usize,
    /// How many the reduced graph has, or `None` if a limit was hit before they were counted. For
    /// one trace, both figures count its own steps.
    pub transitions_total: Option<usize>,
    /// How many of those the target could be asked to take.
    pub(crate) transitions_supported: usize,
    /// How many distinct variants passed: transitions taken again with another value that the model
    /// never reads, such as a plan's target.
    pub variants: usize,
    pub(crate) variants_supported: usize,
    /// How many distinct probes passed.
    pub probes: usize,
    /// How many transitions and probes could not be tried, for want of a feature.
    pub skipped: usize,
    /// Those features.
    pub skipped_for: Vec<Feature>,
    /// Operations: each kind of operation and outcome, in words, and whether it was covered.
    pub(crate) kinds: Vec<(String, bool)>,
    /// Each trace that was replayed.
    pub(crate) scenarios: Vec<Scenario>,
    /// One for each kind that was seen, shrunk.
    pub divergences: Vec<Divergence>,
    /// The properties that the spec's own design violates. Conforming to it means sharing them.
    /// For one trace, the safety properties that it violates: if the target follows it, those that
    /// the target was seen to violate.
    pub design_violates: Vec<Property>,
    /// Reasons to trust the result less, as sentences.
    pub warnings: Vec<String>,
    /// For one trace that is a counterexample, whether the target was seen to do the same.
    pub confirmed: Option<bool>,
    /// Why the run stopped early, if a limit was the cause.
    pub limit_hit: Option<Limit>,
    /// Why it stopped early, if the target was.
    pub failure: Option<Failure>,
}

/// One trace, replayed on a cluster of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scenario {
    /// From 1. No two shards of a run use the same.
    pub(crate) number: usize,
    /// How many steps were taken.
    pub(crate) steps: usize,
    /// How the last of them diverged, if it did.
    pub(crate) divergence: Option<DivergenceKind>,
}

impl Scenario {
    /// How many steps were taken with no divergence.
    pub(crate) fn passed(&self) -> usize {
        self.steps.saturating_sub(self.divergence.is_some().into())
    }
}

/// A target could not do what it was asked, so the run has no verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong, and at which step.
    pub message: String,
    /// What the target logged during that scenario.
    pub logs: Vec<Log>,
    /// Set if the fault is in how the target was written or given, and not in a run of it.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) breach: Option<InputError>,
}

impl Report {
    pub(crate) fn new(protocol: &Protocol, target: &Declaration) -> Self {
        Self {
            protocol: protocol.clone(),
            target: target.clone(),
            traces: 0,
            steps: 0,
            transitions_covered: 0,
            transitions_total: None,
            transitions_supported: 0,
            variants: 0,
            variants_supported: 0,
            probes: 0,
            skipped: 0,
            skipped_for: Vec::new(),
            kinds: Vec::new(),
            scenarios: Vec::new(),
            divergences: Vec::new(),
            design_violates: Vec::new(),
            warnings: Vec::new(),
            confirmed: None,
            limit_hit: None,
            failure: None,
        }
    }

    /// Whether every transition and variant was taken, with none skipped and no divergence.
    pub fn covers_all(&self) -> bool {
        self.transitions_total == Some(self.transitions_covered)
            && self.variants == self.variants_supported
            && self.skipped == 0
    }

    pub(crate) fn covers_all_it_can(&self) -> bool {
        self.transitions_covered == self.transitions_supported
            && self.variants == self.variants_supported
    }

    /// Whether something ran, nothing was cut short, and nothing diverged. That speaks only for
    /// what was replayed: see [`Self::covers_all`].
    pub fn conforms(&self) -> bool {
        self.steps > 0 && !self.was_cut_short() && self.divergences.is_empty()
    }

    pub(crate) fn warn_of_late_bump(&mut self, took: Option<Duration>) {
        self.warnings.extend(took.map(|took| {
            format!(
                "a bump came after the target seemed settled, in about {} ms, so a wrong one as \
                 slow would be missed: declare a longer quiet period",
                took.as_millis()
            )
        }));
    }

    pub(crate) fn was_cut_short(&self) -> bool {
        self.limit_hit.is_some() || self.failure.is_some()
    }
}

/// What one replay of operations showed.
#[derive(Default)]
pub(crate) struct Tested {
    pub(crate) passed: Vec<Kind>,
    pub(crate) diverged: Option<Kind>,
    /// The longest that a bump took, of those that came after the target seemed settled.
    pub(crate) late_bump: Option<Duration>,
}

/// A kind of operation, and of outcome.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Kind {
    pub(crate) operation: String,
    pub(crate) outcome: String,
    pub(crate) is_refused: bool,
    pub(crate) moves_version: bool,
    pub(crate) is_probe: bool,
}

impl Kind {
    /// Whether both are refused, both move the version, or both do neither.
    pub(crate) fn ends_like(&self, other: &Self) -> bool {
        (self.is_refused, self.moves_version) == (other.is_refused, other.moves_version)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.operation, self.outcome)
    }
}
