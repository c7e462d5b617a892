//! A spec as pairs of plain words, for links and forms.
//!
//! Pairs are read by writing them out as a file, so that one reader decides what is valid.

use strum::VariantArray;
use toml::de::DeValue;

use super::value::{ALWAYS, Value, bridge, is_literal, string};
use super::{Expectation, KEYS, Key, Profile, Spec};
use crate::base::error::InputError;
use crate::base::names::pick;
use crate::base::property::Property;
use crate::base::text::quoted;

const PROFILE: &str = "profile";

impl Spec {
    /// The profile, then each key that differs from it.
    pub(crate) fn to_pairs(&self) -> Vec<(String, String)> {
        let mut base = self.profile.spec();
        let spelt = |spec: &Self| (spec.numbering, super::value::words(&spec.releases));
        // Giving the releases is also the only way to undo a profile's choice of bootstrap.
        let gives_releases = spelt(self) != spelt(&base)
            || (base.bootstrap.is_chosen.0 && !self.bootstrap.is_chosen.0);
        if gives_releases {
            base.set_releases(self.releases.clone());
        }
        self.pairs(|key| {
            (key.value)(self).plain() != (key.value)(&base).plain()
                || (key.name == "releases" && gives_releases)
        })
    }

    fn pairs(&self, is_wanted: impl Fn(&Key) -> bool) -> Vec<(String, String)> {
        let mut pairs = vec![(PROFILE.to_owned(), self.profile.to_string())];
        let keys = KEYS.iter().filter(|key| is_wanted(key));
        pairs.extend(keys.map(|key| (key.name.to_owned(), (key.value)(self).plain())));
        let expected = self.expect.iter();
        pairs.extend(expected.map(|(name, verdict)| (name.to_string(), verdict.to_string())));
        pairs
    }

    /// The keys that choosing the profile again would undo.
    #[cfg(feature = "cli")]
    pub(crate) fn changes_to_profile(&self) -> Vec<String> {
        let keys = self.to_pairs().into_iter().map(|it| it.0);
        let is_size = |it: &str| it.ends_with("members") || it.ends_with("spares");
        keys.filter(|it| it != PROFILE && !is_size(it)).collect()
    }

    /// "picodata-24, with members=2"
    #[cfg(feature = "cli")]
    pub(crate) fn describe_origin(&self) -> String {
        let is_expectation = |key: &str| key.parse::<Property>().is_ok();
        let pairs = self
            .to_pairs()
            .into_iter()
            .skip(1)
            .filter(|it| !is_expectation(&it.0));
        match crate::base::text::list(pairs.map(|(key, value)| format!("{key}={value}"))).as_str() {
            "" => self.profile.to_string(),
            overrides => format!("{}, with {overrides}", self.profile),
        }
    }

    /// Unlike a file, pairs may expect something of a property that is not checked. That lies
    /// [dormant](Self::is_dormant), so that an edit which is undone loses nothing.
    pub(crate) fn from_pairs(pairs: &[(String, String)]) -> Result<Self, InputError> {
        let mut names = vec![PROFILE];
        names.extend(KEYS.iter().map(|key| key.name));
        names.extend(Property::ALL.iter().map(|it| it.name()));
        let (mut lines, mut expected) = (Vec::new(), Vec::new());
        for (name, value) in pairs {
            let name = pick(name, "key", &names)?;
            match KEYS.iter().find(|key| key.name == name) {
                Some(key) => {
                    let line = |it| (name, format!("{}.{} = {it}", key.section, key.in_file()));
                    lines.extend(as_toml(value, key)?.map(line));
                }
                None if name == PROFILE => {
                    lines.push((name, format!("{name} = {}", string(value))))
                }
                None if value.is_empty() => {}
                None => {
                    let expectation = pick(value, &format!("{name} value"), Expectation::VARIANTS)?;
                    expected.push((name.parse::<Property>()?, expectation));
                }
            }
        }
        let text = Vec::from_iter(lines.iter().map(|it| &it.1[..])).join("\n");
        // Nobody sees the line that the error points at, so it has to say which key that is.
        let mut spec: Self = text.parse().map_err(|error: InputError| {
            match error.line_of_span().and_then(|it| lines.get(it - 1)) {
                Some((key, _)) if !error.message().contains(key) => {
                    InputError::new(format!("{}, in `{key}`", error.message()), error.help())
                }
                _ => error,
            }
        })?;
        spec.expect.extend(expected);
        Ok(spec)
    }

    /// This spec with one key set, and every other as it is. A value that conflicts with another
    /// is an error. A profile keeps only the size.
    pub(crate) fn with(&self, key: &str, value: &str) -> Result<Self, InputError> {
        if key == PROFILE {
            return Ok(value.parse::<Profile>()?.spec().sized_like(self));
        }
        self.with_all(&[(key.to_owned(), value.to_owned())])
    }

    /// This spec with several keys set at once, so that no two conflict on the way.
    pub(crate) fn with_all(&self, changes: &[(String, String)]) -> Result<Self, InputError> {
        let is_changed = |name: &str| changes.iter().any(|it| it.0 == name);
        let mut pairs = self.pairs(|_| true);
        pairs.retain(|(it, _)| !is_changed(it));
        pairs.extend(
            changes
                .iter()
                .map(|(key, value)| (key.clone(), as_meant(key, value))),
        );
        let mut spec = Self::from_pairs(&pairs)?;
        spec.names_releases.0 = self.names_releases.0 || is_changed("releases");
        for &property in Property::ALL.iter().filter(|it| is_changed(it.name())) {
            if spec.is_dormant(property) {
                spec.require_checked(property)?;
            }
            // That is the default, unless the profile excuses the property.
            let is_excusable = spec
                .profile
                .finding(property)
                .is_some_and(|it| it.is_excuse());
            if !is_excusable && spec.expect.get(&property) == Some(&Expectation::Holds) {
                spec.expect.remove(&property);
            }
        }
        Ok(spec)
    }
}

/// People type `none` for nothing, and paste a line of a file, or a part of one.
fn as_meant(name: &str, typed: &str) -> String {
    let line = typed
        .split_once('=')
        .filter(|it| name.rsplit('.').next() == Some(it.0.trim()));
    let typed = line.map_or(typed, |it| it.1).trim();
    let key = KEYS.iter().find(|it| it.name == name);
    match key.map(|it| (it.value)(&Spec::reference())) {
        None
        | Some(Value::Count(_) | Value::Switch(_) | Value::Choice(..) | Value::Release(..)) => {
            unquoted(typed)
        }
        _ if typed.eq_ignore_ascii_case("none") => String::new(),
        Some(Value::Text(_)) => unquoted(typed),
        _ if typed.starts_with(['"', '\'']) && unquoted(typed) == typed => format!("[{typed}]"),
        _ => unquoted(typed),
    }
}

/// Reads `protocol.bump-guard=commit` as a pair. The value may be written as in a file, or bare.
#[cfg(feature = "cli")]
pub(crate) fn assignment(text: &str) -> Result<(String, String), InputError> {
    let Some((path, value)) = text.split_once('=') else {
        let help = "write SECTION.KEY=VALUE, such as protocol.bump-guard=commit";
        return Err(InputError::new(
            format!("{} has no value", quoted(text)),
            help,
        ));
    };
    let keys = KEYS.iter().map(|it| (it.section, it.in_file(), it.name));
    let expected = Property::ALL
        .iter()
        .map(|it| ("expect", it.name(), it.name()));
    let keys = Vec::from_iter(keys.chain(expected));
    // A name with no section is that of the first section to have it.
    let given = path.trim().split_once('.');
    let spell = |&(section, name, _): &(&str, &str, &str)| match given {
        Some(_) => format!("{section}.{name}"),
        None => name.to_owned(),
    };
    let paths = Vec::from_iter(keys.iter().map(spell));
    let found = pick(
        path,
        "key",
        &Vec::from_iter(
            paths
                .iter()
                .enumerate()
                .filter(|it| !paths[..it.0].contains(it.1))
                .map(|it| it.1),
        ),
    )
    .map_err(|error| {
        let home = given.and_then(|it| Some((it, keys.iter().find(|key| key.1 == it.1)?.0)));
        home.map_or(error, |((section, name), own)| {
            InputError::new(
                format!("{} is not a key of {}", quoted(name), quoted(section)),
                format!("write {own}.{name}"),
            )
        })
    })?;
    let place = paths.iter().position(|it| it == found).unwrap_or_default();
    Ok((keys[place].2.to_owned(), unquoted(value)))
}

/// What a TOML string holds, or else `value` as it is.
fn unquoted(value: &str) -> String {
    let parsed = DeValue::parse(value.trim()).ok();
    parsed
        .as_ref()
        .and_then(|it| it.get_ref().as_str())
        .unwrap_or(value.trim())
        .to_owned()
}

/// `text` as a value for `key`, or `None` if it leaves the key to be derived.
fn as_toml(text: &str, key: &Key) -> Result<Option<String>, InputError> {
    let items = |separators: &'static [char]| {
        let items = text.split(separators).map(str::trim);
        items.filter(|item| !item.is_empty())
    };
    let array = |items: Vec<String>| format!("[{}]", items.join(", "));
    let bridge = |item: &str| match item.split_once(" to ") {
        Some((from, to)) => Ok(bridge(from, to)),
        None => Err(InputError::new(
            format!("{} is not a bridge", quoted(item)),
            "write two series, such as 25.5 to 26.0",
        )),
    };
    let not_a_count = |_| {
        let message = format!("`{}` takes a count", key.name);
        InputError::new(message, "write a small whole number, 0 or more")
    };
    let is_array = DeValue::parse(text).is_ok_and(|it| it.get_ref().is_array());
    Ok(Some(match (key.value)(&Spec::reference()) {
        Value::Count(_) => text.trim().parse::<u64>().map_err(not_a_count)?.to_string(),
        Value::Switch(_) if matches!(text, "true" | "false") => text.to_owned(),
        Value::Choice(_, offered)
            if is_literal(text) && offered.iter().any(|it| is_literal(it)) =>
        {
            text.to_owned()
        }
        Value::Names(_)
        | Value::Lines(_)
        | Value::Releases(_)
        | Value::Series(_)
        | Value::Bridges(_)
        | Value::Events(..)
            if is_array =>
        {
            text.to_owned()
        }
        Value::Bridges(_)
            if DeValue::parse(&format!("[{text}]")).is_ok()
                && text.trim_start().starts_with('{') =>
        {
            format!("[{text}]")
        }
        Value::Release(..) if text.is_empty() => return Ok(None),
        Value::Switch(_) | Value::Choice(..) | Value::Release(..) | Value::Text(_) => string(text),
        Value::Events(..) if text.trim().eq_ignore_ascii_case(ALWAYS) => string(text),
        Value::Names(_) | Value::Releases(_) | Value::Series(_) | Value::Events(..) => {
            array(items(&[',', ' ']).map(string).collect())
        }
        Value::Lines(_) => array(items(&[',']).map(string).collect()),
        Value::Bridges(_) => array(items(&[',']).map(bridge).collect::<Result<_, _>>()?),
    }))
}
