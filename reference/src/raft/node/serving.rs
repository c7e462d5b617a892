//! What an admitted process does for clients.
//!
//! Each request is confirmed through the leader, incarnation included. So a process that is cut
//! off, expelled or superseded answers none, even before it has heard.

use std::time::Duration;

use tokio::sync::RwLockReadGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::Node;
use crate::core::command::{Command, Outcome};
use crate::core::refusal::Reason;
use crate::raft::consensus::no_leader;
use crate::raft::entry::{Action, Pairs};
use crate::raft::error::{Error, ErrorKind};
use crate::raft::limits::{PATIENCE, RETRY_PAUSE, check_key, check_name, check_pairs};

/// A client's request, under way.
struct Service<'a> {
    node: &'a Node,
    deadline: Instant,
    _request: RwLockReadGuard<'a, ()>,
}

impl Service<'_> {
    /// Attempts again while the error `may_retry`. If any attempt may have had an effect, a
    /// transient failure says so.
    async fn persist<T, F: Future<Output = Result<T, Error>>>(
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
    async fn catch_up(&self) -> Result<(), Error> {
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

    async fn submit(&self, command: Command) -> Result<(), Error> {
        let outcome = self.persist(Error::is_transient, || self.node.propose_command(&command));
        match outcome.await? {
            Outcome::Changed | Outcome::Unchanged => Ok(()),
            Outcome::Refused(refusal) => Err(refusal.into()),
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

    async fn serve(&self) -> Result<Service<'_>, Error> {
        self.serve_until(Instant::now() + PATIENCE).await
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
        self.peers.store.value(key.to_owned()).await
    }

    /// A write that may have committed is never sent again: it could land after a later one.
    pub(in crate::raft) async fn put(&self, pairs: Pairs) -> Result<(), Error> {
        check_pairs(&pairs)?;
        let service = self.serve().await?;
        let had_no_effect = |error: &Error| error.kind() == ErrorKind::Unavailable;
        let put = || self.propose_action(Action::Put(pairs.clone()));
        service.persist(had_no_effect, put).await.map(drop)
    }

    pub(in crate::raft) async fn operate(&self, command: Command) -> Result<(), Error> {
        self.serve().await?.submit(command).await
    }

    pub(in crate::raft) async fn expel(&self, name: &str) -> Result<(), Error> {
        check_name(name)?;
        let service = self.serve().await?;
        service.catch_up().await?;
        let Some(id) = self.retained_id(name)? else {
            return Ok(());
        };
        let result = service.submit(Command::Expel(id)).await;
        // A member that expels itself may hear of it before it gets its answer.
        let stopped_for = self
            .stop()
            .reason()
            .and_then(|it| Some(it.refusal()?.reason()));
        match stopped_for {
            Some(Reason::Expelled) if id == self.id() => Ok(()),
            _ => result,
        }
    }

    /// `None` if `name` is expelled already, so that an expel is safe to repeat.
    fn retained_id(&self, name: &str) -> Result<Option<u64>, Error> {
        let registry = self.peers.registry.borrow();
        let named = || registry.records().filter(|it| it.identity.name == name);
        if named().next().is_none() {
            let mut names: Vec<_> = registry
                .retained()
                .map(|it| it.identity.name.as_str())
                .collect();
            names.sort_unstable();
            return Err(ErrorKind::Refused.error(format!(
                "refused ({}): no member is named {name:?}. The members are {}.",
                Reason::UnknownMember,
                names.join(", ")
            )));
        }
        Ok(named().find(|it| !it.expelled).map(|it| it.identity.id))
    }
}
