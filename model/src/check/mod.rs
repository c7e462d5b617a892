//! Checks a spec for safety and liveness.

mod evidence;
mod loops;
mod nearest;
mod report;
mod safety;
mod seen;
mod spare_work;
mod sweep;
#[cfg(test)]
mod tests;
mod verdicts;
mod warnings;

use std::num::NonZeroUsize;

pub use evidence::Witness;
pub use report::{CheckReport, PropertyReport};
use sweep::Sweep;

use crate::budget::{Budget, Limit};
use crate::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::Spec;
use crate::state_space::StateSpace;

/// How to check. The default is every property, on every core, with symmetry, and with no limit
/// but memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The properties to give a verdict on.
    pub properties: Vec<Property>,
    /// How many threads to use. It changes no verdict and no counterexample.
    pub threads: NonZeroUsize,
    /// Whether to count states that differ only in members' names as one.
    pub symmetry: bool,
    /// When to give up.
    pub budget: Budget,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            properties: Property::ALL.to_vec(),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            symmetry: true,
            budget: Budget::default(),
        }
    }
}

/// Searches every state that `spec` can reach, and gives a verdict on each property.
///
/// ```
/// use skewgate_model::{CheckOptions, Profile, Property, Verdict, check};
///
/// let spec = Profile::Etcd34.spec().resized(1, 1)?;
/// let report = check(&spec, &CheckOptions::default());
/// assert!(report.with_verdict(Verdict::Violated).contains(&Property::InsideWindow));
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
pub fn check(spec: &Spec, options: &CheckOptions) -> CheckReport {
    let protocol = Protocol::new(spec);
    let space = StateSpace::smallest(Run::new(&protocol), protocol, options.symmetry);
    let options = &CheckOptions {
        budget: options.budget.for_another_search(),
        ..options.clone()
    };
    let budget = &options.budget;
    let mut asked = Property::ALL.to_vec();
    asked.retain(|it| options.properties.contains(it));

    let sweep = Sweep::new(&space, &asked, options);
    let (decision, sweep) = safety::decide(sweep, options.threads);
    let (found, mut nearest) = sweep.finish();
    let (mut states, mut steps) = (found.states, found.steps.clone());
    if found.limit_hit == Some(Limit::MaxStates) {
        // Threads reach states in no fixed order. The nearest are the same on every run.
        (states, steps) = nearest.search_to_the_limit();
    }

    let mut judge = verdicts::Judge {
        found: &found,
        decision: decision.as_ref(),
        nearest: &mut nearest,
        budget,
    };
    let properties: Vec<_> = asked.iter().map(|&it| judge.verdict_on(it)).collect();
    let unanswered = nearest.missed_a_witness
        || properties
            .iter()
            .any(|it| it.verdict == Verdict::Incomplete);
    let why_unanswered = || budget.spent().unwrap_or(Limit::Disagreement);
    CheckReport {
        protocol: space.protocol().clone(),
        symmetry: options.symmetry,
        states,
        transitions: steps.total(),
        limit_hit: found.limit_hit.or(unanswered.then(why_unanswered)),
        properties,
        steps_fired: steps.by_name(),
        witnesses: nearest.witnesses(),
    }
}
