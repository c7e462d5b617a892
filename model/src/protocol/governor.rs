//! Where the cluster version may go, and what a plan does when it is applied.

use super::Protocol;
use super::releases::{Binary, BinarySet, Release, ReleaseSet};
use super::state::{Member, Plan, Record, State};
use crate::spec::{BumpCounts, BumpGuard, BumpTarget, Granularity, VersionSource, Wake};

impl Protocol {
    /// The members that the governor counts, each with the binary it reads. That is `None` for a
    /// member that it polls and cannot reach.
    pub(crate) fn counted(
        &self,
        state: &State,
    ) -> impl Iterator<Item = (Member, Option<Binary>)> + Clone {
        let counts = self.spec.bump_counts;
        state.members().filter_map(move |member| {
            let running = state.running(member);
            let reading = match state.record(member) {
                Record::None => return None,
                Record::Expelled(recorded) if counts == BumpCounts::All => Some(recorded),
                Record::Expelled(_) => return None,
                Record::Retained(_) if counts == BumpCounts::Running && running.is_none() => {
                    return None;
                }
                Record::Retained(recorded) => match self.spec.version_source {
                    VersionSource::Recorded => Some(recorded),
                    VersionSource::Polled => running,
                },
            };
            Some((member, reading))
        })
    }

    /// Whether [`Self::counted`] depends on which members are running.
    pub(crate) fn counts_processes(&self) -> bool {
        self.spec.version_source == VersionSource::Polled
            || self.spec.bump_counts == BumpCounts::Running
    }

    /// Whether an expelled member's record still matters, so that it is never forgotten.
    pub(crate) fn counts_expelled(&self) -> bool {
        self.spec.bump_counts == BumpCounts::All
    }

    /// The versions that the governor could move the cluster to now, quorum aside.
    pub fn targets(&self, state: &State) -> ReleaseSet {
        let readings = self.counted(state).map(|(_, reading)| reading);
        let Some(binaries) = readings.collect::<Option<BinarySet>>() else {
            return ReleaseSet::default();
        };
        let counted = || binaries.iter();
        let current = state.cluster_version;
        let capped = |binary: Binary| state.pin.map_or(binary.release, |p| p.min(binary.release));
        let is_a_move = |&target: &Release| {
            self.differ(target, current)
                && (self.spec.lowers || !self.releases.lower_series(target, current))
        };
        match self.spec.bump_target {
            BumpTarget::Lowest => counted()
                .map(capped)
                .min()
                .into_iter()
                .filter(is_a_move)
                .filter(|&target| counted().all(|binary| self.passes(binary, target)))
                .collect(),
            BumpTarget::Any => {
                let moved =
                    |it: Binary| self.differ(it.release, current) && self.passes(it, current);
                if counted().all(moved) {
                    counted().map(capped).filter(is_a_move).collect()
                } else {
                    ReleaseSet::default()
                }
            }
        }
    }

    /// Whether the version could move, if only the governor were woken.
    pub fn sleeps_on_a_target(&self, state: &State) -> bool {
        state.is_asleep && state.has_quorum() && !self.targets(state).is_empty()
    }

    #[inline]
    pub(super) fn wake(&self, state: &mut State, event: Wake) {
        state.is_asleep &= !self.spec.bump_wakes.lists(event);
    }

    pub(crate) fn differ(&self, one: Release, other: Release) -> bool {
        match self.spec.granularity {
            Granularity::Patch => one != other,
            Granularity::Series => !self.releases.same_series(one, other),
        }
    }

    pub(super) fn apply_plan(&self, state: &mut State, plan: Plan) {
        let version = match self.spec.bump_guard {
            BumpGuard::None => Some(plan.target),
            BumpGuard::Revision => (!plan.stale).then_some(plan.target),
            BumpGuard::Commit => match self.targets(state) {
                targets if targets.contains(plan.target) => Some(plan.target),
                targets => targets.iter().next(),
            },
        };
        if let Some(version) = version.filter(|&version| version != state.cluster_version) {
            state.lowered_unasked = self.releases.lower_series(version, state.cluster_version)
                && !self.downgrade_is_asked(state, version);
            state.cluster_version = version;
            self.revise(state);
        }
    }

    /// Whether the pin, or a retained member's flagged record, is at `to`'s series or lower.
    fn downgrade_is_asked(&self, state: &State, to: Release) -> bool {
        let flagged = state.retained().filter(|(_, binary)| binary.flagged);
        flagged
            .map(|(_, binary)| binary.release)
            .chain(state.pin)
            .any(|asked| !self.releases.lower_series(to, asked))
    }

    /// Notes that the registry accepted a change, which voids plans under the `revision` guard.
    pub(super) fn revise(&self, state: &mut State) {
        if self.spec.bump_guard == BumpGuard::Revision {
            for plan in [&mut state.plan, &mut state.orphan].into_iter().flatten() {
                plan.stale = true;
            }
        }
    }

    pub(super) fn pin_is_in_range(&self, state: &State, version: Release) -> bool {
        version == state.cluster_version || self.releases.follows(state.cluster_version, version)
    }
}
