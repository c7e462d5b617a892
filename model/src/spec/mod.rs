//! A spec: the cluster, the design and the faults to check.

mod conflicts;
mod describe;
mod entry;
mod findings;
mod keys;
mod kinds;
#[cfg(feature = "cli")]
mod lines;
#[cfg(any(test, feature = "cli"))]
mod pairs;
mod profile;
mod reach;
mod read;
mod reads;
mod releases;
mod role;
mod rollout;
mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod value;
mod write;

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

pub use findings::{Evidence, Finding};
pub use keys::Spec;
#[cfg(feature = "cli")]
pub(crate) use keys::Topic;
pub(crate) use keys::*;
#[cfg(feature = "cli")]
pub(crate) use kinds::member_name;
pub(crate) use kinds::{Lag, Lowers, Pins, Wakes, Window};
#[cfg(feature = "cli")]
pub(crate) use lines::KeyLines;
#[cfg(feature = "cli")]
pub(crate) use pairs::assignment;
pub use profile::Profile;
pub(crate) use reads::{Reading, Reads};
#[cfg(feature = "cli")]
pub(crate) use releases::Bootstrap;
pub use role::Role;
pub(crate) use rollout::{Batch, Founder, Task};

use crate::base::error::InputError;
use crate::base::property::{Property, Verdict};
use crate::base::text_file;
use crate::base::version::{Series, Version};

/// Members and spares of both roles together.
pub(crate) const MAX_SLOTS: usize = 10;
pub(crate) const MAX_RELEASES: usize = 16;
const MAX_FILE_MIB: u64 = 1;

/// What `[expect]` can say of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Expectation {
    Holds,
    Violated,
    Untested,
    Ignored,
}

impl Spec {
    /// The most members and spares that a spec can have together.
    pub const MAX_SLOTS: usize = MAX_SLOTS;

    /// Reads a spec file, which must set a key. `profile`, if given, takes the place of the file's
    /// `profile` key.
    pub fn load(path: &Path, profile: Option<Profile>) -> Result<Self, InputError> {
        let text = text_file::read(path, MAX_FILE_MIB)?;
        Self::from_file_text(&text, profile).map_err(|error| error.in_file(path.display()))
    }

    pub(crate) fn from_file_text(text: &str, profile: Option<Profile>) -> Result<Self, InputError> {
        read::file(text, profile)
    }

    /// Reads what [`Self::to_toml`] wrote, which spells out a bootstrap that nobody chose. A key
    /// that it lacks came later, and has the reference's value whatever the profile now says.
    pub(crate) fn from_spelt_out(text: &str) -> Result<Self, InputError> {
        let mut spec = read::over_the_reference(text)?;
        spec.bootstrap.is_chosen.0 = spec.bootstrap.version != spec.releases[0];
        Ok(spec)
    }

    /// The same spec over other releases. If they differ from its own, it starts at the lowest.
    pub fn with_releases(mut self, releases: BTreeSet<Version>) -> Result<Self, InputError> {
        releases::require_count(releases.len())?;
        if !releases.iter().eq(&self.releases) {
            if releases.iter().any(|it| it.name().is_some()) {
                return Err(InputError::new(
                    "a listed release has its place only in its own spec's list",
                    "write a spec that lists these releases",
                ));
            }
            self.set_releases(releases.into_iter().collect());
            self.numbering = Numbering::Semver;
        }
        self.checked()
    }

    /// The same spec over these listed releases, oldest first. If they differ from its own, it
    /// starts at the first.
    pub fn with_listed_releases(mut self, names: &[String]) -> Result<Self, InputError> {
        if !self
            .releases
            .iter()
            .map(Version::name)
            .eq(names.iter().map(|it| Some(&it[..])))
        {
            self.numbering = Numbering::Listed;
            self.set_releases_named(names)?;
        }
        self.checked()
    }

    /// This, unless its keys conflict.
    pub(crate) fn checked(self) -> Result<Self, InputError> {
        self.conflict().map_or(Ok(self), |(_, error)| Err(error))
    }

    /// The same spec with more releases, and the same bootstrap.
    pub fn with_more_releases(self, more: &[Version]) -> Result<Self, InputError> {
        let bootstrap = self.bootstrap.clone();
        let all = self.releases.iter().chain(more).cloned().collect();
        Ok(Self {
            bootstrap,
            ..self.with_releases(all)?
        })
    }

    /// The same spec with another number of voters, and of their spares.
    pub fn resized(self, members: usize, spares: usize) -> Result<Self, InputError> {
        Self {
            members,
            spares,
            ..self
        }
        .checked()
    }

    /// The same spec with another number of workers, and of their spares.
    pub fn with_workers(mut self, members: usize, spares: usize) -> Result<Self, InputError> {
        (self.worker_members, self.worker_spares) = (members, spares);
        let (members, spares) = self.size_of(Role::Voter);
        self.resized(members, spares)
    }

    /// The same spec, with as many slots of each role as `other` has. It keeps its own size if the
    /// two differ in their roles.
    #[cfg(any(test, feature = "cli"))]
    pub(crate) fn sized_like(self, other: &Self) -> Self {
        match self.roles().eq(other.roles()) {
            true => self.with_sizes(|role| other.size_of(role)),
            false => self,
        }
    }

    /// The same spec, in which an operator may pin and unpin. One that names a kind of pin keeps it.
    pub fn with_pins(mut self) -> Self {
        if !self.offers_pins() {
            self.pins = Pins::Both;
        }
        self
    }

    /// The same spec, in which every release offers the flag.
    pub fn with_flag(mut self) -> Self {
        self.flag_series = self.releases.iter().map(Version::series).collect();
        self
    }

    /// Whether its releases stand for no real system's: it is of the reference profile, and names
    /// none, or those that `skewgate init` prints.
    pub fn has_placeholder_releases(&self) -> bool {
        self.profile == Profile::Reference
            && !self.lists_releases()
            && (!self.names_releases.0 || self.releases == Self::starter().releases)
    }

    /// The reference design, over releases that cross from 9 to 10. The profile's own cannot, since
    /// stored specs rely on them.
    pub(crate) fn starter() -> Self {
        let mut spec = Self::reference();
        spec.set_releases(["24.8.1", "24.9.1", "24.10.1"].map(keys::release).into());
        spec
    }

    /// How many voters run at the start.
    pub fn members(&self) -> usize {
        self.members
    }

    /// How many free slots for voters there are at the start.
    pub fn spares(&self) -> usize {
        self.spares
    }

    /// Whether some series rewrites the cluster's data.
    #[inline]
    pub fn has_migrations(&self) -> bool {
        !self.migrations.is_empty()
    }

    /// The verdict that `[expect]` names, or else [`Verdict::Holds`].
    pub fn expected(&self, property: Property) -> Verdict {
        match self.expect.get(&property) {
            None | Some(Expectation::Holds | Expectation::Ignored) => Verdict::Holds,
            Some(Expectation::Violated) => Verdict::Violated,
            Some(Expectation::Untested) => Verdict::Untested,
        }
    }

    /// Whether `[expect]` says that no verdict on `property` fails a run.
    pub fn ignores(&self, property: Property) -> bool {
        self.expect.get(&property) == Some(&Expectation::Ignored)
    }

    /// The declared bridges, each as the series it leaves and the series it reaches.
    pub fn bridges(&self) -> Vec<(String, String)> {
        let named = |&(from, to): &(Series, Series)| (self.series_name(from), self.series_name(to));
        self.bridges.iter().map(named).collect()
    }

    /// Whether the version moves only when an operator names a target.
    #[inline]
    pub fn operator_bumps(&self) -> bool {
        self.bump_target == BumpTarget::Chosen
    }

    /// Whether the governor counts only some of the running members, and nobody chooses which.
    #[inline]
    pub fn counts_a_group(&self) -> bool {
        matches!(self.bump_counts, BumpCounts::Leader | BumpCounts::Quorum)
    }

    /// Whether the governor looks for a target only when something wakes it.
    pub fn governor_sleeps(&self) -> bool {
        self.bump_wakes != Wakes::Always
    }

    /// Whether a plan's effect depends on when it was made, and not only on its target.
    pub fn plans_go_stale(&self) -> bool {
        self.bump_guard == BumpGuard::Revision
    }

    /// Whether a binary of `version` may be started with the flag.
    pub fn offers_flag(&self, version: &Version) -> bool {
        self.flag_series.contains(&version.series())
    }

    #[inline]
    pub(crate) fn offers_pins(&self) -> bool {
        self.pins != Pins::Never
    }

    /// Whether a pin or a flag can ask for a downgrade.
    pub(crate) fn offers_downgrade(&self) -> bool {
        self.pins.may_lower() || !self.flag_series.is_empty()
    }
}

impl FromStr for Spec {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        read::text(text)
    }
}
