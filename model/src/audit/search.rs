//! Looks for a run of the design that explains every line.
//!
//! It keeps the runs that explain some number of lines, and extends them all by one. At first it keeps
//! only the likeliest. If those come to nothing it goes back and keeps more, and in the end all. So
//! "explained" rests on a real run, and "not explained" on a search that left out none.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashSet};

use super::effort::Effort;
use super::epoch::Epoch;
use super::history::History;
use super::inference::{Candidate, Moment, Scope};
use super::level::{Level, Order};
use super::line::{Kind, Line};
use super::{Audit, Finding, Impasse, Obstacle};
use crate::base::budget::{Budget, Limit};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::spec::Spec;

const LINES_BETWEEN_CHECKPOINTS: usize = 32;
const CHECKPOINTS: usize = 8;
/// What each later effort may visit, unless `--max-states` says otherwise.
const MOST_STATES: usize = 30_000_000;
const LINES_BETWEEN_SHORTENINGS: usize = 1024;

struct Search<'a> {
    design: &'a Spec,
    history: &'a mut History,
    properties: Vec<Property>,
    visited: usize,
}

/// Fills in what `audit` found, unless there is an obstacle.
pub(super) fn explain(
    design: &Spec,
    history: &mut History,
    budget: &Budget,
    audit: &mut Audit,
) -> Result<Result<(), Obstacle>, InputError> {
    if let Some(obstacle) = history.obstacle {
        return Ok(Err(obstacle));
    }
    let mut search = Search {
        design,
        history,
        properties: audit.properties.clone(),
        visited: 0,
    };
    let Some(start) = search.start()? else {
        return Ok(Err(Obstacle::TooManyReleases { line: 1 }));
    };
    let most_states = Some(budget.max_states())
        .filter(|&it| it < u32::MAX as usize)
        .unwrap_or(MOST_STATES);
    let (first_epoch, mut level) = (start.epoch.clone(), Rc::new(start));
    let (mut whole, mut checkpoints) = (level.clone(), VecDeque::<Rc<Level>>::new());
    let (mut tries, mut reached) = (0, 0);
    loop {
        let index = level.furthest().expect("a level has a sound run").first;
        if index == search.history.lines.len() {
            return search.conclude((&first_epoch, &level), None, audit).map(Ok);
        }
        // Only a line that no try has reached lets the effort fall, or the search could go round for ever.
        if index > reached {
            (tries, reached) = (0, index);
        }
        let line = search.history.lines.get(reached)?.number;
        if level.count.is_multiple_of(16) || tries > 0 {
            budget.report(level.count, search.history.lines.len());
            if let Some(limit) = budget.spent() {
                return Ok(Err(Obstacle::Limit { line, limit }));
            }
        }
        let effort = Effort::IN_ORDER[tries];
        let Some(next) = search.advance(&mut level, effort)? else {
            return Ok(Err(Obstacle::TooManyReleases { line }));
        };
        let is_too_long = !effort.is_quick && search.visited > most_states;
        if effort.is_full() && (is_too_long || !next.is_whole) {
            return Ok(Err(too_much(&next, line)));
        } else if next.furthest().is_some() && !is_too_long {
            level = Rc::new(next);
            if level.is_whole {
                whole = level.clone();
            }
            if level.count.is_multiple_of(LINES_BETWEEN_CHECKPOINTS) {
                checkpoints.truncate(CHECKPOINTS);
                checkpoints.push_front(level.clone());
            }
        } else if next.is_whole && !is_too_long {
            // It had no slot at the time when it might have passed its check.
            let fact = search.history.lines.get(index)?.fact;
            if fact.is_newcomer && fact.kind == Kind::Serving && level.epoch.protocol.joins_race() {
                return Ok(Err(Obstacle::TooManyMembers { line }));
            }
            // A run that broke a property at a later line, taken early, may yet explain this one.
            let mut next = Rc::new(next);
            while !next.orders.is_empty() && !next.orders.iter().any(|it| it.has_taken(index)) {
                let Some(later) = search.advance(&mut next, Effort::FULL)? else {
                    return Ok(Err(Obstacle::TooManyReleases { line }));
                };
                if !later.is_whole || search.visited > most_states {
                    return Ok(Err(too_much(&later, line)));
                }
                next = Rc::new(later);
            }
            return search
                .conclude((&first_epoch, &level), Some(&next), audit)
                .map(Ok);
        } else {
            (tries, search.visited) = (tries + 1, 0);
            let checkpoint = Effort::IN_ORDER[tries]
                .back
                .and_then(|it| checkpoints.get(it));
            level = checkpoint
                .filter(|it| it.count > whole.count)
                .unwrap_or(&whole)
                .clone();
            checkpoints.retain(|it| it.count <= level.count);
        }
    }
}

/// Which limit the full search met, on its way to `level`.
fn too_much(level: &Level, line: u32) -> Obstacle {
    let limit = Limit::MaxStates;
    match level.is_whole {
        true => Obstacle::Limit { line, limit },
        false => Obstacle::TooManyRuns { line },
    }
}

impl Search<'_> {
    fn start(&mut self) -> Result<Option<Level>, InputError> {
        let mut versions = BTreeSet::new();
        for index in 0..self.history.lines.len() {
            versions.extend(
                self.history
                    .lines
                    .get(index)?
                    .fact
                    .build
                    .map(|it| it.version),
            );
        }
        let history = &*self.history;
        let epoch_of = |versions: &mut dyn Iterator<Item = u32>| {
            let all = [history.first_version]
                .into_iter()
                .chain(versions)
                .map(|it| history.versions[it as usize].clone());
            Epoch::new(self.design, history, &Vec::from_iter(all)).map(Rc::new)
        };
        let firsts = history
            .first_lines
            .iter()
            .flatten()
            .filter_map(|it| Some(it.fact.build?.version));
        let Some(epoch) =
            epoch_of(&mut versions.into_iter()).or_else(|| epoch_of(&mut firsts.clone()))
        else {
            return Ok(None);
        };
        let mut order = Order {
            first: 0,
            ahead: 0,
            disorder: 0,
            next: history.first_lines,
            runs: Vec::new(),
        };
        order.runs = Vec::from_iter(
            self.moment(&epoch, &order)
                .hurry(Candidate::new(epoch.protocol.initial_state())),
        );
        Ok(Some(Level {
            count: 0,
            epoch,
            orders: vec![order],
            is_whole: true,
        }))
    }

    fn moment<'a>(&'a self, epoch: &'a Rc<Epoch>, order: &'a Order) -> Moment<'a> {
        Moment {
            epoch,
            properties: &self.properties,
            next: &order.next,
            index: order.first,
        }
    }

    /// Each line that may come next, after its index. `None` stands for more than are looked at.
    fn eligible(&mut self, order: &Order) -> Result<Vec<Option<(usize, Line)>>, InputError> {
        let (error, lines) = (self.history.clock_error, &mut self.history.lines);
        let (mut eligible, mut earliest, mut waiting) = (Vec::new(), None, 0_u16);
        for index in (order.first..lines.len()).filter(|&it| !order.has_taken(it)) {
            let (line, is_first) = (lines.get(index)?, index == order.first);
            // No line is more than the error ahead of a later one, so twice that ends the search.
            let lead = line
                .time
                .zip(earliest)
                .map(|(time, earliest): (i64, i64)| time - earliest);
            if !is_first && lead.is_none_or(|it| it >= 2 * error) {
                break;
            }
            if index - order.first >= u128::BITS as usize {
                eligible.push(None);
                break;
            }
            let slot = line.slot.map_or(0, |it| 1 << it);
            // When every member logs a move or a pin, it is enough to take the copies in one order.
            let has_twin = || {
                eligible
                    .iter()
                    .flatten()
                    .any(|it: &(_, Line)| line.is_copy_of(&it.1))
            };
            if is_first || (lead < Some(error) && waiting & slot == 0 && !has_twin()) {
                eligible.push(Some((index, line)));
            }
            (waiting, earliest) = (waiting | slot, earliest.into_iter().chain(line.time).min());
        }
        Ok(eligible)
    }

    /// The next level, or `None` if it needs more releases at once than a spec can have.
    fn advance(
        &mut self,
        level: &mut Rc<Level>,
        effort: Effort,
    ) -> Result<Option<Level>, InputError> {
        let (mut moves, mut is_whole) = (Vec::new(), level.is_whole);
        for (place, order) in level.orders.iter().enumerate() {
            for it in self.eligible(order)? {
                is_whole &= it.is_some();
                moves.extend(it.map(|(index, line)| (order.disorder + index, place, index, line)));
            }
        }
        moves.sort_by_key(|it| it.0);
        if !self.make_room(level, moves.iter().map(|it| &it.3)) {
            return Ok(None);
        }

        let (mut orders, mut places) =
            (Vec::<Order>::new(), HashMap::<_, _, FixedState>::default());
        let (mut sound, mut runs) = (0, 0);
        for (_, place, index, line) in moves {
            let (before, after) = (
                &level.orders[place],
                level.orders[place].after(index, &line),
            );
            let known = places.get(&(after.first, after.ahead)).copied();
            if runs > effort.runs.saturating_mul(4) || (known.is_none() && sound >= effort.orders) {
                is_whole = false;
                continue;
            }
            let ways = self.closure(&level.epoch, before, &line, effort.runs);
            is_whole &= ways.len() <= effort.runs;
            self.visited += ways.len();
            let (now, then) = (
                self.moment(&level.epoch, before),
                self.moment(&level.epoch, &after),
            );
            let found = Vec::from_iter(
                ways.iter()
                    .flat_map(|it| now.readings(it, &line))
                    .filter_map(|it| then.hurry(it)),
            );
            if found.is_empty() {
                continue;
            }
            let place = known.unwrap_or_else(|| {
                places.insert((after.first, after.ahead), orders.len());
                orders.push(after);
                orders.len() - 1
            });
            let order = &mut orders[place];
            let (was_sound, had) = (order.sound_runs().next().is_some(), order.runs.len());
            order.runs.extend(found);
            order
                .runs
                .sort_by_key(|it| (it.fault.is_some(), it.inferred));
            let mut seen = HashSet::<_, FixedState>::default();
            order.runs.retain(|it| seen.insert(it.key()));
            sound += usize::from(!was_sound && order.sound_runs().next().is_some());
            runs += order.runs.len() - had;
        }
        if runs > effort.runs {
            is_whole = false;
            orders.sort_by_key(|it| it.sound_runs().next().is_none());
            orders.truncate(effort.orders);
            let share = effort.runs.div_ceil(orders.len());
            orders.iter_mut().for_each(|it| it.thin(share));
        }
        let count = level.count + 1;
        if count.is_multiple_of(LINES_BETWEEN_SHORTENINGS) {
            orders
                .iter_mut()
                .flat_map(|it| &mut it.runs)
                .for_each(|it| it.trail.shorten());
        }
        Ok(Some(Level {
            count,
            epoch: level.epoch.clone(),
            orders,
            is_whole,
        }))
    }

    /// The runs of `order`, and all that hidden steps make of them. Soon after `most` it takes
    /// only the steps of the line's subject, which may need several to get to the line.
    fn closure(
        &self,
        epoch: &Rc<Epoch>,
        order: &Order,
        line: &Line,
        most: usize,
    ) -> Vec<Candidate> {
        let (moment, mut all) = (self.moment(epoch, order), order.runs.clone());
        let mut seen = HashSet::<_, FixedState>::from_iter(all.iter().map(Candidate::key));
        let mut done = 0;
        while done < all.len() {
            let has_room = all.len() <= most.saturating_mul(4).min(most + 10_000);
            let scope = if has_room { Scope::All } else { Scope::Subject };
            moment.for_each_inference(&all[done].clone(), line, scope, |it| {
                all.extend(
                    it.and_then(|it| moment.hurry(it))
                        .filter(|it| seen.insert(it.key())),
                );
            });
            done += 1;
        }
        all
    }

    /// Moves `level` to an epoch that has the releases of these lines too, and says whether there is one.
    fn make_room<'a>(&self, level: &mut Rc<Level>, lines: impl Iterator<Item = &'a Line>) -> bool {
        let lines = Vec::from_iter(lines);
        let awaited = level
            .orders
            .iter()
            .flat_map(|it| it.next)
            .chain(lines.iter().map(|it| it.next));
        // A newcomer may be far off, and does nothing until its own line.
        let awaited = awaited
            .flatten()
            .map(|it| it.fact)
            .filter(|it| !it.is_newcomer);
        let needed = Vec::from_iter(
            lines
                .iter()
                .map(|it| it.fact)
                .chain(awaited)
                .filter_map(|it| it.build),
        );
        if needed.iter().all(|&it| level.epoch.binary(it).is_some()) {
            return true;
        }
        let (earlier, mut live) = (level.epoch.clone(), BTreeSet::new());
        level
            .orders
            .iter()
            .flat_map(|it| &it.runs)
            .for_each(|it| earlier.releases_in(it.state, &mut live));
        let live = live.into_iter().map(|it| earlier.protocol.version(it));
        let releases = live.chain(
            needed
                .iter()
                .map(|it| &self.history.versions[it.version as usize]),
        );
        let Some(later) = Epoch::new(
            self.design,
            self.history,
            &Vec::from_iter(releases.cloned()),
        ) else {
            return false;
        };
        let level = Rc::make_mut(level);
        level
            .orders
            .iter_mut()
            .flat_map(|it| &mut it.runs)
            .for_each(|it| earlier.carry(&mut it.state, &later));
        level.epoch = Rc::new(later);
        true
    }

    /// `level` is the last with a sound run. `next` is a later one, unless it has every line.
    fn conclude(
        &mut self,
        (first_epoch, level): (&Rc<Epoch>, &Level),
        next: Option<&Level>,
        audit: &mut Audit,
    ) -> Result<(), InputError> {
        let order = level.furthest().expect("a level has a sound run");
        let (names, mut trail) = (
            self.history.names_at(order.first)?,
            order.runs[0].trail.clone(),
        );
        if let Some(next) = next {
            let line = self.history.lines.get(order.first)?;
            let explaining = next.orders.iter().filter(|it| it.has_taken(order.first));
            audit.finding = match explaining
                .flat_map(|it| &it.runs)
                .find_map(|it| Some((it, it.fault.as_ref()?)))
            {
                Some((run, fault)) => {
                    trail = if fault.last_line() == Some(line.number) {
                        fault.clone()
                    } else {
                        run.trail.clone()
                    };
                    let told = fault.story(&names).1.pop().expect("a step broke it");
                    Finding::Violated {
                        line: line.number,
                        protocol: Box::new(told.protocol),
                        event: Box::new(told.event),
                    }
                }
                None => {
                    let binary = line.fact.build.and_then(|it| level.epoch.binary(it));
                    let target = binary
                        .filter(|_| line.fact.kind == Kind::ClusterVersion)
                        .map(|it| it.release);
                    // Whoever is blamed for holding the version back must be so in every run.
                    let laggards = |it: &&Candidate| {
                        it.state
                            .retained()
                            .filter(|it| Some(it.1.release) < target)
                            .count()
                    };
                    let ways = self.closure(&level.epoch, order, &line, Effort::MODERATE.runs);
                    let nearest = ways
                        .iter()
                        .filter(|it| it.fault.is_none())
                        .min_by_key(laggards)
                        .unwrap_or(&order.runs[0]);
                    trail = nearest.trail.clone();
                    Finding::Unexplained(Box::new(Impasse {
                        line: line.number,
                        kind: line.fact.kind,
                        member: line
                            .slot
                            .and_then(|it| nearest.state.members().nth(it.into())),
                        binary,
                        protocol: level.epoch.named(&names),
                        state: nearest.state,
                    }))
                }
            };
        }
        (audit.story, audit.trace) = (trail.story(&names), trail.run(first_epoch, &names));
        Ok(())
    }
}
