//! Turns a spec file's text into a [`Spec`]. Nothing in the file is ever ignored.

use strum::VariantArray;
use toml::de::{DeTable, DeValue};

use super::entry::{Entry, entries};
use super::{Expectation, KEYS, Key, MAX_FILE_MIB, Profile, Spec, syntax};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::text_file;

/// A whole file. One that sets no key is refused: a failed `init > FILE` leaves such a file, and
/// its pass would say nothing of the user's design.
pub(super) fn file(text: &str, profile: Option<Profile>) -> Result<Spec, InputError> {
    let document = parse(text)?;
    let spec = read(&document, profile).map_err(|error| error.in_text(text))?;
    let is_heading = |it: &DeValue| it.as_table().is_some_and(DeTable::is_empty);
    if document.values().all(|it| is_heading(it.get_ref())) {
        return Err(InputError::new(
            "the spec file sets no key",
            "`skewgate init` prints one to start from; for the reference design as it stands, \
             write profile = \"reference\"",
        ));
    }
    Ok(spec)
}

pub(super) fn text(text: &str) -> Result<Spec, InputError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    read(&parse(text)?, None).map_err(|error| error.in_text(text))
}

/// As [`text`], but the profile that it names lends it no value.
pub(super) fn over_the_reference(text: &str) -> Result<Spec, InputError> {
    let document = parse(text)?;
    Ok(Spec {
        profile: profile_in(&entries(&document)?)?.unwrap_or(Profile::Reference),
        ..read(&document, Some(Profile::Reference))?
    })
}

fn profile_in(top: &[Entry]) -> Result<Option<Profile>, InputError> {
    let named = top.iter().find(|entry| entry.key() == "profile");
    named.map(|entry| entry.choice(Profile::ALL)).transpose()
}

fn parse(text: &str) -> Result<DeTable<'_>, InputError> {
    if text.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(text_file::too_large(MAX_FILE_MIB));
    }
    let document = DeTable::parse(text).map_err(|it| syntax::explain(&it, text).in_text(text))?;
    Ok(document.into_inner())
}

fn read(document: &DeTable, profile: Option<Profile>) -> Result<Spec, InputError> {
    let top = entries(document)?;
    let named = profile_in(&top)?;
    let mut spec = profile.or(named).unwrap_or(Profile::Reference).spec();

    let mut sections = vec!["profile"];
    sections.extend(KEYS.iter().map(|key| key.section).chain(["expect"]));
    sections.dedup();
    let (mut given, mut expected) = (Vec::new(), Vec::new());
    for heading in &top {
        let section = key_among(heading, "key", &sections)?;
        if section == "profile" {
            continue;
        }
        for entry in heading.table(&format!("[{section}] on a line of its own"))? {
            if section == "expect" {
                let property = key_among(&entry, "property", Property::ALL)?;
                let expectation = entry.choice(Expectation::VARIANTS)?;
                spec.expect.insert(property, expectation);
                expected.extend((expectation != Expectation::Ignored).then_some((property, entry)));
            } else {
                let keys = KEYS.iter().filter(|key| key.section == section);
                let names = Vec::from_iter(keys.clone().map(Key::in_file));
                let name = key_among(&entry, &format!("[{section}] key"), &names)?;
                given.extend(
                    keys.filter(|it| it.in_file() == name)
                        .map(|it| (it.name, entry)),
                );
            }
        }
    }

    let entry_for = |name| given.iter().find(|it| it.0 == name).map(|it| &it.1);
    let blame = |keys: &[&'static str], error: InputError| {
        let entry = keys.iter().find_map(|&name| entry_for(name));
        error.at(entry.map(Entry::span).unwrap_or_default())
    };
    // A file that spells out its design, as `init` did before there were workers, has none unless it says so.
    let is_given = |key: &Key| entry_for(key.name).is_some();
    let of_section = |section| KEYS.iter().filter(move |it| it.section == section);
    if of_section("protocol").all(is_given) && !of_section("workers").any(is_given) {
        spec = spec.without_roles();
    }
    let inherited = spec.numbering;
    for key in KEYS {
        match entry_for(key.name) {
            Some(entry) => (key.read)(&mut spec, entry)?,
            None if key.name == "releases" && spec.numbering != inherited => {
                let names = super::value::words(&spec.releases);
                spec.set_releases_named(&names)
                    .map_err(|it| blame(&["numbering"], it))?;
            }
            None => {}
        }
    }
    // With no voters, only a spare that was asked for is a mistake.
    if spec.members == 0 && entry_for("spares").is_none() {
        spec.spares = 0;
    }
    if let Some((keys, error)) = spec.conflict() {
        return Err(blame(&keys, error));
    }
    // What a design expects of its governor stays in the file when a rollout is appended.
    for (property, entry) in expected.into_iter().filter(|it| !it.0.is_of_governor()) {
        (spec.require_checked(property)).map_err(|it| it.at(entry.key_span()))?;
    }
    Ok(spec)
}

fn key_among<T: Copy + std::fmt::Display>(
    entry: &Entry,
    what: &str,
    options: &[T],
) -> Result<T, InputError> {
    let found = entry.key_among(what, options);
    found.map_err(|error| misplaced(entry).unwrap_or(error))
}

/// Explains a key that would be right somewhere else.
fn misplaced(entry: &Entry) -> Option<InputError> {
    let name = entry.key();
    let help = if name == "profile" {
        "move it above the first section".to_owned()
    } else if name.parse::<Property>().is_ok() {
        "move it under [expect]".to_owned()
    } else {
        let home = KEYS.iter().find(|key| key.in_file() == name)?;
        format!("move it under [{}]", home.section)
    };
    Some(InputError::new(format!("`{name}` does not belong here"), help).at(entry.key_span()))
}
