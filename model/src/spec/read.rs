//! Turns a spec file's text into a [`Spec`]. Nothing in the file is ever ignored.

use std::collections::BTreeMap;

use toml::de::DeTable;

use super::switches::{BumpCounts, BumpGuard, BumpTarget, Check, Granularity, VersionSource};
use super::toml_value::{Entry, entries};
use super::{MAX_FILE_MIB, MAX_RELEASES, Profile, Spec, syntax};
use crate::error::InputError;
use crate::names::list;
use crate::property::{Property, Verdict};
use crate::text_file;
use crate::version::{Series, Version};

const SECTIONS: &[&str] = &["profile", "cluster", "protocol", "environment", "expect"];

pub(super) fn spec(text: &str, profile: Option<Profile>) -> Result<Spec, InputError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.len() as u64 > MAX_FILE_MIB << 20 {
        return Err(text_file::too_large(MAX_FILE_MIB));
    }
    let document = DeTable::parse(text).map_err(|error| syntax::explain(&error, text));
    document
        .and_then(|document| read_document(&entries(document.get_ref())?, profile))
        .map_err(|error| error.in_text(text))
}

fn read_document(top: &[Entry], profile: Option<Profile>) -> Result<Spec, InputError> {
    let named = top.iter().find(|entry| entry.key() == "profile");
    let named = named.map(|entry| entry.choice(Profile::ALL)).transpose()?;
    let mut spec = profile.or(named).unwrap_or(Profile::Reference).spec();
    for entry in top {
        let name = entry
            .key_among("key", SECTIONS)
            .map_err(|error| misplaced(entry).unwrap_or(error))?;
        if name == "profile" {
            continue;
        }
        let section = entry.table(&format!("[{name}] on a line of its own"))?;
        match name {
            "cluster" => spec = read_cluster(spec, &section)?,
            "expect" => read_expectations(&mut spec, &section)?,
            _ => read_switches(&mut spec, name, &section)?,
        }
    }
    Ok(spec)
}

/// The key that `entry` sets, which must be one of `section`'s.
fn key_in(section: &str, entry: &Entry) -> Result<&'static str, InputError> {
    let settings = Spec::reference().settings();
    let keys: Vec<_> = settings
        .iter()
        .filter(|setting| setting.section == section)
        .map(|setting| setting.key)
        .collect();
    entry
        .key_among(&format!("[{section}] key"), &keys)
        .map_err(|error| misplaced(entry).unwrap_or(error))
}

/// Explains a key that would be right somewhere else.
fn misplaced(entry: &Entry) -> Option<InputError> {
    let key = entry.key();
    let help = if key == "profile" {
        "move it above the first section".to_owned()
    } else if key.parse::<Property>().is_ok() {
        "move it under [expect]".to_owned()
    } else {
        let settings = Spec::reference().settings();
        let home = settings.iter().find(|setting| setting.key == key)?;
        format!("move it under [{}]", home.section)
    };
    Some(InputError::new(format!("`{key}` does not belong here"), help).at(entry.key_span()))
}

fn read_switches(spec: &mut Spec, section: &str, entries: &[Entry]) -> Result<(), InputError> {
    for entry in entries {
        match key_in(section, entry)? {
            "join-check" => spec.join_check = entry.choice(Check::FOR_JOINS)?,
            "restart-check" => spec.restart_check = entry.choice(Check::ALL)?,
            "upper-bound" => spec.upper_bound = entry.boolean()?,
            "skew-check" => spec.skew_check = entry.boolean()?,
            "fence-incarnations" => spec.fence_incarnations = entry.boolean()?,
            "version-source" => spec.version_source = entry.choice(VersionSource::ALL)?,
            "bump-guard" => spec.bump_guard = entry.choice(BumpGuard::ALL)?,
            "bump-target" => spec.bump_target = entry.choice(BumpTarget::ALL)?,
            "bump-counts" => spec.bump_counts = entry.choice(BumpCounts::ALL)?,
            "granularity" => spec.granularity = entry.choice(Granularity::ALL)?,
            "lowers" => spec.lowers = entry.boolean()?,
            "expels" => spec.expels = entry.boolean()?,
            "pins" => spec.pins = entry.boolean()?,
            "leader-changes" => spec.leader_changes = entry.boolean()?,
            "late-requests" => spec.late_requests = entry.count()?,
            key => unreachable!("`{key}` is written by `Spec::settings` but never read"),
        }
    }
    Ok(())
}

fn read_expectations(spec: &mut Spec, entries: &[Entry]) -> Result<(), InputError> {
    for entry in entries {
        let property = entry
            .key_among("property", Property::ALL)
            .map_err(|error| misplaced(entry).unwrap_or(error))?;
        let verdict = entry.choice(&[Verdict::Holds, Verdict::Violated])?;
        spec.expect.insert(property, verdict);
    }
    Ok(())
}

/// These keys depend on each other, so they are read in a fixed order, not the file's.
fn read_cluster(mut spec: Spec, entries: &[Entry]) -> Result<Spec, InputError> {
    let given: BTreeMap<&str, &Entry> = entries
        .iter()
        .map(|entry| Ok((key_in("cluster", entry)?, entry)))
        .collect::<Result<_, InputError>>()?;

    if let Some(entry) = given.get("releases") {
        spec.set_releases(read_releases(entry)?);
    }
    if let Some(entry) = given.get("bootstrap") {
        let version: Version = entry.version()?;
        let release = spec.releases.iter().find(|release| **release == version);
        spec.bootstrap = release.cloned().ok_or_else(|| {
            entry.error(
                format!("bootstrap {version} is not one of the releases"),
                format!(
                    "choose from {}, or leave it out for the lowest",
                    list(&spec.releases)
                ),
            )
        })?;
    }
    if let Some(entry) = given.get("bridges") {
        let bridges = entry.items()?;
        spec.bridges = bridges.iter().map(read_bridge).collect::<Result<_, _>>()?;
    }
    if let Some(entry) = given.get("next-cluster-version-compatible") {
        let items = entry.items()?;
        let series = items.iter().map(|item| read_flag_series(item, &spec));
        spec.flag_series = series.collect::<Result<_, _>>()?;
    }

    let count = |key, default| given.get(key).map_or(Ok(default), |entry| entry.count());
    let (members, spares) = (
        count("members", spec.members)?,
        count("spares", spec.spares)?,
    );
    let blamed = given.get("members").or(given.get("spares"));
    spec.resized(members, spares)
        .map_err(|error| error.at(blamed.map(|entry| entry.span()).unwrap_or_default()))
}

fn read_releases(entry: &Entry) -> Result<Vec<Version>, InputError> {
    let items = entry.items()?;
    if !(1..=MAX_RELEASES).contains(&items.len()) {
        return Err(entry.error(
            format!("there are {} releases", items.len()),
            format!("list from 1 to {MAX_RELEASES}; three series are enough to show most faults"),
        ));
    }
    let mut releases = BTreeMap::new();
    for item in items {
        if let Some(first) = releases.insert(item.version::<Version>()?, item.spelling()) {
            return Err(item.error(
                format!("`{first}` and `{}` are one version", item.spelling()),
                "keep one of them: only major, minor and patch are compared",
            ));
        }
    }
    Ok(releases.into_keys().collect())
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

fn read_flag_series(entry: &Entry, spec: &Spec) -> Result<Series, InputError> {
    let series: Series = entry.version()?;
    if !spec.has_release_of(series) {
        return Err(entry.error(
            format!("no release is of series {series}, so nothing could offer the flag"),
            format!("add one to `releases`, which has {}", list(&spec.releases)),
        ));
    }
    Ok(series)
}
