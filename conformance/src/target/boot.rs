//! A new cluster, and the directory that it may write in.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use skewgate_model::Version;
use tempfile::TempDir;

/// Only the end of a longer log is kept.
const MAX_LOG_BYTES: u64 = 8 << 20;

/// The cluster that a scenario begins with.
#[derive(Debug)]
#[non_exhaustive]
pub struct Boot {
    /// The names of the first members.
    pub members: Vec<String>,
    /// Those of them that have no vote.
    pub workers: Vec<String>,
    /// What they run, unflagged. It is also the first cluster version.
    pub version: Version,
    /// The spec's releases, oldest first. A [listed](Version::name) one may not parse as a version,
    /// so show a copy of it from here.
    pub releases: Vec<Version>,
    /// The spec's bridges, each from one series to another, such as `("25.5", "26.0")`.
    pub bridges: Vec<(String, String)>,
    /// The series that migrate the data, lowest first, each as its lowest release. A binary has those
    /// up to its own.
    pub migrations: Vec<Version>,
    /// Whether the scenario may ask for a [`Hold`](crate::Hold), which may take proxies.
    pub holds: bool,
    parent: PathBuf,
    /// Made only when it is asked for, since a target in memory boots thousands of times a second.
    directory: OnceCell<TempDir>,
}

/// A log file that a target wrote during one scenario.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Log {
    /// The file's name, such as `i1.log`.
    pub name: String,
    /// Its last 8 MiB.
    pub text: String,
}

impl Boot {
    pub(crate) fn new(
        members: Vec<String>,
        (version, releases): (Version, Vec<Version>),
        bridges: Vec<(String, String)>,
        parent: &Path,
    ) -> Self {
        Self {
            members,
            version,
            releases,
            bridges,
            workers: Vec::new(),
            migrations: Vec::new(),
            holds: false,
            parent: parent.to_owned(),
            directory: OnceCell::new(),
        }
    }

    /// An empty directory for data and logs, removed when the scenario ends. If that diverges,
    /// the `*.log` files directly in it are kept.
    pub fn directory(&self) -> io::Result<&Path> {
        if let Some(made) = self.directory.get() {
            return Ok(made.path());
        }
        let parent = std::path::absolute(&self.parent)?;
        let made = tempfile::Builder::new()
            .prefix("skewgate-")
            .tempdir_in(parent)?;
        Ok(self.directory.get_or_init(|| made).path())
    }

    pub(crate) fn logs(&self) -> Vec<Log> {
        let entries = self
            .directory
            .get()
            .and_then(|it| it.path().read_dir().ok());
        let mut logs: Vec<Log> = entries
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                let text = name.ends_with(".log").then(|| end_of_log(&entry.path()))?;
                let text = text.unwrap_or_else(|error| format!("(cannot be read: {error})"));
                Some(Log { name, text })
            })
            .collect();
        logs.sort_by(|a, b| a.name.cmp(&b.name));
        logs
    }
}

pub(crate) fn end_of_log(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(MAX_LOG_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(MAX_LOG_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
