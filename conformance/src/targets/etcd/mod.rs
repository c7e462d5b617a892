//! Real etcd processes on loopback, driven as an operator would.

mod executables;
mod member;
mod poll;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use executables::{Executables, Given};
use member::Member;
use serde_json::json;

use super::http::QUICK;
use super::server::{Server, until};
use crate::target::{
    Answer, Aspect, Boot, Declaration, Feature, Level, Observation, Process, Start, Target,
    TargetError,
};

/// Ample for a new leader to poll the members and commit a bump.
const QUIET: Duration = Duration::from_millis(300);
/// More than twice etcd's own period, so that it gets its polls even if every forced one is missed.
const PATIENCE: Duration = Duration::from_secs(9);

pub(super) struct Etcd<'a> {
    executables: &'a Executables,
    directory: PathBuf,
    members: Vec<Member>,
}

impl<'a> Etcd<'a> {
    pub(super) fn new(executables: &'a Executables) -> Self {
        Self {
            executables,
            directory: PathBuf::new(),
            members: Vec::new(),
        }
    }

    fn position(&self, name: &str) -> Result<usize, TargetError> {
        let position = self.members.iter().position(|it| it.name == name);
        Ok(position.ok_or_else(|| format!("{name} was never started"))?)
    }

    /// Those that belong to the cluster, and have not exited.
    fn running(&mut self) -> Vec<&mut Member> {
        let is_alive = |it: &mut Member| it.server.as_mut().is_some_and(Server::is_alive);
        let members = self.members.iter_mut().filter(|it| !it.is_expelled);
        members
            .filter_map(|it| is_alive(it).then_some(it))
            .collect()
    }

    /// Adds or removes the member at `url`, and waits until every running member has applied that.
    /// A lost answer does not say whether the change was made, so the roster is asked instead.
    fn change_roster(&mut self, url: &str, belongs: bool) -> Result<(), TargetError> {
        until("the members to change", || {
            for member in self.running() {
                let id = member.roster()?.into_iter().find(|(_, it)| it == url);
                let (method, request) = match (id, belongs) {
                    (None, true) => ("cluster/member/add", json!({ "peerURLs": [url] })),
                    (Some((id, _)), false) => ("cluster/member/remove", json!({ "ID": id })),
                    _ => continue,
                };
                member.call(method, &request, QUICK)?;
                return Err("the change has not reached everyone".into());
            }
            Ok(())
        })
    }

    /// Returns the member's place.
    fn spawn(&mut self, start: Start) -> Result<usize, TargetError> {
        let (index, flags) = (self.position(start.member)?, self.cluster_flags("existing"));
        let executable = self.executables.of(&start.binary.version)?;
        self.members[index].spawn((executable, start.binary.flagged), &self.directory, &flags)?;
        Ok(index)
    }

    /// The flags that name the cluster, to a member that has no data yet.
    fn cluster_flags(&self, state: &str) -> [String; 3] {
        let retained = self.members.iter().filter(|it| !it.is_expelled);
        let peers: Vec<_> = retained
            .map(|it| format!("{}={}", it.name, it.peer_url()))
            .collect();
        let token = self.directory.file_name().unwrap_or_default().display();
        [
            format!("--initial-cluster={}", peers.join(",")),
            format!("--initial-cluster-state={state}"),
            format!("--initial-cluster-token={token}"),
        ]
    }
}

impl Target for Etcd<'_> {
    /// Not `expel-last`: the check that would refuse that is the one that has to be turned off.
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        Ok(Declaration::new("etcd", Level::Operations)
            .supporting([Feature::Expel, Feature::RestartAll, Feature::Settle])
            .supporting(self.executables.any_has_flag().then_some(Feature::Flag))
            .observing([Aspect::Membership, Aspect::Sees])
            .quiet_for(QUIET)
            .patient_for(PATIENCE)
            .in_parallel())
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        self.directory = boot.directory()?.to_owned();
        let members = boot.members.iter().map(|it| Member::new(it));
        self.members = members.collect::<Result<_, _>>()?;
        let (executable, flags) = (
            self.executables.of(&boot.version)?,
            self.cluster_flags("new"),
        );
        for member in &mut self.members {
            member.spawn((executable, false), &self.directory, &flags)?;
        }
        for member in &mut self.members {
            if let Some(reason) = member.refusal()? {
                return Err(format!("{} was refused ({reason})", member.name).into());
            }
        }
        // It is 3.0 until a poll has found every first member up.
        until("the first cluster version", || {
            for member in &self.members {
                if member.sees()?.is_none_or(|it| it.number() == [3, 0, 0]) {
                    poll::force(&mut self.running())?;
                    return Err("it is not decided".into());
                }
            }
            Ok(())
        })
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        if start.joins {
            let joiner = Member::new(start.member)?;
            self.change_roster(&joiner.peer_url(), true)?;
            self.members.push(joiner);
        }
        let index = self.spawn(start)?;
        let Some(reason) = self.members[index].refusal()? else {
            return Ok(Answer::NotRefused);
        };
        // A refused joiner stays a voter until an operator removes it.
        if start.joins {
            let joiner = self.members.remove(index);
            self.change_roster(&joiner.peer_url(), false)?;
            std::fs::remove_dir_all(self.directory.join(joiner.name))?;
        }
        Ok(Answer::Refused(reason))
    }

    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        // Not killed: a lone survivor then forgets that the expel of its peer had committed.
        Server::stop_all(
            self.members
                .iter_mut()
                .filter_map(|it| it.server.take())
                .collect(),
        )?;
        for start in members {
            self.spawn(*start)?;
        }
        for start in members {
            let index = self.position(start.member)?;
            if let Some(reason) = self.members[index].refusal()? {
                return Ok(Answer::Refused(reason));
            }
        }
        Ok(Answer::NotRefused)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        let index = self.position(member)?;
        self.members[index]
            .server
            .take()
            .map_or(Ok(()), Server::stop)
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        let mut seen = Observation::default();
        for member in self.running() {
            let (shown, sees) = (seen.member(&member.name), member.sees());
            shown.process = sees
                .as_ref()
                .map_or(Process::Starting, |_| Process::Running);
            shown.sees = sees.ok().flatten();
        }
        seen.cluster_version = seen.members.iter().find_map(|it| it.sees.clone());
        let roster = until("the members", || {
            self.running().first().ok_or("nobody is running")?.roster()
        })?;
        for (_, url) in roster {
            let known = self.members.iter().find(|it| it.peer_url() == url);
            seen.member(known.map_or(&url, |it| &it.name)).retained = true;
        }
        Ok(seen)
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        self.members.clear();
        Ok(())
    }

    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        let index = self.position(member)?;
        self.members[index].is_expelled = true;
        self.change_roster(&self.members[index].peer_url(), false)?;
        Ok(Answer::NotRefused)
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        // A member may exit on learning of a bump. That is for `observe` to show.
        loop {
            let count = self.running().len();
            match poll::force(&mut self.running()) {
                Err(_) if self.running().len() < count => {}
                result => return result,
            }
        }
    }
}
