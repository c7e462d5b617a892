//! One member's log: its files joined, its times made comparable, and its processes told apart.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use chrono::{DurationRound, FixedOffset, Offset, TimeDelta, Utc};

use super::entry::{Entry, Said};
use crate::base::error::InputError;
use crate::history::Micros;
use crate::history::read::for_each_line;

/// A clock may be set back by this much. More is a change of zone, or another member's log.
const MOST_SETBACK: Micros = 60_000_000;

/// Something that was said, and where.
#[derive(Clone)]
pub(super) struct Record<'a> {
    pub(super) file: &'a Path,
    pub(super) line: usize,
    pub(super) time: Micros,
    pub(super) said: Said,
    /// Whether it is the start of a process, which opened its data in the cluster of this id.
    pub(super) cluster_id: Option<String>,
}

impl Record<'_> {
    pub(super) fn error(&self, message: impl Into<String>, help: &str) -> InputError {
        (InputError::new(message, help).at_line(self.line)).in_file(self.file.display())
    }
}

pub(super) struct LogFile<'a> {
    pub(super) path: &'a Path,
    entries: Vec<(usize, Entry)>,
    pub(super) member_ids: BTreeSet<String>,
}

impl<'a> LogFile<'a> {
    pub(super) fn read(path: &'a Path) -> Result<Self, InputError> {
        let help = "give the path of a readable file";
        let unreadable = |it| InputError::new(format!("cannot read it: {it}"), help);
        let (mut entries, mut member_ids) = (Vec::new(), BTreeSet::new());
        let (mut is_empty, mut is_etcds) = (true, false);
        for_each_line(File::open(path).map_err(unreadable)?, |number, line| {
            is_empty = false;
            if let Some(entry) = Entry::parse(&String::from_utf8_lossy(line))? {
                is_etcds = true;
                // Before it has opened its data, a process logs an id of zero.
                member_ids.extend(entry.member_id.clone().filter(|it| it != "0"));
                entries.extend((!entry.said.is_empty()).then_some((number, entry)));
            }
            Ok(())
        })?;
        if !is_empty && !is_etcds {
            let help = "give its log at the level `info`, and not compressed";
            return Err(InputError::new("it has none of etcd's lines", help));
        }
        Ok(Self {
            path,
            entries,
            member_ids,
        })
    }

    /// The zones that etcd itself wrote, each after its time on the local clock.
    pub(super) fn zones(&self) -> impl Iterator<Item = (Micros, FixedOffset)> {
        let times = self.entries.iter().filter_map(|(_, it)| it.own_time);
        times.map(|it| (it.naive_local().and_utc().timestamp_micros(), *it.offset()))
    }

    /// A time with no zone is in the nearest of `zones`. With none, all clocks are taken to agree.
    fn records(&self, zones: &[(Micros, FixedOffset)]) -> Result<Vec<Record<'a>>, InputError> {
        let mut records = Vec::new();
        for (line, entry) in &self.entries {
            let local = entry.local_time.map(|local| {
                let as_utc = local.and_utc();
                let nearest = zones
                    .iter()
                    .min_by_key(|it| it.0.abs_diff(as_utc.timestamp_micros()));
                // A wrapper's time may be in whole seconds, so it gives only the zone.
                let by_wrapper = entry.outer_time.and_then(|outer| {
                    let quarter_hour = TimeDelta::minutes(15);
                    let ahead = chrono::DateTime::UNIX_EPOCH + (as_utc - outer.to_utc());
                    Some(ahead.duration_round(quarter_hour).ok()?.timestamp())
                });
                let zone = nearest.map_or(Utc.fix(), |it| it.1).local_minus_utc();
                (as_utc - TimeDelta::seconds(by_wrapper.unwrap_or(zone.into()))).fixed_offset()
            });
            let time = entry
                .own_time
                .or(local)
                .or(entry.outer_time)
                .ok_or_else(|| {
                    let help = "give the log as etcd wrote it. If it is from the journal, use \
                            journalctl -o short-iso-precise";
                    let error = InputError::new("it has no full date and time", help);
                    error.at_line(*line).in_file(self.path.display())
                })?;
            records.extend(entry.said.iter().map(|said| Record {
                file: self.path,
                line: *line,
                time: time.timestamp_micros(),
                said: said.clone(),
                cluster_id: entry.cluster_id.clone(),
            }));
        }
        Ok(records)
    }
}

pub(super) struct Log<'a> {
    pub(super) name: String,
    pub(super) ids: BTreeSet<String>,
    pub(super) records: Vec<Record<'a>>,
}

impl<'a> Log<'a> {
    /// `others` are the zones in every log, for a member whose own has none.
    pub(super) fn join(
        name: String,
        files: &[&LogFile<'a>],
        others: &[(Micros, FixedOffset)],
    ) -> Result<Self, InputError> {
        let own = Vec::from_iter(files.iter().flat_map(|it| it.zones()));
        let zones = if own.is_empty() { others } else { &own };
        let parts = files.iter().map(|it| it.records(zones));
        let mut parts: Vec<_> = parts.collect::<Result<_, _>>()?;
        parts.sort_by_key(|it| it.first().map(|it| it.time));
        let (mut records, mut latest) = (parts.concat(), Micros::MIN);
        for record in &mut records {
            if record.time.saturating_add(MOST_SETBACK) < latest {
                return Err(record.error(
                    format!("its time is long before that of an earlier line of {name}'s"),
                    "give each file once, and name it after its member. If the zone changed, take \
                     the log from the journal or with kubectl logs --timestamps",
                ));
            }
            latest = latest.max(record.time);
            record.time = latest;
        }
        Ok(Self {
            name,
            ids: files.iter().flat_map(|it| it.member_ids.clone()).collect(),
            records: of_real_processes(&records),
        })
    }

    /// Whether the member ran before its log begins.
    pub(super) fn begins_late(&self) -> bool {
        let is_of_a_start = |it: &&Said| matches!(it, Said::Started { .. } | Said::Refused);
        let mut said = self.records.iter().map(|it| &it.said);
        match said.next() {
            Some(Said::Started { .. }) => (said.filter(|it| **it != Said::Stopped))
                .find(|it| !is_of_a_start(it) && !matches!(it, Said::Version(_) | Said::Added(_)))
                .is_some_and(|it| *it != Said::Opened { is_new: true }),
            _ => true,
        }
    }
}

/// Leaves out each process that never took part, but for showing that the one before it had ended.
/// One kind dies before it opens its data. The other is k3s's, which runs alone on a copy.
fn of_real_processes<'a>(records: &[Record<'a>]) -> Vec<Record<'a>> {
    let mut kept = Vec::new();
    for process in records.chunk_by(|_, next| !matches!(next.said, Said::Started { .. })) {
        let Said::Started { directory, .. } = &process[0].said else {
            kept.extend_from_slice(process);
            continue;
        };
        let says = |said: Said| process.iter().any(|it| it.said == said);
        let opened = (process.iter()).find(|it| matches!(it.said, Said::Opened { .. }));
        let took_part = opened.is_some()
            || [Said::Refused, Said::Published, Said::Ready]
                .into_iter()
                .any(says);
        let mut start = process[0].clone();
        if took_part && !(says(Said::Forced) && directory.ends_with("-tmp")) {
            start.cluster_id = opened.and_then(|it| it.cluster_id.clone());
            kept.push(start);
            kept.extend_from_slice(&process[1..]);
        } else if !kept.is_empty() {
            let said = Said::Stopped;
            kept.push(Record { said, ..start });
        }
    }
    kept
}
