//! The history that a member writes for `skewgate audit`: a line for each entry that it applies.
//!
//! The lines are in the log's own order, so they have no `time` to be put in order by. Each carries a
//! digest of the registry, which tells after a restart or a snapshot whether any entry was missed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::core::binary::Binary;
use crate::core::command::{Command, Outcome};
use crate::core::refusal::Reason;
use crate::core::registry::Registry;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::security::private_files;

pub(in crate::raft) struct Journal {
    path: PathBuf,
    /// The index and the digest that the file has got to, unless it has no `begin` yet.
    written: Option<(u64, String)>,
    /// The digest at each index in the file, until the member has applied as far as the last again.
    to_repeat: BTreeMap<u64, String>,
    /// How long the file was left. Any other length means that it has been rotated.
    length: u64,
    /// As the last entry left it, for a new file to begin with.
    registry: Registry,
}

/// Of all that the lines speak of. A migration's progress is not among that.
fn digest(registry: &Registry) -> String {
    let mut hasher = DefaultHasher::new();
    let records = Vec::from_iter(registry.records());
    hasher.write(
        json!([registry.cluster_version(), registry.pin(), records])
            .to_string()
            .as_bytes(),
    );
    format!("{:016x}", hasher.finish())
}

fn binary(binary: &Binary) -> Value {
    json!({ "version": binary.version(), "flagged": binary.is_flagged() })
}

fn moved(registry: &Registry) -> Value {
    json!({ "event": "cluster-version", "version": registry.cluster_version() })
}

/// The lines that take a history to `registry`. None can set a pin above the cluster version.
fn beginning(registry: &Registry) -> Option<Vec<Value>> {
    let version = registry
        .cluster_version()
        .filter(|&it| registry.pin() <= Some(it))?;
    let members = registry
        .retained()
        .map(|it| (it.identity.name.clone(), binary(&it.binary)));
    let begin =
        json!({ "event": "begin", "version": version, "members": Value::from_iter(members) });
    let pin = registry
        .pin()
        .map(|it| json!({ "event": "pin", "version": it }));
    Some(Vec::from_iter([begin].into_iter().chain(pin)))
}

/// What `command` comes to, where `registry` is as it left it.
pub(in crate::raft) fn events(
    registry: &Registry,
    command: &Command,
    outcome: &Outcome,
) -> Vec<Value> {
    let start = |event, name: &str, it: &Binary| json!({ "event": event, "member": name, "version": it.version(), "flagged": it.is_flagged() });
    let (pin, unpin) = (
        json!({ "event": "pin", "version": registry.pin() }),
        json!({ "event": "unpin" }),
    );
    match (command, outcome) {
        (Command::Register(it), Outcome::Changed) => {
            vec![start("serving", &it.identity.name, &it.binary)]
        }
        // Other refusals are of a copy or a namesake, and not of the member that the name stands for.
        (Command::Register(it), Outcome::Refused(refusal))
            if matches!(
                refusal.reason(),
                Reason::TooOld | Reason::TooNew | Reason::BelowFloor | Reason::Skew
            ) =>
        {
            let (id, name) = (it.identity.id, &it.identity.name);
            let is_namesake = registry
                .retained()
                .any(|own| own.identity.name == *name && own.identity.id != id);
            vec![start(
                "refused",
                &if is_namesake {
                    format!("{name} ({id})")
                } else {
                    name.clone()
                },
                &it.binary,
            )]
        }
        (Command::Advance, Outcome::Changed) => vec![moved(registry)],
        (Command::Expel(id), Outcome::Changed) => {
            vec![
                json!({ "event": "expelled", "member": crate::raft::report::event::name_in(registry, *id) }),
            ]
        }
        (Command::Pin(_), Outcome::Changed) => vec![pin],
        (Command::Unpin, Outcome::Changed) => vec![unpin],
        (Command::ReplacePin { .. }, Outcome::Changed) => vec![unpin, pin],
        _ => Vec::new(),
    }
}

impl Journal {
    /// Fails on a file that is not a history, rather than add to it.
    pub(in crate::raft) fn open(path: &Path) -> Result<Self, Error> {
        let unusable = |cause: String| {
            ErrorKind::Invalid.error(format!(
                "cannot write the history to {}: {cause}. Name another file.",
                path.display()
            ))
        };
        let mut journal = Self {
            path: path.to_owned(),
            written: None,
            to_repeat: BTreeMap::new(),
            length: 0,
            registry: Registry::new(),
        };
        let file = match append_to(path) {
            Err(error) if error.kind() == io::ErrorKind::StorageFull => return Ok(journal),
            file => file.map_err(|it| unusable(it.to_string()))?,
        };
        if !file.metadata().is_ok_and(|it| it.is_file()) {
            return Err(unusable("it is not a file".to_owned()));
        }
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        while reader
            .read_until(b'\n', &mut line)
            .map_err(|it| unusable(it.to_string()))?
            > 0
        {
            let value = serde_json::from_slice::<Value>(&line);
            let is_torn = !line.ends_with(b"\n")
                && (journal.length > 0
                    || (line.starts_with(b"{\"") && value.as_ref().is_err_and(|it| it.is_eof())));
            let value = value.unwrap_or_default();
            let mark = value["index"]
                .as_u64()
                .zip(value["registry"].as_str().map(str::to_owned));
            match mark {
                _ if is_torn => break,
                None if journal.length == 0 => {
                    return Err(unusable("it holds something else".to_owned()));
                }
                mark => journal.written = Some(mark.unwrap_or_default()),
            }
            journal.to_repeat.extend(journal.written.clone());
            journal.length += line.len() as u64;
            line.clear();
        }
        journal
            .cut_back(&file)
            .map_err(|it| unusable(it.to_string()))?;
        Ok(journal)
    }

    /// Leaves only whole lines, and no empty file.
    fn cut_back(&self, file: &File) -> io::Result<()> {
        file.set_len(self.length)?;
        match self.length {
            0 if !self.path.is_symlink() => fs::remove_file(&self.path),
            _ => Ok(()),
        }
    }

    /// For a state that did not come entry by entry: the first, or a snapshot.
    pub(in crate::raft) fn resume(&mut self, index: u64, registry: &Registry) {
        if let Some((_, mark)) = self.written.as_ref().filter(|it| it.0 <= index) {
            match *mark == digest(registry) {
                true => self.to_repeat.clear(),
                false => self.set_aside(index),
            }
        }
        self.add(index, registry, Vec::new());
    }

    /// `registry` is as the entry at `index` left it.
    pub(in crate::raft) fn add(&mut self, index: u64, registry: &Registry, mut events: Vec<Value>) {
        if let Some((&last, _)) = self.to_repeat.last_key_value() {
            // After a crash the same entries are applied again. After a restore, others take their place.
            let is_repeated = match self.to_repeat.range(..=index).next_back() {
                Some((&at, mark)) if at == index => *mark == digest(registry),
                earlier => index < last && (events.is_empty() || earlier.is_none()),
            };
            match is_repeated {
                false => self.set_aside(index),
                true if index == last => self.to_repeat.clear(),
                true => {}
            }
        }
        let before = std::mem::replace(&mut self.registry, registry.clone());
        if self.written.as_ref().is_some_and(|it| it.0 >= index) {
            return;
        }
        let length = fs::metadata(&self.path).map_or(0, |it| it.len());
        if std::mem::replace(&mut self.length, length) != length {
            self.written = None;
        }
        if self.written.is_none() {
            events = match (beginning(&before), beginning(registry)) {
                (Some(first), _) if !events.is_empty() => [first, events].concat(),
                // A founder's start follows at once. Any other `begin` needs a line after it too.
                (_, Some(first)) if registry.records().all(|it| it.incarnation == 0) => first,
                (_, Some(first)) => [first, vec![moved(registry)]].concat(),
                (_, None) => return,
            };
        }
        if events.is_empty() {
            return;
        }
        let (mark, now) = (
            digest(registry),
            humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
        );
        let mut text = String::new();
        for mut event in events {
            (event["index"], event["applied"], event["registry"]) =
                (index.into(), now.as_str().into(), mark.as_str().into());
            text += &format!("{event}\n");
        }
        let write = |mut file: File| {
            file.write_all(text.as_bytes())
                .or_else(|it| self.cut_back(&file).and(Err(it)))
        };
        match append_to(&self.path).and_then(write) {
            Ok(()) => {
                (self.written, self.length) = (Some((index, mark)), length + text.len() as u64)
            }
            Err(error) => {
                let path = self.path.display();
                tracing::warn!(%error, "cannot write the history to {path}, so it will begin again");
                self.written = None;
            }
        }
    }

    /// An audit of a history with a gap would blame the cluster for it.
    fn set_aside(&mut self, index: u64) {
        // After a restore, an index can come twice.
        let mut names = (index..).map(|it| self.path.with_added_extension(format!("before-{it}")));
        let aside = names.find(|it| !it.exists()).expect("the names never end");
        match fs::rename(&self.path, &aside) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Ok(()) => tracing::warn!(
                "the history does not lead up to the member's state, so it begins again. The earlier part is in {}",
                aside.display()
            ),
            Err(error) => {
                tracing::warn!(%error, "cannot set aside {}, which lacks some entries", self.path.display())
            }
        }
        self.written = None;
        self.to_repeat.clear();
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    private_files::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path)
}
