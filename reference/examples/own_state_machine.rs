//! Puts the registry inside a key-value store's own replicated state machine.
//!
//! Run with `cargo run -p skewgate-reference --example own_state_machine`.

use std::collections::BTreeMap;

use skewgate_reference::{
    Command, DecodeError, Founding, Gate, Identity, Log, LogError, MemoryStartCounter, Outcome,
    Registry, govern, submit,
};
use tokio::sync::{mpsc, oneshot, watch};

/// What the store's consensus hands to its state machine, with one more kind for the gate.
enum Entry {
    Put(String, String),
    Gate(Vec<u8>, oneshot::Sender<Outcome>),
    Stop,
}

struct Snapshot {
    table: BTreeMap<String, String>,
    registry: Vec<u8>,
}

/// It owns the senders, so when it stops, the gate and the governor stop too.
#[derive(Default)]
struct StateMachine {
    table: BTreeMap<String, String>,
    registry: watch::Sender<Registry>,
    is_leader: watch::Sender<bool>,
}

impl StateMachine {
    /// An entry that cannot be decoded stops the replica. It must never be skipped.
    async fn run(mut self, mut committed: mpsc::Receiver<Entry>) -> Result<Snapshot, DecodeError> {
        self.is_leader.send_replace(true);
        while let Some(entry) = committed.recv().await {
            match entry {
                Entry::Put(key, value) => drop(self.table.insert(key, value)),
                Entry::Gate(bytes, proposer) => {
                    let command = Command::decode(&bytes)?;
                    let apply = |it: &mut Registry| drop(proposer.send(it.apply(&command)));
                    self.registry.send_modify(apply);
                }
                Entry::Stop => break,
            }
        }
        Ok(self.snapshot())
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
    entries: mpsc::Sender<Entry>,
    registry: watch::Receiver<Registry>,
    is_leader: watch::Receiver<bool>,
}

impl Log for Consensus {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let (proposer, answer) = oneshot::channel();
        let appended = self.entries.send(Entry::Gate(command.encode(), proposer));
        appended.await.map_err(|_| LogError::Closed)?;
        answer.await.map_err(|_| LogError::Unknown)
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.registry.clone()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.clone()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let machine = StateMachine::default();
    let (entries, committed) = mpsc::channel(16);
    let log = Consensus {
        entries,
        registry: machine.registry.subscribe(),
        is_leader: machine.is_leader.subscribe(),
    };
    let machine = tokio::spawn(machine.run(committed));
    tokio::spawn(govern(log.clone()));

    let me = Identity::new(1, "i1");
    let founding = Founding::new(me.clone(), "24.7.1".parse()?);
    submit(&log, Command::Bootstrap(founding)).await?;
    let gate = Gate::start(&log, &MemoryStartCounter::new(), me, "24.8.1".parse()?).await?;
    gate.wait_until_active(&"24.8".parse()?).await?;
    log.entries
        .send(Entry::Put("colour".into(), "green".into()))
        .await?;

    log.entries.send(Entry::Stop).await?;
    println!("stopped serving: {}", gate.dismissed().await);

    let mut replica = StateMachine::default();
    replica.restore(machine.await??)?;
    let version = replica.registry.borrow().cluster_version().cloned();
    assert_eq!(version, Some("24.8.1".parse()?));
    println!("restored {:?} at {}", replica.table, gate.cluster_version());
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
