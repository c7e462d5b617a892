//! Whom the governor counts, and what it reads of them.

use super::Protocol;
use super::releases::{Binary, BinarySet, ReleaseSet};
use super::slot::Record;
use super::state::{Member, State};
use crate::spec::{BumpCounts, Reading, VersionSource};

/// Members that the governor may count together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
#[non_exhaustive]
pub struct Group {
    /// Each member, with the binary that the governor reads.
    pub members: Vec<(Member, Binary)>,
    /// Where the version may go, by these members alone.
    pub targets: ReleaseSet,
}

impl Protocol {
    /// The members that the governor counts, or draws a group from, each with the binary it reads.
    /// That is `None` for a member that it polls and cannot reach.
    #[inline]
    pub(crate) fn counted(
        &self,
        state: &State,
    ) -> impl Iterator<Item = (Member, Option<Binary>)> + Clone {
        let only_running = self.counts_only_running();
        state.members().filter_map(move |member| {
            let running = || self.heard_running(state, member);
            let reading = match state.record(member) {
                Record::None => return None,
                Record::Expelled(recorded) if self.reads.has(Reading::ExpelledRecords) => {
                    Some(recorded)
                }
                Record::Expelled(_) => return None,
                Record::Retained(_) if only_running && running().is_none() => return None,
                Record::Retained(recorded) => match self.spec.version_source {
                    VersionSource::Recorded => Some(recorded),
                    VersionSource::Polled => running(),
                },
            };
            Some((member, reading))
        })
    }

    #[inline]
    pub(crate) fn counts_only_running(&self) -> bool {
        self.spec.bump_counts == BumpCounts::Running || self.spec.counts_a_group()
    }

    /// What the governor reads of each possible group. Groups that it reads alike come once.
    #[inline]
    pub(super) fn readings(&self, state: &State) -> impl Iterator<Item = BinarySet> {
        let counted = self.counted(state);
        let all: Option<BinarySet> = counted.clone().map(|(_, reading)| reading).collect();
        let is_a_group = move |part: &BinarySet| match self.spec.bump_counts {
            BumpCounts::Retained | BumpCounts::Running | BumpCounts::All => true,
            BumpCounts::Leader => part.iter().count() == 1,
            BumpCounts::Quorum => {
                let is_in = |it: &(_, Option<_>)| it.1.is_some_and(|binary| part.contains(binary));
                self.are_most(state, counted.clone().filter(is_in).map(|it| it.0))
            }
        };
        let smaller = move |part: &BinarySet| match self.spec.counts_a_group() {
            true => part.next_smaller_part_of(all?),
            false => None,
        };
        std::iter::successors(all.filter(|it| !it.is_empty()), smaller).filter(is_a_group)
    }

    /// A group for each set of binaries that the governor may read. Unless the spec
    /// [counts a group](crate::Spec::counts_a_group), there is one at most.
    #[doc(hidden)]
    pub fn groups(&self, state: &State) -> Vec<Group> {
        let most = match self.spec.bump_counts {
            BumpCounts::Leader => 1,
            _ => usize::MAX,
        };
        let group = |binaries: BinarySet| {
            let read = self
                .counted(state)
                .filter_map(|(member, it)| Some((member, it?)));
            Group {
                members: read
                    .filter(|it| binaries.contains(it.1))
                    .take(most)
                    .collect(),
                targets: self.targets_of(state, binaries),
            }
        };
        self.readings(state).map(group).collect()
    }
}
