//! The names of what is checked, and of the answers.

use std::str::FromStr;

use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::error::InputError;
use crate::base::names::{expose_names, pick};

/// Something that a design should guarantee. `docs/protocol.md` states each exactly.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Property {
    /// Every running, retained member's binary is in the cluster version's window.
    InsideWindow,
    /// Every retained member's record is in the window, so it can come back as it was.
    NobodyStranded,
    /// Retained members' records are no further apart than the window is wide.
    BoundedSkew,
    /// The cluster's series falls only when a pin or a flagged member asks for it.
    NoUnaskedDowngrade,
    /// Every retained member's disk accepts some binary that the window holds.
    CanRestart,
    /// While a rollback is kept open, every member's disk accepts the cluster version.
    CanRollBack,
    /// Every retained member's record and running binary can read the migrated data.
    DataReadable,
    /// The version moves once every member runs the next series and is left alone.
    EventuallyBumps,
    /// The version moves once every record is of the next series, whatever members do.
    BumpsDespiteChurn,
    /// The version falls once a downgrade is asked for and every member fits it.
    EventuallyLowers,
    /// Under a rollout, nothing but a crash costs the cluster its serving majority.
    KeepsQuorum,
    /// Wherever a rollout has got to, it can still finish.
    RolloutFinishes,
}

expose_names!(Property);

impl Property {
    /// Whether only a spec with a rollout has it.
    pub(crate) fn is_of_rollout(self) -> bool {
        matches!(self, Self::KeepsQuorum | Self::RolloutFinishes)
    }

    /// Whether it is about the version's moving, which a rollout asks in its own way.
    pub(crate) fn is_of_governor(self) -> bool {
        matches!(
            self,
            Self::EventuallyBumps | Self::BumpsDespiteChurn | Self::EventuallyLowers
        )
    }
}

/// What a check found out about one property.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// A finished search found no counterexample.
    Holds,
    /// There is a counterexample.
    Violated,
    /// A limit was hit first. Nothing is known.
    Incomplete,
    /// A finished search never reached the property's premise, so it tested nothing.
    Untested,
}

expose_names!(Verdict);

impl FromStr for Property {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        pick(text, "property", Self::ALL)
    }
}
