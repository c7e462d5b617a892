//! Checks a spec for safety and liveness.

#[cfg(feature = "cli")]
pub(crate) mod cause;
mod checking;
mod every_size;
mod evidence;
mod examples;
#[cfg(feature = "cli")]
pub(crate) mod fixes;
mod loops;
mod mildest;
mod proofs;
mod recent;
mod report;
mod restricted;
mod rollout;
mod runs;
mod search;
#[cfg(test)]
mod tests;
mod warnings;

use std::num::NonZeroUsize;
#[cfg(feature = "cli")]
pub(crate) use warnings::{bridge_between, missing_bridge};

use checking::Checking;
#[cfg(feature = "cli")]
pub(crate) use every_size::MOST_MEMBERS_SEARCHED;
#[cfg(feature = "cli")]
pub(crate) use every_size::check_every_size_as_found;
pub use every_size::{EverySizeReport, ViewSearch, check_every_size};
pub use evidence::Witness;
#[cfg(feature = "cli")]
pub(crate) use loops::{Loop, in_graph as loop_in_graph};
pub use mildest::{Mildest, Mishap};
pub use report::{CheckReport, PropertyReport};
pub use restricted::RestrictedSearch;
#[cfg(feature = "cli")]
pub(crate) use rollout::RolloutSearch;
pub(crate) use rollout::dead_end;
pub use rollout::{FewestServing, Rollout, RolloutReport, RolloutState};
#[cfg(feature = "cli")]
pub(crate) use runs::shortest;

use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::protocol::Protocol;
use crate::reduce::{Reduced, StateSpace};
use crate::spec::Spec;

/// How to check. The default is every property, on every core, with every reduction, and with no
/// limit but memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The properties to give a verdict on, as far as the spec [has them](Spec::properties). The
    /// search stops once each has one.
    pub properties: Vec<Property>,
    /// The most threads to search on. It changes no verdict and no shortest counterexample.
    pub threads: NonZeroUsize,
    /// Whether to count states that differ only in members' names as one.
    pub symmetry: bool,
    /// Whether to count states that differ only in what idle members are doing as one. Without this
    /// or symmetry, no verdict rests on a [looser design](crate::LooserDesign) either.
    pub folding: bool,
    /// Whether to blank dead values. That is left out only along with the other two reductions.
    pub(crate) blanking: bool,
    /// How many states to search before anything is proved on a [looser design](crate::LooserDesign).
    /// A small design is searched whole, for the sake of its evidence.
    pub(crate) first_states: usize,
    /// Whether to look for each violation's [mildest run](Mildest) too.
    pub mildest: bool,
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
            first_states: 3_000,
            mildest: false,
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

/// Gives a verdict on each property, over every state that `spec` can reach, or that its rollout can.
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
    let options = &CheckOptions {
        budget: options.budget.for_another_search(),
        ..options.clone()
    };
    if spec.has_rollout() {
        return rollout::check(spec, options, on_violation);
    }
    let model = Reduced {
        space: match options.blanking || options.symmetry || options.folding {
            true => StateSpace::smallest(Protocol::new(spec), options.symmetry),
            false => StateSpace::plain(Protocol::new(spec)),
        },
        folding: options.folding,
    };
    Checking::begin(&model, options, &mut on_violation).finish()
}
