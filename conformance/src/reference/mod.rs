//! A cluster of the reference's real tasks, on a log that the suite holds step by step.

mod binaries;
pub(crate) mod fault;
mod held_log;
mod tasks;

use std::time::Duration;

pub(crate) use binaries::Binaries;
use fault::{Entry, Fault};
use held_log::{HeldLog, Proposal};
use skewgate_model::{Binary, Member, Release, State};
use skewgate_reference::{
    Command, Founding, Identity, LogError, MemoryStartCounter, Outcome, Registry,
};
use tasks::{Process, Task, build_of};
use tokio::sync::watch;

use crate::view::{Answer, MemberView, ProcessView, RecordView, View};

// The clock is virtual and moves only when every task is idle, so a sleep takes no real time and
// ends exactly when the cluster has done all that it will do.
const UNTIL_IDLE: Duration = Duration::from_millis(1);
/// Longer than the reference's longest pause before a retry.
const UNTIL_RETRIED: Duration = Duration::from_millis(1500);

/// A proposal that the suite may be holding.
#[derive(Clone, Copy)]
pub(crate) enum Held {
    Request(Member),
    Late(Member),
    /// The governor's, before the model has planned.
    Parked,
    Plan,
    Orphan,
}

struct Slot {
    identity: Identity,
    starts: MemoryStartCounter,
    process: Option<Process>,
    late: Option<Proposal>,
}

impl Slot {
    fn new(member: Member, id: u64) -> Self {
        Self {
            identity: Identity::new(id, format!("{member}-{id}")),
            starts: MemoryStartCounter::new(),
            process: None,
            late: None,
        }
    }

    fn process_view(&self) -> ProcessView {
        self.process
            .as_ref()
            .map_or(ProcessView::Down, Process::view)
    }
}

pub(crate) struct Cluster<'a> {
    binaries: &'a Binaries,
    fault: Option<&'a dyn Fault>,
    registry: watch::Sender<Registry>,
    /// Always true. Only the governor asks, and a leader change replaces that task.
    is_leader: watch::Sender<bool>,
    slots: Vec<Slot>,
    identities_used: u64,
    governor: Option<Task>,
    plan: Option<Proposal>,
    orphan: Option<Proposal>,
}

impl<'a> Cluster<'a> {
    /// Reaches `initial` as a real cluster would: the first member bootstraps, and each starts.
    pub(crate) async fn boot(
        binaries: &'a Binaries,
        fault: Option<&'a dyn Fault>,
        initial: &State,
    ) -> Self {
        let slots: Vec<Slot> = initial
            .members()
            .zip(1..)
            .map(|(m, id)| Slot::new(m, id))
            .collect();
        let mut cluster = Self {
            binaries,
            fault,
            registry: watch::Sender::default(),
            is_leader: watch::Sender::new(true),
            identities_used: slots.len() as u64,
            slots,
            governor: None,
            plan: None,
            orphan: None,
        };
        cluster.change_leader().await;
        for member in initial.members() {
            let Some(binary) = initial.running(member) else {
                continue;
            };
            if member.index() == 0 {
                let founder = cluster.slots[0].identity.clone();
                let founding = Founding::new(founder, binaries.binary(binary));
                cluster.operate(Command::Bootstrap(founding)).await;
            }
            cluster.start(member, binary).await;
            cluster.commit(Held::Request(member)).await;
        }
        cluster
    }

    pub(crate) async fn start(&mut self, member: Member, binary: Binary) {
        let (log, binary) = (self.log(), self.binaries.binary(binary));
        let slot = &mut self.slots[member.index()];
        let (starts, identity) = (slot.starts.clone(), slot.identity.clone());
        slot.process = Some(Process::start(log, starts, identity, binary));
        tokio::time::sleep(UNTIL_IDLE).await;
    }

    pub(crate) async fn stop(&mut self, member: Member, leaves_request: bool) {
        let slot = &mut self.slots[member.index()];
        let request = slot.process.take().and_then(|it| it.task.log.take());
        if leaves_request {
            slot.late = request;
        }
        tokio::time::sleep(UNTIL_IDLE).await;
    }

    /// The registry keeps the expelled for good. Only the slot moves on, to a fresh identity.
    pub(crate) fn forget(&mut self, member: Member) {
        self.identities_used += 1;
        self.slots[member.index()] = Slot::new(member, self.identities_used);
    }

    pub(crate) async fn expel(&mut self, member: Member) -> Answer {
        let id = self.slots[member.index()].identity.id;
        self.operate(Command::Expel(id)).await
    }

    pub(crate) async fn pin(&mut self, version: Release) -> Answer {
        self.operate(Command::Pin(self.binaries.version(version)))
            .await
    }

    pub(crate) async fn unpin(&mut self) -> Answer {
        self.operate(Command::Unpin).await
    }

    pub(crate) fn has_parked(&self) -> bool {
        self.governor.as_ref().is_some_and(|it| it.log.is_waiting())
    }

    /// Puts the governor's parked proposal in flight.
    pub(crate) fn plan(&mut self) {
        self.plan = self.take(Held::Parked);
    }

    pub(crate) async fn change_leader(&mut self) {
        self.governor = Some(Task::governor(self.log()));
        self.orphan = self.plan.take();
        tokio::time::sleep(UNTIL_IDLE).await;
    }

    /// Applies a proposal. A live process's answer is the one that came out of its start-up.
    pub(crate) async fn commit(&mut self, held: Held) -> Answer {
        let mut answer = Answer::NotRefused;
        if let Some(proposal) = self.take(held) {
            let outcome = self.apply(&proposal.command, proposal.proposed_on.as_ref());
            answer = answer_in(&outcome);
            // The proposer of a late request or an orphan is gone.
            let _ = proposal.reply.send(Ok(outcome));
            tokio::time::sleep(UNTIL_IDLE).await;
        }
        match held {
            Held::Request(member) => self.slots[member.index()].process.as_ref(),
            _ => None,
        }
        .map_or(answer, Process::answer)
    }

    pub(crate) async fn lose(&mut self, held: Held) {
        let error = match held {
            Held::Parked => LogError::NotAppended,
            _ => LogError::Unknown,
        };
        let error = self.fault.map_or(error, |fault| fault.reports_loss(error));
        if self
            .take(held)
            .is_some_and(|proposal| proposal.reply.send(Err(error)).is_ok())
        {
            tokio::time::sleep(UNTIL_RETRIED).await;
        }
    }

    pub(crate) fn view(&self, answer: Answer) -> View {
        let registry = self.registry.borrow();
        let member = |slot: &Slot| MemberView {
            record: match registry.record(slot.identity.id) {
                None => RecordView::None,
                Some(record) if record.expelled => RecordView::Expelled(build_of(&record.binary)),
                Some(record) => RecordView::Retained(build_of(&record.binary)),
            },
            process: slot.process_view(),
        };
        let has_slot = |id| self.slots.iter().any(|slot| slot.identity.id == id);
        View {
            answer,
            cluster_version: registry.cluster_version().map(|it| it.number()),
            pin: registry.pin().map(|it| it.number()),
            members: self.slots.iter().map(member).collect(),
            strangers: registry
                .retained()
                .filter(|it| !has_slot(it.identity.id))
                .count(),
            governor_proposes: self.has_parked(),
        }
    }

    fn log(&self) -> HeldLog {
        let (registry, is_leader) = (self.registry.subscribe(), self.is_leader.subscribe());
        HeldLog::new(registry, is_leader, self.fault.is_some())
    }

    fn take(&mut self, held: Held) -> Option<Proposal> {
        match held {
            Held::Request(member) => self.slots[member.index()].process.as_ref()?.task.log.take(),
            Held::Late(member) => self.slots[member.index()].late.take(),
            Held::Parked => self.governor.as_ref()?.log.take(),
            Held::Plan => self.plan.take(),
            Held::Orphan => self.orphan.take(),
        }
    }

    /// An operator's command, which the model applies in one step.
    async fn operate(&mut self, command: Command) -> Answer {
        let answer = answer_in(&self.apply(&command, None));
        tokio::time::sleep(UNTIL_IDLE).await;
        answer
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
        let runs = |slot: &&Slot| matches!(slot.process_view(), ProcessView::Running { .. });
        let running: Vec<u64> = self
            .slots
            .iter()
            .filter(runs)
            .map(|it| it.identity.id)
            .collect();
        let entry = Entry {
            command,
            proposed_on: &proposed_on.unwrap_or(registry).clone(),
            running: &running,
        };
        fault.apply(registry, &entry)
    }
}

fn answer_in(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Refused(refusal) => Answer::Refused(refusal.reason().name()),
        _ => Answer::NotRefused,
    }
}
