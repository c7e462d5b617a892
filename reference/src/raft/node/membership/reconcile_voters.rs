//! The leader's task that keeps the seats in step with the registry.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::seating::{Change, Situation};
use crate::raft::base::error::Error;
use crate::raft::consensus::View;
use crate::raft::node::Node;

/// Consensus changes at every write, which is more often than this needs to look.
const PAUSE: Duration = Duration::from_millis(20);

impl Node {
    pub(in crate::raft::node) async fn keep_reconciling_voters(&self) {
        let mut changes = self.consensus.changes();
        let mut term_began = (0, Instant::now());
        loop {
            let view = self.consensus.view();
            if !view.leads || view.term != term_began.0 {
                term_began = (view.term, Instant::now());
            }
            if view.leads
                && let Err(error) = self.reconcile_voters(term_began.1.elapsed()).await
            {
                tracing::debug!(%error, "the seats did not change");
            }
            sleep(PAUSE).await;
            // Silence changes nothing that could wake this.
            let _ = timeout(self.timing().quick(), changes.next()).await;
        }
    }

    async fn reconcile_voters(&self, time_led: Duration) -> Result<(), Error> {
        let next_change = |view: &View, fit: &BTreeSet<u64>| {
            let silences = view
                .followers
                .iter()
                .map(|(id, it)| (*id, it.silence.unwrap_or(time_led)));
            let situation = Situation {
                seats: view.seats.clone(),
                wanted: self.peers.state.borrow().addresses.clone(),
                silences: silences.collect(),
                longest_silence: self.timing().longest_silence(),
                fit: fit.clone(),
            };
            situation.next_change()
        };
        let view = self.consensus.view();
        let fit = match next_change(&view, &view.ready_learners()) {
            None => return Ok(()),
            Some(Change::Promote(_) | Change::Demote(_)) => self.fit_learners(&view).await,
            Some(_) => BTreeSet::new(),
        };
        if next_change(&view, &fit).is_none() {
            return Ok(());
        }
        // An expel that is still in the log must be seen, or its member could be given a vote.
        let _seating = self.seating.lock().await;
        self.consensus.flush().await?;
        let view = self.consensus.view();
        match next_change(&view, &(&fit & &view.ready_learners())) {
            Some(change) => self.change_voters(&view, change).await,
            None => Ok(()),
        }
    }

    /// A learner must be serving too. One that is about to be refused would take its vote away.
    pub(in crate::raft::node) async fn fit_learners(&self, view: &View) -> BTreeSet<u64> {
        let reports = self
            .survey(&view.seats.addresses, &view.ready_learners())
            .await;
        reports
            .into_values()
            .filter(|it| it.serving)
            .map(|it| it.id)
            .collect()
    }

    pub(in crate::raft::node) async fn change_voters(
        &self,
        view: &View,
        change: Change,
    ) -> Result<(), Error> {
        // A member that moves may lack what its old process accepted last, until it has caught up.
        // Any other whose log goes back has lost entries that it promised to keep.
        match change {
            Change::Move(id, _) => self.consensus.allow_reversion(id, true).await?,
            Change::Promote(id) => self.consensus.allow_reversion(id, false).await?,
            Change::Add(..) | Change::Remove(_) | Change::Demote(_) => {}
        }
        match &change {
            Change::Move(id, address) => self.consensus.readdress(*id, address.clone()).await?,
            _ => {
                self.consensus
                    .change_voters(view.seats_position, change.applied_to(view.seats.clone()))
                    .await?
            }
        }
        let (id, news) = match change {
            Change::Add(id, address) => (id, format!("is a learner at {address}")),
            Change::Move(id, address) => (id, format!("has moved to {address}")),
            Change::Remove(id) => (id, "has left".to_owned()),
            Change::Promote(id) => (id, "is a voter".to_owned()),
            Change::Demote(id) => (id, "is no longer a voter".to_owned()),
        };
        tracing::info!("{} {news}", self.peers.name_of(id));
        Ok(())
    }
}
