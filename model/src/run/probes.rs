//! When each probe applies, and the answer it must get.

use crate::protocol::{
    Binary, Choices, Effect, Member, Probe, Protocol, Record, Refusal, State, when,
};
use crate::spec::{BumpCounts, Check, Pins, Reading, Role};

#[inline(always)]
pub(super) fn for_each(protocol: &Protocol, visit: impl FnMut(Probe)) {
    let (members, releases) = (&protocol.initial_state().member_list(), &protocol.releases);
    Probe::for_each(&Choices { members, releases }, visit);
}

/// Whether `reason` is right too, beside the one that [`effect`] gives.
pub(super) fn also_allows(
    protocol: &Protocol,
    state: &State,
    probe: Probe,
    reason: Refusal,
) -> bool {
    match probe {
        // A check that is made before the registry is reached may turn it away first.
        Probe::StartExpelled(member, binary) | Probe::StartPredecessor(member, binary) => {
            let is_it = |refusal: Option<Refusal>| refusal == Some(reason);
            // The model does not keep what an expelled member last heard, or has since done to its disk.
            let by_a_learnt_version = protocol.spec.learns(state.role(member))
                && (protocol.releases())
                    .any(|it| is_it(protocol.fails_against(state.role(member), binary, it)));
            let by_its_format =
                protocol.reads.has(Reading::DiskFormat) && reason == Refusal::TooOld;
            let by_the_check = protocol.check_for(state, member) == Check::Request
                && is_it(protocol.inadmissible(state, member, binary));
            let by_the_log = is_it(
                protocol
                    .objection(state, member, binary)
                    .map(|it| it.refusal()),
            );
            by_a_learnt_version || by_its_format || by_the_check || by_the_log
        }
        // It may be below the floor as well.
        Probe::PinOutOfRange(version) => {
            reason == Refusal::PinOutOfRange
                && !protocol.is_in_pin_range(state, version, Pins::Both)
        }
        _ => false,
    }
}

#[inline(always)]
pub(super) fn effect(protocol: &Protocol, state: &State, probe: Probe) -> Option<Effect> {
    let (applies, refusal) = match probe {
        Probe::StartExpelled(member, _) => (
            state.is_expelled(member) && state.is_down(member),
            Some(Refusal::Expelled),
        ),
        // Only a run can tell whether there was one.
        Probe::StartPredecessor(member, _) => (
            protocol.spec.expels && state.is_retained(member),
            Some(Refusal::Expelled),
        ),
        Probe::ExpelLast(member) => (
            protocol.spec.expels
                && state.is_retained(member)
                && state.retained_of(state.role(member)).count() == 1,
            Some(Refusal::LastMember),
        ),
        // A kind of pin says what operators do, and not that the system refuses the other kind.
        Probe::PinOutOfRange(version) => (
            protocol.spec.offers_pins()
                && state.pin.is_none()
                && (protocol.is_below_floor(state, version)
                    || !protocol.is_in_pin_range(state, version, Pins::Both)),
            Some(match protocol.is_below_floor(state, version) {
                true => Refusal::BelowFloor,
                false => Refusal::PinOutOfRange,
            }),
        ),
        Probe::BumpInVain(version) => (
            protocol.spec.operator_bumps()
                && state.plan.is_none()
                && protocol.differ(version, state.cluster_version)
                && !protocol.surely_targets(state, |it| it == version),
            Some(Refusal::NoTarget),
        ),
        Probe::CommitUnprepared => (
            (state.plan)
                .is_some_and(|it| !it.stale && protocol.unprepared(state, it.target).is_some()),
            Some(Refusal::Unprepared),
        ),
        Probe::LoseRequest(member) => (state.is_proposed(member), None),
        Probe::LoseProposal => (
            protocol.must_plan(state) && !protocol.spec.governor_sleeps(),
            None,
        ),
        Probe::Wake => {
            when(protocol.sleeps_on_a_target(state))?;
            let is_asleep = false;
            return Some(
                State {
                    is_asleep,
                    ..*state
                }
                .into(),
            );
        }
        Probe::RestartAll => (survives_a_restart(protocol, state), None),
    };
    // A refusal is an answer from the log, which takes a quorum.
    when(applies && (refusal.is_none() || protocol.has_quorum(state)))?;
    Some(Effect {
        state: *state,
        refusal,
    })
}

/// Whether the running members could stop and start again, in any order, and change nothing.
fn survives_a_restart(protocol: &Protocol, state: &State) -> bool {
    let is_at_rest = protocol.enabled_work(state).is_empty()
        && state.plan.is_none()
        && state.orphan.is_none()
        && state.members().all(|it| !state.has_late_request(it));
    let comes_back = |(member, binary): (Member, Binary)| {
        // While the others are away, a governor that counts only the running would follow it.
        let leads_the_governor = (protocol.spec.bump_counts == BumpCounts::Running
            || (protocol.spec.has(Role::Worker)
                && protocol.spec.counts_only_running(Role::Worker)))
            && protocol.differ(binary.release, state.cluster_version);
        state.record(member) == Record::Retained(binary)
            && protocol.inadmissible(state, member, binary).is_none()
            && protocol.objection(state, member, binary).is_none()
            && !leads_the_governor
    };
    is_at_rest
        && !protocol.sleeps_on_a_target(state)
        && protocol.has_quorum(state)
        && state.serving().all(comes_back)
}
