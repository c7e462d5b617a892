//! How much a member takes on for clients, so that its peers and its disk always have room.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::{REQUEST_BYTES, SMALL_BYTES};

/// For small writes under way, and again for large ones, which therefore cannot crowd them out.
const WRITE_BYTES: usize = 4 * REQUEST_BYTES;
/// For large values on their way to clients.
const READ_BYTES: usize = 96 << 20;
/// What a write costs beyond its bytes.
const WRITE_OVERHEAD: usize = 1024;
/// Buffers, and not descriptors, set the limit beyond this.
const MOST_DESCRIPTORS: usize = 6144;

/// A share of something, which is given back when this is dropped.
pub(in crate::raft::node) type Share = OwnedSemaphorePermit;

/// A third of the descriptors are for clients, and as many for passing their calls on. An eighth are
/// for callers that have yet to speak, and a sixteenth for surveys. The rest are never shared out.
pub(in crate::raft::node) struct Capacity {
    descriptors: usize,
    clients: Arc<Semaphore>,
    surveys: Semaphore,
    small_writes: Arc<Semaphore>,
    large_writes: Arc<Semaphore>,
    large_reads: Arc<Semaphore>,
}

fn busy(what: &str) -> Error {
    ErrorKind::Unavailable.error(format!(
        "the member has too many {what}. Try again, or ask another."
    ))
}

impl Capacity {
    pub(in crate::raft::node) fn new(descriptors: usize) -> Self {
        let descriptors = descriptors.clamp(16, MOST_DESCRIPTORS);
        Self {
            descriptors,
            clients: Semaphore::new(descriptors / 3).into(),
            surveys: Semaphore::new(descriptors / 16),
            small_writes: Semaphore::new(WRITE_BYTES).into(),
            large_writes: Semaphore::new(WRITE_BYTES).into(),
            large_reads: Semaphore::new(READ_BYTES).into(),
        }
    }

    pub(in crate::raft::node) fn most_strangers(&self) -> usize {
        self.descriptors / 8
    }

    pub(in crate::raft::node) fn clients(&self) -> usize {
        self.descriptors / 3 - self.clients.available_permits()
    }

    /// Whether to hang up after answering a client, so that idle ones never lock a new one out.
    pub(in crate::raft::node) fn is_crowded(&self) -> bool {
        self.clients() > self.descriptors / 4
    }

    pub(in crate::raft::node) fn for_client(&self) -> Result<Share, Error> {
        self.clients
            .clone()
            .try_acquire_owned()
            .map_err(|_| busy("clients"))
    }

    pub(in crate::raft::node) async fn for_survey(
        &self,
        members: usize,
    ) -> Option<SemaphorePermit<'_>> {
        let calls = members.min(self.descriptors / 16);
        self.surveys.acquire_many(calls as u32).await.ok()
    }

    /// `value`, counted until it has been sent.
    pub(in crate::raft::node) fn for_read(&self, value: Vec<u8>) -> Result<Bytes, Error> {
        struct Counted {
            value: Vec<u8>,
            _share: Share,
        }
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.value
            }
        }
        if value.len() <= SMALL_BYTES {
            return Ok(value.into());
        }
        let share = self
            .large_reads
            .clone()
            .try_acquire_many_owned(value.len() as u32);
        let _share = share.map_err(|_| busy("large reads under way"))?;
        Ok(Bytes::from_owner(Counted { value, _share }))
    }

    /// Take it before reading the write, and keep it until that is answered.
    pub(in crate::raft::node) async fn for_write(
        &self,
        bytes: usize,
        patience: Duration,
    ) -> Result<Share, Error> {
        let (lane, cost) = match bytes {
            ..=SMALL_BYTES => (&self.small_writes, bytes + WRITE_OVERHEAD),
            _ => (&self.large_writes, bytes.min(REQUEST_BYTES)),
        };
        let share = timeout(patience, lane.clone().acquire_many_owned(cost as u32)).await;
        share
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| busy("writes under way"))
    }
}

/// Does a write. A large one goes on if its caller leaves, and so counts until its memory is free.
pub(in crate::raft::node) async fn holding<T: Send + 'static>(
    share: Share,
    write: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    if share.num_permits() <= SMALL_BYTES {
        return write.await;
    }
    let write = tokio::spawn(async move { (write.await, drop(share)).0 });
    let broke_off = |_| ErrorKind::Undecided.error("the member stopped during the write.");
    write.await.map_err(broke_off)?
}
