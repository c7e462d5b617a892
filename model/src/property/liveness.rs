//! The liveness properties, each as what cannot go on for ever.

use super::Condition;
use crate::base::property::Property;
use crate::protocol::{Binary, Fairness, Member, Protocol, Release, State, Step};
use crate::run::{Event, Run};
use crate::search::fair_cycle::Liveness;
use crate::spec::Role;

/// What every liveness verdict on `spec` assumes.
#[cfg(feature = "cli")]
pub(crate) fn assumptions(spec: &crate::spec::Spec) -> String {
    let fairness = "leader changes eventually end, and the governor is weakly fair (if a step of \
        its own stays enabled, one is taken)";
    match spec.operator_bumps() {
        _ if spec.has_rollout() => {
            "crashes, aborts and leader changes end, and what stays possible happens in the end"
                .to_owned()
        }
        false => fairness.to_owned(),
        true => format!(
            "{fairness}; and that its operator asks, in the end, only for what the property waits \
             for: a higher series for a bump, a lower one for a downgrade"
        ),
    }
}

/// "The cluster's series cannot stay put for ever while this property's premise holds."
#[derive(Clone, Copy)]
pub(crate) struct VersionMoves<'a> {
    pub(crate) protocol: &'a Protocol,
    pub(crate) property: Property,
}

impl Liveness<State, Step> for VersionMoves<'_> {
    #[inline]
    fn is_waiting(&self, state: &State) -> bool {
        match self.property.condition() {
            Condition::Never { .. } | Condition::OfRollout => false,
            Condition::VersionMoves { premise, .. } => {
                self.protocol.reads.checks(self.property) && premise(self.protocol, state)
            }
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
        may_recur
            && (self.protocol.releases).same_series(from.cluster_version, to.cluster_version)
            && !matches!(*step, Step::Bump(target) if !self.awaits(from, target))
    }

    fn is_fair(&self, step: &Step) -> bool {
        step.fairness() == Fairness::Fair
    }

    /// Nobody chooses the group that is counted, so a plan that only some would make need not come.
    fn is_due(&self, from: &State, step: &Step) -> bool {
        match step {
            Step::Plan(_) if self.protocol.spec.counts_a_group() => self.protocol.must_plan(from),
            Step::Bump(_) => (self.protocol).surely_targets(from, |it| self.awaits(from, it)),
            _ => self.is_fair(step),
        }
    }
}

impl VersionMoves<'_> {
    /// Whether an operator who wants what the property waits for would ask for `target`.
    pub(crate) fn awaits(&self, state: &State, target: Release) -> bool {
        let way = self
            .protocol
            .series_between(state.cluster_version, target)
            .cmp(&0);
        matches!(self.property.condition(), Condition::VersionMoves { towards, .. } if towards == way)
    }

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
                let visit = |step, _: &_| is_stall &= !wait.is_due(end, &step);
                self.for_each_effect(end, &end.member_list(), fair, visit);
                is_stall
            }
            Some(first) => first.before == *end && cycle.iter().any(|it| wait.is_fair(&it.step)),
        };
        let goes_on = |it: &Event| wait.goes_on(&it.before, it.step, &it.after);
        wait.is_waiting(end) && is_fair() && cycle.iter().all(goes_on)
    }
}

/// Whether `binary` is of a later series than the cluster's, and within its reach.
#[inline]
fn is_upgraded(protocol: &Protocol, state: &State, binary: Binary) -> bool {
    let (releases, version) = (&protocol.releases, state.cluster_version);
    releases.within_reach(binary.release, version) && !releases.same_series(binary.release, version)
}

/// The retained members that a premise looks at, each with its record.
#[inline]
fn awaited(protocol: &Protocol, state: &State) -> impl Iterator<Item = (Member, Binary)> {
    (state.retained()).filter(|it| !protocol.spec.counts_no(state.role(it.0)))
}

pub(super) fn all_run_a_later_series(protocol: &Protocol, state: &State) -> bool {
    state.pin.is_none() && all_run(protocol, state, |_, it| is_upgraded(protocol, state, it))
}

pub(super) fn all_are_recorded_at_a_later_series(protocol: &Protocol, state: &State) -> bool {
    // Where only those that run are counted, members that are still starting are not enough.
    let are_enough_up = || match protocol.spec.main_role() {
        role if !protocol.spec.counts_only_running(role) => protocol.has_quorum(state),
        Role::Voter => protocol.has_serving_majority(state),
        Role::Worker => protocol.counted(state).next().is_some(),
    };
    state.pin.is_none()
        && awaited(protocol, state).all(|(_, it)| is_upgraded(protocol, state, it))
        && are_enough_up()
        && protocol.pending_migration(state).is_none()
}

pub(super) fn all_fit_a_series_asked_for(protocol: &Protocol, state: &State) -> bool {
    lowest_asked(protocol, state).is_some_and(|asked| {
        protocol.releases.lower_series(asked, state.cluster_version)
            && all_run(protocol, state, |role, it| {
                protocol.releases.in_window(role, it, asked)
            })
    })
}

/// Whether every awaited member is running a binary that `fits`.
fn all_run(protocol: &Protocol, state: &State, fits: impl Fn(Role, Binary) -> bool) -> bool {
    awaited(protocol, state).all(|(member, _)| {
        state
            .running(member)
            .is_some_and(|it| fits(state.role(member), it))
    })
}

/// The lowest among the pin and the awaited members' running flagged binaries.
pub(crate) fn lowest_asked(protocol: &Protocol, state: &State) -> Option<Release> {
    let running = awaited(protocol, state).filter_map(|it| state.running(it.0));
    let flagged = running.filter(|it| it.flagged);
    flagged.map(|it| it.release).chain(state.pin).min()
}
