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

mod address;
mod client;
mod config;
mod consensus;
mod directory;
mod entry;
mod error;
mod event;
mod failover;
mod format;
mod handle;
mod history;
mod host;
mod http;
mod journal;
pub(crate) mod limits;
mod metrics;
mod node;
mod peer;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod planted;
pub(crate) mod private_files;
mod row;
mod secret;
mod state;
mod status;
mod stop;
mod store;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
pub(crate) mod timing;
mod tls;

pub use self::address::Address;
pub use self::client::Client;
pub use self::config::Config;
pub use self::error::{Error, ErrorKind};
pub use self::handle::RaftLog;
pub use self::secret::Secret;
pub use self::status::{MemberStatus, MigrationStatus, Status};
pub use self::tls::Tls;
