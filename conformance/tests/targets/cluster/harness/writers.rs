//! Clients that write without pause, and remember what was acknowledged.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use skewgate_reference::raft::Client;
use tokio::task::JoinSet;

use super::{block_on, client_of, wait_for};

/// A write that a member acknowledged. Its value is its key.
#[derive(Clone, Debug)]
pub struct Write {
    pub key: String,
    pub port: u16,
    pub sent: Instant,
    pub answered: Instant,
}

pub struct Writers {
    acknowledged: Arc<Mutex<Vec<Write>>>,
    tasks: JoinSet<()>,
}

impl Writers {
    /// One for each of `ports`.
    pub fn start(ports: impl IntoIterator<Item = u16>) -> Self {
        let (acknowledged, mut tasks) = (Arc::default(), JoinSet::new());
        block_on(async {
            for port in ports {
                tasks.spawn(write(port, Arc::clone(&acknowledged)));
            }
        });
        Self {
            acknowledged,
            tasks,
        }
    }

    pub fn acknowledged(&self) -> Vec<Write> {
        self.acknowledged.lock().unwrap().clone()
    }

    pub fn wait_for_more(&self, more: usize) {
        let count = || self.acknowledged.lock().unwrap().len();
        let wanted = count() + more;
        wait_for("writes", || (count() >= wanted).then_some(()));
    }

    pub fn finish(mut self) -> Vec<Write> {
        block_on(self.tasks.shutdown());
        self.acknowledged()
    }

    #[track_caller]
    pub fn assert_kept(writes: &[Write], client: &Client) {
        assert!(!writes.is_empty());
        for Write { key, .. } in writes {
            let value = wait_for("a read", || block_on(client.get(key)).ok());
            assert_eq!(value.as_deref(), Some(key.as_bytes()), "{key} was lost");
        }
    }
}

async fn write(port: u16, acknowledged: Arc<Mutex<Vec<Write>>>) {
    let client = client_of([port]);
    for count in 0.. {
        let (key, sent) = (format!("{port}-{count}"), Instant::now());
        if client.put(&key, key.clone()).await.is_ok() {
            let answered = Instant::now();
            acknowledged.lock().unwrap().push(Write {
                key,
                port,
                sent,
                answered,
            });
        }
        // Flat out, they would starve the members of a small machine.
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
