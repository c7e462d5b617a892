//! The kinds of value that a key takes, other than releases: how each is read, and shown.

use std::fmt::Display;

use strum::VariantArray;

use super::entry::Entry;
use super::value::{ALWAYS, SAME, Value, words};
use super::{MAX_SLOTS, Spec, Wake};
use crate::base::error::InputError;
use crate::base::text::{is_not_text, quoted};

/// The type of a key's field.
pub(super) trait KeyValue: Sized {
    /// `spec` has the keys above this one in the table, and the profile's values for the rest.
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError>;

    fn value(&self, spec: &Spec) -> Value;
}

impl KeyValue for usize {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.count()
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Count(*self)
    }
}

impl KeyValue for bool {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.boolean()
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Switch(*self)
    }
}

/// A word for a member, or none.
impl KeyValue for String {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        match entry.text()?.trim() {
            "" => Ok(Self::new()),
            word => (member_name(word).map(str::to_owned)).map_err(|it| it.at(entry.span())),
        }
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Text(self.clone())
    }
}

/// The names of members.
impl KeyValue for Vec<String> {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        let mut names = Self::new();
        for item in entry.items()? {
            let name = member_name(item.text()?).map_err(|it| it.at(item.span()))?;
            if names.iter().any(|it| it == name) || names.len() == MAX_SLOTS {
                let help = format!("give up to {MAX_SLOTS} names, each once");
                let fault = match names.len() {
                    MAX_SLOTS => "is past the limit on names",
                    _ => "is named twice",
                };
                return Err(item.error(format!("{} {fault}", quoted(name)), help));
            }
            names.push(name.to_owned());
        }
        Ok(names)
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Names(self.clone())
    }
}

/// `text` without its surrounding spaces, if it can name a member.
pub(crate) fn member_name(text: &str) -> Result<&str, InputError> {
    /// As much as a host's name may have.
    const MOST_CHARACTERS: usize = 253;
    let name = text.trim();
    if (1..=MOST_CHARACTERS).contains(&name.chars().count()) && !name.contains(is_not_text) {
        return Ok(name);
    }
    Err(InputError::new(
        format!("{} cannot name a member", quoted(name)),
        format!("use from 1 to {MOST_CHARACTERS} visible characters, on one line"),
    ))
}

/// One of a few names.
pub(super) trait Choice: Copy + Display + VariantArray {}

impl<T: Choice> KeyValue for T {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        entry.choice(T::VARIANTS)
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Choice(self.to_string(), words(T::VARIANTS))
    }
}

/// A choice for the workers, or `None` for the voters' own.
impl<T: Choice> KeyValue for Option<T> {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        let same = entry.choice(&[SAME]).map(|_| None);
        same.or_else(|_| entry.choice(T::VARIANTS).map(Some))
    }

    fn value(&self, _: &Spec) -> Value {
        let chosen = self.map_or(SAME.to_owned(), |it| it.to_string());
        Value::Choice(chosen, [words([SAME]), words(T::VARIANTS)].concat())
    }
}

/// How far behind the cluster version a worker may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum Lag {
    #[strum(to_string = "{0}")]
    Series(usize),
    #[strum(to_string = "any")]
    Any,
}

impl KeyValue for Lag {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        let lag = (entry.count().map(Self::Series)).or_else(|_| entry.choice(&[Self::Any]));
        lag.map_err(|_| {
            entry.error(
                "`lag` takes a count of series from 0 up, or \"any\"",
                "write how far behind the cluster version a worker may be, such as lag = 1",
            )
        })
    }

    fn value(&self, _: &Spec) -> Value {
        ordered_choice(*self, (0..=3).map(Self::Series).chain([Self::Any]))
    }
}

/// `own`, on offer in its place among the `usual` ones.
fn ordered_choice<T: Copy + Display + Ord>(own: T, usual: impl Iterator<Item = T>) -> Value {
    let offered = std::collections::BTreeSet::from_iter(usual.chain([own]));
    Value::Choice(own.to_string(), words(offered))
}

/// Whether the cluster version can fall to an earlier series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, VariantArray)]
pub(crate) enum Lowers {
    #[strum(to_string = "true")]
    Always,
    #[strum(to_string = "false")]
    Never,
    #[strum(to_string = "pinned")]
    Pinned,
}

impl KeyValue for Lowers {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        const HELP: &str = r#"write true or false without quotes, or "pinned""#;
        match entry.boolean() {
            Ok(true) => Ok(Self::Always),
            Ok(false) => Ok(Self::Never),
            Err(_) => (entry.choice(&[Self::Pinned]))
                .map_err(|_| entry.error("`lowers` takes a boolean, or \"pinned\"", HELP)),
        }
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Choice(self.to_string(), words(Self::VARIANTS))
    }
}

/// How far ahead of the cluster version a binary may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum Window {
    /// At least 1.
    #[strum(to_string = "{0}")]
    Series(usize),
    #[strum(to_string = "any")]
    Any,
}

impl KeyValue for Window {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        match (entry.count(), entry.choice(&[Self::Any])) {
            (Ok(count @ 1..), _) => Ok(Self::Series(count)),
            (_, Ok(any)) => Ok(any),
            _ => Err(entry.error(
                "`window` takes a count of series from 1 up, or \"any\"",
                "write how far ahead of the cluster version a binary may be, such as window = 2",
            )),
        }
    }

    fn value(&self, _: &Spec) -> Value {
        ordered_choice(*self, (1..=4).map(Self::Series).chain([Self::Any]))
    }
}

/// What an operator may pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Pins {
    #[strum(to_string = "false")]
    Never,
    Hold,
    Lower,
    #[strum(to_string = "true")]
    Both,
}

impl Pins {
    /// Whether a pin may be at the cluster version.
    pub(crate) fn may_hold(self) -> bool {
        matches!(self, Self::Hold | Self::Both)
    }

    /// Whether a pin may be of a series that the cluster's follows.
    pub(crate) fn may_lower(self) -> bool {
        matches!(self, Self::Lower | Self::Both)
    }
}

impl KeyValue for Pins {
    fn read(entry: &Entry, _: &mut Spec) -> Result<Self, InputError> {
        const HELP: &str = r#"write true or false without quotes, or "hold" or "lower""#;
        match entry.boolean() {
            Ok(true) => Ok(Self::Both),
            Ok(false) => Ok(Self::Never),
            Err(_) => (entry.choice(&[Self::Hold, Self::Lower]))
                .map_err(|_| entry.error("`pins` takes a boolean, or a kind of pin", HELP)),
        }
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Choice(self.to_string(), words(Self::VARIANTS))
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

    fn value(&self, _: &Spec) -> Value {
        let listed = Wake::VARIANTS.iter().filter(|&&it| self.lists(it));
        Value::Events(
            (*self != Self::Always).then(|| words(listed)),
            words(Wake::VARIANTS),
        )
    }
}
