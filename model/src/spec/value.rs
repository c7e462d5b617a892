//! The kinds of value that a key takes: how each is read, and how it is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use strum::VariantArray;

use super::entry::Entry;
use super::{MAX_RELEASES, Spec, Wake};
use crate::base::error::InputError;
use crate::base::text::{list, quoted};
use crate::base::version::{Series, Version};

pub(super) const ALWAYS: &str = "always";

/// What a key is set to, in words.
#[derive(PartialEq, Eq)]
pub(crate) enum Value {
    Count(usize),
    Switch(bool),
    /// What is chosen, and all that could be.
    Choice(String, Vec<String>),
    Releases(Vec<String>),
    /// One of the releases, and whether someone chose it.
    Release(String, bool),
    /// Some of the releases' series.
    Series(Vec<String>),
    Bridges(BTreeSet<(Series, Series)>),
    /// Some events, or `None` for [`ALWAYS`]; and all that there are.
    Events(Option<Vec<String>>, Vec<String>),
}

impl Value {
    /// With no quotes or brackets, as it is typed into a form. Empty if it is left to be derived.
    pub(crate) fn plain(&self) -> String {
        match self {
            Self::Count(_) | Self::Switch(_) => self.toml(),
            Self::Choice(chosen, _) | Self::Release(chosen, true) => chosen.clone(),
            Self::Release(_, false) => String::new(),
            Self::Releases(items) | Self::Series(items) | Self::Events(Some(items), _) => {
                items.join(", ")
            }
            Self::Events(None, _) => ALWAYS.to_owned(),
            Self::Bridges(bridges) => {
                words(bridges.iter().map(|(from, to)| format!("{from} to {to}"))).join(", ")
            }
        }
    }

    pub(super) fn toml(&self) -> String {
        let bridge = |(from, to): &_| format!(r#"{{ from = "{from}", to = "{to}" }}"#);
        let items = match self {
            Self::Count(count) => return count.to_string(),
            Self::Switch(on) => return on.to_string(),
            Self::Choice(word, _) | Self::Release(word, _) => return format!("\"{word}\""),
            Self::Events(None, _) => return format!("\"{ALWAYS}\""),
            Self::Releases(items) | Self::Series(items) | Self::Events(Some(items), _) => {
                words(items.iter().map(|item| format!("\"{item}\"")))
            }
            Self::Bridges(bridges) => words(bridges.iter().map(bridge)),
        };
        format!("[{}]", items.join(", "))
    }

    /// Whether it follows from other keys, because nobody set it.
    pub(crate) fn is_derived(&self) -> bool {
        matches!(self, Self::Release(_, false))
    }
}

fn words(items: impl IntoIterator<Item: Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// The type of a key's field.
pub(super) trait KeyValue: Sized {
    /// `spec` has the keys above this one in the table, and the profile's values for the rest.
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError>;

    fn value(&self) -> Value;
}

impl KeyValue for usize {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.count()
    }

    fn value(&self) -> Value {
        Value::Count(*self)
    }
}

impl KeyValue for bool {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.boolean()
    }

    fn value(&self) -> Value {
        Value::Switch(*self)
    }
}

/// One of a few names.
pub(super) trait Choice: Copy + Display + VariantArray {}

impl<T: Choice> KeyValue for T {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.choice(T::VARIANTS)
    }

    fn value(&self) -> Value {
        Value::Choice(self.to_string(), words(T::VARIANTS))
    }
}

/// The releases: ascending, distinct and never empty.
impl KeyValue for Vec<Version> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let items = entry.items()?;
        if !(1..=MAX_RELEASES).contains(&items.len()) {
            return Err(entry.error(
                format!("there are {} releases", items.len()),
                format!(
                    "list from 1 to {MAX_RELEASES}; three series are enough to show most faults"
                ),
            ));
        }
        let mut releases = BTreeMap::new();
        for item in items {
            if let Some(first) = releases.insert(item.version::<Version>()?, item.spelling()) {
                let [first, second] = [first, item.spelling()].map(quoted);
                return Err(item.error(
                    format!("{first} and {second} are one version"),
                    "keep one of them: only major, minor and patch are compared",
                ));
            }
        }
        spec.set_releases(releases.into_keys().collect());
        Ok(spec.releases.clone())
    }

    fn value(&self) -> Value {
        Value::Releases(words(self))
    }
}

/// How a value came about. That makes no difference to the protocol, so any two are equal.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) struct Provenance(pub(super) bool);

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The first cluster version, which is one of the releases.
#[derive(Clone, Debug, Eq)]
pub(crate) struct Bootstrap {
    pub(crate) version: Version,
    /// If not, it is the lowest release, and follows an edit of the releases.
    pub(super) is_chosen: bool,
}

impl Bootstrap {
    pub(super) fn lowest(version: Version) -> Self {
        let is_chosen = false;
        Self { version, is_chosen }
    }
}

/// How it came about makes no difference to the protocol.
impl PartialEq for Bootstrap {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version
    }
}

impl KeyValue for Bootstrap {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let wanted: Version = entry.version()?;
        let Some(version) = spec.releases.iter().find(|it| **it == wanted).cloned() else {
            return Err(entry.error(
                format!("bootstrap {wanted} is not one of the releases"),
                format!(
                    "choose from {}, or leave it out for the lowest",
                    list(&spec.releases)
                ),
            ));
        };
        let is_chosen = true;
        Ok(Self { version, is_chosen })
    }

    fn value(&self) -> Value {
        Value::Release(self.version.to_string(), self.is_chosen)
    }
}

/// The bridges. Each goes from a lower series to a higher one.
impl KeyValue for BTreeSet<(Series, Series)> {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.items()?.iter().map(read_bridge).collect()
    }

    fn value(&self) -> Value {
        Value::Bridges(self.clone())
    }
}

fn read_bridge(entry: &Entry) -> Result<(Series, Series), InputError> {
    const EXAMPLE: &str = r#"{ from = "25.5", to = "26.0" }"#;
    let mut ends = BTreeMap::new();
    for end in entry.table(EXAMPLE)? {
        let key = end.key_among("bridge key", &["from", "to"])?;
        ends.insert(key, end.version::<Series>()?);
    }
    match (ends.get("from"), ends.get("to")) {
        (Some(&from), Some(&to)) if from < to => Ok((from, to)),
        (Some(from), Some(to)) => Err(entry.error(
            format!("the bridge from {from} to {to} does not go forwards"),
            "`from` is the older series and `to` the newer, even for a downgrade",
        )),
        _ => Err(entry.error("a bridge needs `from` and `to`", format!("write {EXAMPLE}"))),
    }
}

/// Some of the releases' series.
impl KeyValue for BTreeSet<Series> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let read = |item: &Entry| match item.version()? {
            series if spec.has_release_of(series) => Ok(series),
            series => Err(item.error(
                format!(
                    "no release is of series {series}, which `{}` names",
                    item.key()
                ),
                format!(
                    "take it out there, or add one to `releases`, which has {}",
                    list(&spec.releases)
                ),
            )),
        };
        entry.items()?.iter().map(read).collect()
    }

    fn value(&self) -> Value {
        Value::Series(words(self))
    }
}

/// When the governor looks for a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wakes {
    Always,
    /// Once after each of these events. It is indexed by [`Wake`].
    On([bool; Wake::VARIANTS.len()]),
}

impl Wakes {
    #[inline]
    pub(crate) fn lists(self, event: Wake) -> bool {
        matches!(self, Self::On(listed) if listed[event as usize])
    }
}

impl KeyValue for Wakes {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        let Ok(items) = entry.items() else {
            let help = format!(r#"write "{ALWAYS}", or a list such as ["register", "expel"]"#);
            let always = entry.choice(&[ALWAYS]).map(|_| Self::Always);
            return always.map_err(|error| entry.error(error.message(), help));
        };
        let mut listed = [false; Wake::VARIANTS.len()];
        for item in items {
            listed[item.choice(Wake::VARIANTS)? as usize] = true;
        }
        Ok(Self::On(listed))
    }

    fn value(&self) -> Value {
        let listed = Wake::VARIANTS.iter().filter(|&&it| self.lists(it));
        Value::Events(
            (*self != Self::Always).then(|| words(listed)),
            words(Wake::VARIANTS),
        )
    }
}
