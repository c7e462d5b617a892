//! A rollout as a few runs of its design, in which the cluster settles after each operation.

use std::collections::HashSet;

use super::Run;
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::protocol::{Cue, Probe, Protocol, Record, Stage, State, Step};
use crate::rollout::{Progress, Runbook, loses_quorum, steps_in};
use crate::spec::{Spec, Task};

/// A governor that takes more steps than this is going round in circles.
const MOST_STEPS_TO_SETTLE: usize = 100;

/// One way to perform a rollout on a real system.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    /// "with a crash"
    pub title: &'static str,
    /// A run of the spec without its rollout.
    pub run: Run,
    /// What each stretch of the run is for.
    pub parts: Vec<RehearsalPart>,
    /// Those of `keeps-quorum` and `rollout-finishes` that it violates.
    pub violates: Vec<Property>,
}

/// A step of the rollout, a crash, or the way to where the rollout begins.
#[derive(Clone, Debug)]
pub struct RehearsalPart {
    /// "step 2 (roll to 1.1.0)"
    pub name: String,
    /// How many steps of the run have been taken by its end.
    pub ends: usize,
    /// Whether it is a `wait`.
    pub only_waits: bool,
}

impl Rehearsal {
    /// The rollout of `spec` with and without a crash, and its abort, as far as it has those.
    pub fn all(spec: &Spec) -> Result<Vec<Self>, InputError> {
        let (rollout, design) = (Protocol::new(spec), Protocol::new(&spec.without_rollout()));
        let ways = [
            ("as written", false, false),
            ("with a crash", true, false),
            ("given up", false, true),
            ("given up after a crash", true, true),
        ];
        let is_offered = |&(_, crashes, aborts): &(_, bool, bool)| {
            (spec.crashes > 0 || !crashes) && !(aborts && spec.on_abort.is_empty())
        };
        let perform = |(title, crashes, aborts)| {
            let runbook = Runbook(&rollout);
            let mut operator = Operator {
                runbook,
                design: &design,
                progress: runbook.beginning(),
                rehearsal: Self {
                    title,
                    run: Run::new(&design),
                    parts: Vec::new(),
                    violates: Vec::new(),
                },
            };
            operator.set_up()?;
            operator.perform(crashes, aborts);
            Ok(operator.rehearsal)
        };
        ways.into_iter().filter(is_offered).map(perform).collect()
    }

    /// Whether an operator would take `state` for the one that it ends in.
    pub fn ends_like(&self, state: &State) -> bool {
        look_alike(self.run.last_state(), state)
    }
}

fn look_alike(one: &State, other: &State) -> bool {
    (one.cluster_version, one.pin) == (other.cluster_version, other.pin)
        && one.retained().eq(other.retained())
        && one.serving().eq(other.serving())
}

fn settle(protocol: &Protocol, run: &mut Run) {
    for _ in 0..MOST_STEPS_TO_SETTLE {
        match protocol.enabled_work(run.last_state()).first() {
            Some(&work) if run.take(protocol, work) => {}
            _ => break,
        }
    }
}

struct Operator<'a> {
    runbook: Runbook<'a>,
    design: &'a Protocol,
    progress: Progress,
    rehearsal: Rehearsal,
}

impl Operator<'_> {
    fn state(&self) -> State {
        *self.rehearsal.run.last_state()
    }

    /// Takes `step` if the design allows it, and lets the cluster settle.
    fn operate(&mut self, step: Step) {
        if self.rehearsal.run.take(self.design, step) {
            settle(self.design, &mut self.rehearsal.run);
        }
    }

    fn end_part(&mut self, name: String, only_waits: bool) {
        let ends = self.rehearsal.run.events().len();
        self.rehearsal.parts.push(RehearsalPart {
            name,
            ends,
            only_waits,
        });
    }

    fn end_stage(&mut self) {
        let (protocol, stage) = (self.runbook.0, self.progress.stage);
        if let Some(task) = self.runbook.task(stage) {
            let words = task.map(|&it| protocol.version(it).clone());
            let name = format!("{} ({words})", protocol.stage_name(stage));
            self.end_part(name, matches!(task, Task::Wait(_)));
        }
    }

    /// A target boots with every member on the bootstrap, and `from` may say otherwise.
    fn set_up(&mut self) -> Result<(), InputError> {
        let (rollout, first) = (self.runbook.0, self.runbook.0.initial_state());
        let mut steps = Vec::from_iter(first.pin.map(Step::Pin));
        for (member, binary) in first.retained() {
            if self.state().record(member) != Record::Retained(binary) {
                steps.extend([Step::Stop(member), Step::Start(member, binary)]);
            }
        }
        let lost = first.retained().filter(|it| first.is_down(it.0));
        steps.extend(lost.map(|it| Step::Stop(it.0)));
        if !steps.is_empty() {
            steps.into_iter().for_each(|it| self.operate(it));
            self.end_part("the way to where it begins".to_owned(), false);
        }
        let mut wanted = Run::new(rollout);
        settle(rollout, &mut wanted);
        let is_there = look_alike(wanted.last_state(), &self.state());
        is_there.then_some(()).ok_or_else(|| {
            InputError::new(
                "restarting a new cluster's members does not bring it to where this rollout begins",
                "to rehearse it, give a `from` that the bootstrap admits, or make the way there its first steps",
            )
        })
    }

    /// The crash comes once the first member has been moved, and the abort at the last moment.
    fn perform(&mut self, mut crashes: bool, aborts: bool) {
        let (mut tried, mut has_moved_one) = (HashSet::new(), false);
        loop {
            let (before, progress) = (self.state(), self.progress);
            let mut offered = Vec::new();
            let members = before.member_list();
            self.runbook
                .for_each_effect(&progress, &before, &members, |step, effect| {
                    offered.push((
                        step,
                        loses_quorum(self.design, &before, step, &effect.state),
                    ));
                });
            // It is as well to see that the system refuses too.
            if let Some(Task::Bump(version)) = self.runbook.task(progress.stage) {
                offered.push((Step::Probe(Probe::BumpInVain(version)), false));
            }
            let may_abort = aborts && offered.iter().any(|it| it.0 == Step::Rollout(Cue::Abort));
            offered.retain(|it| !tried.contains(&(it.0, before, progress)));
            let has_majority = self.design.has_serving_majority(&before);
            let ranked = offered
                .into_iter()
                .filter_map(|it| Some((rank(it, has_majority)?, it)));
            let next = ranked.min_by_key(|it| it.0).map(|it| it.1);

            let is_starting = matches!(next, Some((Step::Start(..), _)));
            let is_whole = before
                .members()
                .all(|it| progress.installed(it).is_none() || !before.is_down(it));
            if ((has_moved_one && is_whole) || next.is_none()) && std::mem::take(&mut crashes) {
                self.crash();
                continue;
            }
            let is_last_moment = next.is_none_or(|(step, _)| {
                matches!(step, Step::Rollout(Cue::Done(Stage(it))) if Stage(it + 1) >= self.runbook.point_of_no_return())
            });
            let abort = (may_abort && is_last_moment).then_some((Step::Rollout(Cue::Abort), false));
            let Some((step, loses_quorum)) = abort.or(next) else {
                break;
            };
            tried.insert((step, before, progress));
            has_moved_one |= is_starting;
            steps_in(&before, step).for_each(|it| self.operate(it));
            if let Step::Rollout(Cue::Done(_) | Cue::Abort) = step {
                self.end_stage();
            }
            self.progress = self.runbook.after(progress, step);
            if loses_quorum && self.rehearsal.violates.is_empty() {
                self.rehearsal.violates.push(Property::KeepsQuorum);
            }
        }
        self.end_stage();
        if !self.runbook.has_finished(&self.progress, &self.state()) {
            self.rehearsal.violates.push(Property::RolloutFinishes);
        }
    }

    /// Of a member that is still to be moved, if there is one, so that an old binary meets a mixed cluster.
    fn crash(&mut self) {
        let (state, wanted) = (self.state(), self.runbook.binary_of(self.progress.stage));
        let Some((member, binary)) = state.serving().min_by_key(|it| Some(it.1) == wanted) else {
            return;
        };
        self.end_stage();
        self.operate(Step::Stop(member));
        self.operate(Step::Start(member, binary));
        self.end_part(format!("a crash of {}", self.design.name(member)), false);
    }
}

/// The lowest is taken first. As many are taken at once as the gate allows, but once the quorum is
/// lost it is brought back, so that the target can be seen.
fn rank((step, loses_quorum): (Step, bool), has_majority: bool) -> Option<u8> {
    Some(match step {
        Step::Rollout(Cue::Take(..)) if has_majority => 0,
        Step::Rollout(Cue::Take(..)) => 5,
        _ if loses_quorum => 5,
        Step::Forget(_) => 0,
        Step::Start(..) => 1,
        Step::Rollout(Cue::Done(_)) => 2,
        Step::Rollout(Cue::Add(..) | Cue::Remove(..)) => 3,
        Step::Expel(_) | Step::Pin(_) | Step::Unpin | Step::Bump(_) => 3,
        Step::Probe(_) => 4,
        _ => return None,
    })
}
