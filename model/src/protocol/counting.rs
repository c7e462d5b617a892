//! Whom the governor counts, and what it reads of them.

use super::Protocol;
use super::releases::{Binary, BinarySet, ReleaseSet};
use super::slot::Record;
use super::state::{Member, State};
use crate::spec::{BumpCounts, Role, VersionSource};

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
        state.members().filter_map(move |member| {
            let running = || self.heard_running(state, member);
            let (spec, role) = (&self.spec, state.role(member));
            let reading = match state.record(member) {
                _ if spec.counts_no(role) => return None,
                Record::None => return None,
                Record::Expelled(recorded) if spec.counts_expelled(role) => Some(recorded),
                Record::Expelled(_) => return None,
                Record::Retained(_) if spec.counts_only_running(role) && running().is_none() => {
                    return None;
                }
                Record::Retained(recorded) => match self.spec.version_source {
                    VersionSource::Recorded => Some(recorded),
                    VersionSource::Polled => running(),
                },
            };
            Some((member, reading))
        })
    }

    /// What the governor reads of each possible group. Groups that it reads alike come once.
    #[inline]
    pub(super) fn readings(&self, state: &State) -> impl Iterator<Item = BinarySet> {
        let counted = self.counted(state);
        let read = |(member, it): (Member, Option<Binary>)| Some((state.role(member), it?));
        let all: Option<BinarySet> = counted.clone().map(read).collect();
        let is_a_group = move |part: &BinarySet| match self.spec.bump_counts {
            _ if part.is_empty() => false,
            BumpCounts::Retained | BumpCounts::Running | BumpCounts::All => true,
            // The leader may be out of view.
            BumpCounts::Leader if self.is_partial && part.of_voters().is_empty() => true,
            BumpCounts::Leader => part.of_voters().iter().count() == 1,
            BumpCounts::Quorum => {
                let is_in = |it: &_| read(*it).is_some_and(|it| part.of_voters().contains(it));
                self.are_most(state, counted.clone().filter(is_in).map(|it| it.0))
            }
        };
        let smaller = move |part: &BinarySet| match self.spec.counts_a_group() {
            true => part.next_smaller_part_of(all?),
            false => None,
        };
        std::iter::successors(all, smaller).filter(is_a_group)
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
            let (voters, workers): (Vec<_>, Vec<_>) = read
                .filter(|&(member, it)| binaries.contains((state.role(member), it)))
                .partition(|it| state.role(it.0) == Role::Voter);
            Group {
                members: voters.into_iter().take(most).chain(workers).collect(),
                targets: self.targets_of(state, binaries),
            }
        };
        self.readings(state).map(group).collect()
    }
}
