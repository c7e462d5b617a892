//! What an adapter may answer. A key that is not known is an error, so that no slip goes unseen.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use skewgate_model::words::{list, pick, quoted};
use skewgate_model::{InputError, Version};

use crate::target::{
    Answer, Aspect, Binary, Breakdown, Declaration, Feature, LONGEST_WAIT, Level, Observation,
    ObservedMember, Process, printable,
};

/// Raised only for a change that an adapter written for an earlier one could not live with.
pub(super) const PROTOCOL: u64 = 1;

/// Why a line is no answer.
pub(super) enum Unusable {
    NotJson,
    Wrong(String),
    /// The adapter says that it could not do what it was asked.
    Error(String),
    Breakdown(Breakdown),
}

impl From<InputError> for Unusable {
    fn from(error: InputError) -> Self {
        Self::Wrong(format!("{}; {}", error.message(), error.help()))
    }
}

pub(super) trait Reply: DeserializeOwned {
    type Meaning;

    /// Looks at the keys before they are read.
    fn screen(_: &Map<String, Value>) -> Result<(), Unusable> {
        Ok(())
    }

    /// `listed` has the spec's releases if they are names, and is empty if not.
    fn meaning(self, listed: &[Version]) -> Result<Self::Meaning, Unusable>;
}

pub(super) fn read<R: Reply>(line: &[u8], listed: &[Version]) -> Result<R::Meaning, Unusable> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let mut keys: Map<String, Value> =
        serde_json::from_slice(line).map_err(|_| Unusable::NotJson)?;
    let mut reason = |key| match keys.remove(key) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) if !text.is_empty() => Ok(Some(text)),
        Some(other) => Err(Unusable::Wrong(format!(
            "`{key}` is {other}; give the reason in words, or null if it did not happen"
        ))),
    };
    let crash = reason("crashed")?.map(Breakdown::Crashed);
    if let Some(it) = crash.or(reason("hung")?.map(Breakdown::Hung)) {
        return Err(Unusable::Breakdown(it));
    }
    match keys.remove("error") {
        None | Some(Value::Null) => {}
        Some(Value::String(text)) => return Err(Unusable::Error(text)),
        Some(other) => return Err(Unusable::Error(other.to_string())),
    }
    R::screen(&keys)?;
    let reply = serde_path_to_error::deserialize::<_, R>(Value::Object(keys));
    reply
        .map_err(|error| Unusable::Wrong(error.to_string()))?
        .meaning(listed)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Done {
    refused: Option<String>,
}

impl Reply for Done {
    type Meaning = ();

    fn meaning(self, _: &[Version]) -> Result<(), Unusable> {
        let wrong = "this request cannot be refused; answer {}, or with an `error`";
        self.refused
            .map_or(Ok(()), |_| Err(Unusable::Wrong(wrong.to_owned())))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Judged {
    refused: Option<String>,
}

impl Reply for Judged {
    type Meaning = Answer;

    fn meaning(self, _: &[Version]) -> Result<Answer, Unusable> {
        match self.refused {
            Some(reason) if reason.is_empty() => Err(Unusable::Wrong(
                "`refused` is empty; give a reason, or null if it was accepted".to_owned(),
            )),
            refused => Ok(refused.map_or(Answer::NotRefused, Answer::Refused)),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hello {
    #[serde(rename = "protocol")]
    _protocol: u64,
    name: Option<String>,
    level: String,
    supports: Option<Vec<String>>,
    observes: Option<Vec<String>>,
    quiet_ms: Option<u64>,
    patience_ms: Option<u64>,
    parallel: Option<bool>,
}

impl Reply for Hello {
    type Meaning = Declaration;

    fn screen(keys: &Map<String, Value>) -> Result<(), Unusable> {
        match keys.get("protocol").and_then(Value::as_u64) {
            Some(other) if other != PROTOCOL => Err(Unusable::Wrong(format!(
                "it speaks protocol {other}, and this Skewgate speaks {PROTOCOL}"
            ))),
            _ => Ok(()),
        }
    }

    fn meaning(self, _: &[Version]) -> Result<Declaration, Unusable> {
        let name = self.name.filter(|it| !it.trim().is_empty());
        let name = name.map_or("the adapter".to_owned(), |it| printable(&it));
        let mut declaration = Declaration::new(name, pick(&self.level, "level", Level::ALL)?)
            .supporting(pick_all(self.supports, "feature", Feature::ALL)?)
            .observing(pick_all(self.observes, "aspect", Aspect::ALL)?)
            .quiet_for(wait(self.quiet_ms.unwrap_or(0))?);
        if let Some(patience) = self.patience_ms {
            declaration = declaration.patient_for(wait(patience)?);
        }
        if self.parallel == Some(true) {
            declaration = declaration.in_parallel();
        }
        Ok(declaration)
    }
}

fn pick_all<T: Copy + Display>(
    names: Option<Vec<String>>,
    what: &str,
    options: &[T],
) -> Result<Vec<T>, InputError> {
    let names = names.into_iter().flatten();
    names.map(|it| pick(&it, what, options)).collect()
}

fn wait(milliseconds: u64) -> Result<Duration, Unusable> {
    let wait = Some(Duration::from_millis(milliseconds)).filter(|it| *it <= LONGEST_WAIT);
    wait.ok_or_else(|| Unusable::Wrong(format!("a wait of {milliseconds} ms is over an hour")))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Observed {
    /// It may be null, but not left out.
    #[serde(deserialize_with = "Option::deserialize")]
    cluster_version: Option<String>,
    pin: Option<String>,
    floor: Option<String>,
    data_format: Option<String>,
    migrating: Option<bool>,
    members: BTreeMap<String, Member>,
    governor: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Member {
    process: Stage,
    proposal: Option<u64>,
    retained: Option<bool>,
    record: Option<Record>,
    sees: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Down,
    Starting,
    Running,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Record {
    version: String,
    flagged: Option<bool>,
}

fn version(text: &str, listed: &[Version]) -> Result<Version, InputError> {
    if listed.is_empty() {
        return text.parse();
    }
    let release = listed.iter().find(|it| it.name() == Some(text));
    release.cloned().ok_or_else(|| {
        InputError::new(
            format!("{} is not one of the releases", quoted(text)),
            format!(
                "show it by its name in the spec, which lists {}",
                list(listed)
            ),
        )
    })
}

fn optional(text: Option<String>, listed: &[Version]) -> Result<Option<Version>, InputError> {
    text.map(|it| version(&it, listed)).transpose()
}

impl Reply for Observed {
    type Meaning = Observation;

    fn meaning(self, listed: &[Version]) -> Result<Observation, Unusable> {
        let members = self
            .members
            .into_iter()
            .map(|(name, it)| it.meaning(name, listed));
        Ok(Observation {
            cluster_version: optional(self.cluster_version, listed)?,
            pin: optional(self.pin, listed)?,
            floor: optional(self.floor, listed)?,
            data_format: optional(self.data_format, listed)?,
            migrating: self.migrating == Some(true),
            members: members.collect::<Result<_, _>>()?,
            governor: self.governor,
        })
    }
}

impl Member {
    fn meaning(self, name: String, listed: &[Version]) -> Result<ObservedMember, Unusable> {
        if self.retained == Some(false) && self.record.is_some() {
            return Err(Unusable::Wrong(format!(
                "{name} has a `record` but is not `retained`; give records of retained members only"
            )));
        }
        let binary = |it: Record| {
            Ok(Binary::new(
                version(&it.version, listed)?,
                it.flagged == Some(true),
            ))
        };
        let record: Result<_, InputError> = self.record.map(binary).transpose();
        Ok(ObservedMember {
            name,
            process: match self.process {
                Stage::Down => Process::Down,
                Stage::Starting => self.proposal.map_or(Process::Starting, Process::Proposed),
                Stage::Running => Process::Running,
            },
            retained: self.retained == Some(true),
            record: record?,
            sees: optional(self.sees, listed)?,
        })
    }
}
