//! One line of a history, as it is written.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_with::{As, BorrowCow, Map, Same};
use strum::VariantArray;

use super::{Kind, Micros};
use crate::base::error::InputError;
use crate::base::names::pick;
use crate::base::text::{list, quoted, shortened};
use crate::base::version::Version;
use crate::spec::{Role, Spec, member_name};

const EXAMPLE: &str = r#"{"event": "serving", "member": "db-2", "version": "24.8.1"}"#;
const TIME_KEYS: [&str; 4] = ["time", "timestamp", "ts", "@timestamp"];

/// A binary as a line names it: its version, and the flag.
pub(super) type Named = (Version, bool);

/// A JSON object, as pairs, since a map would drop all but the last of a repeated key.
#[derive(Deserialize)]
pub(super) struct Fields<'a>(
    #[serde(borrow, with = "As::<Map<BorrowCow, Same>>")]
    pub(super)  Vec<(Cow<'a, str>, &'a RawValue)>,
);

pub(super) fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
}

/// A time with its zone, or the seconds since the epoch, or some thousandth part of those.
pub(super) fn instant(text: &str) -> Option<DateTime<FixedOffset>> {
    /// No count of seconds is this high before the year 5000, nor of milliseconds this low after 1973.
    const MOST_SECONDS: f64 = 1e11;
    let Ok(count) = text.parse::<f64>() else {
        return text.trim().replace(',', ".").parse().ok();
    };
    let per_second = [1.0, 1e3, 1e6, 1e9]
        .into_iter()
        .find(|it| count.abs() / it < MOST_SECONDS)?;
    DateTime::from_timestamp_micros((count * (1e6 / per_second)).round() as i64).map(Into::into)
}

/// A string's text, or a number's.
pub(super) fn spelling(value: &RawValue) -> String {
    string(value).unwrap_or_else(|| value.get().to_owned())
}

fn text(value: Option<&RawValue>, key: &str) -> Result<String, InputError> {
    let value = value.ok_or_else(|| {
        InputError::new(
            format!("there is no `{key}`"),
            format!("add it, as in {EXAMPLE}"),
        )
    })?;
    string(value).ok_or_else(|| {
        let value = shortened(value.get());
        InputError::new(
            format!("`{key}` is {value}, which is not a string"),
            "put it in double quotes",
        )
    })
}

fn version(design: &Spec, value: Option<&RawValue>) -> Result<Version, InputError> {
    let text = text(value, "version")?;
    design.version_named(&text).or_else(|error| {
        if !design.lists_releases() {
            return Err(error);
        }
        let is_patched = |release: &&Version| {
            let name = release.name().unwrap_or_default();
            let patch = text
                .trim()
                .strip_prefix(name)
                .and_then(|it| it.strip_prefix('.'));
            patch.is_some_and(|it| it.starts_with(|first: char| first.is_ascii_digit()))
        };
        let patched = design.releases.iter().filter(is_patched);
        (patched.max_by_key(|it| it.name().map(str::len)).cloned()).ok_or_else(|| {
            let help = format!(
                "this spec lists its releases, so give it yours, lowest first, as in --set \
                 releases=A,B,C. It has {}",
                list(&design.releases)
            );
            InputError::new(error.message(), help)
        })
    })
}

impl<'a> Fields<'a> {
    pub(super) fn parse(line: &'a [u8]) -> Result<Self, InputError> {
        let help = || format!("write one JSON object on each line, such as {EXAMPLE}");
        if !line.starts_with(b"{") {
            return Err(InputError::new("this is not a JSON object", help()));
        }
        serde_json::from_slice(line).map_err(|error| {
            let cause = error
                .to_string()
                .replace(" at line 1 column ", " at column ");
            let cause = shortened(&cause);
            InputError::new(format!("this is not valid JSON: {cause}"), help())
        })
    }

    /// `key` as it is written here, or else in any letter case. A null is as good as none.
    fn get(&self, key: &str) -> Result<Option<&'a RawValue>, InputError> {
        let is_exact = self.0.iter().any(|it| it.0 == key);
        let is_it = |name: &str| name == key || (!is_exact && name.eq_ignore_ascii_case(key));
        let mut values = self.0.iter().filter(|it| is_it(&it.0)).map(|it| it.1);
        match (values.next(), values.next()) {
            (value, None) => Ok(value.filter(|it| it.get() != "null")),
            _ => Err(InputError::new(
                format!("`{key}` is given twice"),
                "keep one of them",
            )),
        }
    }

    pub(super) fn kind(&self) -> Result<Kind, InputError> {
        pick(&text(self.get("event")?, "event")?, "event", Kind::VARIANTS)
    }

    pub(super) fn name(&self, key: &str) -> Result<String, InputError> {
        let value = self.get(key)?;
        match value.filter(|it| it.get().parse::<f64>().is_ok()) {
            Some(number) => Ok(number.get().to_owned()),
            None => member_name(&text(value, key)?).map(str::to_owned),
        }
    }

    /// By its own name, or by the design's word for it.
    pub(super) fn role(&self, design: &Spec) -> Result<Option<Role>, InputError> {
        let read = |value| {
            let word = text(Some(value), "role")?;
            let is_called = |it: &&Role| {
                design
                    .word_for(**it)
                    .is_some_and(|it| it.eq_ignore_ascii_case(word.trim()))
            };
            (Role::ALL.iter().find(is_called))
                .map_or_else(|| pick(&word, "role", Role::ALL), |it| Ok(*it))
        };
        // A log may have a `role` of its own, such as leader. That says nothing to a design with no workers.
        let role = self.get("role")?.map(read).transpose();
        role.or_else(|error| {
            if design.has(Role::Worker) {
                Err(error)
            } else {
                Ok(None)
            }
        })
    }

    pub(super) fn by(&self) -> Result<Option<String>, InputError> {
        self.get("by")?.map(|_| self.name("by")).transpose()
    }

    pub(super) fn version(&self, design: &Spec) -> Result<Version, InputError> {
        version(design, self.get("version")?)
    }

    pub(super) fn binary(&self, design: &Spec) -> Result<Named, InputError> {
        let flagged = self
            .get("flagged")?
            .map_or(Ok(false), |it| it.get().parse());
        let help = "write true or false, without quotes";
        let flagged = flagged.map_err(|_| InputError::new("`flagged` is not a boolean", help))?;
        Ok((self.version(design)?, flagged))
    }

    pub(super) fn founders(
        &self,
        design: &Spec,
    ) -> Result<Vec<(String, Named, Option<Role>)>, InputError> {
        let object = |value: &'a RawValue| Self::parse(value.get().as_bytes()).ok();
        let members = self.get("members")?.and_then(object);
        let help = r#"name each with its version, as in "members": {"db-1": "24.7.1"}"#;
        let members = (members.filter(|it| !it.0.is_empty()))
            .ok_or_else(|| InputError::new("`begin` needs an object of `members`", help))?;
        let founder = |(name, value): (Cow<str>, _)| {
            let (binary, role) = match object(value) {
                Some(fields) => (fields.binary(design)?, fields.role(design)?),
                None => ((version(design, Some(value))?, false), None),
            };
            Ok((member_name(&name)?.to_owned(), binary, role))
        };
        members.0.into_iter().map(founder).collect()
    }

    pub(super) fn time(&self) -> Result<Option<Micros>, InputError> {
        let value = TIME_KEYS.iter().find_map(|it| self.get(it).transpose());
        let read = |value: &RawValue| {
            let time = instant(&spelling(value)).ok_or_else(|| {
                InputError::new(
                    format!("{} is not a time", quoted(value.get())),
                    r#"write it with its zone, as in "2026-03-01T10:00:02.5Z", or as seconds or milliseconds since the epoch"#,
                )
            });
            Ok(time?.timestamp_micros())
        };
        value.transpose()?.map(read).transpose()
    }
}
