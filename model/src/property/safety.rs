//! The conditions of the safety properties.

use crate::base::property::Property;
use crate::protocol::{Binary, Member, Protocol, ReleaseSet, State, Step};

pub(super) fn records_are_skewed(protocol: &Protocol, state: &State) -> bool {
    let records = state.retained().map(|(_, binary)| binary.release);
    !protocol.skew_is_bounded(records.collect())
}

impl Protocol {
    /// Whether records of these releases have bounded skew.
    pub fn skew_is_bounded(&self, releases: ReleaseSet) -> bool {
        self.releases.skew_is_bounded(releases)
    }

    /// If `state` breaks a property of disks, whose disk that is, and the binaries that it refuses
    /// and should not.
    pub fn turned_away(&self, state: &State, property: Property) -> Option<(Member, Vec<Binary>)> {
        match property {
            Property::CanRestart => Some((
                self.locked_out(state)?,
                self.binaries_in_window(state).collect(),
            )),
            Property::CanRollBack => Some((
                self.past_return(state)?,
                vec![state.cluster_version.unflagged()],
            )),
            _ => None,
        }
    }

    /// The first of `members` whose binary is outside the cluster version's window.
    pub(crate) fn outsider(
        &self,
        state: &State,
        mut members: impl Iterator<Item = (Member, Binary)>,
    ) -> Option<(Member, Binary)> {
        members.find(|&(_, binary)| !self.releases.in_window(binary, state.cluster_version))
    }

    /// The first retained member whose record is outside the window, or below the floor.
    pub(crate) fn stranded(&self, state: &State) -> Option<(Member, Binary)> {
        (self.outsider(state, state.retained()))
            .or_else(|| (state.retained()).find(|it| self.is_below_floor(state, it.1.release)))
    }

    /// The first retained member whose running binary or record is older than the data.
    pub(crate) fn unable_to_read(&self, state: &State) -> Option<(Member, Binary)> {
        let format = state.data_format?;
        let mut binaries = state.serving().chain(state.retained());
        binaries.find(|it| self.releases.lower_series(it.1.release, format))
    }

    /// The first retained member whose disk accepts no binary that the window holds.
    pub(crate) fn locked_out(&self, state: &State) -> Option<Member> {
        let mut retained = state.retained().map(|(member, _)| member);
        retained.find(|&member| {
            (self.binaries_in_window(state)).all(|it| self.objection(state, member, it).is_some())
        })
    }

    pub(crate) fn binaries_in_window(&self, state: &State) -> impl Iterator<Item = Binary> {
        let binaries = self.releases.binaries().iter().copied();
        binaries.filter(|&it| self.in_window(it, state.cluster_version))
    }

    /// The first member that is up to date and could not go back to the cluster version, though a
    /// pin or a flag is there to let it.
    pub(crate) fn past_return(&self, state: &State) -> Option<Member> {
        let version = state.cluster_version;
        state
            .ceilings()
            .find(|&it| self.releases.same_series(it, version))?;
        let mut serving = state.serving().map(|(member, _)| member);
        serving.find(|&member| {
            self.objection(state, member, version.unflagged()).is_some()
                && self.step(state, Step::Learn(member)).is_none()
        })
    }
}
