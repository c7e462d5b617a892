//! A spec as pairs of plain words, for links and forms.
//!
//! Pairs are read by writing them out as a file, so that one reader decides what is valid.

use super::settings::{Setting, Value};
use super::{Profile, Spec};
use crate::error::InputError;
use crate::names::{list, pick};
use crate::property::Property;

const PROFILE: &str = "profile";

impl Spec {
    /// The profile, then each key that differs from it.
    pub(crate) fn to_pairs(&self) -> Vec<(String, String)> {
        let mut base = self.profile.spec();
        let spelt = |spec: &Self| list(&spec.releases);
        let has_own_releases = spelt(self) != spelt(&base);
        if has_own_releases {
            // They change what the other keys inherit.
            base.set_releases(self.releases.clone());
        }
        let mut pairs = vec![(PROFILE.to_owned(), self.profile.to_string())];
        for (own, inherited) in self.settings().iter().zip(base.settings()) {
            let value = own.value.plain();
            if value != inherited.value.plain() || (own.key == "releases" && has_own_releases) {
                pairs.push((own.key.to_owned(), value));
            }
        }
        let expected = self.expect.iter();
        pairs.extend(expected.map(|(name, verdict)| (name.to_string(), verdict.to_string())));
        pairs
    }

    /// "picodata-24, with members=2"
    pub(crate) fn describe_origin(&self) -> String {
        let is_expectation = |key: &str| key.parse::<Property>().is_ok();
        let pairs = self
            .to_pairs()
            .into_iter()
            .skip(1)
            .filter(|it| !is_expectation(&it.0));
        match list(pairs.map(|(key, value)| format!("{key}={value}"))).as_str() {
            "" => self.profile.to_string(),
            overrides => format!("{}, with {overrides}", self.profile),
        }
    }

    pub(crate) fn from_pairs(pairs: &[(String, String)]) -> Result<Self, InputError> {
        let settings = Self::reference().settings();
        let mut keys = vec![PROFILE];
        keys.extend(settings.iter().map(|it| it.key));
        keys.extend(Property::ALL.iter().map(|it| it.name()));
        let mut lines = Vec::new();
        for (key, value) in pairs {
            let key = pick(key, "key", &keys)?;
            lines.push(match settings.iter().find(|it| it.key == key) {
                Some(it) => format!("{}.{key} = {}", it.section, as_toml(value, it)?),
                None if key == PROFILE => format!("{key} = {}", quoted(value)),
                None => format!("expect.{key} = {}", quoted(value)),
            });
        }
        lines.join("\n").parse()
    }

    /// This spec with one key set. Another profile keeps only the size, and the same one nothing.
    pub(crate) fn with(&self, key: &str, value: &str) -> Result<Self, InputError> {
        if key == PROFILE {
            return match value.parse::<Profile>()? {
                same if same == self.profile => Ok(same.spec()),
                other => other.spec().resized(self.members, self.spares),
            };
        }
        let without = |dropped: &[&str]| {
            let mut pairs = self.to_pairs();
            // New releases would otherwise move the bootstrap to the lowest of them.
            pairs.retain(|(it, _)| it != "bootstrap");
            pairs.push(("bootstrap".to_owned(), self.bootstrap.to_string()));
            pairs.retain(|(it, _)| it != key && !dropped.contains(&it.as_str()));
            pairs.push((key.to_owned(), value.to_owned()));
            Self::from_pairs(&pairs)
        };
        // These name releases, and would otherwise forbid the removal of those.
        const FLAG: &str = "next-cluster-version-compatible";
        let mut spec = without(&[]);
        if key == "releases" {
            for dropped in [&["bootstrap"][..], &[FLAG], &["bootstrap", FLAG]] {
                spec = spec.or_else(|_| without(dropped));
            }
        }
        spec
    }
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.trim()).to_string()
}

/// `text` as a value for `setting`.
fn as_toml(text: &str, setting: &Setting) -> Result<String, InputError> {
    let items = |separators: &'static [char]| {
        let items = text.split(separators).map(str::trim);
        items.filter(|item| !item.is_empty())
    };
    let bridge = |item: &str| match item.split_once(" to ") {
        Some((from, to)) => Ok(format!(
            "{{ from = {}, to = {} }}",
            quoted(from),
            quoted(to)
        )),
        None => Err(InputError::new(
            format!("`{item}` is not a bridge"),
            "write two series, such as 25.5 to 26.0",
        )),
    };
    let items: Vec<String> = match (&setting.value, text.trim().parse::<u64>()) {
        (Value::Count(_), Ok(count)) => return Ok(count.to_string()),
        (Value::Count(_), Err(_)) => {
            let message = format!("`{}` takes a count", setting.key);
            return Err(InputError::new(
                message,
                "write a small whole number, 0 or more",
            ));
        }
        (Value::Switch(_), _) if matches!(text, "true" | "false") => return Ok(text.to_owned()),
        (Value::List(_), _) => items(&[',', ' ']).map(quoted).collect(),
        (Value::Bridges(_), _) => items(&[',']).map(bridge).collect::<Result<_, _>>()?,
        _ => return Ok(quoted(text)),
    };
    Ok(format!("[{}]", items.join(", ")))
}
