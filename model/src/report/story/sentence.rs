//! One plain sentence for each step.

use super::Narrator;
use crate::base::text::list;
use crate::protocol::{
    Binary, Member, Objection, Plan, Probe, Process, Record, Release, State, Step,
};
use crate::run::Event;
use crate::spec::{BumpGuard, Check};

impl Narrator<'_> {
    pub(crate) fn sentence(&self, event: &Event) -> String {
        let Event { before, after, .. } = event;
        let cluster = self.version(before.cluster_version);
        let refused = self.refused(event);
        let who = event
            .step
            .member()
            .map(|it| self.name(it))
            .unwrap_or_default();
        // A rollout takes members by moves of its own.
        let stops = if self.protocol.spec.has_rollout() {
            "crashes"
        } else {
            "stops"
        };
        match event.step {
            Step::Rollout(cue) => self.cue(before, cue),
            Step::Start(member, binary) => self.start(event, member, binary),
            Step::Check(_) => match refused {
                Some(refused) => format!("{who}'s request is checked, and {refused}."),
                None => {
                    format!("{who}'s request passes its check, at cluster version {cluster}.")
                }
            },
            Step::Commit(member) => match (refused, before.process(member)) {
                (Some(refused), _) => {
                    format!("{who}'s request reaches the registry, and {refused}.")
                }
                (None, Process::Proposed(request)) if !request.judged_at_commit => {
                    format!("{who}'s request commits with no check at that moment, and it serves.")
                }
                (None, _) => format!("The registry admits {who}, and it serves."),
            },
            Step::Stop(member) => match before.process(member) {
                _ if before.late(member) != after.late(member) => {
                    format!("{who} {stops}, but its request stays in flight.")
                }
                Process::Running(_) => format!("{who} {stops}."),
                _ => format!("{who} {stops}, and its request is lost."),
            },
            Step::CommitLate(_) => format!(
                "The request of {who}'s dead process arrives late, and {}.",
                refused.as_deref().unwrap_or("is recorded")
            ),
            Step::LoseLate(_) => format!("The request of {who}'s dead process is lost."),
            Step::Expel(_) => format!("An operator expels {who}."),
            Step::Forget(_) => {
                format!("{who} is forgotten: from here the name stands for a new member.")
            }
            Step::Learn(member) if after.is_down(member) => {
                format!("{who} learns that the cluster version is {cluster}, and exits.")
            }
            Step::Learn(_) => {
                format!("{who} learns that the cluster version is {cluster}.")
            }
            Step::Plan(target) => format!(
                "The governor{} proposes to move the cluster to {}.",
                self.group_for(before, target)
                    .map(|it| format!(", counting only {it},"))
                    .unwrap_or_default(),
                self.version(target)
            ),
            Step::Bump(target) => format!(
                "An operator asks to move the cluster to {}{}.",
                self.version(target),
                self.group_for(before, target)
                    .map(|it| format!(", which takes only {it}"))
                    .unwrap_or_default(),
            ),
            Step::Prepare(member) => match refused {
                Some(refused) => {
                    let binary = before.running(member).map(|it| self.binary(it));
                    format!(
                        "The plan reaches {who}, whose {} {refused}. So the plan is dropped.",
                        binary.as_deref().unwrap_or("binary")
                    )
                }
                None => format!("{who} stores the plan's target on its disk."),
            },
            Step::Sleep => "The governor finds no version to move to, and sleeps.".to_owned(),
            Step::CommitPlan => format!("The plan commits{}.", self.result(event, before.plan)),
            Step::Migrate => format!("{} begins to rewrite the data.", self.migration(after)),
            Step::FinishMigration => format!("{} finishes.", self.migration(after)),
            Step::LeaderChange if before.plan.is_none() => {
                "The leader changes, and the new one looks for a bump.".to_owned()
            }
            Step::LeaderChange => "The leader changes, with its plan still in flight.".to_owned(),
            Step::CommitOrphan => format!(
                "The old leader's plan commits{}.",
                self.result(event, before.orphan)
            ),
            Step::LoseOrphan => "The old leader's plan is lost.".to_owned(),
            Step::Pin(version) => format!("An operator pins {}.", self.version(version)),
            Step::Unpin => "An operator removes the pin.".to_owned(),
            Step::Probe(probe) => self.probe(probe, &refused.unwrap_or_default()),
        }
    }

    /// The step as a button offers it.
    #[cfg(feature = "cli")]
    pub(crate) fn command(&self, event: &Event) -> String {
        use crate::protocol::Cue;
        let plain = match event.step {
            Step::Start(member, binary) => {
                let verb = match event.before.record(member) {
                    Record::Retained(last) if last.release < binary.release => "Upgrade to",
                    Record::Retained(last) if last.release > binary.release => "Roll back to",
                    Record::Retained(_) => "Restart as",
                    Record::None | Record::Expelled(_) => "Join as",
                };
                return format!("{verb} {}", self.binary(binary));
            }
            Step::Plan(target) => return format!("Plan a move to {}", self.version(target)),
            Step::Bump(target) => return format!("Ask for {}", self.version(target)),
            Step::Pin(version) => return format!("Pin {}", self.version(version)),
            Step::Probe(_) => return self.protocol.label(event.step),
            Step::Rollout(Cue::Take(member, _)) => return format!("Take {}", self.name(member)),
            Step::Rollout(Cue::Add(member, _)) => return format!("Add {}", self.name(member)),
            Step::Rollout(Cue::Remove(member, _)) => {
                return format!("Remove {}", self.name(member));
            }
            Step::Rollout(Cue::Done(stage)) => {
                return format!("Go on from {}", self.protocol.stage_name(stage));
            }
            Step::Rollout(Cue::Abort) => "Give up",
            Step::Stop(_) if self.protocol.spec.has_rollout() => "Crash",
            Step::Check(_) => "Check its request",
            Step::Commit(_) => "Commit its request",
            Step::Stop(_) => "Stop",
            Step::CommitLate(_) => "Commit its late request",
            Step::LoseLate(_) => "Lose its late request",
            Step::Expel(_) => "Expel",
            Step::Forget(_) => "Forget it, and free the slot",
            Step::Learn(_) => "Learn the cluster version",
            Step::Prepare(_) => "Store the plan's target",
            Step::Sleep => "Go to sleep",
            Step::CommitPlan => "Commit the plan",
            Step::Migrate => "Begin the migration",
            Step::FinishMigration => "Finish the migration",
            Step::LeaderChange => "Change the leader",
            Step::CommitOrphan => "Commit the old leader's plan",
            Step::LoseOrphan => "Lose the old leader's plan",
            Step::Unpin => "Remove the pin",
        };
        plain.to_owned()
    }

    fn migration(&self, state: &State) -> String {
        let series = state.data_format.map(|it| self.series(it));
        format!("The migration to {}", series.unwrap_or_default())
    }

    /// The largest group that has `target`, where the governor counts only a group.
    fn group_for(&self, state: &State, target: Release) -> Option<String> {
        let groups = self.protocol.groups(state).into_iter();
        let group = groups
            .filter(|it| it.targets.contains(target))
            .max_by_key(|it| it.members.len())?;
        let leaves_some_out = state
            .voters()
            .any(|voter| group.members.iter().all(|it| it.0 != voter));
        (self.protocol.spec.counts_a_group() && leaves_some_out)
            .then(|| list(group.members.iter().map(|it| self.name(it.0))))
    }

    fn start(&self, event: &Event, member: Member, binary: Binary) -> String {
        let (before, name, refused) = (&event.before, self.binary(binary), self.refused(event));
        let who = self.name(member);
        let starts = match event.before.record(member) {
            Record::Retained(last) if last.release < binary.release => {
                format!("{who} starts again, upgraded to {name}")
            }
            Record::Retained(last) if last.release > binary.release => {
                format!("{who} starts again, rolled back to {name}")
            }
            Record::Retained(_) => format!("{who} starts again as {name}"),
            _ if refused.is_some() => format!("{who} starts as {name}"),
            _ => return format!("{who} starts as {name} and asks to join."),
        };
        let checks = |learnt| {
            let learnt = self.version(learnt);
            format!("{starts}, checks itself against the {learnt} on its own disk")
        };
        let is_local = self.protocol.check_for(before, member) == Check::Local;
        let is_rewritten =
            before.slot(member).disk_format() != event.after.slot(member).disk_format();
        match (
            self.protocol.objection(before, member, binary).zip(refused),
            before.learnt(member),
        ) {
            (Some((Objection::Learnt(learnt, refusal), _)), _) => {
                let why = self.admitted_by(member, learnt);
                format!("{}, and is refused ({refusal}): {why}.", checks(learnt))
            }
            (Some((_, refused)), _) => format!("{starts}, and {refused}."),
            (None, Some(learnt)) if is_local => format!("{}, and serves.", checks(learnt)),
            (None, _) if is_rewritten => {
                format!("{starts}, and rewrites its disk before it is judged.")
            }
            (None, _) => format!("{starts}."),
        }
    }

    fn result(&self, event: &Event, plan: Option<Plan>) -> String {
        let (before, after) = (event.before.cluster_version, event.after.cluster_version);
        if before != after {
            let moves = if before < after { "rises" } else { "falls" };
            let retargeted = plan.is_some_and(|plan| plan.target != after);
            let how = if retargeted {
                " with its target worked out again"
            } else {
                ""
            };
            format!(
                "{how}, and the cluster version {moves} to {}",
                self.version(after)
            )
        } else if plan.is_some_and(|plan| plan.stale) {
            ", but is void: the registry changed after it was planned".to_owned()
        } else if self.protocol.plans_find_new_targets() {
            ", but there is no longer a version to move to".to_owned()
        } else if self.protocol.spec.bump_guard == BumpGuard::Commit {
            ", but its version is no longer a target".to_owned()
        } else {
            ", but the cluster is at that version already".to_owned()
        }
    }

    fn probe(&self, probe: Probe, refused: &str) -> String {
        match probe {
            Probe::StartExpelled(member, binary) => {
                format!(
                    "{member} starts as {}, and {refused}.",
                    self.binary(binary),
                    member = self.name(member)
                )
            }
            Probe::StartPredecessor(member, binary) => format!(
                "The member whose place {} has taken starts as {}, and {refused}.",
                self.name(member),
                self.binary(binary)
            ),
            Probe::ExpelLast(member) => {
                format!(
                    "An operator tries to expel {member}, and {refused}.",
                    member = self.name(member)
                )
            }
            Probe::PinOutOfRange(version) => {
                format!(
                    "An operator tries to pin {}, and {refused}.",
                    self.version(version)
                )
            }
            Probe::BumpInVain(version) => {
                format!(
                    "An operator asks for {}, and {refused}.",
                    self.version(version)
                )
            }
            Probe::CommitUnprepared => format!("The plan is pressed to commit, and {refused}."),
            Probe::LoseRequest(member) => format!(
                "{member}'s request is lost, and it asks again.",
                member = self.name(member)
            ),
            Probe::Wake => "The governor wakes, though the spec lets it sleep on.".to_owned(),
            Probe::RestartAll => {
                "Every process ends at once, and the members that were running start again."
                    .to_owned()
            }
            Probe::LoseProposal => {
                "The governor's proposal is lost, and it proposes again.".to_owned()
            }
        }
    }
}
