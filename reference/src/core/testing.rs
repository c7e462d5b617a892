//! Ways around the rules, so that a test can build a faulty state machine. Not a stable interface.

use super::cluster::Cluster;
use super::command::{Outcome, Registration};
use super::registry::Registry;
use super::version::{Series, Version};

#[doc(hidden)]
impl Registry {
    fn force(&mut self, change: impl FnOnce(&mut Cluster)) -> Outcome {
        change(self.cluster.as_mut().expect("the registry is bootstrapped"));
        self.relabel();
        Outcome::Changed
    }

    pub fn force_record(&mut self, request: &Registration) -> Outcome {
        self.force(|cluster| drop(cluster.write_record(request)))
    }

    pub fn force_cluster_version(&mut self, version: Version) -> Outcome {
        self.force(|cluster| cluster.version = version)
    }

    pub fn force_floor(&mut self, floor: Option<Series>) -> Outcome {
        self.force(|cluster| cluster.migrations.floor = floor)
    }

    pub fn force_pin(&mut self, version: Version) -> Outcome {
        self.force(|cluster| cluster.pin = Some(version))
    }

    pub fn force_expel(&mut self, id: u64) -> Outcome {
        self.force(|cluster| {
            let index = cluster.position(id).expect("the member has a record");
            cluster.records[index].expelled = true;
        })
    }
}
