//! Runs tasks on this thread until all are idle, with tokio's timers on a virtual clock.
//!
//! Tokio's own scheduler can tell that only by parking, which took a third of each step.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_executor::LocalPool;
use futures_util::FutureExt;
use futures_util::future::{AbortHandle, abortable};
use futures_util::task::LocalSpawnExt;
use tokio::runtime::{Builder, Runtime};

pub(super) struct Scheduler {
    tasks: LocalPool,
    clock: Runtime,
}

/// Kills its task when dropped.
pub(super) struct Handle(AbortHandle);

impl Drop for Handle {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Scheduler {
    pub(super) fn new() -> Self {
        let clock = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()
            .expect("a runtime with no I/O needs nothing from the system");
        let tasks = LocalPool::new();
        Self { tasks, clock }
    }

    /// A panic ends only that task, as it would under `tokio::spawn`.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + 'static) -> Handle {
        // Boxed first, or each wrapper would copy the whole future.
        let (task, handle) = abortable(AssertUnwindSafe(Box::pin(task)).catch_unwind());
        let spawned = self.tasks.spawner().spawn_local(task.map(drop));
        spawned.expect("the pool is still here");
        Handle(handle)
    }

    /// Lets the tasks do all that they will do before any time passes.
    pub(super) fn settle(&mut self) {
        let _timers = self.clock.enter();
        self.tasks.run_until_stalled();
    }

    /// Settles, lets `pause` go by in no real time, and settles again.
    pub(super) fn settle_after(&mut self, pause: Duration) {
        self.settle();
        self.clock
            .block_on(async { tokio::time::sleep(pause).await });
        self.settle();
    }
}
