//! Checks a spec for safety and liveness.

mod counterexamples;
mod every_size;
mod evidence;
#[cfg(feature = "cli")]
pub(crate) mod fixes;
mod loops;
mod report;
mod runs;
mod search;
#[cfg(test)]
mod tests;
mod warnings;

use std::num::NonZeroUsize;
use std::time::Duration;

use counterexamples::Counterexamples;
#[cfg(feature = "cli")]
pub(crate) use every_size::MOST_MEMBERS_SEARCHED;
#[cfg(feature = "cli")]
pub(crate) use every_size::check_every_size_as_found;
pub use every_size::{EverySizeReport, ViewSearch, check_every_size};
pub use evidence::Witness;
use evidence::Witnesses;
pub(crate) use loops::Loop;
#[cfg(feature = "cli")]
pub(crate) use loops::in_graph as loop_in_graph;
pub use report::{CheckReport, PropertyReport};
#[cfg(feature = "cli")]
pub(crate) use runs::shortest;
use search::{Found, Search, Stop};

use crate::base::budget::{Budget, Limit};
use crate::base::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::reduce::{Reduced, StateSpace};
use crate::spec::Spec;

/// Stateright has no way to wake the thread that started it.
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// How to check. The default is every property, on every core, with every reduction, and with no
/// limit but memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The properties to give a verdict on, as far as the spec [has them](Spec::properties). The
    /// search stops once all of them are violated.
    pub properties: Vec<Property>,
    /// The most threads to search on. It changes no verdict and no shortest counterexample.
    pub threads: NonZeroUsize,
    /// Whether to count states that differ only in members' names as one.
    pub symmetry: bool,
    /// Whether to count states that differ only in what idle members are doing as one.
    pub folding: bool,
    /// Whether to blank dead values. That is left out only along with the other two reductions.
    pub(crate) blanking: bool,
    /// Whether to stop at the first unexpected verdict.
    pub fail_fast: bool,
    /// When to give up.
    pub budget: Budget,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            properties: Property::ALL.to_vec(),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            symmetry: true,
            folding: true,
            blanking: true,
            fail_fast: false,
            budget: Budget::default(),
        }
    }
}

impl CheckOptions {
    /// The same, but telling every two states apart, as TLC does for an export.
    #[must_use]
    pub fn without_reductions(self) -> Self {
        Self {
            symmetry: false,
            folding: false,
            blanking: false,
            ..self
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
    check_as_found(spec, options, |_, _| {})
}

/// As [`check`], but also shows each violation to `on_violation` as soon as it is found. One whose
/// run [may be shorter](PropertyReport::may_be_shorter) is shown again with a shortest one.
pub fn check_as_found(
    spec: &Spec,
    options: &CheckOptions,
    mut on_violation: impl FnMut(&Protocol, &PropertyReport),
) -> CheckReport {
    let model = Reduced {
        space: match options.blanking || options.symmetry || options.folding {
            true => StateSpace::smallest(Protocol::new(spec), options.symmetry),
            false => StateSpace::plain(Protocol::new(spec)),
        },
        folding: options.folding,
    };
    let options = &CheckOptions {
        budget: options.budget.for_another_search(),
        ..options.clone()
    };
    let (protocol, budget) = (model.protocol(), &options.budget);
    let mut properties = PropertyReport::unanswered(spec, &options.properties);
    let mut tell = |result: &PropertyReport| on_violation(protocol, result);

    // While stateright searches, this thread finds real runs for what it has come upon.
    let mut counterexamples = Counterexamples::new(&model, budget);
    let mut witnesses = Witnesses::default();
    let search = search::start(&model, &properties, options);
    let mut early_loops = loops::EarlyLoops::default();
    let mut work_on = |search: &Search<_>, is_under_way: bool| {
        counterexamples.work_on(search, &mut properties, &mut tell)
            || witnesses.work_on(&model, search.witnesses_seen(), budget)
            || (is_under_way
                && early_loops.work_on((&model, budget), search, &mut properties, &mut tell))
    };
    while !search.is_over() {
        if !work_on(&search, true) {
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }
    let search = search.join();
    while work_on(&search, false) {}
    let found = search.finish();

    let mut has_failed = found.stop == Some(Stop::Limit(Limit::FailFast));
    for result in &mut properties {
        if !has_failed && !found.faults.contains(&result.property) {
            decide(result, &found, &model, budget, &mut tell);
        }
        has_failed |= options.fail_fast && result.is_unexpected_violation();
    }
    if !has_failed {
        counterexamples.shorten(
            found.stop == Some(Stop::Decided),
            &mut properties,
            &mut tell,
        );
    }

    let is_open = properties
        .iter()
        .any(|it| it.verdict == Verdict::Incomplete);
    let limit_hit = match found.stop {
        Some(Stop::Limit(limit)) => Some(limit),
        _ if is_open && has_failed => Some(Limit::FailFast),
        _ if is_open || witnesses.missed_one() => budget.spent().or(Some(Limit::MaxStates)),
        _ => None,
    };
    CheckReport {
        protocol: protocol.clone(),
        symmetry: options.symmetry,
        folding: options.folding,
        states: found.states,
        transitions: found.steps.total(),
        is_exhaustive: found.stop.is_none(),
        limit_hit,
        properties,
        steps_fired: found.steps.by_name(protocol),
        witnesses: witnesses.into_list(spec),
    }
}

/// Gives a verdict, if there is one, on a property that no state found is at fault for.
fn decide(
    result: &mut PropertyReport,
    found: &Found,
    model: &Reduced,
    budget: &Budget,
    tell: impl FnOnce(&PropertyReport),
) {
    if result.verdict == Verdict::Violated {
        return;
    }
    let (property, wait) = (result.property, &found.waits[result.property as usize]);
    match loops::search(model, property, &wait.loop_seeds, budget) {
        Loop::Found(run) => {
            result.set_counterexample(run);
            tell(result);
        }
        Loop::None if found.stop.is_none() => {
            result.premise_states = property.is_liveness().then_some(wait.states);
            let is_untested = result.is_vacuous() && property.applies_to(model.protocol().spec());
            result.verdict = if is_untested {
                Verdict::Untested
            } else {
                Verdict::Holds
            };
        }
        Loop::None | Loop::Unknown => {}
    }
}
