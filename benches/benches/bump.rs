//! How long the cluster version takes to move once the last member is admitted on a new binary.
//!
//! Three members run in this process, with real files and loopback sockets. One write is timed in
//! the same cluster, since a bump can be no quicker than one commit.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use skewgate_reference::Version;
use skewgate_reference::raft::{Address, Config, RaftLog};
use skewgate_reference::{Binary, Log};
use tempfile::TempDir;
use tokio::runtime::Runtime;

const MEMBERS: usize = 3;

struct Cluster {
    members: Vec<RaftLog>,
    minor: usize,
    directory: TempDir,
}

impl Cluster {
    async fn new() -> Self {
        let mut cluster = Self {
            members: Vec::new(),
            minor: 0,
            directory: tempfile::tempdir().unwrap(),
        };
        for index in 0..MEMBERS {
            let member = cluster.open(index, "127.0.0.1:0".parse().unwrap()).await;
            member.admit().await.unwrap();
            cluster.members.push(member);
        }
        let has_learner = async || {
            let status = cluster.members[0].status().await;
            status.members.iter().any(|member| member.learner)
        };
        while has_learner().await {}
        cluster
    }

    fn version(&self) -> Version {
        format!("1.{}.0", self.minor).parse().unwrap()
    }

    async fn open(&self, index: usize, address: Address) -> RaftLog {
        let name = format!("i{index}");
        let data_dir = self.directory.path().join(&name);
        if index == 0 && !data_dir.exists() {
            RaftLog::bootstrap(&name, &data_dir).unwrap();
        }
        let config = Config::new(name, data_dir, Binary::new(self.version())).listen(address);
        let config = match index {
            0 => config,
            _ => config.join([self.members[0].address().clone()]),
        };
        RaftLog::open(config).await.unwrap()
    }

    async fn reopen(&mut self, index: usize) {
        self.members[index].shut_down().await;
        let address = self.members[index].address().clone();
        self.members[index] = self.open(index, address).await;
    }

    /// Upgrades everyone. The time runs from when any replica first shows the last registration
    /// until all of them show the new version.
    async fn time_bump(&mut self) -> Duration {
        self.minor += 1;
        for index in 0..MEMBERS - 1 {
            self.reopen(index).await;
            self.members[index].admit().await.unwrap();
        }
        self.reopen(MEMBERS - 1).await;
        let mut watchers = Vec::new();
        for member in &self.members {
            watchers.push(tokio::spawn(watch(member.clone(), self.version())));
        }
        self.members[MEMBERS - 1].admit().await.unwrap();
        let mut moments = Vec::new();
        for watcher in watchers {
            moments.push(watcher.await.unwrap());
        }
        let registered = moments.iter().map(|it| it.0).min().unwrap();
        moments.iter().map(|it| it.1).max().unwrap() - registered
    }

    async fn time_put(&self) -> Duration {
        let began = Instant::now();
        self.members[0].put("key", "value").await.unwrap();
        began.elapsed()
    }
}

/// When this replica showed everyone on `version`, and when it showed the cluster on it.
async fn watch(member: RaftLog, version: Version) -> (Instant, Instant) {
    let mut registry = member.registry();
    let everyone = registry.wait_for(|it| it.retained().all(|it| *it.binary.version() == version));
    drop(everyone.await.unwrap());
    let registered = Instant::now();
    let cluster = registry.wait_for(|it| it.cluster_version() == Some(&version));
    drop(cluster.await.unwrap());
    (registered, Instant::now())
}

fn main() {
    let runtime = Runtime::new().unwrap();
    let mut cluster = runtime.block_on(Cluster::new());
    let (mut bumps, mut puts) = (Vec::new(), Vec::new());
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("three members");
    // Each bump needs three restarts, which take far longer than what is timed.
    group.sampling_mode(SamplingMode::Flat).sample_size(50);
    group.warm_up_time(Duration::from_millis(100));
    group.measurement_time(Duration::from_secs(4));
    let mut measure = |name, times: &mut Vec<Duration>, once: &mut dyn FnMut() -> Duration| {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| {
                let from = times.len();
                times.extend((0..count).map(|_| once()));
                times[from..].iter().sum()
            });
        });
        times.sort();
    };
    measure("last admission to bump", &mut bumps, &mut || {
        runtime.block_on(cluster.time_bump())
    });
    measure("one write", &mut puts, &mut || {
        runtime.block_on(cluster.time_put())
    });
    if let (Some(slowest), Some(put)) = (bumps.last(), puts.get(puts.len() / 2)) {
        let bump = bumps[bumps.len() / 2];
        println!(
            "bump: median {bump:.1?}, slowest of {} {slowest:.1?}. That median is {:.1} times one write's ({put:.1?}).",
            bumps.len(),
            bump.div_duration_f64(*put),
        );
    }
}
