//! Evidence that a pass is not empty: which steps fired, and what the cluster was seen to do.

use crate::graph::{Graph, StateId};
use crate::names::named_enum;
use crate::protocol::{Protocol, State, Step};
use crate::run::Run;
use crate::state_space::StateSpace;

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
    pub(crate) fn is_shown_by(
        self,
        protocol: &Protocol,
        from: &State,
        step: Step,
        to: &State,
    ) -> bool {
        let (before, after) = (from.cluster_version, to.cluster_version);
        match self {
            Self::MixedVersions => {
                let running = to.serving().map(|(_, binary)| binary.release);
                running.clone().min() != running.max()
            }
            Self::Refusal => protocol
                .step(from, step)
                .is_some_and(|it| it.refusal.is_some()),
            Self::Bump => after > before,
            Self::Downgrade => after < before && protocol.releases.lower_series(after, before),
        }
    }
}

/// Gathers the evidence from each transition, as a graph is explored.
#[derive(Default)]
pub(super) struct Evidence {
    fired: [usize; Step::NAMES.len()],
    first_seen: [Option<(StateId, Step)>; Witness::ALL.len()],
}

impl Evidence {
    #[inline]
    pub(super) fn note(
        &mut self,
        protocol: &Protocol,
        id: StateId,
        from: &State,
        step: Step,
        to: &State,
    ) {
        if let Ok(row) = step.row() {
            self.fired[row] += 1;
        }
        for (witness, first) in Witness::ALL.iter().zip(&mut self.first_seen) {
            if first.is_none() && witness.is_shown_by(protocol, from, step, to) {
                *first = Some((id, step));
            }
        }
    }

    pub(super) fn steps_fired(&self) -> Vec<(&'static str, usize)> {
        Step::NAMES.into_iter().zip(self.fired).collect()
    }

    /// A downgrade is left out if nobody can ask for one and none happens.
    pub(super) fn witnesses(&self, graph: &Graph<StateSpace>) -> Vec<(Witness, Option<Run>)> {
        let space = graph.model();
        let offers_downgrade = space.protocol().spec.offers_downgrade();
        let run = |(id, step)| space.run(graph.path_to(id).into_iter().chain([step]));
        Witness::ALL
            .iter()
            .copied()
            .zip(self.first_seen)
            .filter(|(it, first)| *it != Witness::Downgrade || offers_downgrade || first.is_some())
            .map(|(witness, first)| (witness, first.map(run)))
            .collect()
    }
}
