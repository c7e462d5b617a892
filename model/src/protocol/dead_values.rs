//! Blanks values that no later step or property can read, so that a search does not tell apart
//! states that behave alike. Runs shown to people keep the real values.

use super::Protocol;
use super::releases::Binary;
use super::slot::Slot;
use super::state::{LateRequest, Plan, Process, Record, Request, State};
use crate::spec::switches::{BumpCounts, BumpGuard, BumpTarget, Check};

/// Which dead values to blank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blanking {
    /// Keeps a plan's target and an expelled member's process. A faulty implementation might read
    /// them, so conformance has to try each one.
    ForReplay,
    All,
}

const BLANK_REQUEST: Request = Request {
    binary: Binary::BLANK,
    judged_at_commit: false,
};

/// A late request that will be refused, whatever it asks for.
const DOOMED: LateRequest = LateRequest {
    request: BLANK_REQUEST,
    superseded: true,
};

impl Protocol {
    /// The state that stands for `state` in a check with symmetry.
    #[doc(hidden)]
    pub fn as_checked(&self, state: State) -> State {
        self.without_dead_values(state, Blanking::All).canonical()
    }

    #[inline]
    pub(crate) fn without_dead_values(&self, mut state: State, blanking: Blanking) -> State {
        for member in state.members() {
            state.set_slot(member, self.blanked_slot(state.slot(member), blanking));
        }
        state.plan = self.blanked_plan(state.plan, blanking);
        state.orphan = self.blanked_plan(state.orphan, blanking);
        state
    }

    #[inline]
    pub(super) fn blanked_slot(&self, mut slot: Slot, blanking: Blanking) -> Slot {
        let expelled = slot.is_expelled();
        if slot.late().is_some_and(|late| expelled || late.superseded) {
            slot.set_late(Some(DOOMED));
        }
        if !expelled {
            return slot;
        }
        if self.spec.bump_counts != BumpCounts::All {
            slot.set_record(Record::Expelled(Binary::BLANK));
        }
        if self.spec.restart_check == Check::Local {
            slot.set_learnt(Binary::BLANK.release);
        }
        match (blanking, slot.process()) {
            (Blanking::All, Process::Running(_)) => {
                slot.set_process(Process::Running(Binary::BLANK))
            }
            (Blanking::All, Process::Proposed(_)) => {
                slot.set_process(Process::Proposed(BLANK_REQUEST))
            }
            _ => {}
        }
        slot
    }

    #[inline]
    pub(super) fn blanked_plan(&self, plan: Option<Plan>, blanking: Blanking) -> Option<Plan> {
        let mut plan = plan?;
        // With these switches a commit finds at most one target, and takes it whatever was planned.
        let is_ignored = self.spec.bump_guard == BumpGuard::Commit
            && self.spec.bump_target == BumpTarget::Lowest;
        if blanking == Blanking::All && (is_ignored || plan.stale) {
            plan.target = Binary::BLANK.release;
        }
        Some(plan)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::common::{any_small_spec, any_wide_spec, random_runs, seeded};
    use crate::property::Property;

    /// The steps and violations of `state` and of its blanked twins must be the same.
    fn assert_twins_behave_alike(protocol: &Protocol, state: State) {
        for blanking in [Blanking::ForReplay, Blanking::All] {
            let behaviour = |state| {
                let mut effects = Vec::new();
                protocol.for_each_effect(&state, |step, effect| {
                    let after = protocol.without_dead_values(effect.state, blanking);
                    effects.push((step, effect.refusal, after));
                });
                let violations = Property::ALL
                    .iter()
                    .map(|&it| protocol.violates(&state, it));
                (effects, violations.collect::<Vec<_>>())
            };
            assert_eq!(
                behaviour(state),
                behaviour(protocol.without_dead_values(state, blanking))
            );
        }
    }

    proptest! {
        #![proptest_config(seeded(40))]

        /// Searches with no reduction at all.
        #[test]
        fn a_blanked_value_is_never_read(spec in any_small_spec()) {
            let protocol = Protocol::new(&spec);
            let mut seen = HashSet::new();
            let mut pending = vec![protocol.initial_state()];
            while let Some(state) = pending.pop() {
                assert_twins_behave_alike(&protocol, state);
                let next = protocol.enabled_steps(&state).filter_map(|it| protocol.step(&state, it));
                pending.extend(next.map(|effect| effect.state).filter(|next| seen.insert(*next)));
            }
        }

        #[test]
        fn nor_is_one_read_among_more_members_and_releases(spec in any_wide_spec()) {
            let protocol = Protocol::new(&spec);
            for run in random_runs(&protocol, 20) {
                for event in run.events() {
                    assert_twins_behave_alike(&protocol, event.after);
                }
            }
        }
    }
}
