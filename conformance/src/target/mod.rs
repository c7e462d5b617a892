//! The interface between the suite and a system under test.

mod boot;
mod declaration;
mod observation;
mod text;

#[cfg(feature = "suite")]
pub(crate) use boot::end_of_log;
pub use boot::{Boot, Log};
pub(crate) use declaration::LONGEST_WAIT;
pub use declaration::{Aspect, Declaration, Feature, Level};
pub use observation::{Binary, Observation, ObservedMember, Process};
use skewgate_model::{Role, Version};
pub(crate) use text::{last_lines, printable};

/// Why a [`Target`] could not do what it was asked. Unless it is a [`Breakdown`], it ends the scenario,
/// and the run cannot pass. A request that the system turns down is not one of these, but an [`Answer`].
pub type TargetError = Box<dyn std::error::Error + Send + Sync>;

/// A fault of the system's own, with what was seen of it. As a [`TargetError`], it is a divergence.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Breakdown {
    /// A process died, and not as a way to refuse something.
    #[strum(to_string = "crashed: {0}")]
    Crashed(String),
    /// A request was neither granted nor refused, in far more time than it should take.
    #[strum(to_string = "hung: {0}")]
    Hung(String),
}

impl std::error::Error for Breakdown {}

/// What the system said to a request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// It was accepted, or has not been judged yet.
    NotRefused,
    /// It was refused. With [`Aspect::Reasons`], this must be the protocol's name for the reason.
    Refused(String),
}

/// One start of one member's process.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Start<'a> {
    /// The member's name. An expelled member's is never given to another.
    pub member: &'a str,
    /// A voter, unless the target has [`Feature::Workers`].
    pub role: Role,
    /// What to run.
    pub binary: &'a Binary,
    /// Whether it has never been admitted. If not, it starts on the data that it has.
    pub joins: bool,
    /// If not, a [`Hold`] may keep it from serving, so return as soon as its process is there.
    pub waits: bool,
}

/// Something to keep from happening until it is released, so that a race is forced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The governor's next bump, once it has read the members and decided. While it is held,
    /// [`Observation::governor`] shows it. For [`Feature::HoldPlan`].
    Plan {
        /// The members that stay up until the release. One of them should lead.
        leaders: Vec<String>,
    },
    /// The next request of this member, after any check and before it is recorded. While it is
    /// held, its process is [`Process::Proposed`]. For [`Feature::HoldRequest`].
    Request(String),
    /// All that this member would hear from the others. For [`Feature::HoldNews`].
    News(String),
}

/// A system under test. It mirrors the adapter protocol in `docs/adapters.md`, a method a request.
///
/// The suite calls [`declare`](Self::declare) once. Then for each scenario it calls
/// [`boot`](Self::boot), other methods with [`observe`](Self::observe) after each, and
/// [`shut_down`](Self::shut_down). A method with a default is called only if the [`Declaration`]
/// asks for it. Calls come from a thread of the suite's own, so they may block on a runtime.
#[allow(unused_variables)]
pub trait Target {
    /// What this target can do and show.
    fn declare(&mut self) -> Result<Declaration, TargetError>;

    /// Starts a new cluster, and returns once every member serves.
    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError>;

    /// Starts a process. At [`Level::Operations`] this returns once it serves, however briefly, or
    /// is refused; at [`Level::Steps`], once it waits for the suite.
    fn start(&mut self, start: Start) -> Result<Answer, TargetError>;

    /// Ends a member's process, if it has not ended. Its data and its held proposal stay.
    fn stop(&mut self, member: &str) -> Result<(), TargetError>;

    /// The cluster as it is now.
    fn observe(&mut self) -> Result<Observation, TargetError>;

    /// Ends every process of the cluster.
    fn shut_down(&mut self) -> Result<(), TargetError> {
        Ok(())
    }

    /// Removes a member for good. For [`Feature::Expel`].
    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        missing("expel")
    }

    /// Sets a ceiling on the cluster version. For [`Feature::Pin`].
    fn pin(&mut self, version: &Version) -> Result<Answer, TargetError> {
        missing("pin")
    }

    /// Clears the pin. For [`Feature::Pin`].
    fn unpin(&mut self) -> Result<Answer, TargetError> {
        missing("unpin")
    }

    /// Asks for the cluster version to move to `version`. At [`Level::Operations`] this returns once
    /// that is done or refused; at [`Level::Steps`], once its proposal is held. `counts` is as for
    /// [`pass`](Self::pass). For [`Feature::Bump`].
    fn bump(
        &mut self,
        version: &Version,
        counts: Option<&[String]>,
    ) -> Result<Answer, TargetError> {
        missing("bump")
    }

    /// Ends every process at once, then starts `members` together on their data, and returns once
    /// each serves or one is refused. For [`Feature::RestartAll`].
    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        missing("restart_all")
    }

    /// Makes the governor take a pass. For [`Feature::Settle`].
    fn settle(&mut self) -> Result<(), TargetError> {
        missing("settle")
    }

    /// Holds this from now on. Until the release, no other method may wait for what is held.
    fn hold(&mut self, hold: &Hold) -> Result<(), TargetError> {
        missing("hold")
    }

    /// Lets what is held go on.
    fn release(&mut self, hold: &Hold) -> Result<(), TargetError> {
        missing("release")
    }

    /// Applies a held proposal, and tells its proposer if that still lives. For [`Level::Steps`].
    fn commit(&mut self, proposal: u64) -> Result<Answer, TargetError> {
        missing("commit")
    }

    /// Drops a held proposal, and returns once a proposer that still lives has had time to try
    /// again. For [`Level::Steps`].
    fn lose(&mut self, proposal: u64) -> Result<(), TargetError> {
        missing("lose")
    }

    /// Replaces the governor with a new one. Its proposal stays held. For
    /// [`Feature::LeaderChange`].
    fn change_leader(&mut self) -> Result<(), TargetError> {
        missing("change_leader")
    }

    /// Lets a starting process make the check that comes before its proposal. For
    /// [`Feature::Check`].
    fn check(&mut self, member: &str) -> Result<Answer, TargetError> {
        missing("check")
    }

    /// Lets a running process hear the cluster version. For [`Feature::Learn`].
    fn learn(&mut self, member: &str) -> Result<(), TargetError> {
        missing("learn")
    }

    /// Makes the governor's held proposal go for `version`, one of several that it may choose.
    /// For [`Feature::Aim`].
    fn aim(&mut self, version: &Version) -> Result<(), TargetError> {
        missing("aim")
    }

    /// Lets the governor look for a target once, unless it is asleep. If it counts only a group,
    /// `counts` names that. For [`Feature::Pass`].
    fn pass(&mut self, counts: Option<&[String]>) -> Result<(), TargetError> {
        missing("pass")
    }

    /// Asks a running process to store the target of the governor's held `proposal`. It is refused
    /// if its binary cannot run at that version. For [`Feature::Prepare`].
    fn prepare(&mut self, member: &str, proposal: u64) -> Result<Answer, TargetError> {
        missing("prepare")
    }

    /// Has a running process begin the migration that is due, and returns with that under way. For
    /// [`Feature::Migrate`].
    fn migrate(&mut self, member: &str) -> Result<(), TargetError> {
        missing("migrate")
    }

    /// Has a running process finish the migration that is under way. Another process may have begun
    /// it, and may have stopped since. For [`Feature::Migrate`].
    fn finish_migration(&mut self, member: &str) -> Result<(), TargetError> {
        missing("finish_migration")
    }
}

fn missing<T>(method: &str) -> Result<T, TargetError> {
    Err(format!("its declaration calls for `Target::{method}`, which it does not implement").into())
}
