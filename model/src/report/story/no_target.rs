//! Why the governor has nowhere to move the cluster version.

use super::Narrator;
use crate::base::text::list;
use crate::protocol::{Binary, Member, Record, Release, State};
use crate::spec::{BumpTarget, Granularity};

impl Narrator<'_> {
    /// For a state in which [`crate::Protocol::targets`] is empty.
    pub(crate) fn why_no_target(&self, state: &State) -> String {
        let mut readings = Vec::new();
        for (member, reading) in self.protocol.counted(state) {
            match reading {
                Some(binary) => readings.push((member, binary)),
                None => return format!("the governor polls {member}, which is not running"),
            }
        }
        let Some(lowest) = readings.iter().map(|(_, binary)| binary.release).min() else {
            return "the governor counts only running members, and there are none".to_owned();
        };
        let counted = readings
            .iter()
            .map(|&(member, it)| self.reading(state, member, it));
        let candidate = state.pin.map_or(lowest, |pin| pin.min(lowest));
        let obstacle = self.obstacle(state, &readings, candidate);
        format!("the governor counts {}, and {obstacle}", list(counted))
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
        format!("{member} as {}{note}", self.binary(binary))
    }

    /// Which of the rules for a target keeps the cluster from moving to `candidate`.
    fn obstacle(&self, state: &State, readings: &[(Member, Binary)], candidate: Release) -> String {
        let (protocol, current) = (self.protocol, state.cluster_version);
        let takes_any = protocol.spec.bump_target == BumpTarget::Any;
        let must_pass = if takes_any { current } else { candidate };
        let unmoved = readings
            .iter()
            .find(|(_, it)| !protocol.differ(it.release, current));
        let misfit = readings
            .iter()
            .find(|(_, it)| !protocol.passes(*it, must_pass));
        let is_pinned = state.pin == Some(candidate) && !protocol.differ(candidate, current);
        match (unmoved, misfit) {
            _ if !protocol.spec.lowers && protocol.releases.lower_series(candidate, current) => {
                "this design never lowers the version".to_owned()
            }
            _ if is_pinned => format!("the pin holds the version at {}", self.version(current)),
            (Some((member, _)), _) if takes_any || !protocol.differ(candidate, current) => {
                match protocol.spec.granularity {
                    Granularity::Patch => {
                        format!("waits for {member} to differ from the cluster version")
                    }
                    Granularity::Series => format!(
                        "waits for {member} to leave series {}",
                        self.series(current)
                    ),
                }
            }
            (_, Some((member, _))) => {
                format!("{member} does not pass against {}", self.version(must_pass))
            }
            _ => "has no target".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Budget, Graph, Protocol, Spec, StateSpace};

    /// The reasons restate the governor's rules, so a new rule must not go without one.
    #[test]
    fn every_state_with_no_target_has_a_reason() {
        let mut reasons = String::new();
        for design in [
            "",
            "bump-target = 'any'\nlowers = false\ngranularity = 'series'",
            "bump-target = 'any'\nversion-source = 'polled'",
            "bump-counts = 'running'\nskew-check = false\nupper-bound = false",
        ] {
            let spec = format!(
                "[cluster]\nmembers = 2\nspares = 0\n[protocol]\n{design}\n\
                 [environment]\npins = true\nleader-changes = false\nlate-requests = 0"
            );
            let protocol = &Protocol::new(&spec.parse::<Spec>().unwrap());
            let space = StateSpace::new(protocol.clone(), true);
            let graph = Graph::explore(space, &Budget::default(), |_, _, _, _| {});
            for state in graph.states() {
                if protocol.targets(state).is_empty() {
                    reasons += &Narrator { protocol }.why_no_target(state);
                }
            }
        }
        assert!(!reasons.contains("has no target"));
        for reason in [
            "polls",
            "are none",
            "never lowers",
            "pin holds",
            "waits for",
            "not pass",
        ] {
            assert!(reasons.contains(reason), "{reason}");
        }
    }
}
