//! What a few members can do, in a cluster whose other members are out of sight.
//!
//! It allows all that the others could make possible. `docs/every-size.md` argues why this is
//! enough, and a new step or switch that reads other members needs a line there.

use super::Protocol;
use super::state::State;
use super::step::Step;
use crate::spec::Spec;

/// The two conditions that count members. Those out of sight may meet either.
impl Protocol {
    #[inline]
    pub(super) fn has_quorum(&self, state: &State) -> bool {
        self.is_partial || state.has_quorum()
    }

    #[inline]
    pub(super) fn has_several_members(&self, state: &State) -> bool {
        self.is_partial || state.retained_count() > 1
    }
}

/// The protocol's own step function, over states that show only some members.
pub(crate) struct Partial {
    /// Has room for any number of late requests, if the spec has room for one.
    roomy: Protocol,
    /// Has room for none, as when others have taken it all.
    crowded: Protocol,
}

impl Partial {
    pub(crate) fn new(spec: &Spec) -> Self {
        let with_room_for = |late_requests| Protocol {
            is_partial: true,
            ..Protocol::new(&Spec {
                late_requests,
                members: 1,
                spares: 1,
                ..spec.clone()
            })
        };
        Self {
            roomy: with_room_for(spec.late_requests.saturating_mul(usize::MAX)),
            crowded: with_room_for(0),
        }
    }

    /// For the properties, which read a part of a cluster as they would a whole one.
    pub(crate) fn protocol(&self) -> &Protocol {
        &self.roomy
    }

    /// What any `width` slots can show at first: each a running member, or a spare.
    pub(crate) fn initial_states(&self, width: usize) -> impl Iterator<Item = State> {
        let mut empty = self.roomy.initial;
        let [spare, member] = [(); 2].map(|()| {
            let (rest, last) = empty.without(empty.members().last().expect("it has two slots"));
            empty = rest;
            last
        });
        (0..=width).map(move |members| {
            let slots = (0..width).map(|place| if place < members { member } else { spare });
            slots.fold(empty, State::with)
        })
    }

    /// Shows `visit` all that `state` can become by a step of its own members or of the governor.
    pub(crate) fn for_each_successor(&self, state: &State, mut visit: impl FnMut(State)) {
        self.roomy.for_each_effect(state, |_, it| visit(it.state));
        // A refusal for others' sake leaves the member as a stop with no late request would.
        let stop = |member| self.crowded.step(state, Step::Stop(member));
        state
            .members()
            .filter_map(stop)
            .for_each(|it| visit(it.state));
        // Others may leave the governor with no target when its plan commits.
        if state.plan.is_some() {
            let mut after = *state;
            after.plan = None;
            visit(after);
        }
    }

    /// Shows `visit` each change to the shared state that `state` can make, and that a part of it
    /// might not make alone.
    pub(crate) fn for_each_shared_change(&self, state: &State, mut visit: impl FnMut(State)) {
        self.roomy.offer_steps(
            state,
            self.roomy.worth_planning(state),
            #[inline(always)]
            |step| {
                if self.roomy.may_change_shared_state(step)
                    && let Some(effect) = self.roomy.step_inlined(state, step)
                    && needs_a_member(state, step, &effect.state)
                {
                    visit(effect.state);
                }
            },
        );
    }

    /// The one state that stands for all that behave as `state` does from here on.
    pub(crate) fn representative(&self, mut state: State) -> State {
        // Every step clears it, so it is for whoever took the step to look at.
        state.lowered_unasked = false;
        self.roomy.as_checked(state)
    }
}

/// Whether this step changed the shared state in a way that some member has to make or allow.
#[inline(always)]
fn needs_a_member(before: &State, step: Step, after: &State) -> bool {
    match step {
        Step::LeaderChange | Step::LoseOrphan | Step::Pin(_) | Step::Unpin => false,
        Step::CommitPlan | Step::CommitOrphan => after.cluster_version != before.cluster_version,
        _ => !after.shares_all_but_members_with(before),
    }
}
