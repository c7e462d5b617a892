//! What came of trying to force a spec's counterexamples.

use std::collections::{BTreeMap, BTreeSet};

use skewgate_model::{Limit, Property, Protocol, Run, Verdict};

use crate::replay::record::Failure;
use crate::target::{Declaration, Feature, Log};

/// Each counterexample that was tried on a target. It displays as a report for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RaceReport {
    /// The design whose counterexamples these are. It gives their runs meaning.
    pub protocol: Protocol,
    /// What the target said that it can do and show.
    pub target: Declaration,
    /// The safety properties that the design violates.
    pub design_violates: Vec<Property>,
    /// For each of those, a run for each way that was found to violate it.
    pub races: Vec<Race>,
    /// Why the work stopped early, if a limit was the cause.
    pub limit_hit: Option<Limit>,
    /// Why it stopped early, if the target was.
    pub failure: Option<Failure>,
}

/// One counterexample, and what the target did when it was made to follow that.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Race {
    /// What the run violates in the model.
    pub properties: Vec<Property>,
    /// The steps.
    pub run: Run,
    /// What has to be held. With none, it takes no race at all.
    pub holds: Vec<Feature>,
    /// How it ended.
    pub outcome: RaceOutcome,
    /// Each property that the target was seen to violate, with what was seen. It may be one that
    /// the model does not expect here.
    pub seen: BTreeMap<Property, String>,
    /// What the members logged.
    pub logs: Vec<Log>,
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RaceOutcome {
    /// The target was seen to violate a property.
    Confirmed,
    /// It was not. That is no proof that it cannot.
    NotReproduced {
        /// Where it first went another way, counted from 1.
        step: usize,
        /// What it did there.
        instead: String,
    },
    /// The steps could not be put in their order.
    CannotBeForced {
        /// What that would take.
        missing: String,
    },
}

impl RaceOutcome {
    /// The name used in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::NotReproduced { .. } => "not-reproduced",
            Self::CannotBeForced { .. } => "cannot-be-forced",
        }
    }
}

impl Race {
    pub(super) fn new(properties: &[Property], run: &Run) -> Self {
        let missing = String::new();
        Self {
            properties: properties.to_vec(),
            run: run.clone(),
            holds: Vec::new(),
            outcome: RaceOutcome::CannotBeForced { missing },
            seen: BTreeMap::new(),
            logs: Vec::new(),
        }
    }

    pub(crate) fn was_run(&self) -> bool {
        !matches!(self.outcome, RaceOutcome::CannotBeForced { .. })
    }
}

impl RaceReport {
    pub(crate) fn new(protocol: &Protocol, target: &Declaration) -> Self {
        Self {
            protocol: protocol.clone(),
            target: target.clone(),
            design_violates: Vec::new(),
            races: Vec::new(),
            limit_hit: None,
            failure: None,
        }
    }

    /// The properties that the target was seen to violate.
    pub fn confirmed_violations(&self) -> Vec<Property> {
        let seen: BTreeSet<_> = self
            .races
            .iter()
            .flat_map(|it| it.seen.keys().copied())
            .collect();
        seen.into_iter().collect()
    }

    /// Those of them that `[expect]` does not list.
    pub fn unexpected_violations(&self) -> Vec<Property> {
        let (spec, mut confirmed) = (self.protocol.spec(), self.confirmed_violations());
        confirmed.retain(|&it| spec.expected(it) != Verdict::Violated && !spec.ignores(it));
        confirmed
    }

    /// The design's violations that were not seen, and that have a run which could not be forced, or none.
    pub fn untried(&self) -> Vec<Property> {
        let confirmed = self.confirmed_violations();
        let is_untried = |property: &Property| {
            let mut own = self
                .races
                .iter()
                .filter(|it| it.properties.contains(property))
                .peekable();
            !confirmed.contains(property) && (own.peek().is_none() || own.any(|it| !it.was_run()))
        };
        self.design_violates
            .iter()
            .copied()
            .filter(is_untried)
            .collect()
    }
}
