//! Which steps a line can stand for, and which may come with no line.

use super::epoch::Epoch;
use super::script::{Cue, Script, Stage};
use super::world::{Position, World};
use crate::history::Kind;
use crate::protocol::{Effect, Member, Probe, Process, Protocol, Record, Release, State, Step};
use crate::spec::Reading::*;
use crate::spec::{Reading, Wake};

/// Each step is tried with its member in the first slot.
pub(super) const ME: Member = Member::FIRST;

type Fit = fn(&Effect) -> bool;

const ANY: Fit = |_| true;
const ACCEPTED: Fit = |it| it.refusal.is_none();
const REFUSED: Fit = |it| it.refusal.is_some();
const RUNS: Fit = |it| it.state.running(ME).is_some();
const NOT_ADMITTED: Fit = |it| !RUNS(it);
pub(super) const WAITS: Fit = |it| !it.state.is_down(ME) && !RUNS(it);

/// A step to try, and what it must lead to.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    /// A step to take just before it.
    pub(super) first: Option<Step>,
    /// `None` for a line that says what is so already.
    pub(super) step: Option<Step>,
    pub(super) fits: Fit,
    /// Where it must move the cluster version, which otherwise stays.
    pub(super) moves_to: Option<Release>,
    pub(super) line: Option<Stage>,
    /// How many of its member's cues it stands for, and how many expels.
    pub(super) advance: [u32; 2],
    /// Whether a report must own up to it.
    pub(super) is_assumed: bool,
    /// Whether nothing is lost by taking it at once, if its process then waits or it is no start.
    pub(super) is_eager: bool,
}

impl Attempt {
    fn hidden(step: impl Into<Option<Step>>, fits: Fit) -> Self {
        Self {
            first: None,
            step: step.into(),
            fits,
            moves_to: None,
            line: None,
            advance: [0, 0],
            is_assumed: false,
            is_eager: false,
        }
    }

    fn assumed(step: Step) -> Self {
        let is_assumed = true;
        Self {
            is_assumed,
            ..Self::hidden(step, ACCEPTED)
        }
    }

    fn of_cues(self, count: u32, line: Option<Stage>) -> Self {
        let advance = [count, 0];
        Self {
            line,
            advance,
            ..self
        }
    }
}

impl Protocol {
    /// Whether a joiner can gain by starting early.
    pub(super) fn joins_race(&self) -> bool {
        self.reads.any(&[EarlyCheck, Peak])
    }

    /// Whether a plan made early can do what one made at the last moment cannot.
    fn plans_race(&self) -> bool {
        self.reads.any(&[EarlyPlan, Wakefulness, PreparedTarget])
    }
}

/// A stage of the sweep.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub(super) script: &'a Script<'a>,
    pub(super) epoch: &'a Epoch,
    pub(super) stage: Stage,
    /// Whether lines are taken at their word, so that only safety can fail.
    pub(super) is_lenient: bool,
}

impl Moment<'_> {
    pub(super) fn is_open(&self, line: Stage) -> bool {
        self.script.opens[line as usize] <= self.stage
    }

    /// Whether the line that its member saw before `line` has happened.
    fn is_in_turn(&self, world: &World, line: Stage) -> bool {
        let has_happened = |it| self.is_open(it) && !world.owed.contains(&it);
        self.script.afters[line as usize].is_none_or(has_happened)
    }

    fn is_before_its_time(&self, line: Stage) -> bool {
        self.script.opens_by_time[line as usize] > self.stage
    }

    /// What `member` may do next from `position`. Fails if the epoch lacks a release that may matter.
    pub(super) fn of_member(
        &self,
        world: &World,
        (member, position): (u32, &Position),
        attempts: &mut Vec<Attempt>,
    ) -> Result<(), ()> {
        let (own, slot) = (&self.script.members[member as usize], position.slot);
        let (place, is_expelled) = (
            position.cue as usize,
            matches!(slot.record(), Record::Expelled(_)),
        );
        let next = own.cues.get(place);
        let is_next = |kind| next.is_some_and(|it| it.kind == kind);
        let is_open = |cue: &&Cue| cue.stage.is_none_or(|it| self.is_open(it));
        if let Some(late) = slot.late() {
            let is_eager = late.superseded || is_expelled;
            // Otherwise it is lost only to make room for the next.
            let is_in_the_way =
                is_next(Kind::Stopped) && matches!(slot.process(), Process::Proposed(_));
            let lose = Attempt {
                is_eager,
                ..Attempt::hidden(Step::LoseLate(ME), ANY)
            };
            attempts.extend((is_eager || is_in_the_way).then_some(lose));
            attempts.push(Attempt::assumed(Step::CommitLate(ME)));
        }
        let hidden = [
            (Step::Check(ME), ACCEPTED),
            (Step::Learn(ME), ANY),
            (Step::Prepare(ME), ANY),
        ];
        attempts.extend(hidden.map(|(step, fits)| Attempt::hidden(step, fits)));
        // A process that logged its start may have been admitted without saying so, unless it says
        // that it was refused.
        let has_logged = place > 0 && own.cues[place - 1].stage.is_some();
        let is_answered =
            is_next(Kind::Refused) || (is_next(Kind::Serving) && next.iter().any(is_open));
        attempts.extend((has_logged && !is_answered).then(|| Attempt::assumed(Step::Commit(ME))));
        attempts.extend(is_next(Kind::Started).then(|| Attempt::hidden(Step::Forget(ME), ANY)));

        let expel = own.expels.get(position.expels as usize).copied();
        if let Some(line) = expel.filter(|&it| self.is_open(it) && self.is_in_turn(world, it)) {
            let is_retained = matches!(slot.record(), Record::Retained(_));
            let may_return = || own.cues[place..].iter().any(|it| it.kind == Kind::Started);
            if is_retained || position.expels > 0 || self.is_lenient {
                attempts.push(Attempt {
                    line: Some(line),
                    advance: [0, 1],
                    is_assumed: is_retained && self.is_before_its_time(line),
                    is_eager: is_expelled && !may_return(),
                    ..Attempt::hidden(is_retained.then_some(Step::Expel(ME)), ANY)
                });
            }
        }

        let Some(&Cue { kind, build, stage }) = next.filter(is_open) else {
            return Ok(());
        };
        let as_it_is = Attempt::hidden(None, ANY);
        let mut push = |step, fits| attempts.push(Attempt::hidden(step, fits).of_cues(1, stage));
        match (kind, slot.process()) {
            (Kind::Stopped, Process::Down) if place == 0 && !self.is_lenient => {}
            (Kind::Refused, Process::Down) if is_expelled && !self.is_lenient => {
                let binary = build.and_then(|it| self.epoch.binary(it)).ok_or(())?;
                push(Some(Step::Probe(Probe::StartExpelled(ME, binary))), ANY);
            }
            (Kind::Stopped | Kind::Refused, Process::Down)
            | (Kind::Serving, Process::Running(_)) => {
                push(None, ANY);
            }
            (Kind::Refused, _) if self.is_lenient => push(Some(Step::Stop(ME)), ANY),
            (Kind::Refused, Process::Asking(_)) => push(Some(Step::Check(ME)), REFUSED),
            (Kind::Refused, _) => push(Some(Step::Commit(ME)), REFUSED),
            (Kind::Serving, _) => push(Some(Step::Commit(ME)), ACCEPTED),
            (Kind::Stopped, process) => {
                push(Some(Step::Stop(ME)), ANY);
                // A `serving` with no start may only repeat that it still does.
                if let [Cue { stage: None, .. }, Cue { stage: None, .. }, again, ..] =
                    &own.cues[place..]
                    && let Some(binary) = again.build.and_then(|it| self.epoch.binary(it))
                    && (again.kind, process) == (Kind::Serving, Process::Running(binary))
                    && is_open(&again)
                    && !is_expelled
                {
                    attempts.push(as_it_is.of_cues(3, None));
                }
            }
            _ => self.starts(member, position, attempts)?,
        }
        Ok(())
    }

    fn starts(
        &self,
        member: u32,
        position: &Position,
        attempts: &mut Vec<Attempt>,
    ) -> Result<(), ()> {
        let (own, slot) = (&self.script.members[member as usize], position.slot);
        let (protocol, place) = (&self.epoch.protocol, position.cue as usize);
        let (Cue { build, stage, .. }, answer) = (own.cues[place], own.answer(place));
        let is_retained = matches!(slot.record(), Record::Retained(_));
        let is_answer = |kind| answer.is_some_and(|it| it.kind == kind);
        let answer_line = answer.and_then(|it| it.stage);
        let is_answer_open = answer_line.is_some_and(|it| self.is_open(it));
        let may_gain = is_retained || protocol.joins_race() || slot.late().is_some();
        if matches!(slot.record(), Record::Expelled(_)) {
            // No step starts it, and it can only be refused.
            let start = Attempt::hidden(None, ANY).of_cues(1, stage);
            attempts.extend((!is_answer(Kind::Serving)).then_some(start));
            return Ok(());
        } else if stage.is_none() && !is_answer_open && !may_gain {
            return Ok(());
        }
        let start = Step::Start(ME, build.and_then(|it| self.epoch.binary(it)).ok_or(())?);
        let last_chance = answer_line.or(stage);
        let expel = own.expels.get(position.expels as usize);
        // A process that waits counts toward the quorum, and can do all that a later one could.
        let is_eager = (is_retained || slot.late().is_none())
            && !(is_answer(Kind::Refused) && protocol.reads.has(Peak))
            && expel.is_none_or(|&it| Some(self.script.opens[it as usize]) > last_chance);
        let [loosely, at_once] = match answer.map(|it| it.kind) {
            Some(Kind::Serving) => [ACCEPTED, RUNS],
            Some(_) => [NOT_ADMITTED, REFUSED],
            None => [ANY, ANY],
        };
        let fits = if stage.is_some() { loosely } else { WAITS };
        attempts.push(Attempt {
            is_eager,
            ..Attempt::hidden(start, fits).of_cues(1, stage)
        });
        if stage.is_none() && is_answer_open {
            attempts.push(Attempt::hidden(start, at_once).of_cues(2, answer_line));
        }
        Ok(())
    }

    /// How many of its cues and expels a member must have got through by the end of this stage.
    pub(super) fn due(&self) -> [u32; 2] {
        let (line, place) = (
            self.script.line(self.stage),
            self.script.places[self.stage as usize],
        );
        let own = &self.script.members[line.member.unwrap_or_default() as usize];
        // The model reads a disk as it starts a process. A real one does so before it answers.
        let may_wait = line.kind == Kind::Started
            && self.epoch.protocol.reads.any(&Reading::OF_DISKS)
            && own.answer(place as usize).is_some();
        match line.kind {
            Kind::Expelled => [0, place + 1],
            _ => [place + u32::from(!may_wait), 0],
        }
    }

    /// Whether `line`, which is about no member, says what is so already.
    pub(super) fn is_so(&self, world: &World, line: Stage) -> bool {
        let (state, (kind, build)) = (&world.shared, self.script.line(line).gist());
        let release = build
            .and_then(|it| self.epoch.binary(it))
            .map(|it| it.release);
        let is_at = |it| release.is_some_and(|named| !self.epoch.protocol.differ(named, it));
        let is_so = match kind {
            Kind::ClusterVersion => is_at(state.cluster_version),
            Kind::Pin => state.pin.is_some_and(is_at),
            _ => state.pin.is_none() && (self.is_lenient || self.script.first_unpin < Some(line)),
        };
        is_so && self.is_in_turn(world, line)
    }

    /// What may happen next that is no member's step. `open` has the open lines, by what they say.
    pub(super) fn of_cluster<'b>(
        &self,
        world: &World,
        open: impl Iterator<Item = impl Iterator<Item = &'b Stage>>,
    ) -> Vec<Attempt> {
        let (protocol, state, mut attempts) = (&self.epoch.protocol, &world.shared, Vec::new());
        let plan = if protocol.spec.operator_bumps() {
            Step::Bump
        } else {
            Step::Plan
        };
        // Of lines that say the same, the first is the one to use.
        let is_usable = |it: &Stage| !world.spent.contains(it) && self.is_in_turn(world, *it);
        for line in open.filter_map(|it| it.copied().find(is_usable)) {
            let (kind, build) = self.script.line(line).gist();
            let release = build
                .and_then(|it| self.epoch.binary(it))
                .map(|it| it.release);
            let mut push = |first, step, moves_to| {
                let (is_assumed, line) = (self.is_before_its_time(line), Some(line));
                attempts.push(Attempt {
                    first,
                    moves_to,
                    line,
                    is_assumed,
                    ..Attempt::hidden(step, ANY)
                });
            };
            let is_current = release.is_some_and(|it| !protocol.differ(it, state.cluster_version));
            match (kind, release) {
                _ if self.is_so(world, line) => {}
                (Kind::Pin, Some(pin)) => {
                    let pin = if is_current {
                        state.cluster_version
                    } else {
                        pin
                    };
                    push(state.pin.map(|_| Step::Unpin), Step::Pin(pin), None);
                }
                (Kind::ClusterVersion, Some(_)) if protocol.plans_race() && !self.is_lenient => {
                    push(None, Step::CommitPlan, release);
                    push(None, Step::CommitOrphan, release);
                }
                (Kind::ClusterVersion, Some(named)) => {
                    for target in protocol
                        .releases()
                        .filter(|&it| !protocol.differ(it, named))
                    {
                        push(Some(plan(target)), Step::CommitPlan, release);
                    }
                }
                _ => push(None, Step::Unpin, None),
            }
        }
        let mut hidden = vec![Step::Migrate, Step::FinishMigration];
        if protocol.plans_race() && !self.is_lenient {
            hidden.extend(
                protocol
                    .releases()
                    .filter(|&it| self.may_land(it))
                    .map(plan),
            );
            hidden.push(Step::CommitPlan);
            // A real cluster has elections, even if a deposed leader's plan cannot commit.
            let wakes =
                !protocol.spec.leader_changes && protocol.spec.bump_wakes.lists(Wake::LeaderChange);
            attempts.push(Attempt::assumed(Step::LeaderChange));
            attempts.extend(wakes.then(|| Attempt::assumed(Step::Probe(Probe::Wake))));
        }
        attempts.extend(hidden.into_iter().map(|it| Attempt::hidden(it, ANY)));
        attempts
    }

    fn may_land(&self, target: Release) -> bool {
        let protocol = &self.epoch.protocol;
        protocol.spec.bump_prepare
            || protocol.plans_find_new_targets()
            || self.epoch.is_moved_to(self.script, target, self.stage)
    }

    /// Whether it has a plan that can do nothing, so that a run which never made it does as well.
    pub(super) fn has_plan_in_vain(&self, state: &State) -> bool {
        let is_prepared = self.epoch.protocol.spec.bump_prepare;
        let mut plans = [state.plan, state.orphan].into_iter().flatten();
        plans.any(|it| !is_prepared && (it.stale || !self.may_land(it.target)))
    }
}
