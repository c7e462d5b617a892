//! Typed reads of TOML values, with errors that point at the value.

use std::fmt::Display;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::error::InputError;
use crate::base::names::{normalise, pick};
use crate::base::text::{quoted, shortened};
use crate::base::version::OR_LISTED;

/// A value in a file, and the key it was given for.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    key: &'a Spanned<std::borrow::Cow<'a, str>>,
    value: &'a Spanned<DeValue<'a>>,
}

/// A table's entries. Two spellings of one key are refused, so that neither silently wins.
pub(super) fn entries<'a>(table: &'a DeTable<'a>) -> Result<Vec<Entry<'a>>, InputError> {
    let mut entries: Vec<Entry> = table
        .iter()
        .map(|(key, value)| Entry { key, value })
        .collect();
    entries.sort_by_key(|entry| entry.key.span().start);
    let mut seen = std::collections::BTreeSet::new();
    match entries.iter().find(|entry| !seen.insert(entry.key())) {
        Some(twin) => {
            let message = format!("{} is set twice", quoted(&twin.key()));
            Err(InputError::new(message, "keep one of them").at(twin.key_span()))
        }
        None => Ok(entries),
    }
}

impl<'a> Entry<'a> {
    pub(super) fn key(&self) -> String {
        normalise(self.key.get_ref())
    }

    pub(super) fn key_span(&self) -> Range<usize> {
        self.key.span()
    }

    /// The option that this entry's key names.
    pub(super) fn key_among<T: Copy + Display>(
        &self,
        what: &str,
        options: &[T],
    ) -> Result<T, InputError> {
        pick(self.key.get_ref(), what, options).map_err(|error| error.at(self.key_span()))
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.value.span()
    }

    pub(super) fn error(&self, message: impl Into<String>, help: impl Into<String>) -> InputError {
        InputError::new(message, help).at(self.span())
    }

    fn expected(&self, what: &str, help: impl Into<String>) -> InputError {
        let found = self.value.get_ref().type_str();
        let message = format!("`{}` takes {what}, not this {found}", self.key());
        self.error(message, help)
    }

    pub(super) fn table(&self, example: &str) -> Result<Vec<Entry<'a>>, InputError> {
        match self.value.get_ref() {
            DeValue::Table(table) => entries(table),
            _ => Err(self.expected("a table", format!("write {example}"))),
        }
    }

    pub(super) fn items(&self) -> Result<Vec<Entry<'a>>, InputError> {
        match self.value.get_ref() {
            DeValue::Array(items) => {
                Ok(items.iter().map(|value| Self { value, ..*self }).collect())
            }
            _ => Err(self.expected("a list", "put it in square brackets")),
        }
    }

    pub(super) fn boolean(&self) -> Result<bool, InputError> {
        let value = self.value.get_ref().as_bool();
        value.ok_or_else(|| self.expected("a boolean", "write true or false, without quotes"))
    }

    pub(super) fn count(&self) -> Result<usize, InputError> {
        const HELP: &str = "write a small whole number, 0 or more, without quotes";
        match self.value.get_ref() {
            DeValue::Integer(number) => usize::from_str_radix(number.as_str(), number.radix())
                .map_err(|_| self.error(format!("`{}` is out of range", self.key()), HELP)),
            _ => Err(self.expected("a count", HELP)),
        }
    }

    pub(super) fn choice<T: Copy + Display>(&self, options: &[T]) -> Result<T, InputError> {
        match self.value.get_ref() {
            DeValue::String(word) => pick(word, &format!("{} value", self.key()), options)
                .map_err(|error| error.at(self.span())),
            _ => {
                let names: Vec<_> = options.iter().map(|name| format!("\"{name}\"")).collect();
                Err(self.expected("a name", format!("choose from {}", names.join(", "))))
            }
        }
    }

    pub(super) fn text(&self) -> Result<&'a str, InputError> {
        let text = self.value.get_ref().as_str();
        text.ok_or_else(|| self.expected("quoted names", "put each in quotes"))
    }

    /// What `read` makes of the name of a release or a series.
    pub(super) fn release<T>(
        &self,
        read: impl FnOnce(&'a str) -> Result<T, InputError>,
    ) -> Result<T, InputError> {
        match self.value.get_ref() {
            DeValue::String(text) => read(text).map_err(|error| error.at(self.span())),
            DeValue::Integer(level) => {
                let help = format!("quote it: \"{}\"; {OR_LISTED}", shortened(level.as_str()));
                Err(self.expected("a quoted version", help))
            }
            DeValue::Float(number) => {
                let number = shortened(number.as_str());
                Err(self.error(
                    format!("without quotes {number} is a number, and numbers lose a final zero"),
                    format!("quote it: \"{number}\""),
                ))
            }
            _ => Err(self.expected("a quoted version", "write it like \"3.5\"")),
        }
    }
}
