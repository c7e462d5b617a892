//! The reference as a target: its real tasks, on a log that the suite holds step by step.

mod cluster;
mod data;
pub(crate) mod fault;
mod held_log;
mod scheduler;
mod tasks;
mod versions;

use cluster::Cluster;
use fault::Fault;
use skewgate_model::Version;
use skewgate_reference::Command;
use versions::Versions;

use crate::target::{
    Answer, Aspect, Boot, Declaration, Feature, Level, Observation, Start, Target, TargetError,
};

pub(crate) struct Reference<'a> {
    cluster: Cluster<'a>,
    versions: Versions,
}

impl<'a> Reference<'a> {
    /// With `fault`, that applies the log in place of the reference's state machine.
    pub(crate) fn new(fault: Option<&'a dyn Fault>) -> Self {
        Self {
            cluster: Cluster::new(fault),
            versions: Versions::default(),
        }
    }

    fn operate(&mut self, command: Command) -> Result<Answer, TargetError> {
        Ok(self.cluster.operate(command))
    }
}

impl Target for Reference<'_> {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        use Feature::*;
        let mut declaration = Declaration::new("the reference", Level::Steps)
            .supporting([
                Expel,
                ExpelLast,
                Pin,
                Flag,
                LateRequest,
                LeaderChange,
                Migrate,
            ])
            .observing(Aspect::ALL.iter().copied())
            .in_parallel();
        (declaration.is_quick, declaration.takes_numbers) = (true, true);
        Ok(declaration)
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        self.versions.use_bridges(&boot.bridges);
        let binary = self.versions.binary(&boot.version)?;
        let series = |it| Ok(self.versions.binary(it)?.version().series());
        let migrating = boot
            .migrations
            .iter()
            .map(series)
            .collect::<Result<_, TargetError>>()?;
        self.cluster.boot(&boot.members, &binary, migrating)
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        let binary = self.versions.binary(&start.binary.version)?;
        let binary = binary.next_cluster_version_compatible(start.binary.flagged);
        self.cluster.start(start.member, binary)?;
        Ok(Answer::NotRefused)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        self.cluster.stop(member);
        Ok(())
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        self.cluster.observe(&self.versions)
    }

    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        let id = self.cluster.identity(member).id;
        self.operate(Command::Expel(id))
    }

    fn pin(&mut self, version: &Version) -> Result<Answer, TargetError> {
        let version = self.versions.binary(version)?.version().clone();
        self.operate(Command::Pin(version))
    }

    fn unpin(&mut self) -> Result<Answer, TargetError> {
        self.operate(Command::Unpin)
    }

    fn commit(&mut self, proposal: u64) -> Result<Answer, TargetError> {
        Ok(self.cluster.commit(proposal))
    }

    fn lose(&mut self, proposal: u64) -> Result<(), TargetError> {
        self.cluster.lose(proposal);
        Ok(())
    }

    fn change_leader(&mut self) -> Result<(), TargetError> {
        self.cluster.change_leader();
        Ok(())
    }

    fn migrate(&mut self, member: &str) -> Result<(), TargetError> {
        self.cluster.give_migration_to(member);
        Ok(())
    }

    fn finish_migration(&mut self, member: &str) -> Result<(), TargetError> {
        self.cluster.finish_migration(member);
        Ok(())
    }
}
