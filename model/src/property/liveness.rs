//! The liveness properties, each as what cannot go on for ever.

use super::Condition;
use crate::base::property::Property;
use crate::protocol::{Binary, Event, Fairness, Protocol, Release, Run, State, Step};
use crate::search::fair_cycle::Liveness;

/// What every liveness verdict assumes.
#[cfg(feature = "cli")]
pub(crate) const FAIRNESS: &str = "leader changes eventually end, and the governor is weakly fair (if \
    a step of its own stays enabled, one is taken)";

/// "The cluster version cannot stay put for ever while this property's premise holds."
#[derive(Clone, Copy)]
pub(crate) struct VersionMoves<'a> {
    pub(crate) protocol: &'a Protocol,
    pub(crate) property: Property,
}

impl Liveness<State, Step> for VersionMoves<'_> {
    #[inline]
    fn is_waiting(&self, state: &State) -> bool {
        match self.property.condition() {
            Condition::Never { .. } => false,
            Condition::VersionMoves { premise, .. } => premise(self.protocol, state),
        }
    }

    fn keeps_waiting(&self, from: &State, step: &Step, to: &State) -> bool {
        let may_recur = match step.fairness() {
            Fairness::Fair | Fairness::Free => true,
            Fairness::Churn => matches!(
                self.property.condition(),
                Condition::VersionMoves {
                    despite_churn: true,
                    ..
                }
            ),
            Fairness::Ends => false,
        };
        may_recur && from.cluster_version == to.cluster_version
    }

    fn is_fair(&self, step: &Step) -> bool {
        step.fairness() == Fairness::Fair
    }
}

impl VersionMoves<'_> {
    /// Whether this step could be part of an endless wait.
    pub(crate) fn goes_on(&self, from: &State, step: Step, to: &State) -> bool {
        self.keeps_waiting(from, &step, to) && self.is_waiting(from) && self.is_waiting(to)
    }
}

impl Protocol {
    /// Whether `run`, repeated from step `start` on, is fair and breaks a liveness property.
    pub(crate) fn waits_for_ever(&self, run: &Run, start: usize) -> bool {
        run.events().get(start..).is_some_and(|cycle| {
            let mut properties = Property::ALL.iter();
            properties.any(|&it| self.never_moves_on(run.last_state(), cycle, it))
        })
    }

    /// Whether repeating `cycle` from `end` is fair and breaks `property`. No cycle is a stall.
    pub(crate) fn never_moves_on(&self, end: &State, cycle: &[Event], property: Property) -> bool {
        let wait = VersionMoves {
            protocol: self,
            property,
        };
        let is_fair = || match cycle.first() {
            None => {
                let (mut is_stall, fair) = (true, |it| wait.is_fair(&it));
                self.for_each_effect(end, &end.member_list(), fair, |_, _| is_stall = false);
                is_stall
            }
            Some(first) => first.before == *end && cycle.iter().any(|it| wait.is_fair(&it.step)),
        };
        let goes_on = |it: &Event| wait.goes_on(&it.before, it.step, &it.after);
        wait.is_waiting(end) && is_fair() && cycle.iter().all(goes_on)
    }
}

pub(super) fn all_run_the_next_series(protocol: &Protocol, state: &State) -> bool {
    let is_upgraded = |it: Binary| protocol.follows(it.release, state.cluster_version);
    state.pin.is_none() && all_run(state, is_upgraded)
}

pub(super) fn all_are_recorded_at_the_next_series(protocol: &Protocol, state: &State) -> bool {
    let is_upgraded = |(_, it): (_, Binary)| protocol.follows(it.release, state.cluster_version);
    state.pin.is_none() && state.retained().all(is_upgraded) && state.has_quorum()
}

pub(super) fn all_fit_a_series_asked_for(protocol: &Protocol, state: &State) -> bool {
    lowest_asked(state).is_some_and(|asked| {
        protocol.releases.lower_series(asked, state.cluster_version)
            && all_run(state, |binary| protocol.releases.in_window(binary, asked))
    })
}

/// Whether every retained member is running a binary that `fits`.
fn all_run(state: &State, fits: impl Fn(Binary) -> bool) -> bool {
    state
        .retained()
        .all(|(member, _)| state.running(member).is_some_and(&fits))
}

/// The lowest among the pin and the retained members' running flagged binaries.
pub(crate) fn lowest_asked(state: &State) -> Option<Release> {
    let flagged = state.serving().filter(|(_, binary)| binary.flagged);
    flagged
        .map(|(_, binary)| binary.release)
        .chain(state.pin)
        .min()
}
