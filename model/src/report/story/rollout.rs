//! A rollout's own moves, and what goes wrong with it, in the runbook's words.

use super::Narrator;
use crate::base::text::list;
use crate::check::{RolloutState, dead_end};
use crate::protocol::{Cue, Member, Probe, Release, Stage, State, Step};
use crate::rollout::{Progress, Runbook, loses_quorum};
use crate::run::{Event, Run};
use crate::spec::{Role, Task};

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().map(|it| it.to_ascii_uppercase());
    first.into_iter().chain(letters).collect()
}

impl Narrator<'_> {
    fn runbook(&self) -> Runbook<'_> {
        Runbook(self.protocol)
    }

    /// "roll to 1.1.0", or `None` past a last step.
    pub(crate) fn task(&self, stage: Stage) -> Option<String> {
        Some(
            self.runbook()
                .task(stage)?
                .map(|&it| self.version(it).clone())
                .to_string(),
        )
    }

    /// "step 2 (wait 1.1.0)"
    fn stage(&self, stage: Stage) -> Option<String> {
        Some(format!(
            "{} ({})",
            self.protocol.stage_name(stage),
            self.task(stage)?
        ))
    }

    /// The cluster that `from` or `pinned` describes, if they are given.
    pub(super) fn mixed_opening(&self) -> Option<String> {
        let (state, spec) = (self.protocol.initial_state(), &self.protocol.spec);
        let members = Vec::from_iter(
            state
                .retained()
                .map(|(member, it)| (member, (it, state.is_down(member)))),
        );
        let groups = members
            .chunk_by(|one, other| one.1 == other.1)
            .map(|group| {
                let (binary, is_lost) = group[0].1;
                let verb = match (is_lost, group.len()) {
                    (true, 1) => "is lost, and recorded at",
                    (true, _) => "are lost, and recorded at",
                    (false, 1) => "runs",
                    (false, _) => "run",
                };
                format!(
                    "{} {verb} {}",
                    list(group.iter().map(|it| self.name(it.0))),
                    self.binary(binary)
                )
            });
        let pin = String::from_iter(
            state
                .pin
                .map(|it| format!(", with a pin at {}", self.version(it))),
        );
        (spec.has_rollout() && (!spec.founders.is_empty() || state.pin.is_some())).then(|| {
            let version = self.version(state.cluster_version);
            format!(
                "At first the cluster version is {version}{pin}: {}.",
                Vec::from_iter(groups).join("; ")
            )
        })
    }

    /// What follows the opening.
    pub(super) fn first_stage(&self) -> Option<String> {
        let stage = Runbook::of(self.protocol)?.beginning().stage;
        Some(format!(" The rollout begins with {}.", self.stage(stage)?))
    }

    pub(super) fn cue(&self, before: &State, cue: Cue) -> String {
        let binary =
            |stage| String::from_iter(self.runbook().binary_of(stage).map(|it| self.binary(it)));
        let step = |stage| capitalised(&self.protocol.stage_name(stage));
        match cue {
            Cue::Take(member, stage) if before.is_down(member) => {
                format!(
                    "{} installs {} on {}, which is down.",
                    step(stage),
                    binary(stage),
                    self.name(member)
                )
            }
            Cue::Take(member, stage) => format!(
                "{} stops {}, and installs {}.",
                step(stage),
                self.name(member),
                binary(stage)
            ),
            Cue::Add(member, stage) => format!(
                "{} adds {}, with {}.",
                step(stage),
                self.name(member),
                binary(stage)
            ),
            Cue::Remove(member, stage) => format!(
                "{} expels {}, and removes it.",
                step(stage),
                self.name(member)
            ),
            Cue::Done(stage) => match self.stage(Stage(stage.0 + 1)) {
                Some(next) => format!("{} is done, and {next} begins.", step(stage)),
                None => format!("{}, the last, is done.", step(stage)),
            },
            Cue::Abort => {
                let first = self.stage(self.runbook().first_on_abort());
                format!(
                    "The rollout is given up, and {} begins.",
                    first.unwrap_or_default()
                )
            }
        }
    }

    /// How the last step of `run` breaks `keeps-quorum`, if it does.
    pub(super) fn quorum_loss(&self, run: &Run) -> Option<String> {
        let (protocol, progress) = (self.protocol, run.progress(Runbook::of(self.protocol)?));
        let Event {
            before,
            step,
            after,
            ..
        } = run.events().last()?;
        let who = String::from_iter(step.member().map(|it| self.name(it)));
        let stage = self.stage(progress.stage);
        let during = String::from_iter(stage.iter().map(|it| format!("during {it}, ")));
        let what = match step {
            Step::Rollout(Cue::Take(..)) => format!("{} stops {who}", stage?),
            Step::Rollout(Cue::Remove(..)) | Step::Expel(_) => format!("{} expels {who}", stage?),
            Step::CommitLate(_) => format!("{during}a late request gives {who} a vote"),
            Step::Learn(_) => format!("{during}{who} exits"),
            Step::CommitPlan | Step::CommitOrphan => format!("{during}the version moves"),
            _ => format!("{during}{who} is admitted"),
        };
        let is_out = |it: &Member| protocol.heard_running(after, *it).is_none();
        let is_told = |it: &Member| {
            step.member() != Some(*it) || matches!(step, Step::CommitLate(_) | Step::Commit(_))
        };
        let absences = after.voters().filter(is_out).filter(is_told).map(|member| {
            let how = match () {
                () if progress.is_lost(after, member) => "lost",
                () if after.is_down(member) => "down",
                () if protocol.is_cut_off(after, member) => "cut off",
                () => "still starting",
            };
            format!("{} is {how}", self.name(member))
        });
        let absences = Some(list(absences))
            .filter(|it| !it.is_empty())
            .map(|it| format!(" while {it}"));
        let (voters, serving) = (
            after.voters().count(),
            after.voters().filter(|it| !is_out(it)).count(),
        );
        let word = protocol.spec.word_for(Role::Voter).unwrap_or("voter");
        let (plural, verb) = (
            if voters == 1 { "" } else { "s" },
            if serving == 1 { "serves" } else { "serve" },
        );
        loses_quorum(protocol, before, *step, after).then(|| {
            capitalised(&format!(
                "{what}{}, so {serving} of {voters} {word}{plural} {verb}.",
                absences.unwrap_or_default()
            ))
        })
    }

    /// What waits for what, if the rollout cannot finish from the end of `run`.
    pub(crate) fn no_way_on(&self, run: &Run) -> Option<String> {
        let (protocol, runbook) = (self.protocol, Runbook::of(self.protocol)?);
        let RolloutState {
            cluster: state,
            progress,
            ..
        } = &dead_end(protocol, run)?;
        let absent = |member| self.why_not_serving(progress, state, member);
        let no_quorum = (!protocol.has_quorum(state)).then(|| self.no_quorum(progress, state));
        let Some(task) = runbook.task(progress.stage) else {
            let mut wanted = state
                .members()
                .filter(|&it| progress.installed(it).is_some());
            let member = wanted.find(|&it| protocol.heard_running(state, it).is_none())?;
            return Some(format!(
                "From here the rollout cannot finish. It gets past its last step, but {} never serves, because {}.",
                self.name(member),
                absent(member)
            ));
        };
        let no_expel = || {
            no_quorum
                .clone()
                .unwrap_or("the only member of a role cannot be expelled".to_owned())
        };
        let (awaited, why) = match task {
            Task::Roll(batch) | Task::Replace(batch) => match runbook
                .fleet(progress, state, batch)
                .unready
                .first()
            {
                Some(&member) => (format!("for {}", self.name(member)), absent(member)),
                None if let Some(member) = state
                    .members()
                    .find(|&it| progress.installed(it).is_some() && !state.is_retained(it)) =>
                {
                    (format!("for {} to join", self.name(member)), absent(member))
                }
                None if state.members().any(|it| state.is_expelled(it)) && no_quorum.is_none() => (
                    "for a free slot".to_owned(),
                    "an expelled member keeps its own in this design, and the spares are used up"
                        .to_owned(),
                ),
                None => ("to remove a member".to_owned(), no_expel()),
            },
            Task::Pin(version) => (
                format!("to pin {}", self.version(version)),
                no_quorum
                    .clone()
                    .unwrap_or_else(|| self.why_no_pin(state, version)),
            ),
            Task::Unpin => ("to clear the pin".to_owned(), no_quorum?),
            Task::ExpelLost => ("to expel the lost".to_owned(), no_expel()),
            Task::Bump(version) | Task::Wait(version) => (
                format!("for {}", self.version(version)),
                no_quorum
                    .clone()
                    .unwrap_or_else(|| self.why_not_reached(progress, state, version)),
            ),
        };
        Some(format!(
            "From here the rollout cannot finish. At best it gets to {}, and waits {awaited} for ever, because {why}.",
            self.stage(progress.stage)?
        ))
    }

    fn no_quorum(&self, progress: &Progress, state: &State) -> String {
        let lost = list(
            state
                .voters()
                .filter(|&it| progress.is_lost(state, it))
                .map(|it| self.name(it)),
        );
        let mut others = state.voters().filter(|&it| !progress.is_lost(state, it));
        match others.find_map(|it| Some((it, self.obstacle_to_serving(progress, state, it)?))) {
            Some((member, why)) => format!(
                "there is no quorum without {}, and {why}",
                self.name(member)
            ),
            None if lost.is_empty() => "there is no quorum".to_owned(),
            None => format!("there is no quorum without {lost}"),
        }
    }

    fn why_not_serving(&self, progress: &Progress, state: &State, member: Member) -> String {
        match self.obstacle_to_serving(progress, state, member) {
            Some(why) => why,
            None if !self.protocol.has_quorum(state) => self.no_quorum(progress, state),
            None => "it exits each time that it learns the cluster version".to_owned(),
        }
    }

    /// What keeps `member` from serving, even with a quorum.
    fn obstacle_to_serving(
        &self,
        progress: &Progress,
        state: &State,
        member: Member,
    ) -> Option<String> {
        let Some(binary) = progress.installed(member) else {
            return Some("it is lost, and the gate waits for every member".to_owned());
        };
        if self.protocol.is_cut_off(state, member) {
            return Some(format!(
                "its {} is cut off from the others",
                self.binary(binary)
            ));
        }
        let (quorate, mut state) = (self.protocol.clone().seen_in_part(), *state);
        let steps = [
            Step::Start(member, binary),
            Step::Check(member),
            Step::Commit(member),
        ];
        steps.into_iter().find_map(|step| {
            let event = Event::new(&quorate, &state, step)?;
            state = event.after;
            Some(format!(
                "its {} {}",
                self.binary(binary),
                self.refused(&event)?
            ))
        })
    }

    fn why_no_pin(&self, state: &State, version: Release) -> String {
        let refusal = Event::new(
            self.protocol,
            state,
            Step::Probe(Probe::PinOutOfRange(version)),
        );
        match (state.pin, refusal.and_then(|it| self.refused(&it))) {
            (Some(other), _) => format!(
                "{} is pinned, and no step clears that first",
                self.version(other)
            ),
            (_, Some(refused)) => format!("that {refused}"),
            _ => format!(
                "the cluster version is {}, and the spec has only pins that {}",
                self.version(state.cluster_version),
                self.protocol.spec.pins
            ),
        }
    }

    fn why_not_reached(&self, progress: &Progress, state: &State, version: Release) -> String {
        let (protocol, current) = (self.protocol, state.cluster_version);
        let holds_it = |&(member, _): &_| progress.is_lost(state, member);
        let lost = protocol
            .counted(state)
            .filter(holds_it)
            .find_map(|(member, reading)| match reading {
                Some(it) => {
                    (it.release < version && protocol.differ(it.release, version)).then(|| {
                        format!(
                            "{} is lost and still recorded at {}",
                            self.name(member),
                            self.binary(it)
                        )
                    })
                }
                None => Some(format!(
                    "the governor polls {}, which is lost",
                    self.name(member)
                )),
            });
        let is_asked = matches!(self.runbook().task(progress.stage), Some(Task::Bump(_)));
        let targets = protocol.targets(state);
        match protocol.pending_migration(state) {
            Some(series) if !protocol.differ(current, version) => {
                format!(
                    "no serving member can run the migration to {}",
                    self.series(series)
                )
            }
            _ if let Some(why) = lost.or_else(|| self.why_no_commit(state)) => why,
            _ if protocol.spec.operator_bumps() && !is_asked => {
                "in this design only an operator moves the version, and no `bump` step asks for it"
                    .to_owned()
            }
            _ if protocol.sleeps_on_a_target(state) => {
                "the governor is asleep, and nothing wakes it".to_owned()
            }
            _ if !is_asked && protocol.surely_targets(state, |_| true) => {
                format!(
                    "the governor can only move it to {}",
                    list(targets.iter().map(|it| self.version(it)))
                )
            }
            _ => format!(
                "the version is {}, and {}",
                self.version(current),
                self.why_no_move(state, Some(version))
            ),
        }
    }
}
