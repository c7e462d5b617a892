//! What can happen next, and how a request can be answered.

use super::releases::{Binary, Release};
use super::state::{Member, State};
use crate::names::named_enum;

/// One row of the protocol's table of steps, with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// A process starts with this binary.
    Start(Member, Binary),
    /// A request is judged before it is proposed.
    Check(Member),
    /// A live process's request is applied.
    Commit(Member),
    /// A process stops or crashes.
    Stop(Member),
    /// A dead process's request is applied.
    CommitLate(Member),
    /// A dead process's request is lost.
    LoseLate(Member),
    /// An operator expels a member.
    Expel(Member),
    /// An expelled member's slot is freed for a new identity.
    Forget(Member),
    /// A member learns the cluster version.
    Learn(Member),
    /// The governor proposes to move the cluster version.
    Plan(Release),
    /// The governor's plan is applied.
    CommitPlan,
    /// The leader is deposed with its plan in flight.
    LeaderChange,
    /// A deposed leader's plan is applied.
    CommitOrphan,
    /// A deposed leader's plan is lost.
    LoseOrphan,
    /// An operator sets the pin.
    Pin(Release),
    /// An operator clears the pin.
    Unpin,
    /// A test of an implementation that changes nothing. No search of the model takes it.
    Probe(Probe),
}

/// Something that the model has no need to try, but an implementation must withstand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Probe {
    /// An expelled member starts again, and must be refused.
    StartExpelled(Member, Binary),
    /// An operator expels the only member, and must be refused.
    ExpelLast(Member),
    /// An operator pins a version out of range, and must be refused.
    PinOutOfRange(Release),
    /// A live process's request is lost, and it must ask again.
    LoseRequest(Member),
    /// The governor's proposal is lost with no leader change, and it must propose again.
    LoseProposal,
}

named_enum! {
    /// Why a request was refused.
    pub enum Refusal {
        /// The member is expelled.
        Expelled = "expelled",
        /// A later start of the same member was admitted.
        Superseded = "superseded",
        /// The binary is below the window.
        TooOld = "too-old",
        /// The binary is above the window.
        TooNew = "too-new",
        /// The binary fits the window, but not the other members.
        Skew = "skew",
        /// The only member cannot be expelled.
        LastMember = "last-member",
        /// The pin is neither the cluster version nor of a series that the cluster's follows.
        PinOutOfRange = "pin-out-of-range",
    }
}

/// What a step leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effect {
    /// The state after the step.
    pub state: State,
    /// Why the step's request was refused, if it was.
    pub refusal: Option<Refusal>,
}

#[doc(hidden)]
impl From<State> for Effect {
    fn from(state: State) -> Self {
        let refusal = None;
        Self { state, refusal }
    }
}

impl Step {
    /// The names of the protocol's steps, in the order of its table.
    pub(crate) const NAMES: [&str; 16] = [
        "start",
        "check",
        "commit",
        "stop",
        "commit-late",
        "lose-late",
        "expel",
        "forget",
        "learn",
        "plan",
        "commit-plan",
        "leader-change",
        "commit-orphan",
        "lose-orphan",
        "pin",
        "unpin",
    ];

    /// Its row in [`Self::NAMES`], or the probe that it is instead.
    pub(crate) fn row(self) -> Result<usize, Probe> {
        Ok(match self {
            Self::Start(..) => 0,
            Self::Check(_) => 1,
            Self::Commit(_) => 2,
            Self::Stop(_) => 3,
            Self::CommitLate(_) => 4,
            Self::LoseLate(_) => 5,
            Self::Expel(_) => 6,
            Self::Forget(_) => 7,
            Self::Learn(_) => 8,
            Self::Plan(_) => 9,
            Self::CommitPlan => 10,
            Self::LeaderChange => 11,
            Self::CommitOrphan => 12,
            Self::LoseOrphan => 13,
            Self::Pin(_) => 14,
            Self::Unpin => 15,
            Self::Probe(probe) => return Err(probe),
        })
    }

    /// The name used in traces and reports.
    pub fn name(self) -> &'static str {
        match self.row() {
            Ok(row) => Self::NAMES[row],
            Err(Probe::StartExpelled(..)) => "probe-start-expelled",
            Err(Probe::ExpelLast(_)) => "probe-expel-last",
            Err(Probe::PinOutOfRange(_)) => "probe-pin-out-of-range",
            Err(Probe::LoseRequest(_)) => "probe-lose-request",
            Err(Probe::LoseProposal) => "probe-lose-proposal",
        }
    }

    /// The member that the step is about, if any.
    pub fn member(mut self) -> Option<Member> {
        self.member_mut().copied()
    }

    pub(crate) fn member_mut(&mut self) -> Option<&mut Member> {
        match self {
            Self::Start(member, _)
            | Self::Check(member)
            | Self::Commit(member)
            | Self::Stop(member)
            | Self::CommitLate(member)
            | Self::LoseLate(member)
            | Self::Expel(member)
            | Self::Forget(member)
            | Self::Learn(member)
            | Self::Probe(
                Probe::StartExpelled(member, _)
                | Probe::ExpelLast(member)
                | Probe::LoseRequest(member),
            ) => Some(member),
            Self::Plan(_)
            | Self::CommitPlan
            | Self::LeaderChange
            | Self::CommitOrphan
            | Self::LoseOrphan
            | Self::Pin(_)
            | Self::Unpin
            | Self::Probe(Probe::PinOutOfRange(_) | Probe::LoseProposal) => None,
        }
    }

    /// The binary that the step starts, if any.
    #[doc(hidden)]
    pub fn binary(self) -> Option<Binary> {
        match self {
            Self::Start(_, binary) | Self::Probe(Probe::StartExpelled(_, binary)) => Some(binary),
            _ => None,
        }
    }

    /// The version that the step starts, plans or pins, if any.
    #[doc(hidden)]
    pub fn release(self) -> Option<Release> {
        match self {
            Self::Plan(release)
            | Self::Pin(release)
            | Self::Probe(Probe::PinOutOfRange(release)) => Some(release),
            _ => self.binary().map(|binary| binary.release),
        }
    }
}
