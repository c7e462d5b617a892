//! Where the cluster version may go, and what a plan does when it is applied.

use super::Protocol;
use super::releases::{Binary, BinarySet, Release, ReleaseSet};
use super::state::{Plan, State};
use crate::spec::{BumpGuard, BumpTarget, Granularity, Pins, Wake};

impl Protocol {
    /// The versions that the governor could move the cluster to now, quorum aside.
    pub fn targets(&self, state: &State) -> ReleaseSet {
        let of_each = self.readings(state).map(|it| self.targets_of(state, it));
        of_each.fold(ReleaseSet::default(), ReleaseSet::union)
    }

    /// Whether the governor has a target that `is_wanted`, whichever group it counts.
    pub fn surely_targets(&self, state: &State, is_wanted: impl Fn(Release) -> bool) -> bool {
        let mut readings = self.readings(state).peekable();
        readings.peek().is_some()
            && readings.all(|it| self.targets_of(state, it).iter().any(&is_wanted))
    }

    /// The targets of a governor that reads these binaries, of which there is at least one.
    #[inline]
    pub(super) fn targets_of(&self, state: &State, binaries: BinarySet) -> ReleaseSet {
        let counted = || binaries.iter();
        let current = state.cluster_version;
        let capped = |release: Release| state.pin.map_or(release, |pin| pin.min(release));
        let versions = || counted().map(|it| capped(it.release));
        let is_a_move = |&target: &Release| {
            self.differ(target, current)
                && (self.spec.lowers || !self.releases.lower_series(target, current))
                && !self.is_below_floor(state, target)
                && !self.waits_for_migration(state, target)
        };
        let fits_all = |&target: &Release| counted().all(|binary| self.passes(binary, target));
        let has_moved = |it: Binary| self.differ(it.release, current) && self.passes(it, current);
        let is_known_to_all =
            |&target: &Release| counted().all(|it| !self.releases.lower_series(it.release, target));
        match self.spec.bump_target {
            BumpTarget::Lowest => (versions().min().into_iter())
                .filter(is_a_move)
                .filter(fits_all)
                .collect(),
            BumpTarget::Any if counted().all(has_moved) => versions().filter(is_a_move).collect(),
            BumpTarget::Any => ReleaseSet::default(),
            BumpTarget::Chosen => (self.releases.all().map(capped))
                .filter(is_a_move)
                .filter(fits_all)
                .filter(is_known_to_all)
                .collect(),
        }
    }

    /// Whether the version could move, if only the governor were woken.
    pub fn sleeps_on_a_target(&self, state: &State) -> bool {
        state.is_asleep && self.has_quorum(state) && !self.targets(state).is_empty()
    }

    /// Whether a plan whose own target has gone takes another as it is applied.
    #[inline]
    pub(crate) fn plans_find_new_targets(&self) -> bool {
        self.spec.bump_guard == BumpGuard::Commit
            && !self.spec.operator_bumps()
            && !self.spec.bump_prepare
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
                targets => (targets.iter().next()).filter(|_| self.plans_find_new_targets()),
            },
        };
        if let Some(version) = version.filter(|&version| version != state.cluster_version) {
            state.lowered_unasked = self.releases.lower_series(version, state.cluster_version)
                && !self.downgrade_is_asked(state, version);
            state.cluster_version = version;
            self.raise_peak(state);
            self.raise_floor_with_version(state);
            self.revise(state);
        }
    }

    fn downgrade_is_asked(&self, state: &State, to: Release) -> bool {
        self.spec.operator_bumps()
            || state
                .ceilings()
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

    /// Whether `version` is in the range of these kinds of pin, and not below the floor.
    pub(super) fn may_pin(&self, state: &State, version: Release, kinds: Pins) -> bool {
        let is_in_range = (kinds.may_hold() && version == state.cluster_version)
            || (kinds.may_lower() && self.releases.follows(state.cluster_version, version));
        is_in_range && !self.is_below_floor(state, version)
    }
}

impl State {
    /// What the version is asked to stay at or fall to: the pin, and each retained flagged record.
    pub(crate) fn ceilings(&self) -> impl Iterator<Item = Release> {
        let flagged = self.retained().filter(|(_, binary)| binary.flagged);
        flagged.map(|(_, binary)| binary.release).chain(self.pin)
    }
}
