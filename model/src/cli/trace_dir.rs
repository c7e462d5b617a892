//! The directory that a command saves traces in.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::Builder;

use super::files::{DRAFT, cannot_write, has_text, is_free, write_whole};
use crate::base::error::InputError;
use crate::check::PropertyReport;
use crate::explorer::{Link, Scene, export};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::trace::{Observed, Trace};

const SUFFIX: &str = ".itf.json";

/// A directory of traces. Each file is written whole or not at all, and none takes the place of
/// another that differs.
#[derive(Debug)]
pub struct TraceDir {
    path: PathBuf,
    written: BTreeSet<PathBuf>,
}

/// A file's name and text.
type File<'a> = (&'a str, &'a str);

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
        self.save_files(spec, subject, &[(SUFFIX, &text)])
    }

    /// As [`Self::save`] for a counterexample or a divergence, with `SPEC-SUBJECT.html` to show it.
    pub fn save_with_page(
        &mut self,
        spec: &str,
        subject: &str,
        (protocol, run): (&Protocol, &Run),
        observed: Option<Observed>,
    ) -> Result<PathBuf, InputError> {
        let (protocol, run) = (protocol.clone(), run.clone());
        self.save_trace(
            spec,
            subject,
            Trace {
                protocol,
                run,
                observed,
                audited: None,
            },
            "",
        )
    }

    /// The run that is told for `result`, which is violated. Its page says what that takes.
    pub(super) fn save_counterexample(
        &mut self,
        spec: &str,
        protocol: &Protocol,
        result: &PropertyReport,
    ) -> Result<PathBuf, InputError> {
        let run = result
            .story()
            .expect("a violation has a counterexample")
            .clone();
        let trace = Trace {
            protocol: protocol.clone(),
            run,
            observed: None,
            audited: None,
        };
        let takes = String::from_iter(result.mildest.iter().map(ToString::to_string));
        self.save_trace(spec, result.property.name(), trace, &takes)
    }

    pub(super) fn save_trace(
        &mut self,
        spec: &str,
        subject: &str,
        trace: Trace,
        remark: &str,
    ) -> Result<PathBuf, InputError> {
        let title = description(spec, subject);
        let text = Trace::encode_with(
            &trace.protocol,
            &trace.run,
            &title,
            trace.observed.as_ref(),
            trace.audited.as_ref(),
        );
        let link = Link::to_trace(trace);
        let page = export::page(&Scene::new(link), &title, remark);
        self.save_files(spec, subject, &[(SUFFIX, &text), (".html", &page)])
    }

    /// Saves `logs`, each a file's name and text, in `SPEC-SUBJECT-logs`.
    pub fn save_logs(
        &mut self,
        spec: &str,
        subject: &str,
        logs: &[File],
    ) -> Result<PathBuf, InputError> {
        let parent = self.path.clone();
        self.save_as(spec, subject, "-logs", |stem| {
            let dir = parent.join(format!("{stem}-logs"));
            if !is_free(&dir) {
                return Ok(logs
                    .iter()
                    .all(|(name, text)| has_text(&dir.join(name), text)));
            }
            let in_dir = |error: io::Error| (dir.clone(), error);
            // Its error would name the draft.
            let draft = Builder::new().prefix(DRAFT).tempdir_in(&parent);
            let draft = draft.map_err(|it| in_dir(it.kind().into()))?;
            // A temporary directory is its owner's alone, and one inside it is like any other.
            let inside = draft.path().join("logs");
            std::fs::create_dir(&inside).map_err(in_dir)?;
            for (name, text) in logs {
                std::fs::write(inside.join(name), text).map_err(|it| (dir.join(name), it))?;
            }
            std::fs::rename(inside, &dir).map_err(in_dir)?;
            Ok(true)
        })
    }

    /// Saves `files`, each a suffix and a text, under one stem. Gives the path of the first.
    fn save_files(
        &mut self,
        spec: &str,
        subject: &str,
        files: &[File],
    ) -> Result<PathBuf, InputError> {
        let dir = self.path.clone();
        self.save_as(spec, subject, files[0].0, |stem| {
            let path = |suffix: &str| dir.join(format!("{stem}{suffix}"));
            let fits =
                |&(suffix, text): &File| is_free(&path(suffix)) || has_text(&path(suffix), text);
            if !files.iter().all(fits) {
                return Ok(false);
            }
            for (suffix, text) in files.iter().filter(|it| !has_text(&path(it.0), it.1)) {
                write_whole(&path(suffix), text, false).map_err(|it| (path(suffix), it))?;
            }
            Ok(true)
        })
    }

    /// Offers `save` the stems `SPEC-SUBJECT`, `SPEC-SUBJECT-2` and so on, until it takes one. Its
    /// error comes with the path that it could not write.
    fn save_as(
        &mut self,
        spec: &str,
        subject: &str,
        suffix: &str,
        mut save: impl FnMut(&str) -> Result<bool, (PathBuf, io::Error)>,
    ) -> Result<PathBuf, InputError> {
        let name = file_name(spec);
        let name = (name.strip_suffix(".toml").or(name.strip_suffix(SUFFIX))).unwrap_or(&name);
        let (mut stem, mut copy) = (format!("{name}-{subject}"), 1);
        loop {
            let path = self.path.join(format!("{stem}{suffix}"));
            match self.written.insert(path.clone()).then(|| save(&stem)) {
                Some(Ok(true)) => return Ok(path),
                Some(Err((path, error)))
                    if !matches!(
                        error.kind(),
                        ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty
                    ) =>
                {
                    return Err(cannot_write(&path, &error));
                }
                // It is taken, perhaps just now by another run.
                _ => copy += 1,
            }
            stem = format!("{name}-{subject}-{copy}");
        }
    }
}

fn description(spec: &str, subject: &str) -> String {
    format!("{}: {subject}", file_name(spec))
}

fn file_name(spec: &str) -> String {
    let name = Path::new(spec).file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
