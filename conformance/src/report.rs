//! What a conformance run found.

use skewgate_model::{Limit, Property, Protocol};

use crate::divergence::Divergence;

/// How an implementation fared against one spec.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What it was compared with. It gives the runs in this report their meaning.
    pub protocol: Protocol,
    /// How many traces were replayed.
    pub traces: usize,
    /// How many steps they took, probes included.
    pub steps: usize,
    /// How many distinct transitions were taken with no divergence.
    pub transitions_covered: usize,
    /// How many the reduced graph has, or `None` if a limit was hit before they were counted. For
    /// one trace, both figures count its own steps.
    pub transitions_total: Option<usize>,
    /// How many distinct probes passed.
    pub probes: usize,
    /// One for each kind that was seen, shrunk.
    pub divergences: Vec<Divergence>,
    /// The properties that the spec's own design violates. Conforming to it means sharing them.
    /// For one trace, the safety properties that it violates.
    pub design_violates: Vec<Property>,
    /// Why the run stopped early, if it did.
    pub limit_hit: Option<Limit>,
}

impl Report {
    pub(crate) fn new(protocol: &Protocol) -> Self {
        Self {
            protocol: protocol.clone(),
            traces: 0,
            steps: 0,
            transitions_covered: 0,
            transitions_total: None,
            probes: 0,
            divergences: Vec::new(),
            design_violates: Vec::new(),
            limit_hit: None,
        }
    }

    /// Whether every transition was taken, with no divergence.
    pub fn covers_all(&self) -> bool {
        self.transitions_total == Some(self.transitions_covered)
    }

    /// Whether something ran, nothing was cut short by a limit, and nothing diverged. Under
    /// [`max_traces`](crate::Options::max_traces) that speaks only for what was replayed.
    pub fn conforms(&self) -> bool {
        self.steps > 0 && self.limit_hit.is_none() && self.divergences.is_empty()
    }
}
