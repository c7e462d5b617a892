//! Puts the registry inside a key-value store's own replicated state machine.
//!
//! Run with `cargo run -p skewgate-reference --example own_state_machine`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use skewgate_reference::{
    Command, DecodeError, Founding, Gate, Identity, Log, LogError, MemoryStartCounter, Outcome,
    Registry, govern, submit,
};
use tokio::sync::watch;

/// The store's log entries, with one more kind for the gate.
enum Entry {
    Put(String, String),
    Gate(Vec<u8>),
}

struct Snapshot {
    table: BTreeMap<String, String>,
    registry: Vec<u8>,
}

#[derive(Default)]
struct StateMachine {
    table: BTreeMap<String, String>,
    registry: watch::Sender<Registry>,
}

impl StateMachine {
    /// An entry that cannot be decoded must stop the replica, never be skipped.
    fn apply(&mut self, entry: Entry) -> Result<Option<Outcome>, DecodeError> {
        let mut outcome = None;
        match entry {
            Entry::Put(key, value) => drop(self.table.insert(key, value)),
            Entry::Gate(bytes) => {
                let command = Command::decode(&bytes)?;
                (self.registry).send_modify(|registry| outcome = Some(registry.apply(&command)));
            }
        }
        Ok(outcome)
    }

    fn snapshot(&self) -> Snapshot {
        let (table, registry) = (self.table.clone(), self.registry.borrow().snapshot());
        Snapshot { table, registry }
    }

    fn restore(&mut self, snapshot: Snapshot) -> Result<(), DecodeError> {
        self.registry
            .send_replace(Registry::restore(&snapshot.registry)?);
        self.table = snapshot.table;
        Ok(())
    }
}

/// Stands in for your consensus: a cluster of one, where an entry commits at once.
#[derive(Clone)]
struct Consensus {
    machine: Arc<Mutex<StateMachine>>,
    is_leader: watch::Sender<bool>,
}

impl Consensus {
    fn commit(&self, entry: Entry) -> Result<Option<Outcome>, DecodeError> {
        self.machine.lock().unwrap().apply(entry)
    }
}

impl Log for Consensus {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let outcome = self.commit(Entry::Gate(command.encode()));
        outcome.ok().flatten().ok_or(LogError::Closed)
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.machine.lock().unwrap().registry.subscribe()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.subscribe()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log = Consensus {
        machine: Arc::default(),
        is_leader: watch::Sender::new(true),
    };
    tokio::spawn(govern(log.clone()));

    let me = Identity::new(1, "i1");
    let founding = Founding::new(me.clone(), "24.7.1".parse()?);
    submit(&log, Command::Bootstrap(founding)).await?;
    let gate = Gate::start(&log, &MemoryStartCounter::new(), me, "24.8.1".parse()?).await?;
    log.commit(Entry::Put("colour".into(), "green".into()))?;
    gate.wait_until_active(&"24.8".parse()?).await?;

    let mut replica = StateMachine::default();
    replica.restore(log.machine.lock().unwrap().snapshot())?;
    let version = replica.registry.borrow().cluster_version().cloned();
    assert_eq!(version, Some(gate.cluster_version()));
    println!("restored {:?} at {}", replica.table, gate.cluster_version());
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
