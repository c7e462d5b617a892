//! Takes one script of operations through a target, tracking each state of the model that fits.

use std::time::Instant;

use skewgate_model::{Member, Probe, Protocol, Refusal, Run, State, Step};

use super::event::Taken;
use super::kind::Sorter;
use super::settling::{Settling, may_move_later, settling};
use super::watch::{self, Allowed, Watched};
use crate::compare::divergence::DivergenceKind;
use crate::compare::view::{AnswerView, ProcessView, View};
use crate::compare::{difference, rows};
use crate::replay::record::{Tested, Time};
use crate::replay::shrink::Shrinker;
use crate::replay::subject::Subject;
use crate::replay::{Driver, Forcing, Halt, ReplayContext, Stop};

/// With the steps that settle them, they stay within what a trace can hold.
const OPERATIONS_IN_A_WALK: usize = 1_000;

pub(crate) struct Operations;

impl Driver for Operations {
    fn next_state(&self, context: &ReplayContext, state: &State, operation: Step) -> Option<State> {
        Some(settling(context, state, operation)?.outcomes.first()?.state)
    }

    fn walk(&self, context: &ReplayContext, random: &mut fastrand::Rng) -> Vec<Step> {
        super::plan::walk(context, OPERATIONS_IN_A_WALK, random)
    }

    fn shrink(&self, shrinker: &mut Shrinker) -> Result<(), Halt> {
        super::shrink::shrink(shrinker)
    }

    fn replay(
        &self,
        subject: &mut Subject,
        script: &[Step],
        tested: &mut Tested,
    ) -> Result<Vec<Run>, Stop> {
        let result = replay(subject, script, tested);
        let last = match &result {
            Err(Stop::Mismatch(mismatch)) => Some(&mismatch.run),
            Err(Stop::Error(_)) => subject.foreseen.as_ref(),
            _ => None,
        };
        let sorter = Sorter::new(subject.context.protocol, subject.context.declaration);
        tested.diverged = last.and_then(|it| sorter.last_in(it));
        result
    }
}

/// A run of the model that ends settled.
struct Candidate {
    run: Run,
    refusal: Option<Refusal>,
}

/// It ends early if the target took a way, allowed but not planned, that the script cannot follow.
fn replay(subject: &mut Subject, script: &[Step], tested: &mut Tested) -> Result<Vec<Run>, Stop> {
    let context = subject.context;
    let (protocol, budget) = (context.protocol, context.budget);
    let sorter = Sorter::new(protocol, context.declaration);
    let (run, refusal) = (Run::new(protocol), None);
    let mut way = vec![*run.last_state()];
    let booted = vec![Candidate { run, refusal }];
    let mut fitting = narrow(subject, booted, AnswerView::NotRefused, &way)?;
    for &operation in script {
        if !can_be_refused(context, &fitting[0], operation) {
            continue;
        }
        fitting.extend(woken(protocol, &fitting, &mut way));
        let candidates = foresee(subject, &fitting, operation, &mut way);
        let Some(candidates) = candidates.filter(|_| !(subject.is_over)()) else {
            break;
        };
        subject.script.push(operation);
        subject.foreseen = Some(candidates[0].run.clone());
        let (before, began) = (fitting[0].last_state(), Instant::now());
        subject.watch_outcast(outcast_in(operation));
        let answer = subject.operate(before, operation)?;
        let (answer, answered) = (subject.answer(before, operation, answer), Instant::now());
        let can_be_seen = |it: &Candidate| protocol.has_quorum(it.run.last_state());
        let is_compared = candidates.iter().all(can_be_seen);
        fitting = if is_compared && !matches!(operation, Step::Forget(_)) {
            narrow(subject, candidates, answer, &way)?
        } else {
            candidates.into_iter().map(|it| it.run).collect()
        };
        if is_compared {
            way = fitting.iter().map(|it| *it.last_state()).collect();
        }
        context.pace.allowance.note_step(began.elapsed());
        tested.times.push(Time {
            to_answer: answered - began,
            to_settle: answered.elapsed(),
        });
        // If several fit, the target does not show which it was, and each has had its test.
        let kinds = fitting.iter().filter_map(|it| sorter.last_in(it));
        tested
            .passed
            .extend(kinds.filter(|_| subject.forcing != Forcing::IfStuck));
        count(context, &fitting[0], tested);
        let (done, planned) = budget.progress();
        budget.report(done + 1, planned.max(done + 1));
    }
    Ok(fitting)
}

/// Where each run would be if, since the last look, its governor had woken or counted another group.
fn woken(protocol: &Protocol, runs: &[Run], way: &mut Vec<State>) -> Vec<Run> {
    let mut woken = Vec::new();
    for run in runs
        .iter()
        .filter(|it| may_move_later(protocol, it.last_state()))
    {
        let settling = Settling::of(protocol, *run.last_state());
        way.extend(settling.way);
        let moved = settling.outcomes.iter().filter(|it| !it.steps.is_empty());
        woken.extend(moved.map(|it| it.after(protocol, run)));
    }
    woken
}

fn outcast_in(operation: Step) -> Option<Member> {
    let is_comeback = matches!(operation, Step::Probe(Probe::StartExpelled(..)));
    operation.member().filter(|_| is_comeback)
}

/// False for the start of an expelled member, unless someone is up who belonged when it last served.
/// Nobody calls it, so it would wait for ever, with nobody to refuse it. A saved trace is taken as it stands.
fn can_be_refused(context: &ReplayContext, run: &Run, operation: Step) -> bool {
    let events = run.events();
    let (slot, until) = match operation {
        Step::Probe(Probe::StartExpelled(slot, _)) => (slot, Some(events.len())),
        Step::Probe(Probe::StartPredecessor(slot, _)) => (
            slot,
            events.iter().rposition(|it| it.step == Step::Forget(slot)),
        ),
        _ => return true,
    };
    let Some(until) = until else {
        return false;
    };
    let serves = |state: &State, it| state.is_retained(it) && state.running(it).is_some();
    let last_served = events[..until]
        .iter()
        .rposition(|it| serves(&it.before, slot));
    let since = &events[last_served.unwrap_or(0)..];
    let mut running = run.last_state().serving().map(|it| it.0);
    !context.keeps_quorum
        || running.any(|member| since.iter().all(|it| it.before.is_retained(member)))
}

fn count(context: &ReplayContext, run: &Run, Tested { history, .. }: &mut Tested) {
    let events = Taken::last_in(run).map(|it| it.events(context.protocol));
    for event in events.unwrap_or_default().iter() {
        *history.events.entry(event.into()).or_default() += 1;
    }
    history.most_members = history
        .most_members
        .max(run.last_state().retained().count());
}

/// Every outcome of `operation` after any of `runs`. It adds the states on the way to `way`.
fn foresee(
    subject: &Subject,
    runs: &[Run],
    operation: Step,
    way: &mut Vec<State>,
) -> Option<Vec<Candidate>> {
    let mut candidates = Vec::<Candidate>::new();
    for before in runs {
        let settling = settling(subject.context, before.last_state(), operation)?;
        way.extend(settling.way);
        for outcome in settling.outcomes {
            let (end, refusal) = (outcome.state, outcome.refusal);
            let is_it = |it: &Candidate| (*it.run.last_state(), it.refusal) == (end, refusal);
            if !candidates.iter().any(is_it) {
                let run = outcome.after(subject.context.protocol, before);
                candidates.push(Candidate { run, refusal });
            }
        }
    }
    Some(candidates)
}

/// Lets the target settle, and keeps the candidates that fit it.
fn narrow(
    subject: &mut Subject,
    candidates: Vec<Candidate>,
    answer: AnswerView,
    way: &[State],
) -> Result<Vec<Run>, Stop> {
    let expect = |it: &Candidate| subject.projection.expected(it.run.last_state(), it.refusal);
    let settled: Vec<View> = candidates.iter().map(expect).collect();
    let watched = if settled.iter().any(|it| it.answer == answer) {
        let settled = &settled;
        watch::settle(subject, &answer, &Allowed { settled, way })?
    } else {
        match watch::look(subject, &answer) {
            // The wrong answer may have cost the quorum. It stands by itself.
            Err(Stop::Error(_)) => {
                let (expected, run) = (&settled[0], candidates[0].run.clone());
                let actual = View {
                    answer,
                    ..expected.clone()
                };
                let kind = kind_of_difference(subject, &run, (expected, &actual));
                let mut mismatch = subject.mismatch(kind, run, (expected, &actual));
                mismatch.comparisons.retain(|it| it.differs());
                return Err(Stop::Mismatch(Box::new(mismatch)));
            }
            looked => Watched::Settled(looked?),
        }
    };
    let (kind, actual) = match watched {
        Watched::Settled(view) | Watched::Breach(DivergenceKind::ClusterVersion, view) => {
            (None, view)
        }
        Watched::Breach(kind, view) => (Some(kind), view),
        Watched::Asleep(view) => (Some(DivergenceKind::GovernorAsleep), view),
    };

    let (fit, unfit): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .map(|it| it.run)
        .zip(settled)
        .partition(|(_, expected)| kind.is_none() && difference(expected, &actual).is_none());
    if !fit.is_empty() {
        return Ok(fit.into_iter().map(|(run, _)| run).collect());
    }
    let distance = |(run, expected): &(Run, View)| {
        let rows = rows(
            subject.projection,
            run.last_state().members(),
            expected,
            &actual,
        );
        let differing = rows.iter().filter(|it| it.differs()).count();
        (expected.answer != actual.answer, differing)
    };
    let nearest = unfit.into_iter().min_by_key(distance);
    let (run, mut expected) = nearest.expect("an operation that is asked for has an outcome");
    for (model, real) in expected.members.iter_mut().zip(&actual.members) {
        // An outcast's process is shown only if it serves.
        model.process = model.process.or(real.process.and(Some(ProcessView::Down)));
    }
    let kind = kind.unwrap_or_else(|| kind_of_difference(subject, &run, (&expected, &actual)));
    let mismatch = subject.mismatch(kind, run, (&expected, &actual));
    Err(Stop::Mismatch(Box::new(mismatch)))
}

/// Tells a bump that never came from one that should not have, since they are different faults.
fn kind_of_difference(
    subject: &Subject,
    run: &Run,
    (expected, actual): (&View, &View),
) -> DivergenceKind {
    let mut latest_first = run.events().iter().rev();
    let operation = latest_first.find(|it| super::settling::is_operation(it.step));
    let was = operation.map(|it| subject.projection.release(it.before.cluster_version()));
    match difference(expected, actual).expect("they do not fit") {
        DivergenceKind::ClusterVersion if was.is_none() || actual.cluster_version.is_none() => {
            DivergenceKind::ClusterVersion
        }
        DivergenceKind::ClusterVersion if actual.cluster_version == was => {
            match operation.map(|it| it.step) {
                Some(Step::Bump(_)) => DivergenceKind::BumpIgnored,
                _ => DivergenceKind::GovernorSilent,
            }
        }
        DivergenceKind::ClusterVersion if expected.cluster_version == was => {
            DivergenceKind::UnplannedMove
        }
        kind => kind,
    }
}
