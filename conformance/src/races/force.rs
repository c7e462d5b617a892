//! Gives a target a schedule's orders, to the end, whatever it does on the way.

use std::time::{Duration, Instant};

use skewgate_model::words::list;
use skewgate_model::{Act, Limit, Member, Operation, Proposal, State, Step};

use super::evidence::{Evidence, version_in};
use super::record::{Race, RaceOutcome};
use super::schedule::{Held, Order, Schedule, Trial, makes};
use crate::compare::rows;
use crate::compare::view::{AnswerView, ProcessView, Projection, View};
use crate::replay::pace::GRACE;
use crate::replay::subject::Subject;
use crate::replay::{Halt, ReplayContext, never};
use crate::target::{Answer, Feature, Hold, Target, TargetError, printable};

const BETWEEN_LOOKS: Duration = Duration::from_millis(5);

pub(super) fn force(
    context: &ReplayContext,
    target: &mut dyn Target,
    schedule: &Schedule,
    race: &mut Race,
) -> Result<(), Halt> {
    let projection = Projection::new(context.protocol, context.declaration);
    let mut boot = context.boot();
    boot.holds = schedule.orders.iter().any(|it| !it.holds.is_empty());
    let booted = target.declare().and_then(|_| target.boot(&boot));
    let mut forcer = Forcer {
        subject: Subject::new(context, &projection, target, &never),
        schedule,
        held: Vec::new(),
        evidence: Evidence::default(),
        departure: None,
        has_escaped: false,
    };
    let result = booted.and_then(|()| forcer.follow());
    let Forcer {
        subject,
        evidence,
        departure,
        has_escaped,
        ..
    } = forcer;
    let taken = subject.script;
    let result = result.and(target.shut_down());
    race.logs = boot.logs();
    // What was confirmed stands, whatever became of the target afterwards.
    race.seen = evidence.confirmed;
    if context.budget.spent() == Some(Limit::Cancelled) || race.seen.is_empty() {
        context.budget.spent().map_or(Ok(()), Err)?;
    }
    race.outcome = match (result, departure) {
        _ if !race.seen.is_empty() => RaceOutcome::Confirmed,
        (Err(error), _) => {
            return Err(context.failure(error, &context.moment(&taken), boot.logs()));
        }
        _ if has_escaped => RaceOutcome::CannotBeForced {
            missing: "the version moved while its bump was to be held".to_owned(),
        },
        (Ok(()), departure) => {
            let unseen = (
                schedule.run.events().len(),
                "it took every step, but does not show the violation".to_owned(),
            );
            let (step, mut instead) = departure.unwrap_or(unseen);
            if let Some(glimpse) = evidence.glimpsed {
                instead +=
                    &format!(". For a moment, too short to rule out a stale answer, {glimpse}");
            }
            if schedule.lacks_news {
                instead += ". The target lacks hold-news, so a member may have exited before it could be seen";
            }
            RaceOutcome::NotReproduced { step, instead }
        }
    };
    Ok(())
}

struct Forcer<'a> {
    subject: Subject<'a>,
    schedule: &'a Schedule<'a>,
    /// What is held now, as the target was told it.
    held: Vec<(Held, Hold)>,
    evidence: Evidence,
    /// The step at which the target first went another way, and how.
    departure: Option<(usize, String)>,
    /// Whether that was a bump that got past its hold, which says nothing of the race.
    has_escaped: bool,
}

impl Forcer<'_> {
    fn follow(&mut self) -> Result<(), TargetError> {
        let (schedule, first) = (self.schedule, self.subject.context.protocol.initial_state());
        self.watch(|it, view| it.difference(&first, view).is_none())?;
        for order in &schedule.orders {
            self.give(order)?;
        }
        // A target that went its own way may yet get to the violation, once nothing is held.
        self.release(|_| true)?;
        let view =
            self.watch(|it, view| !it.evidence.confirmed.is_empty() || !is_anyone_starting(view))?;
        if self.departure.is_none() && version_in(&self.subject, &view).is_some() {
            schedule
                .trials
                .iter()
                .try_for_each(|it| self.try_disk(it))?;
        }
        Ok(())
    }

    fn give(&mut self, order: &Order) -> Result<(), TargetError> {
        let events = &self.schedule.run.events()[order.events.clone()];
        let (first, goal) = (events[0], events[events.len() - 1].after);
        let number = order.events.start + 1;
        self.subject.script.push(first.step);
        order
            .holds
            .iter()
            .try_for_each(|&it| self.hold(it, order))?;
        let answer = match first.step.act() {
            Act::Operation(operation) => {
                self.operate(number, &first.before, operation, first.step)?
            }
            Act::Work(_) | Act::Fault(_) | Act::Rollout(_) => {
                self.release(|it| Held::before(first.step) == Some(it))?;
                Answer::NotRefused
            }
        };
        let is_last = order.events.end == self.schedule.run.events().len();
        // The model's last state may be one that it only passes through, on the way to a refusal.
        let is_passing = is_last
            && !self.schedule.trials.is_empty()
            && matches!(first.step, Step::Start(it, _) if goal.running(it).is_none());
        if let Answer::Refused(reason) = answer {
            if !is_passing && events.iter().all(|it| it.refusal.is_none()) {
                self.depart(number, format!("it was refused ({})", printable(&reason)));
            }
            return self.watch(|_, _| true).map(drop);
        }
        let view = self.watch(|it, view| it.difference(&goal, view).is_none())?;
        let plans = events.iter().any(|it| makes(it, Held::Plan)) && Proposal::Plan.is_in(&goal);
        let holds_a_plan = plans && self.held.iter().any(|it| it.0 == Held::Plan);
        if let Some(difference) = self.difference(&goal, &view) {
            let due = self.subject.projection.release(goal.cluster_version());
            let has_moved = view.cluster_version.is_some_and(|it| it != due);
            self.has_escaped |= holds_a_plan && has_moved && self.departure.is_none();
            self.depart(number, difference);
        }
        if holds_a_plan {
            self.catch_the_plan(order.events.end)?;
        }
        Ok(())
    }

    fn catch_the_plan(&mut self, number: usize) -> Result<(), TargetError> {
        if self.subject.context.declaration.supports(Feature::Settle) {
            self.subject.target.settle()?;
        }
        let (began, is_caught) = (Instant::now(), |it: &Self| {
            it.subject.last_seen.governor.is_some()
        });
        // A governor that polls may take longer than the target's patience for anything else.
        let patience = if self.departure.is_none() {
            GRACE
        } else {
            Duration::ZERO
        };
        while !is_caught(self) {
            self.watch(|it, _| is_caught(it))?;
            if !is_caught(self) && began.elapsed() >= patience {
                self.depart(number, "its governor proposed no bump to hold".to_owned());
                break;
            }
        }
        Ok(())
    }

    fn operate(
        &mut self,
        number: usize,
        before: &State,
        operation: Operation,
        step: Step,
    ) -> Result<Answer, TargetError> {
        self.evidence.note(operation, false);
        if let Operation::Start(member, _) = operation
            && self.has_process(member)
        {
            // It has not exited as the model's did, and a member has one process at a time.
            self.subject.operate(before, Step::Stop(member))?;
        }
        self.subject.waits = self.held.is_empty();
        let answer = match self.subject.operate(before, step) {
            Err(error)
                if !self.held.is_empty() && self.subject.context.budget.spent().is_none() =>
            {
                self.depart(
                    number,
                    format!("it could not do that while the rest was held: {error}"),
                );
                self.release(|_| true)?;
                self.subject.waits = true;
                self.subject.operate(before, step)?
            }
            answer => answer?,
        };
        self.evidence.note(operation, answer == Answer::NotRefused);
        Ok(answer)
    }

    fn has_process(&self, member: Member) -> bool {
        let view = self
            .subject
            .view(&self.subject.last_seen, AnswerView::NotRefused);
        view.members[member.index()]
            .process
            .is_some_and(|it| it != ProcessView::Down)
    }

    fn hold(&mut self, held: Held, order: &Order) -> Result<(), TargetError> {
        let name = |member| self.subject.name(member).to_owned();
        let hold = match held {
            Held::Plan => Hold::Plan {
                leaders: self.schedule.leaders(order).into_iter().map(name).collect(),
            },
            Held::Request(member) => Hold::Request(name(member)),
            Held::News(member) => Hold::News(name(member)),
        };
        self.subject.target.hold(&hold)?;
        self.held.push((held, hold));
        Ok(())
    }

    fn release(&mut self, is_wanted: impl Fn(Held) -> bool) -> Result<(), TargetError> {
        let released: Vec<_> = self.held.extract_if(.., |it| is_wanted(it.0)).collect();
        released
            .iter()
            .try_for_each(|it| self.subject.target.release(&it.1))
    }

    fn try_disk(&mut self, trial: &Trial) -> Result<(), TargetError> {
        let (end, member) = (self.schedule.run.last_state(), trial.member);
        let (number, mut refused) = (self.schedule.run.events().len(), Vec::new());
        for &binary in &trial.binaries {
            let name = self.subject.context.protocol.binary_name(binary);
            let answer = self.operate(
                number,
                end,
                Operation::Start(member, binary),
                Step::Start(member, binary),
            )?;
            let view = self.watch(|_, _| true)?;
            let is_unmoved = view.cluster_version
                == Some(self.subject.projection.release(end.cluster_version()));
            let instead = match answer {
                Answer::Refused(reason) if is_unmoved => {
                    refused.push(format!("{name} ({})", printable(&reason)));
                    continue;
                }
                Answer::Refused(_) => "the version had moved before its disk was tried".to_owned(),
                Answer::NotRefused => format!("{member} could then start as {name}"),
            };
            self.depart(number, instead);
            return Ok(());
        }
        let version = self.subject.context.protocol.version(end.cluster_version());
        let seen = format!(
            "{member} was refused as {} while the cluster version was {version}",
            list(refused)
        );
        self.evidence.confirmed.insert(trial.property, seen);
        Ok(())
    }

    fn depart(&mut self, number: usize, instead: String) {
        self.departure.get_or_insert((number, instead));
    }

    /// Where `view` is not as the model has it in `state`, by the version and by who serves.
    fn difference(&self, state: &State, view: &View) -> Option<String> {
        let outline = |mut view: View| {
            view.pin = None;
            for member in &mut view.members {
                member.record = None;
                if let Some(ProcessView::Running { sees, .. }) = &mut member.process {
                    *sees = None;
                }
            }
            view
        };
        let projection = self.subject.projection;
        let [expected, actual] = [projection.expected(state, None), view.clone()].map(outline);
        let rows = rows(projection, state.members(), &expected, &actual);
        let row = rows.iter().find(|it| it.differs())?;
        Some(format!(
            "{} was {}, where the model has {}",
            row.subject, row.actual, row.expected
        ))
    }

    /// Looks until the target has stayed where `is_there` for its quiet period, or its patience
    /// has run out. Every look is held to the properties.
    fn watch(&mut self, is_there: impl Fn(&Self, &View) -> bool) -> Result<View, TargetError> {
        let (context, began) = (self.subject.context, Instant::now());
        let target = context.declaration;
        let mut last: Option<(View, Instant)> = None;
        loop {
            if let Some(limit) = context.budget.spent() {
                return Err(limit.name().into());
            }
            let looked = Instant::now();
            self.subject.last_seen = self.subject.target.observe()?;
            let view = self
                .subject
                .view(&self.subject.last_seen, AnswerView::NotRefused);
            self.evidence.look(&self.subject, &view, looked);
            let since = last
                .filter(|it| it.0 == view)
                .map_or_else(Instant::now, |it| it.1);
            let is_quiet = looked > since + target.quiet && !self.evidence.is_undecided();
            let is_late = looked > began + target.patience() + target.quiet;
            if is_quiet && (is_there(self, &view) || is_late) {
                self.evidence.settle_at(&self.subject, &view);
                return Ok(view);
            }
            if looked > began + 4 * (target.patience() + target.quiet + GRACE) {
                return Err("it keeps changing, and never settles".into());
            }
            last = Some((view, since));
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }
}

fn is_anyone_starting(view: &View) -> bool {
    (view.members.iter()).any(|it| {
        matches!(
            it.process,
            Some(ProcessView::Starting | ProcessView::Proposed)
        )
    })
}
