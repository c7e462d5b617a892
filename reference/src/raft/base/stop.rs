//! The signal that ends a member, which any of its parts may give.

use tokio::sync::watch;

use crate::raft::base::error::Error;

#[derive(Clone, Debug, Default)]
pub(in crate::raft) struct Stop(watch::Sender<Option<Error>>);

impl Stop {
    /// The first reason stands, since later ones are usually its effects. Returns it.
    pub(in crate::raft) fn because(&self, reason: Error) -> Error {
        self.0.send_if_modified(|first| {
            let is_first = first.is_none();
            first.get_or_insert(reason);
            is_first
        });
        self.reason().expect("one was just set")
    }

    pub(in crate::raft) fn reason(&self) -> Option<Error> {
        self.0.borrow().clone()
    }

    pub(in crate::raft) async fn wait(&self) -> Error {
        // This holds a sender, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
        self.reason().expect("one was waited for")
    }

    /// Does `work`, unless the member stops first.
    pub(in crate::raft) async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            biased;
            reason = self.wait() => Err(reason),
            result = work => result,
        }
    }
}
