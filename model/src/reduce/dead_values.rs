//! Blanks values that no later step or property can read, so that a search does not tell apart
//! states that behave alike. Runs shown to people keep the real values.

use crate::protocol::{Binary, LateRequest, Plan, Process, Protocol, Record, Request, Slot, State};
use crate::spec::{BumpTarget, Reading};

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

impl Blanking {
    #[inline]
    pub(super) fn apply(self, protocol: &Protocol, state: &mut State) {
        if self == Self::Nothing {
            return;
        }
        for slot in state.slots.iter_mut() {
            self.apply_to_slot(protocol, slot);
        }
        for plan in [&mut state.plan, &mut state.orphan].into_iter().flatten() {
            self.apply_to_plan(protocol, plan);
        }
    }

    #[inline]
    fn apply_to_slot(self, protocol: &Protocol, slot: &mut Slot) {
        let expelled = matches!(slot.record(), Record::Expelled(_));
        if slot.late().is_some_and(|late| expelled || late.superseded) {
            slot.set_late(Some(DOOMED));
        }
        if !expelled {
            return;
        }
        if !protocol.spec.counts_expelled(slot.role()) {
            slot.set_record(Record::Expelled(Binary::BLANK));
        }
        slot.set_disk(None, None);
        match (self, slot.process()) {
            (Self::All, Process::Running(_)) => slot.set_process(Process::Running(Binary::BLANK)),
            (Self::All, Process::Proposed(_)) => slot.set_process(Process::Proposed(BLANK_REQUEST)),
            _ => {}
        }
    }

    #[inline]
    fn apply_to_plan(self, protocol: &Protocol, plan: &mut Plan) {
        // With these switches a commit finds at most one target, and takes it whatever was planned.
        let is_ignored = protocol.plans_find_new_targets()
            && matches!(
                protocol.spec.bump_target,
                BumpTarget::Lowest | BumpTarget::Unanimous
            )
            && !protocol.reads.has(Reading::Group);
        // Members go on preparing a plan that is void.
        let is_void = plan.stale && !protocol.reads.has(Reading::PreparedTarget);
        if self == Self::All && (is_ignored || is_void) {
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
                blanking.apply(protocol, &mut state);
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
