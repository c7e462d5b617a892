//! Reads a whole history, and notes beside each line what the search must know of the others.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Obstacle;
use super::line::{Build, Fact, Fields, Kind, Line, Next};
use super::spool::Spool;
use super::times::put_in_order_of_time;
use crate::base::budget::Budget;
use crate::base::error::InputError;
use crate::base::text::quoted;
use crate::base::version::{Series, Version};
use crate::spec::{DiskUpgrade, Granularity, MAX_SLOTS, Spec};

const MAX_LINE_MIB: u64 = 1;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What all of one member's lines come to.
#[derive(Clone, Default)]
struct Career {
    lines: usize,
    has_served: bool,
    /// Whether its last start has no answer, and so may have been recorded.
    is_starting: bool,
}

impl Career {
    fn add(&mut self, kind: Kind) {
        self.lines += 1;
        match kind {
            Kind::Started => self.is_starting = true,
            Kind::Refused => self.is_starting = false,
            Kind::Serving | Kind::Expelled => {
                (self.has_served, self.is_starting) = (kind == Kind::Serving, false)
            }
            _ => {}
        }
    }
}

pub(super) struct History {
    /// After `begin`. A founder that is not on the first cluster version has a `serving` line too.
    pub(super) lines: Spool,
    pub(super) events: usize,
    pub(super) names: Vec<String>,
    pub(super) versions: Vec<Version>,
    /// They are the first of the names.
    pub(super) founders: Vec<Build>,
    pub(super) first_version: u32,
    pub(super) flagged: BTreeSet<Series>,
    pub(super) has_expels: bool,
    pub(super) has_pins: bool,
    /// In microseconds.
    pub(super) clock_error: i64,
    /// Why the lines are not all here, or have no slots.
    pub(super) obstacle: Option<Obstacle>,
    /// Each slot's first member.
    pub(super) tenants: Vec<u32>,
    pub(super) first_lines: [Option<Next>; MAX_SLOTS],
    /// The index of the last line that moves the cluster to each version.
    pub(super) last_moves: BTreeMap<Version, usize>,
    name_places: HashMap<String, u32>,
    version_places: BTreeMap<Version, u32>,
    /// The lowest binary of each series.
    stand_ins: BTreeMap<Series, Version>,
}

impl History {
    pub(super) fn read(
        design: &Spec,
        source: impl Read,
        clock_error: Duration,
        budget: &Budget,
    ) -> Result<Self, InputError> {
        let mut history = Self {
            lines: Spool::new(),
            events: 0,
            names: Vec::new(),
            versions: Vec::new(),
            founders: Vec::new(),
            first_version: 0,
            flagged: BTreeSet::new(),
            has_expels: false,
            has_pins: false,
            clock_error: clock_error.as_micros().min(i64::MAX as u128 / 4) as i64,
            obstacle: None,
            tenants: Vec::new(),
            first_lines: [None; MAX_SLOTS],
            last_moves: BTreeMap::new(),
            name_places: HashMap::new(),
            version_places: BTreeMap::new(),
            stand_ins: BTreeMap::new(),
        };
        let text = DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .utf8_passthru(true)
            .build(source);
        let (mut source, mut bytes) = (BufReader::new(text), Vec::new());
        for line in 1.. {
            bytes.clear();
            let read = source
                .by_ref()
                .take((MAX_LINE_MIB << 20) + 1)
                .read_until(b'\n', &mut bytes);
            let at_line = |it: InputError| it.at_line(line as usize);
            match read.map_err(|it| {
                InputError::new(
                    format!("cannot read the history: {it}"),
                    "give the path of a readable file",
                )
            })? {
                0 => break,
                _ => history.add(design, line, &bytes).map_err(at_line)?,
            }
            if let Some(limit) = (line % 1024 == 0).then(|| budget.spent()).flatten() {
                history.obstacle = Some(Obstacle::Limit { line, limit });
                // What is unread might have put any of these in another order.
                history.lines = Spool::new();
                return Ok(history);
            }
        }
        if history.events < 2 {
            let message = if history.events == 0 {
                "the history is empty"
            } else {
                "the history has no event after `begin`"
            };
            return Err(InputError::new(
                message,
                "there is nothing to audit: check what wrote it",
            ));
        }
        put_in_order_of_time(&mut history.lines, history.clock_error)?;
        history.give_slots(design)?;
        history.look_ahead()?;
        Ok(history)
    }

    fn add(&mut self, design: &Spec, number: u32, bytes: &[u8]) -> Result<(), InputError> {
        if bytes.len() as u64 > MAX_LINE_MIB << 20 {
            let message = format!("it is longer than the limit of {MAX_LINE_MIB} MiB");
            return Err(InputError::new(message, "write one event on each line"));
        }
        // Of logs that were joined, each may have begun with one.
        let bytes = bytes
            .strip_prefix(BYTE_ORDER_MARK)
            .unwrap_or(bytes)
            .trim_ascii();
        if bytes.is_empty() {
            return Ok(());
        }
        let fields = Fields::parse(bytes)?;
        let (kind, time) = (fields.kind()?, fields.time()?);
        self.events += 1;
        self.has_expels |= kind == Kind::Expelled;
        self.has_pins |= matches!(kind, Kind::Pin | Kind::Unpin);
        if (kind == Kind::Begin) != (self.events == 1) {
            let message = if self.events == 1 {
                format!("the first event is `{kind}`")
            } else {
                "this is a second `begin`".to_owned()
            };
            let help = r#"a history has one `begin`, on its first line: {"event": "begin", "version": "24.7.1", "members": {"db-1": "24.7.1"}}"#;
            return Err(InputError::new(message, help));
        }
        let member = kind
            .has_member()
            .then(|| fields.member())
            .transpose()?
            .map(|it| self.member(it));
        let binary = kind
            .has_version()
            .then(|| fields.binary(design))
            .transpose()?;
        match binary {
            Some((version, _)) if kind == Kind::Begin => {
                self.begin(design, number, version, &fields)
            }
            _ => {
                let build = binary.map(|it| self.build(it, kind.has_binary()));
                self.push(number, kind, member, build, time)
            }
        }
    }

    fn begin(
        &mut self,
        design: &Spec,
        number: u32,
        version: Version,
        fields: &Fields,
    ) -> Result<(), InputError> {
        for (name, binary) in fields.founders(design)? {
            if self.member(&name) as usize != self.founders.len() {
                return Err(InputError::new(
                    format!("{} is named twice", quoted(&name)),
                    "keep one of them",
                ));
            }
            let is_downgraded = binary.1 && binary.0.series() < version.series();
            if is_downgraded && design.disk_upgrade != DiskUpgrade::Never {
                return Err(InputError::new(
                    format!(
                        "{} begins below the cluster version, and no line says how its disk came to allow that",
                        quoted(&name)
                    ),
                    "begin the history before that member started",
                ));
            }
            let build = self.build(binary, true);
            self.founders.push(build);
        }
        let first = self.build((self.moved_to(design, &version), false), false);
        self.first_version = first.version;
        for (member, build) in (0..).zip(self.founders.clone()).filter(|it| it.1 != first) {
            self.push(number, Kind::Serving, Some(member), Some(build), None)?;
        }
        Ok(())
    }

    /// A design that drops patches logs only a series, where the model keeps some binary's version.
    pub(super) fn moved_to(&self, design: &Spec, version: &Version) -> Version {
        let stand_in = self.stand_ins.get(&version.series());
        stand_in
            .filter(|_| design.granularity == Granularity::Series)
            .unwrap_or(version)
            .clone()
    }

    pub(super) fn place_of(&self, version: &Version) -> Option<u32> {
        self.version_places.get(version).copied()
    }

    fn member(&mut self, name: &str) -> u32 {
        self.name_places.get(name).copied().unwrap_or_else(|| {
            self.name_places
                .insert(name.to_owned(), self.names.len() as u32);
            self.names.push(name.to_owned());
            self.names.len() as u32 - 1
        })
    }

    fn build(&mut self, (version, flagged): (Version, bool), is_binary: bool) -> Build {
        self.flagged.extend(flagged.then(|| version.series()));
        if is_binary
            && self
                .stand_ins
                .get(&version.series())
                .is_none_or(|it| *it > version)
        {
            self.stand_ins.insert(version.series(), version.clone());
        }
        let version = *self
            .version_places
            .entry(version)
            .or_insert_with_key(|version| {
                self.versions.push(version.clone());
                self.versions.len() as u32 - 1
            });
        Build { version, flagged }
    }

    fn push(
        &mut self,
        number: u32,
        kind: Kind,
        member: Option<u32>,
        build: Option<Build>,
        time: Option<i64>,
    ) -> Result<(), InputError> {
        let fact = Fact {
            kind,
            build,
            is_newcomer: false,
        };
        self.lines.push(Line {
            number,
            fact,
            time,
            member,
            slot: None,
            may_repeat: false,
            is_replaced: false,
            next: None,
        })
    }

    fn careers(&mut self) -> Result<Vec<Career>, InputError> {
        let mut careers = vec![Career::default(); self.names.len()];
        for founder in &mut careers[..self.founders.len()] {
            founder.has_served = true;
        }
        for index in 0..self.lines.len() {
            let line = self.lines.get(index)?;
            if let Some(member) = line.member {
                careers[member as usize].add(line.fact.kind);
            }
        }
        Ok(careers)
    }

    /// A member has a slot from its first line to its last, and for good if it may still belong then.
    fn give_slots(&mut self, design: &Spec) -> Result<(), InputError> {
        let as_moved_to = self
            .versions
            .iter()
            .map(|it| self.version_places[&self.moved_to(design, it)]);
        let as_moved_to = Vec::from_iter(as_moved_to);
        self.tenants = (0..self.founders.len() as u32).collect();
        if self.tenants.len() > MAX_SLOTS {
            self.obstacle = Some(Obstacle::TooManyMembers { line: 1 });
            return Ok(());
        }
        let mut careers = self.careers()?;
        let mut slots: HashMap<u32, u8> = self.tenants.iter().map(|&it| (it, it as u8)).collect();
        let (mut free, mut has_unpinned) = (VecDeque::new(), false);
        let (mut had_process, mut is_expelled) = ([true; MAX_SLOTS], [false; MAX_SLOTS]);
        self.lines.revise(false, |index, line| {
            let Some(member) = line.member else {
                line.fact
                    .build
                    .iter_mut()
                    .for_each(|it| it.version = as_moved_to[it.version as usize]);
                match (line.fact.kind, line.fact.build) {
                    (Kind::ClusterVersion, Some(it)) => {
                        _ = self
                            .last_moves
                            .insert(self.versions[it.version as usize].clone(), index)
                    }
                    // Even after a pin, since the clocks may have put that between two copies.
                    (Kind::Unpin, _) => {
                        line.may_repeat = std::mem::replace(&mut has_unpinned, true)
                    }
                    _ => {}
                }
                return;
            };
            let slot = slots.get(&member).copied().or_else(|| {
                line.fact.is_newcomer = self.tenants.len() == MAX_SLOTS;
                self.tenants
                    .extend((!line.fact.is_newcomer).then_some(member));
                let slot = if line.fact.is_newcomer {
                    free.pop_front()?
                } else {
                    self.tenants.len() as u8 - 1
                };
                (had_process[slot as usize], is_expelled[slot as usize]) = (false, false);
                slots.insert(member, slot);
                Some(slot)
            });
            let Some(slot) = slot else {
                self.obstacle
                    .get_or_insert(Obstacle::TooManyMembers { line: line.number });
                return;
            };
            let (had_process, is_expelled) = (
                &mut had_process[slot as usize],
                &mut is_expelled[slot as usize],
            );
            line.slot = Some(slot);
            line.may_repeat = match line.fact.kind {
                Kind::Expelled => std::mem::replace(is_expelled, true),
                kind => std::mem::replace(had_process, *had_process || kind != Kind::Stopped),
            };
            let career = &mut careers[member as usize];
            career.lines -= 1;
            if career.lines == 0
                && !career.has_served
                && !career.is_starting
                && !design.reads().has(crate::spec::Reading::ExpelledRecords)
            {
                slots.remove(&member);
                free.push_back(slot);
            }
        })
    }

    fn look_ahead(&mut self) -> Result<(), InputError> {
        self.lines.revise(true, |_, line| {
            if let Some(slot) = line.slot {
                let next = &mut self.first_lines[slot as usize];
                line.next = *next;
                *next = match line.fact.kind {
                    Kind::Expelled => next.map(|it| Next {
                        is_after_expel: true,
                        ..it
                    }),
                    _ => Some(Next {
                        fact: line.fact,
                        is_after_expel: false,
                    }),
                };
            }
        })
    }

    /// Who has each slot once the line at `index` is reached.
    pub(super) fn names_at(&mut self, index: usize) -> Result<Vec<String>, InputError> {
        let mut tenants = self.tenants.clone();
        for index in 0..self.lines.len().min(index + 1) {
            let line = self.lines.get(index)?;
            if let Some((slot, member)) = line.slot.zip(line.member) {
                tenants[slot as usize] = member;
            }
        }
        Ok(tenants
            .iter()
            .map(|&it| self.names[it as usize].clone())
            .collect())
    }
}
