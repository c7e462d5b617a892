//! What a few members can do, in a cluster whose other members are out of sight.
//!
//! It allows all that the others could make possible. `check/every_size/soundness.md` argues why this is
//! enough, and a new step or switch that reads other members needs a line there.

use super::StateSpace;
use crate::protocol::{Effect, Member, Plan, Process, Protocol, Slot, Slots, State, Step};
use crate::spec::{BumpCounts, Reading, Role, Spec};

impl State {
    /// This state with one slot fewer, and what was in it. Later members move up.
    pub(crate) fn without(self, member: Member) -> (Self, Slot) {
        let others = self.members().filter(|&it| it != member);
        let slots = others.map(|it| self.slot(it)).collect();
        (Self { slots, ..self }, self.slot(member))
    }

    /// This state with `slot` as one more member.
    pub(crate) fn with(self, slot: Slot) -> Self {
        let slots = self.slots.iter().copied().chain([slot]).collect();
        Self { slots, ..self }
    }
}

/// The protocol's own step function, over states that show only some members.
pub(crate) struct Partial {
    /// Has room for any number of late requests, if the spec has room for one.
    roomy: StateSpace,
    /// Has room for none, as when others have taken it all.
    crowded: Protocol,
    /// Whether part of a group stands for all of it, and so has targets that the real governor lacks.
    has_extra_targets: bool,
}

impl Partial {
    pub(crate) fn new(spec: &Spec) -> Self {
        // A view cannot count members. Each target of a quorum's is one of some member's in it.
        let has_extra_targets = spec.bump_counts == BumpCounts::Quorum
            || (spec.counts_a_group() && spec.has(Role::Worker));
        let bump_counts = match has_extra_targets {
            true => BumpCounts::Leader,
            false => spec.bump_counts,
        };
        let with_room_for = |late_requests| {
            Protocol::new(&Spec {
                late_requests,
                bump_counts,
                ..spec.with_sizes(|_| (1, 1))
            })
            .seen_in_part()
        };
        Self {
            roomy: StateSpace::smallest(
                with_room_for(spec.late_requests.saturating_mul(usize::MAX)),
                true,
            ),
            crowded: with_room_for(0),
            has_extra_targets,
        }
    }

    /// For the properties, which read a part of a cluster as they would a whole one.
    pub(crate) fn protocol(&self) -> &Protocol {
        self.roomy.protocol()
    }

    /// What any `width` slots can show at first: each a running member or a spare, of either role.
    pub(crate) fn initial_states(&self, width: usize) -> impl Iterator<Item = State> {
        let initial = self.protocol().initial_state();
        let with_one_more = |state: State| {
            initial
                .member_list()
                .into_iter()
                .map(move |it| state.with(initial.slot(it)))
        };
        let mut states = vec![bare(&initial)];
        for _ in 0..width {
            states = states.into_iter().flat_map(with_one_more).collect();
        }
        states.into_iter()
    }

    /// Shows `visit` all that `state` can become by a step of its own members or of the governor.
    pub(crate) fn for_each_successor(&self, state: &State, mut visit: impl FnMut(State)) {
        let protocol = self.protocol();
        self.for_each_step(state, &state.member_list(), |_, after| visit(after));
        // A refusal for others' sake leaves the member as a stop with no late request would.
        let stop = |member| self.crowded.step(state, Step::Stop(member));
        state
            .members()
            .filter_map(stop)
            .for_each(|it| visit(it.state));
        // Others may leave the governor with no target, as having no members at all does.
        let slots = state.slots;
        let with_members = |after| State { slots, ..after };
        protocol.for_each_effect(
            &bare(state),
            &[],
            // But they cannot make up for a member in view that a commit waits for.
            |step| step == Step::Sleep || protocol.step(state, step).is_some(),
            |_, it| visit(with_members(it.state)),
        );
    }

    /// The protocol's steps. A plan whose target only a lone member has may also take any other.
    fn for_each_step(&self, state: &State, members: &[Member], mut visit: impl FnMut(Step, State)) {
        let protocol = self.protocol();
        let own = |step, effect: &Effect| visit(step, effect.state);
        protocol.for_each_effect(state, members, |_| true, own);
        if !(self.has_extra_targets && protocol.plans_find_new_targets()) {
            return;
        }
        for target in protocol.targets(state).iter() {
            let aimed = |plan: Option<Plan>| plan.map(|it| Plan { target, ..it });
            let (plan, orphan) = (aimed(state.plan), aimed(state.orphan));
            for (step, from) in [
                (Step::CommitPlan, State { plan, ..*state }),
                (Step::CommitOrphan, State { orphan, ..*state }),
            ] {
                if let Some(effect) = protocol.step(&from, step) {
                    visit(step, effect.state);
                }
            }
        }
    }

    /// Shows `visit` each step of `state` that changes more than its own member's slot. Those that
    /// need no member at all are left out, since every view takes them by itself.
    pub(crate) fn for_each_shared_change(&self, state: &State, mut visit: impl FnMut(Step, State)) {
        let (protocol, slots) = (self.protocol(), state.slots);
        self.for_each_step(state, &state.member_list(), |step, after| {
            let mut alone = *state;
            if let Some(member) = step.member() {
                *alone.slot_mut(member) = after.slot(member);
            } else if let Some(it) = protocol.step(&bare(state), step) {
                alone = State { slots, ..it.state };
            }
            if after != alone {
                visit(step, after);
            }
        });
    }

    /// Shows `visit` where the governor's steps lead from `state`.
    pub(crate) fn for_each_governor_step(&self, state: &State, visit: impl FnMut(Step, State)) {
        self.for_each_step(state, &[], visit);
    }

    /// All that the governor, and a property of another member, can read of `member`.
    pub(crate) fn as_others_see(&self, state: &State, member: Member) -> Slot {
        let mut slot = Slot::free(state.role(member));
        slot.set_record(state.record(member));
        slot.set_process(
            state
                .running(member)
                .map_or(Process::Down, Process::Running),
        );
        let is_read = self.protocol().reads.has(Reading::PreparedTarget);
        slot.set_learnt(state.learnt(member).filter(|_| is_read));
        slot
    }

    /// The one state that stands for all that behave as `state` does from here on.
    pub(crate) fn representative(&self, mut state: State) -> State {
        // Every step clears it, so it is for whoever took the step to look at.
        state.lowered_unasked = false;
        self.roomy.representative(state)
    }
}

/// What all of `state`'s members share.
pub(crate) fn bare(state: &State) -> State {
    let slots = Slots::default();
    State { slots, ..*state }
}
