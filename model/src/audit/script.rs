//! A history as the sweep reads it: when each line may happen, and what each member must do in turn.
//!
//! A **stage** is a line's place in order of time. The line may happen from the stage at which it
//! opens, and must have happened by the end of its own.

use std::collections::{BTreeSet, HashMap};

use crate::base::version::Series;
use crate::history::{Build, Kind, Line, Part};

pub(super) type Stage = u32;

/// How many later events may be first reported before one that a member logs late.
const MOST_EVENTS_BEHIND: usize = 16;

/// One thing that a member's process does. A stop or a start that no line shows has no stage.
#[derive(Clone, Copy)]
pub(super) struct Cue {
    pub(super) kind: Kind,
    pub(super) build: Option<Build>,
    pub(super) stage: Option<Stage>,
}

/// What one member does. Its expels are timed by other clocks, so they are in an order of their own.
#[derive(Clone, Default)]
pub(super) struct Conduct {
    pub(super) cues: Vec<Cue>,
    pub(super) expels: Vec<Stage>,
    pub(super) last_stage: Stage,
}

impl Conduct {
    fn add(&mut self, line: &Line, stage: Stage, is_founder: bool) {
        let (kind, build) = (line.kind, line.build);
        let last = self.cues.last().map(|it| (it.kind, it.build));
        let is_answer = matches!(kind, Kind::Serving | Kind::Refused);
        let implied = |kind, build| Cue {
            kind,
            build,
            stage: None,
        };
        if kind != Kind::Stopped && !(is_answer && last == Some((Kind::Started, build))) {
            if last.map_or(is_founder, |it| {
                matches!(it.0, Kind::Started | Kind::Serving)
            }) {
                self.cues.push(implied(Kind::Stopped, None));
            }
            self.cues
                .extend(is_answer.then(|| implied(Kind::Started, build)));
        }
        let stage = Some(stage);
        self.cues.push(Cue { kind, build, stage });
    }

    /// The `serving` or `refused` of the start at `cue`, if it has one.
    pub(super) fn answer(&self, cue: usize) -> Option<Cue> {
        let next = self.cues.get(cue + 1).copied();
        next.filter(|it| matches!(it.kind, Kind::Serving | Kind::Refused))
    }

    /// The binaries of the processes from `cue` on, up to the first whose line is not open yet.
    pub(super) fn builds(&self, cue: usize, is_open: impl Fn(Stage) -> bool) -> Vec<Build> {
        let cues = &self.cues[cue..];
        let open = cues.iter().take_while(|it| it.stage.is_none_or(&is_open));
        let count = open.count() + 1;
        cues.iter().take(count).filter_map(|it| it.build).collect()
    }
}

pub(super) struct Script<'a> {
    pub(super) part: &'a Part,
    /// By stage.
    pub(super) lines: Vec<Line>,
    /// For each line, the stage at which it opens by its own time.
    pub(super) opens_by_time: Vec<Stage>,
    pub(super) opens: Vec<Stage>,
    /// For a line about a member, its place among that member's cues or expels.
    pub(super) places: Vec<u32>,
    /// For each line, the one that its member had seen before it.
    pub(super) afters: Vec<Option<Stage>>,
    pub(super) members: Vec<Conduct>,
    pub(super) first_unpin: Option<Stage>,
    /// For each of the history's versions, the last line that moves the cluster to it.
    pub(super) last_moves: Vec<Option<Stage>>,
    pub(super) flagged: BTreeSet<Series>,
    pub(super) has_expels: bool,
    pub(super) has_pins: bool,
}

impl<'a> Script<'a> {
    pub(super) fn new(part: &'a Part) -> Self {
        let mut by_time = Vec::from_iter(0..part.lines.len());
        for timed in by_time.split_mut(|&it| part.lines[it].time.is_none()) {
            timed.sort_by_key(|&it| part.lines[it].time);
        }
        let lines = Vec::from_iter(by_time.iter().map(|&it| part.lines[it]));
        let (mut stages, mut opens) = (vec![0; lines.len()], Vec::new());
        let mut earliest = 0;
        for (stage, line) in lines.iter().enumerate() {
            let is_close = |it: &Line| {
                (line.time.zip(it.time)).is_some_and(|(own, other)| own - other < part.clock_error)
            };
            // A line with no time has no other on both sides of it.
            earliest = if line.time.is_none() { stage } else { earliest };
            while earliest < stage && !is_close(&lines[earliest]) {
                earliest += 1;
            }
            stages[by_time[stage]] = stage as Stage;
            opens.push(earliest as Stage);
        }
        let mut members = vec![Conduct::default(); part.names.len()];
        let mut places = vec![0; lines.len()];
        for (line, &stage) in part.lines.iter().zip(&stages) {
            if let Some(member) = line.member.filter(|_| line.kind.is_of_process()) {
                let own = &mut members[member as usize];
                own.add(line, stage, (member as usize) < part.founders);
                places[stage as usize] = own.cues.len() as u32 - 1;
            }
        }
        let (mut last_moves, mut shared) = (vec![None; part.versions.len()], HashMap::new());
        for (stage, line) in (0..).zip(&lines) {
            let Some(member) = line.member else {
                shared.insert(line.number, stage);
                if let (Kind::ClusterVersion, Some(build)) = line.gist() {
                    last_moves[build.version as usize] = Some(stage);
                }
                continue;
            };
            let own = &mut members[member as usize];
            own.last_stage = stage;
            if line.kind == Kind::Expelled {
                places[stage as usize] = own.expels.len() as u32;
                own.expels.push(stage);
            }
        }
        let first = |kind| lines.iter().position(|it| it.kind == kind);
        let flagged = (lines.iter().filter_map(|it| it.build)).filter(|it| it.flagged);
        Self {
            afters: Vec::from_iter(lines.iter().map(|it| shared.get(&it.after?).copied())),
            first_unpin: first(Kind::Unpin).map(|it| it as Stage),
            flagged: flagged.map(|it| part.version(it).series()).collect(),
            has_expels: first(Kind::Expelled).is_some(),
            has_pins: first(Kind::Pin).or(first(Kind::Unpin)).is_some(),
            opens_by_time: opens.clone(),
            part,
            lines,
            opens,
            places,
            members,
            last_moves,
        }
    }

    /// Lets what a member has seen be long past, and says whether any line is of that kind.
    pub(super) fn open_early(&mut self) -> bool {
        let seen = (0..self.lines.len()).filter(|&it| self.lines[it].by.is_some());
        let seen = Vec::from_iter(seen);
        for (place, &stage) in seen.iter().enumerate() {
            let earliest = place
                .checked_sub(MOST_EVENTS_BEHIND)
                .map_or(0, |it| seen[it]);
            // The lines that stand for `begin` come before everything.
            let after_begin = self
                .lines
                .partition_point(|it| it.number == self.part.begin);
            self.opens[stage] = self.opens[stage].min(earliest.max(after_begin) as Stage);
        }
        !seen.is_empty()
    }

    pub(super) fn line(&self, stage: Stage) -> &Line {
        &self.lines[stage as usize]
    }
}
