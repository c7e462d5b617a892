//! Which series follow which, and how far a window reaches.

use std::collections::BTreeMap;

use super::{Lag, Spec, Window};
use crate::base::version::{Series, Version};

impl Spec {
    /// Whether `later` is `earlier`'s next minor, or the far end of a bridge from it.
    pub(crate) fn follows(&self, later: Series, earlier: Series) -> bool {
        earlier.next_minor() == Some(later) || self.bridges.contains(&(earlier, later))
    }

    /// Those of the releases' series that are within reach of `own`, lowest first.
    pub(crate) fn within_reach(&self, own: Series) -> Vec<Series> {
        let mut released = Vec::from_iter(self.releases.iter().map(Version::series));
        released.dedup();
        released.retain(|&it| self.reaches(own, it));
        released
    }

    /// Whether some release is too far ahead of another to join a cluster of that one.
    pub(crate) fn has_release_beyond_window(&self) -> bool {
        let all = || self.releases.iter().map(Version::series);
        all().any(|low| all().any(|high| low < high && !self.reaches(low, high)))
    }

    /// Whether `later` is within reach of `own`. Neither need have a release.
    pub(crate) fn reaches(&self, own: Series, later: Series) -> bool {
        match self.window {
            Window::Series(1) => later == own || self.follows(later, own),
            Window::Series(most) => self.hops(own, later) <= most as u128,
            Window::Any => later >= own,
        }
    }

    /// Whether a worker of `own` is no further behind a cluster of `later` than it may be.
    pub(crate) fn may_lag(&self, own: Series, later: Series) -> bool {
        match self.lag {
            Lag::Series(most) => self.hops(own, later) <= most as u128,
            Lag::Any => own <= later,
        }
    }

    /// The fewest hops from `own` to `later`. They may pass through series that the spec does not name.
    /// Every hop goes forwards, so one pass upwards finds them.
    fn hops(&self, own: Series, later: Series) -> u128 {
        const NO_WAY: u128 = u128::MAX;
        let ends = self.bridges.iter().flat_map(|&(from, to)| [from, to]);
        let named = ends.chain([later]);
        let mut hops = BTreeMap::from_iter(named.map(|it| (it, NO_WAY)).chain([(own, 0)]));
        let ascending = Vec::from_iter(hops.keys().copied());
        for (at, &from) in ascending.iter().enumerate() {
            let bridges = self.bridges.range((from, from)..);
            let bridged = bridges.take_while(|it| it.0 == from).map(|it| (it.1, 1));
            let next = (ascending.get(at + 1)).and_then(|&to| Some((to, to.minors_after(from)?)));
            for (to, count) in bridged.chain(next) {
                hops.insert(to, hops[&to].min(hops[&from].saturating_add(count.into())));
            }
        }
        hops[&later]
    }
}
