//! This member's dealings with the others: who may speak, and what each has been seen to hold.

mod ahead;
pub(super) mod identity_check;
pub(super) mod probation;
pub(super) mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::Instant;

use self::ahead::Ahead;
use self::identity_check::IdentityCheck;
use self::probation::Probation;
use self::wire::{Append, Message, Recipient, Report, Request, Sender};
use crate::core::registry::Registry;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::stop::Stop;
use crate::raft::base::timing::Timing;
use crate::raft::http::transport::Transport;
use crate::raft::replica::entry::Position;
use crate::raft::replica::history::{Comparison, landmark_of};
use crate::raft::replica::state::{State, is_dismissed, is_expelled};
use crate::raft::report::event::name_in;
use crate::raft::store::Store;

pub(super) struct Peers {
    pub(super) identity_check: IdentityCheck,
    pub(super) transport: Transport,
    pub(super) registry: watch::Receiver<Registry>,
    pub(super) state: watch::Receiver<State>,
    pub(super) store: Store,
    pub(super) stop: Stop,
    pub(super) timing: Timing,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// The highest log index that each member has been seen to hold.
    pub(super) witnessed: BTreeMap<u64, u64>,
    /// From the latest seats. openraft keeps a link open when its member moves, so each call looks here.
    pub(super) addresses: BTreeMap<u64, String>,
    pub(super) heard_from_leader: Option<Instant>,
    pub(super) warned_of_handshake: Option<Instant>,
    pub(super) sent_snapshot_chunk: Option<Instant>,
    /// Set while the cluster has this member at another address. A process there may still be
    /// accepting entries in its name, which this one would vote without.
    pub(super) abstains: bool,
    pub(super) probation: Probation,
    /// The run of each member's process whose history agrees. No other is sent a request.
    pub(super) met: BTreeMap<u64, u64>,
    pub(super) ahead: Ahead,
    /// Those to whom entries could not be sent at the last try, though heartbeats may get through.
    pub(super) unreplicated: BTreeSet<u64>,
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
        name_in(&self.registry.borrow(), id)
    }

    /// Gives up once the member has shown no sign of life for `silence`.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        id: u64,
        address: &str,
        request: Request,
        silence: Duration,
    ) -> Result<T, Error> {
        let known = self.notes().met.get(&id).copied();
        let met = match known {
            Some(run) => run,
            None => self.greet(address).await?.run,
        };
        let answer = self
            .call_met(id, met, address, request.clone(), silence)
            .await;
        let error = match answer {
            // It had no effect, and another process may be there now.
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Unavailable | ErrorKind::UnknownFormat
                ) =>
            {
                error
            }
            // The handshake failed, which says nothing about the client that this may be for.
            Err(error) if error.kind() == ErrorKind::Unauthorised => {
                return Err(ErrorKind::Unavailable.error(error));
            }
            answer => return answer,
        };
        match self.greet(address).await?.run {
            now if now == met => Err(error),
            now => self.call_met(id, now, address, request, silence).await,
        }
    }

    async fn call_met<T: DeserializeOwned>(
        &self,
        id: u64,
        run: u64,
        address: &str,
        request: Request,
        silence: Duration,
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
        let sender = self.identity_check.sender();
        let message = Message::Request(sender, recipient, request.into()).encode();
        wire::send(&self.transport, address, message, silence).await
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
        let asked_at = self.state.borrow().applied_index();
        let sender = Some(self.identity_check.sender());
        let report = wire::hello(
            &self.transport,
            address,
            sender,
            asked_at.unwrap_or(u64::MAX),
        )
        .await;
        let report = report.map_err(|error| unavailable(&error))?;
        if report.cluster != self.identity_check.owner.cluster {
            return Err(unavailable(
                &"the address is now that of a member of another cluster.",
            ));
        }
        // This goes first, since another history's word on this member counts for nothing.
        let is_met = self
            .notes()
            .met
            .get(&report.id)
            .is_some_and(|&it| it == report.run);
        let comparison = {
            let state = self.state.borrow();
            let both_applied = state.applied_index().unwrap_or(0).min(report.applied_index);
            match state.history.compare(&report.history, both_applied) {
                // One of the two began with nothing, and is being sent the other's log.
                Comparison::Unknowable if is_met || asked_at.is_none() => Comparison::Same,
                comparison => comparison,
            }
        };
        if let Err(error) = self.identity_check.check_history(comparison, address) {
            self.notes().met.remove(&report.id);
            // The side that is serving goes on, and has nothing to do with the other.
            let has_lost = self
                .notes()
                .adrift_since
                .is_some_and(|it| it.elapsed() > self.timing.longest_election());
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

    /// A leader may have met this member before their histories parted. Raft would undo what has been
    /// applied here, or take other entries for it.
    pub(super) fn screen_append(&self, append: &Append) -> Result<(), Error> {
        let state = self.state.borrow();
        let is_applied = |it: &Position| Some(it.index) <= state.applied_index();
        let entries = append
            .entries
            .iter()
            .take_while(|it| is_applied(&it.position));
        let entries = entries
            .map(landmark_of)
            .map(|(position, nonce)| (position, Some(nonce)));
        let mut known = append
            .previous
            .filter(is_applied)
            .map(|it| (it, None))
            .into_iter()
            .chain(entries);
        // A deposed leader's entries may differ, and Raft tells it so.
        let is_deposed = state
            .applied
            .is_some_and(|it| (it.term, it.leader) > (append.from.term, append.from.candidate));
        if !is_deposed && known.any(|(position, nonce)| state.history.rules_out(position, nonce)) {
            return Err(ErrorKind::Unavailable.error("it has applied other entries than these."));
        }
        Ok(())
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
