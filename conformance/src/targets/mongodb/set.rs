//! What an operator does to a replica set between the suite's requests: finds or moves its
//! primary, changes its members, and waits for them to catch up.

use mongodb::bson::{Bson, Document, doc};

use super::ReplicaSet;
use super::member::{Member, Role};
use crate::target::TargetError;
use crate::targets::server::until;

impl ReplicaSet<'_> {
    /// The places of those that belong, are up, and are not too old for the others to talk to.
    pub(super) fn in_touch(&mut self) -> Vec<usize> {
        let (version, members) = (self.version, self.members.iter_mut().enumerate());
        let is_in_touch = |it: &mut Member| !it.is_expelled && it.is_alive() && it.major >= version;
        members
            .filter_map(|(place, it)| is_in_touch(it).then_some(place))
            .collect()
    }

    pub(super) fn primary(&mut self) -> Result<&mut Member, TargetError> {
        self.primary_among(|_| true)
    }

    /// Has one that `may_lead` stand for election, unless one is primary already.
    pub(super) fn primary_among(
        &mut self,
        may_lead: impl Fn(&Member) -> bool,
    ) -> Result<&mut Member, TargetError> {
        let mut tries = 0;
        let place = until("a primary", || {
            let mut places = self.in_touch();
            places.retain(|&it| may_lead(&self.members[it]));
            let is_primary =
                |it: &usize| self.members[*it].role().is_ok_and(|it| it == Role::Primary);
            if let Some(place) = places.iter().copied().find(is_primary) {
                return Ok(place);
            }
            tries += 1;
            let heir = places
                .get(tries % places.len().max(1))
                .ok_or("nobody can lead")?;
            self.members[*heir].call(doc! { "replSetStepUp": 1 })?;
            // It has won, and takes a moment more to accept writes.
            until("the winner to lead", || {
                match self.members[*heir].role()? {
                    Role::Secondary
                        if self.members[*heir]
                            .call(doc! { "replSetGetStatus": 1 })?
                            .get_i32("myState")?
                            == 1 =>
                    {
                        Err("it is catching up".into())
                    }
                    _ => Ok(()),
                }
            })?;
            Err("it has only just been elected".into())
        })?;
        Ok(&mut self.members[place])
    }

    pub(super) fn configuration(&mut self) -> Result<Document, TargetError> {
        let reply = self.primary()?.call(doc! { "replSetGetConfig": 1 })?;
        Ok(reply.get_document("config")?.clone())
    }

    /// Adds or removes the member at `host`. A lost answer does not say whether the change was
    /// made, so the configuration is asked instead.
    pub(super) fn change_members(&mut self, host: &str, belongs: bool) -> Result<(), TargetError> {
        until("the members to change", || {
            let mut configuration = self.configuration()?;
            if hosts(&configuration).any(|it| it == host) == belongs {
                return Ok(());
            }
            let members = configuration.get_array_mut("members")?;
            members.retain(|it| host_of(it) != Some(host));
            if belongs {
                self.ids_used += 1;
                members.push(doc! { "_id": self.ids_used, "host": host }.into());
            }
            configuration.insert("version", configuration.get_i32("version")? + 1);
            configuration.remove("term");
            self.primary()?
                .call(doc! { "replSetReconfig": configuration, "maxTimeMS": 10_000 })?;
            Ok(())
        })
    }

    /// Returns once every member in touch has all that was committed, and knows it to be. One that
    /// stopped short of that would start again from an older state than the model's.
    pub(super) fn catch_up(&mut self) -> Result<(), TargetError> {
        (0..2).try_for_each(|_| {
            until("every member to catch up", || {
                (self.in_touch().into_iter()).try_for_each(|it| self.resync_if_too_stale(it))?;
                let concern = doc! { "w": self.in_touch().len() as i32, "j": true, "wtimeout": 1000 };
                let note = doc! { "appendOplogNote": 1, "data": { "by": "skewgate" }, "writeConcern": concern };
                self.primary()?.call(note).map(drop)
            })
        })
    }
}

fn host_of(member: &Bson) -> Option<&str> {
    member.as_document()?.get_str("host").ok()
}

pub(super) fn hosts(configuration: &Document) -> impl Iterator<Item = &str> {
    configuration
        .get_array("members")
        .into_iter()
        .flatten()
        .filter_map(host_of)
}
