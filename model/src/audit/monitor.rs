//! Judges the lines by themselves, for a history of any size, where the design could not be searched.
//!
//! It reports only what holds however the hidden steps went, and for longer than the clocks' error.

use std::collections::BTreeMap;

use super::Seen;
use super::history::History;
use super::line::{Build, Kind, Line};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::base::text::list;
use crate::base::version::Series;
use crate::spec::{Spec, Window};

#[derive(Clone, Default)]
struct Standing {
    belongs: bool,
    /// What its record may be: the binary that last served, or any that has started since.
    records: Vec<Build>,
    /// What it surely serves as.
    running: Option<Build>,
}

/// What something may have been set to last, where clocks leave the order of its changes open.
struct Latest<T>(Vec<(T, Option<i64>)>);

impl<T: Copy + PartialEq> Latest<T> {
    fn new(value: T) -> Self {
        Self(vec![(value, None)])
    }

    fn set(&mut self, value: T, time: Option<i64>, error: i64) {
        let may_be_later =
            |own: Option<i64>| own.zip(time).is_some_and(|(own, time)| time - own < error);
        self.0.retain(|it| it.0 != value && may_be_later(it.1));
        self.0.push((value, time));
    }

    fn values(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|it| it.0)
    }

    /// The value and the time of the change that was read last.
    fn last(&self) -> (T, Option<i64>) {
        *self.0.last().expect("it always has a value")
    }
}

struct Monitor<'a> {
    design: &'a Spec,
    history: &'a History,
    members: Vec<Standing>,
    /// How many members are surely recorded at each series.
    series: BTreeMap<Series, usize>,
    version: Latest<u32>,
    pin: Latest<Option<Build>>,
    /// When a pin or a flag last went.
    last_asked: Option<i64>,
    /// By property and member, what has been so since some time.
    suspicions: BTreeMap<(Property, Option<u32>), (Seen, Option<i64>)>,
}

pub(super) fn first_violation(
    design: &Spec,
    history: &mut History,
    properties: &[Property],
) -> Result<Option<Seen>, InputError> {
    let mut lines = std::mem::replace(&mut history.lines, super::spool::Spool::new());
    let mut is_replaced = vec![false; history.names.len()];
    lines.revise(true, |_, line| {
        if let Some(member) = line.member.filter(|_| line.fact.kind != Kind::Expelled) {
            let has_binary = line.fact.kind.has_binary();
            line.is_replaced = std::mem::replace(&mut is_replaced[member as usize], has_binary);
        }
    })?;
    let mut monitor = Monitor {
        design,
        history,
        members: vec![Standing::default(); history.names.len()],
        series: BTreeMap::new(),
        version: Latest::new(history.first_version),
        pin: Latest::new(None),
        last_asked: None,
        suspicions: BTreeMap::new(),
    };
    for (member, &build) in (0..).zip(&history.founders) {
        monitor.change(member, |it| {
            *it = Standing {
                belongs: true,
                records: vec![build],
                running: (!is_replaced[member as usize]).then_some(build),
            }
        });
    }
    for index in 0..=lines.len() {
        let line = (index < lines.len())
            .then(|| lines.get(index))
            .transpose()?;
        monitor
            .suspicions
            .retain(|key, _| properties.contains(&key.0));
        let lasting = monitor
            .suspicions
            .values()
            .filter(|it| !monitor.are_close(it.1, line.and_then(|it| it.time)));
        if let Some((seen, _)) = lasting.min_by_key(|it| it.0.line) {
            return Ok(Some(seen.clone()));
        }
        line.inspect(|it| monitor.take(it));
    }
    Ok(None)
}

impl Monitor<'_> {
    fn are_close(&self, one: Option<i64>, other: Option<i64>) -> bool {
        // Lines are in order only to within the error, so those still to come may be that much earlier.
        one.zip(other)
            .is_some_and(|(one, other)| (one - other).abs() < 2 * self.history.clock_error)
    }

    fn is_close_to_last_move(&self, line: &Line) -> bool {
        self.are_close(self.version.last().1, line.time)
    }

    fn series_of(&self, version: u32) -> Series {
        self.history.versions[version as usize].series()
    }

    fn words(&self, build: Build) -> String {
        format!(
            "{}{}",
            if build.flagged { "flagged " } else { "" },
            self.history.versions[build.version as usize]
        )
    }

    fn fits(&self, build: Build) -> bool {
        let own = self.series_of(build.version);
        let holds = |cluster| {
            self.design.reaches(cluster, own)
                || (build.flagged && self.design.follows(cluster, own))
        };
        self.version.values().any(|it| holds(self.series_of(it)))
    }

    fn change(&mut self, member: u32, change: impl FnOnce(&mut Standing)) {
        let sure_series = |own: &Self| {
            let Standing {
                belongs, records, ..
            } = &own.members[member as usize];
            let first = own.series_of(records.first()?.version);
            (*belongs && records.iter().all(|it| own.series_of(it.version) == first))
                .then_some(first)
        };
        if let Some(series) = sure_series(self) {
            self.series.entry(series).and_modify(|it| *it -= 1);
            self.series.retain(|_, it| *it > 0);
        }
        change(&mut self.members[member as usize]);
        if let Some(series) = sure_series(self) {
            *self.series.entry(series).or_default() += 1;
        }
    }

    fn suspect(
        &mut self,
        property: Property,
        member: Option<u32>,
        line: &Line,
        how: Option<String>,
    ) {
        match how {
            Some(how) => {
                _ = self.suspicions.entry((property, member)).or_insert((
                    Seen {
                        line: line.number,
                        property,
                        how,
                    },
                    line.time,
                ))
            }
            None => _ = self.suspicions.remove(&(property, member)),
        }
    }

    fn take(&mut self, line: &Line) {
        let (kind, build) = (line.fact.kind, line.fact.build);
        let had_flag = line.member.is_some_and(|it| {
            self.members[it as usize]
                .records
                .iter()
                .any(|it| it.flagged)
        });
        if had_flag || matches!(kind, Kind::Pin | Kind::Unpin) || build.is_some_and(|it| it.flagged)
        {
            self.last_asked = line.time;
            self.suspect(Property::NoUnaskedDowngrade, None, line, None);
        }
        match (kind, line.member, build) {
            (Kind::Started | Kind::Serving, Some(member), Some(build)) => {
                let is_final = kind == Kind::Serving && self.design.fence_incarnations;
                self.change(member, |it| {
                    it.records.retain(|&it| !is_final && it != build);
                    it.records.push(build);
                    it.belongs |= kind == Kind::Serving;
                    it.running = (kind == Kind::Serving && !line.is_replaced).then_some(build);
                });
                if kind == Kind::Serving && !self.fits(build) && !self.is_close_to_last_move(line) {
                    let how = self.outside(member, "serves", build);
                    // Under no member, since a stop does not undo it.
                    self.suspect(Property::InsideWindow, None, line, Some(how));
                }
            }
            (Kind::Stopped, Some(member), _) => self.change(member, |it| it.running = None),
            (Kind::Expelled, Some(member), _) => {
                self.change(member, |it| *it = Standing::default())
            }
            (Kind::Pin | Kind::Unpin, ..) => {
                self.pin.set(build, line.time, self.history.clock_error)
            }
            (Kind::ClusterVersion, _, Some(build)) if self.version.values().ne([build.version]) => {
                self.move_to(build.version, line)
            }
            _ => return,
        }
        line.member.inspect(|&it| self.judge_member(it, line));
        let series = Vec::from_iter(self.series.keys().copied());
        let is_bounded = (series.len() <= 2 || self.design.window != Window::Series(1))
            && series.iter().all(|&low| {
                series
                    .iter()
                    .all(|&it| it < low || self.design.reaches(low, it))
            });
        let how = || {
            format!(
                "The members are on {}, which are too far apart.",
                list(series.iter().map(|&it| self.design.series_name(it)))
            )
        };
        self.suspect(Property::BoundedSkew, None, line, (!is_bounded).then(how));
    }

    fn move_to(&mut self, version: u32, line: &Line) {
        let (series, is_in_doubt) = (self.series_of(version), self.is_close_to_last_move(line));
        let flags = self
            .members
            .iter()
            .flat_map(|it| &it.records)
            .filter(|it| it.flagged)
            .copied();
        let is_asked = self.design.operator_bumps()
            || self.are_close(self.last_asked, line.time)
            || flags
                .chain(self.pin.values().flatten())
                .any(|it| self.series_of(it.version) <= series);
        let falls = !is_in_doubt && self.version.values().all(|it| self.series_of(it) > series);
        let how = format!(
            "The cluster falls to {}, and no pin or flag asks for that.",
            self.design.series_name(series)
        );
        self.suspicions
            .retain(|key, _| key.0 != Property::InsideWindow);
        self.suspect(
            Property::NoUnaskedDowngrade,
            None,
            line,
            (falls && !is_asked).then_some(how),
        );
        self.version
            .set(version, line.time, self.history.clock_error);
        (0..self.members.len() as u32).for_each(|it| self.judge_member(it, line));
    }

    fn judge_member(&mut self, member: u32, line: &Line) {
        let Standing {
            belongs,
            records,
            running,
        } = &self.members[member as usize];
        let outsider = running.filter(|&it| !self.fits(it));
        let stranded = records
            .last()
            .filter(|_| *belongs && !records.iter().any(|&it| self.fits(it)));
        let how = stranded.map(|&it| self.outside(member, "is recorded at", it));
        self.suspect(Property::NobodyStranded, Some(member), line, how);
        let how = outsider.map(|it| self.outside(member, "runs", it));
        self.suspect(Property::InsideWindow, Some(member), line, how);
    }

    fn outside(&self, member: u32, verb: &str, build: Build) -> String {
        let (name, version) = (&self.history.names[member as usize], self.version.last().0);
        let version = &self.history.versions[version as usize];
        format!(
            "{name} {verb} {}, which is outside the window of cluster version {version}.",
            self.words(build)
        )
    }
}
