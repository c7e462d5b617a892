//! The safety properties, as conditions on one state.

use super::Protocol;
use super::releases::Binary;
use super::state::{Member, State};
use crate::property::Property;

impl Protocol {
    /// Whether `state` breaks `property`. No single state breaks a liveness property.
    #[inline]
    pub fn violates(&self, state: &State, property: Property) -> bool {
        match property {
            Property::InsideWindow => self.outsider(state, state.serving()).is_some(),
            Property::NobodyStranded => self.outsider(state, state.retained()).is_some(),
            Property::BoundedSkew => {
                let records = state.retained().map(|(_, binary)| binary.release);
                !self.releases.skew_is_bounded(records.collect())
            }
            Property::NoUnaskedDowngrade => state.lowered_unasked,
            Property::EventuallyBumps
            | Property::BumpsDespiteChurn
            | Property::EventuallyLowers => false,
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
}
