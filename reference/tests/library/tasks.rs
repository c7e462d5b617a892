//! Start-up and the governor on a log that lags, loses answers, and shuts down.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::common::{Cluster, binary, member, pin, reason, until_idle};
use skewgate_reference::{
    Command, Error, Founding, Gate, Log, LogError, MemoryLog, MemoryStartCounter, Outcome, Reason,
    Registration, Registry, StartCounter, govern, submit,
};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// A follower's log: proposals commit at the leader, and the test says when the replica hears.
#[derive(Clone)]
struct Follower {
    leader: MemoryLog,
    replica: watch::Receiver<Registry>,
    is_leader: watch::Receiver<bool>,
    faults: Arc<Faults>,
}

#[derive(Default)]
struct Faults {
    proposals: AtomicUsize,
    loses_answers: AtomicBool,
    closed: AtomicBool,
}

impl Log for Follower {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        self.faults.proposals.fetch_add(1, SeqCst);
        if self.faults.closed.load(SeqCst) {
            return Err(LogError::Closed);
        }
        let outcome = self.leader.propose(command).await;
        outcome
            .ok()
            .filter(|_| !self.faults.loses_answers.load(SeqCst))
            .ok_or(LogError::Unknown)
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.replica.clone()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.clone()
    }
}

struct Fixture {
    log: Follower,
    replica: watch::Sender<Registry>,
    is_leader: watch::Sender<bool>,
}

impl Fixture {
    /// A cluster of one, founded at 1.0.
    async fn new() -> Self {
        let leader = MemoryLog::new();
        let founding = Founding::new(member(1), binary("1.0"));
        submit(&leader, Command::Bootstrap(founding)).await.unwrap();
        let (replica, is_leader) = (watch::Sender::default(), watch::Sender::new(false));
        let log = Follower {
            leader,
            replica: replica.subscribe(),
            is_leader: is_leader.subscribe(),
            faults: Arc::default(),
        };
        Self {
            log,
            replica,
            is_leader,
        }
    }

    async fn start(&self, text: &str) -> JoinHandle<Result<Gate, Error>> {
        let (log, binary) = (self.log.clone(), binary(text));
        let starts = MemoryStartCounter::new();
        let task = tokio::spawn(async move { Gate::start(&log, &starts, member(1), binary).await });
        until_idle().await;
        task
    }

    async fn catch_up(&self) {
        self.replica
            .send_replace(self.log.leader.registry().borrow().clone());
        until_idle().await;
    }

    fn proposals(&self) -> usize {
        self.log.faults.proposals.load(SeqCst)
    }
}

#[tokio::test(start_paused = true)]
async fn start_up_waits_until_its_replica_has_caught_up() {
    let fixture = Fixture::new().await;
    fixture.catch_up().await;
    let start = fixture.start("1.1").await;
    submit(&fixture.log.leader, Command::Advance).await.unwrap();
    assert!(!start.is_finished());
    fixture.catch_up().await;
    assert_eq!(
        start.await.unwrap().unwrap().cluster_version().to_string(),
        "1.1.0"
    );
}

#[tokio::test(start_paused = true)]
async fn a_start_that_is_superseded_while_it_catches_up_never_serves() {
    let fixture = Fixture::new().await;
    let start = fixture.start("1.0").await;
    let successor = Registration::new(member(1), 2, binary("1.0"));
    submit(&fixture.log.leader, Command::Register(successor))
        .await
        .unwrap();
    fixture.catch_up().await;
    assert_eq!(reason(start.await.unwrap()), Reason::Superseded);
}

#[tokio::test(start_paused = true)]
async fn a_start_whose_answer_is_lost_asks_again_without_spinning() {
    let fixture = Fixture::new().await;
    fixture.log.faults.loses_answers.store(true, SeqCst);
    let start = fixture.start("1.0").await;
    fixture.catch_up().await;
    assert!(!start.is_finished(), "only an answer admits a process");
    assert!(
        (100..150).contains(&fixture.proposals()),
        "about one a second for two minutes"
    );
    fixture.log.faults.loses_answers.store(false, SeqCst);
    start.await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_start_that_cannot_be_counted_proposes_nothing() {
    struct FullDisk;
    impl StartCounter for FullDisk {
        async fn uncount_start(&self, _: u64) -> std::io::Result<()> {
            unreachable!("no start is counted")
        }

        async fn count_start(&self) -> io::Result<u64> {
            Err(io::ErrorKind::StorageFull.into())
        }
    }
    let fixture = Fixture::new().await;
    let result = Gate::start(&fixture.log, &FullDisk, member(1), binary("1.0")).await;
    assert!(matches!(result, Err(Error::StartCounter(_))));
    assert_eq!(fixture.proposals(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_governor_proposes_only_as_leader_and_once_for_each_change() {
    let fixture = Fixture::new().await;
    tokio::spawn(govern(fixture.log.clone()));
    let upgrade = Registration::new(member(1), 1, binary("1.1"));
    submit(&fixture.log.leader, Command::Register(upgrade))
        .await
        .unwrap();
    fixture.catch_up().await;
    assert_eq!(fixture.proposals(), 0);

    fixture.is_leader.send_replace(true);
    until_idle().await;
    assert_eq!(
        fixture.proposals(),
        1,
        "its replica still shows a target, and it waits"
    );
    fixture.catch_up().await;
    assert_eq!(fixture.proposals(), 1);
    assert_eq!(
        fixture
            .replica
            .borrow()
            .cluster_version()
            .unwrap()
            .to_string(),
        "1.1.0"
    );
}

#[tokio::test(start_paused = true)]
async fn everything_ends_when_the_log_shuts_down() {
    let fixture = Fixture::new().await;
    let governor = tokio::spawn(govern(fixture.log.clone()));
    let start = fixture.start("1.0").await;
    fixture.catch_up().await;
    let gate = start.await.unwrap().unwrap();

    fixture.log.faults.closed.store(true, SeqCst);
    assert!(matches!(
        fixture.start("1.0").await.await.unwrap(),
        Err(Error::LogClosed)
    ));
    drop(fixture);
    assert!(matches!(gate.dismissed().await, Error::LogClosed));
    governor.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_gate_follows_the_version_up_and_down() {
    let mut cluster = Cluster::of(&["1.0", "1.0"]).await;
    let mut gate = cluster.start(1, "1.1").await.unwrap();
    let (waiter, feature) = (gate.clone(), "1.1".parse().unwrap());
    assert!(!gate.is_active(&feature));
    assert_eq!(gate.held_by()[0].identity, member(2));
    let active =
        tokio::spawn(async move { waiter.wait_until_active(&"1.1".parse().unwrap()).await });
    until_idle().await;
    assert!(!active.is_finished());

    cluster.submit(Command::Expel(2)).await.unwrap();
    active.await.unwrap().unwrap();
    assert_eq!(gate.changed().await.unwrap(), feature);
    cluster.submit(pin("1.0")).await.unwrap();
    assert_eq!(gate.changed().await.unwrap().to_string(), "1.0.0");
    assert!(!gate.is_active(&feature));
}

#[tokio::test(start_paused = true)]
async fn a_gate_is_dismissed_by_an_expel_or_a_successor_and_not_by_a_refused_one() {
    let mut cluster = Cluster::of(&["1.0", "1.0"]).await;
    let first = cluster.start(1, "1.0").await.unwrap();
    let dismissal = tokio::spawn(async move { first.dismissed().await });
    assert_eq!(reason(cluster.start(1, "9.0").await), Reason::TooNew);
    assert!(!dismissal.is_finished());

    let second = cluster.start(1, "1.0").await.unwrap();
    assert_eq!(
        reason::<()>(Err(dismissal.await.unwrap())),
        Reason::Superseded
    );
    cluster.submit(Command::Expel(1)).await.unwrap();
    assert_eq!(
        reason(second.wait_until_active(&"2.0".parse().unwrap()).await),
        Reason::Expelled
    );
}

#[tokio::test(start_paused = true)]
async fn of_two_processes_on_copies_of_one_members_data_only_the_first_is_admitted() {
    // Chance tells the two apart, so one round would not notice too little of it.
    for _ in 0..32 {
        let fixture = Fixture::new().await;
        let (original, copy) = (fixture.start("1.0").await, fixture.start("1.0").await);
        fixture.catch_up().await;
        original.await.unwrap().unwrap();
        assert_eq!(reason(copy.await.unwrap()), Reason::Superseded);
    }
}

#[tokio::test(start_paused = true)]
async fn an_older_copy_is_refused_however_often_it_is_started() {
    let log = Fixture::new().await.log.leader;
    let (original, copy) = (MemoryStartCounter::new(), MemoryStartCounter::new());
    let start = |starts| Gate::start(&log, starts, member(1), binary("1.0"));
    for _ in 0..3 {
        start(&original).await.unwrap();
    }
    for _ in 0..10 {
        assert_eq!(reason(start(&copy).await), Reason::Superseded);
    }
    start(&original).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_versions_tail_lasts_only_while_a_member_runs_it() {
    let mut cluster = Cluster::of(&["5.1.0~rc0", "5.1.0~rc0"]).await;
    for (id, binary, label) in [
        (1, "5.1.0~rc1", "5.1.0~rc0"),
        (2, "5.1.0", "5.1.0~rc1"),
        (1, "5.1.0", "5.1.0"),
    ] {
        let gate = cluster.start(id, binary).await.unwrap();
        assert_eq!(gate.cluster_version().to_string(), label);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pin_is_replaced_with_no_bump_between_and_only_if_it_is_the_one_meant() {
    let mut cluster = Cluster::of(&["1.1", "1.1"]).await;
    let replace = |from: &str, to: &str| Command::ReplacePin {
        from: from.parse().unwrap(),
        to: to.parse().unwrap(),
    };
    let unpinned = cluster.submit(replace("1.1", "1.0")).await;
    assert_eq!(reason(unpinned), Reason::PinChanged);
    cluster.submit(pin("1.1")).await.unwrap();
    cluster.start(1, "1.2").await.unwrap();
    let gate = cluster.start(2, "1.2").await.unwrap();
    for (from, to, expected) in [
        ("1.0.1", "1.0", Reason::PinChanged),
        ("1.1", "1.2", Reason::PinOutOfRange),
    ] {
        assert_eq!(reason(cluster.submit(replace(from, to)).await), expected);
    }
    for _ in 0..2 {
        cluster.submit(replace("1.1", "1.0")).await.unwrap();
    }
    until_idle().await;
    assert_eq!(gate.cluster_version().to_string(), "1.1.0");
    cluster.start(1, "1.1").await.unwrap();
    cluster.start(2, "1.1").await.unwrap();
    until_idle().await;
    assert_eq!(gate.cluster_version().to_string(), "1.0.0");
}
