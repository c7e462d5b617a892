//! What a target shows of its cluster.

use skewgate_model::Version;

/// A version, and whether it is started with `next-cluster-version-compatible`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binary {
    /// The executable's version.
    pub version: Version,
    /// Whether it has the flag.
    pub flagged: bool,
}

impl Binary {
    /// `version`, with the flag or without.
    pub fn new(version: Version, flagged: bool) -> Self {
        Self { version, flagged }
    }
}

/// A cluster at one moment. Fields for an [`Aspect`](crate::Aspect) that the target does not
/// declare are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// The cluster version, or `None` while it cannot be told.
    pub cluster_version: Option<Version>,
    /// The pin, if one is set.
    pub pin: Option<Version>,
    /// A version of the series that is the floor, if there is one.
    pub floor: Option<Version>,
    /// A version of the highest series whose migration has begun, if there is one.
    pub data_format: Option<Version>,
    /// Whether that migration is still under way.
    pub migrating: bool,
    /// Every member that is retained or has a process. Others may be left out.
    pub members: Vec<ObservedMember>,
    /// Steps: the held proposal that the present governor made last. Ids are the target's choice,
    /// and each is used once in a scenario.
    pub governor: Option<u64>,
}

impl Observation {
    /// The entry for this member. If it has none yet, one is added that is down and not retained.
    pub fn member(&mut self, name: &str) -> &mut ObservedMember {
        let known = self.members.iter().position(|it| it.name == name);
        let index = known.unwrap_or(self.members.len());
        if known.is_none() {
            self.members.push(ObservedMember::new(name, Process::Down));
        }
        &mut self.members[index]
    }
}

/// One member in an [`Observation`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObservedMember {
    /// The name that the suite gave it.
    pub name: String,
    /// Its process.
    pub process: Process,
    /// Whether it belongs to the cluster: admitted, and not expelled. A `record` implies it.
    pub retained: bool,
    /// The binary that it last registered, if it is retained.
    pub record: Option<Binary>,
    /// The cluster version that its process sees, if that is running.
    pub sees: Option<Version>,
}

impl ObservedMember {
    /// A member of which only the process is known so far.
    pub fn new(name: impl Into<String>, process: Process) -> Self {
        Self {
            name: name.into(),
            process,
            retained: false,
            record: None,
            sees: None,
        }
    }
}

/// How far a member's process has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Process {
    /// There is none: it was stopped or refused, or it exited.
    Down,
    /// It is alive, and has neither been admitted nor proposed anything.
    Starting,
    /// Steps: it is waiting for the held proposal with this id.
    Proposed(u64),
    /// It was admitted, and serves.
    Running,
}
