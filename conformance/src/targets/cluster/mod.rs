//! Real `skewgate node` processes, driven as an operator would: by flags, signals and HTTP.

mod holds;
mod own_nodes;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use holds::Holds;
pub(crate) use own_nodes::OwnNodes;
use serde_json::{Value, json};
use skewgate_model::Version;
use skewgate_reference::Series;
use skewgate_reference::raft::{MemberStatus, RaftLog, Status};

use super::http::{self, QUICK};
use super::port::Port;
use super::proxy::Proxies;
use super::server::{Server, until};
use crate::target::{
    Answer, Aspect, Binary, Boot, Declaration, Feature, Hold, Level, Observation, ObservedMember,
    Process, Start, Target, TargetError,
};

/// A bump takes a few milliseconds once there is a leader, and `settle` waits for one.
const QUIET: Duration = Duration::from_millis(100);
/// For a request that goes through the log.
const SLOW: Duration = Duration::from_secs(5);
const MOST_VOTERS: usize = 5;

struct Node {
    port: Port,
    /// The proxy that its peers call, if there is one.
    front: Option<Port>,
    /// Whom to join, unless it is the founder. Later starts repeat it.
    join_flag: Option<String>,
    server: Option<Server>,
    is_expelled: bool,
}

pub(super) struct Cluster<'a> {
    executable: &'a Path,
    directory: PathBuf,
    bridges: Vec<(String, String)>,
    migrations: Vec<Version>,
    nodes: BTreeMap<String, Node>,
    /// Only where a scenario holds something.
    proxies: Option<Proxies<Holds>>,
}

impl<'a> Cluster<'a> {
    pub(super) fn new(executable: &'a Path) -> Self {
        Self {
            executable,
            directory: PathBuf::new(),
            bridges: Vec::new(),
            migrations: Vec::new(),
            nodes: BTreeMap::new(),
            proxies: None,
        }
    }

    fn holds<T: Default>(&self, read: impl FnOnce(&Holds) -> T) -> T {
        self.proxies
            .as_ref()
            .map(|it| it.read(read))
            .unwrap_or_default()
    }

    fn change_holds(&self, change: impl FnOnce(&mut Holds)) -> Result<(), TargetError> {
        self.proxies
            .as_ref()
            .ok_or("the cluster has no proxies")?
            .change(change);
        Ok(())
    }

    /// Elections would not do: a member keeps the timeout that it drew, and may lose every one.
    fn give_the_lead(&self, leaders: &[String]) -> Result<(), TargetError> {
        until("the lead to reach a member that stays up", || {
            let members = self.members_with_quorum()?;
            let leader = members.iter().find(|it| it.leader).ok_or("nobody leads")?;
            if leaders.contains(&leader.name) {
                return Ok(());
            }
            let mut voters = members.iter().filter(|it| !it.learner);
            let heir = voters.find(|it| leaders.contains(&it.name));
            let request = json!({ "name": heir.ok_or("none of them votes")?.name });
            let node = self.nodes.get(&leader.name).ok_or("it never joined")?;
            http::call(&node.port, "/leader", Some(&request), SLOW)?.success()?;
            Err("another member led".into())
        })
    }

    fn members_with_quorum(&self) -> Result<Vec<MemberStatus>, TargetError> {
        let status = Some(self.status()?).filter(|it| it.quorum);
        Ok(status.ok_or("there is no quorum")?.members)
    }

    /// The ports of the members that can be asked.
    fn ports(&self) -> impl Iterator<Item = &Port> {
        let is_up = |it: &&Node| it.server.is_some() && !it.is_expelled;
        self.nodes.values().filter(is_up).map(|it| &it.port)
    }

    /// From a member with a quorum, or failing that, what one last knew.
    fn status(&self) -> Result<Status, TargetError> {
        let mut best: Result<Status, TargetError> = Err("no member is running".into());
        for port in self.ports() {
            let reply = http::call(port, "/status", None, SLOW).and_then(|it| it.success());
            match reply.and_then(|it| Ok(serde_json::from_value::<Status>(it)?)) {
                Ok(status) if status.quorum => return Ok(status),
                Err(_) if best.is_ok() => {}
                other => best = other,
            }
        }
        best
    }

    /// Asks each member in turn until the cluster answers. Each of these requests may be repeated.
    /// Posts `body`, with the field that `from` says the command is meant for.
    fn request(
        &self,
        path: &str,
        mut body: Value,
        (field, from): (&str, &str),
    ) -> Result<Answer, TargetError> {
        let ports: Vec<_> = self.ports().collect();
        let mut ports = ports.iter().cycle();
        until(&format!("an answer to {path}"), || {
            let port = ports.next().ok_or("no member is running")?;
            if body[field].is_null() {
                body[field] = http::call(port, from, None, SLOW)?.success()?[field].take();
            }
            let reply = http::call(port, path, Some(&body), SLOW)?;
            match reply.body["reason"].as_str() {
                Some(reason) => Ok(Answer::Refused(reason.to_owned())),
                None => reply.success().map(|_| Answer::NotRefused),
            }
        })
    }

    /// All are started before any is waited for, since none serves without a quorum.
    fn start_together(&mut self, starts: &[Start]) -> Result<Answer, TargetError> {
        let spawn = |&start: &Start| {
            let node = self.nodes.get(start.member).ok_or("it never joined")?;
            Server::spawn(
                start.member,
                &self.directory,
                &mut self.command(start, node)?,
            )
        };
        let servers: Vec<_> = starts.iter().map(spawn).collect::<Result<_, _>>()?;
        for (start, mut server) in starts.iter().zip(servers) {
            let node = self.nodes.get_mut(start.member).ok_or("it never joined")?;
            if start.waits
                && let Some(reason) =
                    server.refusal(|| seen_at(&node.port).map(drop), refusal_in)?
            {
                return Ok(Answer::Refused(reason));
            }
            node.server = Some(server);
        }
        Ok(Answer::NotRefused)
    }

    fn command(&self, start: Start, node: &Node) -> Result<Command, TargetError> {
        let mut command = Command::new(self.executable);
        command
            .args(["node", "--name", start.member])
            .args(&node.join_flag)
            .args(["--listen", &node.port.number.to_string()])
            .args(
                node.front
                    .iter()
                    .map(|it| format!("--advertise={}", it.number)),
            )
            .args(["--binary-version", &start.binary.version.to_string()])
            .arg("--data-dir")
            .arg(self.directory.join(start.member))
            .env_remove("SKEWGATE_SECRET");
        if start.binary.flagged {
            command.arg("--next-cluster-version-compatible");
        }
        let [major, minor, _] = start.binary.version.number();
        let known = self
            .migrations
            .iter()
            .filter(|it| **it <= start.binary.version);
        for [major, minor, _] in known.map(Version::number) {
            command.arg(format!("--migration={major}.{minor}"));
        }
        for (from, to) in &self.bridges {
            match to.parse::<Series>()?.cmp(&Series::new(major, minor)) {
                std::cmp::Ordering::Less => command.arg(format!("--past-bridge={from}:{to}")),
                std::cmp::Ordering::Equal => command.arg(format!("--upgrade-from={from}")),
                std::cmp::Ordering::Greater => continue,
            };
        }
        Ok(command)
    }
}

/// The cluster version that the process at `port` sees, if it is serving.
fn seen_at(port: &Port) -> Result<Version, TargetError> {
    let about = http::call(port, "/version", None, QUICK)?.success()?;
    let version = about["cluster_version"]
        .as_str()
        .filter(|_| about["serving"] == true);
    Ok(version.ok_or("it is not serving")?.parse()?)
}

fn refusal_in(log: &str) -> Option<&str> {
    let reason = log.lines().last()?.strip_prefix("error: refused (")?;
    Some(reason.split_once(')')?.0)
}

impl Target for Cluster<'_> {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        use Feature::*;
        let mut declaration = Declaration::new("the cluster", Level::Operations)
            .supporting([Expel, ExpelLast, Pin, Flag, RestartAll, Settle])
            .supporting([HoldPlan, HoldRequest, HoldNews])
            .observing(Aspect::ALL.iter().copied())
            .quiet_for(QUIET)
            .patient_for(Duration::from_secs(5))
            .in_parallel();
        declaration.takes_numbers = true;
        Ok(declaration)
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        (self.directory, self.bridges) = (boot.directory()?.to_owned(), boot.bridges.clone());
        self.migrations = boot.migrations.clone();
        self.proxies = boot.holds.then(Proxies::new).transpose()?;
        let (binary, joins, waits) = (&Binary::new(boot.version.clone(), false), true, true);
        for member in &boot.members {
            if let Answer::Refused(reason) = self.start(Start {
                member,
                role: skewgate_model::Role::Voter,
                binary,
                joins,
                waits,
            })? {
                return Err(format!("{member} was refused ({reason})").into());
            }
        }
        Ok(())
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        let ports: Vec<_> = self.ports().map(|it| it.number.to_string()).collect();
        let join_flag = (!ports.is_empty()).then(|| format!("--join={}", ports.join(",")));
        if start.joins && join_flag.is_none() {
            RaftLog::bootstrap(start.member, self.directory.join(start.member))?;
        }
        if start.joins {
            let port = Port::reserve()?;
            let node = Node {
                front: self
                    .proxies
                    .as_ref()
                    .map(|it| it.open(start.member, &port))
                    .transpose()?,
                port,
                join_flag,
                server: None,
                is_expelled: false,
            };
            self.nodes.insert(start.member.to_owned(), node);
        }
        let answer = self.start_together(&[start])?;
        // Its vote may be needed at the next stop.
        if answer == Answer::NotRefused && start.waits {
            self.settle()?;
        }
        Ok(answer)
    }

    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        self.nodes.values_mut().for_each(|it| it.server = None);
        self.start_together(members)
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        let server = self.nodes.get_mut(member).and_then(|it| it.server.take());
        server.map_or(Ok(()), Server::stop)
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        let governor = self.holds(|it| it.plan == Some(true)).then_some(0);
        let mut seen = Observation {
            governor,
            ..Observation::default()
        };
        let requests = self.holds(|it| it.requests.clone());
        for (name, node) in &mut self.nodes {
            if node.server.as_mut().is_some_and(Server::is_alive) {
                let sees = seen_at(&node.port).ok();
                let process = match sees {
                    Some(_) => Process::Running,
                    None if requests.get(name) == Some(&true) => Process::Proposed(0),
                    None => Process::Starting,
                };
                let member = ObservedMember::new(name, process);
                seen.members.push(ObservedMember { sees, ..member });
            }
        }
        let status = until("a status", || self.status())?;
        let read = |it: &skewgate_reference::Version| it.to_string().parse::<Version>();
        seen.cluster_version = status.cluster_version.as_ref().map(read).transpose()?;
        seen.pin = status.pin.as_ref().map(read).transpose()?;
        let series = |it: Option<Series>| it.map(|it| it.to_string().parse()).transpose();
        (seen.floor, seen.data_format) = (series(status.floor)?, series(status.data_format)?);
        seen.migrating = status
            .migration
            .is_some_and(|it| Some(it.series) == status.data_format);
        for member in &status.members {
            let record = Binary::new(read(&member.version)?, member.flagged);
            seen.member(&member.name).record = Some(record);
        }
        Ok(seen)
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        self.nodes.clear();
        self.proxies = None;
        Ok(())
    }

    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        let answer = self.request(
            "/expel",
            json!({ "name": member }),
            ("id", &format!("/members/{member}")),
        )?;
        if let Some(node) = self.nodes.get_mut(member) {
            node.is_expelled = answer == Answer::NotRefused;
        }
        self.settle()?;
        Ok(answer)
    }

    fn pin(&mut self, version: &Version) -> Result<Answer, TargetError> {
        self.request(
            "/pin",
            json!({ "version": version.to_string() }),
            ("revision", "/pin"),
        )
    }

    fn unpin(&mut self) -> Result<Answer, TargetError> {
        self.request("/unpin", json!({}), ("revision", "/pin"))
    }

    fn hold(&mut self, hold: &Hold) -> Result<(), TargetError> {
        if let Hold::Plan { leaders } = hold {
            self.give_the_lead(leaders)?;
        }
        self.change_holds(|holds| match hold {
            Hold::Plan { .. } => holds.plan = Some(false),
            Hold::Request(name) => drop(holds.requests.insert(name.clone(), false)),
            Hold::News(name) => drop(holds.unaware.insert(name.clone())),
        })
    }

    fn release(&mut self, hold: &Hold) -> Result<(), TargetError> {
        self.change_holds(|holds| match hold {
            Hold::Plan { .. } => holds.plan = None,
            Hold::Request(name) => drop(holds.requests.remove(name)),
            Hold::News(name) => drop(holds.unaware.remove(name)),
        })
    }

    /// The governor wakes at every change, so it has its pass once a leader has applied them all.
    fn settle(&mut self) -> Result<(), TargetError> {
        // Nobody catches up with an entry that is held.
        if self.holds(|it| it.plan.is_some()) {
            return Ok(());
        }
        until("a leader, and every running member to catch up", || {
            let members = self.members_with_quorum()?;
            let leader = members.iter().find(|it| it.leader).ok_or("nobody leads")?;
            let lacks_voters = members.iter().filter(|it| !it.learner).count() < MOST_VOTERS;
            let mut running = members.iter().filter(|it| it.reachable);
            match running
                .find(|it| it.applied_index != leader.log_index || (it.learner && lacks_voters))
            {
                Some(behind) => Err(format!("{} is behind", behind.name).into()),
                None => Ok(()),
            }
        })
    }
}
