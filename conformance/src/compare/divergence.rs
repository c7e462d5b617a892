//! Where an implementation and the model disagree.

use std::fmt;

use skewgate_model::Run;

use crate::target::Log;

/// What differed. Where several things did, the first of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DivergenceKind {
    /// The model refuses a request, and the implementation did not.
    WronglyAccepted,
    /// The implementation refused a request that the model accepts.
    WronglyRefused,
    /// Both refuse, for different reasons.
    WrongReason,
    /// The cluster version differs.
    ClusterVersion,
    /// The pin differs.
    Pin,
    /// A member's record differs.
    Record,
    /// A member's process differs: whether it runs, or the cluster version that it sees.
    Process,
    /// The model can plan, and the governor proposes nothing.
    GovernorSilent,
    /// The model has no target, yet the governor proposed something that had an effect.
    UnplannedMove,
    /// A member was seen serving outside the window, if only for a moment.
    OutsideWindow,
    /// A move was due, and came only once the governor was made to take a pass.
    GovernorAsleep,
    /// The floor differs.
    Floor,
    /// The data format differs, or whether a migration is under way.
    Migration,
    /// An operator's bump was accepted, and the version did not move.
    BumpIgnored,
    /// The target says that the system crashed.
    Crashed,
    /// The target says that the system hung.
    Hung,
}

impl DivergenceKind {
    /// The name used in reports, such as `wrongly-accepted`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// One sentence on what it means.
    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::WronglyAccepted => ("wrongly-accepted", "the model refuses a request, and the implementation did not"),
            Self::WronglyRefused => ("wrongly-refused", "the implementation refused a request that the model accepts"),
            Self::WrongReason => ("wrong-reason", "both refuse a request, for different reasons"),
            Self::ClusterVersion => ("cluster-version", "the cluster version differs"),
            Self::Pin => ("pin", "the pin differs"),
            Self::Floor => ("floor", "the floor differs"),
            Self::Migration => ("migration", "a migration has got further, or less far"),
            Self::Record => ("record", "a member's record differs"),
            Self::Process => ("process", "a member's process differs"),
            Self::GovernorSilent => ("governor-silent", "the version can move, and the governor proposes nothing"),
            Self::UnplannedMove => ("unplanned-move", "the model has no target, yet the governor proposed a move that took effect"),
            Self::OutsideWindow => ("outside-window", "a member was seen serving outside the window"),
            Self::BumpIgnored => ("bump-ignored", "an operator's bump was accepted, and the version did not move"),
            Self::Crashed => ("crashed", "the system crashed"),
            Self::Hung => ("hung", "the system hung"),
            Self::GovernorAsleep => ("governor-asleep", "the version can move, and did so only when the governor was forced"),
        }
    }
}

impl fmt::Display for DivergenceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A run at whose last step the implementation departs from the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// What differed.
    pub kind: DivergenceKind,
    /// The steps, as the model takes them.
    pub run: Run,
    /// Everything that was compared after the last step.
    pub comparisons: Vec<Comparison>,
    /// How many traces ended in a divergence of this kind.
    pub traces: usize,
    /// What the target logged during this run.
    pub logs: Vec<Log>,
}

/// One thing that was compared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comparison {
    /// What it is, such as `cluster version` or `i2's record`.
    pub subject: String,
    /// What the model says.
    pub expected: String,
    /// What the implementation showed.
    pub actual: String,
}

impl Comparison {
    /// Whether the two disagree.
    pub fn differs(&self) -> bool {
        self.expected != self.actual
    }
}
