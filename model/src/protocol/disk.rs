//! What a member's disk remembers, and which binaries it then turns away.

use super::Protocol;
use super::effect::Refusal;
use super::releases::{Binary, Release};
use super::state::{Member, State};
use super::steps::when;
use crate::spec::{BumpCounts, DiskUpgrade, Reading};

/// Which of the checks that begin a start has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    /// The binary does not pass against this version, which the member has learnt.
    Learnt(Release, Refusal),
    /// The disk is in the format of this later series.
    Format(Release),
    /// The log has an entry that set a version of this series.
    Peak(Release),
}

impl Objection {
    pub(crate) fn refusal(self) -> Refusal {
        match self {
            Self::Learnt(_, refusal) => refusal,
            Self::Format(_) | Self::Peak(_) => Refusal::TooOld,
        }
    }
}

impl Protocol {
    /// Why `member`'s disk does not accept `binary`, if it does not.
    #[inline]
    pub(crate) fn objection(
        &self,
        state: &State,
        member: Member,
        binary: Binary,
    ) -> Option<Objection> {
        when(self.reads.any(&Reading::OF_DISKS))?;
        let (slot, releases) = (state.slot(member), &self.releases);
        let learnt = |it| {
            Some(Objection::Learnt(
                it,
                self.fails_against(slot.role(), binary, it)?,
            ))
        };
        let format = || {
            slot.disk_format()
                .filter(|&it| releases.lower_series(binary.release, it))
        };
        let peak = || (state.peak).filter(|&it| releases.is_below_window(slot.role(), binary, it));
        (slot.learnt().and_then(learnt))
            .or_else(|| format().map(Objection::Format))
            .or_else(|| peak().map(Objection::Peak))
    }

    #[inline]
    pub(super) fn upgrade_disk(&self, state: &mut State, member: Member, binary: Binary) {
        if self.spec.disk_upgrade != DiskUpgrade::Never {
            let (slot, series) = (
                state.slot_mut(member),
                self.releases.lowest_sibling(binary.release),
            );
            slot.set_disk(slot.learnt(), Some(series));
        }
    }

    /// Notes in the log that the cluster version is what it is.
    #[inline]
    pub(super) fn raise_peak(&self, state: &mut State) {
        if self.spec.replays_log {
            let series = self.releases.lowest_sibling(state.cluster_version);
            state.peak = state.peak.max(Some(series));
        }
    }

    /// What `member` would have on its disk once it heard the cluster version. A target that it has
    /// prepared stays.
    #[inline]
    pub(super) fn on_hearing(&self, state: &State, member: Member) -> Option<Release> {
        let prepared = state.learnt(member).filter(|_| self.spec.bump_prepare);
        prepared.max(Some(state.cluster_version))
    }

    /// Whether `member` has learnt `target`'s series, or a later one.
    #[inline]
    pub(super) fn has_stored(&self, state: &State, member: Member, target: Release) -> bool {
        (state.learnt(member)).is_some_and(|it| !self.releases.lower_series(it, target))
    }

    /// A member that keeps a plan for `target` from committing, under `bump-prepare`.
    #[inline]
    pub(crate) fn unprepared(&self, state: &State, target: Release) -> Option<Member> {
        if !self.spec.bump_prepare {
            return None;
        }
        let is_awaited = |member| {
            self.spec.bump_counts != BumpCounts::Running
                || self.heard_running(state, member).is_some()
        };
        let mut retained = state.retained().map(|(member, _)| member);
        retained.find(|&it| is_awaited(it) && !self.has_stored(state, it, target))
    }
}
