//! Lets redb open a file, and even repair it, without changing a byte.

use std::fs::File;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

/// Reads from the file, and keeps writes in memory. Opening a database makes only a few.
#[derive(Debug)]
pub(super) struct Overlay {
    file: FileBackend,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the file has not been cut off.
    file_length: u64,
    writes: Vec<(u64, Vec<u8>)>,
}

impl Overlay {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self {
            file: FileBackend::new(file),
            changes: Mutex::new(Changes {
                length,
                file_length: length,
                writes: Vec::new(),
            }),
        })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes();
        let end = offset.saturating_add(out.len() as u64);
        if end > changes.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let in_file = changes.file_length.clamp(offset, end) - offset;
        let (from_file, beyond) = out.split_at_mut(in_file as usize);
        self.file.read(offset, from_file)?;
        beyond.fill(0);
        for (start, data) in &changes.writes {
            let (from, to) = (offset.max(*start), end.min(start + data.len() as u64));
            if from < to {
                let overlap = |base: u64| (from - base) as usize..(to - base) as usize;
                out[overlap(offset)].copy_from_slice(&data[overlap(*start)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut changes = self.changes();
        changes.length = length;
        changes.file_length = changes.file_length.min(length);
        for (start, data) in &mut changes.writes {
            data.truncate(length.saturating_sub(*start) as usize);
        }
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.changes().writes.push((offset, data.to_vec()));
        Ok(())
    }
}
