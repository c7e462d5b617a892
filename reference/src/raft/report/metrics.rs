//! What a member counts as it runs.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Registry, Unit};

/// Clones share the counts.
#[derive(Clone)]
pub(in crate::raft) struct Counters {
    pub(in crate::raft) commands: Family<[(&'static str, &'static str); 2], Counter>,
    pub(in crate::raft) responses: Family<[(&'static str, u16); 1], Counter>,
    pub(in crate::raft) syncs: Histogram,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            commands: Family::default(),
            responses: Family::default(),
            syncs: Histogram::new(exponential_buckets(0.000_25, 2.0, 15)),
        }
    }
}

impl Counters {
    pub(in crate::raft) fn register(self, registry: &mut Registry) {
        let Self {
            commands,
            responses,
            syncs,
        } = self;
        registry.register(
            "commands",
            "The gate's commands that this process has applied",
            commands,
        );
        registry.register("responses", "Answers to clients, by HTTP status", responses);
        registry.register_with_unit(
            "sync",
            "Time to write and sync one commit",
            Unit::Seconds,
            syncs,
        );
    }
}
