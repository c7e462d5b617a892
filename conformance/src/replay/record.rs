//! What a conformance run found.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use skewgate_model::{InputError, Limit, Property, Protocol, Spec, Verdict};

use crate::compare::divergence::{Divergence, DivergenceKind};
use crate::replay::pace::Pace;
use crate::target::{Declaration, Feature, Log};

/// How an implementation fared against one spec. It displays as a report for people.
///
/// At the level of operations, a step is an operation, and a transition is a kind of operation
/// and outcome.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What it was compared with. It gives the runs in this report their meaning. At the level of
    /// operations its spec is wider than the one that was given.
    pub protocol: Protocol,
    /// The spec as it was given.
    pub(crate) spec: Spec,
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
    /// How many transitions and probes could not be tried, because the target lacks a feature.
    pub skipped: usize,
    /// Those features.
    pub skipped_for: Vec<Feature>,
    /// Those of them that the spec turns on and [`Options`](crate::Options) do not excuse. With
    /// any, there is no verdict.
    pub unsupported: Vec<Feature>,
    /// Whether some planned scenario was left out.
    pub(crate) is_sample: bool,
    /// Operations: what the clusters went through with no divergence.
    pub(crate) history: HistoryCounts,
    /// Operations: the quiet period that passes rest on. It is the declared one, unless a bump
    /// outlasted that.
    pub quiet: Duration,
    /// Operations: how long the target was given to do what the model expects.
    pub(crate) patience: Duration,
    /// Whether [`Options::time_allowed`](crate::Options::time_allowed) ran out with scenarios left.
    pub ran_out_of_time: bool,
    /// For a spec with a rollout, each way in which it was performed.
    pub(crate) rehearsals: Vec<Rehearsed>,
    /// For a soak, the seed that reproduces it.
    pub soak_seed: Option<u64>,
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
    /// The target's first error. With one, the run cannot pass. [`Self::failures`] has them all.
    pub failure: Option<Failure>,
    later_failures: Vec<Failure>,
    /// Whether an error ended the whole run.
    pub(crate) has_given_up: bool,
}

/// One performance of a rollout.
#[derive(Clone, Debug)]
pub(crate) struct Rehearsed {
    /// Its scenario's.
    #[cfg_attr(not(feature = "suite"), allow(dead_code))]
    pub(crate) number: usize,
    /// "with a crash"
    pub(crate) title: &'static str,
    /// Each step of the rollout that was reached, and how long it took.
    pub(crate) times: Vec<(String, Duration)>,
    pub(crate) ending: Ending,
    /// What the target was seen to violate in it.
    pub(crate) violates: Vec<Property>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Ending {
    Finished,
    /// As the model says that it would be.
    Stuck,
    Diverged,
    OutOfTime,
    /// The target went another way that the model allows, or lost its quorum for good.
    Elsewhere,
    /// An error or a limit ended it.
    Incomplete,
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

/// A target could not do what it was asked, which ended a scenario.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong, and at which step.
    pub message: String,
    /// What the target logged during that scenario.
    pub logs: Vec<Log>,
    /// Set if the fault is in how the target was written or given, and not in a run of it.
    #[cfg_attr(not(feature = "suite"), allow(dead_code))]
    pub(crate) breach: Option<InputError>,
}

impl Report {
    pub(crate) fn new(protocol: &Protocol, target: &Declaration) -> Self {
        Self {
            protocol: protocol.clone(),
            spec: protocol.spec().clone(),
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
            unsupported: Vec::new(),
            is_sample: false,
            history: HistoryCounts::default(),
            quiet: target.quiet,
            patience: target.patience(),
            ran_out_of_time: false,
            rehearsals: Vec::new(),
            soak_seed: None,
            kinds: Vec::new(),
            scenarios: Vec::new(),
            divergences: Vec::new(),
            design_violates: Vec::new(),
            warnings: Vec::new(),
            confirmed: None,
            limit_hit: None,
            failure: None,
            later_failures: Vec::new(),
            has_given_up: false,
        }
    }

    /// Each of the target's errors.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.failure.iter().chain(&self.later_failures)
    }

    pub(crate) fn add_failure(&mut self, failure: Failure) {
        match &mut self.failure {
            Some(_) => self.later_failures.push(failure),
            none => *none = Some(failure),
        }
    }

    /// Whether every transition and variant was taken, with none skipped and no divergence.
    pub fn covers_all(&self) -> bool {
        self.transitions_total == Some(self.transitions_covered)
            && self.covers_all_it_can()
            && self.skipped == 0
            && !self.was_cut_short()
            && self.divergences.is_empty()
    }

    pub(crate) fn covers_all_it_can(&self) -> bool {
        self.transitions_covered == self.transitions_supported
            && self.variants == self.variants_supported
            && !self.is_sample
            && !self.ran_out_of_time
    }

    /// Whether something ran, nothing was cut short or [unsupported](Self::unsupported), and
    /// nothing diverged. That speaks only for what was replayed: see [`Self::covers_all`].
    pub fn conforms(&self) -> bool {
        self.steps > 0
            && !self.was_cut_short()
            && self.unsupported.is_empty()
            && self.divergences.is_empty()
    }

    /// For one trace or a rehearsal, the properties that the target was seen to violate, and that
    /// its spec does not expect to be violated.
    pub fn unexpected_violations(&self) -> Vec<Property> {
        let is_unexpected =
            |it: &Property| self.spec.expected(*it) != Verdict::Violated && !self.spec.ignores(*it);
        self.confirmed_violations().filter(is_unexpected).collect()
    }

    pub(crate) fn confirmed_violations(&self) -> impl Iterator<Item = Property> + use<> {
        let of_trace = self
            .design_violates
            .iter()
            .filter(|_| self.confirmed == Some(true));
        let rehearsed = self.rehearsals.iter().flat_map(|it| &it.violates);
        BTreeSet::from_iter(of_trace.chain(rehearsed).copied()).into_iter()
    }

    pub(crate) fn note_pace(&mut self, pace: &Pace) {
        (self.quiet, self.patience) = (pace.quiet(), pace.patience());
        let was_shrinking_cut;
        (self.ran_out_of_time, was_shrinking_cut) = pace.allowance.what_was_cut();
        if self.quiet > self.target.quiet {
            self.warnings.push(format!(
                "a bump has outlasted the quiet period of {} ms, so this run was made with {} ms: \
                 declare that",
                self.target.quiet.as_millis(),
                self.quiet.as_millis()
            ));
        }
        if was_shrinking_cut {
            let warning = "time ran out while shrinking, so a shorter run may diverge too";
            self.warnings.push(warning.to_owned());
        }
    }

    pub(crate) fn was_cut_short(&self) -> bool {
        let is_incomplete =
            |it: &Rehearsed| matches!(it.ending, Ending::Elsewhere | Ending::Incomplete);
        self.limit_hit.is_some()
            || self.failure.is_some()
            || self.rehearsals.iter().any(is_incomplete)
    }
}

/// What one replay of operations showed.
#[derive(Default)]
pub(crate) struct Tested {
    pub(crate) passed: BTreeSet<Kind>,
    pub(crate) diverged: Option<Kind>,
    pub(crate) history: HistoryCounts,
    /// One for each that passed.
    pub(crate) times: Vec<Time>,
}

/// How long one operation took.
#[derive(Clone, Copy, Default)]
pub(crate) struct Time {
    pub(crate) to_answer: Duration,
    pub(crate) to_settle: Duration,
}

/// What some clusters went through.
#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryCounts {
    /// How often each sort of event happened, by its name.
    pub(crate) events: BTreeMap<&'static str, usize>,
    pub(crate) most_members: usize,
}

impl HistoryCounts {
    pub(crate) fn add(&mut self, other: &Self) {
        for (name, count) in &other.events {
            *self.events.entry(name).or_default() += count;
        }
        self.most_members = self.most_members.max(other.most_members);
    }
}

/// A kind of operation, and of outcome.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Kind {
    pub(crate) operation: String,
    pub(crate) outcome: String,
    pub(crate) is_refused: bool,
    pub(crate) moves_version: bool,
    pub(crate) is_probe: bool,
    pub(crate) adds_member: bool,
    pub(crate) starts_outcast: bool,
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
