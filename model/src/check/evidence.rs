//! Evidence that a pass is not empty: which steps fired, and what the cluster was seen to do.

use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::names::expose_names;
use crate::protocol::{Protocol, State, Step};
use crate::reduce::Edge;
use crate::spec::Spec;

/// Something that should happen at least sometimes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Witness {
    /// Two retained members run different versions.
    MixedVersions,
    /// A request is refused.
    Refusal,
    /// The cluster version rises.
    Bump,
    /// The cluster's series falls.
    Downgrade,
}

expose_names!(Witness);

impl Witness {
    /// Whether a report says so if it is not seen. It does not of a downgrade that nobody can ask for.
    pub(super) fn is_expected_of(self, spec: &Spec) -> bool {
        self != Self::Downgrade || spec.offers_downgrade()
    }

    /// Whether this `edge` from `from` shows it.
    #[inline(always)]
    pub(crate) fn is_shown_by(self, protocol: &Protocol, from: &State, edge: &Edge) -> bool {
        let to = &edge.to;
        let (before, after) = (from.cluster_version, to.cluster_version);
        match self {
            Self::MixedVersions => runs_mixed_versions(to),
            Self::Refusal => edge.refusal.is_some(),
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
pub(super) struct StepCounts([usize; Step::ROWS]);

impl Default for StepCounts {
    fn default() -> Self {
        Self([0; Step::ROWS])
    }
}

impl StepCounts {
    #[inline]
    pub(super) fn count(&mut self, step: Step) {
        self.0[step.row()] += 1;
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own += other;
        }
    }

    pub(super) fn total(&self) -> usize {
        self.0.iter().sum()
    }

    pub(super) fn by_name(&self, protocol: &Protocol) -> Vec<(&'static str, usize)> {
        let kinds = protocol.steps.chunk_by(|a, b| a.row() == b.row());
        kinds
            .map(|it| (it[0].name(), self.0[it[0].row()]))
            .collect()
    }
}
