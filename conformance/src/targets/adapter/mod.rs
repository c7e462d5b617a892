//! A target in any language, driven by JSON lines. `docs/adapters.md` gives the protocol.

mod pipe;
mod replies;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub(crate) use pipe::Patience;
use pipe::Pipe;
use replies::{Done, Hello, Judged, Observed, PROTOCOL, Reply};
use serde_json::{Value, json};
use skewgate_model::Version;

use crate::target::{Answer, Boot, Declaration, Hold, Observation, Start, Target, TargetError};

pub(super) struct Adapter<'a> {
    command: &'a str,
    patience: Patience,
    scratch: &'a Path,
    /// Started by `declare`.
    pipe: Option<Pipe>,
    /// Where its standard error joins the logs, once the directory is no longer its own.
    log: Option<PathBuf>,
    /// The spec's releases, if they are names.
    listed: Vec<Version>,
}

impl<'a> Adapter<'a> {
    pub(super) fn new(command: &'a str, patience: Patience, scratch: &'a Path) -> Self {
        Self {
            command,
            patience,
            scratch,
            pipe: None,
            log: None,
            listed: Vec::new(),
        }
    }

    fn pipe(&mut self) -> Result<&mut Pipe, TargetError> {
        Ok(self.pipe.as_mut().ok_or("the adapter was not started")?)
    }

    fn ask<R: Reply>(&mut self, request: Value) -> Result<R::Meaning, TargetError> {
        let listed = self.listed.clone();
        self.pipe()?
            .ask(&request, |line| replies::read::<R>(line, &listed))
    }
}

impl Target for Adapter<'_> {
    fn declare(&mut self) -> Result<Declaration, TargetError> {
        self.pipe = Some(Pipe::open(self.command, self.patience, self.scratch)?);
        self.ask::<Hello>(json!({ "op": "hello", "protocol": PROTOCOL }))
    }

    fn boot(&mut self, boot: &Boot) -> Result<(), TargetError> {
        let directory = boot.directory()?;
        self.pipe()?.log_afresh()?;
        self.log = Some(directory.join("adapter.log"));
        let releases = boot.releases.iter();
        self.listed = releases
            .clone()
            .filter(|it| it.name().is_some())
            .cloned()
            .collect();
        let bridge = |(from, to): &(_, _)| json!({ "from": from, "to": to });
        self.ask::<Done>(json!({
            "op": "boot",
            "members": boot.members,
            "workers": boot.workers,
            "version": boot.version.to_string(),
            "releases": releases.map(Version::to_string).collect::<Vec<_>>(),
            "bridges": boot.bridges.iter().map(bridge).collect::<Vec<_>>(),
            "migrations": boot.migrations.iter().map(Version::to_string).collect::<Vec<_>>(),
            "holds": boot.holds,
            "dir": directory.to_str().ok_or("the temporary directory's path is not UTF-8")?,
        }))
    }

    fn start(&mut self, start: Start) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({
            "op": "start",
            "member": start.member,
            "role": start.role.name(),
            "version": start.binary.version.to_string(),
            "flagged": start.binary.flagged,
            "joins": start.joins,
            "waits": start.waits,
        }))
    }

    fn stop(&mut self, member: &str) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "stop", "member": member }))
    }

    fn observe(&mut self) -> Result<Observation, TargetError> {
        self.ask::<Observed>(json!({ "op": "observe" }))
    }

    fn shut_down(&mut self) -> Result<(), TargetError> {
        let answer = self.ask::<Done>(json!({ "op": "shut-down" }));
        if let Some(path) = self.log.take() {
            self.pipe()?.link_log(&path);
        }
        answer
    }

    fn expel(&mut self, member: &str) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "expel", "member": member }))
    }

    fn pin(&mut self, version: &Version) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "pin", "version": version.to_string() }))
    }

    fn unpin(&mut self) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "unpin" }))
    }

    fn bump(
        &mut self,
        version: &Version,
        counts: Option<&[String]>,
    ) -> Result<Answer, TargetError> {
        self.ask::<Judged>(
            json!({ "op": "bump", "version": version.to_string(), "counts": counts }),
        )
    }

    fn restart_all(&mut self, members: &[Start]) -> Result<Answer, TargetError> {
        let member = |it: &Start| {
            let (version, flagged) = (it.binary.version.to_string(), it.binary.flagged);
            json!({ "member": it.member, "version": version, "flagged": flagged })
        };
        let members: Vec<_> = members.iter().map(member).collect();
        self.ask::<Judged>(json!({ "op": "restart-all", "members": members }))
    }

    fn settle(&mut self) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "settle" }))
    }

    fn hold(&mut self, hold: &Hold) -> Result<(), TargetError> {
        self.ask::<Done>(about("hold", hold))
    }

    fn release(&mut self, hold: &Hold) -> Result<(), TargetError> {
        self.ask::<Done>(about("release", hold))
    }

    fn commit(&mut self, proposal: u64) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "commit", "proposal": proposal }))
    }

    fn lose(&mut self, proposal: u64) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "lose", "proposal": proposal }))
    }

    fn change_leader(&mut self) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "change-leader" }))
    }

    fn check(&mut self, member: &str) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "check", "member": member }))
    }

    fn learn(&mut self, member: &str) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "learn", "member": member }))
    }

    fn aim(&mut self, version: &Version) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "aim", "version": version.to_string() }))
    }

    fn pass(&mut self, counts: Option<&[String]>) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "pass", "counts": counts }))
    }

    fn prepare(&mut self, member: &str, proposal: u64) -> Result<Answer, TargetError> {
        self.ask::<Judged>(json!({ "op": "prepare", "member": member, "proposal": proposal }))
    }

    fn migrate(&mut self, member: &str) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "migrate", "member": member }))
    }

    fn finish_migration(&mut self, member: &str) -> Result<(), TargetError> {
        self.ask::<Done>(json!({ "op": "finish-migration", "member": member }))
    }
}

fn about(op: &str, hold: &Hold) -> Value {
    match hold {
        Hold::Plan { leaders } => json!({ "op": op, "what": "plan", "leaders": leaders }),
        Hold::Request(member) => json!({ "op": op, "what": "request", "member": member }),
        Hold::News(member) => json!({ "op": op, "what": "news", "member": member }),
    }
}
