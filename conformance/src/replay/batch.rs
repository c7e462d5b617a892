//! Replays a run's share of the scenarios on every thread, then shrinks what diverged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use skewgate_model::{Run, Step};

use crate::compare::divergence::DivergenceKind;
use crate::replay::allowance::Work;
use crate::replay::errors::Errors;
use crate::replay::options::Options;
use crate::replay::proof::{proven, replay_and_time};
use crate::replay::record::{Report, Scenario, Tested};
use crate::replay::shrink::Shrinker;
use crate::replay::{Forcing, Halt, IsOver, Mismatch, NewTarget, ReplayContext, Replayer};

const FEWEST_STEPS_WORTH_A_CLUSTER: usize = 2;

/// What to take, and how.
pub(crate) type Script = (Vec<Step>, Forcing);

/// A scenario that was replayed to its end, or to a divergence.
pub(crate) struct Finished<Path> {
    pub(crate) scenario: Scenario,
    pub(crate) path: Path,
    pub(crate) tested: Tested,
    /// Whether it was ended early, for want of time.
    pub(crate) was_stopped: bool,
    /// For a rehearsal, the runs of the model that fit what was seen.
    pub(crate) fitting: Vec<Run>,
}

pub(crate) struct Batch<'a, Path> {
    pub(crate) context: &'a ReplayContext<'a>,
    new_target: NewTarget<'a>,
    /// In order of their numbers.
    pub(crate) finished: Vec<Finished<Path>>,
    /// For each kind, the shortest mismatch, with its scenario's number to break ties.
    shortest: BTreeMap<DivergenceKind, (usize, Box<Mismatch>)>,
    has_diverged: Arc<AtomicBool>,
    errors: Arc<Errors>,
    halt: Option<Halt>,
}

impl<'a, Path: Send> Batch<'a, Path> {
    pub(crate) fn new(context: &'a ReplayContext<'a>, new_target: NewTarget<'a>) -> Self {
        Self {
            context,
            new_target,
            finished: Vec::new(),
            shortest: BTreeMap::new(),
            has_diverged: Arc::default(),
            errors: Arc::default(),
            halt: None,
        }
    }

    pub(crate) fn has_halted(&self) -> bool {
        self.halt.is_some()
    }

    /// Says whether anything has diverged, even while a replay is under way.
    pub(crate) fn divergence_flag(&self) -> impl Fn() -> bool + Sync + use<Path> {
        let flag = Arc::clone(&self.has_diverged);
        move || flag.load(Ordering::Relaxed)
    }

    /// Forgets the paths, and which scenario it was that passed what.
    pub(crate) fn compact(&mut self)
    where
        Path: Default,
    {
        let mut all = Tested::default();
        for it in &mut self.finished {
            it.path = Path::default();
            it.tested.times = Vec::new();
            all.passed.append(&mut it.tested.passed);
            all.history.add(&std::mem::take(&mut it.tested.history));
        }
        if let Some(last) = self.finished.last_mut() {
            last.tested = all;
        }
    }

    /// Runs `rounds`, and again from the start whenever that leaves its passes unproven. What
    /// diverged stands.
    pub(crate) fn until_proven(&mut self, mut rounds: impl FnMut(&mut Self, IsOver)) {
        let proof = proven(self.context, |is_void| {
            self.finished.retain(|it| it.scenario.divergence.is_some());
            rounds(self, is_void);
            self.halt.take().map_or(Ok(()), Err)
        });
        self.halt = proof.err();
    }

    /// Each thread takes the next of `paths` that has not been replayed, replays its script, and
    /// comes back for more.
    pub(crate) fn replay(
        &mut self,
        options: &Options,
        paths: impl Iterator<Item = (usize, Path)> + Send,
        script: impl Fn(&Path) -> Script + Sync,
        is_over: IsOver,
    ) {
        let (context, new_target) = (self.context, self.new_target);
        let done: BTreeSet<_> = self.finished.iter().map(|it| it.scenario.number).collect();
        let paths = Mutex::new(paths.filter(|(number, _)| !done.contains(number)));
        let halted = AtomicBool::new(false);
        let errors = Arc::clone(&self.errors);
        let has_time = |work| context.pace.has_time_to_explore(work);
        let goes_on = || !halted.load(Ordering::Relaxed) && !is_over();
        let next_path = || {
            let next = goes_on().then(|| paths.lock().ok()?.next())?;
            next.filter(|_| has_time(Work::Scenario(FEWEST_STEPS_WORTH_A_CLUSTER)))
        };
        let batch = Mutex::new(&mut *self);
        let lock = || batch.lock().expect("nothing that holds this panics");
        let work = || {
            let mut replayer = Replayer::new(context, new_target);
            while let Some((number, path)) = next_path() {
                let steps;
                (steps, replayer.forcing) = script(&path);
                let was_stopped = AtomicBool::new(false);
                let stops = || {
                    let stops = is_over() || !has_time(Work::Step);
                    was_stopped.store(stops, Ordering::Relaxed);
                    stops
                };
                let replayed = replay_and_time(&mut replayer, &steps, &stops);
                let Some(replayed) = errors.tolerate(replayed)? else {
                    continue;
                };
                let scenario = replayed.scenario(number);
                let (fitting, mismatch) = match replayed.result {
                    Ok(runs) if context.is_rehearsal => (runs, None),
                    other => (Vec::new(), other.err()),
                };
                let finished = Finished {
                    scenario,
                    was_stopped: was_stopped.into_inner(),
                    fitting,
                    path,
                    tested: replayed.tested,
                };
                lock().note(finished, mismatch);
            }
            Ok(())
        };
        on_threads(threads(context, options), || {
            if let Err(halt) = work() {
                halted.store(true, Ordering::Relaxed);
                lock().halt.get_or_insert(halt);
            }
        });
        self.finished.sort_by_key(|it| it.scenario.number);
    }

    fn note(&mut self, finished: Finished<Path>, mismatch: Option<Box<Mismatch>>) {
        let number = finished.scenario.number;
        self.finished.push(finished);
        let Some(mismatch) = mismatch else {
            return;
        };
        self.has_diverged.store(true, Ordering::Relaxed);
        self.context.pace.allowance.note_divergence();
        let is_shorter = |(other_number, other): &(usize, Box<Mismatch>)| {
            (mismatch.script.len(), number) < (other.script.len(), *other_number)
        };
        if self.shortest.get(&mismatch.kind).is_none_or(is_shorter) {
            self.shortest.insert(mismatch.kind, (number, mismatch));
        }
    }

    /// Fills in what ran and what diverged. A divergence is kept even if `shrink` is cut short.
    pub(crate) fn report(
        mut self,
        options: &Options,
        report: &mut Report,
        shrink: impl Fn(&mut Shrinker) -> Result<(), Halt> + Sync,
    ) -> Result<(), Halt> {
        if self.halt.is_none() {
            let (context, new_target) = (self.context, self.new_target);
            let count = threads(context, options).min(self.shortest.len());
            let (left, halt) = (Mutex::new(self.shortest.values_mut()), OnceLock::new());
            let work = || {
                let mut replayer = Replayer::new(context, new_target);
                let mut mismatches = std::iter::from_fn(|| left.lock().ok()?.next());
                mismatches.try_for_each(|(_, it)| {
                    shrink(&mut Shrinker::new(&mut replayer, it, &self.errors))
                })
            };
            on_threads(count, || drop(work().map_err(|it| halt.set(it))));
            self.halt = halt.into_inner();
        }
        report.scenarios = self.finished.iter().map(|it| it.scenario).collect();
        report.traces = report.scenarios.len();
        report.steps = report.scenarios.iter().map(|it| it.steps).sum();
        for (kind, (_, mismatch)) in self.shortest {
            let of_kind = |it: &&Scenario| it.divergence == Some(kind);
            let traces = report.scenarios.iter().filter(of_kind).count();
            report.divergences.push(mismatch.into_divergence(traces));
        }
        self.errors
            .take()
            .into_iter()
            .for_each(|it| report.add_failure(it));
        self.halt.map_or(Ok(()), Err)
    }
}

fn threads(context: &ReplayContext, options: &Options) -> usize {
    match context.declaration.is_parallel {
        true => options.budget.threads(options.threads).get(),
        false => 1,
    }
}

fn on_threads(count: usize, work: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(&work)).collect();
        for worker in workers {
            worker
                .join()
                .unwrap_or_else(|e| std::panic::resume_unwind(e));
        }
    });
}
