//! What to hold of the traffic between nodes. The gate's commands travel in their stored form, so
//! they can be found by their bytes. Heartbeats take other connections, and go on.

use std::collections::{BTreeMap, BTreeSet};

use skewgate_reference::Command;

use crate::targets::proxy::{Chunk, Fate, Rules};

/// Each hold notes whether it has caught anything yet.
#[derive(Default)]
pub(super) struct Holds {
    /// The entry that moves the version is kept from every follower.
    pub(super) plan: Option<bool>,
    /// By member. Its registration is kept from the leader.
    pub(super) requests: BTreeMap<String, bool>,
    pub(super) unaware: BTreeSet<String>,
}

impl Rules for Holds {
    type Link = ();

    fn fate(&mut self, (): &mut (), chunk: &Chunk) -> Fate {
        if !chunk.is_inbound {
            return Fate::Pass;
        }
        let plan = self
            .plan
            .iter_mut()
            .filter(|_| chunk.has(Command::Advance.encode()));
        // On its way to the member itself, a registration is an old entry of the log.
        let registers = |name: &String| {
            chunk.has("\"register\"")
                && chunk.has(format!("\"name\":\"{name}\""))
                && name != chunk.member
        };
        let requests = self.requests.iter_mut().filter(|it| registers(it.0));
        let caught = plan
            .chain(requests.map(|it| it.1))
            .map(|has_caught| *has_caught = true);
        match caught.count() > 0 || self.unaware.contains(chunk.member) {
            true => Fate::Hold,
            false => Fate::Pass,
        }
    }
}
