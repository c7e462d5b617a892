//! Why a command was refused.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::command::Registration;
use super::member::Identity;
use super::version::{Series, Version};
use super::window::Window;

/// The kind of a [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The member is expelled.
    Expelled,
    /// A later start of the same member was admitted.
    Superseded,
    /// The binary is below the window.
    TooOld,
    /// The binary is above the window.
    TooNew,
    /// The binary or the pin is of a series below the floor, which a migration has set.
    BelowFloor,
    /// The binary fits the window, but not the other members.
    Skew,
    /// Another retained member has this name.
    NameTaken,
    /// There is no cluster yet.
    NotBootstrapped,
    /// A founding names one id twice, or nobody.
    BadFounding,
    /// No member has this id.
    UnknownMember,
    /// The only member cannot be expelled.
    LastMember,
    /// The pin is neither the cluster version nor of a series that the cluster's follows.
    PinOutOfRange,
    /// Another pin is set.
    AlreadyPinned,
    /// A later pin or unpin has overtaken this one.
    PinChanged,
    /// The turn at a migration is no longer this runner's.
    Deposed,
    /// The data has been migrated to the binary's series, and the binary lacks that migration.
    LacksMigration,
    /// The binary has a migration that never ran, and that a later one has overtaken.
    SkippedMigration,
}

impl Reason {
    /// A stable name, such as `too-old`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Expelled => "expelled",
            Self::Superseded => "superseded",
            Self::TooOld => "too-old",
            Self::TooNew => "too-new",
            Self::BelowFloor => "below-floor",
            Self::Skew => "skew",
            Self::NameTaken => "name-taken",
            Self::NotBootstrapped => "not-bootstrapped",
            Self::BadFounding => "bad-founding",
            Self::UnknownMember => "unknown-member",
            Self::LastMember => "last-member",
            Self::PinOutOfRange => "pin-out-of-range",
            Self::AlreadyPinned => "already-pinned",
            Self::PinChanged => "pin-changed",
            Self::Deposed => "deposed",
            Self::LacksMigration => "lacks-migration",
            Self::SkippedMigration => "skipped-migration",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A refused command. Match on [`Self::reason`]; show the whole to an operator, since it says what
/// to do.
///
/// ```
/// use skewgate_reference::*;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (log, me) = (MemoryLog::new(), Identity::new(1, "i1"));
/// submit(&log, Command::Bootstrap(Founding::new(me.clone(), "24.7.1".parse()?))).await?;
///
/// match Gate::start(&log, &MemoryStartCounter::new(), me, "24.9.1".parse()?).await {
///     Err(Error::Refused(refusal)) => assert_eq!(refusal.reason(), Reason::TooNew),
///     _ => panic!("24.9 is two series ahead"),
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Refusal(pub(super) Box<Refused>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Refused {
    Start(RefusedStart),
    Founder(RefusedStart),
    NotBootstrapped,
    BadFounding,
    UnknownMember(u64),
    LastMember(Identity),
    PinOutOfRange(Version, Window),
    AlreadyPinned(Version),
    PinChanged(Option<Version>),
    PinBelowFloor(Version, Window),
    Deposed(Series),
    /// The pin and its revision now.
    Overtaken(Option<Version>, u64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RefusedStart {
    pub(super) request: Registration,
    pub(super) window: Window,
    pub(super) pin: Option<Version>,
    pub(super) objection: Objection,
}

/// What stands in the way of a start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Objection {
    Expelled,
    Superseded { by: u64 },
    TooOld,
    TooNew,
    BelowFloor,
    Skew { others: BTreeSet<Series> },
    NameTaken,
    LacksMigration,
    SkippedMigration { series: Series },
}

impl From<Refused> for Refusal {
    fn from(refused: Refused) -> Self {
        Self(Box::new(refused))
    }
}

impl Refusal {
    /// Why, as a value to match on.
    pub fn reason(&self) -> Reason {
        match &*self.0 {
            Refused::Start(start) | Refused::Founder(start) => match start.objection {
                Objection::Expelled => Reason::Expelled,
                Objection::Superseded { .. } => Reason::Superseded,
                Objection::TooOld => Reason::TooOld,
                Objection::TooNew => Reason::TooNew,
                Objection::BelowFloor => Reason::BelowFloor,
                Objection::Skew { .. } => Reason::Skew,
                Objection::NameTaken => Reason::NameTaken,
                Objection::LacksMigration => Reason::LacksMigration,
                Objection::SkippedMigration { .. } => Reason::SkippedMigration,
            },
            Refused::NotBootstrapped => Reason::NotBootstrapped,
            Refused::BadFounding => Reason::BadFounding,
            Refused::UnknownMember(_) => Reason::UnknownMember,
            Refused::LastMember(_) => Reason::LastMember,
            Refused::PinOutOfRange(..) => Reason::PinOutOfRange,
            Refused::AlreadyPinned(_) => Reason::AlreadyPinned,
            Refused::PinChanged(_) | Refused::Overtaken(..) => Reason::PinChanged,
            Refused::PinBelowFloor(..) => Reason::BelowFloor,
            Refused::Deposed(_) => Reason::Deposed,
        }
    }

    /// The pin's revision, if the command named another.
    pub(crate) fn later_revision(&self) -> Option<u64> {
        match *self.0 {
            Refused::Overtaken(_, revision) => Some(revision),
            _ => None,
        }
    }

    /// The cluster version and its window at that moment, if this refuses a start or a pin's range.
    pub fn window(&self) -> Option<&Window> {
        match &*self.0 {
            Refused::Start(start) | Refused::Founder(start) => Some(&start.window),
            Refused::PinOutOfRange(_, window) | Refused::PinBelowFloor(_, window) => Some(window),
            _ => None,
        }
    }
}

impl std::error::Error for Refusal {}
