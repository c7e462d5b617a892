//! Each property, once: its meaning in words, its condition, and when it applies.

pub(crate) mod liveness;
mod model;
pub(crate) mod safety;

pub(crate) use model::{Judge, invariant, invariants};

use std::cmp::Ordering;

use crate::base::property::Property;
use crate::protocol::{Protocol, State};
use crate::spec::Spec;

type Test = fn(&Protocol, &State) -> bool;

/// What a safety property is about, and so what must be seen of a real system to confirm that it
/// is broken there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// The binaries that members are serving with.
    Processes,
    /// The registry's records of members.
    Records,
    /// How the cluster version moves.
    ClusterVersion,
    /// Which binaries a member's disk would accept.
    Disks,
    /// The format of the shared data.
    Data,
}

enum Condition {
    /// Safety: no state is like this.
    Never { is_broken: Test, concern: Concern },
    /// Liveness: the cluster's series cannot stay put for ever while the premise holds.
    VersionMoves {
        premise: Test,
        /// How the series that it waits for compares with the cluster's.
        towards: Ordering,
        /// Whether members may go on starting, stopping and being expelled.
        despite_churn: bool,
        /// If so, a search that never reaches the premise leaves the property untested.
        applies: fn(&Spec) -> bool,
    },
    /// No state of the protocol shows it, so the search of a rollout judges it.
    OfRollout,
}

macro_rules! properties {
    ($($name:ident: $meaning:literal, $condition:expr;)+) => {
        impl Property {
            /// What it promises, in a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)+ }
            }

            #[inline(always)]
            fn condition(self) -> Condition {
                match self { $(Self::$name => $condition,)+ }
            }

            /// Stateright takes plain functions, so each property needs one of its own.
            fn as_function<M: Judge>(self) -> fn(&M, &State) -> bool {
                match self { $(Self::$name => |judge, state| judge.is_sound_in(state, Self::$name),)+ }
            }
        }
    };
}

properties! {
    InsideWindow: "Every running member's binary is in the window.",
    Condition::Never {
        is_broken: |protocol, state| safety::breach(protocol, state, Property::InsideWindow).is_some(),
        concern: Concern::Processes,
    };

    NobodyStranded: "Every member's record is in the window, so it can come back.",
    Condition::Never {
        is_broken: |protocol, state| safety::breach(protocol, state, Property::NobodyStranded).is_some(),
        concern: Concern::Records,
    };

    BoundedSkew: "Records are no further apart than the window is wide.",
    Condition::Never {
        is_broken: |protocol, state| safety::breach(protocol, state, Property::BoundedSkew).is_some(),
        concern: Concern::Records,
    };

    NoUnaskedDowngrade: "The series falls only when a pin or a flag asks for it.",
    Condition::Never {
        is_broken: |_, state| state.lowered_unasked,
        concern: Concern::ClusterVersion,
    };

    CanRestart: "Every member's disk accepts some binary in the window.",
    Condition::Never {
        is_broken: |protocol, state| safety::locked_out(protocol, state).is_some(),
        concern: Concern::Disks,
    };

    CanRollBack: "While a pin or a flag keeps rollback open, every disk accepts the cluster version.",
    Condition::Never {
        is_broken: |protocol, state| safety::past_return(protocol, state).is_some(),
        concern: Concern::Disks,
    };

    DataReadable: "Every member's binary can read the data, as migrations have left it.",
    Condition::Never {
        is_broken: |protocol, state| safety::breach(protocol, state, Property::DataReadable).is_some(),
        concern: Concern::Data,
    };

    EventuallyBumps: "The version moves once every member runs a later series.",
    Condition::VersionMoves {
        premise: liveness::all_run_a_later_series,
        towards: Ordering::Greater,
        despite_churn: false,
        applies: |_| true,
    };

    BumpsDespiteChurn: "It moves once every record is upgraded, whatever members do.",
    Condition::VersionMoves {
        premise: liveness::all_are_recorded_at_a_later_series,
        towards: Ordering::Greater,
        despite_churn: true,
        applies: |_| true,
    };

    EventuallyLowers: "The version falls once that is asked for and all fit it.",
    Condition::VersionMoves {
        premise: liveness::all_fit_a_series_asked_for,
        towards: Ordering::Less,
        despite_churn: false,
        applies: Spec::offers_downgrade,
    };

    KeepsQuorum: "Nothing but a crash leaves the cluster without a serving majority.",
    Condition::OfRollout;

    RolloutFinishes: "Wherever the rollout has got to, it can still finish.",
    Condition::OfRollout;
}

impl Property {
    /// Whether this is about endless runs, and so rests on the fairness assumptions.
    pub fn is_liveness(self) -> bool {
        self.concern().is_none() && self != Self::KeepsQuorum
    }

    /// What it is about, if one state can break it.
    pub fn concern(self) -> Option<Concern> {
        match self.condition() {
            Condition::Never { concern, .. } => Some(concern),
            Condition::VersionMoves { .. } | Condition::OfRollout => None,
        }
    }

    /// Whether `spec` sets out to do what this is about.
    pub(crate) fn applies_to(self, spec: &Spec) -> bool {
        match self.condition() {
            Condition::Never { .. } | Condition::OfRollout => true,
            Condition::VersionMoves { applies, .. } => applies(spec),
        }
    }
}

impl Protocol {
    /// Whether `state` breaks `property`. No single state breaks a liveness property.
    #[inline]
    pub fn violates(&self, state: &State, property: Property) -> bool {
        match property.condition() {
            Condition::Never { is_broken, .. } => {
                self.reads.checks(property) && is_broken(self, state)
            }
            Condition::VersionMoves { .. } | Condition::OfRollout => false,
        }
    }

    /// Whether a run that ends in `state` is a counterexample: it breaks safety, or is a stall.
    #[inline]
    pub(crate) fn is_at_fault(&self, state: &State, property: Property) -> bool {
        self.violates(state, property) || self.never_moves_on(state, &[], property)
    }
}
