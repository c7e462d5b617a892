//! When each probe applies, and the answer it must get.

use super::Protocol;
use super::effect::{Effect, Refusal};
use super::state::State;
use super::step::Probe;
use super::steps::when;
use crate::spec::Check;

impl Protocol {
    /// Whether a check made before the registry is reached may turn an expelled member away for
    /// `reason`, ahead of the answer that [`Probe::StartExpelled`] must otherwise get.
    pub fn may_refuse_early(&self, state: &State, probe: Probe, reason: &str) -> bool {
        let Probe::StartExpelled(member, binary) = probe else {
            return false;
        };
        let is_it = |refusal: Option<Refusal>| refusal.is_some_and(|it| it.name() == reason);
        match self.check_for(state, member) {
            Check::Request => is_it(self.inadmissible(state, member, binary)),
            // The model does not keep the version that an expelled member last heard.
            Check::Local => self
                .releases()
                .any(|it| is_it(self.fails_against(binary, it))),
            Check::Commit | Check::None => false,
        }
    }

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
