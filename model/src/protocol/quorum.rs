//! Who can be reached, and whether they are enough.

use tinyvec::ArrayVec;

use super::Protocol;
use super::releases::Binary;
use super::state::{Member, State};
use crate::spec::{MAX_SLOTS, Role};

/// What counting the slots of a state would not show of the cluster that they stand for.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Tally {
    pub(crate) has_quorum: bool,
    pub(crate) voters: i32,
    /// For each slot, how many members it stands for.
    pub(crate) weights: ArrayVec<[i32; MAX_SLOTS]>,
}

impl Protocol {
    /// Whether `member` has a process that the others have stopped talking to, under `cuts-off`.
    #[inline]
    #[doc(hidden)]
    pub fn is_cut_off(&self, state: &State, member: Member) -> bool {
        let is_too_old = |it| {
            self.releases
                .is_below_window(state.role(member), it, state.cluster_version)
        };
        self.spec.cuts_off && state.started(member).is_some_and(is_too_old)
    }

    /// Whether `member` has a process that is not cut off.
    #[inline]
    #[doc(hidden)]
    pub fn is_reachable(&self, state: &State, member: Member) -> bool {
        !state.is_down(member) && !self.is_cut_off(state, member)
    }

    /// The binary that `member` is serving with, as far as the others can tell.
    #[inline]
    pub(crate) fn heard_running(&self, state: &State, member: Member) -> Option<Binary> {
        (state.running(member)).filter(|_| !self.is_cut_off(state, member))
    }

    /// Whether more than half of the voters are reachable. With none, the registry is a service
    /// of its own, and always answers.
    #[inline]
    pub fn has_quorum(&self, state: &State) -> bool {
        match &self.tally {
            _ if self.spec.members == 0 => true,
            Some(tally) => tally.has_quorum,
            None => self.is_partial || state.most_are(|it| self.is_reachable(state, it)),
        }
    }

    /// Whether more than half of the voters are running and not cut off, or there are none.
    #[inline]
    pub(crate) fn has_serving_majority(&self, state: &State) -> bool {
        self.spec.members == 0 || state.most_are(|it| self.heard_running(state, it).is_some())
    }

    /// Whether these voters are more than half of all.
    #[inline]
    pub(super) fn are_most(&self, state: &State, some: impl Iterator<Item = Member>) -> bool {
        match &self.tally {
            Some(it) => 2 * some.map(|member| it.weights[member.index()]).sum::<i32>() > it.voters,
            None => 2 * some.count() > state.voters().count(),
        }
    }
}

impl State {
    /// The members that have a vote, whether they are up or down.
    #[inline]
    pub fn voters(&self) -> impl Iterator<Item = Member> + Clone {
        self.retained_of(Role::Voter)
    }

    /// Whether more than half of the voters are so.
    #[inline]
    pub(crate) fn most_are(&self, is_so: impl Fn(Member) -> bool) -> bool {
        let vote = |member| if is_so(member) { 1 } else { -1 };
        self.voters().map(vote).sum::<i32>() > 0
    }
}
