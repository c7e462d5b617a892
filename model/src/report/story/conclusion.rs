//! The last line of a counterexample: how it breaks its property.

use super::Narrator;
use crate::base::property::Property;
use crate::base::text::list;
use crate::property::liveness::lowest_asked;
use crate::property::safety::{self, Breach};
use crate::protocol::{Binary, Member, Release, Skew, State};
use crate::run::Run;
use crate::spec::{Lag, Role, Window};

impl Narrator<'_> {
    /// `None` if the run does not end as a counterexample to `property` does.
    pub(crate) fn conclusion(&self, run: &Run, property: Property) -> Option<String> {
        let state = run.last_state();
        if property.concern().is_some() && !self.protocol.violates(state, property) {
            return None;
        }
        let series = self.series(state.cluster_version);
        let who = match self.protocol.spec.counts_no(Role::Worker) {
            true => self.protocol.spec.word_for(Role::Voter),
            false => None,
        };
        let who = who.unwrap_or("member");
        match property {
            Property::KeepsQuorum => self.quorum_loss(run),
            Property::RolloutFinishes => self.no_way_on(run),
            Property::InsideWindow
            | Property::NobodyStranded
            | Property::BoundedSkew
            | Property::DataReadable => self.breach(state, property),
            Property::NoUnaskedDowngrade => Some(format!(
                "The cluster fell from {} to {series}, but by then no pin and no retained \
                 member's flagged record asked for that.",
                self.series(run.events().last()?.before.cluster_version)
            )),
            Property::CanRestart => {
                let member = safety::locked_out(self.protocol, state)?;
                let binaries = safety::welcome_binaries(self.protocol, state, member);
                let objections =
                    binaries.filter_map(|it| self.protocol.objection(state, member, it));
                let mut reasons: Vec<_> = objections.map(|it| self.objection(member, it)).collect();
                reasons.dedup();
                let binaries = self.protocol.releases.binaries().iter();
                let mut in_window = binaries.filter(|&&it| self.protocol.fits(state, member, it));
                if in_window.any(|it| self.protocol.is_below_floor(state, it.release)) {
                    reasons.extend(self.floor(state));
                }
                Some(format!(
                    "No binary can start {member} again: {}, but {}.",
                    self.allows(member, state.cluster_version),
                    list(reasons),
                    member = self.name(member)
                ))
            }
            Property::CanRollBack => {
                let (member, version) = (
                    safety::past_return(self.protocol, state)?,
                    state.cluster_version,
                );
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
                    self.objection(member, objection),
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
                    format!("Every {who} runs a series {later} {series}"),
                    None,
                )
            }
            Property::BumpsDespiteChurn => self.stuck(
                run,
                match self.protocol.spec.has(Role::Voter) {
                    true => format!(
                        "There is a quorum and every {who}'s record is upgraded from {series}"
                    ),
                    false => format!("Every {who}'s record is upgraded from {series}"),
                },
                None,
            ),
            Property::EventuallyLowers => {
                let asked = lowest_asked(self.protocol, state)?;
                let series = self.series(asked);
                let premise =
                    format!("A downgrade to {series} is asked for and every {who} fits it");
                self.stuck(run, premise, Some(asked))
            }
        }
    }

    fn allows(&self, member: Member, version: Release) -> String {
        let (name, window) = (
            self.version(version),
            self.window(self.protocol.role(member), version),
        );
        format!("cluster version {name} allows {window}")
    }

    fn breach(&self, state: &State, property: Property) -> Option<String> {
        let runs = |(member, binary)| format!("{} runs {}", self.name(member), self.binary(binary));
        let is_recorded =
            |(member, binary)| format!("{}'s record is {}", self.name(member), self.binary(binary));
        Some(match safety::breach(self.protocol, state, property)? {
            Breach::OutsideWindow(who, version) if property == Property::InsideWindow => {
                let cut_off = match self.protocol.is_cut_off(state, who.0) {
                    true => ", cut off from the others",
                    false => "",
                };
                format!(
                    "{}{cut_off}, but {}.",
                    runs(who),
                    self.allows(who.0, version)
                )
            }
            Breach::OutsideWindow(who, version) => {
                format!("{}, but {}.", is_recorded(who), self.allows(who.0, version))
            }
            Breach::BelowFloor(who, _) => {
                format!("{}, but {}.", is_recorded(who), self.floor(state)?)
            }
            Breach::Unreadable(who, format) => format!(
                "{}, which cannot read the data: the migration to {} has {}.",
                match state.running(who.0) == Some(who.1) {
                    true => runs(who),
                    false => is_recorded(who),
                },
                self.series(format),
                match state.is_migrating {
                    true => "begun to rewrite it",
                    false => "rewritten it",
                },
            ),
            Breach::Skew(Skew::Ahead(role)) => self.out_of_order(state.retained(), role)? + ".",
            Breach::Skew(Skew::Span) => {
                let at =
                    |(member, binary)| format!("{} at {}", self.name(member), self.binary(binary));
                let is_spanned = |it: &(Member, _)| {
                    state.role(it.0) == Role::Voter || self.protocol.spec.lag == Lag::Series(0)
                };
                let bound = match self.protocol.spec.window {
                    Window::Series(1) => "span only one series and one that follows it".to_owned(),
                    wider => format!("be only {wider} series apart"),
                };
                format!(
                    "The records have {}, but may {bound}.",
                    list(state.retained().filter(is_spanned).map(at))
                )
            }
        })
    }

    /// How some record of the role that is `ahead` is of a later series than one of the other role.
    pub(super) fn out_of_order(
        &self,
        records: impl Iterator<Item = (Member, Binary)>,
        ahead: Role,
    ) -> Option<String> {
        let (early, late): (Vec<_>, Vec<_>) =
            records.partition(|it| self.protocol.role(it.0) == ahead);
        let (early, late) = (
            early.iter().max_by_key(|it| it.1)?,
            late.iter().min_by_key(|it| it.1)?,
        );
        Some(format!(
            "{} at {} is ahead of {} at {}, but {}s must be upgraded first",
            self.name(early.0),
            self.binary(early.1),
            self.name(late.0),
            self.binary(late.1),
            self.protocol.spec.word_for(self.protocol.role(late.0))?,
        ))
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
