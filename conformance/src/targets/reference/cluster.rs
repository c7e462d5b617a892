//! A cluster of the reference's real tasks, and the state machine under them.

use std::time::Duration;

use skewgate_model::Spec;
use skewgate_reference::{
    Binary, Command, Founding, Identity, LogError, Migrations, Outcome, Record, Registry, Series,
};
use tokio::sync::watch;

use super::data::{self, Data, SharedData};
use super::fault::{Entry, Fault};
use super::held_log::{Held, HeldLog};
use super::scheduler::Scheduler;
use super::tasks::{History, StartUp, Status, Task};
use super::versions::Versions;
use crate::target::{self, Answer, Observation, ObservedMember, Process, TargetError};

/// Longer than the reference's longest pause before a retry.
const UNTIL_RETRIED: Duration = Duration::from_millis(1500);

struct Member {
    identity: Identity,
    history: History,
    process: Option<StartUp>,
    /// Whether its migrations take it for the leader, which they do only at the suite's word.
    leads: watch::Sender<bool>,
}

pub(super) struct Cluster<'a> {
    fault: Option<&'a dyn Fault>,
    held: Held,
    registry: watch::Sender<Registry>,
    /// Always true. Only the governor asks, and a leader change replaces that task.
    is_leader: watch::Sender<bool>,
    /// Everyone that has been named, in order. Ids count from 1.
    members: Vec<Member>,
    governor: Option<Task>,
    migrating: Vec<Series>,
    data: SharedData,
    scheduler: Scheduler,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(fault: Option<&'a dyn Fault>) -> Self {
        Self {
            fault,
            held: Held::default(),
            registry: watch::Sender::default(),
            is_leader: watch::Sender::new(true),
            members: Vec::new(),
            governor: None,
            migrating: Vec::new(),
            data: SharedData::default(),
            scheduler: Scheduler::new(),
        }
    }

    /// Begins again as a real cluster would: the first member bootstraps, and each starts.
    pub(super) fn boot(
        &mut self,
        names: &[String],
        binary: &Binary,
        migrating: Vec<Series>,
    ) -> Result<(), TargetError> {
        self.members.clear();
        self.governor = None;
        self.held = Held::default();
        self.registry = watch::Sender::default();
        self.change_leader();
        self.migrating = migrating;
        let format = self.known_to(binary).last();
        self.data = SharedData::new(Data {
            format,
            ..Data::default()
        });
        let founder = self.migrations_of(binary).declare(binary.clone())?;
        let founding = Founding::new(self.identity(&names[0]), founder);
        self.operate(Command::Bootstrap(founding));
        for name in names {
            self.start(name, binary.clone())?;
            let process = self.member(name).process.as_ref();
            if let Some(request) = process.and_then(|it| it.task.log.waiting()) {
                self.commit(request);
            }
        }
        Ok(())
    }

    fn known_to(&self, binary: &Binary) -> impl Iterator<Item = Series> {
        self.migrating
            .iter()
            .copied()
            .filter(|&it| it <= binary.version().series())
    }

    fn migrations_of(&self, binary: &Binary) -> Migrations {
        data::migrations(self.known_to(binary), &self.data)
    }

    fn member(&mut self, name: &str) -> &mut Member {
        let known = self.members.iter().rposition(|it| it.identity.name == name);
        let index = known.unwrap_or(self.members.len());
        if known.is_none() {
            self.members.push(Member {
                identity: Identity::new(index as u64 + 1, name),
                history: History::default(),
                process: None,
                leads: watch::Sender::new(false),
            });
        }
        &mut self.members[index]
    }

    pub(super) fn identity(&mut self, name: &str) -> Identity {
        self.member(name).identity.clone()
    }

    pub(super) fn start(&mut self, name: &str, binary: Binary) -> Result<(), TargetError> {
        let (log, migrations) = (self.log(), self.migrations_of(&binary));
        let member = self.member(name);
        let (history, identity) = (member.history.clone(), member.identity.clone());
        let leads = member.leads.subscribe();
        let binary = migrations.declare(binary)?;
        // A system that never migrates has no task for that.
        let migrations = (!self.migrating.is_empty()).then(|| (migrations, self.log_for(leads)));
        let process = StartUp::spawn(&self.scheduler, log, history, identity, binary, migrations);
        self.member(name).process = Some(process);
        self.scheduler.settle();
        Ok(())
    }

    /// Lets `name` lead until it runs the pending migration. A claim that it made earlier is
    /// committed first, however stale.
    pub(super) fn give_migration_to(&mut self, name: &str) {
        self.member(name).leads.send_replace(true);
        self.scheduler.settle();
        self.commit_for_migration(name);
        self.commit_for_migration(name);
        self.member(name).leads.send_replace(false);
    }

    pub(super) fn finish_migration(&mut self, name: &str) {
        let earlier = self.data.borrow().unfinished;
        self.give_migration_to(name);
        let lease = self.data.borrow().unfinished;
        // A real log may bring a deposed runner's last word at any time.
        if let Some(deposed) = earlier.filter(|_| earlier != lease) {
            self.operate(Command::FinishMigration(deposed));
        }
        self.data.send_modify(|it| it.released = lease);
        self.scheduler.settle();
        self.commit_for_migration(name);
    }

    fn commit_for_migration(&mut self, name: &str) {
        let process = self.member(name).process.as_ref();
        if let Some(proposal) = process.and_then(|it| it.migration_log.as_ref()?.waiting()) {
            self.commit(proposal);
        }
    }

    pub(super) fn stop(&mut self, name: &str) {
        self.member(name).process = None;
        self.scheduler.settle();
    }

    pub(super) fn change_leader(&mut self) {
        self.governor = Some(Task::governor(&self.scheduler, self.log()));
        self.scheduler.settle();
    }

    /// Applies a proposal. A live process's answer is the one that came out of its start-up.
    pub(super) fn commit(&mut self, id: u64) -> Answer {
        let waits_for_it = |it: &&StartUp| it.task.log.waiting() == Some(id);
        let mut processes = self.members.iter().filter_map(|it| it.process.as_ref());
        let proposer = processes.find(waits_for_it);
        let Some(proposal) = self.held.take(id) else {
            return Answer::NotRefused;
        };
        let outcome = self.apply_and_echo(&proposal.command, proposal.proposed_on.as_ref(), id);
        let answer = answer_in(&outcome);
        // The proposer of a late request or an orphan is gone.
        let _ = proposal.reply.send(Ok(outcome));
        self.scheduler.settle();
        proposer.map_or(answer, StartUp::answer)
    }

    pub(super) fn lose(&mut self, id: u64) {
        let Some(proposal) = self.held.take(id) else {
            return;
        };
        let error = match proposal.command {
            Command::Advance => LogError::NotAppended,
            _ => LogError::Unknown,
        };
        let error = self.fault.map_or(error, |fault| fault.reports_loss(error));
        if proposal.reply.send(Err(error)).is_ok() {
            self.scheduler.settle_after(UNTIL_RETRIED);
        }
    }

    /// An operator's command, which the model applies in one step.
    pub(super) fn operate(&mut self, command: Command) -> Answer {
        let outcome = self.apply_and_echo(&command, None, 0);
        let answer = answer_in(&outcome);
        self.scheduler.settle();
        answer
    }

    pub(super) fn observe(&self, versions: &Versions) -> Result<Observation, TargetError> {
        let registry = self.registry.borrow();
        let is_unnamed = |it: &&Record| !(1..=self.members.len() as u64).contains(&it.identity.id);
        let shown = |it: Option<&_>| it.map(|it| versions.shown(it)).transpose();
        let mut members = Vec::with_capacity(Spec::MAX_SLOTS.min(self.members.len()));
        // Both are in order of their ids, and a long trace leaves many that are gone.
        let mut retained = registry.retained().filter(|it| !is_unnamed(it)).peekable();
        for member in &self.members {
            let record = retained.next_if(|it| it.identity.id == member.identity.id);
            if record.is_none() && member.process.is_none() {
                continue;
            }
            let status = member.process.as_ref().map(StartUp::status);
            let (process, sees) = match status {
                None | Some(Status::Ended(_)) => (Process::Down, None),
                Some(Status::Serving { sees }) => (Process::Running, Some(sees)),
                Some(Status::Starting) => {
                    let waiting = member.process.as_ref().and_then(|it| it.task.log.waiting());
                    (waiting.map_or(Process::Starting, Process::Proposed), None)
                }
            };
            if record.is_some() || process != Process::Down {
                let binary = |it: &Record| {
                    let version = versions.shown(it.binary.version());
                    version.map(|version| target::Binary::new(version, it.binary.is_flagged()))
                };
                members.push(ObservedMember {
                    record: record.map(binary).transpose()?,
                    sees: shown(sees.as_ref())?,
                    ..ObservedMember::new(&member.identity.name, process)
                });
            }
        }
        members.extend(
            registry
                .retained()
                .filter(is_unnamed)
                .map(|it| ObservedMember {
                    retained: true,
                    ..ObservedMember::new(format!("id {}", it.identity.id), Process::Down)
                }),
        );
        let (data, pending) = (*self.data.borrow(), registry.pending_migration());
        let series = |it: Option<Series>| it.map(|it| it.to_string().parse()).transpose();
        Ok(Observation {
            floor: series(registry.floor())?,
            data_format: series(data.format.max(registry.data_format()))?,
            migrating: data.unfinished.is_some()
                || pending.is_some_and(|it| Some(it.series) == data.format),
            cluster_version: shown(registry.cluster_version())?,
            pin: shown(registry.pin())?,
            members,
            governor: self.governor.as_ref().and_then(|it| it.log.waiting()),
        })
    }

    fn apply_and_echo(
        &self,
        command: &Command,
        proposed_on: Option<&Registry>,
        turn: u64,
    ) -> Outcome {
        match self.apply(command, proposed_on) {
            Outcome::Changed if self.fault.is_none() => self.echo(command, turn),
            outcome => outcome,
        }
    }

    /// Follows an accepted command with what a real log may bring next, though the model has no step
    /// for it, and returns what its proposer is then told. None of it may change anything.
    ///
    /// By `turn`, that is the same command again, as after a lost answer, or the same start made
    /// from a copy of the member's data: by another process, or with another binary.
    fn echo(&self, command: &Command, turn: u64) -> Outcome {
        let (Command::Register(request), 1..) = (command, turn % 3) else {
            return self.apply(command, None);
        };
        let mut copy = request.clone();
        match turn % 3 {
            1 => copy.nonce ^= 1,
            _ => {
                copy.binary = copy
                    .binary
                    .next_cluster_version_compatible(!request.binary.is_flagged())
            }
        }
        self.apply(&Command::Register(copy), None);
        Outcome::Changed
    }

    fn log(&self) -> HeldLog {
        self.log_for(self.is_leader.subscribe())
    }

    fn log_for(&self, is_leader: watch::Receiver<bool>) -> HeldLog {
        HeldLog::new(
            &self.held,
            self.registry.subscribe(),
            is_leader,
            self.fault.is_some(),
        )
    }

    fn apply(&self, command: &Command, proposed_on: Option<&Registry>) -> Outcome {
        let mut outcome = Outcome::Unchanged;
        self.registry.send_if_modified(|registry| {
            outcome = match self.fault {
                None => registry.apply(command),
                Some(fault) => self.apply_faultily(fault, registry, command, proposed_on),
            };
            outcome == Outcome::Changed && self.fault.is_none_or(|it| it.announces(command))
        });
        outcome
    }

    fn apply_faultily(
        &self,
        fault: &dyn Fault,
        registry: &mut Registry,
        command: &Command,
        proposed_on: Option<&Registry>,
    ) -> Outcome {
        let runs = |it: &&Member| it.process.as_ref().is_some_and(StartUp::is_serving);
        let running = self.members.iter().filter(runs).map(|it| it.identity.id);
        let entry = Entry {
            command,
            proposed_on: &proposed_on.unwrap_or(registry).clone(),
            running: &running.collect::<Vec<_>>(),
        };
        fault.apply(registry, &entry)
    }
}

fn answer_in(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Refused(refusal) => Answer::Refused(refusal.reason().name().to_owned()),
        _ => Answer::NotRefused,
    }
}
