//! An embedder's handle on a member that runs in its process.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::watch;

use crate::core::command::{Command, Outcome};
use crate::core::migration::Lease;
use crate::core::registry::Registry;
use crate::core::version::Version;
use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::RealHost;
use crate::raft::config::Config;
use crate::raft::node::{Node, bootstrap, open, restore};
use crate::raft::report::status::Status;
use crate::raft::store::backup::{Draft, back_up};
use crate::runtime::gate::Gate;
use crate::runtime::log::{Log, LogError};
use crate::runtime::migrations::Attempt;

/// A member of a Raft cluster, and its [`Log`]. Clones share the member, which shuts down in the
/// background when the last is dropped.
#[derive(Clone)]
pub struct RaftLog(Arc<Running>);

struct Running {
    node: Arc<Node>,
    /// Closes when the supervisor has finished.
    finished: watch::Receiver<()>,
}

impl Running {
    fn ask_to_stop(&self) {
        let reason = ErrorKind::Stopped.error("the member was shut down.");
        self.node.stop().because(reason);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}

impl RaftLog {
    /// Prepares `data_dir` for the founder of a new cluster, which exists once that first starts.
    /// Do it once, at an operator's word. It fails if the directory holds a member, and blocks.
    pub fn bootstrap(name: &str, data_dir: impl AsRef<Path>) -> Result<(), Error> {
        bootstrap(&RealHost, name, data_dir.as_ref())
    }

    /// As [`Client::back_up`](super::Client::back_up), from a stopped member's directory, which it
    /// leaves unchanged. It has every write that reached that member. It blocks.
    pub fn back_up(
        data_dir: impl AsRef<Path>,
        out: impl AsRef<Path>,
        progress: impl Fn(u64, u64) + Sync,
    ) -> Result<(), Error> {
        back_up(data_dir.as_ref(), Draft::new(out.as_ref(), &progress)?)
    }

    /// As [`Self::bootstrap`], for a new cluster with the values, version, pin, floor and data format
    /// of `backup`. It fails if that is damaged, or if the directory is not empty.
    pub fn restore(
        backup: impl AsRef<Path>,
        name: &str,
        data_dir: impl AsRef<Path>,
    ) -> Result<(), Error> {
        restore(&RealHost, backup.as_ref(), name, data_dir.as_ref())
    }

    /// Opens the directory, listens, and starts consensus and the [governor](crate::govern). The
    /// member then votes and applies entries, but serves no client until it is
    /// [admitted](Self::admit).
    ///
    /// It needs a tokio runtime with I/O and time. If it fails, the directory is as it was.
    pub async fn open(config: Config) -> Result<Self, Error> {
        Self::opening(config).await
    }

    /// An `async fn` is compiled in each crate that awaits it, and this one holds all of Raft.
    fn opening(config: Config) -> BoxFuture<'static, Result<Self, Error>> {
        Box::pin(async {
            let (node, supervisor) = open(config).await?;
            let (finishing, finished) = watch::channel(());
            tokio::spawn(async move {
                supervisor.run().await;
                drop(finishing);
            });
            Ok(Self(Arc::new(Running { node, finished })))
        })
    }

    /// Takes this process through [`Gate::start`]. Call it before serving anything or migrating
    /// anything on disk. Once it has succeeded, it returns the same gate again.
    ///
    /// Without a quorum this waits for ever. If it fails, the member has stopped.
    pub async fn admit(&self) -> Result<Gate, Error> {
        match self.0.node.admit().await {
            Ok(gate) => Ok(gate),
            Err(_) => Err(self.stopped().await),
        }
    }

    /// Confirms with the leader that this process may still serve, and waits until its replica has
    /// every entry acknowledged so far. A [`Gate`] read after this is not stale.
    pub async fn confirm(&self) -> Result<(), Error> {
        self.0.node.confirm(self.0.node.timing().patience()).await
    }

    /// Where other members reach this one.
    pub fn address(&self) -> &Address {
        &self.0.node.address
    }

    /// As [`Client::status`](crate::raft::Client::status).
    pub async fn status(&self) -> Status {
        self.0.node.status(self.0.node.timing().patience()).await
    }

    /// As [`Client::expel`](crate::raft::Client::expel). [`Command::Expel`] is guarded alike, but
    /// [`submit`](crate::submit) waits until it is safe where this gives the reason.
    pub async fn expel(&self, name: &str) -> Result<(), Error> {
        self.0.node.expel(name, None).await
    }

    /// As [`Client::pin`](crate::raft::Client::pin).
    pub async fn pin(&self, version: Version) -> Result<(), Error> {
        self.0.node.pin(version, false, None).await
    }

    /// As [`Client::replace_pin`](crate::raft::Client::replace_pin).
    pub async fn replace_pin(&self, version: Version) -> Result<(), Error> {
        self.0.node.pin(version, true, None).await
    }

    /// As [`Client::unpin`](crate::raft::Client::unpin).
    pub async fn unpin(&self) -> Result<(), Error> {
        self.0.node.unpin(None).await
    }

    /// As [`Client::put`](crate::raft::Client::put).
    pub async fn put(&self, key: &str, value: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.0.node.put(key.to_owned(), value.into()).await
    }

    /// As [`Self::put`], for a migration. It is refused once another runner has taken over.
    pub async fn put_under(
        &self,
        lease: Lease,
        key: &str,
        value: impl Into<Vec<u8>>,
    ) -> Result<(), Error> {
        let pair = (key.to_owned(), value.into().into());
        self.0.node.put_under(lease, vec![pair]).await
    }

    /// The migration of `skewgate node --migration`: stores every row again in the format of the
    /// attempt's series, in bounded batches. Values read as they did, and writes go on meanwhile.
    pub async fn rewrite_table(&self, attempt: &Attempt) -> Result<(), Error> {
        self.0.node.rewrite_table(attempt).await
    }

    /// As [`Client::get`](crate::raft::Client::get).
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        self.0.node.get(key).await
    }

    /// Waits until the member has stopped, and says why. Its port and directory are then free.
    ///
    /// Prefer this to [`Gate::dismissed`], which knows only what reached this replica.
    pub async fn stopped(&self) -> Error {
        // Nothing is ever sent, so this returns when the channel closes.
        let _ = self.0.finished.clone().changed().await;
        let panicked = ErrorKind::Failed.error("the member panicked. Start it again.");
        self.0.node.stop().because(panicked)
    }

    /// Finishes the requests under way, hands over the lead if it has it, and stops.
    pub async fn shut_down(&self) {
        self.0.ask_to_stop();
        self.stopped().await;
    }

    /// How many of this replica's rows are in an older format than the cluster's.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub async fn rows_left_behind(&self) -> Result<usize, Error> {
        self.0.node.rows_left_behind().await
    }

    /// On the leader, puts `command` in the log unread, as a later release might.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub async fn append_unchecked(&self, command: Vec<u8>) -> Result<(), Error> {
        self.0.node.append_unchecked(command.into()).await
    }
}

impl Log for RaftLog {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        self.0.node.as_ref().propose(command).await
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.0.node.as_ref().registry()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.0.node.as_ref().is_leader()
    }
}

impl fmt::Debug for RaftLog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("RaftLog")
            .field(self.address())
            .finish()
    }
}
