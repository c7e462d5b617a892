//! What the scenario, the members and the clients share, outside the simulated network.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};
use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use skewgate_reference::raft::{Address, Secret, Status};
use skewgate_reference::{PendingMigration, Series, Version};
use tempfile::TempDir;
use tokio::sync::Notify;

use crate::machine::Machine;

/// A fault that a run must report.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sabotage {
    ForgetfulDisks,
    CachedReads,
    LyingBinary,
    ForgottenPin,
    LateUnpin,
    /// An old copy of a directory is put back in a way that cannot be seen.
    RolledBackDisk,
    DeadLinks,
    NoSecondAttempt,
}

/// The binary `1.MINOR.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub minor: u64,
    pub flagged: bool,
}

impl Release {
    /// Written out again here, so that the code under test does not judge itself.
    pub fn fits(self, cluster: u64) -> bool {
        [cluster, cluster + 1].contains(&self.minor) || self.flagged && self.minor + 1 == cluster
    }
}

pub fn version(minor: u64) -> Version {
    format!("1.{minor}.0").parse().unwrap()
}

pub fn minor_of(version: &Version) -> u64 {
    version
        .to_string()
        .split('.')
        .nth(1)
        .unwrap()
        .parse()
        .unwrap()
}

pub fn name(slot: usize) -> String {
    format!("i{slot}")
}

/// A member moves between these.
pub const PORTS: [u16; 2] = [7470, 7471];

pub fn address(slot: usize, port: u16) -> Address {
    format!("i{slot}:{port}").parse().unwrap()
}

pub fn addresses(slot: usize) -> [Address; 2] {
    PORTS.map(|port| address(slot, port))
}

pub fn secret() -> Secret {
    "simulated".parse().unwrap()
}

pub struct Slot {
    pub release: Release,
    /// Each expelled member leaves its directory behind, and the next has a new one.
    pub generation: usize,
    pub port: u16,
    /// Where it was last admitted, and so where a cluster with no quorum needs it.
    pub home_port: u16,
    pub machine: Machine,
    pub terminate: Rc<Notify>,
    /// A bit of its store that is flipped, until a start has passed or refused it.
    pub damage: Option<usize>,
    /// Whether its directory is an old copy, which must be refused in the end.
    pub is_a_copy: bool,
}

#[derive(Debug)]
pub enum Order {
    Expel(usize),
    Pin(u64),
    ReplacePin(u64),
    Unpin,
    /// A value of this many bytes.
    Put(usize),
    /// This many small rows, in one write.
    Fill(usize),
}

/// The fates of one client's writes, which are numbered from 1.
#[derive(Default)]
pub struct Writes {
    pub acknowledged: BTreeSet<u64>,
    pub undecided: BTreeSet<u64>,
    /// Those that the cluster said had no effect.
    pub rejected: BTreeSet<u64>,
}

pub struct World {
    pub sabotage: Option<Sabotage>,
    /// The series whose binaries rewrite the table.
    pub migrations: Vec<Series>,
    /// The registry as the member that is furthest along with migrations has it.
    pub floor: Option<Series>,
    pub migrated: Option<Series>,
    pub migration: Option<PendingMigration>,
    pub directory: TempDir,
    pub slots: Vec<Slot>,
    pub orders: VecDeque<Order>,
    pub writes: Vec<Writes>,
    pub large_writes: usize,
    pub clients_should_stop: bool,
    /// The latest that a quorum confirmed to the operator.
    pub status: Option<Status>,
    /// The cluster version's minor, as the operator last heard it.
    pub minor: u64,
    pub now: Duration,
    pub journal: String,
}

pub type Shared = Rc<RefCell<World>>;

impl World {
    pub fn data_dir(&self, slot: usize) -> PathBuf {
        let generation = self.slots[slot].generation;
        self.directory.path().join(format!("{slot}-{generation}"))
    }

    /// Returns whether the slot has a store.
    pub fn flip(&self, slot: usize, bit: usize) -> bool {
        let path = self.data_dir(slot).join("store.redb");
        std::fs::read(&path).is_ok_and(|mut bytes| {
            bytes[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(path, bytes).is_ok()
        })
    }

    pub fn note(&mut self, event: impl Display) {
        writeln!(self.journal, "{:7.3} {event}", self.now.as_secs_f64()).unwrap();
    }
}
