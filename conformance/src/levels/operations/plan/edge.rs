//! The moments at which the governor's rules are put to the test.

use std::cmp::Ordering;

use skewgate_model::{Binary, Member, Protocol, Release};

use crate::levels::operations::event::Taken;

/// A moment at which a governor that is slightly wrong, in either direction, shows it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Edge {
    Rises,
    Falls,
    RiseBlockedByOne,
    RiseBlockedByPin,
    FallBlockedByOne,
    /// The last member that was ahead has come back or gone, which ends a rollback or a downgrade.
    LevelsOut,
}

impl Taken {
    /// The edge that this stands at, and the one member that blocks the move, if that is what does.
    pub(super) fn edge(&self, protocol: &Protocol) -> Option<(Edge, Option<Member>)> {
        let key = |it: Release| protocol.series_between(self.after.cluster_version(), it);
        let (state, version) = (&self.after, key(self.after.cluster_version()));
        let blockers = |blocks: &dyn Fn(Binary) -> bool| {
            let mut all = state.retained().filter(|it| blocks(it.1)).map(|it| it.0);
            [all.next(), all.next()]
        };
        let releases = state.retained().map(|it| it.1.release);
        let lowest = releases.clone().chain(state.pin()).min()?;
        Some(match version.cmp(&key(self.before.cluster_version())) {
            Ordering::Greater => (Edge::Rises, None),
            Ordering::Less => (Edge::Falls, None),
            Ordering::Equal if key(lowest) < version => {
                match blockers(&|it| !protocol.in_window(it, lowest)) {
                    [Some(one), None] => (Edge::FallBlockedByOne, Some(one)),
                    _ => return None,
                }
            }
            Ordering::Equal if key(releases.max()?) <= version => {
                self.before
                    .retained()
                    .find(|it| key(it.1.release) > version)?;
                (Edge::LevelsOut, None)
            }
            Ordering::Equal => match (blockers(&|it| key(it.release) <= version), state.pin()) {
                ([None, _], Some(_)) => (Edge::RiseBlockedByPin, None),
                ([Some(one), None], None) => (Edge::RiseBlockedByOne, Some(one)),
                _ => return None,
            },
        })
    }
}
