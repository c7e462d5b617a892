//! An operator's commands. Each is tied to what it was meant for, so that it cannot land late: an
//! expel to a member's id, and a pin or an unpin to the pin's revision.

use super::Node;
use crate::core::command::{Command, Outcome};
use crate::core::refusal::Reason;
use crate::core::version::Version;
use crate::raft::base::error::{Error, ErrorKind, refused};
use crate::raft::base::limits::check_name;
use crate::raft::consensus::no_leader;
use crate::raft::http::{Holder, PinNow};

impl Node {
    async fn submit(&self, command: Command) -> Result<(), Error> {
        let attempt = || self.propose_command(&command);
        match self
            .serve()
            .await?
            .persist(Error::is_transient, attempt)
            .await?
        {
            Outcome::Changed | Outcome::Unchanged => Ok(()),
            Outcome::Refused(refusal) => Err(refusal.into()),
        }
    }

    pub(super) async fn pin_now(&self) -> Result<PinNow, Error> {
        self.serve().await?.catch_up().await?;
        let state = self.peers.state.borrow();
        Ok(PinNow {
            version: state.registry.pin().cloned(),
            revision: state.registry.pin_revision(),
        })
    }

    /// With no `revision`, it is meant for the pin as that is now.
    pub(in crate::raft) async fn pin(
        &self,
        to: Version,
        replace: bool,
        revision: Option<u64>,
    ) -> Result<(), Error> {
        let now = self.pin_now().await?;
        let command = match now.version {
            Some(from) if replace && from != to => Command::ReplacePin { from, to },
            _ => Command::Pin(to),
        };
        self.submit(Command::AtPinRevision(
            revision.unwrap_or(now.revision),
            command.into(),
        ))
        .await
    }

    pub(in crate::raft) async fn unpin(&self, revision: Option<u64>) -> Result<(), Error> {
        let revision = revision.unwrap_or(self.pin_now().await?.revision);
        self.submit(Command::AtPinRevision(revision, Command::Unpin.into()))
            .await
    }

    /// The member with this `name` and `id`, or with no id, whoever has or had the name.
    pub(super) async fn holder(&self, name: &str, id: Option<u64>) -> Result<Holder, Error> {
        check_name(name)?;
        self.serve().await?.catch_up().await?;
        let registry = self.peers.registry.borrow();
        let named = registry.records().filter(|it| it.identity.name == name);
        let meant = named.filter(|it| id.is_none_or(|id| id == it.identity.id));
        if let Some(record) = meant.min_by_key(|it| it.expelled) {
            let (id, expelled) = (record.identity.id, record.expelled);
            return Ok(Holder { id, expelled });
        }
        let mut names: Vec<_> = registry
            .retained()
            .map(|it| it.identity.name.as_str())
            .collect();
        names.sort_unstable();
        Err(refused(
            Reason::UnknownMember,
            format!(
                "no member{} is named {name:?}. The members are {}.",
                id.map(|id| format!(" with id {id}")).unwrap_or_default(),
                names.join(", ")
            ),
        ))
    }

    /// One that is expelled already needs nothing more, so an expel is safe to repeat.
    pub(in crate::raft) async fn expel(&self, name: &str, id: Option<u64>) -> Result<(), Error> {
        let Holder {
            id,
            expelled: false,
        } = self.holder(name, id).await?
        else {
            return Ok(());
        };
        let result = self.submit(Command::Expel(id)).await;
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

    /// Succeeds once `name` leads. Only the leader can bring that about.
    pub(super) async fn move_leader(&self, name: &str) -> Result<(), Error> {
        let Holder { id: heir, expelled } = self.holder(name, None).await?;
        if expelled {
            let why = format!("{name} was expelled. Name a voter.");
            return Err(refused(Reason::Expelled, why));
        }
        let view = self.consensus.view();
        let leader = view.leader.ok_or_else(no_leader)?;
        if leader == heir {
            return Ok(());
        }
        if !view.leads {
            return Err(ErrorKind::Unavailable.error(format!(
                "only the leader can hand over. Ask {}.",
                self.peers.name_of(leader)
            )));
        }
        let named = &view.heirs() & &[heir].into();
        // Heartbeats would still vouch for a member that died a moment ago.
        if self.survey(&view.seats.addresses, &named).await.is_empty() {
            return Err(ErrorKind::Unavailable.error(format!(
                "{name} is not a voter that is up and has caught up. Try again, or name another."
            )));
        }
        self.hand_over(&named).await;
        match self.consensus.view().leader == Some(heir) {
            true => Ok(()),
            false => Err(ErrorKind::Undecided.error(format!("{name} has not taken the lead yet."))),
        }
    }
}
