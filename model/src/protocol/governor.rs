//! Where the cluster version may go, and what a plan does when it is applied.

use super::Protocol;
use super::releases::{Binary, BinarySet, Release, ReleaseSet};
use super::state::{Plan, State};
use super::step::Step;
use crate::spec::{BumpGuard, BumpTarget, Granularity, Lowers, Pins, Wake};

/// What keeps a version from being a target. A binary stands for the counted members that have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// It is of a lower series, and the design has no way down.
    NeverLowers,
    /// It is of a lower series, and no pin is of that one.
    Unpinned,
    /// The counted binaries are of several series, and this one is of the lowest.
    Mixed(Binary),
    /// This pin holds the version back.
    Pin(Release),
    /// It does not differ from the cluster version.
    NoMove,
    /// This binary does not differ from the cluster version.
    Unmoved(Binary),
    /// It is below the floor.
    Floor,
    /// The migration to this series must end first.
    Migration(Release),
    /// This binary is of a lower series.
    Behind(Binary),
    /// This binary does not pass against this version.
    Misfit(Binary, Release),
}

impl Protocol {
    /// The versions that the governor could move the cluster to now, quorum aside.
    pub fn targets(&self, state: &State) -> ReleaseSet {
        let of_each = self.readings(state).map(|it| self.targets_of(state, it));
        of_each.fold(ReleaseSet::default(), ReleaseSet::union)
    }

    /// Whether the governor has a target that `is_wanted`, whichever group it counts.
    #[doc(hidden)]
    pub fn surely_targets(&self, state: &State, is_wanted: impl Fn(Release) -> bool) -> bool {
        let mut readings = self.readings(state).peekable();
        readings.peek().is_some()
            && readings.all(|it| self.targets_of(state, it).iter().any(&is_wanted))
    }

    /// Whether some [`Step::Plan`] is enabled, whichever group the governor counts.
    pub fn must_plan(&self, state: &State) -> bool {
        let plans = |target| self.effect(state, Step::Plan(target)).is_some();
        self.targets(state).iter().any(plans)
            && (!self.spec.counts_a_group() || self.surely_targets(state, |_| true))
    }

    /// The targets of a governor that reads these binaries, of which there is at least one.
    #[inline]
    pub(super) fn targets_of(&self, state: &State, counted: BinarySet) -> ReleaseSet {
        let candidates = self.candidates(state, counted).iter();
        (candidates.filter(|&it| self.obstacle(state, counted, it).is_none())).collect()
    }

    #[inline]
    pub(crate) fn candidates(&self, state: &State, counted: BinarySet) -> ReleaseSet {
        let capped = |release: Release| state.pin.map_or(release, |pin| pin.min(release));
        let versions = counted.binaries().map(|it| capped(it.release));
        match self.spec.bump_target {
            BumpTarget::Lowest | BumpTarget::Unanimous => versions.take(1).collect(),
            BumpTarget::Any => versions.collect(),
            BumpTarget::Chosen => self.releases.all().map(capped).collect(),
        }
    }

    /// Why `candidate` is not a target of a governor that reads these binaries, if it is not.
    #[inline]
    pub(crate) fn obstacle(
        &self,
        state: &State,
        counted: BinarySet,
        candidate: Release,
    ) -> Option<Obstacle> {
        let current = state.cluster_version;
        let stays = !self.differ(candidate, current);
        let unmoved = || {
            counted
                .binaries()
                .find(|it| !self.differ(it.release, current))
        };
        let misfit = |version| {
            let (_, binary) =
                (counted.iter()).find(|&(role, it)| !self.passes(role, it, version))?;
            Some(Obstacle::Misfit(binary, version))
        };
        let falls = self.releases.lower_series(candidate, current);
        let is_pinned = || (state.pin).is_some_and(|it| self.releases.same_series(it, candidate));
        if falls && self.spec.lowers == Lowers::Never {
            Some(Obstacle::NeverLowers)
        } else if falls && self.spec.lowers == Lowers::Pinned && !is_pinned() {
            Some(Obstacle::Unpinned)
        } else if let Some(pin) = state
            .pin
            .filter(|&it| it < candidate || (stays && it == candidate))
        {
            Some(Obstacle::Pin(pin))
        } else if stays {
            Some(unmoved().map_or(Obstacle::NoMove, Obstacle::Unmoved))
        } else if self.is_below_floor(state, candidate) {
            Some(Obstacle::Floor)
        } else if let Some(series) = self.migration_before(state, candidate) {
            Some(Obstacle::Migration(series))
        } else {
            let behind = || {
                (counted.binaries()).find(|it| self.releases.lower_series(it.release, candidate))
            };
            match self.spec.bump_target {
                BumpTarget::Lowest => misfit(candidate),
                BumpTarget::Unanimous => {
                    let (lowest, highest) =
                        (counted.binaries().next()?, counted.binaries().last()?);
                    let is_mixed = self.releases.lower_series(lowest.release, highest.release);
                    (is_mixed.then_some(Obstacle::Mixed(lowest))).or_else(|| misfit(candidate))
                }
                BumpTarget::Any => unmoved().map(Obstacle::Unmoved).or_else(|| misfit(current)),
                BumpTarget::Chosen => behind().map(Obstacle::Behind).or_else(|| misfit(candidate)),
            }
        }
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
            state.lowered_unasked =
                self.falls_unasked((state.cluster_version, version), state.ceilings());
            state.cluster_version = version;
            self.raise_peak(state);
            self.raise_floor_with_version(state);
            self.revise(state);
        }
    }

    /// Whether a move between these versions is a fall that none of `ceilings` asks for.
    #[doc(hidden)]
    pub fn falls_unasked(
        &self,
        (from, to): (Release, Release),
        mut ceilings: impl Iterator<Item = Release>,
    ) -> bool {
        self.releases.lower_series(to, from)
            && !self.spec.operator_bumps()
            && ceilings.all(|asked| self.releases.lower_series(to, asked))
    }

    /// Notes that the registry accepted a change, which voids plans under the `revision` guard.
    pub(super) fn revise(&self, state: &mut State) {
        if self.spec.bump_guard == BumpGuard::Revision {
            for plan in [&mut state.plan, &mut state.orphan].into_iter().flatten() {
                plan.stale = true;
            }
        }
    }

    /// Whether `version` is in the range of these kinds of pin.
    #[inline]
    pub(crate) fn is_in_pin_range(&self, state: &State, version: Release, kinds: Pins) -> bool {
        (kinds.may_hold() && version == state.cluster_version)
            || (kinds.may_lower() && self.releases.follows(state.cluster_version, version))
    }
}

impl State {
    /// What the version is asked to stay at or fall to: the pin, and each retained flagged record.
    pub(crate) fn ceilings(&self) -> impl Iterator<Item = Release> {
        let flagged = self.retained().filter(|(_, binary)| binary.flagged);
        flagged.map(|(_, binary)| binary.release).chain(self.pin)
    }
}
