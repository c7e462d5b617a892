//! Why a command was refused, and what to do about it.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::binary::Binary;
use super::command::Registration;
use super::member::Identity;
use super::version::{Series, Version};
use super::window::{Window, any_of};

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
}

impl Reason {
    /// A stable name, such as `too-old`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Expelled => "expelled",
            Self::Superseded => "superseded",
            Self::TooOld => "too-old",
            Self::TooNew => "too-new",
            Self::Skew => "skew",
            Self::NameTaken => "name-taken",
            Self::NotBootstrapped => "not-bootstrapped",
            Self::BadFounding => "bad-founding",
            Self::UnknownMember => "unknown-member",
            Self::LastMember => "last-member",
            Self::PinOutOfRange => "pin-out-of-range",
            Self::AlreadyPinned => "already-pinned",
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Refusal(Box<Refused>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Refused {
    Start {
        request: Registration,
        window: Window,
        objection: Objection,
    },
    NotBootstrapped,
    BadFounding,
    UnknownMember(u64),
    LastMember(Identity),
    PinOutOfRange(Version, Window),
    AlreadyPinned(Version),
}

/// What stands in the way of a start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Objection {
    Expelled,
    Superseded { by: u64 },
    TooOld,
    TooNew,
    Skew { others: BTreeSet<Series> },
    NameTaken,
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
            Refused::Start { objection, .. } => match objection {
                Objection::Expelled => Reason::Expelled,
                Objection::Superseded { .. } => Reason::Superseded,
                Objection::TooOld => Reason::TooOld,
                Objection::TooNew => Reason::TooNew,
                Objection::Skew { .. } => Reason::Skew,
                Objection::NameTaken => Reason::NameTaken,
            },
            Refused::NotBootstrapped => Reason::NotBootstrapped,
            Refused::BadFounding => Reason::BadFounding,
            Refused::UnknownMember(_) => Reason::UnknownMember,
            Refused::LastMember(_) => Reason::LastMember,
            Refused::PinOutOfRange(..) => Reason::PinOutOfRange,
            Refused::AlreadyPinned(_) => Reason::AlreadyPinned,
        }
    }

    /// The binary that was turned away, if this refuses a start.
    pub fn binary(&self) -> Option<&Binary> {
        match &*self.0 {
            Refused::Start { request, .. } => Some(&request.binary),
            _ => None,
        }
    }

    /// The cluster version and its window at that moment, if this refuses a start or a pin's range.
    pub fn window(&self) -> Option<&Window> {
        match &*self.0 {
            Refused::Start { window, .. } | Refused::PinOutOfRange(_, window) => Some(window),
            _ => None,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let explanation = match &*self.0 {
            Refused::Start {
                request,
                window,
                objection,
            } => format!(
                "{} cannot run {}. Cluster version {} allows {window}. {}",
                request.identity,
                request.binary,
                window.cluster_version(),
                remedy(request, window, objection)
            ),
            Refused::NotBootstrapped => "there is no cluster yet. Bootstrap it first.".to_owned(),
            Refused::BadFounding => "the founders must be one or more members, each with an id of \
                its own. Correct the list."
                .to_owned(),
            Refused::UnknownMember(id) => {
                format!("no member has id {id}. Look it up among the registry's members.")
            }
            Refused::LastMember(identity) => {
                format!("{identity} is the only member. Add another before expelling it.")
            }
            Refused::PinOutOfRange(pin, window) => format!(
                "{pin} cannot be pinned. Pin {} to hold the cluster version{}.",
                window.cluster_version(),
                match window.preceding() {
                    older if older.is_empty() => String::new(),
                    older => format!(", or a release of {} to lower it", any_of(older)),
                }
            ),
            Refused::AlreadyPinned(pin) => format!("{pin} is pinned already. Unpin it first."),
        };
        write!(formatter, "refused ({}): {explanation}", self.reason())
    }
}

impl std::error::Error for Refusal {}

fn remedy(request: &Registration, window: &Window, objection: &Objection) -> String {
    let (own, cluster) = (request.binary.series(), window.cluster_version().series());
    match objection {
        Objection::Expelled => {
            "This member was expelled. To come back, join as a new member with no data.".to_owned()
        }
        Objection::Superseded { by } => format!(
            "This is its start number {}, and another process was admitted as number {by}. Leave \
             this one stopped, and check that the member's data is not a copy.",
            request.incarnation
        ),
        Objection::TooOld if window.follows(own) => format!(
            "Start a {cluster} binary. To downgrade instead, pin a {own} release first, or start \
             this one with next-cluster-version-compatible."
        ),
        Objection::TooOld => format!("Start a {cluster} binary."),
        Objection::TooNew => format!(
            "Upgrade one series at a time: bring every member to {} and let the cluster version \
             follow. If {own} directly follows {cluster}, this binary must declare that it \
             upgrades from {cluster}.",
            any_of(window.following())
        ),
        Objection::Skew { others } => format!(
            "But other members are on {0}, and at most two series may meet, one following the \
             other. Start a {0} binary, or first finish the upgrade or downgrade under way.",
            any_of(others)
        ),
        Objection::NameTaken => {
            "Another member has this name. Choose another, or expel that member first.".to_owned()
        }
    }
}
