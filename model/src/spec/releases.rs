//! The keys that name releases and series, under either numbering.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::Entry;
use super::kinds::KeyValue;
use super::value::{Value, words};
use super::{MAX_RELEASES, Numbering, Spec};
use crate::base::error::InputError;
use crate::base::text::{list, quoted};
use crate::base::version::{OR_LISTED, Series, Version};

impl Spec {
    /// Whether its releases are names, in the order of their list.
    pub fn lists_releases(&self) -> bool {
        self.releases[0].name().is_some()
    }

    /// "24.7", or a listed release's name.
    pub(crate) fn series_name(&self, series: Series) -> String {
        let release = self.releases.iter().find(|it| it.series() == series);
        (release.and_then(Version::name)).map_or_else(|| series.dotted(), str::to_owned)
    }

    pub(crate) fn has_release_of(&self, series: Series) -> bool {
        self.releases.iter().any(|it| it.series() == series)
    }

    /// Reads a version as this spec writes them. Under `listed` it is one of the releases.
    pub(crate) fn version_named(&self, text: &str) -> Result<Version, InputError> {
        if !self.lists_releases() {
            return text.parse();
        }
        let listed = self
            .releases
            .iter()
            .find(|it| it.name() == Some(text.trim()));
        listed.cloned().ok_or_else(|| {
            InputError::new(
                format!("{} is not one of the releases", quoted(text)),
                format!("choose from {}", list(&self.releases)),
            )
        })
    }

    fn series_named(&self, text: &str) -> Result<Series, InputError> {
        match self.lists_releases() {
            true => self.version_named(text).map(|it| it.series()),
            false => text.parse(),
        }
    }

    /// `releases` must be ascending, distinct and not empty. What the profile said of other
    /// releases goes: the lowest becomes the bootstrap, and bridges, flags and migrations are kept
    /// only where their names still fit.
    pub(super) fn set_releases(&mut self, releases: Vec<Version>) {
        let old = self.clone();
        self.bootstrap = Bootstrap::lowest(releases[0].clone());
        (self.releases, self.names_releases.0) = (releases, true);
        let renamed = |&series: &Series| self.series_named(&old.series_name(series)).ok();
        let bridges = (old.bridges.iter())
            .filter_map(|(from, to)| renamed(from).zip(renamed(to)))
            .filter(|(from, to)| from < to);
        let kept = |all: &BTreeSet<Series>| {
            BTreeSet::from_iter(
                all.iter()
                    .filter_map(renamed)
                    .filter(|&it| self.has_release_of(it)),
            )
        };
        (self.bridges, self.flag_series, self.migrations) = (
            bridges.collect(),
            kept(&old.flag_series),
            kept(&old.migrations),
        );
    }

    /// As [`Self::set_releases`], reading each name under the spec's numbering.
    pub(super) fn set_releases_named(&mut self, names: &[String]) -> Result<(), InputError> {
        require_count(names.len())?;
        let mut releases = BTreeMap::new();
        for name in names {
            add_release(&mut releases, name, self.numbering)?;
        }
        self.set_releases(releases.into_keys().collect());
        Ok(())
    }
}

pub(super) fn require_count(releases: usize) -> Result<(), InputError> {
    (1..=MAX_RELEASES)
        .contains(&releases)
        .then_some(())
        .ok_or_else(|| {
            InputError::new(
                format!("there are {releases} releases"),
                format!(
                    "list from 1 to {MAX_RELEASES}; three series are enough to show most faults"
                ),
            )
        })
}

/// `releases` has those before it, each with its spelling.
fn add_release<'a>(
    releases: &mut BTreeMap<Version, &'a str>,
    name: &'a str,
    numbering: Numbering,
) -> Result<(), InputError> {
    let version = match numbering {
        Numbering::Semver => name.parse()?,
        Numbering::Listed => Version::listed(releases.len(), name)?,
    };
    if releases.values().any(|it| it.trim() == name.trim()) {
        let message = format!("{} is listed twice", quoted(name));
        return Err(InputError::new(message, "keep one of them"));
    }
    releases.insert(version, name).map_or(Ok(()), |first| {
        Err(InputError::new(
            format!("{} and {} are one version", quoted(first), quoted(name)),
            format!(
                "keep one of them, since only major, minor and patch are compared; {OR_LISTED}"
            ),
        ))
    })
}

/// The releases: ascending, distinct and never empty.
impl KeyValue for Vec<Version> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let items = entry.items()?;
        require_count(items.len()).map_err(|it| it.at(entry.span()))?;
        let mut releases = BTreeMap::new();
        for item in items {
            item.release(|name| add_release(&mut releases, name, spec.numbering))?;
        }
        spec.set_releases(releases.into_keys().collect());
        Ok(spec.releases.clone())
    }

    fn value(&self, _: &Spec) -> Value {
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Bootstrap {
    pub(crate) version: Version,
    /// If not, it is the lowest release, and follows an edit of the releases.
    pub(super) is_chosen: Provenance,
}

impl Bootstrap {
    pub(crate) fn chosen(version: Version) -> Self {
        let is_chosen = Provenance(true);
        Self { version, is_chosen }
    }

    pub(crate) fn lowest(version: Version) -> Self {
        let is_chosen = Provenance(false);
        Self { version, is_chosen }
    }
}

impl KeyValue for Bootstrap {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let wanted = entry.release(|name| spec.version_named(name))?;
        let Some(version) = spec.releases.iter().find(|it| **it == wanted).cloned() else {
            return Err(entry.error(
                format!("bootstrap {wanted} is not one of the releases"),
                format!(
                    "choose from {}, or leave it out for the lowest",
                    list(&spec.releases)
                ),
            ));
        };
        Ok(Self::chosen(version))
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Release(self.version.to_string(), self.is_chosen.0)
    }
}

/// The bridges. Each goes from a lower series to a higher one.
impl KeyValue for BTreeSet<(Series, Series)> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let items = entry.items()?;
        items.iter().map(|it| read_bridge(it, spec)).collect()
    }

    fn value(&self, spec: &Spec) -> Value {
        Value::Bridges(spec.bridges())
    }
}

fn read_bridge(entry: &Entry, spec: &Spec) -> Result<(Series, Series), InputError> {
    const EXAMPLE: &str = r#"{ from = "25.5", to = "26.0" }"#;
    let mut ends = BTreeMap::new();
    for end in entry.table(EXAMPLE)? {
        let key = end.key_among("bridge key", &["from", "to"])?;
        ends.insert(key, end.release(|name| spec.series_named(name))?);
    }
    match (ends.get("from"), ends.get("to")) {
        (Some(&from), Some(&to)) if from < to => Ok((from, to)),
        (Some(&from), Some(&to)) => {
            let [from, to] = [from, to].map(|it| spec.series_name(it));
            Err(entry.error(
                format!("the bridge from {from} to {to} does not go forwards"),
                "`from` is the older series and `to` the newer, even for a downgrade",
            ))
        }
        _ => Err(entry.error("a bridge needs `from` and `to`", format!("write {EXAMPLE}"))),
    }
}

/// Some of the releases' series.
impl KeyValue for BTreeSet<Series> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        let read = |item: &Entry| match item.release(|name| spec.series_named(name))? {
            series if spec.has_release_of(series) => Ok(series),
            series => Err(item.error(
                format!(
                    "no release is of series {}, which `{}` names",
                    spec.series_name(series),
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

    fn value(&self, spec: &Spec) -> Value {
        Value::Series(self.iter().map(|&it| spec.series_name(it)).collect())
    }
}
