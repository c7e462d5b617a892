//! The design choices that a spec's `[protocol]` section makes.

use crate::names::named_enum;

named_enum! {
    /// When, and against what, a starting binary is judged.
    pub(crate) enum Check {
        Commit = "commit",
        Request = "request",
        Local = "local",
        None = "none",
    }
}

impl Check {
    /// A joiner has no disk of its own to check against.
    pub(crate) const FOR_JOINS: &[Self] = &[Self::Commit, Self::Request, Self::None];
}

named_enum! {
    /// Where the governor reads a member's version.
    pub(crate) enum VersionSource {
        Recorded = "recorded",
        Polled = "polled",
    }
}

named_enum! {
    /// What protects a plan from changes made while it was in flight.
    pub(crate) enum BumpGuard {
        Commit = "commit",
        Revision = "revision",
        None = "none",
    }
}

named_enum! {
    /// Whose version the cluster moves to.
    pub(crate) enum BumpTarget {
        Lowest = "lowest",
        Any = "any",
    }
}

named_enum! {
    /// Which members the governor counts.
    pub(crate) enum BumpCounts {
        Retained = "retained",
        Running = "running",
        All = "all",
    }
}

named_enum! {
    /// The smallest difference that moves the cluster version.
    pub(crate) enum Granularity {
        Patch = "patch",
        Series = "series",
    }
}
