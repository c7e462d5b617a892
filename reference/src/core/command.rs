//! What goes into the replicated log, and what comes back.

use serde::{Deserialize, Serialize};

use super::binary::Binary;
use super::member::Identity;
use super::migration::{Lease, Progress};
use super::refusal::Refusal;
use super::version::Version;

/// An entry for the replicated log. Store and send it with [`Self::encode`].
///
/// Applying a command twice in a row is the same as applying it once, so one whose answer was lost
/// can be proposed again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Command {
    /// Creates the cluster. Once there is one this changes nothing, even if it names other
    /// founders, so a founder may send it at every start.
    Bootstrap(Founding),
    /// Asks to admit a starting process. [`Gate::start`](crate::Gate::start) sends it.
    Register(Registration),
    /// Moves the cluster version to the [target](crate::Registry::target) of the moment that it is
    /// applied, if there is one. [`govern`](crate::govern) sends it.
    Advance,
    /// Removes the member with this [id](Identity::id) for good.
    Expel(u64),
    /// Sets a ceiling on the cluster version. At the current version it holds an upgrade open for
    /// rollback. In the series before, it asks for a downgrade.
    Pin(Version),
    /// Clears the pin.
    Unpin,
    /// Replaces the pin `from` by `to`, with no moment between in which the version could rise.
    ReplacePin {
        /// The pin that is meant. If another is set, or none, this is refused.
        from: Version,
        /// As for [`Self::Pin`].
        to: Version,
    },
    /// Takes the next turn at the pending migration, and so deposes whoever had the last.
    /// [`Migrations::run`](crate::Migrations::run) sends this and the next two.
    BeginMigration(Lease),
    /// Says how far the migration has got, or why it failed.
    ReportMigration(Lease, Progress),
    /// Records the migration as finished, unless its runner has been deposed.
    FinishMigration(Lease),
    /// A pin, an unpin or a replacement that is meant for the pin at this
    /// [revision](crate::Registry::pin_revision). If another has come first, it is refused unless it
    /// has nothing left to change. [`submit`](crate::submit) sends each of the three so.
    AtPinRevision(u64, Box<Command>),
}

impl Command {
    pub(crate) fn concerns_pin(&self) -> bool {
        matches!(self, Self::Pin(_) | Self::Unpin | Self::ReplacePin { .. })
    }
}

/// One start of one member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Registration {
    /// Who is starting.
    pub identity: Identity,
    /// Its count of its own starts, from 1, made durable before this is proposed.
    pub incarnation: u64,
    /// Random for each process, to tell its own retry from the same start of a copy of its data.
    #[doc(hidden)]
    pub nonce: u32,
    /// What it is starting.
    pub binary: Binary,
    /// Whether its migrations are held to the cluster's. Stored entries from before that rule lack
    /// it, and must apply as they first did.
    #[serde(default)]
    pub(crate) answers_for_migrations: bool,
}

impl Registration {
    /// Start number `incarnation` of `identity`, as `binary`, with a nonce of 0.
    #[doc(hidden)]
    pub fn new(identity: Identity, incarnation: u64, binary: Binary) -> Self {
        Self {
            identity,
            incarnation,
            nonce: 0,
            answers_for_migrations: false,
            binary,
        }
    }
}

/// A cluster's first members: one for a new cluster, or all of an existing one that is taken over.
///
/// Each founder is recorded with the binary given here, but still goes through
/// [`Gate::start`](crate::Gate::start) to serve. If all are past the cluster version, **it moves at
/// once**, before any of them starts, unless the founding is [pinned](Self::pinned).
///
/// ```
/// use skewgate_reference::{Command, Founding, Identity, Registry};
///
/// let takeover = Founding::new(Identity::new(1, "i1"), "24.8.1".parse()?)
///     .with_member(Identity::new(2, "i2"), "24.8.1".parse()?)
///     .at_cluster_version("24.7.1".parse()?)
///     .pinned();
/// let mut registry = Registry::new();
/// registry.apply(&Command::Bootstrap(takeover));
/// assert_eq!(registry.target(), None);
/// registry.apply(&Command::Unpin);
/// assert_eq!(registry.target(), Some(&"24.8.1".parse()?));
/// # Ok::<(), skewgate_reference::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Founding {
    pub(crate) members: Vec<(Identity, Binary)>,
    pub(crate) cluster_version: Option<Version>,
    pub(crate) pinned: bool,
}

impl Founding {
    /// A cluster of one.
    pub fn new(identity: Identity, binary: Binary) -> Self {
        Self {
            members: vec![(identity, binary)],
            cluster_version: None,
            pinned: false,
        }
    }

    /// Adds a member that the cluster already has, with the binary that it last ran.
    #[must_use]
    pub fn with_member(mut self, identity: Identity, binary: Binary) -> Self {
        self.members.push((identity, binary));
        self
    }

    /// Starts at the version that the cluster already has, not at its lowest member's.
    #[must_use]
    pub fn at_cluster_version(mut self, version: Version) -> Self {
        self.cluster_version = Some(version);
        self
    }

    /// Starts with the cluster version pinned, so that a takeover keeps rollback open.
    #[must_use]
    pub fn pinned(mut self) -> Self {
        self.pinned = true;
        self
    }
}

/// The result of applying a [`Command`], for whoever proposed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Outcome {
    /// It was accepted, and the registry changed.
    Changed,
    /// It was accepted, and there was nothing to do.
    Unchanged,
    /// It was refused, and nothing changed.
    Refused(Refusal),
}
