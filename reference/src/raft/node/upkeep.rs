//! The tasks that watch over a member for as long as it runs. Each returns a reason to stop.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Node;
use crate::raft::base::error::Error;
use crate::raft::peer::is_within;

const PERIOD: Duration = Duration::from_secs(1);
/// Whoever was just sent a snapshot needs the entries after it next.
const GRACE_AFTER_SNAPSHOT: Duration = Duration::from_secs(5);
/// How many times more log is kept then. A transfer that keeps failing must not fill the disk.
const SNAPSHOT_ALLOWANCE: u64 = 16;

impl Node {
    pub(super) async fn watch_consensus(
        &self,
        is_leader: watch::Sender<bool>,
    ) -> Result<Infallible, Error> {
        let mut changes = self.consensus.role_changes();
        loop {
            let role = changes.role();
            let recorded = role.seats.addresses.get(&self.id());
            self.peers.notes().abstains = recorded.is_some_and(|it| it != self.address.as_str());
            self.peers.notes().addresses = role.seats.addresses;
            if *is_leader.borrow() != role.leads {
                is_leader.send_replace(role.leads);
                let news = if role.leads {
                    "leads"
                } else {
                    "no longer leads"
                };
                tracing::info!(term = role.term, "{} {news}", self.name());
            }
            self.consensus.next_role(&mut changes).await?;
        }
    }

    pub(super) async fn watch_registry(&self) -> Result<Infallible, Error> {
        let mut registry = self.peers.registry.clone();
        loop {
            self.peers
                .identity_check
                .check_registry(&registry.borrow_and_update())?;
            if registry.changed().await.is_err() {
                // The state machine has failed, which the store or consensus reports.
                return Err(self.stop().wait().await);
            }
        }
    }

    /// Nobody calls a member that was expelled or superseded, so it has to ask.
    pub(super) async fn watch_for_silence(&self) -> Result<Infallible, Error> {
        let mut times_uncalled = 0_u64;
        loop {
            sleep(PERIOD / 2).await;
            let is_adrift = self.current_leader(&self.consensus.view()).is_none();
            let since = self.peers.notes().adrift_since.unwrap_or_else(Instant::now);
            self.peers.notes().adrift_since = is_adrift.then_some(since);
            if !is_adrift || self.ask_around().await.is_none() {
                times_uncalled = 0;
                continue;
            }
            times_uncalled += 1;
            if times_uncalled.is_multiple_of(10) {
                tracing::warn!(
                    "the cluster has a leader, but no call from it arrives at {}. Check the address that this member listens on or advertises",
                    self.address
                );
            }
        }
    }

    /// A leader's heartbeats wait for no disk, so nobody would depose one whose disk has hung.
    pub(super) async fn watch_disk(&self) -> Infallible {
        loop {
            sleep(PERIOD).await;
            let stall = self.peers.store.stall();
            if stall > self.timing().longest_silence() && self.consensus.leads() {
                tracing::warn!("the disk has not finished a commit in {stall:.0?}");
                self.hand_over_to_any().await;
            }
        }
    }

    pub(super) async fn hand_over_to_any(&self) {
        self.hand_over(&self.consensus.view().heirs()).await;
    }

    pub(super) async fn tidy_store(&self, log_bytes_kept: u64) -> Result<Infallible, Error> {
        let mut tidied_at = None;
        loop {
            sleep(PERIOD).await;
            let applied = self.peers.state.borrow().applied_index();
            let is_sending =
                is_within(self.peers.notes().sent_snapshot_chunk, GRACE_AFTER_SNAPSHOT);
            if tidied_at.replace((applied, is_sending)) == Some((applied, is_sending)) {
                continue;
            }
            let kept = log_bytes_kept * if is_sending { SNAPSHOT_ALLOWANCE } else { 1 };
            self.save_witnessed().await?;
            self.peers.store.sync_receipt().await?;
            if let Some(index) = self.peers.store.log_excess(kept).await? {
                self.consensus.compact(index).await?;
            }
        }
    }

    pub(super) async fn save_witnessed(&self) -> Result<(), Error> {
        let witnessed = self.peers.notes().witnessed.clone();
        self.peers.store.save_witnessed(witnessed).await
    }
}
