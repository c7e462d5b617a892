//! The directory that a command saves traces in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::InputError;
use crate::protocol::Protocol;
use crate::run::Run;
use crate::trace::Trace;

const SUFFIX: &str = ".itf.json";

/// A directory of traces. Within one command, no trace overwrites another.
#[derive(Debug)]
pub struct TraceDir {
    path: PathBuf,
    written: BTreeSet<PathBuf>,
}

fn cannot_write(path: &Path, error: &std::io::Error) -> InputError {
    InputError::new(
        format!("cannot write {}: {error}", path.display()),
        "choose a directory that you can write to, and that has room",
    )
}

impl TraceDir {
    /// Creates the directory now, so that a bad path is known before a long search.
    pub fn create(path: &Path) -> Result<Self, InputError> {
        std::fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        Ok(Self {
            path: path.to_owned(),
            written: BTreeSet::new(),
        })
    }

    /// Leftovers of another set would pass for part of a new one, and they are not ours to delete.
    pub fn require_no_traces(&self) -> Result<(), InputError> {
        let mut entries = self.path.read_dir().into_iter().flatten().flatten();
        if entries.any(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX)) {
            return Err(InputError::new(
                format!("{} already holds traces", self.path.display()),
                "remove them, or name another directory with --out",
            ));
        }
        Ok(())
    }

    /// Saves `run` as `SPEC-SUBJECT.itf.json`, where `spec` is a profile's name or a file's path.
    pub fn save(
        &mut self,
        spec: &str,
        subject: &str,
        protocol: &Protocol,
        run: &Run,
    ) -> Result<PathBuf, InputError> {
        let file_name = Path::new(spec).file_name().unwrap_or_default();
        let file_name = file_name.to_string_lossy();
        let stem = file_name.strip_suffix(".toml").unwrap_or(&file_name);
        let mut path = self.path.join(format!("{stem}-{subject}{SUFFIX}"));
        let mut copy = 1;
        while !self.written.insert(path.clone()) {
            copy += 1;
            path = self.path.join(format!("{stem}-{subject}-{copy}{SUFFIX}"));
        }
        let text = Trace::encode(protocol, run, &format!("{file_name}: {subject}"));
        std::fs::write(&path, text).map_err(|error| cannot_write(&path, &error))?;
        Ok(path)
    }
}
