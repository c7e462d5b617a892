//! The last line of a counterexample: how it breaks its property.

use super::Narrator;
use crate::base::property::Property;
use crate::base::text::list;
use crate::property::liveness::lowest_asked;
use crate::protocol::Run;

impl Narrator<'_> {
    /// `None` if the run does not end as a counterexample to `property` does.
    pub(crate) fn conclusion(&self, run: &Run, property: Property) -> Option<String> {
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
                format!("There is a quorum and every member's record is upgraded from {series}"),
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
        let cause = if first > last && self.protocol.sleeps_on_a_target(state) {
            "the governor is asleep, and nothing wakes it".to_owned()
        } else if first > last {
            self.why_no_target(state)
        } else {
            format!("steps {first} to {last} repeat")
        };
        let version = self.version(state.cluster_version);
        Some(format!(
            "{premise}, but the cluster version stays {version} for ever: {cause}."
        ))
    }
}
