//! Replays the model's traces against the reference implementation.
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

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cover;
mod divergence;
mod reference;
mod replay;
mod report;
mod shrink;
mod suite;
mod transitions;
mod view;

pub use divergence::{Comparison, Divergence, DivergenceKind};
pub use report::Report;
pub use suite::{Options, conform, conform_trace};

/// Faulty state machines for testing the suite itself. Not part of the stable interface.
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing {
    pub use crate::reference::fault::{Entry, Fault};

    /// As [`conform`](crate::conform), with `fault` applying the log under the real tasks.
    pub fn conform_with_fault(
        spec: &skewgate_model::Spec,
        options: &crate::Options,
        fault: &dyn Fault,
    ) -> Result<crate::Report, skewgate_model::InputError> {
        crate::suite::run(spec, options, Some(fault))
    }
}
