//! Takes one script through a target that holds its proposals, comparing after every step.

use skewgate_model::{Event, Member, Probe, ReleaseSet, Run, State, Step};

use crate::compare::difference;
use crate::divergence::DivergenceKind;
use crate::replay::{Rig, Stop};
use crate::subject::Subject;
use crate::support;
use crate::target::{Answer, Observation, Process, TargetError};
use crate::view::AnswerView;

/// Where `step` leads, if the target can take it from `state`.
pub(crate) fn next_state(rig: &Rig, state: &State, step: Step) -> Option<State> {
    let after = rig.protocol.step(state, step)?.state;
    let lacking = support::lacking(rig.declaration, rig.protocol, (state, step, &after));
    lacking.is_none().then_some(after)
}

pub(crate) fn replay(subject: &mut Subject, script: &[Step]) -> Result<Run, Stop> {
    let mut run = Run::new(subject.rig.protocol);
    run.reserve(script.len());
    subject.script.reserve(script.len());
    let mut replay = Replay {
        slots: vec![Slot::default(); run.last_state().members().count()],
        subject,
        run,
        parked: None,
        plan: None,
        orphan: None,
    };
    replay.compare(AnswerView::NotRefused, None)?;
    for &step in script {
        replay.take(step)?;
    }
    Ok(replay.run)
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The held proposal of the model's live process.
    request: Option<u64>,
    late: Option<u64>,
    is_down: bool,
}

/// Which held proposal stands for what in the model.
struct Replay<'a, 'b> {
    subject: &'b mut Subject<'a>,
    run: Run,
    slots: Vec<Slot>,
    /// The governor's proposal before the model has planned, and the model's targets when it came.
    parked: Option<(u64, ReleaseSet)>,
    plan: Option<u64>,
    orphan: Option<u64>,
}

impl Replay<'_, '_> {
    fn take(&mut self, step: Step) -> Result<(), Stop> {
        let Rig {
            protocol, budget, ..
        } = self.subject.rig;
        budget.spent().map_or(Ok(()), |it| Err(Stop::Limit(it)))?;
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
            self.lose_parked()?;
        }
        self.compare(answer.clone(), None)?;

        // Effects are compared, not proposals: one that the model would not make must do nothing.
        if let Some((parked, _)) = self.parked.take_if(|(_, now)| now.is_empty()) {
            self.commit_plan(Some(parked))?;
            self.compare(answer, Some(DivergenceKind::UnplannedMove))?;
        }
        Ok(())
    }

    fn perform(&mut self, event: &Event) -> Result<Answer, TargetError> {
        match event.step {
            Step::Commit(member) => self.commit_request(event, member),
            Step::Check(member) if self.has_left(event, member) => Ok(as_modelled(event)),
            Step::Check(member) => self.check(member),
            Step::Probe(Probe::StartExpelled(member, _)) => self.start_outcast(event, member),
            Step::CommitLate(member) => match self.slots[member.index()].late.take() {
                Some(late) => self.subject.target.commit(late),
                // An expelled member's process may have left before it proposed anything.
                None => Ok(as_modelled(event)),
            },
            Step::Start(..)
            | Step::Expel(_)
            | Step::Forget(_)
            | Step::Pin(_)
            | Step::Unpin
            | Step::Probe(Probe::ExpelLast(_) | Probe::PinOutOfRange(_)) => {
                self.subject.operate(&event.before, event.step)
            }
            _ => self.perform_unanswered(event).map(|()| Answer::NotRefused),
        }
    }

    /// Only a plan's effect is compared. The target may call one that has none refused.
    fn commit_plan(&mut self, plan: Option<u64>) -> Result<(), TargetError> {
        plan.map_or(Ok(()), |it| self.subject.target.commit(it).map(drop))
    }

    fn perform_unanswered(&mut self, event: &Event) -> Result<(), TargetError> {
        let lost = match event.step {
            Step::Stop(member) => {
                self.subject.operate(&event.before, event.step)?;
                let slot = &mut self.slots[member.index()];
                if support::leaves_late_request(member, &event.before, &event.after) {
                    slot.late = slot.request.take();
                }
                slot.request.take()
            }
            Step::Learn(member) => {
                let name = self.subject.name(member).to_owned();
                return self.subject.target.learn(&name);
            }
            Step::Plan(_) => return self.put_in_flight(event),
            Step::CommitPlan | Step::CommitOrphan => {
                let is_orphan = event.step == Step::CommitOrphan;
                let plan = if is_orphan {
                    self.orphan.take()
                } else {
                    self.plan.take()
                };
                return self.commit_plan(plan);
            }
            Step::LeaderChange => {
                self.lose_parked()?;
                self.subject.target.change_leader()?;
                std::mem::replace(&mut self.orphan, self.plan.take())
            }
            Step::LoseLate(member) => self.slots[member.index()].late.take(),
            Step::LoseOrphan => self.orphan.take(),
            Step::Probe(Probe::LoseRequest(member)) => self.slots[member.index()].request.take(),
            Step::Probe(Probe::LoseProposal) => return self.lose_parked(),
            step => unreachable!("`{}` has an answer", step.name()),
        };
        lost.map_or(Ok(()), |it| self.subject.target.lose(it))
    }

    /// Whether an expelled member's process has used its right to stop.
    fn has_left(&self, event: &Event, member: Member) -> bool {
        event.before.is_expelled(member) && self.slots[member.index()].is_down
    }

    fn check(&mut self, member: Member) -> Result<Answer, TargetError> {
        let name = self.subject.name(member).to_owned();
        self.subject.target.check(&name)
    }

    fn commit_request(&mut self, event: &Event, member: Member) -> Result<Answer, TargetError> {
        let has_left = self.has_left(event, member);
        match self.slots[member.index()].request.take() {
            Some(request) => self.subject.target.commit(request),
            None if has_left => Ok(as_modelled(event)),
            None => Ok(Answer::NotRefused),
        }
    }

    /// Takes an expelled member's start as far as it will go.
    fn start_outcast(&mut self, event: &Event, member: Member) -> Result<Answer, TargetError> {
        let mut answer = self.subject.operate(&event.before, event.step)?;
        let mut is_checked = self.subject.rig.protocol.spec().early_checks().is_empty();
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

    fn put_in_flight(&mut self, event: &Event) -> Result<(), TargetError> {
        let protocol = self.subject.rig.protocol;
        if protocol.spec().plans_go_stale() {
            self.lose_parked()?;
            self.observe(&event.before)?;
        }
        if let Some(target) = event.step.release()
            && support::has_choice(protocol, &event.before)
        {
            self.subject.target.aim(protocol.version(target))?;
        }
        self.plan = self.parked.take().map(|(proposal, _)| proposal);
        match self.plan {
            Some(_) => Ok(()),
            None => Err("its governor's proposal was lost, and it did not propose again".into()),
        }
    }

    fn lose_parked(&mut self) -> Result<(), TargetError> {
        let parked = self.parked.take();
        parked.map_or(Ok(()), |(it, _)| self.subject.target.lose(it))
    }

    fn process_in(&self, seen: &Observation, member: Member) -> Process {
        let name = self.subject.name(member);
        let shown = seen.members.iter().find(|it| it.name == name);
        shown.map_or(Process::Down, |it| it.process)
    }

    /// Looks at the target, and takes note of the proposals that it holds.
    fn observe(&mut self, state: &State) -> Result<Observation, TargetError> {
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
        let targets = || self.subject.rig.protocol.targets(state);
        self.parked = seen.governor.filter(is_new).map(|it| (it, targets()));
        Ok(seen)
    }

    /// A difference is reported as of kind `instead`, if that is given.
    fn compare(&mut self, answer: AnswerView, instead: Option<DivergenceKind>) -> Result<(), Stop> {
        let state = *self.run.last_state();
        let refusal = self.run.events().last().and_then(|it| it.refusal);
        let seen = self.observe(&state)?;
        let expected = self.subject.lens.expected(&state, refusal);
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
