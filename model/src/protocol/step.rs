//! The one table of steps. Searches, traces, links, liveness and conformance all derive from it.

use super::act::{Act, Fault, Operation, Proposal, Work};
use super::releases::{Binary, Release};
use super::state::Member;
use super::step_table::{Argument, Choices, steps};

/// What liveness assumes of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fairness {
    /// If such steps stay enabled, one is taken.
    Fair,
    /// Nothing: it may recur for ever, or never happen.
    Free,
    /// It eventually stops happening, except under a property that allows churn.
    Churn,
    /// It eventually stops happening.
    Ends,
}

// The order breaks ties between runs. Finishing what is under way comes first, so that the
// shortest run also reads in a natural order.
steps! {
    /// One row of the protocol's table of steps, with its arguments.
    Step {
        /// A live process's request is applied.
        Commit(member: Member) = "commit", Free,
            Act::Work(Work::Commit(Proposal::Request(member)));
        /// A request is judged before it is proposed.
        Check(member: Member) = "check", Free, Act::Work(Work::Check(member));
        /// A member learns the cluster version.
        Learn(member: Member) = "learn", Free, Act::Work(Work::Learn(member));
        /// A dead process's request is applied.
        CommitLate(member: Member) = "commit-late", Free,
            Act::Fault(Fault::Commit(Proposal::Late(member)));
        /// A process starts with this binary.
        Start(member: Member, binary: Binary) = "start", Churn,
            Act::Operation(Operation::Start(member, binary));
        /// A process stops or crashes.
        Stop(member: Member) = "stop", Churn, Act::Operation(Operation::Stop(member));
        /// A dead process's request is lost.
        LoseLate(member: Member) = "lose-late", Free,
            Act::Fault(Fault::Lose(Proposal::Late(member)));
        /// An operator expels a member.
        Expel(member: Member) = "expel", Churn, Act::Operation(Operation::Expel(member));
        /// An expelled member's slot is freed for a new identity.
        Forget(member: Member) = "forget", Churn, Act::Operation(Operation::Forget(member));
        /// The governor proposes to move the cluster version.
        Plan(target: Release) = "plan", Fair, Act::Work(Work::Plan(target));
        /// An operator asks for it instead, under `bump-target = "chosen"`.
        Bump(target: Release) = "plan", Fair, Act::Operation(Operation::Bump(target));
        /// A member stores the plan's target, or ends the plan if its binary cannot take that.
        Prepare(member: Member) = "prepare", Fair, Act::Work(Work::Prepare(member));
        /// The governor finds no target, and goes back to sleep.
        Sleep = "sleep", Fair, Act::Work(Work::Sleep);
        /// The governor's plan is applied.
        CommitPlan = "commit-plan", Fair, Act::Work(Work::Commit(Proposal::Plan));
        /// The lowest migration that is due begins.
        Migrate = "migrate", Fair, Act::Work(Work::Migrate);
        /// The migration that is under way ends.
        FinishMigration = "finish-migration", Fair, Act::Work(Work::FinishMigration);
        /// The leader is deposed with its plan in flight.
        LeaderChange = "leader-change", Ends, Act::Fault(Fault::ChangeLeader);
        /// A deposed leader's plan is applied.
        CommitOrphan = "commit-orphan", Free, Act::Fault(Fault::Commit(Proposal::Orphan));
        /// A deposed leader's plan is lost.
        LoseOrphan = "lose-orphan", Free, Act::Fault(Fault::Lose(Proposal::Orphan));
        /// An operator sets the pin.
        Pin(version: Release) = "pin", Ends, Act::Operation(Operation::Pin(version));
        /// An operator clears the pin.
        Unpin = "unpin", Ends, Act::Operation(Operation::Unpin);
        /// A test of an implementation, which leaves the registry and the members as they are. No search of the model takes it.
        Probe(probe: Probe) = probe.name(), Free, probe.act();
        /// A move of a rollout's own. Only a spec with a rollout has them.
        Rollout(cue: Cue) = cue.name(), Ends, cue.act();
    }
}

steps! {
    /// Something that the model has no need to try, but an implementation must withstand.
    Probe {
        /// The governor's proposal is lost with no leader change, and it must propose again.
        LoseProposal = "probe-lose-proposal", Free, Act::Fault(Fault::Lose(Proposal::Unplanned));
        /// A live process's request is lost, and it must ask again.
        LoseRequest(member: Member) = "probe-lose-request", Free,
            Act::Fault(Fault::Lose(Proposal::Request(member)));
        /// An operator expels the only member, and must be refused.
        ExpelLast(member: Member) = "probe-expel-last", Free,
            Act::Operation(Operation::Expel(member));
        /// An expelled member starts again, and must be refused.
        StartExpelled(member: Member, binary: Binary) = "probe-start-expelled", Free,
            Act::Operation(Operation::Start(member, binary));
        /// The expelled member whose place this one has taken starts again, and must be refused.
        StartPredecessor(member: Member, binary: Binary) = "probe-start-predecessor", Free,
            Act::Operation(Operation::StartPredecessor(member, binary));
        /// An operator pins a version out of range or below the floor, and must be refused.
        PinOutOfRange(version: Release) = "probe-pin-out-of-range", Free,
            Act::Operation(Operation::Pin(version));
        /// An operator asks for a version that is not a target, and must be refused.
        BumpInVain(version: Release) = "probe-plan-no-target", Free,
            Act::Operation(Operation::Bump(version));
        /// The plan is pressed to commit before its first phase is over, and must wait.
        CommitUnprepared = "probe-commit-unprepared", Free, Act::Fault(Fault::CommitUnprepared);
        /// The whole cluster restarts, and must come back as it was.
        RestartAll = "probe-restart-all", Free, Act::Operation(Operation::RestartAll);
        /// A governor that may sleep on is woken all the same, as by an election or a timer.
        Wake = "probe-wake", Free, Act::Work(Work::Wake);
    }
}

/// Where a rollout is: at one of its steps or past the last, and then likewise for `on-abort`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stage(pub(crate) u8);

steps! {
    /// What a rollout does, other than the protocol's own steps.
    Cue {
        /// It stops a member's process, and installs the stage's binary.
        Take(member: Member, stage: Stage) = "take", Ends, Act::Rollout(Cue::Take(member, stage));
        /// It installs that binary in a free slot.
        Add(member: Member, stage: Stage) = "add", Ends, Act::Rollout(Cue::Add(member, stage));
        /// It expels a member, stops it and uninstalls it.
        Remove(member: Member, stage: Stage) = "remove", Ends, Act::Rollout(Cue::Remove(member, stage));
        /// It goes on from a stage that is done.
        Done(stage: Stage) = "done", Ends, Act::Rollout(Cue::Done(stage));
        /// It is given up.
        Abort = "abort", Ends, Act::Rollout(Cue::Abort);
    }
}

impl Step {
    /// The stage of the rollout that it is a move of, if it names one.
    pub(crate) fn stage(self) -> Option<Stage> {
        match self {
            Self::Rollout(
                Cue::Take(_, it) | Cue::Add(_, it) | Cue::Remove(_, it) | Cue::Done(it),
            ) => Some(it),
            _ => None,
        }
    }

    /// Whether it is a [`Step::Probe`].
    pub fn is_probe(self) -> bool {
        matches!(self, Self::Probe(_))
    }
}

/// No search takes a probe, so it has no choices as a step's argument.
impl Argument for Probe {
    fn choices(_: &Choices) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    fn as_member(&mut self) -> Option<&mut Member> {
        self.member_mut()
    }

    fn as_binary(self) -> Option<Binary> {
        self.binary()
    }

    fn as_release(self) -> Option<Release> {
        self.release()
    }
}

/// A rollout says for itself which of its moves there are.
impl Argument for Cue {
    fn choices(_: &Choices) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }

    fn as_member(&mut self) -> Option<&mut Member> {
        self.member_mut()
    }
}

impl Argument for Stage {
    fn choices(_: &Choices) -> impl Iterator<Item = Self> {
        std::iter::empty()
    }
}
