//! Goes through a history's stages, with the worlds that explain its lines so far.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Obstacle;
use super::attempts::Moment;
use super::epoch::{Epoch, for_each_release, view};
use super::rules::Rules;
use super::script::{Script, Stage};
use super::steps::Stepper;
use super::trail::Trails;
use super::world::{Actor, Position, Track, World};
use crate::base::budget::{Budget, Limit};
use crate::base::property::Property;
use crate::history::{Build, Kind};
use crate::protocol::{Member, Slot};
use crate::spec::Spec;

const SWAPS_A_STAGE: usize = 1_000;

/// The open lines about no member, by what they say.
pub(super) type Open = BTreeMap<(Kind, Option<Build>), VecDeque<Stage>>;

/// What to do where the runs do not fit in a few worlds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Width {
    /// Keep at most so many that differ only in their tracks. What is kept is real.
    Runs(usize),
    /// Keep one with all their positions. That gives up the invariant, but leaves out no run.
    Merged,
}

/// What is asked of a sweep.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) design: &'a Spec,
    pub(super) script: &'a Script<'a>,
    pub(super) is_lenient: bool,
    /// No run may break these.
    pub(super) properties: &'a [Property],
    /// How many stages to get through.
    pub(super) stages: Stage,
    pub(super) budget: &'a Budget,
}

/// How far a sweep got.
pub(super) struct Reach {
    /// The first stage that it did not get through.
    pub(super) stage: Stage,
    pub(super) worlds: Vec<World>,
    pub(super) trails: Trails,
    pub(super) is_narrowed: bool,
    pub(super) is_too_varied: bool,
    pub(super) has_met_a_violation: bool,
    /// Whether its runs were free to break any property.
    pub(super) is_unjudged: bool,
}

/// `most_work` counts a track each time that it is grown or compared.
pub(super) fn sweep(question: Question, width: Width, most_work: usize) -> Result<Reach, Obstacle> {
    let Question { script, budget, .. } = question;
    let mut openings = Vec::from_iter(0..script.lines.len() as Stage);
    openings.sort_by_key(|&it| script.opens[it as usize]);
    let mut openings = &openings[..];
    let (mut open, mut pool) = (
        Open::new(),
        Pool {
            worlds: Vec::new(),
            work: 0,
            pruned_at: 0,
            swaps_left: 0,
        },
    );
    let mut reach = Reach {
        stage: 0,
        worlds: Vec::new(),
        trails: Trails::default(),
        is_narrowed: false,
        is_too_varied: false,
        has_met_a_violation: false,
        is_unjudged: question.properties.is_empty(),
    };
    let mut current: Option<(Epoch, Rules)> = None;
    while reach.stage < question.stages {
        let (stage, line) = (reach.stage, script.line(reach.stage));
        let opened;
        (opened, openings) =
            openings.split_at(openings.partition_point(|&it| script.opens[it as usize] <= stage));
        let is_open = |it: Stage| script.opens[it as usize] <= stage;
        let needs = |&line: &Stage| match script.line(line) {
            it if it.kind.is_of_process() => {
                let own = &script.members[it.member.unwrap_or_default() as usize];
                own.builds(script.places[line as usize] as usize, |it| it == line)
            }
            it => Vec::from_iter(it.build),
        };
        let mut earlier = None;
        let has_all = |epoch: &Epoch| {
            epoch.has_every_version
                || opened
                    .iter()
                    .flat_map(needs)
                    .all(|it| epoch.binary(it).is_some())
        };
        if !current.as_ref().is_some_and(|it| has_all(&it.0)) {
            let lines = (open.values().flatten()).chain(opened).flat_map(needs);
            let epoch = next_epoch(
                question,
                current.as_ref().map(|it| &it.0),
                &pool.worlds,
                lines,
                is_open,
            );
            let epoch = epoch.ok_or(Obstacle::TooManyReleases { line: line.number })?;
            reach.trails.begin(epoch.clone());
            let rules = Rules::new(&epoch.protocol, question.properties);
            earlier = Some(current.replace((epoch, rules)).map(|it| it.0));
        }
        let (epoch, rules) = current.as_mut().expect("it has just been set");
        let mut actors = BTreeSet::new();
        for &line in opened {
            actors.insert(script.line(line).member);
            if script.line(line).member.is_none() {
                open.entry(script.line(line).gist())
                    .or_default()
                    .push_back(line);
            }
        }
        let mut stepper = Stepper {
            moment: Moment {
                script,
                epoch,
                stage,
                is_lenient: question.is_lenient,
            },
            rules,
            trails: &mut reach.trails,
            open: &open,
            width,
            forks: Vec::new(),
            is_narrowed: reach.is_narrowed,
            is_too_varied: reach.is_too_varied,
        };
        if let Some(earlier) = &earlier {
            stepper.enter_epoch(earlier.as_ref(), &mut pool.worlds);
        }
        for world in pool
            .worlds
            .iter_mut()
            .filter(|_| !actors.is_empty() || earlier.is_some())
        {
            pool.work += stepper.open_lines(world, opened, &actors, earlier.is_some());
        }
        let limit = |pool: &Pool| {
            (pool.work > most_work)
                .then_some(Limit::MaxStates)
                .or_else(|| budget.spent())
        };
        let stop = |limit| {
            Err(Obstacle::Limit {
                line: line.number,
                limit,
            })
        };
        pool.swaps_left = SWAPS_A_STAGE;
        while let Some(fork) = stepper.forks.pop() {
            pool.offer(&mut stepper, fork);
            limit(&pool).map_or(Ok(()), stop)?;
        }
        if stage.is_multiple_of(256) {
            budget.report(stage as usize, question.stages as usize);
            limit(&pool).map_or(Ok(()), stop)?;
        }
        let is_through = stepper.end_stage(&mut pool.worlds);
        (reach.is_narrowed, reach.is_too_varied) = (stepper.is_narrowed, stepper.is_too_varied);
        reach.has_met_a_violation |= rules.has_met_a_violation;
        if !is_through {
            break;
        }
        open.values_mut()
            .for_each(|it| it.retain(|&it| it != stage));
        open.retain(|_, it| !it.is_empty());
        pool.prune_now_and_then();
        reach.stage += 1;
    }
    Ok(Reach {
        worlds: pool.worlds,
        ..reach
    })
}

/// An epoch with all that these worlds hold, and that they and `lines` are about to need.
fn next_epoch(
    Question { design, script, .. }: Question,
    current: Option<&Epoch>,
    worlds: &[World],
    lines: impl Iterator<Item = Build>,
    is_open: impl Fn(Stage) -> bool + Copy,
) -> Option<Epoch> {
    let (mut builds, mut live) = (Vec::from_iter(lines), BTreeSet::new());
    for world in worlds {
        for (member, track) in world.tracks() {
            builds.extend(
                script.members[*member as usize].builds(track.positions[0].cue as usize, is_open),
            );
            for position in &track.positions {
                for_each_release(&mut view(&world.shared, [position.slot]), |it, _| {
                    _ = live.insert(*it)
                });
            }
        }
    }
    let founders = script.members[..script.part.founders]
        .iter()
        .filter(|_| current.is_none());
    builds.extend(founders.flat_map(|it| it.builds(0, is_open)));
    let held = live.iter().filter_map(|&it| current?.place_of(it));
    let first = current.is_none().then_some(script.part.first_version);
    let needed = Vec::from_iter(
        first
            .into_iter()
            .chain(builds.iter().map(|it| it.version))
            .chain(held),
    );
    let live = live
        .iter()
        .filter_map(|&it| Some(current?.protocol.version(it)));
    Epoch::new(design, script, &needed, live)
}

impl Stepper<'_> {
    fn enter_epoch(&mut self, earlier: Option<&Epoch>, worlds: &mut Vec<World>) {
        let (Moment { script, epoch, .. }, me) = (self.moment, Member::FIRST);
        let Some(earlier) = earlier else {
            let first = epoch.protocol.initial_state();
            let mut world = World::new(view(&first, []));
            for (member, own) in script.members.iter().enumerate() {
                let is_founder = member < script.part.founders;
                if is_founder || (epoch.protocol.joins_race() && !own.cues.is_empty()) {
                    let role = script.part.roles[member];
                    let slot = if is_founder {
                        epoch.founder(role)
                    } else {
                        Slot::free(role)
                    };
                    let track = Track::new(vec![self.position(&first, slot, None)]);
                    world.set_track(member as u32, Some(track));
                }
            }
            return worlds.push(world);
        };
        for world in worlds {
            let before = world.shared;
            world.shared = earlier.carry(before, &epoch.protocol);
            self.rewrite(world, |it| {
                earlier.carry(view(&before, [it]), &epoch.protocol).slot(me)
            });
        }
    }

    /// Returns the work that it took, as `settle` does.
    fn open_lines(
        &mut self,
        world: &mut World,
        lines: &[Stage],
        actors: &BTreeSet<Actor>,
        is_new: bool,
    ) -> usize {
        let script = self.moment.script;
        world
            .owed
            .extend(lines.iter().filter(|&&it| script.line(it).member.is_none()));
        if actors.contains(&None) {
            world.owed.sort_unstable();
            self.pay(world);
        }
        world.take_note_of_census();
        let forking = std::mem::take(&mut world.forking);
        for &member in actors.iter().flatten() {
            if world.track(member).is_none() {
                let position = self.position(
                    &world.shared,
                    Slot::free(script.part.roles[member as usize]),
                    None,
                );
                world.set_track(member, Some(Track::new(vec![position])));
            }
            self.act(world, Some(member), true);
        }
        let mut rest = Vec::from_iter(forking.difference(actors).copied());
        rest.extend(actors.get(&None));
        actors.len() + self.settle(world, (!is_new).then_some(rest))
    }

    /// Takes the steps of `actors`, or of everyone, and then those that they unblock.
    fn settle(&mut self, world: &mut World, actors: Option<Vec<Actor>>) -> usize {
        let everyone = || {
            world
                .tracks()
                .iter()
                .map(|it| Some(it.0))
                .chain([None])
                .collect()
        };
        let (mut actors, mut work): (Vec<_>, _) = (actors.unwrap_or_else(everyone), 0);
        loop {
            // The governor goes last, so that it sees all that the members can do.
            actors.sort_by_key(Option::is_none);
            actors.iter().for_each(|&it| self.act(world, it, false));
            work += actors.len();
            if !world.take_note_of_census() {
                return work;
            }
            actors = world.blocked.0.union(&world.forking).copied().collect();
        }
    }

    /// Keeps what has taken this stage's line. If nothing has, it says so and changes nothing.
    fn end_stage(&mut self, worlds: &mut Vec<World>) -> bool {
        let Moment { script, stage, .. } = self.moment;
        let (member, [cue, expels]) = (script.line(stage).member, self.moment.due());
        let is_through = |it: &Position| it.cue >= cue && it.expels >= expels;
        let has_taken = |world: &World| match member.and_then(|it| world.track(it)) {
            Some(track) => track.positions.iter().any(is_through),
            None => !world.owed.contains(&stage),
        };
        if !worlds.iter().any(has_taken) {
            return false;
        }
        let later = Moment {
            stage: stage + 1,
            ..self.moment
        };
        let is_of_use = |it: &World| has_taken(it) && !later.has_plan_in_vain(&it.shared);
        match worlds.iter().any(is_of_use) {
            true => worlds.retain(is_of_use),
            false => worlds.retain(has_taken),
        }
        for world in worlds {
            world.spent.retain(|&it| it != stage);
            let Some(member) = member else { continue };
            self.narrow(world, member, is_through);
            let is_last = script.members[member as usize].last_stage == stage;
            let is_gone = |it: &Position| {
                it.look == Slot::default() && it.slot.late().is_none() && !self.may_be_admitted(it)
            };
            let gone = world
                .track(member)
                .filter(|it| is_last && it.positions.iter().all(is_gone));
            if let Some(&last) =
                gone.and_then(|it| it.positions.iter().min_by_key(|it| it.assumptions))
            {
                world.trail = self.trails.join(world.trail, last.trail);
                world.assumptions += last.assumptions;
                world.set_track(member, None);
            }
        }
        true
    }

    fn may_be_admitted(&self, position: &Position) -> bool {
        let state = view(&self.moment.epoch.protocol.initial_state(), [position.slot]);
        !state.is_expelled(Member::FIRST) && !state.is_down(Member::FIRST)
    }
}

struct Pool {
    worlds: Vec<World>,
    work: usize,
    pruned_at: usize,
    /// In this stage. A world that was swapped out may be found again, so swaps need a bound.
    swaps_left: usize,
}

fn is_as_good(one: &World, other: &World) -> bool {
    one.assumptions <= other.assumptions && one.covers(other)
}

impl Pool {
    fn offer(&mut self, stepper: &mut Stepper, mut world: World) {
        self.work += world.tracks().len() / 16;
        if self.worlds.iter().any(|it| is_as_good(it, &world)) {
            return;
        }
        let is_full = |worlds: &[World]| match stepper.width {
            Width::Runs(most) => worlds.iter().filter(|it| it.is_beside(&world)).count() >= most,
            Width::Merged => true,
        };
        if is_full(&self.worlds) && self.worlds.iter().any(|it| it.covers(&world)) {
            return;
        } else if stepper.width == Width::Merged {
            for beside in self
                .worlds
                .extract_if(.., |it| it.is_beside(&world))
                .collect::<Vec<_>>()
            {
                for (member, track) in beside.tracks() {
                    let own = world.track(*member).map_or(&[][..], |it| &it.positions);
                    let is_new = |new: &&Position| own.iter().all(|it| it.key() != new.key());
                    let all = own.iter().chain(track.positions.iter().filter(is_new));
                    world.set_track(*member, Some(Track::new(all.copied().collect())));
                }
            }
        } else if is_full(&self.worlds) && !self.worlds.iter().any(|it| world.covers(it)) {
            // What is kept should be the likeliest, and not the first to be found.
            stepper.is_narrowed = true;
            let beside = (0..self.worlds.len()).filter(|&it| self.worlds[it].is_beside(&world));
            match beside.max_by_key(|&it| self.worlds[it].assumptions) {
                Some(at)
                    if self.swaps_left > 0 && self.worlds[at].assumptions > world.assumptions =>
                {
                    self.swaps_left -= 1;
                    self.worlds.remove(at);
                }
                _ => return,
            }
        }
        let forks = stepper.forks.len();
        world.take_note_of_census();
        self.work += stepper.settle(&mut world, None) + self.worlds.len();
        if self.worlds.iter().any(|it| is_as_good(it, &world)) {
            stepper.forks.truncate(forks);
        } else {
            let is_crowded = stepper.width != Width::Merged && self.worlds.len() > 8;
            self.worlds
                .retain(|it| !(is_as_good(&world, it) || (is_crowded && world.covers(it))));
            self.worlds.push(world);
        }
    }

    /// Worlds come to cover each other as lines fall due. Looking takes no longer than the rest.
    fn prune_now_and_then(&mut self) {
        let cost = self.worlds.len().pow(2) * self.worlds[0].tracks().len() / 64;
        if self.worlds.len() > 1 && self.work - self.pruned_at >= cost {
            for world in std::mem::take(&mut self.worlds) {
                if !self.worlds.iter().any(|it| is_as_good(it, &world)) {
                    self.worlds.retain(|it| !is_as_good(&world, it));
                    self.worlds.push(world);
                }
            }
            self.pruned_at = self.work;
        }
    }
}
