//! Releases and binaries as small numbers, and the window rule over them.

use crate::spec::{MAX_RELEASES, Spec};
use crate::version::Series;

/// One of a spec's releases. Releases compare as their versions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub(super) u8);

/// A release, and whether it was started with `next-cluster-version-compatible`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binary {
    /// The executable's version.
    pub release: Release,
    /// Whether it may run in a cluster one series newer than itself.
    pub flagged: bool,
}

impl Binary {
    /// Stands where no binary is meant.
    pub(super) const BLANK: Self = Self {
        release: Release(0),
        flagged: false,
    };
}

impl Release {
    /// Its place among the spec's releases, lowest first.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A set of releases, visited lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReleaseSet(u16);

const _: () = assert!(MAX_RELEASES <= u16::BITS as usize);

impl ReleaseSet {
    pub(crate) fn contains(self, release: Release) -> bool {
        self.0 >> release.0 & 1 == 1
    }

    /// Whether it has no release.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[doc(hidden)]
    pub fn iter(mut self) -> impl Iterator<Item = Release> + Clone {
        std::iter::from_fn(move || {
            let lowest = (!self.is_empty()).then_some(self.0.trailing_zeros() as u8)?;
            self.0 &= self.0 - 1;
            Some(Release(lowest))
        })
    }
}

impl FromIterator<Release> for ReleaseSet {
    fn from_iter<I: IntoIterator<Item = Release>>(releases: I) -> Self {
        Self(releases.into_iter().fold(0, |set, each| set | 1 << each.0))
    }
}

/// How a spec's releases relate, worked out once.
#[derive(Clone, Debug)]
pub(crate) struct Releases {
    series: Vec<Series>,
    /// For each release, those whose series follows its own.
    followers: Vec<ReleaseSet>,
    binaries: Vec<Binary>,
}

impl Releases {
    pub(super) fn new(spec: &Spec) -> Self {
        let series: Vec<Series> = spec.releases.iter().map(|each| each.series()).collect();
        let all = || (0..series.len() as u8).map(Release);
        let followers = series
            .iter()
            .map(|&earlier| {
                let follows = |later: &Release| spec.follows(series[later.index()], earlier);
                all().filter(follows).collect()
            })
            .collect();
        let binaries = all()
            .flat_map(|release| [false, true].map(|flagged| Binary { release, flagged }))
            .filter(|b| !b.flagged || spec.flag_series.contains(&series[b.release.index()]))
            .collect();
        Self {
            series,
            followers,
            binaries,
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Release> + Clone + use<> {
        (0..self.series.len() as u8).map(Release)
    }

    /// Every binary that someone may start.
    pub(crate) fn binaries(&self) -> &[Binary] {
        &self.binaries
    }

    pub(crate) fn series(&self, release: Release) -> Series {
        self.series[release.index()]
    }

    pub(crate) fn same_series(&self, one: Release, other: Release) -> bool {
        self.series(one) == self.series(other)
    }

    pub(crate) fn lower_series(&self, one: Release, than: Release) -> bool {
        self.series(one) < self.series(than)
    }

    /// Whether `later`'s series follows `earlier`'s.
    pub(crate) fn follows(&self, later: Release, earlier: Release) -> bool {
        self.followers[earlier.index()].contains(later)
    }

    pub(crate) fn in_window(&self, binary: Binary, cluster_version: Release) -> bool {
        self.same_series(binary.release, cluster_version)
            || self.follows(binary.release, cluster_version)
            || (binary.flagged && self.follows(cluster_version, binary.release))
    }

    /// Whether they span at most two series, one following the other.
    pub(crate) fn skew_is_bounded(&self, releases: ReleaseSet) -> bool {
        let (Some(lowest), Some(highest)) = (releases.iter().next(), releases.iter().last()) else {
            return true;
        };
        self.same_series(lowest, highest)
            || (self.follows(highest, lowest)
                && releases
                    .iter()
                    .all(|each| self.same_series(each, lowest) || self.same_series(each, highest)))
    }
}
