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
//!   steps read it only through the quorum, where being up can only enable them. If the governor
//!   reads which members are running, no fold makes one run. An expelled member is only refused.
//! - **Properties see the worst.** A running member can only break safety or meet a premise more
//!   than one that is down.

use crate::protocol::{Member, Members, Process, Protocol, Record, Refusal, State, Step};

impl Protocol {
    /// Folds `state`. `on_leaving` is shown the last steps of each expelled member.
    #[inline]
    pub(super) fn fold(
        &self,
        state: &mut State,
        mut on_leaving: impl FnMut(Step, Option<Refusal>),
    ) {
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
        if !self.counts_processes() {
            started.iter().for_each(|&it| self.run_if_free(state, it));
        }
        state.lowered_unasked = lowered_unasked;
    }

    fn leave(
        &self,
        state: &mut State,
        member: Member,
        on_step: &mut impl FnMut(Step, Option<Refusal>),
    ) {
        use Step::{Check, Commit, CommitLate, Forget, LoseLate, Stop};
        if self.counts_expelled() {
            return;
        }
        for step in [Check, Commit, CommitLate, Stop, LoseLate, Forget].map(|it| it(member)) {
            if let Some(effect) = self.step(state, step) {
                on_step(step, effect.refusal);
                *state = effect.state;
            }
        }
    }

    /// Starts an idle member with the binary of its record, or with none leaves it down. Says
    /// whether it started.
    #[inline]
    fn start_if_idle(&self, state: &mut State, member: Member) -> bool {
        let binary = match state.process(member) {
            Process::Running(_) => return false,
            Process::Down => None,
            Process::Asking(binary) => Some(binary),
            Process::Proposed(request) => Some(request.binary),
        };
        if let Some(binary) = binary {
            let down = self.stopped(state, member);
            if self.after(&down, Step::Start(member, binary)) != *state {
                return false;
            }
            *state = down;
        }
        let Record::Retained(binary) = state.record(member) else {
            return false;
        };
        let up = self.after(state, Step::Start(member, binary));
        let is_seen = up.running(member).is_some() && self.counts_processes();
        let is_free = !is_seen && self.stopped(&up, member) == *state;
        if is_free {
            *state = up;
        }
        is_free
    }

    /// Lets a started member in, if that changes nothing but its process.
    #[inline]
    fn run_if_free(&self, state: &mut State, member: Member) {
        let checked = self.after(state, Step::Check(member));
        let admitted = self.after(&checked, Step::Commit(member));
        if admitted.running(member).is_some()
            && self.stopped(&admitted, member) == self.stopped(state, member)
        {
            *state = admitted;
        }
    }

    /// `state` once `member` has stopped, and any request that it left behind is lost.
    #[inline]
    pub(super) fn stopped(&self, state: &State, member: Member) -> State {
        let down = self.after(state, Step::Stop(member));
        match state.has_late_request(member) {
            true => down,
            false => self.after(&down, Step::LoseLate(member)),
        }
    }

    /// `state` after `step`, or as it is if that is not enabled.
    #[inline(always)]
    fn after(&self, state: &State, step: Step) -> State {
        self.step_inlined(state, step).map_or(*state, |it| it.state)
    }
}
