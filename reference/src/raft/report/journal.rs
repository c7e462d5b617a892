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
        (Command::Advance, Outcome::Changed) => {
            vec![json!({ "event": "cluster-version", "version": registry.cluster_version() })]
        }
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
        let file = append_to(path).map_err(|it| unusable(it.to_string()))?;
        if !file.metadata().is_ok_and(|it| it.is_file()) {
            return Err(unusable("it is not a file".to_owned()));
        }
        let mark = |line: &[u8]| {
            let line: Value = serde_json::from_slice(line).ok()?;
            Some((
                line["index"].as_u64()?,
                line["registry"].as_str()?.to_owned(),
            ))
        };
        let mut lines = BufReader::new(file)
            .split(b'\n')
            .map_while(Result::ok)
            .map(|it| mark(&it))
            .peekable();
        if lines.peek() == Some(&None) {
            return Err(unusable("it holds something else".to_owned()));
        }
        // A last line that a power cut tore matches no registry.
        let marks = Vec::from_iter(lines.map(Option::unwrap_or_default));
        Ok(Self {
            path: path.to_owned(),
            written: marks.last().cloned(),
            to_repeat: BTreeMap::from_iter(marks),
        })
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
        match &self.written {
            Some((last, _)) if *last >= index => return,
            Some(_) => {}
            // No pin can be set above the cluster version, so no history begins with one.
            None if registry.cluster_version().is_none()
                || registry.pin() > registry.cluster_version() =>
            {
                return;
            }
            None => {
                let members = Value::from_iter(
                    registry
                        .retained()
                        .map(|it| (it.identity.name.clone(), binary(&it.binary))),
                );
                events = vec![
                    json!({ "event": "begin", "version": registry.cluster_version(), "members": members }),
                ];
                events.extend(
                    registry
                        .pin()
                        .map(|it| json!({ "event": "pin", "version": it })),
                );
            }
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
        match append_to(&self.path).and_then(|mut it| it.write_all(text.as_bytes())) {
            Ok(()) => self.written = Some((index, mark)),
            Err(error) => {
                tracing::warn!(%error, "cannot write the history to {}", self.path.display());
                self.set_aside(index);
            }
        }
    }

    /// An audit of a history with a gap would blame the cluster for it.
    fn set_aside(&mut self, index: u64) {
        // After a restore, an index can come twice.
        let mut names = (index..).map(|it| self.path.with_added_extension(format!("before-{it}")));
        let aside = names.find(|it| !it.exists()).expect("the names never end");
        match fs::rename(&self.path, &aside) {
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
