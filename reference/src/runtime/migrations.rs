//! The migrations that a binary has, and the task that runs them.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::backoff::Backoff;
use super::error::Error;
use super::gate::Gate;
use super::log::Log;
use super::submit::submit;
use crate::core::binary::{Binary, MigrationError};
use crate::core::command::Command;
use crate::core::migration::{Lease, PendingMigration, Progress};
use crate::core::registry::Registry;
use crate::core::version::Series;

/// How long the others leave a migration to the leader, whose binary may lack it.
const LEADERS_HEAD_START: Duration = Duration::from_secs(2);
const BETWEEN_HEARTBEATS: Duration = Duration::from_secs(2);
/// How long a runner may be silent, for each turn so far. It grows so that a migration that blocks
/// its thread still gets to finish.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// Each report is an entry in the log.
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);
const LONGEST_ERROR_BYTES: usize = 1024;

/// Why one attempt at a migration failed. Its text is shown to operators.
pub type MigrationFailure = Box<dyn std::error::Error + Send + Sync>;

type Running = Pin<Box<dyn Future<Output = Result<(), MigrationFailure>> + Send>>;
type Code = Arc<dyn Fn(Attempt) -> Running + Send + Sync>;

/// One attempt at a migration, as its code is given it.
#[derive(Clone, Debug)]
pub struct Attempt {
    lease: Lease,
    progress: watch::Sender<Progress>,
}

impl Attempt {
    /// What each of its writes must carry, so that none lands after a successor has begun.
    pub fn lease(&self) -> Lease {
        self.lease
    }

    /// Shows operators how far it has got, in any unit.
    pub fn report(&self, done: u64, total: u64) {
        self.progress.send_if_modified(|progress| {
            let before = progress.clone();
            // An attempt that fails where the last did should not hide that one's error meanwhile.
            progress.error.take_if(|_| done > before.done);
            (progress.done, progress.total) = (done, total);
            *progress != before
        });
    }
}

/// The migrations that this binary can run, by series.
///
/// Each runs once the cluster version reaches its series: on one member at a time, and after those of
/// lower series. It is run again after a failure, a crash or a change of leader, until it is recorded
/// as finished, and may be dropped at any await. So **it must be safe to repeat**.
///
/// ```
/// use skewgate_reference::*;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let (log, me, starts) = (MemoryLog::new(), Identity::new(1, "i1"), MemoryStartCounter::new());
/// # tokio::spawn(govern(log.clone()));
/// # submit(&log, Command::Bootstrap(Founding::new(me.clone(), "1.0.0".parse()?))).await?;
/// let migrations = Migrations::new().with(Series::new(1, 1), |attempt| async move {
///     attempt.report(1, 1);
///     Ok(())
/// });
/// let gate = Gate::start(&log, &starts, me, migrations.declare("1.1.0".parse()?)?).await?;
/// tokio::spawn(migrations.run(log.clone(), gate.clone()));
/// gate.wait_until_migrated(Series::new(1, 1)).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Default)]
pub struct Migrations(BTreeMap<Series, Code>);

impl std::fmt::Debug for Migrations {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

impl Migrations {
    /// None so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the migration to `series`, in place of any that it has.
    #[must_use]
    pub fn with<F>(
        mut self,
        series: Series,
        code: impl Fn(Attempt) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), MigrationFailure>> + Send + 'static,
    {
        self.0
            .insert(series, Arc::new(move |attempt| Box::pin(code(attempt))));
        self
    }

    /// `binary`, declaring each of these. Start with that, or the cluster does not know of them.
    pub fn declare(&self, binary: Binary) -> Result<Binary, MigrationError> {
        self.0
            .keys()
            .try_fold(binary, |binary, &it| binary.with_migration(it))
    }

    /// Runs each migration as it falls due, until the gate is [dismissed](Gate::dismissed), and
    /// returns why that was. Spawn it in every process once it is admitted.
    ///
    /// It returns at once if the gate's binary was not [declared](Self::declare) with these.
    pub async fn run(self, log: impl Log, gate: Gate) -> Error {
        if !self.0.keys().eq(&gate.admitted().binary.migrations) {
            tracing::error!("{}", Error::UndeclaredMigrations);
            return Error::UndeclaredMigrations;
        }
        tokio::select! {
            biased;
            reason = gate.dismissed() => reason,
            Err(reason) = self.take_turns(&log, &gate) => reason,
        }
    }

    async fn take_turns(&self, log: &impl Log, gate: &Gate) -> Result<Infallible, Error> {
        let mut registry = log.registry();
        loop {
            let pending = self.next_to_claim(log).await?;
            let lease = Lease {
                series: pending.series,
                turn: pending.turns + 1,
                member: gate.admitted().identity.id,
                incarnation: gate.admitted().incarnation,
            };
            let is_granted = is_accepted(log, Command::BeginMigration(lease)).await?;
            // The answer can outrun this replica, and a migration reads the replica.
            let has_moved_on = |it: Option<PendingMigration>| {
                it.is_none_or(|it| (it.series, it.turns) != (pending.series, pending.turns))
            };
            let caught_up = registry.wait_for(|it| has_moved_on(it.pending_migration()));
            caught_up.await.map_err(|_| Error::LogClosed).map(drop)?;
            if is_granted {
                let is_over = async { registry.wait_for(|it| !it.honours(&lease)).await.map(drop) };
                tokio::select! {
                    biased;
                    is_over = is_over => is_over.map_err(|_| Error::LogClosed)?,
                    Err(reason) = self.see_through(log, lease, pending.progress) => return Err(reason),
                }
            }
        }
    }

    /// Waits for a migration that this process has, and should take over.
    async fn next_to_claim(&self, log: &impl Log) -> Result<PendingMigration, Error> {
        let (mut registry, mut is_leader) = (log.registry(), log.is_leader());
        loop {
            let seen = vacancy(&registry.borrow_and_update());
            let leads = *is_leader.borrow_and_update();
            let change = match seen.clone().filter(|it| self.0.contains_key(&it.0.series)) {
                Some((pending, _)) if leads => return Ok(pending),
                own => tokio::select! {
                    biased;
                    change = async { registry.wait_for(|it| vacancy(it) != seen).await.map(drop) } => change,
                    change = is_leader.changed() => change,
                    Some(pending) = async {
                        let (pending, after) = own?;
                        sleep(after?).await;
                        Some(pending)
                    } => return Ok(pending),
                },
            };
            change.map_err(|_| Error::LogClosed)?;
        }
    }

    /// Attempts the migration until it succeeds, and has that recorded. It returns only an error:
    /// the registry says when the turn is over.
    async fn see_through(
        &self,
        log: &impl Log,
        lease: Lease,
        so_far: Progress,
    ) -> Result<Infallible, Error> {
        let (progress, mut reports) = watch::channel(so_far);
        let attempt = Attempt { lease, progress };
        let work = async {
            let mut backoff = Backoff::new();
            while let Err(failure) =
                unless_it_panics(|| self.0[&lease.series](attempt.clone())).await
            {
                let mut error = failure.to_string();
                error.truncate(error.floor_char_boundary(LONGEST_ERROR_BYTES));
                let note = |it: &mut Progress| it.error.replace(error.clone()) != Some(error);
                attempt.progress.send_if_modified(note);
                backoff.wait().await;
            }
        };
        let report = async {
            let registry = log.registry();
            for number in 1.. {
                while timeout(BETWEEN_HEARTBEATS, reports.changed())
                    .await
                    .is_err()
                    && registry.borrow().all_declare(lease.series)
                {}
                let progress = Progress {
                    number,
                    ..reports.borrow_and_update().clone()
                };
                is_accepted(log, Command::ReportMigration(lease, progress)).await?;
                sleep(BETWEEN_REPORTS).await;
            }
            Ok::<_, Error>(())
        };
        tokio::select! {
            biased;
            () = work => {}
            Err(reason) = report => return Err(reason),
        }
        is_accepted(log, Command::FinishMigration(lease)).await?;
        std::future::pending().await
    }
}

/// The pending migration, and how long it must stay as it is before a follower claims it.
fn vacancy(registry: &Registry) -> Option<(PendingMigration, Option<Duration>)> {
    let pending = registry.pending_migration()?;
    let after = match pending.lease {
        None => Some(LEADERS_HEAD_START),
        // Any leader would take over from a runner that has gone down.
        Some(_) if registry.all_declare(pending.series) => None,
        Some(lease) => Some(LONGEST_SILENCE.mul_f64(lease.turn as f64)),
    };
    Some((pending, after))
}

async fn is_accepted(log: &impl Log, command: Command) -> Result<bool, Error> {
    match submit(log, command).await {
        Err(Error::Refused(_)) => Ok(false),
        answer => answer.map(|()| true),
    }
}

/// A panic would otherwise end the task, and leave the migration looking as if it still ran.
async fn unless_it_panics(begin: impl FnOnce() -> Running + Send) -> Result<(), MigrationFailure> {
    let mut running = std::pin::pin!(async { begin().await });
    poll_fn(|context| {
        catch_unwind(AssertUnwindSafe(|| running.as_mut().poll(context)))
            .unwrap_or_else(|_| Poll::Ready(Err("it panicked".into())))
    })
    .await
}
