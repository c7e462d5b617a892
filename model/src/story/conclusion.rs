//! The last line of a counterexample: how it breaks its property.

use super::Narrator;
use crate::names::list;
use crate::property::Property;
use crate::protocol::liveness::lowest_asked;
use crate::protocol::{Binary, Member, Record, Release, State};
use crate::run::Run;
use crate::spec::switches::BumpTarget;

impl Narrator<'_> {
    /// `None` if the run does not end as a counterexample to `property` does.
    pub(super) fn conclusion(&self, run: &Run, property: Property) -> Option<String> {
        let state = run.last_state();
        if !property.is_liveness() && !self.protocol.violates(state, property) {
            return None;
        }
        let window = format!(
            "cluster version {} allows {}",
            self.version(state.cluster_version),
            self.window(state.cluster_version)
        );
        let series = self.series(state.cluster_version);
        match property {
            Property::InsideWindow => {
                let (member, binary) = self.protocol.outsider(state, state.serving())?;
                Some(format!(
                    "{member} runs {}, but {window}.",
                    self.binary(binary)
                ))
            }
            Property::NobodyStranded => {
                let (member, binary) = self.protocol.outsider(state, state.retained())?;
                Some(format!(
                    "{member}'s record is {}, but {window}.",
                    self.binary(binary)
                ))
            }
            Property::BoundedSkew => {
                let records = state
                    .retained()
                    .map(|(member, binary)| format!("{member} at {}", self.binary(binary)));
                Some(format!(
                    "The records have {}, but may span only one series and one that follows it.",
                    list(records)
                ))
            }
            Property::NoUnaskedDowngrade => Some(format!(
                "The cluster fell from {} to {series}, but by then no pin and no retained \
                 member's flagged record asked for that.",
                self.series(run.events().last()?.before.cluster_version)
            )),
            Property::EventuallyBumps => self.stuck(
                run,
                format!("Every member runs a series that follows {series}"),
            ),
            Property::BumpsDespiteChurn => self.stuck(
                run,
                format!("There is a quorum and every member's record follows {series}"),
            ),
            Property::EventuallyLowers => {
                let asked = self.series(lowest_asked(state)?);
                self.stuck(
                    run,
                    format!("A downgrade to {asked} is asked for and every member fits it"),
                )
            }
        }
    }

    fn stuck(&self, run: &Run, premise: String) -> Option<String> {
        let state = run.last_state();
        let (first, last) = (run.loop_start()? + 1, run.events().len());
        let cause = if first > last {
            self.why_no_plan(state)
        } else {
            format!("steps {first} to {last} repeat")
        };
        let version = self.version(state.cluster_version);
        Some(format!(
            "{premise}, but the cluster version stays {version} for ever: {cause}."
        ))
    }

    fn why_no_plan(&self, state: &State) -> String {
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
        match (unmoved, misfit) {
            _ if !protocol.spec.lowers && protocol.releases.lower_series(candidate, current) => {
                "this design never lowers the version".to_owned()
            }
            (Some((member, _)), _) if takes_any || !protocol.differ(candidate, current) => {
                format!("waits for {member} to differ from the cluster version")
            }
            (_, Some((member, _))) => {
                format!("{member} does not pass against {}", self.version(must_pass))
            }
            _ => "has no target".to_owned(),
        }
    }
}
