//! Why the governor has nowhere to move the cluster version.

use super::Narrator;
use crate::base::text::list;
use crate::protocol::{Binary, Group, Member, Obstacle, Record, Release, State};
use crate::spec::{BumpCounts, Granularity};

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
            None if protocol.spec.operator_bumps() => "there is no later release".to_owned(),
            _ => (self.obstacle(state, &members, asked)).unwrap_or(NO_REASON.to_owned()),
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

    /// What keeps these members from leading the cluster to `asked`, or else to their lowest candidate.
    fn obstacle(
        &self,
        state: &State,
        members: &[(Member, Binary)],
        asked: Option<Release>,
    ) -> Option<String> {
        let (protocol, current) = (self.protocol, state.cluster_version);
        let counted = members
            .iter()
            .map(|&(member, it)| (state.role(member), it))
            .collect();
        let candidate = asked.or_else(|| protocol.candidates(state, counted).iter().next())?;
        let holder = |binary| Some(members.iter().find(|it| it.1 == binary)?.0);
        let version = self.version(candidate);
        Some(match protocol.obstacle(state, counted, candidate)? {
            Obstacle::NeverLowers if asked.is_some() => NEVER_LOWERS.to_owned(),
            Obstacle::NeverLowers => {
                format!("so could only move down to {version}, but {NEVER_LOWERS}")
            }
            Obstacle::Unpinned => {
                format!("could fall to {version} only under a pin of that series")
            }
            Obstacle::Mixed(binary) => format!(
                "waits for all to be of one series, and {} is behind",
                self.name(holder(binary)?)
            ),
            Obstacle::Pin(pin) => format!("the pin holds the version at {}", self.version(pin)),
            Obstacle::NoMove => format!("the cluster is at {version} already"),
            Obstacle::Unmoved(binary) => {
                let change = match protocol.spec.granularity {
                    Granularity::Patch => "differ from the cluster version".to_owned(),
                    Granularity::Series => format!("leave series {}", self.series(current)),
                };
                let despite = match state.pin.is_some_and(|it| it < current) {
                    true => ", as in this design a pin is not enough",
                    false => "",
                };
                format!(
                    "waits for {} to {change}{despite}",
                    self.name(holder(binary)?)
                )
            }
            Obstacle::Floor => format!("cannot move to {version}, since {}", self.floor(state)?),
            Obstacle::Migration(series) => {
                format!("waits for the migration to {}", self.series(series))
            }
            Obstacle::Behind(binary) => {
                let member = holder(binary)?;
                let never = match state.is_expelled(member) {
                    true => ", which it never can",
                    false => "",
                };
                format!(
                    "waits for {} to reach {}{never}",
                    self.name(member),
                    self.series(candidate)
                )
            }
            Obstacle::Misfit(binary, version) => {
                format!(
                    "{} does not pass against {}",
                    self.name(holder(binary)?),
                    self.version(version)
                )
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, Graph, Probe, Protocol, Spec, StateSpace, Step};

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
            "bump-target = 'unanimous'\nwindow = 2\nlowers = 'pinned'\nrestart-check = 'none'",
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
            "only under a pin",
            "of one series",
            "waits for the migration",
        ] {
            assert!(reasons.contains(reason), "{reason}");
        }
    }
}
