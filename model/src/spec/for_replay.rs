//! What the conformance suite needs of a spec. It is not part of the stable interface.

use std::collections::BTreeSet;

use super::switches::{BumpGuard, Check};
use super::{MAX_RELEASES, Spec};
use crate::error::InputError;
use crate::version::{Series, Version};

#[doc(hidden)]
impl Spec {
    /// The declared bridges, each as the series it leaves and the series it reaches.
    pub fn bridges(&self) -> Vec<(String, String)> {
        let named = |(from, to): &(Series, Series)| (from.to_string(), to.to_string());
        self.bridges.iter().map(named).collect()
    }

    /// The settings, as written in a file, that judge a request before it reaches the log. Each
    /// comes after the name of the step that it brings in.
    pub fn early_checks(&self) -> Vec<(&'static str, String)> {
        let settings = [
            ("join-check", self.join_check),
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

    /// Whether a plan's effect depends on when it was made, and not only on its target.
    pub fn plans_go_stale(&self) -> bool {
        self.bump_guard == BumpGuard::Revision
    }

    /// Whether a binary of `version` may be started with the flag.
    pub fn offers_flag(&self, version: &Version) -> bool {
        self.flag_series.contains(&version.series())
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
}
