//! What a step leads to, and how a request can be answered.

use strum::{Display, IntoStaticStr, VariantArray};

use super::state::State;
use crate::base::names::expose_names;

/// Why a request was refused.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Refusal {
    /// The member is expelled.
    Expelled,
    /// A later start of the same member was admitted.
    Superseded,
    /// The binary is below the window.
    TooOld,
    /// The binary is above the window.
    TooNew,
    /// The binary or the pin is of a series below the floor.
    BelowFloor,
    /// The binary fits the window, but not the other members.
    Skew,
    /// The only member cannot be expelled.
    LastMember,
    /// The pin is neither the cluster version nor of a series that the cluster's follows.
    PinOutOfRange,
    /// The version that an operator asks for is not a target.
    NoTarget,
    /// A member has not stored the plan's target yet.
    Unprepared,
}

expose_names!(Refusal);

/// What a step leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// The state after the step.
    pub state: State,
    /// Why the step's request was refused, if it was.
    pub refusal: Option<Refusal>,
}

impl From<State> for Effect {
    fn from(state: State) -> Self {
        let refusal = None;
        Self { state, refusal }
    }
}
