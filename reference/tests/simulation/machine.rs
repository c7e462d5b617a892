//! A simulated machine, whose disk keeps only what was synced.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::SocketAddr;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::BoxFuture;
use redb::{BackendError, StorageBackend};
use skewgate_reference::raft::testing::{Host, Listener, Stream};

use crate::network::Network;

/// One machine, from when it is switched on until its power fails.
#[derive(Clone, Debug)]
pub struct Machine(Arc<Mutex<Parts>>);

#[derive(Debug)]
struct Parts {
    network: Network,
    random: Rng,
    /// The power fails half-way through the sync after this many.
    syncs_left: u64,
    has_power: bool,
    skips_syncs: bool,
    sync_time: Duration,
    file: Option<File>,
    /// The file as the process sees it.
    image: Vec<u8>,
    unsynced: Vec<Range<usize>>,
}

impl Machine {
    pub fn new(seed: u64, network: Network) -> Self {
        Self(Arc::new(Mutex::new(Parts {
            network,
            random: Rng::with_seed(seed),
            syncs_left: u64::MAX,
            has_power: true,
            skips_syncs: false,
            sync_time: Duration::ZERO,
            file: None,
            image: Vec::new(),
            unsynced: Vec::new(),
        })))
    }

    fn parts(&self) -> MutexGuard<'_, Parts> {
        self.0.lock().unwrap()
    }

    pub fn network(&self) -> Network {
        self.parts().network.clone()
    }

    pub fn cut_power(&self) {
        self.parts().cut_power();
    }

    pub fn cut_power_after(&self, syncs: u64) {
        self.parts().syncs_left = syncs;
    }

    pub fn has_power(&self) -> bool {
        self.parts().has_power
    }

    pub fn set_sync_time(&self, time: Duration) {
        self.parts().sync_time = time;
    }

    /// The same machine, switched on again.
    pub fn restarted(&self, seed: u64) -> Self {
        let machine = Self::new(seed, self.network());
        machine.set_sync_time(self.parts().sync_time);
        machine
    }

    pub fn skip_syncs(&self) {
        self.parts().skips_syncs = true;
    }
}

impl Parts {
    /// Each write that was not synced may or may not have reached the disk.
    fn cut_power(&mut self) {
        if std::mem::take(&mut self.has_power) && !self.skips_syncs {
            self.unsynced.retain(|_| self.random.bool());
            self.write_out().unwrap();
        }
    }

    fn write_out(&mut self) -> io::Result<()> {
        let Some(file) = &mut self.file else {
            return Ok(());
        };
        let length = self.image.len();
        if self.has_power || file.metadata()?.len() < length as u64 {
            file.set_len(length as u64)?;
        }
        for range in self.unsynced.drain(..).filter(|it| it.end <= length) {
            file.seek(SeekFrom::Start(range.start as u64))?;
            file.write_all(&self.image[range])?;
        }
        Ok(())
    }
}

impl StorageBackend for Machine {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.parts().image.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        out.copy_from_slice(&self.parts().image[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.parts().image.resize(length as usize, 0);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let (mut parts, range) = (self.parts(), offset as usize..offset as usize + data.len());
        parts.image[range.clone()].copy_from_slice(data);
        parts.unsynced.push(range);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut parts = self.parts();
        match parts.syncs_left.checked_sub(1) {
            Some(left) => parts.syncs_left = left,
            None => parts.cut_power(),
        }
        if !parts.has_power {
            return Err(io::Error::other("the power failed").into());
        }
        if !parts.skips_syncs {
            parts.write_out()?;
        }
        Ok(())
    }
}

impl Host for Machine {
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        Box::pin(self.network().listen(address))
    }

    fn connect(&self, address: String) -> BoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(self.network().connect(address))
    }

    /// TLS would make no two runs alike.
    fn on_loopback(&self, address: String) -> BoxFuture<'static, io::Result<Option<String>>> {
        Box::pin(async { Ok(Some(address)) })
    }

    fn descriptors(&self) -> usize {
        1024
    }

    fn simulate_sync(&self) -> BoxFuture<'static, ()> {
        match self.parts().sync_time {
            Duration::ZERO => Box::pin(async {}),
            time => Box::pin(tokio::time::sleep(time)),
        }
    }

    fn database(
        &self,
        builder: &redb::Builder,
        mut file: File,
    ) -> Result<redb::Database, redb::DatabaseError> {
        let mut image = Vec::new();
        file.read_to_end(&mut image)?;
        let mut parts = self.parts();
        (parts.file, parts.image, parts.unsynced) = (Some(file), image, Vec::new());
        drop(parts);
        builder.create_with_backend(self.clone())
    }

    fn disk_blocks(&self) -> bool {
        false
    }

    fn random(&self) -> u64 {
        self.parts().random.u64(..)
    }
}
