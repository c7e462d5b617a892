//! The reference's real tasks, spawned as an embedder would, and killed when dropped.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};

use skewgate_reference::{
    Binary, Error, Gate, Identity, MemoryStartCounter, Migrations, Version, govern,
};

use super::held_log::HeldLog;
use super::scheduler::{Handle, Scheduler};
use crate::target::Answer;

pub(super) struct Task {
    pub(super) log: HeldLog,
    _handle: Handle,
}

impl Task {
    pub(super) fn governor(scheduler: &Scheduler, log: HeldLog) -> Self {
        let _handle = scheduler.spawn(govern(log.clone()));
        Self { log, _handle }
    }
}

#[derive(Clone)]
pub(super) enum Status {
    Starting,
    Serving {
        sees: Version,
    },
    /// With the reason that it was given.
    Ended(&'static str),
}

/// What one start of a member leaves for the next.
#[derive(Clone, Default)]
pub(super) struct History {
    starts: MemoryStartCounter,
    /// Kept as though its process had been cut off, and not stopped.
    last_gate: Arc<Mutex<Option<Gate>>>,
}

impl History {
    /// Whether the process before the one that holds `gate` now knows that it must stop serving.
    fn is_succeeded_by(&self, gate: &Gate) -> bool {
        let earlier = self
            .last_gate
            .lock()
            .ok()
            .and_then(|mut it| it.replace(gate.clone()));
        earlier.is_none_or(|it| is_ready(it.dismissed()))
    }
}

/// One start of one member.
pub(super) struct StartUp {
    pub(super) task: Task,
    /// Its task holds this too, until it ends.
    status: Rc<RefCell<Status>>,
    /// Where its migrations propose, apart from its start-up.
    pub(super) migration_log: Option<HeldLog>,
}

impl StartUp {
    pub(super) fn spawn(
        scheduler: &Scheduler,
        log: HeldLog,
        history: History,
        identity: Identity,
        binary: Binary,
        migrations: Option<(Migrations, HeldLog)>,
    ) -> Self {
        let status = Rc::new(RefCell::new(Status::Starting));
        let report = Rc::clone(&status);
        let (own_log, migration_log) =
            (log.clone(), migrations.as_ref().map(|(_, log)| log.clone()));
        let _handle = scheduler.spawn(async move {
            let ending = match Gate::start(&own_log, &history.starts, identity, binary).await {
                Ok(gate) if history.is_succeeded_by(&gate) => tokio::select! {
                    biased;
                    ending = serve(gate.clone(), &report) => ending,
                    Some(error) = async {
                        let (migrations, log) = migrations?;
                        Some(Box::pin(migrations.run(log, gate)).await)
                    } => reason(&error),
                },
                Ok(_) => "its earlier process would go on serving",
                Err(error) => reason(&error),
            };
            report.replace(Status::Ended(ending));
        });
        Self {
            task: Task { log, _handle },
            status,
            migration_log,
        }
    }

    pub(super) fn status(&self) -> Status {
        let has_ended = Rc::strong_count(&self.status) == 1;
        match &*self.status.borrow() {
            Status::Starting | Status::Serving { .. } if has_ended => Status::Ended("panicked"),
            status => status.clone(),
        }
    }

    pub(super) fn is_serving(&self) -> bool {
        matches!(self.status(), Status::Serving { .. })
    }

    /// What the process itself was told.
    pub(super) fn answer(&self) -> Answer {
        match self.status() {
            Status::Ended(reason) => Answer::Refused(reason.to_owned()),
            Status::Starting | Status::Serving { .. } => Answer::NotRefused,
        }
    }
}

/// Follows the cluster version until the process is dismissed, and says why that was.
async fn serve(mut gate: Gate, report: &RefCell<Status>) -> &'static str {
    let mut sees = gate.cluster_version();
    while agrees(&gate, &sees) {
        report.replace(Status::Serving { sees });
        sees = match gate.changed().await {
            Ok(version) => version,
            Err(error) => return reason(&error),
        };
    }
    "its gate contradicts itself"
}

/// Whether the gate's other ways of asking all give `version`, so that comparing one compares all.
fn agrees(gate: &Gate, version: &Version) -> bool {
    let [major, minor, patch] = version.number();
    let later = Version::new(major, minor, patch.saturating_add(1));
    let is_active = |it| [gate.is_active(it), is_ready(gate.wait_until_active(it))];
    gate.cluster_version() == *version
        && is_active(version) == [true; 2]
        && is_active(&later) == [patch == u64::MAX; 2]
        && !is_ready(gate.dismissed())
}

fn is_ready(work: impl Future) -> bool {
    let mut context = Context::from_waker(Waker::noop());
    pin!(work).poll(&mut context).is_ready()
}

fn reason(error: &Error) -> &'static str {
    match error {
        Error::Refused(refusal) => refusal.reason().name(),
        _ => "failed with no refusal",
    }
}
