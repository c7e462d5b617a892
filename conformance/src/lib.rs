//! Replays the model's traces against an implementation: the reference, or your own.
//!
//! [`conform`] builds traces that take every transition of a spec's state graph, and drives the
//! real start-up and governor tasks through them. The suite holds every proposal and decides when
//! it commits, is lost or arrives late, so each race is forced and none is left to chance.
//!
//! ```
//! use skewgate::{Options, conform};
//!
//! let spec = "[cluster]\nmembers = 1\nreleases = [\"1.0\", \"1.1\"]".parse()?;
//! let report = conform(&spec, &Options::default())?;
//! assert!(report.divergences.is_empty());
//! assert!(report.covers_all());
//! # Ok::<(), skewgate_model::InputError>(())
//! ```
//!
//! To test another system, implement [`Target`] and call [`conform_target`] from a test.
//! `examples/own_target.rs` does both.

// The binary that only checks calls none of this, and builds sooner without it.
#![cfg(any(feature = "suite", not(feature = "check")))]

// Each of these imports only from those above it.
mod target;

mod compare;

mod replay;

mod levels;

mod races;

mod report;

mod targets;

mod suite;

#[cfg(feature = "suite")]
#[doc(hidden)]
pub mod cli;

pub use compare::divergence::{Comparison, Divergence, DivergenceKind};
pub use races::{Race, RaceOutcome, RaceReport};
pub use replay::options::{Options, Shard};
pub use replay::record::{Failure, Report};
pub use skewgate_model::{Role, Spec, Version};
pub use suite::{conform, conform_target, conform_target_trace, race_target};
pub use target::{
    Answer, Aspect, Binary, Boot, Breakdown, Declaration, Feature, Hold, Level, Log, Observation,
    ObservedMember, Process, Start, Target, TargetError,
};

/// Faulty state machines for testing the suite itself. Not part of the stable interface.
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing {
    pub use crate::targets::reference::fault::{Entry, Fault};

    /// As [`conform`](crate::conform), with `fault` applying the log under the real tasks.
    pub fn conform_with_fault(
        spec: &skewgate_model::Spec,
        options: &crate::Options,
        fault: &dyn Fault,
    ) -> Result<crate::Report, skewgate_model::InputError> {
        crate::conform_target(spec, options, || {
            crate::targets::reference::Reference::new(Some(fault))
        })
    }
}
