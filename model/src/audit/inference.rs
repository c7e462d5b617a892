//! Which steps may come unseen before a line, and which steps a line can stand for.
//!
//! Trying every hidden step at every moment would double the runs for each member. So a step that can
//! only help is taken at once, and one that loses nothing by waiting is left until the line that needs
//! it. Only the rest are tried at every moment. Tests compare this with runs of the model.

use std::rc::Rc;

use super::epoch::Epoch;
use super::line::{Fact, Kind, Line, Next};
use super::trail::Trail;
use crate::base::property::Property;
use crate::protocol::{Binary, Effect, Member, Plan, Probe, Protocol, Record, State, Step};
use crate::spec::Reading::*;
use crate::spec::{Check, MAX_SLOTS, Wake};

/// One run that explains the lines so far.
#[derive(Clone)]
pub(super) struct Candidate {
    pub(super) state: State,
    /// A bit for each member whose process has had no line yet, and is the one that its next line is about.
    begun: u16,
    /// The run as far as the step that first broke a property.
    pub(super) fault: Option<Trail>,
    pub(super) trail: Trail,
    pub(super) inferred: u32,
}

impl Candidate {
    pub(super) fn new(state: State) -> Self {
        Self {
            state,
            begun: 0,
            fault: None,
            trail: Trail::default(),
            inferred: 0,
        }
    }

    /// Two that agree in this have the same future.
    pub(super) fn key(&self) -> (State, u16, bool) {
        (self.state, self.begun, self.fault.is_some())
    }

    fn has_begun(&self, member: Member) -> bool {
        self.begun >> member.index() & 1 == 1
    }
}

/// Whose hidden steps to try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    /// Those of the member, or the governor, that the line is about.
    Subject,
}

/// A place in the history: some lines are taken, and these are what comes next.
pub(super) struct Moment<'a> {
    pub(super) epoch: &'a Rc<Epoch>,
    pub(super) properties: &'a [Property],
    pub(super) next: &'a [Option<Next>; MAX_SLOTS],
    /// The index of the first line that is not taken.
    pub(super) index: usize,
}

impl Protocol {
    /// Whether a joiner can gain by starting early.
    pub(super) fn joins_race(&self) -> bool {
        self.reads.any(&[EarlyCheck, Peak])
    }

    /// Whether anything can turn on when a process ended, given that another took its place.
    fn crashes_race(&self) -> bool {
        self.joins_race()
            || self
                .reads
                .any(&[RunningMembers, Wakefulness, CutOff, UnfencedRequests])
    }

    /// Whether a start that changes no record can enable anything by being admitted.
    fn admissions_matter(&self) -> bool {
        self.reads
            .any(&[RunningMembers, Wakefulness, LearntVersion, Data, DiskFormat])
    }

    /// Whether a plan made early can do what one made at the last moment cannot.
    fn plans_race(&self) -> bool {
        self.reads.any(&[EarlyPlan, Wakefulness, PreparedTarget])
    }
}

impl Moment<'_> {
    fn protocol(&self) -> &Protocol {
        &self.epoch.protocol
    }

    fn binary(&self, fact: Fact) -> Option<Binary> {
        self.epoch.binary(fact.build?)
    }

    /// `from` after `step`, if that is enabled and its effect `fits`.
    fn take(
        &self,
        from: &Candidate,
        step: Step,
        line: Option<u32>,
        fits: impl Fn(&Effect) -> bool,
    ) -> Option<Candidate> {
        let state = self.protocol().step(&from.state, step).filter(fits)?.state;
        let trail = from.trail.then(self.epoch, from.state, step, line);
        let breaks = || {
            self.properties
                .iter()
                .any(|&it| self.protocol().violates(&state, it))
        };
        Some(Candidate {
            state,
            begun: from.begun,
            fault: from
                .fault
                .clone()
                .or_else(|| breaks().then(|| trail.clone())),
            trail,
            inferred: from.inferred + u32::from(line.is_none()),
        })
    }

    fn infer(&self, from: &Candidate, step: Step) -> Option<Candidate> {
        self.take(from, step, None, |it| it.refusal.is_none())
    }

    /// Starts the process of a `serving` or `refused` line that has no `started`.
    fn begin(&self, from: &Candidate, member: Member) -> Option<Candidate> {
        let fact = self.next[member.index()]?.fact;
        let is_implied =
            matches!(fact.kind, Kind::Serving | Kind::Refused) && !from.has_begun(member);
        // A local start is admitted at once, so it is the line's own step.
        if !is_implied
            || !has_room(&from.state, member, fact)
            || self.protocol().check_for(&from.state, member) == Check::Local
        {
            return None;
        }
        let started = self.infer(from, Step::Start(member, self.binary(fact)?))?;
        Some(Candidate {
            begun: started.begun | 1 << member.index(),
            ..started
        })
    }

    /// Takes the steps that can only help. `None` if another run, which made no such plan, does better.
    pub(super) fn hurry(&self, mut it: Candidate) -> Option<Candidate> {
        let protocol = self.protocol();
        if [it.state.plan, it.state.orphan]
            .into_iter()
            .flatten()
            .any(|plan| self.is_in_vain(plan))
        {
            return None;
        }
        for member in it.state.members() {
            if it
                .state
                .late(member)
                .is_some_and(|late| late.superseded || it.state.is_expelled(member))
            {
                it = self.infer(&it, Step::LoseLate(member))?;
            }
            let next = self.next[member.index()];
            let is_refused = next.is_some_and(|it| it.fact.kind == Kind::Refused);
            // A process that waits to be admitted counts toward the quorum, and may pass its check early.
            let gains = match it.state.record(member) {
                Record::Retained(_) => !(is_refused && protocol.spec.replays_log),
                _ => protocol.joins_race() && !is_refused && !it.state.has_late_request(member),
            };
            if it.state.is_down(member) && gains && next.is_some_and(|it| !it.is_after_expel) {
                it = self.begin(&it, member).unwrap_or(it);
            }
            if !is_refused {
                it = self.infer(&it, Step::Check(member)).unwrap_or(it);
            }
        }
        Some(it)
    }

    fn is_in_vain(&self, plan: Plan) -> bool {
        let protocol = self.protocol();
        let may_land =
            protocol.plans_find_new_targets() || self.epoch.is_moved_to(plan.target, self.index);
        !protocol.spec.bump_prepare && (plan.stale || !may_land)
    }

    /// Shows `visit` each run that is one hidden step longer, where `line` is to come next.
    pub(super) fn for_each_inference(
        &self,
        from: &Candidate,
        line: &Line,
        scope: Scope,
        mut visit: impl FnMut(Option<Candidate>),
    ) {
        let is_all = scope == Scope::All;
        for member in from.state.members() {
            if is_all || line.slot == Some(member.index() as u8) {
                self.infer_about(member, from, line, &mut visit);
            }
        }
        if is_all || line.fact.kind == Kind::ClusterVersion {
            self.infer_about_governor(from, line, visit);
        }
    }

    fn infer_about(
        &self,
        member: Member,
        from: &Candidate,
        line: &Line,
        mut visit: impl FnMut(Option<Candidate>),
    ) {
        let (protocol, state) = (self.protocol(), &from.state);
        let crashes_race =
            protocol.crashes_race() || !self.properties.contains(&Property::NobodyStranded);
        let (next, has_begun) = (self.next[member.index()], from.has_begun(member));
        let is_own = line.slot == Some(member.index() as u8) && line.fact.kind != Kind::Expelled;
        let is_replaced = !has_begun && next.is_some_and(|it| it.fact.kind.has_binary());
        let changes_record =
            state.started(member).map(Record::Retained) != Some(state.record(member));
        for (step, may_come) in [
            (Step::Stop(member), is_replaced && (is_own || crashes_race)),
            (
                Step::Forget(member),
                is_replaced && (is_own || protocol.joins_race()),
            ),
            (Step::Check(member), is_own || !has_begun),
            // It may have been admitted, and have died before it wrote its line.
            (
                Step::Commit(member),
                !has_begun && (changes_record || protocol.admissions_matter()),
            ),
            (Step::CommitLate(member), true),
            (
                Step::LoseLate(member),
                is_own
                    || next.is_some_and(|it| it.fact.is_newcomer)
                    || (crashes_race && is_replaced),
            ),
            (Step::Learn(member), true),
        ] {
            if may_come {
                visit(self.infer(from, step));
            }
        }
        if state.is_down(member)
            && (is_own || state.is_retained(member) || state.has_late_request(member))
        {
            visit(self.begin(from, member));
        }
        visit(self.take(from, Step::Prepare(member), None, |_| true));
    }

    fn infer_about_governor(
        &self,
        from: &Candidate,
        line: &Line,
        mut visit: impl FnMut(Option<Candidate>),
    ) {
        let (protocol, state) = (self.protocol(), &from.state);
        let target = self
            .binary(line.fact)
            .filter(|_| line.fact.kind == Kind::ClusterVersion);
        if protocol.plans_race()
            || target.is_some_and(|it| protocol.differ(it.release, state.cluster_version))
        {
            let plan = if protocol.spec.operator_bumps() {
                Step::Bump
            } else {
                Step::Plan
            };
            protocol
                .targets(state)
                .iter()
                .for_each(|it| visit(self.infer(from, plan(it))));
        }
        if protocol.plans_race() {
            visit(self.infer(from, Step::LeaderChange));
            // A real cluster has elections, even if a deposed leader's plan cannot commit.
            if !protocol.spec.leader_changes && protocol.spec.bump_wakes.lists(Wake::LeaderChange) {
                visit(self.infer(from, Step::Probe(Probe::Wake)));
            }
            let moves_nothing =
                |it: &Effect| !protocol.differ(it.state.cluster_version, state.cluster_version);
            visit(self.take(from, Step::CommitPlan, None, moves_nothing));
        }
        visit(self.infer(from, Step::Migrate));
        visit(self.infer(from, Step::FinishMigration));
    }

    /// Each way for `line` to be the next thing that happens in `from`.
    pub(super) fn readings(
        &self,
        from: &Candidate,
        line: &Line,
    ) -> impl Iterator<Item = Candidate> {
        let (protocol, state, fact) = (self.protocol(), &from.state, line.fact);
        let take = |step, is_refused: bool| {
            self.take(from, step, Some(line.number), |it| {
                it.refusal.is_some() == is_refused
            })
        };
        // It says what is so already, as when every member logs it.
        let as_it_is = |is_so: bool| is_so.then(|| from.clone());
        let member = line.slot.and_then(|it| state.members().nth(it.into()));
        let readings = match (fact.kind, member, self.binary(fact)) {
            (Kind::Started | Kind::Serving | Kind::Refused, Some(member), Some(binary)) => {
                let (start, is_refused) = (Step::Start(member, binary), fact.kind == Kind::Refused);
                let is_this_process = state.started(member) == Some(binary)
                    && (from.has_begun(member) || !fact.is_newcomer);
                match fact.kind {
                    _ if state.is_down(member) && !has_room(state, member, fact) => [None, None],
                    Kind::Started if state.is_expelled(member) => {
                        [as_it_is(state.is_down(member)), None]
                    }
                    Kind::Started => [take(start, false), take(start, true)],
                    Kind::Refused if state.is_down(member) => [
                        take(start, true),
                        take(Step::Probe(Probe::StartExpelled(member, binary)), true),
                    ],
                    _ if state.is_down(member) => [
                        take(start, false).filter(|it| it.state.running(member).is_some()),
                        None,
                    ],
                    _ if !is_this_process => [None, None],
                    Kind::Refused => [
                        take(Step::Check(member), is_refused),
                        take(Step::Commit(member), is_refused),
                    ],
                    _ => [
                        take(Step::Commit(member), false),
                        as_it_is(state.running(member).is_some() && state.is_retained(member)),
                    ],
                }
            }
            (_, Some(_), _) if fact.is_newcomer => [None, None],
            (Kind::Stopped, Some(member), _) => [
                take(Step::Stop(member), false),
                as_it_is(state.is_down(member) && line.may_repeat),
            ],
            (Kind::Expelled, Some(member), _) => [
                take(Step::Expel(member), false),
                as_it_is(line.may_repeat && !state.is_retained(member)),
            ],
            (Kind::Pin, _, Some(Binary { release, .. })) => {
                let version = if protocol.differ(release, state.cluster_version) {
                    release
                } else {
                    state.cluster_version
                };
                let pin =
                    |it: &Candidate| self.take(it, Step::Pin(version), Some(line.number), |_| true);
                match state.pin {
                    None => [pin(from), None],
                    Some(it) if protocol.differ(it, release) => {
                        [take(Step::Unpin, false).as_ref().and_then(pin), None]
                    }
                    Some(_) => [as_it_is(true), None],
                }
            }
            (Kind::ClusterVersion, _, Some(Binary { release, .. }))
                if protocol.differ(release, state.cluster_version) =>
            {
                let moves_there = |it: &Effect| !protocol.differ(it.state.cluster_version, release);
                [Step::CommitPlan, Step::CommitOrphan]
                    .map(|it| self.take(from, it, Some(line.number), moves_there))
            }
            (Kind::ClusterVersion, ..) => [as_it_is(true), None],
            _ => [
                take(Step::Unpin, false),
                as_it_is(state.pin.is_none() && line.may_repeat),
            ],
        };
        let answered = member
            .filter(|_| fact.kind != Kind::Expelled)
            .map_or(0, |it| 1 << it.index());
        readings.into_iter().flatten().map(move |it| Candidate {
            begun: it.begun & !answered,
            ..it
        })
    }
}

/// A newcomer needs its slot to be free of the member that had it.
fn has_room(state: &State, member: Member, fact: Fact) -> bool {
    !fact.is_newcomer || (state.record(member) == Record::None && !state.has_late_request(member))
}
