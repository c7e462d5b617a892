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
    /// The edge that this stands at by series, or failing that by patch. With it
    /// comes the one member that blocks the move, if that is what does.
    pub(super) fn edges(&self, protocol: &Protocol) -> [Option<(Edge, Option<Member>)>; 2] {
        let by_series = self.edge(protocol, |it| {
            protocol.series_between(self.after.cluster_version(), it)
        });
        let by_patch = || self.edge(protocol, |it| it);
        [by_series, by_series.is_none().then(by_patch).flatten()]
    }

    fn edge<K: Ord + Copy>(
        &self,
        protocol: &Protocol,
        key: impl Fn(Release) -> K,
    ) -> Option<(Edge, Option<Member>)> {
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
