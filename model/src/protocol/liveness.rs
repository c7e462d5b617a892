//! The liveness properties, each as what cannot go on for ever.

use super::Protocol;
use super::releases::{Binary, Release};
use super::state::State;
use super::step::Step;
use crate::fair_cycle::Liveness;
use crate::property::Property;
use crate::run::{Event, Run};

/// What every liveness verdict assumes.
#[cfg(feature = "cli")]
pub(crate) const FAIRNESS: &str = "leader changes eventually end, and the governor is weakly fair (if \
    plan or commit-plan stays enabled, one is taken)";

/// "The cluster version cannot stay put for ever while this property's premise holds."
#[derive(Clone, Copy)]
pub(crate) struct VersionMoves<'a> {
    pub(crate) protocol: &'a Protocol,
    pub(crate) property: Property,
}

impl Liveness<State, Step> for VersionMoves<'_> {
    fn is_waiting(&self, state: &State) -> bool {
        let releases = &self.protocol.releases;
        let upgraded = |binary: Binary| releases.follows(binary.release, state.cluster_version);
        match self.property {
            Property::EventuallyBumps => state.pin.is_none() && all_run(state, upgraded),
            Property::BumpsDespiteChurn => {
                state.pin.is_none()
                    && state.retained().all(|(_, binary)| upgraded(binary))
                    && state.has_quorum()
            }
            Property::EventuallyLowers => lowest_asked(state).is_some_and(|asked| {
                releases.lower_series(asked, state.cluster_version)
                    && all_run(state, |binary| releases.in_window(binary, asked))
            }),
            _ => false,
        }
    }

    fn keeps_waiting(&self, from: &State, step: &Step, to: &State) -> bool {
        let ends_eventually = match step {
            Step::LeaderChange | Step::Pin(_) | Step::Unpin => true,
            Step::Start(..) | Step::Stop(_) | Step::Expel(_) | Step::Forget(_) => {
                self.property != Property::BumpsDespiteChurn
            }
            _ => false,
        };
        !ends_eventually && from.cluster_version == to.cluster_version
    }

    fn is_fair(&self, step: &Step) -> bool {
        matches!(step, Step::Plan(_) | Step::CommitPlan)
    }
}

impl VersionMoves<'_> {
    /// Whether the wait outlasts a commit-plan taken from `state`.
    ///
    /// Every fair loop passes such a state. It takes plan or commit-plan, and once leader changes
    /// have ended, only commit-plan undoes a plan.
    pub(crate) fn outlasts_commit(&self, state: &State) -> bool {
        let step = Step::CommitPlan;
        let effect = self.protocol.step(state, step);
        effect.is_some_and(|it| {
            self.is_waiting(&it.state) && self.keeps_waiting(state, &step, &it.state)
        })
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
            None => !self.enabled_steps(end).any(|it| wait.is_fair(&it)),
            Some(first) => first.before == *end && cycle.iter().any(|it| wait.is_fair(&it.step)),
        };
        let goes_on = |it: &Event| {
            wait.is_waiting(&it.before) && wait.keeps_waiting(&it.before, &it.step, &it.after)
        };
        wait.is_waiting(end) && is_fair() && cycle.iter().all(goes_on)
    }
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
