//! Who can be reached, and whether they are enough.

use super::Protocol;
use super::releases::Binary;
use super::state::{Member, State};

impl Protocol {
    /// Whether `member` has a process that the others have stopped talking to, under `cuts-off`.
    #[inline]
    #[doc(hidden)]
    pub fn is_cut_off(&self, state: &State, member: Member) -> bool {
        let is_too_old = |it| self.releases.is_below_window(it, state.cluster_version);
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

    /// Whether more than half of the voters are reachable.
    #[inline]
    pub fn has_quorum(&self, state: &State) -> bool {
        self.is_partial || state.most_are(|it| self.is_reachable(state, it))
    }
}

impl State {
    /// The members that have a vote, whether they are up or down.
    #[inline]
    pub fn voters(&self) -> impl Iterator<Item = Member> + Clone {
        self.retained().map(|(member, _)| member)
    }

    /// Whether more than half of the voters are so.
    #[inline]
    pub(crate) fn most_are(&self, is_so: impl Fn(Member) -> bool) -> bool {
        let vote = |member| if is_so(member) { 1 } else { -1 };
        self.voters().map(vote).sum::<i32>() > 0
    }
}
