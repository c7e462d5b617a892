//! The names of what is checked, and of the answers.

use std::str::FromStr;

use crate::error::InputError;
use crate::names::{named_enum, pick};

named_enum! {
    /// Something that a design should guarantee. `docs/protocol.md` states each exactly.
    pub enum Property {
        /// Every running, retained member's binary is in the cluster version's window.
        InsideWindow = "inside-window",
        /// Every retained member's record is in the window, so it can come back as it was.
        NobodyStranded = "nobody-stranded",
        /// Retained members' records span at most two series, one following the other.
        BoundedSkew = "bounded-skew",
        /// The cluster's series falls only when a pin or a flagged member asks for it.
        NoUnaskedDowngrade = "no-unasked-downgrade",
        /// The version moves once every member runs the next series and is left alone.
        EventuallyBumps = "eventually-bumps",
        /// The version moves once every record is of the next series, whatever members do.
        BumpsDespiteChurn = "bumps-despite-churn",
        /// The version falls once a downgrade is asked for and every member fits it.
        EventuallyLowers = "eventually-lowers",
    }
}

named_enum! {
    /// What a check found out about one property.
    pub enum Verdict {
        /// A finished search found no counterexample.
        Holds = "holds",
        /// There is a counterexample.
        Violated = "violated",
        /// A limit was hit first. Nothing is known.
        Incomplete = "incomplete",
    }
}

impl Property {
    /// Whether this is about endless runs, and so rests on the fairness assumptions.
    pub fn is_liveness(self) -> bool {
        matches!(
            self,
            Self::EventuallyBumps | Self::BumpsDespiteChurn | Self::EventuallyLowers
        )
    }
}

impl FromStr for Property {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        pick(text, "property", Self::ALL)
    }
}
