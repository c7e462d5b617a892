//! An exhaustive model of cluster version gating.
//!
//! A [`Spec`] describes a cluster, a design and its faults. [`check`] searches every state that it
//! can reach, for safety and for liveness. [`Protocol`] is the step function underneath.
//!
//! ```
//! use skewgate_model::{CheckOptions, Property, Spec, Story, check};
//!
//! let spec: Spec = "[cluster]\nmembers = 1\n[protocol]\nbump-guard = 'none'".parse()?;
//! let report = check(&spec, &CheckOptions::default());
//! let result = report.properties.iter().find(|it| it.is_unexpected()).unwrap();
//! assert_eq!(result.property, Property::InsideWindow);
//!
//! let run = result.counterexample.as_ref().unwrap();
//! println!("{}", Story::new(&report.protocol, run, Some(result.property)));
//! # Ok::<(), skewgate_model::InputError>(())
//! ```
//!
//! [`Protocol`], [`StateSpace`] and [`Rollout`] are each a `stateright::Model`, and [`Graph`] and [`fair_cycle`]
//! take any, so stateright 0.31 is part of this crate's interface.

// Each of these imports only from those above it.
mod base;

mod search;

mod spec;

mod protocol;

mod rollout;

mod run;

mod property;

mod reduce;

mod check;

mod trace;

#[cfg(feature = "cli")]
mod history;

#[cfg(feature = "cli")]
mod audit;

#[cfg(feature = "cli")]
mod plan;

#[cfg(feature = "cli")]
mod tla;

mod report;

#[cfg(feature = "cli")]
mod explorer;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

// Unit tests share the integration tests' helpers, which name this crate.
#[cfg(test)]
extern crate self as skewgate_model;
#[cfg(test)]
mod testing;

/// Words for messages, shared with the `skewgate` crate. Not part of the stable interface.
#[doc(hidden)]
pub mod words {
    pub use crate::base::names::pick;
    pub use crate::base::text::{counted, grouped, list, plain, quoted, shortened};
}

pub use base::budget::{Budget, Limit};
pub use base::error::InputError;
pub use base::property::{Property, Verdict};
pub use base::version::Version;
pub use check::{
    CheckOptions, CheckReport, EverySizeReport, FewestServing, Mildest, Mishap, PropertyReport,
    RestrictedSearch, Rollout, RolloutReport, RolloutState, ViewSearch, Witness, check,
    check_as_found, check_every_size,
};
pub use property::Concern;
pub use property::safety::{Breach, Snapshot, turned_away};
pub use protocol::{
    Act, Binary, Cue, Effect, Fault, Group, Member, Operation, Probe, Proposal, Protocol, Record,
    Refusal, Release, ReleaseSet, Skew, Stage, State, Step, Work,
};
pub use reduce::{LooserDesign, StateSpace};
pub use report::story::{Story, StoryStep};
pub use run::{Event, Run};
#[doc(hidden)]
pub use run::{Rehearsal, RehearsalPart};
pub use search::fair_cycle;
pub use search::graph::{Graph, StateId};
#[doc(hidden)]
pub use search::tree::Tree;
pub use spec::{Evidence, Finding, Profile, Role, Spec};
pub use trace::{Observed, Trace};
