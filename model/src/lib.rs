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
//! [`StateSpace`], [`Graph`] and [`fair_cycle`] are in terms of `stateright::Model`, so stateright
//! 0.31 is part of this crate's interface.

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
mod plain_text;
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
#[doc(hidden)]
pub use plain_text::plain;
pub use property::{Property, Verdict};
pub use protocol::{Binary, Effect, Member, Probe, Protocol, Refusal, Release, State, Step};
#[doc(hidden)]
pub use protocol::{Record, ReleaseSet};
pub use run::{Event, Run};
pub use spec::{Profile, Spec};
pub use state_space::StateSpace;
pub use story::{Story, StoryStep};
#[doc(hidden)]
pub use trace::Observed;
pub use trace::Trace;
pub use version::Version;
