//! Evidence that a pass is not empty: which steps fired, and what the cluster was seen to do.

use crate::names::named_enum;
use crate::protocol::{Effect, Protocol, State, Step};

named_enum! {
    /// Something that should happen at least sometimes.
    pub enum Witness {
        /// Two retained members run different versions.
        MixedVersions = "mixed-versions",
        /// A request is refused.
        Refusal = "refusal",
        /// The cluster version rises.
        Bump = "bump",
        /// The cluster's series falls.
        Downgrade = "downgrade",
    }
}

impl Witness {
    /// Whether a step from `from` that had `effect` shows this.
    #[inline(always)]
    pub(crate) fn is_shown_by(self, protocol: &Protocol, from: &State, effect: &Effect) -> bool {
        let to = &effect.state;
        let (before, after) = (from.cluster_version, to.cluster_version);
        match self {
            Self::MixedVersions => runs_mixed_versions(to),
            Self::Refusal => effect.refusal.is_some(),
            Self::Bump => after > before,
            Self::Downgrade => after < before && protocol.releases.lower_series(after, before),
        }
    }
}

fn runs_mixed_versions(state: &State) -> bool {
    let running = state.serving().map(|(_, binary)| binary.release);
    running.clone().min() != running.max()
}

/// How many transitions each kind of step made.
#[derive(Clone, Default)]
pub(super) struct StepCounts([usize; Step::NAMES.len()]);

impl StepCounts {
    #[inline]
    pub(super) fn count(&mut self, step: Step) {
        if let Ok(row) = step.row() {
            self.0[row] += 1;
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own += other;
        }
    }

    pub(super) fn total(&self) -> usize {
        self.0.iter().sum()
    }

    pub(super) fn by_name(&self) -> Vec<(&'static str, usize)> {
        Step::NAMES.into_iter().zip(self.0).collect()
    }
}
