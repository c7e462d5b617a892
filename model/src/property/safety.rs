//! The conditions of the safety properties.

use crate::protocol::{Binary, Member, Protocol, State};

pub(super) fn records_are_skewed(protocol: &Protocol, state: &State) -> bool {
    let records = state.retained().map(|(_, binary)| binary.release);
    !protocol.releases.skew_is_bounded(records.collect())
}

impl Protocol {
    /// The first of `members` whose binary is outside the cluster version's window.
    pub(crate) fn outsider(
        &self,
        state: &State,
        mut members: impl Iterator<Item = (Member, Binary)>,
    ) -> Option<(Member, Binary)> {
        members.find(|&(_, binary)| !self.releases.in_window(binary, state.cluster_version))
    }
}
