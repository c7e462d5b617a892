//! Blanks values that no later step or property can read, so that a search does not tell apart
//! states that behave alike. Runs shown to people keep the real values.

use crate::protocol::{Binary, LateRequest, Plan, Process, Protocol, Record, Request, Slot, State};
use crate::spec::BumpTarget;

/// Which dead values to blank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blanking {
    Nothing,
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
    #[inline]
    pub(super) fn blank_dead_values(&self, state: &mut State, blanking: Blanking) {
        if blanking == Blanking::Nothing {
            return;
        }
        for slot in &mut state.slots {
            self.blank_slot(slot, blanking);
        }
        for plan in [&mut state.plan, &mut state.orphan].into_iter().flatten() {
            self.blank_plan(plan, blanking);
        }
    }

    #[inline]
    fn blank_slot(&self, slot: &mut Slot, blanking: Blanking) {
        let expelled = matches!(slot.record, Record::Expelled(_));
        if slot.late.is_some_and(|late| expelled || late.superseded) {
            slot.late = Some(DOOMED);
        }
        if !expelled {
            return;
        }
        if !self.spec.counts_expelled() {
            slot.record = Record::Expelled(Binary::BLANK);
        }
        (slot.learnt, slot.disk_format) = (None, None);
        match (blanking, &mut slot.process) {
            (Blanking::All, Process::Running(binary)) => *binary = Binary::BLANK,
            (Blanking::All, Process::Proposed(request)) => *request = BLANK_REQUEST,
            _ => {}
        }
    }

    #[inline]
    fn blank_plan(&self, plan: &mut Plan, blanking: Blanking) {
        // With these switches a commit finds at most one target, and takes it whatever was planned.
        let is_ignored = self.plans_find_new_targets()
            && self.spec.bump_target == BumpTarget::Lowest
            && !self.spec.counts_a_group();
        // Members go on preparing a plan that is void.
        let is_void = plan.stale && !self.spec.bump_prepare;
        if blanking == Blanking::All && (is_ignored || is_void) {
            plan.target = Binary::BLANK.release;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::base::property::Property;
    use crate::testing::{any_small_spec, any_spec, random_runs, seeded};

    /// The steps and violations of `state` and of its blanked twins must be the same.
    fn assert_twins_behave_alike(protocol: &Protocol, state: State) {
        for blanking in [Blanking::ForReplay, Blanking::All] {
            let blanked = |mut state| {
                protocol.blank_dead_values(&mut state, blanking);
                state
            };
            let behaviour = |state| {
                let effect = |&step: &_| protocol.step(&state, step);
                let effects = protocol.steps.iter().map(effect);
                let effects = effects.map(|it| it.map(|it| (it.refusal, blanked(it.state))));
                let faults = Property::ALL
                    .iter()
                    .map(|&it| protocol.is_at_fault(&state, it));
                (Vec::from_iter(effects), Vec::from_iter(faults))
            };
            assert_eq!(behaviour(state), behaviour(blanked(state)));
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
        fn nor_is_one_read_among_more_members_and_releases(spec in any_spec()) {
            let protocol = Protocol::new(&spec);
            for run in random_runs(&protocol, 20) {
                for event in run.events() {
                    assert_twins_behave_alike(&protocol, event.after);
                }
            }
        }
    }
}
