//! Finds a rollout that takes a cluster to a release.
//!
//! Recipes only propose. A plan is sound only if a finished check of it, with a crash, says so.

mod recipe;
mod route;
pub(crate) mod start;

pub(crate) use recipe::{Draft, Reasoned};
use recipe::{Hold, Recipe, recipes};

use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::base::version::{Series, Version};
use crate::check::{CheckOptions, CheckReport, PropertyReport, check};
use crate::protocol::{Protocol, Release};
use crate::rollout::Runbook;
use crate::spec::{Lowers, Role, Spec, Task};

pub(crate) struct Plan {
    pub(crate) draft: Draft,
    /// The check of it, whose spec has it as its rollout.
    pub(crate) report: CheckReport,
    /// The place of the step from which on it cannot be given up, if there is one.
    pub(crate) point_of_no_return: Option<usize>,
}

pub(crate) enum Outcome {
    Sound(Plan),
    /// The best of those that finish. Each breaks a property.
    Faulty(Plan),
    Impossible(Obstacle),
}

pub(crate) enum Obstacle {
    Floor(Series),
    NeverLowers,
    NoRoute,
    /// A check of each way that was tried. None finishes.
    Stuck(Vec<CheckReport>),
}

/// Whether `result` keeps a plan from being sound. A fault of the design that the spec accepts does not.
pub(crate) fn is_fault(result: &PropertyReport) -> bool {
    let is_accepted = (result.is_ignored || result.expected == Verdict::Violated)
        && !result.property.is_of_rollout();
    result.verdict != Verdict::Holds && !is_accepted
}

fn faults(report: &CheckReport) -> usize {
    report.properties.iter().filter(|it| is_fault(it)).count()
}

fn finishes(report: &CheckReport) -> bool {
    !report
        .with_verdict(Verdict::Violated)
        .contains(&Property::RolloutFinishes)
}

/// `spec` says where the cluster stands. A real cluster may have a `floor` that it does not tell.
pub(crate) fn plan(
    spec: &Spec,
    goal: &Version,
    floor: Option<Series>,
    options: &CheckOptions,
) -> Result<Outcome, Limit> {
    // Any step will do, for the protocol to begin where `from` says.
    let tasks = vec![Task::Wait(goal.clone())];
    let start = &Protocol::new(&Spec {
        tasks,
        ..spec.clone()
    });
    let goal = start
        .releases()
        .find(|&it| start.version(it) == goal)
        .expect("the goal is a release");
    let (state, series) = (start.initial_state(), start.releases.series(goal));
    let floor = floor.max(state.floor.map(|it| start.releases.series(it)));
    if let Some(floor) = floor.filter(|&it| series < it) {
        return Ok(Outcome::Impossible(Obstacle::Floor(floor)));
    }
    if spec.lowers == Lowers::Never && start.releases.lower_series(goal, state.cluster_version) {
        return Ok(Outcome::Impossible(Obstacle::NeverLowers));
    }
    Planner {
        start,
        options,
        crashes: spec.crashes.max(1),
    }
    .search(goal)
}

struct Planner<'a> {
    start: &'a Protocol,
    options: &'a CheckOptions,
    crashes: usize,
}

impl Planner<'_> {
    fn check(&self, draft: &Draft, crashes: usize) -> Result<CheckReport, Limit> {
        let report = check(&draft.in_spec(self.start, crashes), self.options);
        report.limit_hit.map_or(Ok(report), Err)
    }

    /// Most faults show with no crash, and that search is far smaller.
    fn try_out(&self, draft: &Draft) -> Result<CheckReport, Limit> {
        let awaited = draft.awaited(self.start.initial_state().cluster_version);
        let mut trials = vec![(awaited.as_ref().unwrap_or(draft), 0)];
        trials.extend(awaited.iter().map(|it| (it, self.crashes)));
        for (draft, crashes) in trials {
            let report = self.check(draft, crashes)?;
            if faults(&report) > 0 {
                return Ok(report);
            }
        }
        self.check(draft, self.crashes)
    }

    fn search(&self, goal: Release) -> Result<Outcome, Limit> {
        let (mut best, mut stuck) = (None::<(usize, Recipe)>, Vec::new());
        for recipe in recipes(self.start, goal) {
            let report = self.try_out(&recipe.draft(self.start))?;
            let way = (recipe.descent, recipe.replaced(self.start) > 0);
            match faults(&report) {
                0 => return self.refine(recipe, report).map(Outcome::Sound),
                count if finishes(&report) => {
                    best = best.filter(|it| it.0 <= count).or(Some((count, recipe)))
                }
                _ => stuck.extend(
                    stuck
                        .iter()
                        .all(|(other, _)| *other != way)
                        .then_some((way, report)),
                ),
            }
        }
        Ok(match best {
            Some((_, recipe)) => {
                let draft = recipe.draft(self.start);
                Outcome::Faulty(Plan {
                    report: self.check(&draft, self.crashes)?,
                    draft,
                    point_of_no_return: None,
                })
            }
            None if stuck.is_empty() => Outcome::Impossible(Obstacle::NoRoute),
            None => {
                Outcome::Impossible(Obstacle::Stuck(stuck.into_iter().map(|it| it.1).collect()))
            }
        })
    }

    /// Gives a sound recipe a way back if it can have one, and drops the steps that it can do without.
    fn refine(&self, mut recipe: Recipe, report: CheckReport) -> Result<Plan, Limit> {
        let (start, holding) = (self.start, report.with_verdict(Verdict::Holds));
        let mut plan = Plan {
            draft: recipe.draft(start),
            report,
            point_of_no_return: None,
        };
        let adopt = |plan: &mut Plan, draft: Draft| {
            let report = self.try_out(&draft)?;
            let is_as_sound = faults(&report) == 0
                && holding
                    .iter()
                    .all(|it| report.with_verdict(Verdict::Holds).contains(it));
            if is_as_sound {
                (plan.draft, plan.report) = (draft, report);
            }
            Ok(is_as_sound)
        };
        for release in recipe.replaces_at() {
            let restarting = recipe.restarting_at(release);
            if adopt(&mut plan, restarting.draft(start))? {
                recipe = restarting;
            }
        }
        let Some(first_move) = plan
            .draft
            .steps
            .iter()
            .position(|it| it.0.batch().is_some())
        else {
            return Ok(plan);
        };

        // Where an operator bumps, the version holds by itself.
        let mut held = recipe.clone();
        if recipe.hold == Hold::None && start.spec.pins.may_hold() && !start.spec.operator_bumps() {
            held.hold = Hold::First;
        }
        let is_return = start.initial_state().cluster_version == goal_of(&plan.draft);
        for it in [&held, &recipe].into_iter().filter(|_| !is_return) {
            if adopt(&mut plan, it.draft(start).with_way_back(it.way_back(start)))? {
                break;
            }
        }
        // Workers that may lag need not stop at every release.
        let is_of_workers =
            |it: &Reasoned| it.0.batch().is_some_and(|it| it.role == Some(Role::Worker));
        let mut place = 0;
        while plan
            .draft
            .steps
            .iter()
            .rposition(is_of_workers)
            .is_some_and(|last| place < last)
        {
            let mut shorter = plan.draft.clone();
            if !(is_of_workers(&shorter.steps.remove(place)) && adopt(&mut plan, shorter)?) {
                place += 1;
            }
        }

        let steps = plan.draft.steps.len();
        plan.point_of_no_return = match plan.draft.on_abort.is_empty() {
            false => Some(usize::from(
                Runbook(&plan.report.protocol).point_of_no_return().0,
            ))
            .filter(|&it| it < steps),
            true if is_return => None,
            true => self.first_unabortable(&plan.draft, recipe.way_back(start), first_move)?,
        };
        Ok(plan)
    }

    /// The first step during which the way back may fail.
    fn first_unabortable(
        &self,
        draft: &Draft,
        on_abort: Vec<Reasoned>,
        first_move: usize,
    ) -> Result<Option<usize>, Limit> {
        for last in first_move..draft.steps.len() {
            let begun = draft.up_to(last).with_way_back(on_abort.clone());
            if faults(&self.try_out(&begun)?) > 0 {
                return Ok(Some(last));
            }
        }
        Ok(None)
    }
}

fn goal_of(draft: &Draft) -> Release {
    let last = draft.steps.iter().rev().find_map(|it| it.0.batch());
    last.expect("it moves members").release
}
