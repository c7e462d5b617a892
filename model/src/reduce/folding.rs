//! Folding: one state for all that differ only in what their idle members happen to be doing.
//!
//! A member is idle if it is down, or if its process is just what `start` would give it now. It can
//! go back and forth between those for free. A folded state has each idle member as far up as it
//! can go and still come back: running the binary of its record, or failing that started with it.
//! An expelled member has taken its last steps, and its slot is free.
//!
//! - **Nothing is invented.** A fold takes only real steps, so a folded state is reachable.
//! - **Nothing is lost.** A member can always stop and start, so from the folded state it can get
//!   back to any process that it stood for, then or later. Its own steps are tried from each. Other
//!   steps read it only through the quorum, or to run a migration, and being up can only enable
//!   those. If the governor reads which members are running, or can be woken, no fold makes one
//!   run. An expelled member is only refused, unless its stop wakes the governor, and then it keeps its slot.
//! - **Two processes are not idle.** One that a later cluster version in the log would keep from
//!   starting again, and one whose member would have no vote on the binary of its record.
//! - **Properties see the worst.** A running member can only break safety or meet a premise more
//!   than one that is down.

use crate::protocol::{Binary, Member, Members, Process, Protocol, Record, Refusal, State, Step};
use crate::spec::{Reading, Role, Wake};

#[derive(Clone, Copy)]
pub(super) struct Folding<'a>(pub(super) &'a Protocol);

impl Folding<'_> {
    /// Folds `state`. `on_leaving` is shown the last steps of each expelled member.
    #[inline]
    pub(super) fn fold(self, state: &mut State, mut on_leaving: impl FnMut(Step, Option<Refusal>)) {
        // Every step clears it, but the fold's steps must not hide what it says of the last one.
        let lowered_unasked = std::mem::take(&mut state.lowered_unasked);
        let mut started = Members::new();
        for member in state.members() {
            if state.is_expelled(member) {
                self.leave(state, member, &mut on_leaving);
            } else if self.start_if_idle(state, member) {
                started.push(member);
            }
        }
        // A commit needs a quorum, so these wait until all are up.
        started.iter().for_each(|&it| self.run_if_free(state, it));
        state.lowered_unasked = lowered_unasked;
    }

    /// Whether `member` is all that `state` and `folded` differ in, and folds to what it is there.
    /// That is most steps, and spares folding the others.
    #[inline]
    pub(super) fn leads_back(self, mut state: State, member: Member, folded: &State) -> bool {
        let but_for_process = |state: &State| {
            let mut slot = state.slot(member);
            slot.set_process(Process::Down);
            slot
        };
        if state.is_expelled(member) || but_for_process(&state) != but_for_process(folded) {
            return false;
        }
        if self.start_if_idle(&mut state, member) {
            self.run_if_free(&mut state, member);
        }
        state == *folded
    }

    fn leave(
        self,
        state: &mut State,
        member: Member,
        on_step: &mut impl FnMut(Step, Option<Refusal>),
    ) {
        use Step::{Check, Commit, CommitLate, Forget, LoseLate, Stop};
        if self.0.spec.counts_expelled(state.role(member))
            || self.0.spec.bump_wakes.lists(Wake::Stop)
        {
            return;
        }
        for step in [Check, Commit, CommitLate, Stop, LoseLate, Forget].map(|it| it(member)) {
            if let Some(effect) = &self.0.step(state, step) {
                on_step(step, effect.refusal);
                *state = effect.state;
            }
        }
    }

    /// Starts an idle member with the binary of its record, or with none leaves it down. Says
    /// whether it now waits to be let in.
    #[inline]
    fn start_if_idle(self, state: &mut State, member: Member) -> bool {
        if state.running(member).is_some() {
            return false;
        }
        let Some(binary) = state.started(member) else {
            return self.start_as_recorded(state, member);
        };
        let mut idle = *state;
        self.take_down(&mut idle, member);
        let up = self.0.effect(&idle, Step::Start(member, binary));
        if self.may_die_on_replay(state.role(member), binary)
            || up.is_none_or(|it| it.state != *state)
        {
            return false;
        }
        if state.record(member) == Record::Retained(binary) {
            return true;
        }
        let waits = self.start_as_recorded(&mut idle, member);
        let has_vote = |it: &State| it.is_retained(member) && self.0.is_reachable(it, member);
        if has_vote(state) && !has_vote(&idle) {
            return false;
        }
        *state = idle;
        waits
    }

    #[inline]
    fn may_die_on_replay(self, role: Role, binary: Binary) -> bool {
        self.0.reads.has(Reading::Peak)
            && (self.0.releases()).any(|it| self.0.releases.is_below_window(role, binary, it))
    }

    /// As [`Self::start_if_idle`], for a member that is down.
    #[inline]
    fn start_as_recorded(self, state: &mut State, member: Member) -> bool {
        let Record::Retained(binary) = state.record(member) else {
            return false;
        };
        match &self.0.effect(state, Step::Start(member, binary)) {
            Some(up) if self.is_free(state, &up.state, member) => *state = up.state,
            _ => return false,
        }
        state.running(member).is_none()
    }

    /// Lets a started member in, if that changes nothing but its process.
    #[inline]
    fn run_if_free(self, state: &mut State, member: Member) {
        if self.is_running_seen() {
            return;
        }
        let (mut admitted, mut down) = (*state, *state);
        self.take(&mut admitted, Step::Check(member));
        self.take(&mut admitted, Step::Commit(member));
        if admitted.running(member).is_some() {
            self.take_down(&mut down, member);
            if self.is_free(&down, &admitted, member) {
                *state = admitted;
            }
        }
    }

    #[inline]
    fn is_running_seen(self) -> bool {
        self.0
            .reads
            .any(&[Reading::RunningMembers, Reading::Wakefulness])
    }

    /// Whether `member` has gone from `down` to `up` unseen by the governor, and can go back.
    #[inline]
    fn is_free(self, down: &State, up: &State, member: Member) -> bool {
        if up.is_down(member) || (up.running(member).is_some() && self.is_running_seen()) {
            return false;
        }
        let mut back = *up;
        self.take_down(&mut back, member);
        back == *down
    }

    /// Stops `member`, and loses any request that it leaves behind.
    #[inline(always)]
    pub(super) fn take_down(self, state: &mut State, member: Member) {
        match state.is_proposed(member) {
            // A `lose-late` would undo all else that its `stop` does.
            true => state.slot_mut(member).set_process(Process::Down),
            false => self.take(state, Step::Stop(member)),
        }
    }

    /// Takes `step` if it is enabled.
    #[inline(always)]
    fn take(self, state: &mut State, step: Step) {
        if let Some(effect) = &self.0.effect(state, step) {
            *state = effect.state;
        }
    }
}
