//! When each probe applies, and the answer it must get.

use super::Protocol;
use super::state::State;
use super::step::{Effect, Probe, Refusal};
use super::steps::when;

impl Protocol {
    pub(super) fn probe(&self, state: State, probe: Probe) -> Option<Effect> {
        let (applies, refusal) = match probe {
            Probe::StartExpelled(member, _) => (
                state.is_expelled(member) && state.is_down(member),
                Some(Refusal::Expelled),
            ),
            Probe::ExpelLast(member) => (
                self.spec.expels && state.is_retained(member) && state.retained().count() == 1,
                Some(Refusal::LastMember),
            ),
            Probe::PinOutOfRange(version) => (
                self.spec.pins && state.pin.is_none() && !self.pin_is_in_range(&state, version),
                Some(Refusal::PinOutOfRange),
            ),
            Probe::LoseRequest(member) => (state.is_proposed(member), None),
            Probe::LoseProposal => (self.can_plan(&state), None),
        };
        // A refusal is an answer from the log, which takes a quorum.
        when(applies && (refusal.is_none() || state.has_quorum()))?;
        Some(Effect { state, refusal })
    }
}
