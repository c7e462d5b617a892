//! Tells the first report of an event from the copies that other members log later.
//!
//! Every member applies the same events in the same order, so its lines of one subject follow the
//! list of that subject's events. A line that matches one which its member has yet to log is a
//! copy, however late it is. A line beyond the end of the list is news.

use std::collections::HashMap;

use super::{Build, Kind, Line, Part};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Version,
    Pin,
    ExpelOf(u32),
}

impl Subject {
    fn of(line: &Line) -> Option<Self> {
        match line.kind {
            Kind::ClusterVersion => Some(Self::Version),
            Kind::Pin | Kind::Unpin => Some(Self::Pin),
            Kind::Expelled => line.member.map(Self::ExpelOf),
            _ => None,
        }
    }
}

/// What an event says, and the number of the line that first said it.
type Event = (Option<Build>, Option<u32>);

/// What is known of a member that logs.
#[derive(Clone, Default)]
struct Observer {
    /// Counts its processes.
    process: u32,
    /// Whether it has lines of its own, by which it is not serving.
    is_starting: bool,
    is_member: bool,
}

/// For each line that has `by`, the next one that the same process logs of the same subject.
fn successors(part: &Part) -> Vec<Option<usize>> {
    let (mut next, mut last) = (vec![None; part.lines.len()], HashMap::new());
    let mut processes = vec![0; part.names.len()];
    for (index, line) in part.lines.iter().enumerate() {
        if let (Kind::Started, Some(member)) = (line.kind, line.member) {
            processes[member as usize] += 1;
        } else if let Some((by, subject)) = line.by.zip(Subject::of(line))
            && let Some(earlier) = last.insert((by, processes[by as usize], subject), index)
        {
            next[earlier] = Some(index);
        }
    }
    next
}

pub(super) fn drop_late_copies(part: &mut Part) {
    if part.lines.iter().all(|it| it.by.is_none()) {
        return;
    }
    let first = Build {
        version: part.first_version,
        flagged: false,
    };
    let mut events = HashMap::<_, Vec<Event>>::from([
        (Subject::Version, vec![(Some(first), None)]),
        (Subject::Pin, vec![(None, None)]),
    ]);
    let mut observers = vec![Observer::default(); part.names.len()];
    for founder in &mut observers[..part.founders] {
        founder.is_member = true;
    }
    for line in part.lines.iter().filter(|it| it.kind.is_of_process()) {
        let observer = &mut observers[line.member.unwrap_or_default() as usize];
        observer.is_starting = !observer.is_member;
    }
    // For each observer and subject: how many events it has logged, and with which process.
    let (mut cursors, mut last_seen) = (HashMap::new(), HashMap::new());
    let (successors, mut kept) = (successors(part), Vec::new());
    for (index, &line) in part.lines.iter().enumerate() {
        let Some(subject) = Subject::of(&line) else {
            let observer = &mut observers[line.member.unwrap_or_default() as usize];
            observer.process += 1;
            (observer.is_starting, observer.is_member) = (line.kind != Kind::Serving, true);
            kept.push(line);
            continue;
        };
        let known = events.entry(subject).or_default();
        let is_last = known.last().is_some_and(|it| it.0 == line.build);
        let Some(by) = line.by else {
            known.extend((!is_last).then_some((line.build, Some(line.number))));
            kept.push(line);
            continue;
        };
        let observer = &observers[by as usize];
        let is_shared = line.member.is_none();
        let (cursor, process) = cursors
            .entry((by, subject))
            .or_insert((is_shared.into(), 0));
        let later = std::iter::successors(Some(index), |&it| successors[it]);
        let told = || later.clone().map(|it| part.lines[it].build);
        let place_of = |build| known.iter().position(|it| it.0 == build);

        let ahead = (*cursor..known.len()).find(|&it| known[it].0 == line.build);
        let repeats = (cursor.checked_sub(1)).filter(|&it| is_shared && known[it].0 == line.build);
        // A new process may apply the log again, and then gets back to where the last one was.
        let replays = || {
            let catches_up = |&from: &usize| {
                let again = &known[from..*cursor];
                told().take(again.len()).eq(again.iter().map(|it| it.0))
            };
            let is_new = *process != observer.process;
            let again = is_new
                .then(|| (0..*cursor).rev().find(catches_up))
                .flatten();
            again.filter(|_| is_shared || observer.is_starting)
        };
        let while_starting = || place_of(line.build).filter(|_| observer.is_starting);
        let copied = repeats.or(ahead).or_else(replays).or_else(while_starting);
        // What happened before the history began is in the log too.
        let is_older = copied.is_none()
            && observer.is_starting
            && match (subject, line.build) {
                (Subject::ExpelOf(member), _) => !observers[member as usize].is_member,
                (Subject::Version, Some(it)) if part.version(it) < part.version(first) => true,
                _ => told().any(|it| it == known[0].0),
            };
        if is_older {
            continue;
        }
        if copied.is_none() {
            known.push((line.build, Some(line.number)));
            let after = last_seen.get(&by).copied();
            kept.push(Line { after, ..line });
        }
        let place = copied.unwrap_or(known.len() - 1);
        (*cursor, *process) = (place + 1, observer.process);
        last_seen.extend(known[place].1.filter(|_| is_shared).map(|it| (by, it)));
    }
    part.lines = kept;
}
