//! Asks members how they are, and makes a status of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;

use super::Node;
use crate::core::member::Record;
use crate::raft::peer::wire::Report;
use crate::raft::report::status::{MemberStatus, Status};

impl Node {
    /// The reports of those among `ids` that answer at their addresses.
    pub(super) async fn survey(
        &self,
        addresses: &BTreeMap<u64, String>,
        ids: &BTreeSet<u64>,
    ) -> BTreeMap<u64, Report> {
        let ask = |id: u64| async move {
            let report = if id == self.id() {
                self.report(None, u64::MAX).await.ok()?
            } else {
                self.peers.greet(addresses.get(&id)?).await.ok()?
            };
            (report.id == id).then_some((id, report))
        };
        join_all(ids.iter().copied().map(ask))
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    pub(in crate::raft) async fn status(&self, patience: Duration) -> Status {
        let doubt = self.confirm(patience).await.err();
        let state = self.peers.state.borrow().clone();
        let (registry, voters) = (&state.registry, state.seats.voters());
        let ids = state.addresses.keys().copied().collect();
        let _share = self.capacity.for_survey(state.addresses.len()).await;
        let reports = self.survey(&state.addresses, &ids).await;
        let describe = |record: &Record| {
            let id = record.identity.id;
            let report = reports.get(&id);
            MemberStatus {
                name: record.identity.name.clone(),
                address: state.addresses.get(&id).cloned(),
                version: record.binary.version().clone(),
                flagged: record.binary.is_flagged(),
                reachable: report.is_some(),
                serving: report.is_some_and(|it| it.serving),
                leader: report
                    .and_then(|it| it.leader.as_ref())
                    .is_some_and(|(leader, _)| *leader == id),
                learner: !voters.contains(&id),
                term: report.map(|it| it.term),
                log_index: report.map(|it| it.log_index),
                applied_index: report.map(|it| it.applied_index),
                database_size: report.map(|it| it.size),
                certificate_expiry: report
                    .and_then(|it| it.certificate_expiry)
                    .map(|it| humantime::format_rfc3339_seconds(it).to_string()),
            }
        };
        Status::new(
            self.name(),
            doubt,
            registry,
            registry.retained().map(describe).collect(),
        )
    }

    /// What this process knows without asking anyone.
    pub(in crate::raft) fn versions(&self) -> serde_json::Value {
        let binary = &self.peers.identity_check.binary;
        json!({
            "name": self.name(),
            "binary_version": binary.version(),
            "flagged": binary.is_flagged(),
            "cluster_version": self.peers.registry.borrow().cluster_version(),
            "serving": self.is_serving(),
        })
    }
}
