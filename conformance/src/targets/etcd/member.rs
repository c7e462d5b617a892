//! One etcd member: its ports, its process, and the calls that it answers.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use skewgate_model::Version;

use super::executables::{Executable, FLAG};
use super::holds::Holds;
use crate::target::TargetError;
use crate::targets::given::series;
use crate::targets::http::{self, QUICK, url};
use crate::targets::port::Port;
use crate::targets::proxy::Proxies;
use crate::targets::server::Server;

/// etcd's exit code does not tell a refusal from a crash, but its log does.
const REFUSALS: [(&str, &str); 4] = [
    ("has been permanently removed from the cluster", "expelled"),
    ("incompatible with current running cluster", "too-old"),
    ("is lower than determined cluster version", "too-old"),
    // From 3.6, of a data directory that a later series has written.
    ("Failed to validate schema", "too-old"),
];

/// Short, because the port accepts calls before etcd is ready, and leaves them unanswered.
const WHILE_STARTING: Duration = Duration::from_millis(300);

pub(super) struct Member {
    pub(super) name: String,
    client: Port,
    peer: Port,
    /// The proxy that its peers call, if there is one.
    front: Option<Port>,
    pub(super) server: Option<Server>,
    /// Of the executable that it last started.
    series: [u64; 2],
    pub(super) is_expelled: bool,
}

/// What a member knows of its Raft group. Ids are in decimal, and "0" is nobody.
#[derive(Debug)]
pub(super) struct Standing {
    pub(super) id: String,
    pub(super) leader: String,
    pub(super) term: u64,
}

impl Member {
    pub(super) fn new(name: &str, proxies: Option<&Proxies<Holds>>) -> Result<Self, TargetError> {
        let peer = Port::reserve()?;
        Ok(Self {
            name: name.to_owned(),
            client: Port::reserve()?,
            front: proxies.map(|it| it.open(name, &peer)).transpose()?,
            peer,
            server: None,
            series: [0, 0],
            is_expelled: false,
        })
    }

    pub(super) fn peer_url(&self) -> String {
        url(self.front.as_ref().unwrap_or(&self.peer))
    }

    /// `cluster` has the flags that say which cluster it is in. etcd ignores them once it has data.
    pub(super) fn spawn(
        &mut self,
        (executable, flagged): (&Executable, bool),
        directory: &Path,
        cluster: &[String],
    ) -> Result<(), TargetError> {
        let mut command = executable.command();
        command
            .args(["--name", &self.name])
            .args(["--listen-client-urls", &url(&self.client)])
            .args(["--advertise-client-urls", &url(&self.client)])
            .args(["--listen-peer-urls", &url(&self.peer)])
            .args(["--initial-advertise-peer-urls", &self.peer_url()])
            .args(["--heartbeat-interval=30", "--election-timeout=300"])
            // The default differs between releases, and decides what a joiner replays.
            .arg("--snapshot-count=100000")
            // That check turns a change of members down for seconds after any start.
            .arg("--strict-reconfig-check=false")
            .args(cluster)
            .arg("--data-dir")
            .arg(directory.join(&self.name));
        match (flagged, executable.has_flag) {
            (true, true) => drop(command.arg(FLAG)),
            (true, false) => return Err(executable.without_flag().into()),
            (false, _) => {}
        }
        self.series = series(&executable.version);
        self.server = Some(Server::spawn(&self.name, directory, &mut command)?);
        Ok(())
    }

    /// Waits until it serves, or is refused.
    pub(super) fn refusal(&mut self) -> Result<Option<String>, TargetError> {
        let mut server = self.server.take().ok_or("it was not started")?;
        let serves = || {
            self.call("maintenance/status", &json!({}), WHILE_STARTING)
                .map(drop)
        };
        let refusal = server.refusal(serves, |log| {
            let logged = REFUSALS.iter().find(|(phrase, _)| log.contains(phrase));
            logged.map(|(_, reason)| *reason)
        })?;
        self.server = refusal.is_none().then_some(server);
        Ok(refusal)
    }

    /// Calls a method of the gRPC gateway.
    pub(super) fn call(
        &self,
        method: &str,
        body: &Value,
        timeout: Duration,
    ) -> Result<Value, TargetError> {
        let prefix = match self.series {
            [3, 2] => "v3alpha",
            [3, 3] => "v3beta",
            _ => "v3",
        };
        let path = format!("/{prefix}/{method}");
        let reply =
            http::call(&self.client, &path, Some(body), timeout).and_then(|it| it.success());
        reply.map_err(|error| format!("{path} on {}: {error}", self.name).into())
    }

    pub(super) fn can_move_leader(&self) -> bool {
        self.series >= [3, 3]
    }

    /// The cluster version that it has applied, if one has been decided.
    pub(super) fn sees(&self) -> Result<Option<Version>, TargetError> {
        let about = http::call(&self.client, "/version", None, QUICK)?.success()?;
        Ok(about["etcdcluster"].as_str().and_then(|it| it.parse().ok()))
    }

    /// Whether it answers a client's read from its own data, which takes no quorum.
    pub(super) fn reads(&self) -> Result<(), TargetError> {
        // The key is "a", in Base64.
        let request = json!({ "key": "YQ==", "serializable": true });
        self.call("kv/range", &request, QUICK).map(drop)
    }

    pub(super) fn standing(&self) -> Result<Standing, TargetError> {
        let status = self.call("maintenance/status", &json!({}), QUICK)?;
        // The gateway writes numbers as strings, and leaves out a zero.
        let number = |it: &Value| it.as_str().unwrap_or("0").to_owned();
        Ok(Standing {
            id: number(&status["header"]["member_id"]),
            leader: number(&status["leader"]),
            term: number(&status["raftTerm"]).parse()?,
        })
    }

    /// The id and the peer URL of each member that it knows of.
    pub(super) fn roster(&self) -> Result<Vec<(String, String)>, TargetError> {
        let list = self.call("cluster/member/list", &json!({}), QUICK)?;
        let entry = |it: &Value| {
            Some((
                it["ID"].as_str()?.into(),
                it["peerURLs"][0].as_str()?.into(),
            ))
        };
        let members = list["members"].as_array();
        let roster = members.and_then(|it| it.iter().map(entry).collect());
        roster.ok_or_else(|| format!("{} gave no member list, but {list}", self.name).into())
    }
}
