//! Why the governor has nowhere to move the cluster version.

use super::Narrator;
use crate::base::text::list;
use crate::protocol::{Binary, Group, Member, Record, Release, State};
use crate::spec::{BumpCounts, BumpTarget, Granularity};

const NEVER_LOWERS: &str = "this design never lowers the version";
const NO_REASON: &str = "has no target";

impl Narrator<'_> {
    /// For a state in which some group has no target, or there is no group. Where an operator
    /// bumps, it says why `asked` is not one, or else why the next series is not.
    pub(crate) fn why_no_move(&self, state: &State, asked: Option<Release>) -> String {
        let (protocol, current) = (self.protocol, state.cluster_version);
        if let Some((member, _)) = protocol.counted(state).find(|it| it.1.is_none()) {
            return format!(
                "the governor polls {member}, which {}",
                self.absence(state, member),
                member = self.name(member)
            );
        }
        let next = (protocol.releases()).find(|&it| protocol.releases.lower_series(current, it));
        let asked = asked.or(next).filter(|_| protocol.spec.operator_bumps());
        let lacks_it =
            |it: &Group| asked.map_or(it.targets.is_empty(), |asked| !it.targets.contains(asked));
        let Some(Group { members, .. }) = protocol.groups(state).into_iter().find(lacks_it) else {
            return match protocol.spec.bump_counts {
                BumpCounts::Quorum => "the governor counts a running majority, and there is none",
                _ => "the governor counts only running members, and there are none",
            }
            .to_owned();
        };
        let obstacle = match asked {
            Some(asked) => self.obstacle_to_asking(state, &members, asked),
            None if protocol.spec.operator_bumps() => "there is no later release".to_owned(),
            None => self.obstacle(state, &members),
        };
        let counts = if protocol.spec.counts_a_group() {
            "may count only"
        } else {
            "counts"
        };
        let counted = members
            .iter()
            .map(|&(member, it)| self.reading(state, member, it));
        format!("the governor {counts} {}, and {obstacle}", list(counted))
    }

    /// Whom the plan in flight waits for, if it waits.
    pub(crate) fn why_no_commit(&self, state: &State) -> Option<String> {
        let target = state.plan?.target;
        let member = self.protocol.unprepared(state, target)?;
        let waits = format!(
            "the plan waits for {member} to store {}",
            self.version(target),
            member = self.name(member)
        );
        Some(match self.protocol.heard_running(state, member) {
            Some(_) => waits,
            None => format!("{waits}, and that member {}", self.absence(state, member)),
        })
    }

    fn absence(&self, state: &State, member: Member) -> &'static str {
        match self.protocol.is_cut_off(state, member) {
            true => "is cut off",
            false => "is not running",
        }
    }

    /// "i1 as 24.7.1", with whatever makes that reading surprising.
    fn reading(&self, state: &State, member: Member, binary: Binary) -> String {
        let note = match (state.record(member), state.running(member)) {
            (Record::Expelled(_), _) => " (expelled)".to_owned(),
            (Record::Retained(recorded), _) if recorded != binary => {
                format!(" (polled; its record is {})", self.binary(recorded))
            }
            (_, Some(running)) if running != binary => {
                format!(" (it runs {})", self.binary(running))
            }
            _ => String::new(),
        };
        format!(
            "{member} as {}{note}",
            self.binary(binary),
            member = self.name(member)
        )
    }

    /// Which of the rules for a target keeps an operator from having `asked`.
    fn obstacle_to_asking(
        &self,
        state: &State,
        readings: &[(Member, Binary)],
        asked: Release,
    ) -> String {
        let (protocol, name) = (self.protocol, self.version(asked));
        let is_lower = |one, than| protocol.releases.lower_series(one, than);
        let member =
            |blocks: &dyn Fn(Binary) -> bool| readings.iter().copied().find(|it| blocks(it.1));
        if !protocol.spec.lowers && is_lower(asked, state.cluster_version) {
            NEVER_LOWERS.to_owned()
        } else if let Some(obstacle) = self.obstacle_in_the_data(state, asked) {
            obstacle
        } else if let Some(pin) = state.pin.filter(|&it| it < asked) {
            format!("the pin holds the version at {}", self.version(pin))
        } else if let Some((member, _)) = member(&|it| is_lower(it.release, asked)) {
            let never = match state.record(member) {
                Record::Expelled(_) => ", which it never can",
                _ => "",
            };
            format!(
                "waits for {member} to reach {}{never}",
                self.series(asked),
                member = self.name(member)
            )
        } else if let Some((member, _)) = member(&|it| !protocol.passes(it, asked)) {
            format!(
                "{member} does not pass against {name}",
                member = self.name(member)
            )
        } else {
            NO_REASON.to_owned()
        }
    }

    /// How the floor or a migration keeps the version from `target`, if one does.
    fn obstacle_in_the_data(&self, state: &State, target: Release) -> Option<String> {
        if self.protocol.is_below_floor(state, target) {
            let (target, floor) = (self.version(target), self.floor(state)?);
            return Some(format!("cannot move to {target}, since {floor}"));
        }
        let pending = self.series(self.protocol.pending_migration(state)?);
        (self.protocol.waits_for_migration(state, target))
            .then(|| format!("waits for the migration to {pending}"))
    }

    /// Which of the rules for a target keeps the cluster from following these readings.
    fn obstacle(&self, state: &State, readings: &[(Member, Binary)]) -> String {
        let (protocol, current) = (self.protocol, state.cluster_version);
        let versions = readings.iter().map(|it| it.1.release);
        let candidate = versions.chain(state.pin).min().unwrap_or(current);
        let takes_any = protocol.spec.bump_target == BumpTarget::Any;
        let must_pass = if takes_any { current } else { candidate };
        let unmoved = readings
            .iter()
            .copied()
            .find(|(_, it)| !protocol.differ(it.release, current));
        let misfit = readings
            .iter()
            .copied()
            .find(|(_, it)| !protocol.passes(*it, must_pass));
        let is_pinned = state.pin == Some(candidate) && !protocol.differ(candidate, current);
        match (unmoved, misfit) {
            _ if !protocol.spec.lowers && protocol.releases.lower_series(candidate, current) => {
                let lowest = self.version(candidate);
                format!("so could only move down to {lowest}, but {NEVER_LOWERS}")
            }
            _ if is_pinned => format!("the pin holds the version at {}", self.version(current)),
            (Some((member, _)), _) if takes_any || !protocol.differ(candidate, current) => {
                let waits = match protocol.spec.granularity {
                    Granularity::Patch => {
                        format!(
                            "waits for {member} to differ from the cluster version",
                            member = self.name(member)
                        )
                    }
                    Granularity::Series => format!(
                        "waits for {member} to leave series {}",
                        self.series(current),
                        member = self.name(member)
                    ),
                };
                match state.pin.filter(|&it| it < current) {
                    Some(_) => format!("{waits}, as in this design a pin is not enough"),
                    None => waits,
                }
            }
            (_, Some((member, _))) => {
                format!(
                    "{member} does not pass against {}",
                    self.version(must_pass),
                    member = self.name(member)
                )
            }
            _ => (self.obstacle_in_the_data(state, candidate)).unwrap_or(NO_REASON.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, Graph, Probe, Protocol, Spec, StateSpace, Step};

    /// The reasons restate the governor's rules, so a new rule must not go without one.
    #[test]
    fn every_state_with_no_target_has_a_reason() {
        let mut reasons = std::collections::BTreeSet::new();
        for design in [
            "",
            "floor = 'migration'",
            "floor = 'bump'\nbump-target = 'chosen'",
            "bump-target = 'any'\nlowers = false\ngranularity = 'series'",
            "bump-target = 'any'\nversion-source = 'polled'",
            "bump-counts = 'running'\nskew-check = false\nupper-bound = false",
            "bump-counts = 'quorum'\ncuts-off = true",
            "bump-counts = 'leader'\nbump-target = 'chosen'\nlowers = false",
            "bump-target = 'chosen'\nversion-source = 'polled'\nbump-guard = 'none'\ncuts-off = true",
        ] {
            let migrations = if design.contains("floor") {
                "migrations = ['24.8']"
            } else {
                ""
            };
            let spec = format!(
                "[cluster]\nmembers = 2\nspares = 0\n{migrations}\n[protocol]\n{design}\n\
                 [environment]\npins = true\nleader-changes = false\nlate-requests = 0"
            );
            let protocol = &Protocol::new(&spec.parse::<Spec>().unwrap());
            let space = StateSpace::new(protocol.clone(), true);
            let graph = Graph::explore(space, &Budget::default(), |_, _, _, _| {});
            for state in graph.states() {
                if !protocol.surely_targets(state, |_| true) {
                    reasons.insert(Narrator { protocol }.why_no_move(state, None));
                }
                for step in protocol.enabled_probes(state) {
                    if let Step::Probe(Probe::BumpInVain(asked)) = step {
                        reasons.insert(Narrator { protocol }.why_no_move(state, Some(asked)));
                    }
                }
            }
        }
        let reasons = String::from_iter(reasons);
        assert!(!reasons.contains(NO_REASON));
        for reason in [
            "polls",
            "are none",
            "never lowers",
            "pin holds",
            "waits for",
            "not pass",
            "to reach",
            "is cut off",
            "running majority",
            "may count only",
            "the floor",
            "waits for the migration",
        ] {
            assert!(reasons.contains(reason), "{reason}");
        }
    }
}
