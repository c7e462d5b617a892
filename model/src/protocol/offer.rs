//! Which steps a search tries, and in what order.

use super::Protocol;
use super::releases::ReleaseSet;
use super::state::State;
use super::step::{Effect, Step};

impl Protocol {
    /// Shows `visit` each step that is enabled in `state`, in the order of [`Self::offer_steps`].
    #[inline(always)]
    pub(crate) fn for_each_effect(&self, state: &State, mut visit: impl FnMut(Step, Effect)) {
        self.offer_steps(
            state,
            self.worth_planning(state),
            // Inlined, each offer is a direct test of one row's guard.
            #[inline(always)]
            |step| {
                if let Some(effect) = self.step_inlined(state, step) {
                    visit(step, effect);
                }
            },
        );
    }

    /// No other plan is enabled. Asking each release's own guard would work the targets out again.
    #[inline]
    pub(super) fn worth_planning(&self, state: &State) -> ReleaseSet {
        if state.plan.is_none() && self.has_quorum(state) {
            self.targets(state)
        } else {
            ReleaseSet::default()
        }
    }

    /// Offers `plans` and every other step, in the order that breaks ties between runs.
    /// Finishing what is under way comes first, so the shortest run also reads in a natural order.
    #[inline(always)]
    pub(super) fn offer_steps(
        &self,
        state: &State,
        plans: ReleaseSet,
        mut offer: impl FnMut(Step),
    ) {
        macro_rules! for_each_member {
            ($($step:path),+) => {
                $(for member in state.members() {
                    offer($step(member));
                })+
            };
        }
        for_each_member!(Step::Commit, Step::Check, Step::Learn, Step::CommitLate);
        for member in state.members() {
            for &binary in self.releases.binaries() {
                offer(Step::Start(member, binary));
            }
        }
        for_each_member!(Step::Stop, Step::LoseLate, Step::Expel, Step::Forget);
        for release in plans.iter() {
            offer(Step::Plan(release));
        }
        offer(Step::CommitPlan);
        offer(Step::LeaderChange);
        offer(Step::CommitOrphan);
        offer(Step::LoseOrphan);
        for release in self.releases.all() {
            offer(Step::Pin(release));
        }
        offer(Step::Unpin);
    }
}
