//! Turns what the members of one etcd cluster logged into the lines of a history.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

use super::entry::Said;
use super::log::{Log, Record};
use crate::base::error::InputError;
use crate::base::text::quoted;
use crate::base::version::{Series, Version};

/// etcd's cluster version until the leader has heard from every member.
const UNDECIDED: &str = "3.0";

const GIVE_ALL: &str = "give each member's whole log, at the level `info`, with its rotated files";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It was serving when its log begins.
    Inherited,
    Starting,
    /// It may have said so in only one of its two ways.
    Serving {
        has_published: bool,
    },
    Down,
}

pub(super) struct Cluster<'a> {
    logs: &'a [Log<'a>],
    flagged: &'a [Series],
    /// Each member's last process, by the place of its log.
    processes: BTreeMap<usize, (Version, Phase)>,
    /// What the version is said to be, while the history has yet to begin.
    pub(super) told: Option<(Version, &'a Record<'a>)>,
    /// Every series that the cluster has been at. It is empty until the history begins.
    series: BTreeSet<Series>,
    pin: Option<Series>,
    added: BTreeSet<&'a str>,
    removed: BTreeSet<&'a str>,
    pub(super) lines: Vec<(Value, Option<&'a Record<'a>>)>,
}

fn version(text: &str, record: &Record) -> Result<Version, InputError> {
    let help = "this reads etcd 3.2 to 3.6. Give the log as etcd wrote it";
    (text.parse()).map_err(|it: InputError| record.error(it.message(), help))
}

fn is_undecided(version: &Version) -> bool {
    version.series().dotted() == UNDECIDED
}

impl<'a> Cluster<'a> {
    pub(super) fn new(logs: &'a [Log<'a>], flagged: &'a [Series]) -> Self {
        Self {
            logs,
            flagged,
            processes: BTreeMap::new(),
            told: None,
            series: BTreeSet::new(),
            pin: None,
            added: BTreeSet::new(),
            removed: BTreeSet::new(),
            lines: Vec::new(),
        }
    }

    /// Begins with these members serving `version`.
    pub(super) fn inherit(&mut self, members: &[usize], version: &Version) {
        let inherited = |&member| (member, (version.clone(), Phase::Inherited));
        self.processes = members.iter().map(inherited).collect();
        self.begin(version, None);
    }

    fn binary(&self, member: usize) -> Value {
        let version = &self.processes[&member].0;
        match self.flagged.contains(&version.series()) {
            true => json!({ "version": version.to_string(), "flagged": true }),
            false => json!({ "version": version.to_string() }),
        }
    }

    fn begin(&mut self, version: &Version, record: Option<&'a Record>) {
        let members = self.processes.keys();
        let members = Value::from_iter(members.map(|&it| (&self.logs[it].name, self.binary(it))));
        self.series.insert(version.series());
        let line = json!({ "event": "begin", "version": version.to_string(), "members": members });
        self.lines.push((line, record));
    }

    fn write(&mut self, mut line: Value, record: &'a Record) {
        let time = DateTime::from_timestamp_micros(record.time).unwrap_or_default();
        line["time"] = time.to_rfc3339_opts(SecondsFormat::Micros, true).into();
        if !self.series.is_empty() {
            self.lines.push((line, Some(record)));
        }
    }

    fn enter(&mut self, member: usize, phase: Phase, event: &str, record: &'a Record) {
        self.processes.entry(member).and_modify(|it| it.1 = phase);
        let mut line = match event {
            "stopped" => json!({}),
            _ => self.binary(member),
        };
        line["event"] = event.into();
        line["member"] = self.logs[member].name.as_str().into();
        self.write(line, record);
    }

    /// Takes the next thing that any member said. `later` is what the same one went on to say.
    pub(super) fn take(
        &mut self,
        member: usize,
        record: &'a Record,
        later: &'a [Record],
    ) -> Result<(), InputError> {
        let (name, phase) = (
            &self.logs[member].name,
            self.processes.get(&member).map(|it| it.1),
        );
        let is_up_to_date = matches!(phase, Some(Phase::Inherited | Phase::Serving { .. }));
        let has_published = record.said == Said::Published;
        match (&record.said, phase) {
            (Said::Started { version: text, .. }, _) => {
                (self.processes).insert(member, (version(text, record)?, Phase::Starting));
                self.enter(member, Phase::Starting, "started", record);
            }
            (Said::Published | Said::Ready, Some(Phase::Starting)) => {
                self.enter(member, Phase::Serving { has_published }, "serving", record);
            }
            (
                Said::Published,
                Some(Phase::Serving {
                    has_published: false,
                }),
            ) => {
                let phase = Phase::Serving { has_published };
                self.processes.entry(member).and_modify(|it| it.1 = phase);
            }
            // It says so for each address.
            (Said::Ready, Some(Phase::Serving { .. }))
            | (Said::Opened { .. } | Said::Forced, Some(Phase::Starting)) => {}
            (Said::Published | Said::Ready | Said::Opened { .. } | Said::Forced, _) => {
                let message = format!("{name} runs, but no line says that it started");
                return Err(record.error(message, GIVE_ALL));
            }
            (Said::Refused, Some(Phase::Starting)) => {
                self.enter(member, Phase::Down, "refused", record);
            }
            (Said::Refused | Said::Stopped, None | Some(Phase::Down)) => {}
            (Said::Refused | Said::Stopped, _) => {
                self.enter(member, Phase::Down, "stopped", record)
            }
            (Said::Added(id), _) => self.added.extend(is_up_to_date.then_some(id.as_str())),
            (Said::Met(id), _) => {
                let is_known = |it: &Log| it.ids.is_empty() || it.ids.contains(id);
                if !self.logs.iter().any(is_known) {
                    let message = format!("{name} hears from {}, whose log is missing", quoted(id));
                    return Err(record.error(message, GIVE_ALL));
                }
            }
            (Said::Removed(id), _) => self.remove(id, is_up_to_date, record)?,
            (Said::Version(to) | Said::Moved { to, .. }, _) if self.series.is_empty() => {
                self.told = Some((version(to, record)?, record));
            }
            (Said::Version(_), _) => {}
            (Said::Moved { from, to }, _) => {
                let [from, to] = [version(from, record)?, version(to, record)?];
                if is_up_to_date && !is_undecided(&from) {
                    self.account_for_move(name, (from.series(), to.series()), record, later)?;
                }
                if !is_undecided(&to) && from != to {
                    self.series.insert(to.series());
                    let to = to.series().dotted();
                    let line = json!({ "event": "cluster-version", "version": to, "by": name });
                    self.write(line, record);
                }
            }
            (Said::DowngradeEnabled(to), _) if is_up_to_date => {
                self.pin(name, Some(version(to, record)?.series()), record);
            }
            (Said::DowngradeDone, _) => self.pin(name, None, record),
            (Said::DowngradeEnabled(_), _) => {}
        }
        self.begin_once_decided(record);
        Ok(())
    }

    /// The history begins once a member serves and the version is known.
    fn begin_once_decided(&mut self, record: &'a Record) {
        let is_serving = |it: &(_, Phase)| matches!(it.1, Phase::Serving { .. });
        let is_ripe = self.processes.values().any(is_serving);
        let Some((version, _)) = self.told.take_if(|it| is_ripe && !is_undecided(&it.0)) else {
            return;
        };
        self.begin(&version, Some(record));
        for (member, (_, phase)) in self.processes.clone() {
            match phase {
                Phase::Down => self.enter(member, phase, "stopped", record),
                Phase::Serving { .. } => self.enter(member, phase, "serving", record),
                Phase::Starting | Phase::Inherited => {}
            }
        }
    }

    fn pin(&mut self, name: &str, pin: Option<Series>, record: &'a Record) {
        let line = match pin {
            Some(it) => json!({ "event": "pin", "version": it.dotted(), "by": name }),
            None => json!({ "event": "unpin", "by": name }),
        };
        if std::mem::replace(&mut self.pin, pin) != pin {
            self.write(line, record);
        }
    }

    fn account_for_move(
        &mut self,
        name: &str,
        (from, to): (Series, Series),
        record: &'a Record,
        later: &'a [Record],
    ) -> Result<(), InputError> {
        if !self.series.contains(&from) {
            return Err(record.error(
                format!(
                    "the cluster leaves {}, but no line took it there",
                    from.dotted()
                ),
                "give each member's whole log. With --begin, begin at a time when all members ran \
                 the cluster's version",
            ));
        }
        if self.pin.is_some_and(|it| it < to) {
            return Err(record.error(
                "the cluster version rises, but no line ended the downgrade",
                "etcd does not log `downgrade cancel`. Audit the logs before and after it apart",
            ));
        }
        // 3.6 tells of a downgrade only after the fall that it asked for.
        let is_of_version = |it: &&Record| {
            matches!(
                it.said,
                Said::Moved { .. } | Said::Started { .. } | Said::DowngradeEnabled(_)
            )
        };
        let next = later.iter().find(is_of_version).map(|it| &it.said);
        if to < from && matches!(next, Some(Said::DowngradeEnabled(_))) {
            self.pin(name, Some(to), record);
        }
        Ok(())
    }

    /// Each start tells of old removals again, so only the first report of each id counts.
    fn remove(&mut self, id: &'a str, is_news: bool, record: &'a Record) -> Result<(), InputError> {
        let is_it = |it: &Log| it.ids.contains(id) || it.name == id;
        if !self.removed.insert(id) {
            return Ok(());
        }
        if let Some(log) = self.logs.iter().find(|it| is_it(it)) {
            self.write(json!({ "event": "expelled", "member": log.name }), record);
        } else if is_news
            && !self.added.contains(id)
            && self.logs.iter().any(|it| it.ids.is_empty())
        {
            // Otherwise it was added and never started, and so has no log.
            return Err(record.error(
                format!("{} is removed, but no log says who that is", quoted(id)),
                "name that member's file after its id, as in 95b6a4c66d699d3a.log",
            ));
        }
        Ok(())
    }

    /// Fails if the history never began.
    pub(super) fn require_begun(&self, first: &Record) -> Result<(), InputError> {
        match &self.told {
            _ if !self.series.is_empty() => Ok(()),
            Some((version, record)) if is_undecided(version) => Err(record.error(
                format!(
                    "the cluster version stays {UNDECIDED}, as it does while a founder has never \
                     started"
                ),
                "start that member, or remove it. Until then etcd has no version to audit",
            )),
            _ => Err(first.error(
                "no member of this cluster both serves and logs its version",
                GIVE_ALL,
            )),
        }
    }
}
