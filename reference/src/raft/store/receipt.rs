//! A count of the store's synced commits, kept outside the store.
//!
//! redb takes damage to its last commit, or to its header, for a write that a crash tore, and
//! silently goes back to the commit before. Only something outside can tell that it has.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use redb::StorageBackend;
use redb::backends::FileBackend;

use super::Failure;
use crate::raft::base::error::Error;
use crate::raft::base::format;
use crate::raft::store::directory::{Directory, RECEIPT};

pub(super) struct Receipt {
    file: FileBackend,
    syncs: AtomicU64,
}

/// Always one length, so that writing it in place touches one sector and cannot tear.
fn encode(syncs: u64) -> Bytes {
    format::encode(&syncs.to_le_bytes())
}

impl Receipt {
    /// Fails unless a store that has counted `syncs` has all that were acknowledged.
    pub(super) fn check(directory: &Directory, syncs: u64) -> Result<(), Error> {
        let Some(bytes) = directory.read(RECEIPT)? else {
            return Ok(());
        };
        let promised = format::decode(RECEIPT, &bytes).map(u64::from_le_bytes);
        match promised.map_err(|_| directory.damaged(format!("{RECEIPT} cannot be read")))? {
            promised if promised > syncs => Err(directory.damaged_store(format!(
                "it has lost writes, since it ends at commit {syncs} and {RECEIPT} records commit {promised}"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn open(directory: &Directory, syncs: u64) -> Result<Self, Error> {
        Ok(Self {
            file: FileBackend::new(directory.replace(RECEIPT, &encode(syncs))?),
            syncs: syncs.into(),
        })
    }

    pub(super) fn next(&self) -> u64 {
        self.syncs.load(Ordering::SeqCst) + 1
    }

    /// Call it once commit number `syncs` is synced, and before that is acknowledged. It outlasts
    /// the process at once, and a power cut after [`Self::sync`].
    pub(super) fn record(&self, syncs: u64) -> Result<(), Failure> {
        self.syncs.store(syncs, Ordering::SeqCst);
        Ok(self.file.write(0, &encode(syncs))?)
    }

    pub(super) fn sync(&self) -> Result<(), Failure> {
        Ok(self.file.sync_data()?)
    }
}
