//! The last line of a counterexample: how it breaks its property.

use super::Narrator;
use crate::base::property::Property;
use crate::base::text::list;
use crate::property::liveness::lowest_asked;
use crate::protocol::{Release, Run};
use crate::spec::Window;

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
                let cut_off = match self.protocol.is_cut_off(state, member) {
                    true => ", cut off from the others",
                    false => "",
                };
                Some(format!(
                    "{member} runs {}{cut_off}, but {window}.",
                    self.binary(binary),
                    member = self.name(member)
                ))
            }
            Property::NobodyStranded => {
                let (member, binary) = self.protocol.stranded(state)?;
                let obstacle = match self.protocol.in_window(binary, state.cluster_version) {
                    true => self.floor(state)?,
                    false => window,
                };
                Some(format!(
                    "{member}'s record is {}, but {obstacle}.",
                    self.binary(binary),
                    member = self.name(member)
                ))
            }
            Property::BoundedSkew => {
                let records = state.retained().map(|(member, binary)| {
                    format!(
                        "{member} at {}",
                        self.binary(binary),
                        member = self.name(member)
                    )
                });
                let bound = match self.protocol.spec.window {
                    Window::Series(1) => "span only one series and one that follows it".to_owned(),
                    wider => format!("be only {wider} series apart"),
                };
                Some(format!(
                    "The records have {}, but may {bound}.",
                    list(records)
                ))
            }
            Property::NoUnaskedDowngrade => Some(format!(
                "The cluster fell from {} to {series}, but by then no pin and no retained \
                 member's flagged record asked for that.",
                self.series(run.events().last()?.before.cluster_version)
            )),
            Property::CanRestart => {
                let member = self.protocol.locked_out(state)?;
                let binaries = self.protocol.binaries_in_window(state);
                let objections =
                    binaries.filter_map(|it| self.protocol.objection(state, member, it));
                let mut reasons: Vec<_> = objections.map(|it| self.objection(it)).collect();
                reasons.dedup();
                Some(format!(
                    "No binary can start {member} again: {window}, but {}.",
                    list(reasons),
                    member = self.name(member)
                ))
            }
            Property::CanRollBack => {
                let (member, version) = (self.protocol.past_return(state)?, state.cluster_version);
                let objection = self
                    .protocol
                    .objection(state, member, version.unflagged())?;
                let is_pinned =
                    (state.pin).is_some_and(|it| self.protocol.releases.same_series(it, version));
                Some(format!(
                    "{} keeps the cluster at {series}, but {member} cannot go back to {}: {}.",
                    if is_pinned {
                        "The pin"
                    } else {
                        "A flagged member"
                    },
                    self.version(version),
                    self.objection(objection),
                    member = self.name(member)
                ))
            }
            Property::DataReadable => {
                let (member, binary) = self.protocol.unable_to_read(state)?;
                let has = match state.running(member) == Some(binary) {
                    true => " runs",
                    false => "'s record is",
                };
                Some(format!(
                    "{member}{has} {}, which cannot read the data: the migration to {} has {}.",
                    self.binary(binary),
                    self.series(state.data_format?),
                    if state.is_migrating {
                        "begun to rewrite it"
                    } else {
                        "rewritten it"
                    },
                    member = self.name(member)
                ))
            }
            Property::EventuallyBumps => {
                let later = match self.protocol.spec.window {
                    Window::Series(1) => "that follows",
                    _ => "later than",
                };
                self.stuck(
                    run,
                    format!("Every member runs a series {later} {series}"),
                    None,
                )
            }
            Property::BumpsDespiteChurn => self.stuck(
                run,
                format!("There is a quorum and every member's record is upgraded from {series}"),
                None,
            ),
            Property::EventuallyLowers => {
                let asked = lowest_asked(state)?;
                let series = self.series(asked);
                let premise =
                    format!("A downgrade to {series} is asked for and every member fits it");
                self.stuck(run, premise, Some(asked))
            }
        }
    }

    /// `asked` is where a downgrade should lead.
    fn stuck(&self, run: &Run, premise: String, asked: Option<Release>) -> Option<String> {
        let state = run.last_state();
        let (first, last) = (run.loop_start()? + 1, run.events().len());
        let cause = if first <= last {
            format!("steps {first} to {last} repeat")
        } else if !self.protocol.has_quorum(state) {
            "too many members are cut off for a quorum".to_owned()
        } else if let Some(waits) = self.why_no_commit(state) {
            waits
        } else if self.protocol.sleeps_on_a_target(state) {
            "the governor is asleep, and nothing wakes it".to_owned()
        } else {
            self.why_no_move(state, asked)
        };
        let version = state.cluster_version;
        let stays = match run.events()[first - 1..]
            .iter()
            .all(|it| it.after.cluster_version == version)
        {
            true => self.version(version).to_string(),
            false => format!("in series {}", self.series(version)),
        };
        Some(format!(
            "{premise}, but the cluster version stays {stays} for ever: {cause}."
        ))
    }
}
