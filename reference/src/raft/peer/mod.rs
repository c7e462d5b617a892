//! This member's dealings with the others: who may speak, and what each has been seen to hold.

pub(super) mod identity_check;
pub(super) mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::Instant;

use self::identity_check::IdentityCheck;
use self::wire::{Message, Recipient, Report, Request, Sender};
use super::error::{Error, ErrorKind};
use super::http::transport::Transport;
use super::state::{State, is_dismissed, is_expelled};
use super::stop::Stop;
use super::store::Store;
use crate::core::registry::Registry;

/// A side with a quorum has found a leader by then.
const LONGEST_ELECTION: Duration = Duration::from_secs(6);

pub(super) struct Peers {
    pub(super) identity_check: IdentityCheck,
    pub(super) transport: Transport,
    pub(super) registry: watch::Receiver<Registry>,
    pub(super) state: watch::Receiver<State>,
    pub(super) store: Store,
    pub(super) stop: Stop,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// The highest log index that each member has been seen to hold.
    pub(super) witnessed: BTreeMap<u64, u64>,
    /// From the latest seats. openraft keeps a link open when its member moves, so each call looks here.
    pub(super) addresses: BTreeMap<u64, String>,
    pub(super) heard_from_leader: Option<Instant>,
    pub(super) sent_snapshot_chunk: Option<Instant>,
    /// Set while the cluster has this member at another address. A process there may still be
    /// accepting entries in its name, which this one would vote without.
    pub(super) abstains: bool,
    /// The run of each member's process whose history agrees. No other is sent a request.
    pub(super) met: BTreeMap<u64, u64>,
    /// Since when it has had no leader.
    pub(super) adrift_since: Option<Instant>,
    /// Those whose last call failed, so that only changes are logged.
    pub(super) silent: BTreeSet<u64>,
}

pub(super) fn is_within(moment: Option<Instant>, period: Duration) -> bool {
    moment.is_some_and(|moment| moment.elapsed() < period)
}

impl Peers {
    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn witness(&self, id: u64, index: u64) {
        let mut notes = self.notes();
        let held = notes.witnessed.entry(id).or_default();
        *held = index.max(*held);
    }

    pub(super) fn held_by(&self, id: u64) -> u64 {
        self.notes().witnessed.get(&id).copied().unwrap_or(0)
    }

    pub(super) fn name_of(&self, id: u64) -> String {
        match self.registry.borrow().record(id) {
            Some(record) => record.identity.name.clone(),
            None => format!("member {id}"),
        }
    }

    pub(super) fn check_may_vote(&self) -> Result<(), Error> {
        if self.notes().abstains {
            return Err(
                ErrorKind::Unavailable.error("it does not vote until its new address is recorded.")
            );
        }
        Ok(())
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        id: u64,
        address: &str,
        request: Request,
        limit: Duration,
    ) -> Result<T, Error> {
        let known_run = self.notes().met.get(&id).copied();
        if let Some(run) = known_run {
            match self
                .call_run(id, run, address, request.clone(), limit)
                .await
            {
                // It had no effect, and another process may be there now.
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    self.notes().met.remove(&id)
                }
                answer => return answer,
            };
        }
        let run = self.greet(address).await?.run;
        self.call_run(id, run, address, request, limit).await
    }

    async fn call_run<T: DeserializeOwned>(
        &self,
        id: u64,
        run: u64,
        address: &str,
        request: Request,
        limit: Duration,
    ) -> Result<T, Error> {
        let recipient = Recipient {
            id,
            run,
            incarnation: self
                .registry
                .borrow()
                .record(id)
                .map_or(0, |it| it.incarnation),
            held: self.held_by(id),
        };
        let message = Message::Request(self.identity_check.sender(), recipient, request.into());
        wire::send(&self.transport, address, &message, limit).await
    }

    /// Logs when calls to a member begin to fail, and when they work again.
    pub(super) fn note_contact<T>(&self, id: u64, result: &Result<T, Error>) {
        let has_changed = match result {
            Ok(_) => self.notes().silent.remove(&id),
            Err(_) => self.notes().silent.insert(id),
        };
        match result {
            Ok(_) if has_changed => tracing::info!("{} answers again", self.name_of(id)),
            Err(error) if has_changed => {
                tracing::warn!("lost touch with {}: {error}", self.name_of(id))
            }
            _ => {}
        }
    }

    /// Asks whoever is at `address` about itself, and stops this process if it has been dismissed.
    /// It has no effect on the other member, so it only fails as unavailable.
    pub(super) async fn greet(&self, address: &str) -> Result<Report, Error> {
        let unavailable = |cause: &dyn std::fmt::Display| ErrorKind::Unavailable.error(cause);
        let report =
            wire::hello(&self.transport, address, Some(self.identity_check.sender())).await;
        let report = report.map_err(|error| unavailable(&error))?;
        if report.cluster != self.identity_check.owner.cluster {
            return Err(unavailable(
                &"the address is now that of a member of another cluster.",
            ));
        }
        // This goes first, since another history's word on this member counts for nothing.
        let agreement = self
            .identity_check
            .check_history(&self.state.borrow(), address, &report);
        if let Err(error) = agreement {
            self.notes().met.remove(&report.id);
            // The side that is serving goes on, and has nothing to do with the other.
            let has_lost = self
                .notes()
                .adrift_since
                .is_some_and(|it| it.elapsed() > LONGEST_ELECTION);
            if has_lost
                && report.leader.is_some()
                && !is_expelled(&self.registry.borrow(), report.id)
            {
                self.stop.because(error.clone());
            }
            return Err(unavailable(&error));
        }
        if let Err(error) = self
            .identity_check
            .check_report(&report, self.store.high_water())
        {
            return Err(unavailable(&self.stop.because(error)));
        }
        self.notes().met.insert(report.id, report.run);
        Ok(report)
    }

    /// Lets a request through only between current processes of two members of this cluster.
    pub(super) fn screen(&self, sender: Sender, recipient: Recipient) -> Result<(), Error> {
        let (me, name) = (
            self.identity_check.sender(),
            &self.identity_check.owner.name,
        );
        let problem = if sender.cluster != me.cluster {
            format!("the address is now that of {name}, a member of another cluster.")
        } else if recipient.id != me.process.id {
            format!("the address is now that of another member, named {name}.")
        } else if recipient.run != self.identity_check.run {
            format!("{name} has started again.")
        } else if let Err(error) = self
            .identity_check
            .check_recipient(recipient, self.store.high_water())
        {
            format!("{name} is stopping: {}", self.stop.because(error))
        } else if recipient.incarnation > me.process.starts {
            format!("a later start of {name} has replaced the one at that address.")
        } else {
            return self.screen_sender(sender);
        };
        Err(ErrorKind::Unavailable.error(problem))
    }

    pub(super) fn screen_sender(&self, sender: Sender) -> Result<(), Error> {
        if is_dismissed(&self.registry.borrow(), sender.process) {
            return Err(dismissed());
        }
        Ok(())
    }
}

/// The process learns the particulars from its next greeting, and stops.
pub(super) fn dismissed() -> Error {
    ErrorKind::Unavailable
        .error("this member has been expelled, or replaced by a later start. Ask another.")
}
