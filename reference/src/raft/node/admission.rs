//! Takes a process through the gate, with the same code as on any other log.

use std::io;
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::Node;
use crate::core::command::{Command, Founding};
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::timing::RETRY_PAUSE;
use crate::raft::peer::probation::Probation;
use crate::raft::peer::wire::Request;
use crate::runtime::error::Error as GateError;
use crate::runtime::gate::Gate;
use crate::runtime::start_counter::StartCounter;
use crate::runtime::submit::submit;

const REMINDER_PERIOD: Duration = Duration::from_secs(5);

impl StartCounter for Node {
    async fn count_start(&self) -> io::Result<u64> {
        let starts = self.peers.store.count_start().await;
        let starts = starts.map_err(io::Error::other)?;
        self.peers.identity_check.set_starts(starts);
        Ok(starts)
    }

    /// No start is counted until the leader has vouched for the directory.
    async fn uncount_start(&self, _: u64) -> io::Result<()> {
        Ok(())
    }
}

impl Node {
    /// A failure stops the member, which has no other way to be of use.
    pub(in crate::raft) async fn admit(&self) -> Result<Gate, Error> {
        let _asking = self.asking.lock().await;
        let admission = async {
            if let Some(gate) = self.gate.borrow().clone() {
                return Ok(gate);
            }
            let gate = tokio::select! {
                biased;
                gate = self.register() => gate?,
                never = self.remind() => match never {},
            };
            self.gate.send_replace(Some(gate.clone()));
            Ok(gate)
        };
        let admission = self.stop().unless_stopped(admission).await;
        admission.map_err(|error| self.stop().because(error))
    }

    async fn register(&self) -> Result<Gate, Error> {
        let identity_check = &self.peers.identity_check;
        let (identity, binary) = (identity_check.identity(), identity_check.binary.clone());
        let explain = |error| match error {
            GateError::Refused(refusal) => refusal.into(),
            other => ErrorKind::Failed.error(other),
        };
        let is_founded = self.peers.registry.borrow().cluster_version().is_some();
        if identity_check.owner.founder && !is_founded {
            self.consensus.found(self.address.to_string()).await?;
            let founding = Founding::new(identity.clone(), binary.clone());
            submit(&self, Command::Bootstrap(founding))
                .await
                .map_err(explain)?;
        }
        // The leader answers only a process whose count of starts is not behind the registry's.
        while self.read_index().await.is_err() {
            self.ask_every_voter().await;
            sleep(RETRY_PAUSE).await;
        }
        self.advance_probation(Probation::Following);
        while self.certify().await.is_err() {
            sleep(RETRY_PAUSE).await;
        }
        #[cfg(feature = "testing")]
        crate::raft::planted::screen(&self.peers.registry.borrow(), &identity, &binary)?;
        let gate = Gate::start(&self, self, identity, binary)
            .await
            .map_err(explain)?;
        // It has applied its own start, and so all that was acknowledged before.
        if self.peers.notes().probation != Probation::None {
            self.peers.store.set_birthmark(self.birthmark).await?;
            self.peers.notes().probation = Probation::None;
        }
        Ok(gate)
    }

    fn advance_probation(&self, to: Probation) {
        let probation = &mut self.peers.notes().probation;
        if *probation == Probation::Unproven {
            *probation = to;
        }
    }

    /// A copy takes part once every voter has answered, and none has found it to be older.
    async fn ask_every_voter(&self) {
        if self.peers.notes().probation != Probation::Unproven {
            return;
        }
        let (seats, patience) = (self.consensus.view().seats, self.timing().quick());
        let ask = |id: u64| {
            let address = seats.addresses.get(&id).map_or("", String::as_str);
            self.peers.call(id, address, Request::LogEnd, patience)
        };
        let others = seats.voters().into_iter().filter(|&it| it != self.id());
        // Until consensus has started, it knows of no voter.
        if let Ok(ends) = try_join_all(others.map(ask)).await
            && !seats.voters().is_empty()
        {
            let furthest = ends.into_iter().max();
            self.advance_probation(Probation::AllMet(furthest.flatten()));
        }
    }

    async fn remind(&self) -> std::convert::Infallible {
        loop {
            sleep(REMINDER_PERIOD).await;
            let (me, seats) = (self.id(), self.consensus.view().seats);
            let recorded = seats
                .addresses
                .get(&me)
                .filter(|it| *it != self.address.as_str());
            let has_asked = self.peers.identity_check.is_vouched_for();
            let is_unproven = self.peers.notes().probation == Probation::Unproven;
            match recorded {
                _ if is_unproven => tracing::warn!(
                    "not admitted yet: its directory is a copy, and so helps to make no quorum. Start every voter, or enough to make a quorum without it. If they are lost, use `skewgate backup --data-dir` and `skewgate restore`"
                ),
                _ if has_asked => tracing::warn!(
                    "not admitted yet: waiting for the leader to bring this member up to date at {}",
                    self.address
                ),
                Some(recorded) => tracing::warn!(
                    "not admitted yet: this member was at {recorded}. The others must make a quorum without it to record the move; otherwise start it there"
                ),
                None => tracing::warn!("not admitted yet: waiting for a leader with a quorum"),
            }
        }
    }
}
