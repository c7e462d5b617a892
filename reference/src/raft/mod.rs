//! A durable [`Log`](crate::Log) on Raft, for a real cluster. It needs the `raft` feature.
//!
//! Each process opens a [`RaftLog`], which keeps its data in a directory and answers other members
//! and [`Client`]s over HTTP. It also replicates a small key-value table.
//!
//! ```
//! use skewgate_reference::raft::{Config, RaftLog};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let directory = tempfile::tempdir()?;
//! # let data_dir = directory.path();
//! RaftLog::bootstrap("i1", data_dir)?; // Once, for the founder alone.
//!
//! let config = Config::new("i1", data_dir, "24.7.1".parse()?).listen("127.0.0.1:0".parse()?);
//! let log = RaftLog::open(config).await?;
//! let gate = log.admit().await?;
//!
//! log.put("greeting", "hello").await?;
//! assert!(!gate.is_active(&"24.8".parse()?));
//! log.shut_down().await;
//! # Ok(())
//! # }
//! ```

pub(crate) mod base;
mod client;
mod config;
mod consensus;
mod handle;
mod http;
mod node;
mod peer;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod planted;
mod replica;
mod report;
pub(crate) mod security;
mod store;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;

pub use self::base::address::Address;
pub use self::base::error::{Error, ErrorKind};
pub use self::client::Client;
pub use self::config::Config;
pub use self::handle::RaftLog;
pub use self::report::status::{MemberStatus, MigrationStatus, Status};
pub use self::security::secret::Secret;
pub use self::security::tls::Tls;
