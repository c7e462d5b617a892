//! A spec: the cluster, the design and the faults to check.

mod describe;
mod entry;
mod keys;
#[cfg(any(test, feature = "cli"))]
mod pairs;
mod profile;
mod read;
mod syntax;
#[cfg(test)]
mod tests;
pub(crate) mod value;
mod write;

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

pub use keys::Spec;
pub(crate) use keys::*;
pub use profile::Profile;
use value::Bootstrap;

use crate::base::error::InputError;
use crate::base::property::{Property, Verdict};
use crate::base::text_file;
use crate::base::version::{Series, Version};

/// Members and spares together.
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

    /// Reads what [`Self::to_toml`] wrote, which spells out a bootstrap that nobody chose.
    pub(crate) fn from_spelt_out(text: &str) -> Result<Self, InputError> {
        let mut spec = read::text(text)?;
        spec.bootstrap.is_chosen = spec.bootstrap.version != spec.releases[0];
        Ok(spec)
    }

    /// The same spec over other releases. If they differ from its own, it starts at the lowest.
    pub fn with_releases(mut self, releases: BTreeSet<Version>) -> Result<Self, InputError> {
        if !(1..=MAX_RELEASES).contains(&releases.len()) {
            return Err(InputError::new(
                format!("there are {} releases", releases.len()),
                format!("give from 1 to {MAX_RELEASES}"),
            ));
        }
        if !releases.iter().eq(&self.releases) {
            self.set_releases(releases.into_iter().collect());
        }
        Ok(self)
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

    /// The same spec, in which an operator may pin and unpin.
    pub fn with_pins(self) -> Self {
        Self { pins: true, ..self }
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
            && (!self.names_releases.0 || self.releases == Self::starter().releases)
    }

    /// The reference design, over releases that cross from 9 to 10. The profile's own cannot, since
    /// stored specs rely on them.
    pub(crate) fn starter() -> Self {
        let mut spec = Self::reference();
        spec.set_releases(["24.8.1", "24.9.1", "24.10.1"].map(keys::release).into());
        spec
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
        let named = |(from, to): &(Series, Series)| (from.to_string(), to.to_string());
        self.bridges.iter().map(named).collect()
    }

    /// The settings, as written in a file, that judge a request before it reaches the log. Each
    /// comes after the name of the step that it brings in.
    pub fn early_checks(&self) -> Vec<(&'static str, String)> {
        let settings = [
            ("join-check", self.join_check.into()),
            ("restart-check", self.restart_check),
        ];
        let with_step = |(key, check)| {
            let step = match check {
                Check::Request => "check",
                Check::Local => "learn",
                Check::Commit | Check::None => return None,
            };
            Some((step, format!("{key} = \"{check}\"")))
        };
        settings.into_iter().filter_map(with_step).collect()
    }

    /// Whether the governor looks for a target only when something wakes it.
    pub fn governor_sleeps(&self) -> bool {
        self.bump_wakes != value::Wakes::Always
    }

    /// Whether a plan's effect depends on when it was made, and not only on its target.
    pub fn plans_go_stale(&self) -> bool {
        self.bump_guard == BumpGuard::Revision
    }

    /// Whether a binary of `version` may be started with the flag.
    pub fn offers_flag(&self, version: &Version) -> bool {
        self.flag_series.contains(&version.series())
    }

    /// `releases` must be ascending, distinct and not empty. What the profile said of other
    /// releases goes: the lowest becomes the bootstrap, and flags are kept only where they fit.
    fn set_releases(&mut self, releases: Vec<Version>) {
        self.bootstrap = Bootstrap::lowest(releases[0].clone());
        (self.releases, self.names_releases.0) = (releases, true);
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
        read::text(text)
    }
}
