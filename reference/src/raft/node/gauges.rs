//! `/metrics`: what this process knows without asking anyone.

use std::time::UNIX_EPOCH;

use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::Node;
use crate::raft::base::error::Error;

impl Node {
    pub(super) async fn metrics(&self) -> Result<String, Error> {
        let size = self.peers.store.size().await?;
        let (view, mut metrics) = (self.consensus.view(), Registry::with_prefix("skewgate"));
        let state = self.peers.state.borrow().clone();
        let registry = &state.registry;
        let migration = registry.pending_migration();
        for (name, help, value) in [
            (
                "serving",
                "Whether this process is admitted",
                self.is_serving().into(),
            ),
            (
                "leader",
                "Whether it leads, with a quorum",
                view.has_lease.into(),
            ),
            (
                "has_leader",
                "Whether it knows a current leader",
                self.current_leader(&view).is_some().into(),
            ),
            ("term", "Its Raft term", view.term),
            ("log_index", "The last entry in its log", view.log_index),
            (
                "applied_index",
                "The last entry that it has applied",
                state.applied_index().unwrap_or(0),
            ),
            ("database_bytes", "The size of the keys and values", size),
            (
                "members",
                "Retained members",
                registry.retained().count() as u64,
            ),
            (
                "held_by",
                "Members that hold the cluster version back",
                registry.held_by().len() as u64,
            ),
            (
                "migration_pending",
                "Whether a migration is due or under way",
                (migration.is_some() || registry.awaited_migration().is_some()).into(),
            ),
            (
                "migration_failing",
                "Whether its last attempt failed",
                migration
                    .is_some_and(|it| it.progress.error.is_some())
                    .into(),
            ),
            (
                "client_connections",
                "Connections that count as clients'",
                self.capacity.clients() as u64,
            ),
        ] {
            metrics.register(name, help, ConstGauge::new(value));
        }
        for (name, help, version) in [
            (
                "binary_version",
                "This process's binary",
                Some(self.peers.identity_check.binary.version()),
            ),
            (
                "cluster_version",
                "The cluster version",
                registry.cluster_version(),
            ),
            ("pin", "The pin, if one is set", registry.pin()),
        ] {
            let family = Family::<_, Gauge>::default();
            if let Some(version) = version {
                family
                    .get_or_create(&[("version", version.to_string())])
                    .set(1);
            }
            metrics.register(name, help, family);
        }
        if let Some(expiry) = self
            .tls()
            .and_then(|it| it.expiry().duration_since(UNIX_EPOCH).ok())
        {
            let (name, help) = (
                "certificate_expiry_timestamp_seconds",
                "When its certificate ends",
            );
            metrics.register(name, help, ConstGauge::new(expiry.as_secs()));
        }
        self.counters.clone().register(&mut metrics);
        let mut text = String::new();
        encode(&mut text, &metrics).expect("a string takes any text");
        Ok(text)
    }
}
