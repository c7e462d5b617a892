//! Makes a history of etcd's own logs. What it cannot account for is an error, and is never dropped.

mod cluster;
mod entry;
mod log;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cluster::Cluster;
use entry::Said;
use log::{Log, LogFile};

use crate::base::error::InputError;
use crate::base::version::{Series, Version};

/// A history's text, and the file and line that each of its lines came from.
pub(crate) struct Converted {
    pub(crate) text: String,
    pub(crate) sources: Vec<(String, usize)>,
}

/// A file's directory, and its name without what rotation adds: `n1.log.1`, `n1.log-20260301` and
/// `n1-2026-03-01T10-00-00.000.log` are all n1's. The kubelet's `0.log` and `1.log` have no name.
fn owner(path: &Path) -> (&Path, String) {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let bare = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem = file.split_once(".log").map_or(&*bare, |it| it.0);
    let is_a_time = |text: &str| chrono::NaiveDate::parse_and_remainder(text, "-%FT").is_ok();
    let dated = stem.match_indices('-').find(|it| is_a_time(&stem[it.0..]));
    let stem = dated.map_or(stem, |it| &stem[..it.0]);
    (path.parent().unwrap_or(path), stem.to_owned())
}

/// Files are one member's if they have one owner, or log one id.
fn logs<'a>(files: &[LogFile<'a>]) -> Result<Vec<Log<'a>>, InputError> {
    let mut groups = Vec::<Vec<&LogFile>>::new();
    for file in files {
        let is_kin = |it: &&LogFile| {
            owner(it.path) == owner(file.path) || !it.member_ids.is_disjoint(&file.member_ids)
        };
        let kin = groups.extract_if(.., |it| it.iter().any(is_kin));
        let group = kin.flatten().chain([file]).collect();
        groups.push(group);
    }
    let zones = Vec::from_iter(files.iter().flat_map(LogFile::zones));
    let log = |group: &Vec<&LogFile<'a>>| {
        let (directory, stem) = owner(group[0].path);
        let namesakes = groups.iter().filter(|it| owner(it[0].path).1 == stem);
        let name = match namesakes.count() {
            1 => stem.clone(),
            _ => directory.join(&stem).display().to_string(),
        };
        Log::join(name, group, &zones)
    };
    let mut logs: Vec<Log> = groups.iter().map(log).collect::<Result<_, _>>()?;
    logs.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(logs)
}

/// `begin` is what all members ran, if their logs begin after the cluster was founded.
pub(crate) fn convert(
    paths: &[PathBuf],
    begin: Option<&Version>,
    flagged: &[Series],
) -> Result<Converted, InputError> {
    let files =
        (paths.iter()).map(|path| LogFile::read(path).map_err(|it| it.in_file(path.display())));
    let logs = logs(&files.collect::<Result<Vec<_>, _>>()?)?;
    let has_run = |it: &Log| it.begins_late() && (begin.is_some() || !it.records.is_empty());
    let older = Vec::from_iter((0..logs.len()).filter(|&it| has_run(&logs[it])));
    let mut clusters = vec![Cluster::new(&logs, flagged)];
    match (older.first(), begin) {
        (Some(_), Some(version)) => clusters[0].inherit(&older, version),
        (Some(&member), None) => {
            return Err(logs[member].records[0].error(
                format!(
                    "the log of {} begins after its first start",
                    logs[member].name
                ),
                "say what all members ran then, as in --begin 3.5.16",
            ));
        }
        (None, _) => {}
    }

    let all = logs.iter().enumerate();
    let mut all = Vec::from_iter(all.flat_map(|(member, log)| {
        (0..log.records.len()).map(move |index| (member, &log.records[index..]))
    }));
    all.sort_by_key(|(_, records)| records[0].time);
    // A restore makes a cluster with a new id. A forced start makes one with the old id.
    let (mut by_id, mut of_member, mut firsts) = (BTreeMap::new(), vec![0; logs.len()], vec![None]);
    for (member, records) in all {
        let (record, later) = (&records[0], &records[1..]);
        if let Some(id) = &record.cluster_id {
            let mut process =
                (later.iter()).take_while(|it| !matches!(it.said, Said::Started { .. }));
            let is_start = matches!(record.said, Said::Started { .. });
            if by_id.is_empty() {
                by_id.insert(id, 0);
            }
            if is_start && (!by_id.contains_key(id) || process.any(|it| it.said == Said::Forced)) {
                by_id.insert(id, clusters.len());
                clusters.push(Cluster::new(&logs, flagged));
                firsts.push(None);
            }
            if is_start {
                of_member[member] = by_id[id];
            }
        } else if matches!(record.said, Said::Started { .. }) {
            of_member[member] = clusters.len() - 1;
        }
        firsts[of_member[member]].get_or_insert(record);
        clusters[of_member[member]].take(member, record, later)?;
    }

    let mut converted = Converted {
        text: String::new(),
        sources: Vec::new(),
    };
    for (cluster, first) in clusters.iter().zip(firsts) {
        first.map_or(Ok(()), |it| cluster.require_begun(it))?;
        for (line, record) in &cluster.lines {
            let (file, number) = record.map_or((&*paths[0], 1), |it| (it.file, it.line));
            let mut line = line.clone();
            line["source"] = format!("{}:{number}", file.display()).into();
            converted.text += &format!("{line}\n");
            converted.sources.push((file.display().to_string(), number));
        }
    }
    Ok(converted)
}
