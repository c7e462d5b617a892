//! One cluster under test: its members' names, and the operations that both levels share.

use std::time::Duration;

use skewgate_model::{Act, Member, Operation, Refusal, Run, State, Step};

use crate::compare;
use crate::compare::divergence::DivergenceKind;
use crate::compare::view::{AnswerView, Projection, Seat, View};
use crate::replay::{Mismatch, ReplayContext};
use crate::target::{Answer, Binary, Observation, Start, Target, TargetError};

/// What the target calls the member in this slot, once so many before it have been forgotten.
pub(crate) fn name_of(member: Member, forgotten: usize) -> String {
    match forgotten {
        0 => member.to_string(),
        _ => format!("{member}-{}", forgotten + 1),
    }
}

pub(crate) struct Subject<'a> {
    pub(crate) context: &'a ReplayContext<'a>,
    pub(crate) projection: &'a Projection<'a>,
    pub(crate) target: &'a mut dyn Target,
    seats: Vec<Seat>,
    /// How many members each slot has had before this one.
    forgotten: Vec<usize>,
    /// What the target has been asked to take so far, the step under way included.
    pub(crate) script: Vec<Step>,
    /// Operations: the longest that a bump took, of those that came after the target seemed settled.
    pub(crate) late_bump: Option<Duration>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(
        context: &'a ReplayContext<'a>,
        projection: &'a Projection<'a>,
        target: &'a mut dyn Target,
    ) -> Self {
        let initial = context.protocol.initial_state();
        let seat = |member: Member| Seat {
            name: name_of(member, 0),
            started: initial.running(member),
            is_expelled: false,
        };
        Self {
            context,
            projection,
            target,
            seats: initial.members().map(seat).collect(),
            forgotten: initial.members().map(|_| 0).collect(),
            script: Vec::new(),
            late_bump: None,
        }
    }

    pub(crate) fn name(&self, member: Member) -> &str {
        &self.seats[member.index()].name
    }

    /// Takes a step that an operator can take, from the model's state `before`.
    pub(crate) fn operate(&mut self, before: &State, step: Step) -> Result<Answer, TargetError> {
        let version = |release| self.context.protocol.version(release);
        let Act::Operation(operation) = step.act() else {
            unreachable!("`{}` is not an operation", step.name());
        };
        match operation {
            Operation::Start(member, binary) => {
                let seat = &mut self.seats[member.index()];
                seat.started = Some(binary);
                self.target.start(Start {
                    member: &seat.name,
                    binary: &Binary::new(version(binary.release).clone(), binary.flagged),
                    joins: !before.is_retained(member) && !before.is_expelled(member),
                })
            }
            Operation::Stop(member) => {
                self.target.stop(&self.seats[member.index()].name)?;
                Ok(Answer::NotRefused)
            }
            Operation::Expel(member) => {
                let seat = &mut self.seats[member.index()];
                seat.is_expelled = !step.is_probe();
                self.target.expel(&seat.name)
            }
            Operation::Pin(release) => self.target.pin(version(release)),
            Operation::Unpin => self.target.unpin(),
            Operation::Forget(member) => {
                let slot = member.index();
                self.forgotten[slot] += 1;
                self.seats[slot] = Seat {
                    name: name_of(member, self.forgotten[slot]),
                    started: None,
                    is_expelled: false,
                };
                Ok(Answer::NotRefused)
            }
        }
    }

    /// The target's answer to `step` in `before`, as far as it is compared.
    pub(crate) fn answer(&self, before: &State, step: Step, answer: Answer) -> AnswerView {
        match (step, &answer) {
            (Step::Probe(probe), Answer::Refused(reason))
                if self
                    .context
                    .protocol
                    .may_refuse_early(before, probe, reason) =>
            {
                self.projection.refusal(Some(Refusal::Expelled))
            }
            _ => self.projection.answer(answer),
        }
    }

    pub(crate) fn view(&self, seen: &Observation, answer: AnswerView) -> View {
        self.projection.actual(&self.seats, seen, answer)
    }

    /// The record of a difference of this `kind` at the end of `run`.
    pub(crate) fn mismatch(
        &self,
        kind: DivergenceKind,
        run: Run,
        (expected, actual): (&View, &View),
    ) -> Mismatch {
        Mismatch {
            kind,
            script: self.script.clone(),
            comparisons: compare::rows(run.last_state(), expected, actual),
            run,
            logs: Vec::new(),
        }
    }
}
