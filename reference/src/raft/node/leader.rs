//! Gets a proposal or a read to the leader, wherever that is, and does them there.

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;

use super::Node;
use crate::core::command::{Command, Outcome};
use crate::core::registry::Registry;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format;
use crate::raft::base::limits::{SMALL_BYTES, check_pairs};
use crate::raft::consensus::{View, no_leader};
use crate::raft::peer::wire::{Request, Sender};
use crate::raft::peer::{dismissed, is_within};
use crate::raft::replica::entry::{Action, Applied, Proposal};
use crate::runtime::log::{Log, LogError};

enum Leader {
    Here,
    At(u64, String),
}

impl Node {
    pub(super) fn proposal(&self, action: Action) -> Bytes {
        let by = self.peers.identity_check.process();
        format::encode(&Proposal { by, action })
    }

    /// If it fails as unavailable, it had no effect.
    pub(super) async fn propose_once(&self, proposal: Bytes) -> Result<Applied, Error> {
        let applied = match self.find_leader().await? {
            Leader::Here => self.lead_proposal(proposal).await?,
            Leader::At(id, address) => {
                let request = Request::Propose(proposal);
                self.peers
                    .call(id, &address, request, self.timing().slow())
                    .await?
            }
        };
        match applied {
            Applied::Fenced => Err(dismissed()),
            applied => Ok(applied),
        }
    }

    pub(super) async fn propose_command(&self, command: &Command) -> Result<Outcome, Error> {
        let (command, address) = (command.encode().into(), self.address.to_string());
        let proposal = self.proposal(Action::Gate { command, address });
        let outcome = match self.propose_once(proposal).await? {
            Applied::Gate(outcome) => outcome,
            Applied::Done | Applied::Fenced | Applied::Deposed => Bytes::new(),
        };
        Outcome::decode(&outcome).map_err(|error| format::from_core("the leader's answer", error))
    }

    /// An index that covers every acknowledged write, from a leader that knows this process to be
    /// its member's latest.
    pub(super) async fn read_index(&self) -> Result<u64, Error> {
        match self.find_leader().await? {
            Leader::Here => self.lead_read(self.peers.identity_check.sender()).await,
            Leader::At(id, address) => {
                self.peers
                    .call(id, &address, Request::ReadIndex, self.timing().quick())
                    .await
            }
        }
    }

    /// A proposal is read before it is appended, since one that nobody knows would stop everyone.
    pub(super) async fn lead_proposal(&self, proposal: Bytes) -> Result<Applied, Error> {
        let what = "the proposal";
        match format::decode::<Proposal>(what, &proposal)?.action {
            Action::Put(_) | Action::PutUnder(..) | Action::Rewrite(..)
                if self.peers.store.is_full() =>
            {
                return Err(ErrorKind::Unavailable.error("the leader's disk is behind. Try again."));
            }
            Action::Put(pairs) | Action::PutUnder(_, pairs) => check_pairs(&pairs)?,
            Action::Rewrite(..) | Action::Certify(_) => {}
            Action::Gate { command, address } => {
                let command =
                    Command::decode(&command).map_err(|error| format::from_core(what, error))?;
                if let Some(id) = self.voter_removed_by(&command, &address) {
                    return self.remove_voter(id, &command, proposal).await;
                }
            }
        }
        if proposal.len() > SMALL_BYTES {
            self.send_ahead_to_quorum(&proposal).await;
        }
        self.consensus.write(proposal).await
    }

    /// Returns once a quorum has `proposal`, or cannot be given it this way.
    async fn send_ahead_to_quorum(&self, proposal: &Bytes) {
        let view = self.consensus.view();
        let voters = view.seats.voters();
        let followers = view
            .followers
            .keys()
            .filter(|id| view.leads && voters.contains(id));
        let send = |id: &u64| {
            let address = view.seats.addresses.get(id)?.clone();
            self.peers.send_ahead(*id, address, proposal.clone())
        };
        let arrivals: FuturesUnordered<_> = followers.filter_map(send).collect();
        let arrived = arrivals.filter(|has_arrived| std::future::ready(*has_arrived));
        arrived.take(voters.len() / 2).count().await;
    }

    /// The member that `command` expels, or registers at a new address.
    fn voter_removed_by(&self, command: &Command, address: &str) -> Option<u64> {
        match command {
            Command::Expel(id) => Some(*id),
            Command::Register(request) => {
                let id = request.identity.id;
                let seat = self.consensus.view().seats.addresses.remove(&id)?;
                let is_own = id == self.id() && address == self.address.as_str();
                (seat != address && !is_own).then_some(id)
            }
            _ => None,
        }
    }

    pub(super) async fn lead_read(&self, reader: Sender) -> Result<u64, Error> {
        let index = self.consensus.read_index().await?;
        self.peers.screen_sender(reader)?;
        Ok(index)
    }

    /// The leader, if this member is it or has lately heard from it.
    pub(super) fn current_leader(&self, view: &View) -> Option<(u64, String)> {
        let has_heard = is_within(self.peers.notes().heard_from_leader, self.timing().lease());
        let is_current = if view.leads {
            view.has_lease
        } else {
            has_heard
        };
        view.leader_and_address().filter(|_| is_current)
    }

    async fn find_leader(&self) -> Result<Leader, Error> {
        if self.consensus.leads() {
            return Ok(Leader::Here);
        }
        let leader = match self.current_leader(&self.consensus.view()) {
            // No leader calls a member that is new or has moved.
            None if !self.is_admitted() => self.ask_around().await,
            leader => leader,
        };
        let (id, address) = leader.ok_or_else(no_leader)?;
        Ok(Leader::At(id, address))
    }

    /// Greets every known member until one names a leader.
    pub(super) async fn ask_around(&self) -> Option<(u64, String)> {
        let mut addresses: Vec<String> = self
            .consensus
            .view()
            .seats
            .addresses
            .into_values()
            .collect();
        addresses.extend(self.join.iter().map(ToString::to_string));
        addresses.sort();
        addresses.dedup();
        addresses.retain(|address| address != self.address.as_str());
        let mut greetings: FuturesUnordered<_> =
            addresses.iter().map(|it| self.peers.greet(it)).collect();
        while let Some(report) = greetings.next().await {
            if let Some(leader) = report.ok().and_then(|report| report.leader) {
                return Some(leader);
            }
        }
        None
    }

    /// Puts anything at all in the log, as a later release might.
    #[cfg(feature = "testing")]
    pub(in crate::raft) async fn append_unchecked(&self, command: Bytes) -> Result<(), Error> {
        let address = self.address.to_string();
        let proposal = self.proposal(Action::Gate { command, address });
        self.consensus.write(proposal).await.map(drop)
    }
}

impl Log for &Node {
    async fn propose(&self, command: Command) -> Result<Outcome, LogError> {
        let attempt = self.propose_command(&command);
        let outcome = self.stop().unless_stopped(attempt).await;
        outcome.map_err(|error| match error.kind() {
            _ if self.stop().reason().is_some() => LogError::Closed,
            ErrorKind::Unavailable => LogError::NotAppended,
            ErrorKind::Undecided => LogError::Unknown,
            _ => {
                // The caller tries again, and sees no more of this than its kind.
                tracing::warn!("{error}");
                LogError::Unknown
            }
        })
    }

    fn registry(&self) -> watch::Receiver<Registry> {
        self.peers.registry.clone()
    }

    fn is_leader(&self) -> watch::Receiver<bool> {
        self.is_leader.clone()
    }
}
