//! Takes one script of operations through a target, tracking each state of the model that fits.

use skewgate_model::{Refusal, Run, State, Step};

use super::kind::Sorter;
use super::settling::Settling;
use super::watch::{self, Allowed};
use crate::compare::divergence::DivergenceKind;
use crate::compare::view::{AnswerView, Number, View};
use crate::compare::{difference, rows};
use crate::replay::record::Tested;
use crate::replay::subject::Subject;
use crate::replay::{Driver, ReplayContext, Stop, support};

/// What `operation` may come to, if the target can be asked for it in `before`.
pub(super) fn settling(
    context: &ReplayContext,
    before: &State,
    operation: Step,
) -> Option<Settling> {
    let settling = Settling::after(context.protocol, before, operation)?;
    let step = (before, operation, &settling.outcomes.first()?.state);
    let may_lose_quorum = !context.keeps_quorum && matches!(operation, Step::Stop(_));
    let is_possible = support::lacking(context.declaration, context.protocol, step).is_none()
        && (may_lose_quorum || settling.keeps_quorum(before, operation));
    is_possible.then_some(settling)
}

pub(crate) struct Operations;

impl Driver for Operations {
    fn next_state(&self, context: &ReplayContext, state: &State, operation: Step) -> Option<State> {
        Some(settling(context, state, operation)?.outcomes.first()?.state)
    }

    fn replay(
        &self,
        subject: &mut Subject,
        script: &[Step],
        tested: &mut Tested,
    ) -> Result<Vec<Run>, Stop> {
        replay(subject, script, tested)
    }
}

/// A run of the model that ends settled.
struct Candidate {
    run: Run,
    refusal: Option<Refusal>,
}

/// It ends early if the target took a way, allowed but not planned, that the script cannot follow.
fn replay(subject: &mut Subject, script: &[Step], kinds: &mut Tested) -> Result<Vec<Run>, Stop> {
    let ReplayContext {
        protocol, budget, ..
    } = subject.context;
    let sorter = Sorter::new(protocol, subject.context.declaration);
    let (run, refusal) = (Run::new(protocol), None);
    let first = [subject
        .projection
        .release(run.last_state().cluster_version())];
    let booted = vec![Candidate { run, refusal }];
    let mut fitting = narrow(subject, booted, AnswerView::NotRefused, &first)?;
    for &operation in script {
        let Some((candidates, versions)) = foresee(subject, &fitting, operation) else {
            break;
        };
        subject.script.push(operation);
        let before = fitting[0].last_state();
        let answer = subject.operate(before, operation)?;
        let answer = subject.answer(before, operation, answer);
        let can_be_seen = |it: &Candidate| it.run.last_state().has_quorum();
        fitting = if candidates.iter().all(can_be_seen) && !matches!(operation, Step::Forget(_)) {
            narrow(subject, candidates, answer, &versions).inspect_err(|stop| {
                if let Stop::Mismatch(mismatch) = stop {
                    kinds.diverged = sorter.last_in(&mismatch.run);
                }
            })?
        } else {
            candidates.into_iter().map(|it| it.run).collect()
        };
        // If several fit, the target does not show which it was, and each has had its test.
        kinds
            .passed
            .extend(fitting.iter().filter_map(|it| sorter.last_in(it)));
        let (done, planned) = budget.progress();
        budget.report(done + 1, planned.max(done + 1));
    }
    Ok(fitting)
}

/// Every outcome of `operation` after any of `runs`, and the cluster versions on the way.
fn foresee(
    subject: &Subject,
    runs: &[Run],
    operation: Step,
) -> Option<(Vec<Candidate>, Vec<Number>)> {
    let (mut candidates, mut versions) = (Vec::<Candidate>::new(), Vec::new());
    for before in runs {
        let settling = settling(subject.context, before.last_state(), operation)?;
        versions.extend(
            settling
                .versions
                .iter()
                .map(|&it| subject.projection.release(it)),
        );
        for outcome in settling.outcomes {
            let (end, refusal) = (outcome.state, outcome.refusal);
            let is_it = |it: &Candidate| (*it.run.last_state(), it.refusal) == (end, refusal);
            if !candidates.iter().any(is_it) {
                let mut run = before.clone();
                for step in outcome.steps {
                    assert!(run.take(subject.context.protocol, step), "it was enabled");
                }
                candidates.push(Candidate { run, refusal });
            }
        }
    }
    Some((candidates, versions))
}

/// Lets the target settle, and keeps the candidates that fit it.
fn narrow(
    subject: &mut Subject,
    candidates: Vec<Candidate>,
    answer: AnswerView,
    versions: &[Number],
) -> Result<Vec<Run>, Stop> {
    let expect = |it: &Candidate| subject.projection.expected(it.run.last_state(), it.refusal);
    let settled: Vec<View> = candidates.iter().map(expect).collect();
    let actual = if settled.iter().any(|it| it.answer == answer) {
        let settled = &settled;
        watch::settle(subject, &answer, &Allowed { settled, versions })?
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
            looked => looked?,
        }
    };

    let (fit, unfit): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .map(|it| it.run)
        .zip(&settled)
        .partition(|(_, expected)| difference(expected, &actual).is_none());
    if !fit.is_empty() {
        return Ok(fit.into_iter().map(|(run, _)| run).collect());
    }
    let distance = |(run, expected): &(Run, &View)| {
        let rows = rows(run.last_state(), expected, &actual);
        let differing = rows.iter().filter(|it| it.differs()).count();
        (expected.answer != actual.answer, differing)
    };
    let nearest = unfit.into_iter().min_by_key(distance);
    let (run, expected) = nearest.expect("an operation that is asked for has an outcome");
    let kind = kind_of_difference(subject, &run, (expected, &actual));
    let mismatch = subject.mismatch(kind, run, (expected, &actual));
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
            DivergenceKind::GovernorSilent
        }
        DivergenceKind::ClusterVersion if expected.cluster_version == was => {
            DivergenceKind::UnplannedMove
        }
        kind => kind,
    }
}
