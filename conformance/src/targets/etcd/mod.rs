//! Real etcd processes on loopback, driven as an operator would.

mod executables;
mod holds;
mod member;
mod poll;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use executables::Executables;
use holds::{Holds, Poll};
use member::Member;
use serde_json::json;

use super::http::QUICK;
use super::proxy::Proxies;
use super::server::{Server, until};
use crate::target::{
    Answer, Aspect, Boot, Declaration, Feature, Hold, Level, Observation, Process, Start, Target,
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
    /// Only where a scenario holds something.
    proxies: Option<Proxies<Holds>>,
    /// Who may lead while a bump is held.
    leaders: Vec<String>,
    /// Those whose news has been held. They lag even after the release, so do not speak for the cluster.
    lagging: Vec<String>,
}

impl<'a> Etcd<'a> {
    pub(super) fn new(executables: &'a Executables) -> Self {
        Self {
            executables,
            directory: PathBuf::new(),
            members: Vec::new(),
            proxies: None,
            leaders: Vec::new(),
            lagging: Vec::new(),
        }
    }

    fn proxies(&self) -> Result<&Proxies<Holds>, TargetError> {
        Ok(self.proxies.as_ref().ok_or("the cluster has no proxies")?)
    }

    fn poll(&self) -> Poll {
        self.proxies
            .as_ref()
            .map_or(Poll::Free, |it| it.read(|holds| holds.poll))
    }

    /// The next poll to begin is the one that is held.
    fn await_a_poll(&mut self) -> Result<(), TargetError> {
        let leaders = self.leaders.clone();
        poll::give_the_lead(&mut self.running(), &leaders)?;
        // A new leader polls at once, and that poll has to have failed first.
        std::thread::sleep(QUIET);
        let others = self.members.iter().filter(|it| !it.is_expelled).count() - 1;
        self.proxies()?.change(|it| it.poll = Poll::Awaited(others));
        Ok(())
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
            .supporting([Feature::HoldPlan, Feature::HoldNews])
            .supporting(self.executables.any_has_flag().then_some(Feature::Flag))
            .observing([Aspect::Membership, Aspect::Sees])
            .quiet_for(QUIET)
            .patient_for(PATIENCE)
            .in_parallel())
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        self.directory = boot.directory()?.to_owned();
        self.proxies = boot.holds.then(Proxies::new).transpose()?;
        let members = boot
            .members
            .iter()
            .map(|it| Member::new(it, self.proxies.as_ref()));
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
            let joiner = Member::new(start.member, self.proxies.as_ref())?;
            self.change_roster(&joiner.peer_url(), true)?;
            self.members.push(joiner);
        }
        let index = self.spawn(start)?;
        if !start.waits {
            return Ok(Answer::NotRefused);
        }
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
        let lagging = self.lagging.clone();
        let is_unaware = |name: &str| lagging.iter().any(|it| it == name);
        for member in self.running() {
            let (shown, mut sees) = (seen.member(&member.name), member.sees());
            if is_unaware(&member.name) {
                sees = member.reads().and(sees);
            }
            shown.process = sees
                .as_ref()
                .map_or(Process::Starting, |_| Process::Running);
            shown.sees = sees.ok().flatten();
        }
        let mut aware = seen.members.iter().filter(|it| !is_unaware(&it.name));
        seen.cluster_version = aware.find_map(|it| it.sees.clone());
        seen.governor = (self.poll() == Poll::Held).then_some(0);
        let roster = until("the members", || {
            let mut running = self.running();
            running.sort_by_key(|it| {
                seen.member(&it.name).process != Process::Running || is_unaware(&it.name)
            });
            running.first().ok_or("nobody is running")?.roster()
        })?;
        for (_, url) in roster {
            let known = self.members.iter().find(|it| it.peer_url() == url);
            seen.member(known.map_or(&url, |it| &it.name)).retained = true;
        }
        Ok(seen)
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        self.members.clear();
        self.proxies = None;
        self.lagging.clear();
        Ok(())
    }

    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        let index = self.position(member)?;
        self.members[index].is_expelled = true;
        self.change_roster(&self.members[index].peer_url(), false)?;
        Ok(Answer::NotRefused)
    }

    /// Not a request: a restart makes none, and a joiner is added before its check.
    fn hold(&mut self, hold: &Hold) -> Result<(), TargetError> {
        match hold {
            Hold::Plan { leaders } => {
                self.leaders.clone_from(leaders);
                self.proxies()?.change(|it| it.poll = Poll::Failing);
            }
            Hold::News(name) => {
                let url = self.members[self.position(name)?].peer_url();
                let roster = until("the members", || {
                    self.running().first().ok_or("nobody is running")?.roster()
                })?;
                let (id, _) = roster
                    .iter()
                    .find(|it| it.1 == url)
                    .ok_or("it is no member")?;
                let header = Holds::header_of(id)?;
                self.lagging.push(name.clone());
                self.proxies()?
                    .change(|it| drop(it.unaware.insert(name.clone(), header)));
            }
            Hold::Request(_) => return Err("etcd has no request to hold".into()),
        }
        Ok(())
    }

    fn release(&mut self, hold: &Hold) -> Result<(), TargetError> {
        self.proxies()?.change(|holds| match hold {
            Hold::Plan { .. } => holds.poll = Poll::Free,
            Hold::News(name) => drop(holds.unaware.remove(name)),
            Hold::Request(_) => {}
        });
        Ok(())
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        if self.poll() == Poll::Failing {
            return self.await_a_poll();
        }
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
