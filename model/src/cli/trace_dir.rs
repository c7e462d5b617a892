//! The directory that a command saves traces in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::error::InputError;
use crate::explorer::{Link, Scene, export};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::trace::{Observed, Trace};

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

fn write(path: PathBuf, text: &str) -> Result<PathBuf, InputError> {
    std::fs::write(&path, text).map_err(|error| cannot_write(&path, &error))?;
    Ok(path)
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
        let text = Trace::encode(protocol, run, &description(spec, subject));
        write(self.new_path(spec, subject, SUFFIX), &text)
    }

    /// As [`Self::save`] for a counterexample or a divergence, with `SPEC-SUBJECT.html` to show it.
    pub fn save_with_page(
        &mut self,
        spec: &str,
        subject: &str,
        (protocol, run): (&Protocol, &Run),
        observed: Option<Observed>,
    ) -> Result<PathBuf, InputError> {
        let title = description(spec, subject);
        let text = Trace::encode_with(protocol, run, &title, observed.as_ref());
        let path = write(self.new_path(spec, subject, SUFFIX), &text)?;
        let mut link = Link::to_run(protocol, run);
        link.observed = observed;
        let page = export::page(&Scene::new(link), &title);
        write(self.new_path(spec, subject, ".html"), &page)?;
        Ok(path)
    }

    /// Saves `logs`, each a file's name and text, in `SPEC-SUBJECT-logs`, in place of any there.
    pub fn save_logs<'a>(
        &mut self,
        spec: &str,
        subject: &str,
        mut logs: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<PathBuf, InputError> {
        let dir = self.new_path(spec, subject, "-logs");
        let mut write = || {
            std::fs::create_dir_all(&dir)?;
            for entry in dir.read_dir()? {
                let path = entry?.path();
                if path.extension().is_some_and(|it| it == "log") {
                    std::fs::remove_file(path)?;
                }
            }
            logs.try_for_each(|(name, text)| std::fs::write(dir.join(name), text))
        };
        write().map_err(|error| cannot_write(&dir, &error))?;
        Ok(dir)
    }

    fn new_path(&mut self, spec: &str, subject: &str, suffix: &str) -> PathBuf {
        let name = file_name(spec);
        let stem = name.strip_suffix(".toml").or(name.strip_suffix(SUFFIX));
        let stem = stem.unwrap_or(&name);
        let mut path = self.path.join(format!("{stem}-{subject}{suffix}"));
        let mut copy = 1;
        while !self.written.insert(path.clone()) {
            copy += 1;
            path = self.path.join(format!("{stem}-{subject}-{copy}{suffix}"));
        }
        path
    }
}

fn description(spec: &str, subject: &str) -> String {
    format!("{}: {subject}", file_name(spec))
}

fn file_name(spec: &str) -> String {
    let name = Path::new(spec).file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
