//! How the leader expels or moves a member without losing the quorum.
//!
//! Either ends the process that holds the member's seat, so the member loses its vote first. In the
//! other order it could exit while its vote was still needed, as in a cluster of two, and no leader
//! could ever be elected again.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::seating::Change;
use crate::core::command::{Command, Outcome};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::consensus::no_leader;
use crate::raft::node::Node;
use crate::raft::replica::entry::Applied;

impl Node {
    /// Commits `proposal`, which carries `command` and ends the process in the seat of `id`.
    pub(in crate::raft::node) async fn remove_voter(
        &self,
        id: u64,
        command: &Command,
        proposal: Bytes,
    ) -> Result<Applied, Error> {
        let _seating = self.seating.lock().await;
        self.consensus.flush().await?;
        // It is refused as of now. In the log it could be accepted, behind some later registration.
        let outcome = self.peers.registry.borrow().clone().apply(command);
        if let Outcome::Refused(refusal) = &outcome {
            tracing::info!(
                "the removal of {} from its seat is {refusal}",
                self.peers.name_of(id)
            );
            return Ok(Applied::Gate(outcome.encode().into()));
        }
        if self.consensus.view().seats.voters().contains(&id) {
            let fate = match command {
                Command::Expel(_) => "expelled",
                _ => "moved",
            };
            self.take_vote(id, fate).await?;
        }
        self.consensus.write(proposal).await
    }

    async fn take_vote(&self, id: u64, fate: &str) -> Result<(), Error> {
        let view = self.consensus.view();
        let mut staying = view.seats.voters();
        staying.remove(&id);
        // Heartbeats would still vouch for a member that died a moment ago.
        let mut reachable: BTreeSet<u64> = self
            .survey(&view.seats.addresses, &staying)
            .await
            .into_keys()
            .collect();
        if 2 * reachable.len() <= staying.len() {
            // There is a quorum with the leaver, so one stand-in makes one without it.
            let stand_in = self.fit_learners(&view).await.pop_first();
            let stand_in = stand_in.filter(|_| 2 * (reachable.len() + 1) > staying.len() + 1);
            let stand_in =
                stand_in.ok_or_else(|| self.would_lose_quorum(id, fate, &staying, &reachable))?;
            self.change_voters(&view, Change::Promote(stand_in))
                .await
                .map_err(|_| no_leader())?;
            reachable.insert(stand_in);
        }
        if id == self.id() {
            self.hand_over(&reachable).await;
            return Err(ErrorKind::Unavailable.error(format!(
                "the leader is handing over before it is {fate}. Try again."
            )));
        }
        let demotion = self
            .change_voters(&self.consensus.view(), Change::Demote(id))
            .await;
        demotion.map_err(|_| no_leader())
    }

    /// Passes the lead to whichever of `candidates` has the longest log, if there is one.
    pub(in crate::raft::node) async fn hand_over(&self, candidates: &BTreeSet<u64>) {
        let followers = self.consensus.view().followers.into_iter();
        let candidates = followers.filter(|(id, _)| candidates.contains(id));
        if let Some((successor, _)) = candidates.max_by_key(|(_, follower)| follower.matched) {
            tracing::info!("handing the lead to {}", self.peers.name_of(successor));
            self.consensus.hand_over(successor).await;
        }
    }

    fn would_lose_quorum(
        &self,
        id: u64,
        fate: &str,
        staying: &BTreeSet<u64>,
        reachable: &BTreeSet<u64>,
    ) -> Error {
        let mut silent: Vec<_> = staying
            .difference(reachable)
            .map(|id| self.peers.name_of(*id))
            .collect();
        silent.sort();
        let obstacle = if staying.is_empty() {
            "it is the only voter, and no learner is up to date and serving. Bring one back first"
                .to_owned()
        } else {
            format!(
                "only {} of the {} other voters can be reached, which is no quorum. First bring back or expel {}",
                reachable.len(),
                staying.len(),
                silent.join(" or ")
            )
        };
        let (kind, name) = (ErrorKind::WouldLoseQuorum, self.peers.name_of(id));
        kind.error(format!(
            "refused ({}): {name} cannot be {fate}, because {obstacle}.",
            kind.name()
        ))
    }
}
