//! What a check found.

use super::evidence::Witness;
use super::mildest::Mildest;
use super::rollout::RolloutReport;
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::reduce::LooserDesign;
use crate::run::Run;
use crate::spec::{Finding, Spec};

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
    /// Whether those were all. A search also ends once every property asked for has its verdict.
    pub is_exhaustive: bool,
    /// Why the check stopped before it had every answer, or `None` if it finished.
    pub limit_hit: Option<Limit>,
    /// One entry for each property asked for.
    pub properties: Vec<PropertyReport>,
    /// How many transitions each kind of step made.
    pub steps_fired: Vec<(&'static str, usize)>,
    /// A run that shows each witness, where one was found. It is a shortest one, unless that lies
    /// beyond the nearest 200,000 states, or fewer in a cluster of over four slots.
    pub witnesses: Vec<(Witness, Option<Run>)>,
    /// For a rollout whose search finished, what else that saw.
    pub rollout: Option<RolloutReport>,
    /// Those that a looser design never shows.
    pub(crate) ruled_out: Vec<Witness>,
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
    /// The mildest counterexample, if [one was looked for](crate::CheckOptions::mildest).
    pub mildest: Option<Mildest>,
    /// What the spec's profile says of a violation of it.
    pub finding: Option<Finding>,
    /// Whether that excuses it, so that it is expected if it is found.
    pub is_excused: bool,
    /// Whether the search for a shortest counterexample has not finished.
    pub may_be_shorter: bool,
    /// For a liveness property that holds or is untested, how many of the states that were searched
    /// meet its premise.
    pub premise_states: Option<usize>,
    /// Where it was shown that there is no counterexample, if that was not in the spec's own design.
    pub looser_design: Option<LooserDesign>,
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
            mildest: None,
            finding: spec.finding(property),
            is_excused: spec.excuses(property),
            may_be_shorter: false,
            premise_states: None,
            looser_design: None,
        };
        asked.map(unanswered).collect()
    }

    pub(super) fn set_counterexample(&mut self, run: Run) {
        (self.verdict, self.counterexample) = (Verdict::Violated, Some(run));
        if self.is_excused {
            self.expected = Verdict::Violated;
        }
    }

    /// The counterexample to show to people: the mildest, or else the shortest.
    pub fn story(&self) -> Option<&Run> {
        (self.mildest.as_ref().map(|it| &it.run)).or(self.counterexample.as_ref())
    }

    /// Whether it has a counterexample that is no loop. A stall takes the place of a loop that was found
    /// first, so that the order makes no difference.
    pub(super) fn ends_in_fault(&self) -> bool {
        let is_loop = |run: &Run| run.loop_start().is_some_and(|it| it < run.events().len());
        self.counterexample.as_ref().is_some_and(|it| !is_loop(it))
    }

    /// Gives the verdict on a property that has no counterexample, and so many states that meet its premise.
    pub(super) fn pass(&mut self, spec: &Spec, premise_states: usize) {
        self.premise_states = self.property.is_liveness().then_some(premise_states);
        self.verdict = match self.is_vacuous() && self.property.applies_to(spec) {
            true => Verdict::Untested,
            false => Verdict::Holds,
        };
    }

    /// Whether a violation would not be as the spec expects.
    pub(super) fn must_not_be_violated(&self) -> bool {
        !self.is_ignored && !self.is_excused && self.expected != Verdict::Violated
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
        self.verdict == Verdict::Violated && self.must_not_be_violated()
    }

    /// Whether its premise is never reached. It is then untested, unless the spec plainly does not
    /// set out to reach it.
    pub fn is_vacuous(&self) -> bool {
        self.premise_states == Some(0)
    }
}

impl CheckReport {
    /// Whether `witness`, if it has no run, is known never to happen.
    pub fn rules_out(&self, witness: Witness) -> bool {
        (self.is_exhaustive && self.limit_hit.is_none()) || self.ruled_out.contains(&witness)
    }

    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Vec<Property> {
        let matching = self.properties.iter().filter(|it| it.verdict == verdict);
        matching.map(|it| it.property).collect()
    }
}
