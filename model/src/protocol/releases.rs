//! Releases and binaries as small numbers, and the window rule over them.

use crate::base::version::Series;
use crate::spec::{Lag, MAX_RELEASES, Order, Role, Spec, Window};

/// One of a spec's releases. Releases compare as their versions do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub(super) u8);

/// A release, and whether it was started with `next-cluster-version-compatible`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Binary {
    /// The executable's version.
    pub release: Release,
    /// Whether it may run in a cluster one series newer than itself.
    pub flagged: bool,
}

impl Binary {
    /// Stands where no binary is meant.
    pub(crate) const BLANK: Self = Self {
        release: Release(0),
        flagged: false,
    };

    /// Its place among all binaries, in their order.
    #[inline(always)]
    pub(crate) fn number(self) -> u32 {
        u32::from(self.release.0) << 1 | u32::from(self.flagged)
    }

    #[inline(always)]
    pub(crate) fn numbered(number: u32) -> Self {
        Self {
            release: Release((number >> 1) as u8),
            flagged: number & 1 == 1,
        }
    }
}

impl Release {
    /// Its place among the spec's releases, lowest first.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// 0 for none, and from 1 up in the releases' order.
    #[inline(always)]
    pub(super) fn digit(release: Option<Self>) -> u32 {
        release.map_or(0, |it| u32::from(it.0) + 1)
    }

    #[inline(always)]
    pub(super) fn from_digit(digit: u32) -> Option<Self> {
        digit.checked_sub(1).map(|it| Self(it as u8))
    }

    pub(crate) fn unflagged(self) -> Binary {
        Binary {
            release: self,
            flagged: false,
        }
    }
}

/// A set of releases, visited lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReleaseSet(u16);

const _: () = assert!(MAX_RELEASES <= u16::BITS as usize);

impl ReleaseSet {
    /// Whether it has `release`.
    #[inline]
    pub fn contains(self, release: Release) -> bool {
        self.0 >> release.0 & 1 == 1
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether it has no release.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Its releases, lowest first.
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

/// A set of binaries, each as a member of some role has it. However many members there are, they
/// run only a few.
#[derive(Clone, Copy)]
pub(crate) struct BinarySet(u64);

impl BinarySet {
    /// The places of the voters' binaries. Each has the workers' after it.
    const OF_VOTERS: u64 = u64::MAX / 3;

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn contains(self, it: (Role, Binary)) -> bool {
        self.0 & Self::from_iter([it]).0 != 0
    }

    pub(super) fn of_voters(self) -> Self {
        Self(self.0 & Self::OF_VOTERS)
    }

    /// From `whole` on, this leads through each of its parts that has all of the workers' binaries.
    pub(super) fn next_smaller_part_of(self, whole: Self) -> Option<Self> {
        let voters = self.of_voters().0.checked_sub(1)? & whole.of_voters().0;
        Some(Self(voters | whole.0 & !Self::OF_VOTERS))
    }

    /// Lowest first.
    pub(super) fn iter(mut self) -> impl Iterator<Item = (Role, Binary)> + Clone {
        std::iter::from_fn(move || {
            let lowest = (self.0 != 0).then_some(self.0.trailing_zeros())?;
            self.0 &= self.0 - 1;
            Some((
                Role::ALL[lowest as usize & 1],
                Binary::numbered(lowest >> 1),
            ))
        })
    }

    pub(super) fn binaries(self) -> impl Iterator<Item = Binary> + Clone {
        self.iter().map(|(_, binary)| binary)
    }
}

impl FromIterator<(Role, Binary)> for BinarySet {
    fn from_iter<I: IntoIterator<Item = (Role, Binary)>>(all: I) -> Self {
        let bit = |(role, binary): (Role, Binary)| 1 << (binary.number() << 1 | role as u32);
        Self(all.into_iter().fold(0, |set, each| set | bit(each)))
    }
}

/// How records are too far apart.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skew {
    /// They cover more series than the window is wide.
    Span,
    /// One of this role is of a later series than one of the role that must go first.
    Ahead(Role),
}

/// How a spec's releases relate, worked out once.
#[derive(Clone, Debug)]
pub(crate) struct Releases {
    series: Vec<Series>,
    /// For each release, how many of the spec's series are lower.
    ranks: [u8; MAX_RELEASES],
    /// For each release, those of its own series.
    siblings: [ReleaseSet; MAX_RELEASES],
    /// For each release, those whose series follows its own.
    followers: [ReleaseSet; MAX_RELEASES],
    /// For each release, those whose series is within reach of its own.
    reach: [ReleaseSet; MAX_RELEASES],
    /// For each role and cluster version, the releases that are in the window with no flag.
    windows: [[ReleaseSet; MAX_RELEASES]; 2],
    is_window_wide: bool,
    workers_lag: bool,
    order: Order,
    binaries: Vec<Binary>,
    /// The lowest release of each series that migrates the data.
    migrating: ReleaseSet,
}

impl Releases {
    pub(super) fn new(spec: &Spec) -> Self {
        let series: Vec<Series> = spec.releases.iter().map(|each| each.series()).collect();
        let all = || (0..series.len() as u8).map(Release);
        let related = |series_for: &dyn Fn(Series) -> Vec<Series>| {
            let mut sets = [ReleaseSet::default(); MAX_RELEASES];
            for (set, wanted) in sets
                .iter_mut()
                .zip(series.iter().map(|&own| series_for(own)))
            {
                *set = all()
                    .filter(|it| wanted.contains(&series[it.index()]))
                    .collect();
            }
            sets
        };
        let mut ranks = [0; MAX_RELEASES];
        for at in 1..series.len() {
            ranks[at] = ranks[at - 1] + u8::from(series[at] != series[at - 1]);
        }
        let siblings = related(&|own| vec![own]);
        let followers = related(&|own| {
            series
                .iter()
                .copied()
                .filter(|&it| spec.follows(it, own))
                .collect()
        });
        let reach = related(&|own| spec.within_reach(own));
        let with_lag = related(&|own| {
            let is_inside = |it: &Series| spec.reaches(own, *it) || spec.may_lag(*it, own);
            series.iter().copied().filter(is_inside).collect()
        });
        let binaries = all()
            .flat_map(|release| [false, true].map(|flagged| Binary { release, flagged }))
            .filter(|b| !b.flagged || spec.flag_series.contains(&series[b.release.index()]))
            .collect();
        let lowest_of = |wanted| all().find(|it| series[it.index()] == wanted);
        Self {
            migrating: spec
                .migrations
                .iter()
                .filter_map(|&it| lowest_of(it))
                .collect(),
            series,
            ranks,
            siblings,
            followers,
            reach,
            windows: [reach, with_lag],
            workers_lag: spec.lag != Lag::Series(0),
            order: spec.order,
            is_window_wide: spec.window != Window::Series(1),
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

    #[inline]
    pub(super) fn migrating(&self) -> ReleaseSet {
        self.migrating
    }

    pub(crate) fn series(&self, release: Release) -> Series {
        self.series[release.index()]
    }

    #[inline]
    pub(super) fn rank(&self, release: Release) -> u8 {
        self.ranks[release.index()]
    }

    #[inline]
    pub(crate) fn same_series(&self, one: Release, other: Release) -> bool {
        self.siblings[one.index()].contains(other)
    }

    /// The release that stands for the whole series of `release`.
    pub(crate) fn lowest_sibling(&self, release: Release) -> Release {
        self.siblings[release.index()]
            .iter()
            .next()
            .unwrap_or(release)
    }

    #[inline]
    pub(crate) fn lower_series(&self, one: Release, than: Release) -> bool {
        one < than && !self.same_series(one, than)
    }

    /// Whether `later`'s series follows `earlier`'s.
    #[inline]
    pub(crate) fn follows(&self, later: Release, earlier: Release) -> bool {
        self.followers[earlier.index()].contains(later)
    }

    /// Whether `later`'s series is within reach of `earlier`'s, as its own is.
    #[inline]
    pub(crate) fn within_reach(&self, later: Release, earlier: Release) -> bool {
        self.reach[earlier.index()].contains(later)
    }

    #[inline]
    pub(crate) fn in_window(&self, role: Role, binary: Binary, cluster_version: Release) -> bool {
        self.windows[role as usize][cluster_version.index()].contains(binary.release)
            || (binary.flagged && self.follows(cluster_version, binary.release))
    }

    #[inline]
    pub(crate) fn is_below_window(
        &self,
        role: Role,
        binary: Binary,
        cluster_version: Release,
    ) -> bool {
        self.lower_series(binary.release, cluster_version)
            && !self.in_window(role, binary, cluster_version)
    }

    /// How these records have unbounded skew, if they do.
    #[inline]
    pub(crate) fn skew(&self, records: impl Iterator<Item = (Role, Release)>) -> Option<Skew> {
        let mut by_role = [ReleaseSet::default(); 2];
        records.for_each(|(role, it)| by_role[role as usize].0 |= 1 << it.0);
        let [voters, workers] = by_role;
        let is_ahead = |second: ReleaseSet, first: ReleaseSet| {
            let (lowest, highest) = (first.iter().next(), second.iter().last());
            (lowest.zip(highest))
                .is_some_and(|(lowest, highest)| self.lower_series(lowest, highest))
        };
        let spanned = if self.workers_lag {
            voters
        } else {
            voters.union(workers)
        };
        match self.order {
            _ if !self.span_is_bounded(spanned) => Some(Skew::Span),
            Order::VotersFirst if is_ahead(workers, voters) => Some(Skew::Ahead(Role::Worker)),
            Order::WorkersFirst if is_ahead(voters, workers) => Some(Skew::Ahead(Role::Voter)),
            _ => None,
        }
    }

    /// Whether they span at most two series, one following the other. Under a wider window, the
    /// later of any two must be within reach of the earlier.
    #[inline]
    fn span_is_bounded(&self, releases: ReleaseSet) -> bool {
        if self.is_window_wide {
            let reaches_the_rest =
                |own| (releases.iter()).all(|it| it < own || self.within_reach(it, own));
            return releases.iter().all(reaches_the_rest);
        }
        let beyond_lowest_series = |set: ReleaseSet| {
            let lowest = set.iter().next()?;
            Some((lowest, ReleaseSet(set.0 & !self.siblings[lowest.index()].0)))
        };
        let Some((first, rest)) = beyond_lowest_series(releases) else {
            return true;
        };
        beyond_lowest_series(rest)
            .is_none_or(|(second, rest)| self.follows(second, first) && rest.is_empty())
    }
}
