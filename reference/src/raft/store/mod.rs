//! A member's one redb file: its log, its replica of the state, and a few facts of its own.
//!
//! The file has one order of commits, and a synced commit syncs all before it. So the state is never
//! ahead of the log on disk, and the log is never cut past the state.

pub(super) mod archive;
pub(super) mod backup;
pub(super) mod directory;
mod inspect;
mod log;
mod machine;
mod overlay;
mod receipt;
mod snapshot;
mod writer;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;

pub(super) use self::inspect::{Contents, inspect};
pub(super) use self::machine::Machine;
use self::receipt::Receipt;
pub(super) use self::snapshot::{Inbox, Outgoing, Received};
use self::writer::{Backlog, Needs};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format;
use crate::raft::base::host::{Host, on_disk};
use crate::raft::base::stop::Stop;
use crate::raft::report::metrics::Counters;
use crate::raft::store::directory::{Birthmark, Directory, Owner};

const FACTS: TableDefinition<&str, &[u8]> = TableDefinition::new("facts");
const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
const VALUES: TableDefinition<&str, &[u8]> = TableDefinition::new("values");
/// The values of a snapshot that is still arriving.
const INCOMING: TableDefinition<&str, &[u8]> = TableDefinition::new("incoming");

/// Keys of [`FACTS`].
mod fact {
    pub(super) const OWNER: &str = "owner";
    pub(super) const STARTS: &str = "starts";
    pub(super) const VOTE: &str = "vote";
    pub(super) const PURGED: &str = "purged";
    pub(super) const HIGH_WATER: &str = "high-water";
    pub(super) const WITNESSED: &str = "witnessed";
    pub(super) const STATE: &str = "state";
    pub(super) const BIRTHMARK: &str = "birthmark";
    pub(super) const SYNCS: &str = "syncs";
}

const CACHE_BYTES: usize = 32 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Clones share one file. Any failure stops the member, since Raft cannot go on past one.
#[derive(Clone)]
pub(super) struct Store(Arc<Shared>);

struct Shared {
    database: RwLock<Option<Database>>,
    receipt: Receipt,
    backlog: Mutex<Backlog>,
    high_water: AtomicU64,
    /// As much of `high_water` as a crash would keep.
    synced: watch::Sender<u64>,
    host: Arc<dyn Host>,
    stop: Stop,
    counters: Counters,
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

impl Store {
    /// Gives a new `directory` to `owner`, with an empty store.
    pub(super) fn create(
        host: &dyn Host,
        directory: &Directory,
        owner: &Owner,
    ) -> Result<(), Error> {
        Self::create_with(host, directory, owner, |_| Ok(()))
    }

    fn create_with(
        host: &dyn Host,
        directory: &Directory,
        owner: &Owner,
        add: impl FnOnce(&Database) -> Result<(), Failure>,
    ) -> Result<(), Error> {
        let fill = |file: File| -> Result<(), Failure> {
            let database = host.database(&builder(), file)?;
            add(&database)?;
            let change = database.begin_write()?;
            change.open_table(LOG)?;
            change.open_table(VALUES)?;
            set_fact(&change, fact::OWNER, owner)?;
            change.commit()?;
            Ok(database.close()?)
        };
        directory.create(owner, |file| fill(file).map_err(io::Error::other))
    }

    /// Opens a store that is new, or in which [`inspect`] has found `contents`.
    pub(super) fn open(
        host: Arc<dyn Host>,
        directory: &Directory,
        contents: &Contents,
        stop: Stop,
        counters: Counters,
    ) -> Result<Self, Error> {
        let database = host.database(&builder(), directory.store_file()?);
        let database = database.map_err(|error| explain(error.into()))?;
        Ok(Self(Arc::new(Shared {
            database: RwLock::new(Some(database)),
            receipt: Receipt::open(directory, contents.syncs)?,
            backlog: Mutex::default(),
            high_water: contents.high_water.into(),
            synced: watch::Sender::new(contents.high_water),
            host,
            stop,
            counters,
        })))
    }

    /// Waits for work under way, syncs, and lets go of the file.
    pub(super) async fn close(&self) {
        // A store that has failed has said so already.
        let _ = self.flush().await;
        let _ = self.sync_receipt().await;
        let shared = self.0.clone();
        let close = move || {
            let database = shared.database.write();
            let database = database.unwrap_or_else(PoisonError::into_inner).take();
            database.map(Database::close)
        };
        if let Ok(Some(Err(error))) = on_disk(&*self.0.host, close).await {
            tracing::warn!(%error, "the store did not close cleanly, and is repaired at the next start");
        }
    }

    /// The highest index that the log has ever reached, even if it was cut back since.
    pub(super) fn high_water(&self) -> u64 {
        self.0.high_water.load(Ordering::SeqCst)
    }

    /// As [`Self::high_water`], less what a crash would lose.
    pub(super) fn synced(&self) -> watch::Receiver<u64> {
        self.0.synced.subscribe()
    }

    fn raise_high_water(&self, index: u64) {
        self.0.high_water.fetch_max(index, Ordering::SeqCst);
    }

    fn raise_synced(&self, index: u64) {
        self.0
            .synced
            .send_modify(|synced| *synced = index.max(*synced));
    }

    pub(super) async fn count_start(&self) -> Result<u64, Error> {
        self.write(Needs::StateAndSync, |change| {
            let starts = get_fact(&change.open_table(FACTS)?, fact::STARTS)?.unwrap_or(0_u64) + 1;
            set_fact(change, fact::STARTS, &starts)?;
            Ok(starts)
        })
        .await
    }

    /// Makes this the original, of which any other directory is a copy.
    pub(super) async fn set_birthmark(&self, birthmark: Birthmark) -> Result<(), Error> {
        let save = move |change: &_| set_fact(change, fact::BIRTHMARK, &birthmark);
        self.write(Needs::StateAndSync, save).await
    }

    /// Not synced: losing it only means knowing less about the other members.
    pub(super) async fn save_witnessed(&self, witnessed: BTreeMap<u64, u64>) -> Result<(), Error> {
        let save = move |change: &_| set_fact(change, fact::WITNESSED, &witnessed);
        self.write(Needs::State, save).await
    }

    pub(super) async fn sync_receipt(&self) -> Result<(), Error> {
        let shared = self.0.clone();
        self.run(move |_| shared.receipt.sync()).await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        let shared = self.0.clone();
        let work = move || {
            let database = shared.database.read();
            let database = database.unwrap_or_else(PoisonError::into_inner);
            work(database.as_ref().ok_or("it is closed")?)
        };
        let result = on_disk(&*self.0.host, work).await;
        let result = result.unwrap_or_else(|panic| Err(panic.into()));
        result.map_err(|failure| self.0.stop.because(explain(failure)))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&redb::ReadTransaction) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        self.run(|database| work(&database.begin_read()?)).await
    }
}

fn explain(failure: Failure) -> Error {
    match failure.downcast::<Error>() {
        Ok(error) => *error,
        Err(cause) => ErrorKind::Failed.error(format!(
            "cannot read or write the store: {cause}. Check the disk and its free space, then start again."
        )),
    }
}

fn get_fact<T: DeserializeOwned>(
    facts: &impl ReadableTable<&'static str, &'static [u8]>,
    key: &str,
) -> Result<Option<T>, Failure> {
    let Some(bytes) = facts.get(key)? else {
        return Ok(None);
    };
    Ok(Some(format::decode(
        &format!("the stored {key}"),
        bytes.value(),
    )?))
}

fn set_fact(change: &WriteTransaction, key: &str, value: &impl Serialize) -> Result<(), Failure> {
    change
        .open_table(FACTS)?
        .insert(key, &*format::encode(value))?;
    Ok(())
}
