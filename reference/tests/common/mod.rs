//! A cluster in one process, driven through the public API.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::time::Duration;

use skewgate_reference::{
    Binary, Command, Error, Founding, Gate, Identity, Log, MemoryLog, MemoryStartCounter, Reason,
    Refusal, Registry, Series, govern, submit,
};

/// `3.4.32`, or `flagged 3.4.32`. Binaries of 26.0 and 26.1 upgrade from 25.5, as Picodata's do.
pub fn binary(text: &str) -> Binary {
    let version = text.trim_start_matches("flagged ");
    let binary = version.parse::<Binary>().unwrap();
    let binary = binary.next_cluster_version_compatible(version != text);
    if version.starts_with("26.0.") || version.starts_with("26.1.") {
        return binary.upgrade_from(Series::new(25, 5)).unwrap();
    }
    binary
}

pub fn member(id: u64) -> Identity {
    Identity::new(id, format!("i{id}"))
}

pub fn pin(version: &str) -> Command {
    Command::Pin(version.parse().unwrap())
}

pub fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> Refusal {
    match result {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("expected a refusal, and got {other:?}"),
    }
}

pub fn reason<T: std::fmt::Debug>(result: Result<T, Error>) -> Reason {
    refusal(result).reason()
}

/// Returns once every task is idle. The tests' clock is paused, so no real time passes.
pub async fn until_idle() {
    tokio::time::sleep(Duration::from_secs(60)).await;
}

pub struct Cluster {
    pub log: MemoryLog,
    starts: BTreeMap<u64, MemoryStartCounter>,
}

impl Cluster {
    pub async fn found(founding: Founding) -> Result<Self, Error> {
        let log = MemoryLog::new();
        tokio::spawn(govern(log.clone()));
        submit(&log, Command::Bootstrap(founding)).await?;
        let starts = BTreeMap::new();
        Ok(Self { log, starts })
    }

    /// Members 1, 2 and so on, running these binaries.
    pub async fn of(binaries: &[&str]) -> Self {
        let mut cluster = Self::found(Founding::new(member(1), binary(binaries[0])))
            .await
            .unwrap();
        for (id, text) in (1..).zip(binaries) {
            cluster.start(id, text).await.unwrap();
        }
        cluster
    }

    pub async fn start(&mut self, id: u64, text: &str) -> Result<Gate, Error> {
        let starts = self.starts.entry(id).or_default();
        let gate = Gate::start(&self.log, starts, member(id), binary(text)).await;
        until_idle().await;
        gate
    }

    pub async fn submit(&self, command: Command) -> Result<(), Error> {
        let result = submit(&self.log, command).await;
        until_idle().await;
        result
    }

    pub fn registry(&self) -> Registry {
        self.log.registry().borrow().clone()
    }

    pub fn version(&self) -> String {
        self.registry().cluster_version().unwrap().to_string()
    }

    pub fn held_by(&self) -> Vec<u64> {
        self.registry()
            .held_by()
            .iter()
            .map(|it| it.identity.id)
            .collect()
    }
}
