//! Cluster version gating, to embed in a replicated system.
//!
//! A cluster keeps one *cluster version*, lets in only binaries within a [`Window`] of it, and
//! moves it once every member has upgraded. Four rules keep that free of races:
//!
//! 1. Every start registers its binary, and the [`Registry`] judges it when the entry is applied.
//! 2. A request from an earlier start of a member cannot overwrite a later one.
//! 3. The governor proposes only "advance". The registry works out where to, when it is applied.
//! 4. The entry that reaches a series with [`Migrations`] also raises the floor, below which no
//!    binary or pin is accepted.
//!
//! Put a [`Registry`] in your replicated state machine, implement [`Log`] over your consensus, run
//! [`govern`] in every process, and serve only while you hold a [`Gate`].
//!
//! ```
//! use skewgate_reference::*;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let log = MemoryLog::new();
//! tokio::spawn(govern(log.clone()));
//!
//! let (me, starts) = (Identity::new(1, "i1"), MemoryStartCounter::new());
//! submit(&log, Command::Bootstrap(Founding::new(me.clone(), "24.7.1".parse()?))).await?;
//!
//! let gate = Gate::start(&log, &starts, me, "24.8.1".parse()?).await?;
//! gate.wait_until_active(&"24.8".parse()?).await?;
//! assert_eq!(gate.cluster_version().to_string(), "24.8.1");
//! # Ok(())
//! # }
//! ```
//!
//! [`Log`] hands out tokio's `watch` channels, so tokio 1 is part of this crate's interface.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod core;
#[cfg(feature = "raft")]
pub mod raft;
mod runtime;

pub use crate::core::binary::{Binary, BridgeError, MigrationError};
pub use crate::core::codec::DecodeError;
pub use crate::core::command::{Command, Founding, Outcome, Registration};
pub use crate::core::member::{Identity, Record};
pub use crate::core::migration::{Lease, PendingMigration, Progress};
pub use crate::core::refusal::{Reason, Refusal};
pub use crate::core::registry::Registry;
pub use crate::core::version::{ParseError, Series, Version};
pub use crate::core::window::Window;
pub use crate::runtime::error::Error;
pub use crate::runtime::gate::Gate;
pub use crate::runtime::governor::govern;
pub use crate::runtime::log::{Log, LogError};
pub use crate::runtime::memory::{MemoryLog, MemoryStartCounter};
pub use crate::runtime::migrations::{Attempt, MigrationFailure, Migrations};
pub use crate::runtime::start_counter::StartCounter;
pub use crate::runtime::submit::submit;
