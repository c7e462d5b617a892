//! A spec: the cluster, the design and the faults to check.

mod describe;
mod for_replay;
#[cfg(feature = "cli")]
mod pairs;
mod profile;
mod read;
pub(crate) mod settings;
pub(crate) mod switches;
mod syntax;
mod toml_value;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;

pub use profile::Profile;
use switches::{BumpCounts, BumpGuard, BumpTarget, Check, Granularity, VersionSource};

use crate::error::InputError;
use crate::property::{Property, Verdict};
use crate::text_file;
use crate::version::{Series, Version};

/// Members and spares together.
pub(crate) const MAX_SLOTS: usize = 10;
pub(crate) const MAX_RELEASES: usize = 16;
const MAX_FILE_MIB: u64 = 1;

/// A valid description of a cluster, a design and its faults. `docs/specs.md` lists the keys.
///
/// ```
/// use skewgate_model::Spec;
///
/// let spec: Spec = "[protocol]\nbump-guard = \"none\"".parse()?;
/// assert_eq!(spec.members(), 3);
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub(crate) profile: Profile,

    pub(crate) members: usize,
    pub(crate) spares: usize,
    /// Ascending, distinct and never empty.
    pub(crate) releases: Vec<Version>,
    /// One of `releases`.
    pub(crate) bootstrap: Version,
    /// Each goes from a lower series to a higher one.
    pub(crate) bridges: BTreeSet<(Series, Series)>,
    /// The series, among those of `releases`, whose binaries offer the flag.
    pub(crate) flag_series: BTreeSet<Series>,

    pub(crate) join_check: Check,
    pub(crate) restart_check: Check,
    pub(crate) upper_bound: bool,
    pub(crate) skew_check: bool,
    pub(crate) fence_incarnations: bool,
    pub(crate) version_source: VersionSource,
    pub(crate) bump_guard: BumpGuard,
    pub(crate) bump_target: BumpTarget,
    pub(crate) bump_counts: BumpCounts,
    pub(crate) granularity: Granularity,
    pub(crate) lowers: bool,

    pub(crate) expels: bool,
    pub(crate) pins: bool,
    pub(crate) leader_changes: bool,
    pub(crate) late_requests: usize,

    pub(crate) expect: BTreeMap<Property, Verdict>,
}

impl Spec {
    fn reference() -> Self {
        let release = |text: &str| text.parse::<Version>().expect("a valid version");
        Self {
            profile: Profile::Reference,
            members: 3,
            spares: 1,
            releases: ["24.7.1", "24.8.1", "24.9.1"].map(release).into(),
            bootstrap: release("24.7.1"),
            bridges: BTreeSet::new(),
            flag_series: BTreeSet::new(),
            join_check: Check::Commit,
            restart_check: Check::Commit,
            upper_bound: true,
            skew_check: true,
            fence_incarnations: true,
            version_source: VersionSource::Recorded,
            bump_guard: BumpGuard::Commit,
            bump_target: BumpTarget::Lowest,
            bump_counts: BumpCounts::Retained,
            granularity: Granularity::Patch,
            lowers: true,
            expels: true,
            pins: false,
            leader_changes: true,
            late_requests: 1,
            expect: BTreeMap::new(),
        }
    }

    /// Reads a spec file. `profile`, if given, takes the place of the file's `profile` key.
    pub fn load(path: &Path, profile: Option<Profile>) -> Result<Self, InputError> {
        Ok(Self::load_with_text(path, profile)?.0)
    }

    pub(crate) fn load_with_text(
        path: &Path,
        profile: Option<Profile>,
    ) -> Result<(Self, String), InputError> {
        let text = text_file::read(path, MAX_FILE_MIB)?;
        let spec = read::spec(&text, profile).map_err(|error| error.in_file(path.display()))?;
        Ok((spec, text))
    }

    /// The same spec at another size.
    pub fn resized(self, members: usize, spares: usize) -> Result<Self, InputError> {
        if members == 0 {
            let help = "set members to 1 or more";
            return Err(InputError::new("a cluster needs a member", help));
        }
        if members.saturating_add(spares) > MAX_SLOTS {
            return Err(InputError::new(
                format!("members ({members}) and spares ({spares}) exceed {MAX_SLOTS} together"),
                "lower them: most races need only 2 or 3 members and 1 spare",
            ));
        }
        Ok(Self {
            members,
            spares,
            ..self
        })
    }

    /// How many members run at the start.
    pub fn members(&self) -> usize {
        self.members
    }

    /// How many free slots there are at the start.
    pub fn spares(&self) -> usize {
        self.spares
    }

    /// The verdict that `[expect]` names, or else [`Verdict::Holds`].
    pub fn expected(&self, property: Property) -> Verdict {
        *self.expect.get(&property).unwrap_or(&Verdict::Holds)
    }

    /// `releases` must be ascending, distinct and not empty. The lowest becomes the bootstrap.
    fn set_releases(&mut self, releases: Vec<Version>) {
        self.bootstrap = releases[0].clone();
        self.releases = releases;
        let inherited = self.flag_series.iter().copied();
        self.flag_series = inherited.filter(|&it| self.has_release_of(it)).collect();
    }

    pub(crate) fn has_release_of(&self, series: Series) -> bool {
        self.releases.iter().any(|it| it.series() == series)
    }

    /// Whether anyone has a way to ask for a downgrade.
    pub(crate) fn offers_downgrade(&self) -> bool {
        self.pins || !self.flag_series.is_empty()
    }

    /// Whether `later` is `earlier`'s next minor, or the far end of a bridge from it.
    pub(crate) fn follows(&self, later: Series, earlier: Series) -> bool {
        earlier.next_minor() == Some(later) || self.bridges.contains(&(earlier, later))
    }
}

impl FromStr for Spec {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        read::spec(text, None)
    }
}
