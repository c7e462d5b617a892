//! Takes one script through a target that holds its proposals, comparing after every step.

use std::collections::BTreeSet;
use std::time::Instant;

use skewgate_model::{
    Act, Event, Fault, Member, Operation, Proposal, ReleaseSet, Run, State, Step, Work,
};

use crate::compare::difference;
use crate::compare::divergence::DivergenceKind;
use crate::compare::view::AnswerView;
use crate::replay::record::{Tested, Time};
use crate::replay::shrink::Shrinker;
use crate::replay::subject::Subject;
use crate::replay::{Driver, Halt, ReplayContext, Stop, support};
use crate::target::{Answer, Feature, Observation, Process, TargetError};

/// Within what a trace can hold.
const STEPS_IN_A_WALK: usize = 4_000;
const SHORT_ENOUGH_FOR_PAIRS: usize = 60;

pub(crate) struct Steps;

impl Driver for Steps {
    fn next_state(&self, context: &ReplayContext, state: &State, step: Step) -> Option<State> {
        let after = context.protocol.step(state, step)?.state;
        let lacking =
            support::lacking(context.declaration, context.protocol, (state, step, &after));
        lacking.is_none().then_some(after)
    }

    fn walk(&self, context: &ReplayContext, random: &mut fastrand::Rng) -> Vec<Step> {
        let protocol = context.protocol;
        let mut state = protocol.initial_state();
        let take_one = || {
            let steps = protocol
                .enabled_steps(&state)
                .chain(protocol.enabled_probes(&state).filter(super::is_for_steps));
            let steps = steps.filter_map(|it| Some((it, self.next_state(context, &state, it)?)));
            let steps: Vec<_> = steps.collect();
            // A name comes first, since most steps are starts.
            let names: BTreeSet<_> = steps.iter().map(|(step, _)| step.name()).collect();
            let name = random.choice(names)?;
            let named: Vec<_> = steps
                .iter()
                .filter(|(step, _)| step.name() == name)
                .collect();
            let &(step, after) = random.choice(named)?;
            state = after;
            Some(step)
        };
        std::iter::from_fn(take_one).take(STEPS_IN_A_WALK).collect()
    }

    fn shrink(&self, shrinker: &mut Shrinker) -> Result<(), Halt> {
        while shrinker.drop_stretches()? || shrinker.drop_a_pair(SHORT_ENOUGH_FOR_PAIRS)? {}
        Ok(())
    }

    fn replay(
        &self,
        subject: &mut Subject,
        script: &[Step],
        tested: &mut Tested,
    ) -> Result<Vec<Run>, Stop> {
        let mut run = Run::new(subject.context.protocol);
        run.reserve(script.len());
        subject.script.reserve(script.len());
        let mut replay = Replay {
            slots: vec![Slot::default(); run.last_state().members().count()],
            subject,
            run,
            parked: None,
            plan: None,
            orphan: None,
            is_silent: false,
        };
        replay.compare(AnswerView::NotRefused, None)?;
        for &step in script {
            if (replay.subject.is_over)() {
                break;
            }
            // The clock is slower to read than a quick target is to take a step.
            let context = replay.subject.context;
            let began = (!context.declaration.is_quick).then(Instant::now);
            replay.take(step)?;
            if let Some(to_answer) = began.map(|it| it.elapsed()) {
                context.pace.allowance.note_step(to_answer);
                let time = Time {
                    to_answer,
                    ..Time::default()
                };
                tested.times.extend(context.is_rehearsal.then_some(time));
            }
        }
        Ok(vec![replay.run])
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The held proposal of the model's live process.
    request: Option<u64>,
    late: Option<u64>,
    is_down: bool,
}

/// Which held proposal stands for what in the model.
pub(super) struct Replay<'a, 'b> {
    pub(super) subject: &'b mut Subject<'a>,
    run: Run,
    slots: Vec<Slot>,
    /// The governor's proposal before the model has planned, and the model's targets when it came.
    pub(super) parked: Option<(u64, ReleaseSet)>,
    pub(super) plan: Option<u64>,
    orphan: Option<u64>,
    /// Whether the governor was asked for a proposal that the model makes, and made none.
    pub(super) is_silent: bool,
}

impl Replay<'_, '_> {
    fn take(&mut self, step: Step) -> Result<(), Stop> {
        let ReplayContext {
            protocol,
            budget,
            declaration,
            ..
        } = self.subject.context;
        // A quick target takes a whole script in a moment, and the clock is read before each.
        if !declaration.is_quick {
            budget.spent().map_or(Ok(()), |it| Err(Stop::Limit(it)))?;
        }
        assert!(
            self.run.take(protocol, step),
            "a script takes enabled steps"
        );
        self.subject.script.push(step);
        let event = self.run.events()[self.subject.script.len() - 1];
        let answer = self.perform(&event)?;
        let answer = self.subject.answer(&event.before, step, answer);

        // A plan stands for a proposal made just now, so one made for other targets is turned away.
        let targets = || protocol.targets(&event.after);
        if self.parked.is_some_and(|(_, then)| then != targets()) {
            self.lose(Proposal::Unplanned)?;
        }
        self.compare(answer.clone(), None)?;

        // Effects are compared, not proposals: one that the model would not make must do nothing.
        if self.proposes_in_vain(&event)? {
            self.commit(&event, Proposal::Unplanned)?;
            self.compare(answer, Some(DivergenceKind::UnplannedMove))?;
        }
        Ok(())
    }

    fn perform(&mut self, event: &Event) -> Result<Answer, TargetError> {
        let done = |()| Answer::NotRefused;
        match event.step.act() {
            Act::Operation(Operation::Start(member, _)) if event.before.is_expelled(member) => {
                self.start_outcast(event, member)
            }
            Act::Operation(Operation::Stop(member)) => self.stop(event, member).map(done),
            Act::Operation(Operation::Bump(target)) => self.bump(event, target),
            Act::Operation(_) => self.subject.operate(&event.before, event.step),
            Act::Work(Work::Check(member)) if self.has_left(event, member) => {
                Ok(as_modelled(event))
            }
            Act::Work(Work::Check(member)) => self.check(member),
            Act::Work(Work::Learn(member)) => {
                let name = self.subject.name(member).to_owned();
                self.subject.target.learn(&name).map(done)
            }
            Act::Work(Work::Plan(target)) => self.put_in_flight(&event.before, target).map(done),
            Act::Work(Work::Prepare(member)) => self.prepare(event, member),
            Act::Work(work @ (Work::Migrate | Work::FinishMigration)) => {
                self.migrate(event, work).map(done)
            }
            // A pass that finds no target is made once the step has been compared.
            Act::Work(Work::Sleep) => Ok(Answer::NotRefused),
            Act::Work(Work::Wake) => {
                Err("at the level of steps, nothing wakes a governor unasked".into())
            }
            Act::Rollout(_) => unreachable!("a target is given the protocol's own steps"),
            Act::Fault(Fault::CommitUnprepared) => self.subject.target.commit(self.held_plan()?),
            Act::Fault(Fault::Lose(Proposal::Unplanned)) => {
                self.lose_proposal(&event.before).map(done)
            }
            Act::Work(Work::Commit(it)) | Act::Fault(Fault::Commit(it)) => self.commit(event, it),
            Act::Fault(Fault::Lose(it)) => self.lose(it).map(done),
            Act::Fault(Fault::ChangeLeader) => {
                self.lose(Proposal::Unplanned)?;
                self.subject.target.change_leader()?;
                if Proposal::Plan.is_in(&event.before) {
                    self.lose(Proposal::Orphan)?;
                    self.orphan = self.plan.take();
                }
                Ok(Answer::NotRefused)
            }
        }
    }

    /// The target's number for `proposal`, which is about to be applied or lost.
    pub(super) fn release(&mut self, proposal: Proposal) -> Option<u64> {
        match proposal {
            Proposal::Request(member) => self.slots[member.index()].request.take(),
            Proposal::Late(member) => self.slots[member.index()].late.take(),
            Proposal::Plan => self.plan.take(),
            Proposal::Orphan => self.orphan.take(),
            Proposal::Unplanned => self.parked.take().map(|(it, _)| it),
        }
    }

    pub(super) fn lose(&mut self, proposal: Proposal) -> Result<(), TargetError> {
        let held = self.release(proposal);
        held.map_or(Ok(()), |it| self.subject.target.lose(it))
    }

    fn commit(&mut self, event: &Event, proposal: Proposal) -> Result<Answer, TargetError> {
        let held = self.release(proposal);
        let answer = held.map(|it| self.subject.target.commit(it)).transpose()?;
        Ok(match proposal {
            // An expelled member's process may have left before it proposed anything.
            Proposal::Late(_) => answer.unwrap_or_else(|| as_modelled(event)),
            Proposal::Request(it) if self.has_left(event, it) => {
                answer.unwrap_or_else(|| as_modelled(event))
            }
            Proposal::Request(_) => answer.unwrap_or(Answer::NotRefused),
            // Only a plan's effect is compared. The target may call one that has none refused.
            Proposal::Plan | Proposal::Orphan | Proposal::Unplanned => Answer::NotRefused,
        })
    }

    fn stop(&mut self, event: &Event, member: Member) -> Result<(), TargetError> {
        self.subject.operate(&event.before, event.step)?;
        if support::leaves_late_request(member, &event.before, &event.after) {
            self.slots[member.index()].late = self.release(Proposal::Request(member));
        }
        self.lose(Proposal::Request(member))
    }

    /// Whether an expelled member's process has used its right to stop.
    fn has_left(&self, event: &Event, member: Member) -> bool {
        event.before.is_expelled(member) && self.slots[member.index()].is_down
    }

    fn check(&mut self, member: Member) -> Result<Answer, TargetError> {
        let name = self.subject.name(member).to_owned();
        self.subject.target.check(&name)
    }

    /// Where two members could, one begins and the other finishes, so that a takeover is tried too.
    fn migrate(&mut self, event: &Event, work: Work) -> Result<(), TargetError> {
        let migrators = self.subject.context.protocol.migrators(&event.before);
        let member = if work == Work::Migrate {
            migrators.min()
        } else {
            migrators.max()
        };
        let name = self
            .subject
            .name(member.expect("the step is enabled"))
            .to_owned();
        match work {
            Work::Migrate => self.subject.target.migrate(&name),
            _ => self.subject.target.finish_migration(&name),
        }
    }

    /// Takes an expelled member's start as far as it will go.
    fn start_outcast(&mut self, event: &Event, member: Member) -> Result<Answer, TargetError> {
        let mut answer = self.subject.operate(&event.before, event.step)?;
        let mut is_checked = !self.subject.context.declaration.supports(Feature::Check);
        while answer == Answer::NotRefused {
            let seen = self.subject.target.observe()?;
            match self.process_in(&seen, member) {
                Process::Proposed(request) => return self.subject.target.commit(request),
                Process::Starting if !is_checked => answer = self.check(member)?,
                _ => break,
            }
            is_checked = true;
        }
        Ok(answer)
    }

    fn process_in(&self, seen: &Observation, member: Member) -> Process {
        let name = self.subject.name(member);
        let shown = seen.members.iter().find(|it| it.name == name);
        shown.map_or(Process::Down, |it| it.process)
    }

    /// Looks at the target, and takes note of the proposals that it holds.
    pub(super) fn observe(&mut self, state: &State) -> Result<Observation, TargetError> {
        let seen = self.subject.target.observe()?;
        for member in state.members() {
            let process = self.process_in(&seen, member);
            let slot = &mut self.slots[member.index()];
            slot.is_down = process == Process::Down;
            if let Process::Proposed(request) = process {
                slot.request = Some(request);
            }
        }
        let is_new = |&it: &u64| Some(it) != self.plan && Some(it) != self.orphan;
        let targets = || self.subject.context.protocol.targets(state);
        self.parked = seen.governor.filter(is_new).map(|it| (it, targets()));
        Ok(seen)
    }

    /// A difference is reported as of kind `instead`, if that is given.
    fn compare(&mut self, answer: AnswerView, instead: Option<DivergenceKind>) -> Result<(), Stop> {
        let state = *self.run.last_state();
        let refusal = self.run.events().last().and_then(|it| it.refusal);
        let seen = self.observe(&state)?;
        let mut expected = self.subject.projection.expected(&state, refusal);
        expected.governor_proposes |= self.is_silent;
        let mut actual = self.subject.view(&seen, answer);
        actual.governor_proposes = self.parked.is_some();
        let Some(kind) = difference(&expected, &actual) else {
            return Ok(());
        };
        let (kind, run) = (instead.unwrap_or(kind), self.run.clone());
        let mismatch = self.subject.mismatch(kind, run, (&expected, &actual));
        Err(Stop::Mismatch(Box::new(mismatch)))
    }
}

/// The answer to a step that the target has no part in.
fn as_modelled(event: &Event) -> Answer {
    let refused = |it: skewgate_model::Refusal| Answer::Refused(it.name().to_owned());
    event.refusal.map_or(Answer::NotRefused, refused)
}
