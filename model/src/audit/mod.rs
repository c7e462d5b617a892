//! Holds what a real system logged to a design. `docs/audit.md` says what is inferred, and why.
//!
//! `world.rs` has the invariant. "Explained" rests on a run that was found, and any other verdict on
//! a sweep that left out no run.

mod attempts;
mod epoch;
mod replay;
mod rules;
mod script;
mod standing;
mod steps;
mod sweep;
#[cfg(test)]
mod tests;
mod trail;
mod world;

use std::cmp::Reverse;

use replay::{Replay, slot_of, whole};
pub(crate) use replay::{Told, Whole};
use script::{Script, Stage};
pub(crate) use standing::{Holder, Recorded, Standing};
use sweep::{Question, Reach, Width, sweep};
use world::Position;

use crate::base::budget::{Budget, Limit};
use crate::base::property::Property;
use crate::history::{Kind, Part};
use crate::property::Concern;
use crate::protocol::{Binary, Member, Protocol, Record, State};
use crate::spec::{BumpCounts, BumpGuard, Check, DiskUpgrade, JoinCheck, Spec, Wakes};

/// A story has at most this many steps.
const STEPS_TOLD: usize = 60;
const ASSUMPTIONS_TOLD: usize = 3;
/// The widths to try, in turn.
const WIDTHS: [usize; 5] = [12, 30, 80, 200, 4_000];
/// What each but the first may take, unless `--max-states` says otherwise.
const MOST_WORK: usize = 10_000_000;

/// What was found of one part of a history.
pub(crate) struct Audit {
    /// The number of its `begin`.
    pub(crate) begin: u32,
    pub(crate) finding: Finding,
    /// A violation that the lines show under any design. Looked for only where no run explains them.
    pub(crate) seen: Option<Violation>,
    pub(crate) story: Story,
    pub(crate) standing: Option<Standing>,
}

/// The run that gets furthest.
#[derive(Default)]
pub(crate) struct Story {
    /// Its last steps, and how many came before them.
    pub(crate) steps: (usize, Vec<Told>),
    /// Its first assumptions, and how many it makes.
    pub(crate) assumptions: (usize, Vec<Told>),
    pub(crate) trace: Option<Whole>,
}

pub(crate) enum Finding {
    Explained,
    Unexplained(Box<Impasse>),
    Violated(Violation),
    Unfinished(Obstacle),
}

/// Every run that explains `line` has broken a property. One of them broke these, at `step`.
pub(crate) struct Violation {
    pub(crate) line: u32,
    pub(crate) properties: Vec<Property>,
    pub(crate) step: Box<Told>,
}

/// A line that no run explains, and where the nearest run stands before it.
pub(crate) struct Impasse {
    pub(crate) line: u32,
    pub(crate) kind: Kind,
    pub(crate) member: Option<Member>,
    pub(crate) binary: Option<Binary>,
    pub(crate) protocol: Protocol,
    pub(crate) state: State,
}

/// What kept a sweep from an answer. Each line is the one that it had got to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    TooManyReleases { line: u32 },
    TooManyRuns { line: u32 },
    Limit { line: u32, limit: Limit },
}

/// Those of `design` that lines can show. None says what a disk would accept.
pub(crate) fn properties(design: &Spec) -> Vec<Property> {
    let shows = |it: &Property| it.concern().is_some_and(|it| it != Concern::Disks);
    (design
        .properties()
        .filter(|it| shows(it) && !design.ignores(*it)))
    .collect()
}

pub(crate) fn audit(design: &Spec, part: &Part, budget: &Budget) -> Audit {
    let (mut script, properties) = (Script::new(part), &properties(design));
    let ask = |script: &Script, design: &Spec, is_lenient| {
        if script.lines.is_empty() {
            return (Finding::Explained, Story::default());
        }
        let stages = script.lines.len() as Stage;
        let question = Question {
            design,
            script,
            is_lenient,
            properties,
            stages,
            budget,
        };
        judge(question).unwrap_or_else(|it| (Finding::Unfinished(it), Story::default()))
    };
    let (mut finding, mut story) = ask(&script, design, false);
    if !matches!(finding, Finding::Explained) && script.open_early() {
        (finding, story) = ask(&script, design, false);
    }
    let is_open = matches!(finding, Finding::Unexplained(_) | Finding::Unfinished(_));
    let seen = match is_open.then(|| ask(&script, &lenient(design), true)) {
        Some((Finding::Violated(violation), _)) => Some(violation),
        _ => None,
    };
    let standing = Some(standing::standing(design, &script));
    Audit {
        begin: part.begin,
        finding,
        seen,
        story,
        standing,
    }
}

/// Where the lines of `part` leave the cluster, whether or not `design` explains them.
pub(crate) fn standing_at_the_end(design: &Spec, part: &Part) -> Standing {
    standing::standing(design, &Script::new(part))
}

/// A design that admits everyone and remembers nothing, but has the window of `design`.
fn lenient(design: &Spec) -> Spec {
    Spec {
        join_check: JoinCheck::None,
        restart_check: Check::None,
        worker_join_check: None,
        worker_restart_check: None,
        bump_guard: BumpGuard::None,
        bump_counts: BumpCounts::Retained,
        bump_wakes: Wakes::Always,
        bump_prepare: false,
        disk_check: false,
        disk_upgrade: DiskUpgrade::Never,
        replays_log: false,
        cuts_off: false,
        migrations: Default::default(),
        ..design.clone()
    }
}

/// How far the runs get: to the end, or to a stage that surely none gets through.
fn furthest(question: Question) -> Result<Reach, Obstacle> {
    let most_work = Some(question.budget.max_states()).filter(|&it| it < u32::MAX as usize);
    let mut reach = sweep(question, Width::Runs(WIDTHS[0]), usize::MAX)?;
    let is_settled = |it: &Reach| it.stage == question.stages || !it.is_narrowed;
    if !is_settled(&reach) {
        let merged = sweep(question, Width::Merged, usize::MAX)?;
        let bound = Some(merged.stage).filter(|_| !merged.is_too_varied);
        for width in &WIDTHS[1..] {
            if !is_settled(&reach) && bound != Some(reach.stage) {
                match sweep(
                    question,
                    Width::Runs(*width),
                    most_work.unwrap_or(MOST_WORK),
                ) {
                    Ok(wider) => reach = wider,
                    Err(Obstacle::Limit {
                        limit: Limit::MaxStates,
                        ..
                    }) if most_work.is_none() => break,
                    Err(obstacle) => return Err(obstacle),
                }
            }
        }
        // An earlier line may have no run either, but this one surely has none.
        if !is_settled(&reach) && bound.is_some_and(|it| it < question.stages) {
            let has_met_a_violation = merged.has_met_a_violation;
            let reach = if bound == Some(reach.stage) {
                reach
            } else {
                merged
            };
            return Ok(Reach {
                has_met_a_violation,
                ..reach
            });
        }
    }
    let line = || question.script.line(reach.stage).number;
    match reach.stage < question.stages {
        true if reach.is_too_varied => Err(Obstacle::TooManyReleases { line: line() }),
        true if reach.is_narrowed => Err(Obstacle::TooManyRuns { line: line() }),
        _ => Ok(reach),
    }
}

fn judge(question: Question) -> Result<(Finding, Story), Obstacle> {
    let (script, safe) = (question.script, furthest(question)?);
    if safe.stage == question.stages {
        return Ok((Finding::Explained, tell(question, &safe).0));
    }
    let line = script.line(safe.stage);
    let so_far = |properties| Question {
        properties,
        stages: safe.stage + 1,
        ..question
    };
    let any = safe
        .has_met_a_violation
        .then(|| furthest(so_far(&[])))
        .transpose()?;
    if let Some(any) = any.filter(|it| it.stage > safe.stage) {
        let (story, step, _) = tell(
            Question {
                stages: any.stage,
                ..question
            },
            &any,
        );
        let step = Box::new(step.ok_or(Obstacle::TooManyReleases { line: line.number })?);
        let breaks = |it: &&Property| step.protocol.violates(&step.event.after, **it);
        let broken = Vec::from_iter(question.properties.iter().filter(breaks).copied());
        // With no design to go by, only what fails in every run is named.
        let is_sure = |it: &&Property| {
            let alone = Question {
                properties: std::slice::from_ref(it),
                ..so_far(&[])
            };
            furthest(alone).is_ok_and(|it| it.stage <= safe.stage)
        };
        let sure = broken
            .iter()
            .filter(|_| question.is_lenient && broken.len() > 1)
            .filter(is_sure);
        let properties = Some(Vec::from_iter(sure.copied()))
            .filter(|it| !it.is_empty())
            .unwrap_or(broken);
        return Ok((
            Finding::Violated(Violation {
                line: line.number,
                properties,
                step,
            }),
            story,
        ));
    }
    let (story, _, replay) = tell(question, &safe);
    let (protocol, state, members) = replay.scene(line.member);
    let impasse = Impasse {
        line: line.number,
        kind: line.kind,
        member: slot_of(line.member, &members),
        binary: line.build.and_then(|it| replay.epoch.binary(it)),
        protocol,
        state,
    };
    Ok((Finding::Unexplained(Box::new(impasse)), story))
}

/// The likeliest run of `reach`, the step at which it first breaks a property, and its end.
fn tell<'a>(question: Question<'a>, reach: &'a Reach) -> (Story, Option<Told>, Replay<'a>) {
    let (script, stuck) = (
        question.script,
        (reach.stage < question.stages).then_some(reach.stage),
    );
    let stuck = stuck.map(|it| script.line(it));
    // Whoever is blamed for holding the version back, or for being down, must be so in every run.
    let rank = |it: &&Position| {
        let is_move = stuck.is_some_and(|it| it.kind == Kind::ClusterVersion);
        let record = match it.slot.record() {
            Record::Retained(binary) if is_move => binary.release.index(),
            _ => usize::MAX,
        };
        let vote = stuck.map(|_| it.vote);
        (
            it.before_stop.is_some(),
            Reverse((record, vote)),
            it.assumptions,
            it.cue + it.expels,
        )
    };
    let likeliest = |world: &'a world::World| {
        world
            .tracks()
            .iter()
            .filter_map(|it| it.1.positions.iter().min_by_key(rank))
    };
    let progress = |world| {
        likeliest(world)
            .map(|it| rank(&it).1.0.0.min(1 << 20))
            .sum::<usize>()
    };
    let is_busy = |it: &world::World| [it.shared.plan, it.shared.orphan].iter().flatten().count();
    let world = (reach.worlds.iter()).min_by_key(|&it| {
        (
            Reverse(progress(it)),
            it.assumptions,
            is_busy(it),
            it.spent.len(),
        )
    });
    let world = world.expect("a sweep keeps a world");
    let mut run = reach.trails.run(
        likeliest(world)
            .map(|it| it.trail)
            .chain([world.trail])
            .collect(),
    );

    let [first, last] = reach.trails.ends();
    let (mut replay, mut story, mut fault) = (Replay::new(script, first), Story::default(), None);
    if reach.is_unjudged {
        let mut breaks = |&taken: &_| {
            replay.take(taken);
            replay.breaks(question.properties)
        };
        fault = run.iter().position(&mut breaks);
        let is_last_line = |&at: &usize| run[at].0.line == reach.stage.checked_sub(1);
        run.truncate(fault.filter(is_last_line).map_or(run.len(), |it| it + 1));
        replay = Replay::new(script, first);
    }
    let mut violation = None;
    story.steps.0 = run.len().saturating_sub(STEPS_TOLD);
    for (index, &taken) in run.iter().enumerate() {
        let is_owned = taken.0.is_assumed && story.assumptions.1.len() < ASSUMPTIONS_TOLD;
        story.assumptions.0 += usize::from(taken.0.is_assumed);
        if !is_owned && fault != Some(index) && index < story.steps.0 {
            replay.take(taken);
            continue;
        }
        let told = replay.tell(taken);
        story.assumptions.1.extend(is_owned.then(|| told.clone()));
        violation = violation.or_else(|| (fault == Some(index)).then(|| told.clone()));
        story
            .steps
            .1
            .extend((index >= story.steps.0).then_some(told));
    }
    replay.enter(last);
    let scene = replay.scene(stuck.and_then(|it| it.member)).2;
    story.trace = (!question.is_lenient)
        .then(|| whole(script, first, &run, &scene))
        .flatten();
    (story, violation, replay)
}
