//! One line of a history: as it is written, and as it is kept.

use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_with::{As, Map, Same};
use strum::VariantArray;

use crate::base::error::InputError;
use crate::base::names::pick;
use crate::base::text::{list, quoted, shortened};
use crate::base::version::Version;
use crate::spec::{Spec, member_name};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Kind {
    Begin,
    Started,
    Serving,
    Refused,
    Stopped,
    Expelled,
    Pin,
    Unpin,
    ClusterVersion,
}

impl Kind {
    /// Whether it names a process's binary, and so implies that the member's earlier process ended.
    pub(super) fn has_binary(self) -> bool {
        matches!(self, Self::Started | Self::Serving | Self::Refused)
    }

    pub(super) fn has_member(self) -> bool {
        self.has_binary() || matches!(self, Self::Stopped | Self::Expelled)
    }

    pub(super) fn has_version(self) -> bool {
        self.has_binary() || matches!(self, Self::Begin | Self::Pin | Self::ClusterVersion)
    }
}

/// A version, by its place among the history's, and the flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Build {
    pub(super) version: u32,
    pub(super) flagged: bool,
}

/// What a line says, wherever it stands.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Fact {
    pub(super) kind: Kind,
    pub(super) build: Option<Build>,
    /// Whether it is the first about a member that takes over another's slot.
    pub(super) is_newcomer: bool,
}

/// The next line about a slot's process.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Next {
    pub(super) fact: Fact,
    pub(super) is_after_expel: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Line {
    pub(super) number: u32,
    pub(super) fact: Fact,
    /// In microseconds.
    pub(super) time: Option<i64>,
    /// By its place among the history's names.
    pub(super) member: Option<u32>,
    pub(super) slot: Option<u8>,
    /// Whether the process, member or pin that it ends may have ended already, by what earlier lines say.
    pub(super) may_repeat: bool,
    /// Whether the member's next process follows with no `stopped`, so that this one may have crashed at
    /// any time. Only the monitor fills it in.
    pub(super) is_replaced: bool,
    pub(super) next: Option<Next>,
}

impl Line {
    /// Whether it says of the cluster just what `first` does, and no sooner.
    pub(super) fn is_copy_of(&self, first: &Self) -> bool {
        let gist = |it: &Self| (it.member, it.fact.kind, it.fact.build, it.may_repeat);
        self.member.is_none() && gist(self) == gist(first) && first.time <= self.time
    }
}

/// A binary as a line names it: its version, and the flag.
pub(super) type Named = (Version, bool);

/// The fields that mean something. Any other is ignored.
#[derive(Deserialize)]
pub(super) struct Fields {
    event: Option<Value>,
    member: Option<Value>,
    members: Option<Box<RawValue>>,
    version: Option<Value>,
    flagged: Option<Value>,
    time: Option<Value>,
}

const EXAMPLE: &str = r#"{"event": "serving", "member": "db-2", "version": "24.8.1"}"#;

fn text<'a>(value: Option<&'a Value>, field: &str) -> Result<&'a str, InputError> {
    match value {
        Some(Value::String(text)) => Ok(text),
        Some(other) => Err(InputError::new(
            format!(
                "`{field}` is {}, which is not a string",
                shortened(&other.to_string())
            ),
            "put it in double quotes",
        )),
        None => Err(InputError::new(
            format!("there is no `{field}`"),
            format!("add it, as in {EXAMPLE}"),
        )),
    }
}

fn binary(
    design: &Spec,
    version: Option<&Value>,
    flagged: Option<&Value>,
) -> Result<Named, InputError> {
    let flagged = flagged.filter(|it| !it.is_null());
    let flagged = flagged.map_or(Some(false), Value::as_bool);
    let flagged = flagged.ok_or_else(|| {
        InputError::new(
            "`flagged` is not a boolean",
            "write true or false, without quotes",
        )
    })?;
    let version = design.version_named(text(version, "version")?);
    let version = version.map_err(|it| match design.lists_releases() {
        true => InputError::new(
            it.message(),
            format!("this spec lists its releases, so give it yours, lowest first, as in --set releases=A,B,C. It has {}", list(&design.releases)),
        ),
        false => it,
    })?;
    Ok((version, flagged))
}

impl Fields {
    pub(super) fn parse(line: &[u8]) -> Result<Self, InputError> {
        let help = format!("write one JSON object on each line, such as {EXAMPLE}");
        if !line.starts_with(b"{") {
            return Err(InputError::new("this is not a JSON object", help));
        }
        serde_json::from_slice(line).map_err(|error| {
            let cause = error
                .to_string()
                .replace(" at line 1 column ", " at column ");
            InputError::new(
                format!("this is not valid JSON: {}", shortened(&cause)),
                help,
            )
        })
    }

    pub(super) fn kind(&self) -> Result<Kind, InputError> {
        pick(text(self.event.as_ref(), "event")?, "event", Kind::VARIANTS)
    }

    pub(super) fn member(&self) -> Result<&str, InputError> {
        member_name(text(self.member.as_ref(), "member")?)
    }

    /// Its version, and whether that is a flagged binary's.
    pub(super) fn binary(&self, design: &Spec) -> Result<Named, InputError> {
        let flagged = self
            .flagged
            .as_ref()
            .filter(|_| self.kind().is_ok_and(Kind::has_binary));
        binary(design, self.version.as_ref(), flagged)
    }

    pub(super) fn founders(&self, design: &Spec) -> Result<Vec<(String, Named)>, InputError> {
        // As pairs, since a map would drop all but the last of a repeated name.
        let members: Option<Vec<(String, Value)>> = self
            .members
            .as_deref()
            .and_then(|it| As::<Map<Same, Same>>::deserialize(it).ok());
        let members = members.filter(|it| !it.is_empty());
        let help = r#"name each with its version, as in "members": {"db-1": "24.7.1"}"#;
        let members =
            members.ok_or_else(|| InputError::new("`begin` needs an object of `members`", help))?;
        let mut founders = Vec::new();
        for (name, it) in members {
            founders.push((
                member_name(&name)?.to_owned(),
                binary(design, it.get("version").or(Some(&it)), it.get("flagged"))?,
            ));
        }
        Ok(founders)
    }

    pub(super) fn time(&self) -> Result<Option<i64>, InputError> {
        let read = |value: &Value| {
            let time = value
                .as_str()
                .and_then(|it| it.trim().parse::<DateTime<FixedOffset>>().ok());
            time.map(|it| it.timestamp_micros()).ok_or_else(|| {
                InputError::new(
                    format!("{} is not a time", quoted(&value.to_string())),
                    r#"write it with its zone, as in "2026-03-01T10:00:02.5Z" or "2026-03-01T12:00:02+02:00""#,
                )
            })
        };
        self.time.as_ref().map(read).transpose()
    }
}
