//! A member's data directory: its lock, and the file that says whose it is.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format::{self, FORMAT_VERSION};
use crate::raft::security::private_files;

const LOCK: &str = "lock";
const OWNER: &str = "member.json";
const STORE: &str = "store.redb";
/// The store's name while the directory is being made or unmade. A crash then is not damage.
const STORE_DRAFT: &str = "store.redb.new";
pub(in crate::raft) const RECEIPT: &str = "receipt";

/// Tells a directory from its copies.
pub(in crate::raft) type Birthmark = [[u8; 8]; 2];

/// Whose directory it is. It is written once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::raft) struct Owner {
    format: u32,
    pub(in crate::raft) cluster: u64,
    pub(in crate::raft) id: u64,
    pub(in crate::raft) name: String,
    pub(in crate::raft) founder: bool,
}

impl Owner {
    pub(in crate::raft) fn new(cluster: u64, id: u64, name: &str, founder: bool) -> Self {
        Self {
            format: FORMAT_VERSION.into(),
            cluster,
            id,
            name: name.to_owned(),
            founder,
        }
    }
}

/// Holds the lock. If it is dropped with no member in it, it removes what it made.
#[derive(Debug)]
pub(in crate::raft) struct Directory {
    path: PathBuf,
    /// The directories that were missing, innermost first.
    made: Vec<PathBuf>,
    made_lock: bool,
    _lock: Option<File>,
}

impl Directory {
    pub(in crate::raft) fn lock(path: &Path) -> Result<Self, Error> {
        if path.as_os_str().is_empty() {
            return Err(
                ErrorKind::Invalid.error("the data directory's path is empty. Name a directory.")
            );
        }
        let missing = path.ancestors().take_while(|it| !it.exists());
        let made = missing.map(Path::to_owned).collect();
        let made_lock = !path.join(LOCK).exists();
        let lock = private_files::create_directory(path).and_then(|()| open(&path.join(LOCK)));
        let lock = lock.map_err(|error| unusable(path, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self {
                path: path.to_owned(),
                made,
                made_lock,
                _lock: Some(lock),
            }),
            Err(error) => Err(not_locked(path, error)),
        }
    }

    /// Opens a stopped member's directory only to read it, with its owner and its store.
    pub(super) fn visit(path: &Path) -> Result<(Self, Owner, File), Error> {
        let no_member = || refuse(path, "holds no member. Name a member's own directory.");
        if !path.join(OWNER).exists() {
            return Err(no_member());
        }
        let lock = File::open(path.join(LOCK)).ok();
        lock.iter()
            .try_for_each(File::try_lock_shared)
            .map_err(|it| not_locked(path, it))?;
        let directory = Self {
            path: path.to_owned(),
            made: Vec::new(),
            made_lock: false,
            _lock: lock,
        };
        let owner = directory.parse_owner(&directory.read(OWNER)?.ok_or_else(no_member)?)?;
        let store = File::open(path.join(STORE)).map_err(|it| directory.damaged_store(it))?;
        Ok((directory, owner, store))
    }

    /// Fails if it holds anything but what a start that came to nothing may leave.
    pub(in crate::raft) fn require_empty(&self) -> Result<(), Error> {
        let mut entries = self
            .path
            .read_dir()
            .map_err(|it| unusable(&self.path, it))?;
        let is_leftover = |it: fs::DirEntry| {
            [LOCK, STORE_DRAFT, "lost+found"]
                .iter()
                .any(|name| it.file_name() == *name)
        };
        match entries.all(|it| it.is_ok_and(is_leftover)) {
            true => Ok(()),
            false => Err(refuse(&self.path, "is not empty. Name a new one.")),
        }
    }

    pub(in crate::raft) fn path(&self) -> &Path {
        &self.path
    }

    /// Who the directory belongs to, who must be `name`, or `None` if it is new.
    pub(in crate::raft) fn owner(&self, name: &str) -> Result<Option<Owner>, Error> {
        let bytes = match self.read(OWNER)? {
            Some(bytes) => bytes,
            None if self.has(STORE) => return Err(self.damaged(format!("{OWNER} is missing"))),
            None => return Ok(None),
        };
        let owner = self.parse_owner(&bytes)?;
        if owner.name != name {
            let owner = owner.name;
            return Err(refuse(
                &self.path,
                format!(
                    "belongs to {owner}, not {name}. Start it as {owner}, or give {name} a directory of its own."
                ),
            ));
        }
        Ok(Some(owner))
    }

    /// One of the small files, unless it is missing.
    pub(in crate::raft) fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let mut bytes = Vec::new();
        let file = File::open(self.path.join(name));
        match file.and_then(|file| file.take(1 << 16).read_to_end(&mut bytes)) {
            Ok(_) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unusable(&self.path, error)),
        }
    }

    /// Writes one of the small files, whole or not at all, and returns it.
    pub(in crate::raft) fn replace(&self, name: &str, bytes: &[u8]) -> Result<File, Error> {
        let steps = || {
            let mut draft = open(&self.path.join(draft_of(name)))?;
            draft.set_len(0)?;
            draft.write_all(bytes)?;
            draft.sync_all()?;
            self.rename(&draft_of(name), name).map(|()| draft)
        };
        steps().map_err(|error| unusable(&self.path, error))
    }

    /// Keeps other users out, as an earlier release or `mkdir` may not have.
    pub(in crate::raft) fn make_private(&self) -> Result<(), Error> {
        const OWN: [&str; 4] = [LOCK, OWNER, STORE, RECEIPT];
        let steps = || {
            let mut is_shared = false;
            for entry in self.path.read_dir()? {
                let name = entry?.file_name();
                if OWN.iter().any(|it| name == *it) {
                    private_files::restrict(&self.path.join(name))?;
                } else {
                    is_shared |= name != "lost+found";
                }
            }
            // Others may need a directory that holds more than this member. The files are private
            // all the same, as they are on a volume that another user owns.
            if !is_shared && let Err(error) = private_files::restrict(&self.path) {
                tracing::warn!(%error, "other users may list {}", self.path.display());
            }
            Ok(())
        };
        steps().map_err(|error| unusable(&self.path, error))
    }

    fn parse_owner(&self, bytes: &[u8]) -> Result<Owner, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: std::num::NonZeroU32,
        }
        let damaged = |error| self.damaged(format!("{OWNER}: {error}"));
        let Header { format } = serde_json::from_slice(bytes).map_err(damaged)?;
        if format.get() > FORMAT_VERSION.into() {
            let what = format!("the data directory {}", self.path.display());
            return Err(format::newer(&what, format.get()));
        }
        serde_json::from_slice(bytes).map_err(damaged)
    }

    /// Makes this `owner`'s directory, once `fill` has put a store in the file that it is given.
    pub(in crate::raft) fn create(
        &self,
        owner: &Owner,
        fill: impl FnOnce(File) -> io::Result<()>,
    ) -> Result<(), Error> {
        let draft_store = || {
            let store = open(&self.path.join(STORE_DRAFT))?;
            store.set_len(0)?;
            fill(store)?;
            // One that was left from another member would count against this store.
            self.remove_receipt()
        };
        draft_store().map_err(|error| unusable(&self.path, error))?;
        let text = serde_json::to_string_pretty(owner).expect("an owner always serialises");
        self.replace(OWNER, (text + "\n").as_bytes())?;
        let named = self.rename(STORE_DRAFT, STORE);
        // The directory's own name must outlast a power cut too.
        let named = named.and_then(|()| sync_directory(&self.path.join("..")));
        named.map_err(|error| unusable(&self.path, error))
    }

    fn remove_receipt(&self) -> io::Result<()> {
        if self.has(RECEIPT) {
            fs::remove_file(self.path.join(RECEIPT))?;
        }
        Ok(())
    }

    /// Undoes [`Self::create`].
    pub(in crate::raft) fn erase(&self) -> io::Result<()> {
        self.remove_receipt()?;
        self.rename(STORE, STORE_DRAFT)?;
        fs::remove_file(self.path.join(OWNER))
    }

    pub(in crate::raft) fn store_file(&self) -> Result<File, Error> {
        if !self.has(STORE) && !self.has(STORE_DRAFT) {
            return Err(self.damaged(format!("{STORE} is missing")));
        }
        let steps = || {
            if !self.has(STORE) {
                self.rename(STORE_DRAFT, STORE)?;
            }
            open(&self.path.join(STORE))
        };
        steps().map_err(|error| unusable(&self.path, error))
    }

    /// What a copy of its files would not share: when the store's file was made, or else its inode,
    /// and when the owner's was written. A device's number can change at a reboot, so it is left out.
    pub(in crate::raft) fn birthmark(&self) -> Result<Birthmark, Error> {
        let nanoseconds = |time: SystemTime| {
            time.duration_since(UNIX_EPOCH)
                .map_or(0, |it| it.as_nanos() as u64)
        };
        let steps = || {
            let store = fs::metadata(self.path.join(STORE))?;
            let made = store.created().map(nanoseconds);
            #[cfg(unix)]
            let made = made.or(io::Result::Ok(std::os::unix::fs::MetadataExt::ino(&store)));
            let written = fs::metadata(self.path.join(OWNER))?
                .modified()
                .map(nanoseconds);
            Ok([made, written].map(|it| it.unwrap_or(0).to_le_bytes()))
        };
        steps().map_err(|error| unusable(&self.path, error))
    }

    pub(in crate::raft) fn damaged_store(&self, cause: impl Display) -> Error {
        self.damaged(format!("{STORE}: {cause}"))
    }

    pub(in crate::raft) fn damaged(&self, cause: String) -> Error {
        refuse(&self.path, format!("is damaged ({cause}). {REPLACE}"))
    }

    fn has(&self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.path.join(from), self.path.join(to))?;
        sync_directory(&self.path)
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        if self.has(OWNER) || self.has(STORE) {
            return;
        }
        // Whatever cannot be removed is ignored at the next start.
        for name in [STORE_DRAFT, &draft_of(OWNER)]
            .into_iter()
            .chain(self.made_lock.then_some(LOCK))
        {
            let _ = fs::remove_file(self.path.join(name));
        }
        for directory in &self.made {
            let _ = fs::remove_dir(directory);
        }
    }
}

pub(in crate::raft) const REPLACE: &str =
    "Expel this member, and join it again with an empty directory.";

/// `problem` goes on from "the data directory PATH".
pub(in crate::raft) fn refuse(path: &Path, problem: impl Display) -> Error {
    ErrorKind::Directory.error(format!("the data directory {} {problem}", path.display()))
}

fn not_locked(path: &Path, error: TryLockError) -> Error {
    match error {
        TryLockError::WouldBlock => refuse(
            path,
            "is in use by another process. Stop that one, or choose another directory.",
        ),
        TryLockError::Error(error) => unusable(path, error),
    }
}

fn unusable(path: &Path, error: io::Error) -> Error {
    refuse(
        path,
        format!(
            "cannot be used: {error}. It must be a directory that this user can write to, on a disk with room."
        ),
    )
}

fn draft_of(name: &str) -> String {
    format!("{name}.new")
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = private_files::options();
    options.read(true).write(true).create(true).truncate(false);
    options.open(path)
}

pub(super) fn sync_directory(path: &Path) -> io::Result<()> {
    // Other systems cannot open a directory, and need not.
    if cfg!(unix) {
        File::open(path)?.sync_all()?;
    }
    Ok(())
}
