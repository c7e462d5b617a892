//! Who is let in, and what letting them in changes.

use super::Protocol;
use super::effect::Refusal;
use super::releases::{Binary, Release};
use super::slot::{LateRequest, Process, Record, Request};
use super::state::{Member, State};
use super::steps::when;
use crate::spec::{Check, Role, Wake};

impl Protocol {
    /// The check that a request gets if `member` starts now.
    pub(crate) fn check_for(&self, state: &State, member: Member) -> Check {
        match state.record(member) {
            Record::None => self.spec.join_check_of(state.role(member)),
            _ => self.spec.restart_check_of(state.role(member)),
        }
    }

    pub(crate) fn passes(&self, role: Role, binary: Binary, version: Release) -> bool {
        self.fails_against(role, binary, version).is_none()
    }

    #[inline]
    pub(crate) fn fails_against(
        &self,
        role: Role,
        binary: Binary,
        version: Release,
    ) -> Option<Refusal> {
        if self.releases.in_window(role, binary, version) {
            None
        } else if self.releases.lower_series(binary.release, version) {
            Some(Refusal::TooOld)
        } else {
            self.spec.upper_bound.then_some(Refusal::TooNew)
        }
    }

    #[inline]
    pub(crate) fn inadmissible(
        &self,
        state: &State,
        member: Member,
        binary: Binary,
    ) -> Option<Refusal> {
        self.fails_against(state.role(member), binary, state.cluster_version)
            .or_else(|| {
                self.is_below_floor(state, binary.release)
                    .then_some(Refusal::BelowFloor)
            })
            .or_else(|| {
                when(self.spec.skew_check)?;
                let others = state.retained().filter(|(other, _)| *other != member);
                let together = others.chain([(member, binary)]);
                let together = together.map(|(member, it)| (state.role(member), it.release));
                self.releases.skew(together).map(|_| Refusal::Skew)
            })
    }

    /// The registry's answer to a request as it is applied: the first reason that fits.
    pub(super) fn judge(
        &self,
        state: &State,
        member: Member,
        request: Request,
        superseded: bool,
    ) -> Option<Refusal> {
        if state.is_expelled(member) {
            Some(Refusal::Expelled)
        } else if superseded {
            Some(Refusal::Superseded)
        } else if request.judged_at_commit {
            self.inadmissible(state, member, request.binary)
        } else {
            None
        }
    }

    /// As [`Self::admit`], by an answer from the registry, which a disk may take note of.
    pub(super) fn admit_by_commit(&self, state: &mut State, member: Member, binary: Binary) {
        self.admit(state, member, binary);
        if self.spec.disk_check || self.spec.bump_prepare {
            let learnt = self.on_hearing(state, member);
            state.slot_mut(member).set_learnt(learnt);
        }
    }

    /// Records a live process's binary and lets it run.
    pub(super) fn admit(&self, state: &mut State, member: Member, binary: Binary) {
        self.record(state, member, binary);
        self.upgrade_disk(state, member, binary);
        state.slot_mut(member).set_process(Process::Running(binary));
        if self.spec.fence_incarnations {
            let supersede = |late| LateRequest {
                superseded: true,
                ..late
            };
            let late = state.late(member).map(supersede);
            state.slot_mut(member).set_late(late);
        }
    }

    pub(super) fn record(&self, state: &mut State, member: Member, binary: Binary) {
        let joins = state.record(member) == Record::None;
        if joins && self.spec.restart_check_of(state.role(member)) == Check::Local {
            let version = state.cluster_version;
            state.slot_mut(member).set_learnt(Some(version));
        }
        state.slot_mut(member).set_record(Record::Retained(binary));
        self.revise(state);
        self.wake(state, Wake::Register);
    }
}
