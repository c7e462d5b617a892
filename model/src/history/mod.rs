//! What a cluster logged, read and put in order. Nothing here judges it.

mod copies;
pub(crate) mod etcd;
mod fields;
mod order;
mod read;

use std::collections::HashMap;

use strum::VariantArray;

use crate::base::version::Version;
use crate::spec::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Kind {
    Begin,
    Started,
    Serving,
    Refused,
    Stopped,
    Expelled,
    Pin,
    Unpin,
    ClusterVersion,
}

impl Kind {
    fn has_binary(self) -> bool {
        matches!(self, Self::Started | Self::Serving | Self::Refused)
    }

    /// Whether it is about a process, and so is timed by that member's own clock.
    pub(crate) fn is_of_process(self) -> bool {
        self.has_binary() || self == Self::Stopped
    }
}

/// A version, by its place in [`Part::versions`], and the flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Build {
    pub(crate) version: u32,
    pub(crate) flagged: bool,
}

/// Microseconds, since the epoch or between two times.
pub(crate) type Micros = i64;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    pub(crate) number: u32,
    pub(crate) kind: Kind,
    /// By its place in [`Part::names`].
    pub(crate) member: Option<u32>,
    pub(crate) build: Option<Build>,
    pub(crate) time: Option<Micros>,
    /// Who logged it, by its place in [`Part::names`]. The event may then be long past.
    pub(crate) by: Option<u32>,
    /// The number of the line that has the last pin, unpin or move that `by` saw before this.
    pub(crate) after: Option<u32>,
}

impl Line {
    /// What it says, whenever that was.
    pub(crate) fn gist(&self) -> (Kind, Option<Build>) {
        (self.kind, self.build)
    }
}

/// From one `begin` to the next.
pub(crate) struct Part {
    /// The number of its `begin`.
    pub(crate) begin: u32,
    pub(crate) names: Vec<String>,
    /// One for each name.
    pub(crate) roles: Vec<Role>,
    /// In the order in which the lines first name them.
    pub(crate) versions: Vec<Version>,
    pub(crate) first_version: u32,
    /// The place of what the lines call a cluster version, if a binary's stands in for it.
    pub(crate) as_logged: HashMap<u32, u32>,
    /// They are the first of the names.
    pub(crate) founders: usize,
    /// In order of time, but for a process's close lines, which keep their order in the file. A
    /// founder that is not on the first version has a `serving` line. Late copies are left out.
    pub(crate) lines: Vec<Line>,
    /// Lines whose times are closer than this may be taken in either order.
    pub(crate) clock_error: Micros,
}

impl Part {
    pub(crate) fn cluster_version(&self, Build { version, .. }: Build) -> &Version {
        &self.versions[*self.as_logged.get(&version).unwrap_or(&version) as usize]
    }

    pub(crate) fn version(&self, build: Build) -> &Version {
        &self.versions[build.version as usize]
    }
}

#[derive(Default)]
pub(crate) struct History {
    pub(crate) parts: Vec<Part>,
    /// How many lines have an event, `begin` included.
    pub(crate) events: usize,
    /// How many names are of members.
    pub(crate) members: usize,
    /// If it was made from other logs, the file and the line that each of its lines came from.
    pub(crate) sources: Vec<(String, usize)>,
}
