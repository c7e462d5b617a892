//! The step function: one function for each row of the table in `docs/protocol.md`.
//!
//! Each starts with its row's "When", and returns `None` if that does not hold.

use super::Protocol;
use super::releases::{Binary, Release};
use super::state::{LateRequest, Member, Plan, Process, Record, Request, State};
use super::step::{Effect, Step};
use crate::spec::switches::{BumpCounts, Check};

pub(super) fn when(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Protocol {
    /// What `step` leads to from `before`, or `None` if it is not enabled there.
    #[inline]
    pub fn step(&self, before: &State, step: Step) -> Option<Effect> {
        let mut state = *before;
        state.lowered_unasked = false;
        match step {
            Step::Start(member, binary) => self.start(state, member, binary),
            Step::Check(member) => self.check(state, member),
            Step::Commit(member) => self.commit(state, member),
            Step::Stop(member) => self.stop(state, member),
            Step::CommitLate(member) => self.commit_late(state, member),
            Step::LoseLate(member) => self.lose_late(state, member),
            Step::Expel(member) => self.expel(state, member),
            Step::Forget(member) => self.forget(state, member),
            Step::Learn(member) => self.learn(state, member),
            Step::Plan(target) => self.plan(state, target),
            Step::CommitPlan => self.commit_plan(state),
            Step::LeaderChange => self.leader_change(state),
            Step::CommitOrphan => self.commit_orphan(state),
            Step::LoseOrphan => self.lose_orphan(state),
            Step::Pin(version) => self.pin(state, version),
            Step::Unpin => self.unpin(state),
            Step::Probe(probe) => self.probe(*before, probe),
        }
    }

    fn start(&self, mut state: State, member: Member, binary: Binary) -> Option<Effect> {
        when(state.is_down(member) && !state.is_expelled(member))?;
        let mut refusal = None;
        match self.check_for(&state, member) {
            Check::Request => state.set_process(member, Process::Asking(binary)),
            Check::Local => {
                refusal = self.fails_against(binary, state.learnt(member)?);
                if refusal.is_none() {
                    self.admit(&mut state, member, binary);
                }
            }
            check @ (Check::Commit | Check::None) => {
                let request = Request {
                    binary,
                    judged_at_commit: check == Check::Commit,
                };
                state.set_process(member, Process::Proposed(request));
            }
        }
        Some(Effect { state, refusal })
    }

    fn check(&self, mut state: State, member: Member) -> Option<Effect> {
        let Process::Asking(binary) = state.process(member) else {
            return None;
        };
        let refusal = self.inadmissible(&state, member, binary);
        let process = match refusal {
            Some(_) => Process::Down,
            None => Process::Proposed(Request {
                binary,
                judged_at_commit: false,
            }),
        };
        state.set_process(member, process);
        Some(Effect { state, refusal })
    }

    fn commit(&self, mut state: State, member: Member) -> Option<Effect> {
        let Process::Proposed(request) = state.process(member) else {
            return None;
        };
        when(state.has_quorum())?;
        let refusal = self.judge(&state, member, request, false);
        match refusal {
            Some(_) => state.set_process(member, Process::Down),
            None => self.admit(&mut state, member, request.binary),
        }
        Some(Effect { state, refusal })
    }

    fn stop(&self, mut state: State, member: Member) -> Option<Effect> {
        when(!state.is_down(member))?;
        if let Process::Proposed(request) = state.process(member) {
            let in_flight = state.members().filter(|&any| state.has_late_request(any));
            if !state.has_late_request(member) && in_flight.count() < self.spec.late_requests {
                let late = LateRequest {
                    request,
                    superseded: false,
                };
                state.set_late(member, Some(late));
            }
        }
        state.set_process(member, Process::Down);
        Some(state.into())
    }

    fn commit_late(&self, mut state: State, member: Member) -> Option<Effect> {
        let late = state.late(member)?;
        when(state.has_quorum())?;
        state.set_late(member, None);
        let refusal = self.judge(&state, member, late.request, late.superseded);
        if refusal.is_none() {
            self.record(&mut state, member, late.request.binary);
        }
        Some(Effect { state, refusal })
    }

    fn lose_late(&self, mut state: State, member: Member) -> Option<Effect> {
        when(state.has_late_request(member))?;
        state.set_late(member, None);
        Some(state.into())
    }

    fn expel(&self, mut state: State, member: Member) -> Option<Effect> {
        let Record::Retained(binary) = state.record(member) else {
            return None;
        };
        when(self.spec.expels && state.retained().count() > 1 && state.has_quorum())?;
        state.set_record(member, Record::Expelled(binary));
        self.revise(&mut state);
        Some(state.into())
    }

    fn forget(&self, mut state: State, member: Member) -> Option<Effect> {
        when(state.is_expelled(member) && state.is_down(member))?;
        when(!state.has_late_request(member) && self.spec.bump_counts != BumpCounts::All)?;
        state.free(member);
        Some(state.into())
    }

    fn learn(&self, mut state: State, member: Member) -> Option<Effect> {
        when(self.spec.restart_check == Check::Local && state.is_retained(member))?;
        let binary = state.running(member)?;
        let version = state.cluster_version;
        when(state.learnt(member) != Some(version))?;
        state.set_learnt(member, version);
        if !self.passes(binary, version) {
            state.set_process(member, Process::Down);
        }
        Some(state.into())
    }

    fn plan(&self, mut state: State, target: Release) -> Option<Effect> {
        when(state.plan.is_none() && self.targets(&state).contains(target) && state.has_quorum())?;
        let stale = false;
        state.plan = Some(Plan { target, stale });
        Some(state.into())
    }

    fn commit_plan(&self, mut state: State) -> Option<Effect> {
        let plan = state.plan.take()?;
        when(state.has_quorum())?;
        self.apply_plan(&mut state, plan);
        Some(state.into())
    }

    fn leader_change(&self, mut state: State) -> Option<Effect> {
        when(self.spec.leader_changes)?;
        state.orphan = Some(state.plan.take()?);
        Some(state.into())
    }

    fn commit_orphan(&self, mut state: State) -> Option<Effect> {
        let orphan = state.orphan.take()?;
        when(state.has_quorum())?;
        self.apply_plan(&mut state, orphan);
        Some(state.into())
    }

    fn lose_orphan(&self, mut state: State) -> Option<Effect> {
        state.orphan.take()?;
        Some(state.into())
    }

    fn pin(&self, mut state: State, version: Release) -> Option<Effect> {
        when(self.spec.pins && state.pin.is_none() && state.has_quorum())?;
        when(self.pin_is_in_range(&state, version))?;
        state.pin = Some(version);
        self.revise(&mut state);
        Some(state.into())
    }

    fn unpin(&self, mut state: State) -> Option<Effect> {
        when(self.spec.pins && state.pin.is_some() && state.has_quorum())?;
        state.pin = None;
        self.revise(&mut state);
        Some(state.into())
    }
}
