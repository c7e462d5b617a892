//! A running member: consensus, the gate and the store, put together.

mod admission;
mod api;
mod certificate;
mod gauges;
mod leader;
mod membership;
mod migrating;
mod open;
mod operating;
mod peer_requests;
mod serving;
mod supervisor;
mod survey;
mod upkeep;

use std::sync::Arc;

use tokio::sync::{Mutex, RwLock, RwLockReadGuard, watch};

use self::api::capacity::Capacity;
pub(super) use self::open::{bootstrap, open, restore};
use crate::raft::base::address::Address;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::stop::Stop;
use crate::raft::base::timing::Timing;
use crate::raft::consensus::Consensus;
use crate::raft::peer::Peers;
use crate::raft::report::metrics::Counters;
use crate::raft::store::Inbox;
use crate::raft::store::directory::Birthmark;
use crate::runtime::gate::Gate;

pub(super) struct Node {
    pub(super) peers: Arc<Peers>,
    /// Where other members reach this one.
    pub(super) address: Address,
    consensus: Consensus,
    is_leader: watch::Receiver<bool>,
    inbox: Inbox,
    capacity: Capacity,
    counters: Counters,
    join: Vec<Address>,
    birthmark: Birthmark,
    /// Set on admission.
    gate: watch::Sender<Option<Gate>>,
    /// Held while asking for admission, so that a process asks as one start.
    asking: Mutex<()>,
    /// Held by whoever is changing the seats or the pin, or expelling or moving a member.
    seating: Mutex<()>,
    /// Shared by requests under way. Shutdown takes it whole, to wait for them.
    requests: RwLock<()>,
}

impl Node {
    pub(super) fn stop(&self) -> &Stop {
        &self.peers.stop
    }

    pub(super) fn timing(&self) -> Timing {
        self.peers.timing
    }

    fn id(&self) -> u64 {
        self.peers.identity_check.owner.id
    }

    fn name(&self) -> &str {
        &self.peers.identity_check.owner.name
    }

    fn is_admitted(&self) -> bool {
        self.gate.borrow().is_some()
    }

    fn is_serving(&self) -> bool {
        self.is_admitted() && self.stop().reason().is_none()
    }

    fn check_running(&self) -> Result<(), Error> {
        match self.stop().reason() {
            Some(_) => Err(self.stopping()),
            None => Ok(()),
        }
    }

    fn stopping(&self) -> Error {
        ErrorKind::Unavailable.error(format!("{} is stopping. Ask another member.", self.name()))
    }

    /// Keeps shutdown waiting, for a moment, until the guard is dropped.
    fn begin_request(&self) -> Result<RwLockReadGuard<'_, ()>, Error> {
        self.check_running()?;
        self.requests.try_read().map_err(|_| self.stopping())
    }
}
