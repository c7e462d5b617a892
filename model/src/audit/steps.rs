//! Takes every step that a world allows: into a member's track if it can, and else into new worlds.

use std::rc::Rc;

use super::attempts::{Attempt, Moment, WAITS};
use super::epoch::view;
use super::rules::{Doubt, Outcome, Rules, record_of};
use super::script::Stage;
use super::sweep::{Open, Width};
use super::trail::{Link, Trail, Trails};
use super::world::{Actor, Position, Track, World};
use crate::protocol::{Member, Slot, State, Step};

pub(super) struct Stepper<'a> {
    pub(super) moment: Moment<'a>,
    pub(super) rules: &'a mut Rules,
    pub(super) trails: &'a mut Trails,
    pub(super) open: &'a Open,
    pub(super) width: Width,
    /// The new worlds that steps have made.
    pub(super) forks: Vec<World>,
    /// Whether a step was left out for want of width.
    pub(super) is_narrowed: bool,
    /// Whether one was left out for want of room in a view or an epoch.
    pub(super) is_too_varied: bool,
}

impl Stepper<'_> {
    pub(super) fn position(&self, shared: &State, slot: Slot, from: Option<&Position>) -> Position {
        let (look, vote) = (self.rules.look(slot), self.rules.vote(shared, slot));
        let first = Position {
            cue: 0,
            expels: 0,
            slot,
            look,
            vote,
            assumptions: 0,
            trail: Trail::default(),
            before_stop: None,
        };
        from.map_or(first, |it| Position {
            slot,
            look,
            vote,
            ..*it
        })
    }

    /// Takes the stop that `position` was waiting to.
    fn stopped(&mut self, member: u32, position: &Position) -> Trail {
        let cues = &self.moment.script.members[member as usize].cues;
        position.before_stop.map_or(position.trail, |_| {
            let link = Link {
                member: Some(member),
                step: Step::Stop(Member::FIRST),
                line: cues[position.cue as usize - 1].stage,
                slot: position.slot,
                refusal: None,
                is_assumed: false,
            };
            self.trails.add(position.trail, link, None)
        })
    }

    /// `None` if there are no positions.
    pub(super) fn track(&mut self, member: u32, mut positions: Vec<Position>) -> Option<Rc<Track>> {
        for at in 0..positions.len() {
            let position = positions[at];
            let earlier = |slot| (position.cue - 1, position.expels, slot);
            let is_gone = |slot| positions.iter().all(|it| it.key() != earlier(slot));
            if position.before_stop.is_some_and(is_gone) {
                (positions[at].trail, positions[at].before_stop) =
                    (self.stopped(member, &position), None);
            }
        }
        (!positions.is_empty()).then(|| Track::new(positions))
    }

    /// Leaves `member` only the positions that are `kept`, and says whether any is.
    pub(super) fn narrow(
        &mut self,
        world: &mut World,
        member: u32,
        kept: impl Fn(&Position) -> bool,
    ) -> bool {
        let Some(track) = world
            .track(member)
            .filter(|it| !it.positions.iter().all(&kept))
        else {
            return true;
        };
        let track = self.track(
            member,
            track.positions.iter().copied().filter(&kept).collect(),
        );
        let is_left = track.is_some();
        world.set_track(member, track);
        is_left
    }

    fn trail(
        &mut self,
        mut trail: Trail,
        member: Actor,
        attempt: &Attempt,
        outcome: &Outcome,
        shared: &State,
    ) -> Trail {
        let first = attempt.first.zip(outcome.between);
        let last = attempt.step.map(|it| (it, outcome.shared));
        for (step, state) in first.into_iter().chain(last) {
            // A plan made at the last moment has no line, but the unpin before a pin has the pin's.
            let is_shown = !matches!(step, Step::Plan(_) | Step::Bump(_));
            let link = Link {
                member,
                step,
                line: attempt.line.filter(|_| is_shown),
                slot: outcome.slot,
                refusal: outcome.refusal,
                is_assumed: attempt.is_assumed && is_shown,
            };
            trail = self
                .trails
                .add(trail, link, (state != *shared).then_some(state));
        }
        trail
    }

    /// Where `attempt` takes a member from `from`, but for the trail.
    fn after(&self, from: &Position, attempt: &Attempt, outcome: &Outcome) -> Position {
        Position {
            cue: from.cue + attempt.advance[0],
            expels: from.expels + attempt.advance[1],
            assumptions: from.assumptions + u32::from(attempt.is_assumed),
            before_stop: None,
            ..self.position(&outcome.shared, outcome.slot, Some(from))
        }
    }

    /// Takes all of `actor`'s steps. If it `retells`, those with no line are moved up to now.
    pub(super) fn act(&mut self, world: &mut World, actor: Actor, retells: bool) {
        let forks = self.forks.len();
        let is_blocked = match actor {
            Some(member) => self.grow_track(world, member, retells),
            None => {
                let attempts = self
                    .moment
                    .of_cluster(world, self.open.values().map(|it| it.iter()));
                attempts.iter().for_each(|it| self.fork(world, None, it));
                true
            }
        };
        let is_forking = self.forks.len() > forks || (actor.is_none() && self.rules.counts_looks());
        for (set, is_in) in [
            (&mut world.blocked.0, is_blocked),
            (&mut world.forking, is_forking),
        ] {
            _ = if is_in {
                set.insert(actor)
            } else {
                set.remove(&actor)
            };
        }
    }

    /// Says whether a step was blocked.
    fn grow_track(&mut self, world: &mut World, member: u32, retells: bool) -> bool {
        let Some(track) = world.track(member).cloned() else {
            return false;
        };
        let (mut positions, mut attempts) = (track.positions.clone(), Vec::new());
        let (mut is_blocked, mut changed, mut hurried) = (false, Vec::new(), Vec::new());
        let mut waiting = Vec::from_iter((0..positions.len()).rev());
        while let Some(at) = waiting.pop() {
            let from = positions[at];
            self.is_too_varied |= self
                .moment
                .of_member(world, (member, &from), &mut attempts)
                .is_err();
            for attempt in attempts.drain(..) {
                let me = Some((&from, &*track));
                let answer =
                    self.rules
                        .ask(self.moment, (&world.shared, &world.census), me, &attempt);
                let is_own = |it: &Outcome| it.shared == world.shared;
                let is_sure = answer.doubt.is_none()
                    || (self.width == Width::Merged && answer.doubt != Some(Doubt::TooVaried));
                is_blocked |= answer.is_blocked || answer.doubt.is_some();
                if !is_sure || !answer.outcomes.iter().all(is_own) {
                    self.fork(world, Some((member, &from)), &attempt);
                }
                for outcome in answer.outcomes.iter().filter(|it| is_sure && is_own(it)) {
                    let mut next = self.after(&from, &attempt, outcome);
                    let is_start = matches!(attempt.step, Some(Step::Start(..)));
                    if attempt.is_eager
                        && (!is_start || WAITS(&view(&world.shared, [next.slot]).into()))
                    {
                        hurried.push(from.key());
                    }
                    let is_stop = matches!(attempt.step, Some(Step::Stop(_)));
                    next.before_stop = is_stop.then_some(from.slot);
                    let known = positions.iter().position(|it| it.key() == next.key());
                    let rank = |it: &Position| (it.before_stop.is_none(), it.assumptions);
                    let is_better = known.is_none_or(|it| rank(&next) < rank(&positions[it]));
                    let is_as_good = known.is_some_and(|it| rank(&next) == rank(&positions[it]));
                    if is_better || (is_as_good && retells && attempt.line.is_none()) {
                        next.trail = self.stopped(member, &from);
                        if !is_stop {
                            next.trail = self.trail(
                                next.trail,
                                Some(member),
                                &attempt,
                                outcome,
                                &world.shared,
                            );
                        }
                        waiting.extend(is_better.then(|| known.unwrap_or(positions.len())));
                        match known {
                            Some(at) => positions[at] = next,
                            None => positions.push(next),
                        }
                        changed.push(next.key());
                    }
                }
            }
        }
        positions.retain(|it| !hurried.contains(&it.key()));
        if changed.iter().any(|it| !hurried.contains(it))
            || positions.len() != track.positions.len()
        {
            world.set_track(member, self.track(member, positions));
        }
        is_blocked
    }

    /// Makes a world of each part of `world` in which `attempt` has one outcome.
    fn fork(&mut self, world: &World, me: Option<(u32, &Position)>, attempt: &Attempt) {
        let (mut parts, mut made) = (Vec::<World>::new(), 0);
        let mut part = None;
        loop {
            let whole = part.as_ref().unwrap_or(world);
            let own = me.and_then(|(member, position)| Some((position, &**whole.track(member)?)));
            let answer = self
                .rules
                .ask(self.moment, (&whole.shared, &whole.census), own, attempt);
            let project = |it: Slot| if me.is_some() { record_of(it) } else { it };
            let others = || {
                whole
                    .tracks()
                    .iter()
                    .filter(|it| Some(it.0) != me.map(|it| it.0))
            };
            let having =
                |look| others().filter(move |it| it.1.looks.iter().any(|&it| project(it) == look));
            match (answer.doubt, self.width) {
                (Some(Doubt::TooVaried), _) => self.is_too_varied = true,
                (Some(Doubt::Absence(look) | Doubt::Presence(look)), Width::Runs(_))
                | (Some(Doubt::Absence(look)), Width::Merged) => {
                    let witnesses =
                        having(look).filter(|_| answer.doubt == Some(Doubt::Presence(look)));
                    for (place, &(member, _)) in witnesses.enumerate() {
                        if self.width == Width::Runs(place) {
                            self.is_narrowed = true;
                            break;
                        }
                        let mut with = whole.clone();
                        self.narrow(&mut with, member, |it| project(it.look) == look);
                        parts.push(with);
                    }
                    let mut without = whole.clone();
                    if having(look)
                        .all(|it| self.narrow(&mut without, it.0, |it| project(it.look) != look))
                    {
                        parts.push(without);
                    }
                }
                (Some(Doubt::Votes), Width::Runs(_)) => {
                    let by_looks = me.is_none() && self.rules.counts_looks();
                    let side = |it: &Position| (it.vote, by_looks.then_some(it.look));
                    let is_mixed =
                        |it: &Track| it.vote[0] != it.vote[1] || (by_looks && it.looks.len() > 1);
                    let (member, track) = others()
                        .find(|it| is_mixed(&it.1))
                        .expect("a vote is in doubt");
                    let best = track.positions.iter().map(side).max();
                    // The last is tried first, and a vote for is the likelier to help.
                    for is_best in [false, true] {
                        let mut half = whole.clone();
                        self.narrow(&mut half, *member, |it| (Some(side(it)) == best) == is_best);
                        parts.push(half);
                    }
                }
                _ => {
                    for outcome in &answer.outcomes {
                        let next = self.world_after(whole.clone(), me, attempt, outcome);
                        self.forks.push(next);
                    }
                    made += 1;
                }
            }
            part = parts.pop();
            if part.is_none() || self.width == Width::Runs(made) {
                self.is_narrowed |= part.is_some();
                return;
            }
        }
    }

    fn world_after(
        &mut self,
        mut world: World,
        me: Option<(u32, &Position)>,
        attempt: &Attempt,
        outcome: &Outcome,
    ) -> World {
        let before = world.shared;
        if let Some((member, from)) = me {
            let trail = self.stopped(member, from);
            let trail = self.trail(trail, Some(member), attempt, outcome, &before);
            let next = Position {
                trail,
                ..self.after(from, attempt, outcome)
            };
            world.set_track(member, Some(Track::new(vec![next])));
        } else {
            world.trail = self.trail(world.trail, None, attempt, outcome, &before);
            world.assumptions += u32::from(attempt.is_assumed);
            world.spent.extend(attempt.line);
            world.spent.sort_unstable();
            world.owed.retain(|&it| Some(it) != attempt.line);
        }
        world.shared = State {
            lowered_unasked: false,
            ..outcome.shared
        };
        if world.shared.cluster_version != before.cluster_version
            && self.moment.epoch.protocol.spec.cuts_off
        {
            self.rewrite(&mut world, |it| it);
        }
        self.pay(&mut world);
        world
    }

    /// Puts each slot through `change`, and works out its look and vote again.
    pub(super) fn rewrite(&mut self, world: &mut World, change: impl Fn(Slot) -> Slot) {
        for (member, track) in world.tracks().to_vec() {
            let rewritten = track.positions.iter().map(|it| Position {
                before_stop: it.before_stop.map(&change),
                ..self.position(&world.shared, change(it.slot), Some(it))
            });
            world.set_track(member, Some(Track::new(rewritten.collect())));
        }
    }

    /// Strikes off the lines that say what is so.
    pub(super) fn pay(&self, world: &mut World) {
        let owed: Vec<Stage> = world.owed.clone();
        for line in owed {
            if self.moment.is_so(world, line) {
                world.owed.retain(|&it| it != line);
            }
        }
    }
}
