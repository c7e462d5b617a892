//! What a test asks of a running cluster.

use skewgate_reference::raft::{Client, Status};

use super::{Cluster, block_on, client_of, version_of, wait_for};
use crate::common::Output;

impl Cluster {
    pub fn client(&self) -> Client {
        client_of(self.ports())
    }

    /// Runs a subcommand against every running member.
    #[track_caller]
    pub fn run(&self, code: i32, arguments: &str) -> Output {
        let ports: Vec<_> = self.ports().iter().map(u16::to_string).collect();
        let line = format!("{arguments} --endpoint {}", ports.join(","));
        self.sandbox.expect(code, &line)
    }

    #[track_caller]
    pub fn run_at(&self, label: &str, code: i32, arguments: &str) -> Output {
        let line = format!("{arguments} --endpoint {}", self.port(label));
        self.sandbox.expect(code, &line)
    }

    /// The first status, confirmed by a quorum, that `fits`.
    #[track_caller]
    pub fn status_when(&self, what: &str, fits: impl Fn(&Status) -> bool) -> Status {
        wait_for(what, || {
            let status = block_on(self.client().status()).ok();
            status.filter(|it| it.quorum && fits(it))
        })
    }

    #[track_caller]
    pub fn status(&self) -> Status {
        self.status_when("a quorum", |_| true)
    }

    #[track_caller]
    pub fn wait_for_version(&self, version: &str) -> Status {
        self.status_when(version, |it| version_of(it) == version)
    }

    #[track_caller]
    pub fn wait_for_voters(&self, count: usize) -> Status {
        let voters = |status: &Status| status.members.iter().filter(|it| !it.learner).count();
        self.status_when("the voters", |it| voters(it) == count)
    }

    #[track_caller]
    pub fn leader(&self) -> String {
        let leader = |status: &Status| status.members.iter().find(|it| it.leader).cloned();
        let status = self.status_when("a leader", |it| leader(it).is_some());
        leader(&status).unwrap().name
    }

    /// A write goes first, so that whatever the governor has proposed is applied.
    #[track_caller]
    pub fn assert_held(&self, version: &str, by: &[&str]) {
        wait_for("a write", || {
            block_on(self.client().put("barrier", "")).ok()
        });
        let status = self.status();
        assert_eq!(version_of(&status), version);
        assert_eq!(status.held_by, by);
    }
}
