//! Runs a member's tasks until something stops it, and then winds it down in order.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::timeout;

use super::Node;
use super::api::server::serve;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::Listener;
use crate::raft::store::directory::Directory;
use crate::runtime::governor::govern;

pub(in crate::raft) struct Supervisor {
    pub(super) node: Arc<Node>,
    pub(super) listener: Box<dyn Listener>,
    pub(super) directory: Arc<Directory>,
    /// Whether this process made the directory.
    pub(super) is_new: bool,
    pub(super) is_leader: watch::Sender<bool>,
    pub(super) log_bytes_kept: u64,
}

impl Supervisor {
    /// Returns once the port and the directory are free again.
    pub(in crate::raft) async fn run(self) {
        let node = &self.node;
        // Other members are answered until the very end, since a hand-over needs that.
        let life = async {
            let reason = work(node, self.is_leader, self.log_bytes_kept).await;
            node.stop().because(reason);
            wind_down(node).await;
        };
        serve(self.listener, node.clone(), life).await;
        node.peers.store.close().await;

        // The id of a refused joiner is known to nobody, and would only stand in the way.
        let was_refused = node.stop().wait().await.kind() == ErrorKind::Refused;
        if self.is_new
            && was_refused
            && !node.is_admitted()
            && let Err(error) = self.directory.erase()
        {
            tracing::warn!(%error, "cannot empty {}", self.directory.path().display());
        }
    }
}

async fn work(node: &Node, is_leader: watch::Sender<bool>, log_bytes_kept: u64) -> Error {
    let lead = async {
        tokio::join!(govern(node), node.keep_reconciling_voters());
    };
    tokio::select! {
        biased;
        reason = node.stop().wait() => reason,
        Err(reason) = node.watch_consensus(is_leader) => reason,
        Err(reason) = node.watch_registry() => reason,
        Err(reason) = node.watch_for_silence() => reason,
        Err(reason) = node.tidy_store(log_bytes_kept) => reason,
        never = node.watch_disk() => match never {},
        never = node.watch_certificate() => match never {},
        () = lead => node.stop().wait().await,
    }
}

async fn wind_down(node: &Node) {
    let _no_requests = timeout(node.timing().quick(), node.requests.write()).await;
    node.hand_over_to_any().await;
    node.consensus.shut_down().await;
    // A store that has failed has said so already.
    let _ = node.save_witnessed().await;
}
