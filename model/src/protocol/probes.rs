//! When each probe applies, and the answer it must get.

use super::Protocol;
use super::effect::{Effect, Refusal};
use super::releases::Binary;
use super::state::{Member, Record, State};
use super::step::Probe;
use super::steps::when;
use crate::spec::{BumpCounts, Check, DiskUpgrade, Pins};

impl Protocol {
    /// Whether a check made before the registry is reached may turn an expelled member away for
    /// `reason`, ahead of the answer that [`Probe::StartExpelled`] must otherwise get.
    pub fn may_refuse_early(&self, state: &State, probe: Probe, reason: &str) -> bool {
        let Probe::StartExpelled(member, binary) = probe else {
            return false;
        };
        let is_it = |refusal: Option<Refusal>| refusal.is_some_and(|it| it.name() == reason);
        // The model does not keep what an expelled member last heard, or has since done to its disk.
        let by_a_learnt_version = self.spec.members_learn()
            && (self.releases()).any(|it| is_it(self.fails_against(binary, it)));
        let by_its_format =
            self.spec.disk_upgrade != DiskUpgrade::Never && is_it(Some(Refusal::TooOld));
        let by_the_check = self.check_for(state, member) == Check::Request
            && is_it(self.inadmissible(state, member, binary));
        by_a_learnt_version
            || by_its_format
            || by_the_check
            || is_it(self.objection(state, member, binary).map(|it| it.refusal()))
    }

    #[inline(always)]
    pub(super) fn probe(&self, state: &State, probe: Probe) -> Option<Effect> {
        let (applies, refusal) = match probe {
            Probe::StartExpelled(member, _) => (
                state.is_expelled(member) && state.is_down(member),
                Some(Refusal::Expelled),
            ),
            Probe::ExpelLast(member) => (
                self.spec.expels && state.is_retained(member) && state.retained().count() == 1,
                Some(Refusal::LastMember),
            ),
            // A kind of pin says what operators do, and not that the system refuses the other kind.
            Probe::PinOutOfRange(version) => (
                self.spec.offers_pins()
                    && state.pin.is_none()
                    && !self.may_pin(state, version, Pins::Both),
                Some(match self.is_below_floor(state, version) {
                    true => Refusal::BelowFloor,
                    false => Refusal::PinOutOfRange,
                }),
            ),
            Probe::BumpInVain(version) => (
                self.spec.operator_bumps()
                    && state.plan.is_none()
                    && self.differ(version, state.cluster_version)
                    && !self.surely_targets(state, |it| it == version),
                Some(Refusal::NoTarget),
            ),
            Probe::CommitUnprepared => (
                (state.plan)
                    .is_some_and(|it| !it.stale && self.unprepared(state, it.target).is_some()),
                Some(Refusal::Unprepared),
            ),
            Probe::LoseRequest(member) => (state.is_proposed(member), None),
            Probe::LoseProposal => (self.must_plan(state) && !self.spec.governor_sleeps(), None),
            Probe::Wake => {
                when(self.sleeps_on_a_target(state))?;
                let is_asleep = false;
                return Some(
                    State {
                        is_asleep,
                        ..*state
                    }
                    .into(),
                );
            }
            Probe::RestartAll => (self.survives_a_restart(state), None),
        };
        // A refusal is an answer from the log, which takes a quorum.
        when(applies && (refusal.is_none() || self.has_quorum(state)))?;
        Some(Effect {
            state: *state,
            refusal,
        })
    }

    /// Whether the running members could stop and start again, in any order, and change nothing.
    fn survives_a_restart(&self, state: &State) -> bool {
        let is_at_rest = self.enabled_work(state).is_empty()
            && state.plan.is_none()
            && state.orphan.is_none()
            && state.members().all(|it| !state.has_late_request(it));
        let comes_back = |(member, binary): (Member, Binary)| {
            // While the others are away, a governor that counts only the running would follow it.
            let leads_the_governor = self.spec.bump_counts == BumpCounts::Running
                && self.differ(binary.release, state.cluster_version);
            state.record(member) == Record::Retained(binary)
                && self.inadmissible(state, member, binary).is_none()
                && self.objection(state, member, binary).is_none()
                && !leads_the_governor
        };
        is_at_rest
            && !self.sleeps_on_a_target(state)
            && self.has_quorum(state)
            && state.serving().all(comes_back)
    }
}
