//! The reference's real tasks, spawned as an embedder would, and killed when dropped.

use skewgate_reference::{Binary, Error, Gate, Identity, MemoryStartCounter, govern};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::held_log::HeldLog;
use crate::view::{Answer, Build, Number, ProcessView};

pub(super) struct Task {
    pub(super) log: HeldLog,
    handle: JoinHandle<()>,
}

impl Task {
    pub(super) fn governor(log: HeldLog) -> Self {
        let handle = tokio::spawn(govern(log.clone()));
        Self { log, handle }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

#[derive(Clone, Copy)]
enum Status {
    Starting,
    Serving { sees: Number },
    Ended(Answer),
}

/// One start of one member.
pub(super) struct Process {
    pub(super) task: Task,
    build: Build,
    status: watch::Receiver<Status>,
}

pub(super) fn build_of(binary: &Binary) -> Build {
    Build {
        version: binary.version().number(),
        flagged: binary.is_flagged(),
    }
}

impl Process {
    pub(super) fn start(
        log: HeldLog,
        starts: MemoryStartCounter,
        identity: Identity,
        binary: Binary,
    ) -> Self {
        let build = build_of(&binary);
        let (report, status) = watch::channel(Status::Starting);
        let own_log = log.clone();
        let handle = tokio::spawn(async move {
            let error = match Gate::start(&own_log, &starts, identity, binary).await {
                Ok(gate) => serve(gate, &report).await,
                Err(error) => error,
            };
            report.send_replace(Status::Ended(Answer::Refused(match error {
                Error::Refused(refusal) => refusal.reason().name(),
                _ => "failed with no refusal",
            })));
        });
        Self {
            task: Task { log, handle },
            build,
            status,
        }
    }

    /// What the process itself was told.
    pub(super) fn answer(&self) -> Answer {
        match *self.status.borrow() {
            Status::Ended(answer) => answer,
            Status::Starting | Status::Serving { .. } => Answer::NotRefused,
        }
    }

    pub(super) fn view(&self) -> ProcessView {
        let build = self.build;
        match *self.status.borrow() {
            // A task that panicked never said that it ended.
            _ if self.task.handle.is_finished() => ProcessView::Down,
            Status::Starting if self.task.log.is_waiting() => ProcessView::Proposed,
            Status::Starting => ProcessView::Stuck,
            Status::Serving { sees } => ProcessView::Running { build, sees },
            Status::Ended(_) => ProcessView::Down,
        }
    }
}

/// Follows the cluster version until the process is dismissed.
async fn serve(mut gate: Gate, report: &watch::Sender<Status>) -> Error {
    let mut version = gate.cluster_version();
    loop {
        let sees = version.number();
        report.send_replace(Status::Serving { sees });
        version = match gate.changed().await {
            Ok(version) => version,
            Err(error) => return error,
        };
    }
}
