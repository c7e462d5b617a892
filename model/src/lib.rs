//! An exhaustive model of cluster version gating.
//!
//! A [`Spec`] describes a cluster, a design and its faults. [`check`] searches every state that it
//! can reach, for safety and for liveness. [`Protocol`] is the step function underneath.

mod budget;
mod check;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
mod every_size;
#[cfg(feature = "cli")]
mod explorer;
pub mod fair_cycle;
mod graph;
mod memory;
mod names;
mod property;
mod protocol;
mod run;
mod spec;
mod state_space;
mod story;
mod text_file;
mod trace;
mod version;

// Unit tests share the integration tests' generators, which name this crate.
#[cfg(test)]
extern crate self as skewgate_model;
#[cfg(test)]
#[path = "../tests/common/mod.rs"]
mod common;

pub use budget::{Budget, Limit};
pub use check::{CheckOptions, CheckReport, PropertyReport, Witness, check};
pub use error::InputError;
pub use every_size::{EverySizeReport, ViewSearch, check_every_size};
pub use graph::{Graph, StateId};
#[doc(hidden)]
pub use names::{counted, grouped, list, pick};
pub use property::{Property, Verdict};
pub use protocol::liveness::FAIRNESS;
pub use protocol::{
    Binary, Effect, Member, Probe, Protocol, Record, Refusal, Release, ReleaseSet, State, Step,
};
pub use run::{Event, Run};
pub use spec::{Profile, Spec};
pub use state_space::StateSpace;
pub use story::{Story, StoryStep};
#[doc(hidden)]
pub use trace::Observed;
pub use trace::Trace;
pub use version::Version;
