//! The whole job for one spec: cover its graph, replay each trace, and shrink what diverges.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use skewgate_model::{
    Budget, CheckOptions, InputError, Limit, Property, Protocol, Spec, Step, Trace, Verdict, check,
};

use crate::cover::Cover;
use crate::divergence::DivergenceKind;
use crate::reference::fault::Fault;
use crate::replay::{Mismatch, Replayer};
use crate::report::Report;
use crate::shrink::Shrinker;
use crate::transitions::{EdgeId, Transitions};

/// How to run the suite. The default is every trace, on every core, with no limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many threads to use. It changes no result.
    pub threads: NonZeroUsize,
    /// When to give up.
    pub budget: Budget,
    /// Replay only the first traces, and so cover only part of the graph.
    pub max_traces: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: CheckOptions::default().threads,
            budget: Budget::default(),
            max_traces: None,
        }
    }
}

/// Takes the reference implementation through every transition of `spec`.
///
/// Fails if the spec needs steps that the reference does not have.
pub fn conform(spec: &Spec, options: &Options) -> Result<Report, InputError> {
    run(spec, options, None)
}

/// Takes the reference implementation through one trace, as it stands.
///
/// Fails if the trace's spec needs steps that the reference does not have.
pub fn conform_trace(trace: &Trace) -> Result<Report, InputError> {
    let Trace { protocol, run, .. } = trace;
    require_support(protocol.spec())?;
    let mismatch = Replayer::new(protocol, None).replay(run);

    let mut report = Report::new(protocol);
    let events = run.events();
    let passed = mismatch
        .as_ref()
        .map_or(events.len(), |it| it.steps.saturating_sub(1));
    let probes_in = |steps: usize| {
        let is_probe = |event: &&skewgate_model::Event| matches!(event.step, Step::Probe(_));
        events[..steps].iter().filter(is_probe).count()
    };
    report.traces = 1;
    report.steps = mismatch.as_ref().map_or(events.len(), |it| it.steps);
    report.probes = probes_in(passed);
    report.transitions_covered = passed - report.probes;
    report.transitions_total = Some(events.len() - probes_in(events.len()));
    report.design_violates = Property::ALL
        .iter()
        .copied()
        .filter(|&property| {
            events
                .iter()
                .any(|it| protocol.violates(&it.after, property))
        })
        .collect();
    report
        .divergences
        .extend(mismatch.map(|it| it.into_divergence(run.clone(), 1)));
    Ok(report)
}

fn require_support(spec: &Spec) -> Result<(), InputError> {
    let switches = spec.early_checks();
    if switches.is_empty() {
        return Ok(());
    }
    Err(InputError::new(
        format!(
            "the reference has no `check` or `learn` step, which this spec needs for {}",
            switches.join(" and ")
        ),
        "the reference judges a request only as it commits: set them to \"commit\", or use \
         `skewgate check` to examine this design",
    ))
}

pub(crate) fn run(
    spec: &Spec,
    options: &Options,
    fault: Option<&dyn Fault>,
) -> Result<Report, InputError> {
    require_support(spec)?;
    let mut report = Report::new(&Protocol::new(spec));
    report.limit_hit = fill(&mut report, options, fault).err();
    Ok(report)
}

fn fill(report: &mut Report, options: &Options, fault: Option<&dyn Fault>) -> Result<(), Limit> {
    let (protocol, budget) = (&report.protocol, &options.budget);
    let mut check_options = CheckOptions::default();
    (check_options.threads, check_options.budget) = (options.threads, budget.clone());
    let verdicts = check(protocol.spec(), &check_options);
    report.design_violates = verdicts.with_verdict(Verdict::Violated);
    verdicts.limit_hit.map_or(Ok(()), Err)?;

    let transitions = Transitions::explore(protocol, budget)?;
    let (replayed, limit_hit) = replay_cover(protocol, &transitions, options, fault);
    report.traces = replayed.len();
    report.steps = replayed.iter().map(|it| it.path.len()).sum();
    report.transitions_total = Some(transitions.transition_count());
    (report.transitions_covered, report.probes) =
        transitions.coverage(replayed.iter().map(Replayed::passed));

    let mut by_kind: BTreeMap<DivergenceKind, Vec<_>> = BTreeMap::new();
    for Replayed { path, mismatch } in replayed {
        if let Some(mismatch) = mismatch {
            by_kind
                .entry(mismatch.kind)
                .or_default()
                .push((path, mismatch));
        }
    }
    let replayer = Replayer::new(protocol, fault);
    for diverged in by_kind.into_values() {
        let traces = diverged.len();
        // Ties go by the path itself, so that the choice does not depend on thread timing.
        let shortest = diverged
            .into_iter()
            .min_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        if let Some((path, mismatch)) = shortest {
            let shrinker = Shrinker::new(&replayer, budget, transitions.run(&path), mismatch);
            report
                .divergences
                .push(shrinker.shrink(transitions.shortest_runs(), traces));
        }
    }
    limit_hit.map_or(Ok(()), Err)
}

struct Replayed {
    /// The edges that were taken, ending with the diverging one if there was one.
    path: Vec<EdgeId>,
    mismatch: Option<Box<Mismatch>>,
}

impl Replayed {
    fn passed(&self) -> &[EdgeId] {
        let diverging = usize::from(self.mismatch.is_some());
        &self.path[..self.path.len().saturating_sub(diverging)]
    }
}

/// Each thread takes the cover's next path, replays it, and comes back for more.
fn replay_cover(
    protocol: &Protocol,
    transitions: &Transitions,
    options: &Options,
    fault: Option<&dyn Fault>,
) -> (Vec<Replayed>, Option<Limit>) {
    let budget = &options.budget;
    let max_traces = options.max_traces.map_or(usize::MAX, NonZeroUsize::get);
    let paths = Mutex::new(Cover::new(transitions, budget).take(max_traces));
    let next_path = || paths.lock().ok()?.next();
    let work = || {
        let replayer = Replayer::new(protocol, fault);
        let mut replayed = Vec::new();
        while let Some(mut path) = next_path() {
            if let Some(limit) = budget.spent() {
                return (replayed, Some(limit));
            }
            let mismatch = replayer.replay(&transitions.run(&path));
            path.truncate(mismatch.as_ref().map_or(usize::MAX, |it| it.steps));
            replayed.push(Replayed { path, mismatch });
        }
        (replayed, None)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..options.threads.get())
            .map(|_| scope.spawn(work))
            .collect();
        let (mut all, mut limit_hit) = (Vec::new(), None);
        for worker in workers {
            let (replayed, limit) = worker
                .join()
                .unwrap_or_else(|e| std::panic::resume_unwind(e));
            all.extend(replayed);
            limit_hit = limit_hit.or(limit);
        }
        (all, limit_hit)
    })
}
