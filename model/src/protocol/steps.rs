//! The step function: one function for each row of the table in `docs/protocol.md`.
//!
//! Each starts with its row's "When", and returns `None` if that does not hold. It changes no
//! member but its own. A search tries some fifty steps a state, so all are inlined.

use super::Protocol;
use super::effect::Effect;
use super::releases::{Binary, Release};
use super::slot::{LateRequest, Process, Record, Request, Slot};
use super::state::{Member, Plan, State};
use super::step::Step;
use crate::spec::{Check, DiskUpgrade, Floor, Reading, Wake};

#[inline]
pub(crate) fn when(condition: bool) -> Option<()> {
    condition.then_some(())
}

/// The state for a step to change, once it is known to be enabled.
#[inline(always)]
fn next(before: &State) -> State {
    let mut state = *before;
    state.lowered_unasked = false;
    state
}

impl Protocol {
    /// What `step` leads to from `before`, or `None` if it is not enabled there. Where the kind of
    /// `step` is known, this compiles to a direct test of that row's guard.
    #[inline(always)]
    pub(crate) fn effect(&self, before: &State, step: Step) -> Option<Effect> {
        match step {
            Step::Start(member, binary) => self.start(before, member, binary),
            Step::Check(member) => self.check(before, member),
            Step::Commit(member) => self.commit(before, member),
            Step::Stop(member) => self.stop(before, member),
            Step::CommitLate(member) => self.commit_late(before, member),
            Step::LoseLate(member) => self.lose_late(before, member),
            Step::Expel(member) => self.expel(before, member),
            Step::Forget(member) => self.forget(before, member),
            Step::Learn(member) => self.learn(before, member),
            Step::Plan(_) if self.spec.operator_bumps() => None,
            Step::Bump(_) if !self.spec.operator_bumps() => None,
            Step::Plan(target) | Step::Bump(target) => self.plan(before, target),
            Step::Prepare(member) => self.prepare(before, member),
            Step::Sleep => self.sleep(before),
            Step::CommitPlan => self.commit_plan(before),
            Step::Migrate => self.migrate(before),
            Step::FinishMigration => self.finish_migration(before),
            Step::LeaderChange => self.leader_change(before),
            Step::CommitOrphan => self.commit_orphan(before),
            Step::LoseOrphan => self.lose_orphan(before),
            Step::Pin(version) => self.pin(before, version),
            Step::Unpin => self.unpin(before),
            // No design takes one.
            Step::Probe(_) | Step::Rollout(_) => None,
        }
    }

    #[inline]
    fn is_one_of_several(&self, state: &State, member: Member) -> bool {
        self.is_partial || state.retained_of(state.role(member)).count() > 1
    }

    #[inline]
    fn can_migrate(&self, state: &State) -> bool {
        self.has_quorum(state) && (self.is_partial || self.migrators(state).next().is_some())
    }

    #[inline(always)]
    fn start(&self, before: &State, member: Member, binary: Binary) -> Option<Effect> {
        when(before.is_down(member) && !before.is_expelled(member))?;
        let mut state = next(before);
        if let Some(objection) = self.objection(before, member, binary) {
            let refusal = Some(objection.refusal());
            return Some(Effect { state, refusal });
        }
        if self.spec.disk_upgrade == DiskUpgrade::Start && before.is_retained(member) {
            self.upgrade_disk(&mut state, member, binary);
        }
        match self.check_for(before, member) {
            Check::Request => state.slot_mut(member).set_process(Process::Asking(binary)),
            Check::Local => self.admit(&mut state, member, binary),
            check @ (Check::Commit | Check::None) => {
                let request = Request {
                    binary,
                    judged_at_commit: check == Check::Commit,
                };
                state
                    .slot_mut(member)
                    .set_process(Process::Proposed(request));
            }
        }
        Some(state.into())
    }

    #[inline(always)]
    fn check(&self, before: &State, member: Member) -> Option<Effect> {
        let Process::Asking(binary) = before.process(member) else {
            return None;
        };
        let mut state = next(before);
        let refusal = self.inadmissible(before, member, binary);
        let process = match refusal {
            Some(_) => Process::Down,
            None => Process::Proposed(Request {
                binary,
                judged_at_commit: false,
            }),
        };
        state.slot_mut(member).set_process(process);
        Some(Effect { state, refusal })
    }

    #[inline(always)]
    fn commit(&self, before: &State, member: Member) -> Option<Effect> {
        let Process::Proposed(request) = before.process(member) else {
            return None;
        };
        when(self.has_quorum(before))?;
        let mut state = next(before);
        let refusal = self.judge(before, member, request, false);
        match refusal {
            Some(_) => state.slot_mut(member).set_process(Process::Down),
            None => self.admit_by_commit(&mut state, member, request.binary),
        }
        Some(Effect { state, refusal })
    }

    #[inline(always)]
    fn stop(&self, before: &State, member: Member) -> Option<Effect> {
        when(!before.is_down(member))?;
        let mut state = next(before);
        if let Process::Proposed(request) = before.process(member)
            && !before.has_late_request(member)
            && before.slots.iter().filter(|it| it.late().is_some()).count()
                < self.spec.late_requests
        {
            let late = LateRequest {
                request,
                superseded: false,
            };
            state.slot_mut(member).set_late(Some(late));
        }
        if before.running(member).is_some() {
            self.wake(&mut state, Wake::Stop);
        }
        state.slot_mut(member).set_process(Process::Down);
        Some(state.into())
    }

    #[inline(always)]
    fn commit_late(&self, before: &State, member: Member) -> Option<Effect> {
        let late = before.late(member)?;
        when(self.has_quorum(before))?;
        let mut state = next(before);
        state.slot_mut(member).set_late(None);
        let refusal = self.judge(before, member, late.request, late.superseded);
        if refusal.is_none() {
            self.record(&mut state, member, late.request.binary);
        }
        Some(Effect { state, refusal })
    }

    #[inline(always)]
    fn lose_late(&self, before: &State, member: Member) -> Option<Effect> {
        when(before.has_late_request(member))?;
        let mut state = next(before);
        state.slot_mut(member).set_late(None);
        Some(state.into())
    }

    #[inline(always)]
    fn expel(&self, before: &State, member: Member) -> Option<Effect> {
        let Record::Retained(binary) = before.record(member) else {
            return None;
        };
        when(
            self.spec.expels && self.is_one_of_several(before, member) && self.has_quorum(before),
        )?;
        let mut state = next(before);
        state.slot_mut(member).set_record(Record::Expelled(binary));
        self.revise(&mut state);
        self.wake(&mut state, Wake::Expel);
        Some(state.into())
    }

    #[inline(always)]
    fn forget(&self, before: &State, member: Member) -> Option<Effect> {
        when(before.is_expelled(member) && before.is_down(member))?;
        let role = before.role(member);
        when(!before.has_late_request(member) && !self.spec.counts_expelled(role))?;
        let mut state = next(before);
        *state.slot_mut(member) = Slot::free(role);
        Some(state.into())
    }

    #[inline(always)]
    fn learn(&self, before: &State, member: Member) -> Option<Effect> {
        when(self.reads.has(Reading::LearntVersion) && before.is_retained(member))?;
        when(self.spec.learns(before.role(member)))?;
        let binary = self.heard_running(before, member)?;
        let version = before.cluster_version;
        when(before.learnt(member) != self.on_hearing(before, member))?;
        let mut state = next(before);
        state.slot_mut(member).set_learnt(Some(version));
        if !self.passes(before.role(member), binary, version) {
            state.slot_mut(member).set_process(Process::Down);
            self.wake(&mut state, Wake::Stop);
        }
        Some(state.into())
    }

    #[inline(always)]
    fn plan(&self, before: &State, target: Release) -> Option<Effect> {
        when(before.plan.is_none() && !before.is_asleep && self.has_quorum(before))?;
        when(self.targets(before).contains(target))?;
        let mut state = next(before);
        let stale = false;
        state.plan = Some(Plan { target, stale });
        state.is_asleep = self.spec.governor_sleeps();
        Some(state.into())
    }

    #[inline(always)]
    fn prepare(&self, before: &State, member: Member) -> Option<Effect> {
        when(self.spec.bump_prepare && before.is_retained(member))?;
        let (target, binary) = (before.plan?.target, self.heard_running(before, member)?);
        when(!self.has_stored(before, member, target))?;
        let mut state = next(before);
        let refusal = self.fails_against(before.role(member), binary, target);
        match refusal {
            Some(_) => state.plan = None,
            None => state.slot_mut(member).set_learnt(Some(target)),
        }
        Some(Effect { state, refusal })
    }

    #[inline(always)]
    fn sleep(&self, before: &State) -> Option<Effect> {
        when(self.spec.governor_sleeps() && !before.is_asleep && before.plan.is_none())?;
        when(self.has_quorum(before) && !self.surely_targets(before, |_| true))?;
        let mut state = next(before);
        state.is_asleep = true;
        Some(state.into())
    }

    #[inline(always)]
    fn commit_plan(&self, before: &State) -> Option<Effect> {
        let plan = before.plan?;
        when(self.has_quorum(before) && self.unprepared(before, plan.target).is_none())?;
        let mut state = next(before);
        state.plan = None;
        self.apply_plan(&mut state, plan);
        Some(state.into())
    }

    #[inline(always)]
    fn migrate(&self, before: &State) -> Option<Effect> {
        let series = self.pending_migration(before)?;
        when(!before.is_migrating && self.can_migrate(before))?;
        let mut state = next(before);
        (state.data_format, state.is_migrating) = (Some(series), true);
        Some(state.into())
    }

    #[inline(always)]
    fn finish_migration(&self, before: &State) -> Option<Effect> {
        when(before.is_migrating && self.can_migrate(before))?;
        let mut state = next(before);
        (state.is_migrating, state.is_asleep) = (false, false);
        if self.spec.floor == Floor::Migration {
            state.floor = state.data_format;
        }
        Some(state.into())
    }

    #[inline(always)]
    fn leader_change(&self, before: &State) -> Option<Effect> {
        let wakes = before.is_asleep && self.spec.bump_wakes.lists(Wake::LeaderChange);
        when(self.spec.leader_changes && (before.plan.is_some() || wakes))?;
        let mut state = next(before);
        state.orphan = state.plan.take().or(state.orphan);
        state.is_asleep = self.spec.governor_sleeps();
        self.wake(&mut state, Wake::LeaderChange);
        Some(state.into())
    }

    #[inline(always)]
    fn commit_orphan(&self, before: &State) -> Option<Effect> {
        let orphan = before.orphan?;
        when(self.has_quorum(before) && self.unprepared(before, orphan.target).is_none())?;
        let mut state = next(before);
        state.orphan = None;
        self.apply_plan(&mut state, orphan);
        Some(state.into())
    }

    #[inline(always)]
    fn lose_orphan(&self, before: &State) -> Option<Effect> {
        when(before.orphan.is_some())?;
        let mut state = next(before);
        state.orphan = None;
        Some(state.into())
    }

    #[inline(always)]
    fn pin(&self, before: &State, version: Release) -> Option<Effect> {
        when(before.pin.is_none() && self.is_in_pin_range(before, version, self.spec.pins))?;
        when(!self.is_below_floor(before, version) && self.has_quorum(before))?;
        let mut state = next(before);
        state.pin = Some(version);
        self.revise(&mut state);
        self.wake(&mut state, Wake::Pin);
        Some(state.into())
    }

    #[inline(always)]
    fn unpin(&self, before: &State) -> Option<Effect> {
        when(before.pin.is_some() && self.has_quorum(before))?;
        let mut state = next(before);
        state.pin = None;
        self.revise(&mut state);
        self.wake(&mut state, Wake::Pin);
        Some(state.into())
    }
}
