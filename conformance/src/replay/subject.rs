//! One cluster under test: its members' names, and the operations that both levels share.

use skewgate_model::{Act, Member, Operation, Probe, Refusal, Run, State, Step};

use crate::compare;
use crate::compare::divergence::{Comparison, DivergenceKind};
use crate::compare::view::{AnswerView, ProcessView, Projection, Seat, View};
use crate::replay::{Forcing, IsOver, Mismatch, ReplayContext, SlowMove};
use crate::target::{
    Answer, Binary, Breakdown, Observation, Process, Start, Target, TargetError, printable,
};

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
    /// An expelled member whose process is compared all the same, as it is being started again.
    outcast: Option<Member>,
    /// What the target has been asked to take so far, the step under way included.
    pub(crate) script: Vec<Step>,
    /// Operations: how many need only be seen to fit, with no wait for what may follow.
    pub(crate) hurried: usize,
    pub(crate) forcing: Forcing,
    /// Operations: what the latest look showed.
    pub(crate) last_seen: Observation,
    /// Operations: where the model is once the operation under way has ended.
    pub(crate) foreseen: Option<Run>,
    /// Operations: one that is to be timed again.
    pub(crate) slow_move: Option<SlowMove>,
    /// Whether a start is waited for. It is not while something is held.
    pub(crate) waits: bool,
    /// Whether to leave the rest of the script untaken.
    pub(crate) is_over: IsOver<'a>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(
        context: &'a ReplayContext<'a>,
        projection: &'a Projection<'a>,
        target: &'a mut dyn Target,
        is_over: IsOver<'a>,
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
            outcast: None,
            script: Vec::new(),
            hurried: 0,
            forcing: Forcing::default(),
            last_seen: Observation::default(),
            foreseen: None,
            slow_move: None,
            waits: true,
            is_over,
        }
    }

    pub(crate) fn name(&self, member: Member) -> &str {
        &self.seats[member.index()].name
    }

    /// What the member's latest process was started with.
    pub(crate) fn started(&self, member: Member) -> Option<skewgate_model::Binary> {
        self.seats[member.index()].started
    }

    /// Takes a step that an operator can take, from the model's state `before`.
    pub(crate) fn operate(&mut self, before: &State, step: Step) -> Result<Answer, TargetError> {
        let version = |release| self.context.version(release);
        let real = |it: skewgate_model::Binary| Binary::new(version(it.release), it.flagged);
        let Act::Operation(operation) = step.act() else {
            unreachable!("`{}` is not an operation", step.name());
        };
        match operation {
            Operation::Start(member, binary) => {
                let seat = &mut self.seats[member.index()];
                seat.started = Some(binary);
                self.target.start(Start {
                    member: &seat.name,
                    role: before.role(member),
                    binary: &real(binary),
                    joins: !before.is_retained(member) && !before.is_expelled(member),
                    waits: self.waits,
                })
            }
            Operation::StartPredecessor(member, binary) => self.target.start(Start {
                member: &name_of(member, self.forgotten[member.index()] - 1),
                role: before.role(member),
                binary: &real(binary),
                joins: false,
                waits: true,
            }),
            Operation::Stop(member) => {
                self.target.stop(&self.seats[member.index()].name)?;
                Ok(Answer::NotRefused)
            }
            Operation::Expel(member) => {
                let seat = &mut self.seats[member.index()];
                seat.is_expelled = !step.is_probe();
                self.target.expel(&seat.name)
            }
            Operation::Pin(release) => self.target.pin(&version(release)),
            Operation::Bump(release) => self.target.bump(&version(release), None),
            Operation::Unpin => self.target.unpin(),
            Operation::RestartAll => {
                let serving = Vec::from_iter(before.serving().map(|it| (it.0, real(it.1))));
                let starts = serving.iter().map(|(member, binary)| Start {
                    member: &self.seats[member.index()].name,
                    role: before.role(*member),
                    binary,
                    joins: false,
                    waits: true,
                });
                self.target.restart_all(&starts.collect::<Vec<_>>())
            }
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
        let protocol = self.context.protocol;
        match (step, &answer) {
            // Each of these has only one reason, so the target's own word for it will do.
            (Step::Bump(_) | Step::Probe(Probe::BumpInVain(_)), Answer::Refused(_)) => {
                self.projection.refusal(Some(Refusal::NoTarget))
            }
            (Step::Probe(Probe::CommitUnprepared), Answer::Refused(_)) => {
                self.projection.refusal(Some(Refusal::Unprepared))
            }
            (Step::Probe(probe), Answer::Refused(reason))
                if protocol.may_refuse_as(before, probe, reason) =>
            {
                (self.projection).refusal(protocol.step(before, step).and_then(|it| it.refusal))
            }
            _ => self.projection.answer(answer),
        }
    }

    /// Has views show if `outcast` serves from now on, unless the target says that it still does.
    pub(crate) fn watch_outcast(&mut self, outcast: Option<Member>) {
        self.outcast = outcast.filter(|&it| !self.serves(&self.last_seen, it));
    }

    fn serves(&self, seen: &Observation, member: Member) -> bool {
        let mut members = seen.members.iter();
        members.any(|it| it.name == self.name(member) && it.process == Process::Running)
    }

    pub(crate) fn view(&self, seen: &Observation, answer: AnswerView) -> View {
        let mut view = self.projection.actual(&self.seats, seen, answer);
        if let Some(outcast) = self.outcast.filter(|&it| self.serves(seen, it)) {
            let build = self.started(outcast).map(|it| self.projection.build(it));
            view.members[outcast.index()].process =
                Some(ProcessView::Running { build, sees: None });
        }
        view
    }

    /// The record of a crash or a hang in the step under way.
    pub(crate) fn broken_down(&self, breakdown: &Breakdown) -> Mismatch {
        let protocol = self.context.protocol;
        let step_by_step = || {
            let mut run = Run::new(protocol);
            assert!(self.script.iter().all(|&it| run.take(protocol, it)));
            run
        };
        Mismatch {
            kind: match breakdown {
                Breakdown::Crashed(_) => DivergenceKind::Crashed,
                Breakdown::Hung(_) => DivergenceKind::Hung,
            },
            script: self.script.clone(),
            forcing: self.forcing,
            run: self.foreseen.clone().unwrap_or_else(step_by_step),
            comparisons: vec![Comparison {
                subject: "the system".to_owned(),
                expected: "goes on".to_owned(),
                actual: printable(&breakdown.to_string()),
            }],
            logs: Vec::new(),
        }
    }

    /// The record of a difference of this `kind` at the end of `run`.
    pub(crate) fn mismatch(
        &self,
        kind: DivergenceKind,
        run: Run,
        (expected, actual): (&View, &View),
    ) -> Mismatch {
        // A spare that nobody has used says nothing.
        let first = self.context.protocol.initial_state();
        let is_shown = |&member: &Member| {
            first.is_retained(member)
                || run
                    .events()
                    .iter()
                    .any(|it| it.step.member() == Some(member))
                || expected.members[member.index()] != actual.members[member.index()]
        };
        Mismatch {
            kind,
            script: self.script.clone(),
            forcing: self.forcing,
            comparisons: compare::rows(
                self.projection,
                first.members().filter(is_shown),
                expected,
                actual,
            ),
            run,
            logs: Vec::new(),
        }
    }
}
