//! What a step is to a running system. Code that drives or draws a cluster matches on this. Its
//! enums are exhaustive, so a new kind of act is a compile error there, and never a silent skip.

use super::releases::{Binary, Release};
use super::state::{Member, State};
use super::step::Cue;

/// Who or what brings a step about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// An operator does it.
    Operation(Operation),
    /// A running system does it by itself. One with no work to do is settled.
    Work(Work),
    /// It takes a fault, so a test has to force it.
    Fault(Fault),
    /// A rollout does it.
    Rollout(Cue),
}

/// What an operator can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Starts a process with this binary.
    Start(Member, Binary),
    /// Stops or kills a process.
    Stop(Member),
    /// Expels a member.
    Expel(Member),
    /// Gives an expelled member's slot to a new identity.
    Forget(Member),
    /// Sets the pin.
    Pin(Release),
    /// Clears the pin.
    Unpin,
    /// Asks for the cluster version to move to this one.
    Bump(Release),
    /// Ends every process at once, and starts the running members again as they were.
    RestartAll,
    /// Starts the expelled member whose place this one has taken.
    StartPredecessor(Member, Binary),
}

/// The protocol's own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// A request is judged before it is proposed.
    Check(Member),
    /// A member learns the cluster version.
    Learn(Member),
    /// The governor proposes this version.
    Plan(Release),
    /// A member is asked to store the plan's target, ahead of its commit.
    Prepare(Member),
    /// The governor finds no target, and sleeps.
    Sleep,
    /// A sleeping governor wakes for a reason that the spec does not give.
    Wake,
    /// A member begins the migration that is due.
    Migrate,
    /// A member finishes the migration that is under way.
    FinishMigration,
    /// A proposal is applied while its proposer waits.
    Commit(Proposal),
}

/// What can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A proposal is applied after its proposer has gone.
    Commit(Proposal),
    /// The plan is pressed to commit before every member has stored its target.
    CommitUnprepared,
    /// A proposal is lost.
    Lose(Proposal),
    /// The leader is deposed.
    ChangeLeader,
}

/// A proposal in flight, by whose it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proposal {
    /// The request of a member's live process.
    Request(Member),
    /// The request of a member's dead process.
    Late(Member),
    /// The governor's plan.
    Plan,
    /// A deposed leader's plan.
    Orphan,
    /// What a real governor has proposed ahead of the model's `plan` step.
    Unplanned,
}

impl Proposal {
    /// Whether `state` holds it.
    pub fn is_in(self, state: &State) -> bool {
        match self {
            Self::Request(member) => state.is_proposed(member),
            Self::Late(member) => state.has_late_request(member),
            Self::Plan => state.plan.is_some(),
            Self::Orphan => state.orphan.is_some(),
            Self::Unplanned => false,
        }
    }

    /// The member that proposed it, or `None` for the governor.
    pub fn member(self) -> Option<Member> {
        match self {
            Self::Request(member) | Self::Late(member) => Some(member),
            Self::Plan | Self::Orphan | Self::Unplanned => None,
        }
    }
}
