//! A member's one redb file: its log, its replica of the state, and a few facts of its own.
//!
//! The file has one order of commits, and a synced commit syncs all before it. So the state is never
//! ahead of the log on disk, and the log is never cut past the state.

mod inspect;
mod log;
mod machine;
mod overlay;
mod snapshot;

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use redb::{
    Database, Durability, ReadableDatabase, ReadableTable, TableDefinition, WriteTransaction,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) use self::inspect::{Contents, inspect};
pub(super) use self::machine::Machine;
pub(super) use self::snapshot::{Inbox, Outgoing, Received};
use super::directory::Owner;
use super::error::{Error, ErrorKind};
use super::format;
use super::host::{Host, on_disk};
use super::stop::Stop;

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
}

const CACHE_BYTES: usize = 32 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Clones share one file. Any failure stops the member, since Raft cannot go on past one.
#[derive(Clone)]
pub(super) struct Store {
    database: Arc<RwLock<Option<Database>>>,
    high_water: Arc<AtomicU64>,
    host: Arc<dyn Host>,
    stop: Stop,
}

fn builder() -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

impl Store {
    /// Writes an empty store for `owner` into `file`.
    pub(super) fn create(host: &dyn Host, file: File, owner: &Owner) -> io::Result<()> {
        let steps = || -> Result<(), Failure> {
            let database = host.database(&builder(), file)?;
            let change = database.begin_write()?;
            change.open_table(LOG)?;
            change.open_table(VALUES)?;
            set_fact(&change, fact::OWNER, owner)?;
            commit(change, Durability::Immediate)?;
            Ok(database.close()?)
        };
        steps().map_err(io::Error::other)
    }

    /// Opens a file that is new, or that [`inspect`] has passed.
    pub(super) fn open(
        host: Arc<dyn Host>,
        file: File,
        high_water: u64,
        stop: Stop,
    ) -> Result<Self, Error> {
        let database = host.database(&builder(), file);
        let database = database.map_err(|error| explain(error.into()))?;
        Ok(Self {
            database: Arc::new(RwLock::new(Some(database))),
            high_water: Arc::new(high_water.into()),
            host,
            stop,
        })
    }

    /// Waits for work under way, syncs, and lets go of the file.
    pub(super) async fn close(&self) {
        let database = self.database.clone();
        let close = move || {
            let mut database = database.write().unwrap_or_else(PoisonError::into_inner);
            database.take().map(Database::close)
        };
        if let Ok(Some(Err(error))) = on_disk(&*self.host, close).await {
            tracing::warn!(%error, "the store did not close cleanly, and is repaired at the next start");
        }
    }

    /// The highest index that the log has ever reached, even if it was cut back since.
    pub(super) fn high_water(&self) -> u64 {
        self.high_water.load(Ordering::SeqCst)
    }

    fn raise_high_water(&self, index: u64) {
        self.high_water.fetch_max(index, Ordering::SeqCst);
    }

    pub(super) async fn count_start(&self) -> Result<u64, Error> {
        self.write(Durability::Immediate, |change| {
            let starts = get_fact(&change.open_table(FACTS)?, fact::STARTS)?.unwrap_or(0_u64) + 1;
            set_fact(change, fact::STARTS, &starts)?;
            Ok(starts)
        })
        .await
    }

    /// Not synced: losing it only means knowing less about the other members.
    pub(super) async fn save_witnessed(&self, witnessed: BTreeMap<u64, u64>) -> Result<(), Error> {
        let save = move |change: &_| set_fact(change, fact::WITNESSED, &witnessed);
        self.write(Durability::None, save).await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        let database = self.database.clone();
        let work = move || {
            let database = database.read().unwrap_or_else(PoisonError::into_inner);
            work(database.as_ref().ok_or("it is closed")?)
        };
        let result = on_disk(&*self.host, work).await;
        let result = result.unwrap_or_else(|panic| Err(panic.into()));
        result.map_err(|failure| self.stop.because(explain(failure)))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&redb::ReadTransaction) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        self.run(|database| work(&database.begin_read()?)).await
    }

    async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&WriteTransaction) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        self.run(move |database| {
            let change = database.begin_write()?;
            let result = work(&change)?;
            commit(change, durability)?;
            Ok(result)
        })
        .await
    }
}

fn commit(mut change: WriteTransaction, durability: Durability) -> Result<(), Failure> {
    change.set_durability(durability)?;
    // In one phase, redb takes damage to the last commit for a torn write and silently undoes it.
    change.set_two_phase_commit(matches!(durability, Durability::Immediate));
    Ok(change.commit()?)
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
