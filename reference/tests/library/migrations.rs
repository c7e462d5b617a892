//! The task that runs migrations, on a log whose lead the test moves.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use skewgate_reference::*;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

#[derive(Clone)]
struct Seat {
    log: MemoryLog,
    leads: watch::Sender<bool>,
    is_down: watch::Sender<bool>,
}

impl Log for Seat {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        self.is_down.subscribe().wait_for(|it| !it).await.unwrap();
        self.log
            .propose(Command::decode(&command.encode()).unwrap())
            .await
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.log.registry()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.leads.subscribe()
    }
}

const FIRST: Series = Series::new(1, 1);
const SECOND: Series = Series::new(1, 2);

struct Cluster {
    log: MemoryLog,
    starts: [MemoryStartCounter; 3],
}

fn identity(member: usize) -> Identity {
    Identity::new(member as u64, format!("i{member}"))
}

impl Cluster {
    async fn of(members: usize) -> Self {
        let (log, old) = (MemoryLog::new(), || "1.0.0".parse().unwrap());
        let add = |founding: Founding, member| founding.with_member(identity(member), old());
        let founding = (1..members).fold(Founding::new(identity(0), old()), add);
        submit(&log, Command::Bootstrap(founding)).await.unwrap();
        tokio::spawn(govern(log.clone()));
        Self {
            log,
            starts: Default::default(),
        }
    }

    async fn start(&self, member: usize, binary: Binary, migrations: Migrations) -> (Gate, Seat) {
        let seat = Seat {
            log: self.log.clone(),
            leads: watch::Sender::new(member == 0),
            is_down: watch::Sender::new(false),
        };
        let binary = migrations.declare(binary).unwrap();
        let gate = Gate::start(&seat, &self.starts[member], identity(member), binary)
            .await
            .unwrap();
        tokio::spawn(migrations.run(seat.clone(), gate.clone()));
        (gate, seat)
    }

    /// The registry once it `fits`, after a trip through its snapshot.
    async fn when(&self, fits: impl FnMut(&Registry) -> bool) -> Registry {
        let snapshot = self.log.registry().wait_for(fits).await.unwrap().snapshot();
        Registry::restore(&snapshot).unwrap()
    }
}

fn binary(version: &str) -> Binary {
    version.parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn migrations_that_one_bump_reaches_run_in_order() {
    let (cluster, ran) = (Cluster::of(1).await, Arc::new(Mutex::new(Vec::new())));
    let add = |all: Migrations, series| {
        let ran = ran.clone();
        all.with(series, move |attempt: Attempt| {
            ran.lock().unwrap().push(attempt.lease().series());
            async { Ok(()) }
        })
    };
    let migrations = [SECOND, FIRST].into_iter().fold(Migrations::new(), add);
    let skipping = binary("1.2.0").upgrade_from(Series::new(1, 0)).unwrap();
    let (gate, _seat) = cluster.start(0, skipping, migrations).await;
    gate.wait_until_migrated(SECOND).await.unwrap();
    assert_eq!(*ran.lock().unwrap(), [FIRST, SECOND]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_or_a_panic_is_shown_and_retried_and_holds_the_next_bump() {
    let (cluster, fault) = (Cluster::of(1).await, watch::Sender::new("the disk is full"));
    let seen = fault.subscribe();
    let migrations = Migrations::new().with(FIRST, move |_| {
        let fault = *seen.borrow();
        async move {
            assert_ne!(fault, "it panicked");
            fault.is_empty().then_some(()).ok_or(fault.into())
        }
    });
    let error_in = |it: &Registry| it.pending_migration()?.progress.error;
    let _first = cluster.start(0, binary("1.1.0"), migrations.clone()).await;
    cluster
        .when(|it| error_in(it).as_deref() == Some("the disk is full"))
        .await;

    let (gate, _seat) = cluster.start(0, binary("1.2.0"), migrations).await;
    fault.send_replace("it panicked");
    let held = cluster
        .when(|it| error_in(it).as_deref() == Some("it panicked"))
        .await;
    assert_eq!((held.target(), held.floor()), (None, Some(FIRST)));
    assert!(!gate.is_active(&"1.2".parse().unwrap()) && !gate.is_migrated(FIRST));

    fault.send_replace("");
    gate.wait_until_active(&"1.2".parse().unwrap())
        .await
        .unwrap();
    assert!(gate.is_migrated(FIRST));
}

#[tokio::test(start_paused = true)]
async fn a_new_leader_takes_over_and_the_deposed_runner_can_do_nothing() {
    let (cluster, (begins, mut begun)) = (Cluster::of(2).await, mpsc::unbounded_channel());
    let migrations = Migrations::new().with(FIRST, move |attempt| {
        begins.send(attempt.lease()).unwrap();
        std::future::pending()
    });
    let (_, old) = cluster.start(0, binary("1.1.0"), migrations.clone()).await;
    let (_, new) = cluster.start(1, binary("1.1.0"), migrations).await;
    let deposed = begun.recv().await.unwrap();
    old.leads.send_replace(false);
    new.leads.send_replace(true);
    let successor = begun.recv().await.unwrap();
    assert_eq!((deposed.member(), successor.member()), (0, 1));

    let mut registry = cluster.when(|_| true).await;
    for late in [
        Command::BeginMigration(deposed),
        Command::ReportMigration(deposed, Progress::default()),
        Command::FinishMigration(deposed),
    ] {
        let outcome = Outcome::decode(&registry.apply(&late).encode()).unwrap();
        assert!(matches!(outcome, Outcome::Refused(it) if it.reason() == Reason::Deposed));
    }
    assert!(registry.honours(&successor) && !registry.honours(&deposed));
    registry.apply(&Command::Expel(1));
    assert!(!registry.honours(&successor));
}

#[tokio::test(start_paused = true)]
async fn one_that_is_declared_after_the_bump_waits_for_every_member_and_for_the_pin_to_go() {
    let cluster = Cluster::of(2).await;
    let _leader = cluster.start(0, binary("1.1.0"), Migrations::new()).await;
    let (gate, _seat) = cluster.start(1, binary("1.1.0"), Migrations::new()).await;
    let version = "1.1".parse().unwrap();
    gate.wait_until_active(&version).await.unwrap();

    let migrations = Migrations::new().with(FIRST, |_| async { Ok(()) });
    let (gate, _seat) = cluster.start(1, binary("1.1.1"), migrations.clone()).await;
    assert_eq!(cluster.when(|_| true).await.floor(), None);
    submit(&cluster.log, Command::Pin(version)).await.unwrap();
    let _leader = cluster.start(0, binary("1.1.1"), migrations).await;
    assert_eq!(cluster.when(|_| true).await.floor(), None);
    submit(&cluster.log, Command::Unpin).await.unwrap();
    gate.wait_until_migrated(FIRST).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn what_the_leader_lacks_passes_from_a_runner_that_is_down_but_not_from_a_slow_one() {
    const AGES: Duration = Duration::from_secs(600);
    let (cluster, (begins, mut begun)) = (Cluster::of(3).await, mpsc::unbounded_channel());
    let migrations = Migrations::new().with(FIRST, move |attempt| {
        begins.send(attempt.lease().member()).unwrap();
        std::future::pending()
    });
    let runners = [
        cluster.start(1, binary("1.1.0"), migrations.clone()).await,
        cluster.start(2, binary("1.1.0"), migrations).await,
    ];
    let skipping = binary("1.2.0").upgrade_from(Series::new(1, 0)).unwrap();
    let _leader = cluster.start(0, skipping, Migrations::new()).await;
    let first = begun.recv().await.unwrap();
    assert!(timeout(AGES, begun.recv()).await.is_err());
    runners[first as usize - 1].1.is_down.send_replace(true);
    assert_eq!(timeout(AGES, begun.recv()).await, Ok(Some(3 - first)));
}

#[tokio::test(start_paused = true)]
async fn a_canary_that_is_rolled_back_leaves_no_migration_behind() {
    let cluster = Cluster::of(2).await;
    let migrations = Migrations::new().with(FIRST, |_| async { Ok(()) });
    cluster
        .start(0, binary("1.1.0-rc1"), migrations.clone())
        .await;
    let (gate, seat) = cluster.start(0, binary("1.1.0"), Migrations::new()).await;
    cluster.start(1, binary("1.1.0"), Migrations::new()).await;
    gate.wait_until_active(&"1.1".parse().unwrap())
        .await
        .unwrap();
    assert_eq!(cluster.when(|_| true).await.floor(), None);
    assert!(matches!(
        migrations.run(seat, gate).await,
        Error::UndeclaredMigrations
    ));
}
