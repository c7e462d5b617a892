//! Takes one script through a new cluster of the target's. A [`Driver`] supplies the level.
//!
//! A script is a list of steps, or at the level of operations, of the operator's steps alone.

pub(crate) mod allowance;
pub(crate) mod batch;
pub(crate) mod errors;
pub(crate) mod options;
pub(crate) mod pace;
pub(crate) mod proof;
pub(crate) mod record;
pub(crate) mod shrink;
pub(crate) mod soak;
pub(crate) mod subject;
pub(crate) mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use skewgate_model::{
    Budget, InputError, Limit, Protocol, Release, Role, Run, State, Step, Version,
};

use crate::compare::divergence::{Comparison, Divergence, DivergenceKind};
use crate::compare::view::Projection;
use crate::replay::pace::Pace;
use crate::replay::record::{Failure, Scenario, Tested};
use crate::replay::shrink::Shrinker;
use crate::replay::subject::Subject;
use crate::target::{Boot, Breakdown, Declaration, Feature, Log, Target, TargetError};

/// Makes a target, on the thread that will use it.
pub(crate) type NewTarget<'a> = &'a (dyn Fn() -> Box<dyn Target + 'a> + Sync);

/// Says when the rest of a script is no longer wanted.
pub(crate) type IsOver<'a> = &'a (dyn Fn() -> bool + Sync);

/// An [`IsOver`] for a script that is taken to its end.
pub(crate) fn never() -> bool {
    false
}

/// Operations: when a target that can `settle` is made to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Forcing {
    /// After every operation, once any move that is due has had its time.
    #[default]
    Always,
    /// Only if it would diverge otherwise, since a pass may mend a fault before that shows. "It
    /// stayed" then proves less.
    IfStuck,
    /// With no wait for it to wake.
    AtOnce,
}

impl Forcing {
    /// For one of a run's scenarios, counted from 1.
    pub(crate) fn for_scenario(number: usize, target: &Declaration) -> Self {
        if number.is_multiple_of(3) && target.supports(Feature::Settle) {
            Self::IfStuck
        } else {
            Self::Always
        }
    }
}

/// How scripts are taken at one level.
pub(crate) trait Driver: Sync {
    /// Where `step` may lead, if the target can be asked for it in `state`.
    fn next_state(&self, context: &ReplayContext, state: &State, step: Step) -> Option<State>;

    /// A long random script, which `random` alone decides.
    fn walk(&self, context: &ReplayContext, random: &mut fastrand::Rng) -> Vec<Step>;

    /// Makes a diverging script shorter, with no knowledge of the spec's graph.
    fn shrink(&self, shrinker: &mut Shrinker) -> Result<(), Halt>;

    /// Returns each run that fits all that was seen, and adds to `tested` as it goes.
    fn replay(
        &self,
        subject: &mut Subject,
        script: &[Step],
        tested: &mut Tested,
    ) -> Result<Vec<Run>, Stop>;
}

/// What every replay against one target and one spec shares.
#[derive(Clone, Copy)]
pub(crate) struct ReplayContext<'a> {
    pub(crate) protocol: &'a Protocol,
    pub(crate) declaration: &'a Declaration,
    pub(crate) driver: &'a dyn Driver,
    pub(crate) budget: &'a Budget,
    pub(crate) work_dir: &'a Path,
    pub(crate) pace: &'a Pace,
    /// Only a saved trace or a rehearsal may stop a member that the quorum needs.
    pub(crate) keeps_quorum: bool,
    pub(crate) is_rehearsal: bool,
}

/// Why a replay has no result.
pub(crate) enum Halt {
    Limit(Limit),
    Failure(Failure),
}

/// Why a replay ended before its script did.
pub(crate) enum Stop {
    Mismatch(Box<Mismatch>),
    Limit(Limit),
    Error(TargetError),
}

impl From<TargetError> for Stop {
    fn from(error: TargetError) -> Self {
        Self::Error(error)
    }
}

impl From<Limit> for Halt {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

/// The first disagreement in a replay.
pub(crate) struct Mismatch {
    pub(crate) kind: DivergenceKind,
    /// What was taken, ending with the diverging step.
    pub(crate) script: Vec<Step>,
    pub(crate) forcing: Forcing,
    pub(crate) run: Run,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) logs: Vec<Log>,
}

impl Mismatch {
    pub(crate) fn into_divergence(self, traces: usize) -> Divergence {
        Divergence {
            kind: self.kind,
            run: self.run,
            comparisons: self.comparisons,
            traces,
            logs: self.logs,
        }
    }
}

/// A script whose last move came by itself, but after the quiet period, and how long that took.
pub(crate) type SlowMove = (Vec<Step>, Duration);

/// What one replay came to.
pub(crate) struct Replayed {
    /// How many steps of the script were taken, a diverging one included.
    pub(crate) taken: usize,
    /// Empty at the level of steps.
    pub(crate) tested: Tested,
    slow_move: Option<SlowMove>,
    /// With no mismatch, each run of the model that fits what was seen.
    pub(crate) result: Result<Vec<Run>, Box<Mismatch>>,
}

impl Replayed {
    pub(crate) fn scenario(&self, number: usize) -> Scenario {
        Scenario {
            number,
            steps: self.taken,
            divergence: self.result.as_ref().err().map(|it| it.kind),
        }
    }
}

/// Replays scripts, one at a time, on one target.
pub(crate) struct Replayer<'a> {
    pub(crate) context: &'a ReplayContext<'a>,
    /// Whether only a script's last operation gets its quiet period. A pass then proves nothing.
    pub(crate) hurries: bool,
    pub(crate) forcing: Forcing,
    projection: Projection<'a>,
    new_target: NewTarget<'a>,
    /// Made when it is first needed, and again after it has failed.
    target: Option<Box<dyn Target + 'a>>,
}

impl<'a> Replayer<'a> {
    pub(crate) fn new(context: &'a ReplayContext<'a>, new_target: NewTarget<'a>) -> Self {
        Self {
            context,
            hurries: false,
            forcing: Forcing::default(),
            projection: Projection::new(context.protocol, context.declaration),
            new_target,
            target: None,
        }
    }

    pub(crate) fn replay(&mut self, script: &[Step], is_over: IsOver) -> Result<Replayed, Halt> {
        let context = self.context;
        context.budget.spent().map_or(Ok(()), Err)?;
        let mut target =
            (self.target.take()).map_or_else(|| context.declared(self.new_target), Ok)?;
        let (boot, mut tested) = (context.boot(), Tested::default());
        let mut subject = Subject::new(context, &self.projection, &mut *target, is_over);
        subject.hurried = script.len() * usize::from(self.hurries);
        subject.forcing = self.forcing;
        let began = Instant::now();
        let booted = subject.target.boot(&boot).map_err(Stop::Error);
        let to_boot = began.elapsed();
        context.pace.allowance.note_cluster(to_boot);
        let result = booted.and_then(|()| context.driver.replay(&mut subject, script, &mut tested));
        let ending = Instant::now();
        let shut_down = subject.target.shut_down();
        context
            .pace
            .allowance
            .note_cluster(to_boot + ending.elapsed());

        let is_sound = shut_down.is_ok();
        let result = match result.and_then(|runs| Ok(shut_down.map(|()| runs)?)) {
            _ if context.is_cancelled() => return Err(Limit::Cancelled.into()),
            Ok(runs) => Ok(runs),
            Err(Stop::Limit(limit)) => return Err(limit.into()),
            Err(Stop::Mismatch(mismatch)) => Err(*mismatch),
            Err(Stop::Error(error)) => match error.downcast_ref::<Breakdown>() {
                Some(breakdown) => Err(subject.broken_down(breakdown)),
                None => {
                    let moment = context.moment(&subject.script);
                    return Err(context.failure(error, &moment, boot.logs()));
                }
            },
        };
        let (taken, slow_move) = (subject.script.len(), subject.slow_move.take());
        self.target = is_sound.then_some(target);
        let with_logs = |it| {
            Box::new(Mismatch {
                logs: boot.logs(),
                ..it
            })
        };
        Ok(Replayed {
            taken,
            tested,
            slow_move,
            result: result.map_err(with_logs),
        })
    }
}

impl ReplayContext<'_> {
    /// A signal also kills the target's processes, so nothing seen after it says anything of them.
    fn is_cancelled(&self) -> bool {
        self.budget.spent() == Some(Limit::Cancelled)
    }

    /// A new target, which has declared what the first did.
    pub(crate) fn declared<'a>(
        &self,
        new_target: NewTarget<'a>,
    ) -> Result<Box<dyn Target + 'a>, Halt> {
        let mut target = new_target();
        let declared = target.declare().and_then(|it| {
            let same = (it == *self.declaration).then_some(());
            Ok(same.ok_or("it declared something else when it was started again")?)
        });
        declared.map_err(|error| self.failure(error, "as it started", Vec::new()))?;
        Ok(target)
    }

    pub(crate) fn boot(&self) -> Boot {
        let initial = self.protocol.initial_state();
        let founders = initial.members().filter(|&it| initial.is_retained(it));
        let releases = || self.protocol.releases();
        let series = |name: String| {
            let listed = releases().find(|&it| self.protocol.version(it).name() == Some(&name));
            listed.and_then(|it| self.stand_in(it)).unwrap_or(name)
        };
        let bridges = self.protocol.spec().bridges().into_iter();
        let mut boot = Boot::new(
            founders.map(|it| it.to_string()).collect(),
            (
                self.version(initial.cluster_version()),
                releases().map(|it| self.version(it)).collect(),
            ),
            bridges
                .map(|(from, to)| (series(from), series(to)))
                .collect(),
            self.work_dir,
        );
        boot.workers = initial
            .retained_of(Role::Worker)
            .map(|it| it.to_string())
            .collect();
        boot.migrations = self
            .protocol
            .migrations()
            .map(|it| self.version(it))
            .collect();
        boot
    }

    /// `release` as the target is given it.
    pub(crate) fn version(&self, release: Release) -> Version {
        match self.stand_in(release) {
            Some(series) => format!("{series}.0").parse().expect("it is a version"),
            None => self.protocol.version(release).clone(),
        }
    }

    /// The series that stands for a listed release, on a target that takes only numbers.
    fn stand_in(&self, release: Release) -> Option<String> {
        let is_listed = self.protocol.version(release).name().is_some();
        (is_listed && self.declaration.takes_numbers).then(|| format!("0.{}", release.index()))
    }

    /// "at stop(i1), after start(i4, 24.7.1)"
    pub(crate) fn moment(&self, taken: &[Step]) -> String {
        const STEPS_SHOWN: usize = 6;
        let Some((last, earlier)) = taken.split_last() else {
            return "as it booted a cluster".to_owned();
        };
        let hidden = earlier.len().saturating_sub(STEPS_SHOWN);
        let recent = earlier[hidden..].iter().map(|&it| self.protocol.label(it));
        let first = match hidden {
            0 => "boot".to_owned(),
            _ => format!("{hidden} more"),
        };
        let history: Vec<_> = std::iter::once(first).chain(recent).collect();
        let last = self.protocol.label(*last);
        format!("at {last}, after {}", history.join(", "))
    }

    pub(crate) fn failure(&self, error: TargetError, moment: &str, logs: Vec<Log>) -> Halt {
        if self.is_cancelled() {
            return Limit::Cancelled.into();
        }
        let breach = error.downcast_ref::<InputError>().cloned();
        let what = breach
            .as_ref()
            .map_or(error.to_string(), |it| it.message().into());
        Halt::Failure(Failure {
            message: format!("{} failed {moment}: {what}", self.declaration.name),
            logs,
            breach,
        })
    }

    /// What is left of `script` once each step that cannot be taken at its turn is dropped.
    pub(crate) fn takeable(&self, script: impl Iterator<Item = Step>) -> Vec<Step> {
        let mut state = self.protocol.initial_state();
        let take = |&step: &Step| {
            self.driver
                .next_state(self, &state, step)
                .map(|it| state = it)
                .is_some()
        };
        script.filter(take).collect()
    }
}
