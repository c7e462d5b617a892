//! A migration's writes to the table.

use super::Node;
use crate::core::migration::Lease;
use crate::core::refusal::{Refusal, Refused};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::limits::check_pairs;
use crate::raft::replica::entry::{Action, Applied, Pairs};
use crate::runtime::migrations::Attempt;

impl Node {
    async fn propose_under(&self, lease: Lease, action: Action) -> Result<(), Error> {
        let (service, proposal) = (self.serve().await?, self.proposal(action));
        let had_no_effect = |error: &Error| error.kind() == ErrorKind::Unavailable;
        let propose = || self.propose_once(proposal.clone());
        match service.persist(had_no_effect, propose).await? {
            Applied::Deposed => Err(Refusal::from(Refused::Deposed(lease.series())).into()),
            _ => Ok(()),
        }
    }

    pub(in crate::raft) async fn put_under(&self, lease: Lease, pairs: Pairs) -> Result<(), Error> {
        check_pairs(&pairs)?;
        self.propose_under(lease, Action::PutUnder(lease, pairs))
            .await
    }

    /// Whatever was written after the migration began is in its format already. So one pass over the
    /// rows that this replica has by now leaves none behind.
    pub(in crate::raft) async fn rewrite_table(&self, attempt: &Attempt) -> Result<(), Error> {
        let (lease, store) = (attempt.lease(), &self.peers.store);
        store.flush().await?;
        let (mut last, mut done) = (None, 0);
        loop {
            let (rows, total) = store.formats_after(last).await?;
            let Some((last_key, _)) = rows.last() else {
                return Ok(());
            };
            (last, done) = (Some(last_key.clone()), done + rows.len() as u64);
            let old = rows.into_iter().filter(|it| it.1 < Some(lease.series()));
            let keys = Vec::from_iter(old.map(|it| it.0));
            if !keys.is_empty() {
                self.propose_under(lease, Action::Rewrite(lease, keys))
                    .await?;
                attempt.report(done, total);
            }
        }
    }

    /// How many of this replica's rows are in an older format than the cluster's.
    #[cfg(feature = "testing")]
    pub(in crate::raft) async fn rows_left_behind(&self) -> Result<usize, Error> {
        let (format, store) = (
            self.peers.registry.borrow().data_format(),
            &self.peers.store,
        );
        store.flush().await?;
        let (mut last, mut count) = (None, 0);
        loop {
            let (mut rows, _) = store.formats_after(last).await?;
            count += rows.iter().filter(|it| it.1 < format).count();
            last = rows.pop().map(|it| it.0);
            if last.is_none() {
                return Ok(count);
            }
        }
    }
}
