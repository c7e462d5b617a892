//! What a key is set to, as a file and as a form write it.

use std::fmt::Display;

pub(crate) const ALWAYS: &str = "always";
pub(crate) const SAME: &str = "same";

/// What a key is set to, in words.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Value {
    Count(usize),
    Switch(bool),
    /// What is chosen, and what is on offer.
    Choice(String, Vec<String>),
    Text(String),
    Names(Vec<String>),
    /// Entries of several words each.
    Lines(Vec<String>),
    Releases(Vec<String>),
    /// One of the releases, and whether someone chose it.
    Release(String, bool),
    /// Some of the releases' series.
    Series(Vec<String>),
    Bridges(Vec<(String, String)>),
    /// Some events, or `None` for [`ALWAYS`]; and all that there are.
    Events(Option<Vec<String>>, Vec<String>),
}

impl Value {
    /// As it is typed into a form: with no quotes or brackets, unless a name would be misread
    /// without them. Empty if it is left to be derived.
    pub(crate) fn plain(&self) -> String {
        let is_word = |name: &String| !name.contains([',', ' ', '[']);
        match self {
            Self::Choice(chosen, _) | Self::Release(chosen, true) | Self::Text(chosen) => {
                chosen.clone()
            }
            Self::Release(_, false) => String::new(),
            Self::Events(None, _) => ALWAYS.to_owned(),
            Self::Names(items)
            | Self::Releases(items)
            | Self::Series(items)
            | Self::Events(Some(items), _)
                if items.iter().all(is_word) =>
            {
                items.join(", ")
            }
            Self::Lines(items) if !items.iter().any(|it| it.contains([',', '['])) => {
                items.join(", ")
            }
            Self::Bridges(bridges) if bridges.iter().all(|it| is_word(&it.0) && is_word(&it.1)) => {
                words(bridges.iter().map(|(from, to)| format!("{from} to {to}"))).join(", ")
            }
            _ => self.toml(),
        }
    }

    pub(crate) fn toml(&self) -> String {
        let bridge = |(from, to): &(String, String)| bridge(from, to);
        let items = match self {
            Self::Count(count) => return count.to_string(),
            Self::Switch(on) => return on.to_string(),
            Self::Choice(word, _) if is_literal(word) => return word.clone(),
            Self::Choice(word, _) | Self::Release(word, _) | Self::Text(word) => {
                return string(word);
            }
            Self::Events(None, _) => return string(ALWAYS),
            Self::Names(items)
            | Self::Lines(items)
            | Self::Releases(items)
            | Self::Series(items)
            | Self::Events(Some(items), _) => words(items.iter().map(|item| string(item))),
            Self::Bridges(bridges) => words(bridges.iter().map(bridge)),
        };
        format!("[{}]", items.join(", "))
    }

    /// What a switch might be changed to. A governor may only be woken more.
    #[cfg(feature = "cli")]
    pub(crate) fn alternatives(&self) -> Vec<Self> {
        match self {
            Self::Switch(on) => vec![Self::Switch(!on)],
            Self::Choice(chosen, offered) => {
                let others = offered.iter().filter(|it| *it != chosen && *it != SAME);
                others
                    .map(|it| Self::Choice(it.clone(), offered.clone()))
                    .collect()
            }
            Self::Events(Some(listed), all) => {
                let with = |more| {
                    all.iter()
                        .filter(|it| listed.contains(it) || *it == more)
                        .cloned()
                        .collect()
                };
                let longer = all
                    .iter()
                    .filter(|it| !listed.contains(it))
                    .map(|it| Some(with(it)));
                longer
                    .chain([None])
                    .map(|it| Self::Events(it, all.clone()))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether it follows from other keys, because nobody set it.
    pub(crate) fn is_derived(&self) -> bool {
        matches!(self, Self::Release(_, false))
    }
}

/// Whether TOML writes this choice without quotes.
pub(super) fn is_literal(word: &str) -> bool {
    word.parse::<bool>().is_ok() || word.parse::<u64>().is_ok()
}

/// A JSON string is a TOML string too.
pub(crate) fn string(text: &str) -> String {
    serde_json::Value::from(text.trim()).to_string()
}

/// `{ from = "25.5", to = "26.0" }`
pub(crate) fn bridge(from: &str, to: &str) -> String {
    format!("{{ from = {}, to = {} }}", string(from), string(to))
}

pub(super) fn words(items: impl IntoIterator<Item: Display>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
