//! What an admitted process does for clients.
//!
//! Each request is confirmed through the leader, incarnation included. So a process that is cut
//! off, expelled or superseded answers none, even before it has heard.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::RwLockReadGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::Node;
use super::api::capacity::{Share, holding};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::{check_key, check_pairs};
use crate::raft::base::timing::RETRY_PAUSE;
use crate::raft::consensus::no_leader;
use crate::raft::replica::entry::{Action, Pairs};
use crate::raft::replica::row;

/// A client's request, under way.
pub(super) struct Service<'a> {
    node: &'a Node,
    deadline: Instant,
    _request: RwLockReadGuard<'a, ()>,
}

impl Service<'_> {
    /// Attempts again while the error `may_retry`. If any attempt may have had an effect, a
    /// transient failure says so.
    pub(super) async fn persist<T, F: Future<Output = Result<T, Error>>>(
        &self,
        may_retry: fn(&Error) -> bool,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        let mut undecided = None;
        loop {
            let error = match attempt().await {
                Err(error) if may_retry(&error) => error,
                result => return result,
            };
            if error.kind() == ErrorKind::Undecided {
                undecided = Some(error.clone());
            }
            sleep(RETRY_PAUSE).await;
            match self.node.check_running() {
                Ok(()) if Instant::now() < self.deadline => {}
                running => return Err(undecided.or(running.err()).unwrap_or(error)),
            }
        }
    }

    /// Waits until this replica holds every write that was acknowledged before now.
    pub(super) async fn catch_up(&self) -> Result<(), Error> {
        let node = self.node;
        let index = self.persist(Error::is_transient, || node.read_index());
        let index = timeout_at(self.deadline, index)
            .await
            .map_err(|_| no_leader())?;
        let index = index.map_err(|error| match error.kind() {
            ErrorKind::Undecided => no_leader(),
            _ => error,
        })?;
        let mut state = node.peers.state.clone();
        let applied = state.wait_for(|state| state.applied_index() >= Some(index));
        match timeout_at(self.deadline, applied).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(node.not_ready("is behind the leader")),
        }
    }
}

impl Node {
    async fn serve_until(&self, deadline: Instant) -> Result<Service<'_>, Error> {
        let mut gate = self.gate.subscribe();
        tokio::select! {
            biased;
            _ = self.stop().wait() => {}
            admitted = timeout_at(deadline, gate.wait_for(Option::is_some)) => if admitted.is_err() {
                return Err(self.not_ready("has not been admitted yet: it needs a quorum, and to catch up"));
            }
        }
        Ok(Service {
            node: self,
            deadline,
            _request: self.begin_request()?,
        })
    }

    pub(super) async fn serve(&self) -> Result<Service<'_>, Error> {
        self.serve_until(Instant::now() + self.timing().patience())
            .await
    }

    fn not_ready(&self, problem: &str) -> Error {
        ErrorKind::Unavailable.error(format!(
            "{} {problem}. Wait, or ask another member.",
            self.name()
        ))
    }

    pub(in crate::raft) async fn confirm(&self, patience: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + patience;
        self.serve_until(deadline).await?.catch_up().await
    }

    pub(in crate::raft) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Error> {
        check_key(key)?;
        let service = self.serve().await?;
        service.catch_up().await?;
        let Some(stored) = self.peers.store.row(key.to_owned()).await? else {
            return Ok(None);
        };
        match row::decode(&stored) {
            (Some(format), _) if format > self.peers.identity_check.binary.series() => {
                Err(ErrorKind::UnknownFormat.error(format!(
                    "the value is in the format of {format}, which is newer than this binary. Upgrade the binary."
                )))
            }
            (_, value) => Ok(Some(value.to_vec())),
        }
    }

    pub(in crate::raft) async fn put(
        self: &Arc<Self>,
        key: String,
        value: Vec<u8>,
    ) -> Result<(), Error> {
        let share = self
            .capacity
            .for_write(value.len(), self.timing().patience());
        self.put_holding(share.await?, vec![(key, value.into())])
            .await
    }

    /// A write that may have committed is never sent again: it could land after a later one.
    pub(super) async fn put_holding(
        self: &Arc<Self>,
        share: Share,
        pairs: Pairs,
    ) -> Result<(), Error> {
        check_pairs(&pairs)?;
        let node = self.clone();
        holding(share, async move {
            let service = node.serve().await?;
            let proposal = node.proposal(Action::Put(pairs));
            let had_no_effect = |error: &Error| error.kind() == ErrorKind::Unavailable;
            let put = || node.propose_once(proposal.clone());
            service.persist(had_no_effect, put).await.map(drop)
        })
        .await
    }
}
