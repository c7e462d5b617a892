//! Where a cluster stands at the end of a history, by its lines alone.

use super::attempts::ME;
use super::epoch::{Epoch, view};
use super::script::Script;
use crate::base::version::Version;
use crate::history::{Build, Kind, Line, Micros};
use crate::protocol::{Process, Record, Slot};
use crate::spec::{Role, Spec};

pub(crate) struct Standing {
    pub(crate) version: Version,
    pub(crate) pin: Option<Version>,
    /// The highest release that a member has served, if the cluster is not there yet.
    pub(crate) newest: Option<Version>,
    /// Those that belong.
    pub(crate) members: Vec<Recorded>,
    /// By name.
    pub(crate) holders: Vec<Holder>,
    /// Each time that no majority was serving: the lines that began and ended it, and its length.
    pub(crate) outages: Vec<(u32, Option<u32>, Option<Micros>)>,
}

/// A member, with the binary that it last served.
pub(crate) struct Recorded {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) version: Version,
    pub(crate) flagged: bool,
}

/// A member that keeps the cluster version from moving, or that a move would leave behind.
pub(crate) struct Holder {
    pub(crate) name: String,
    pub(crate) version: Version,
    pub(crate) is_serving: bool,
    pub(crate) is_expelled: bool,
    pub(crate) is_counted: bool,
    /// Otherwise it holds the version only because the governor cannot reach it.
    pub(crate) is_behind: bool,
}

#[derive(Clone, Copy, Default)]
struct Member<'a> {
    role: Role,
    record: Option<Build>,
    is_serving: bool,
    expel: Option<&'a Line>,
}

impl Member<'_> {
    fn vote(&self) -> i32 {
        let is_voter = self.role == Role::Voter && self.record.is_some() && self.expel.is_none();
        i32::from(is_voter) * if self.is_serving { 1 } else { -1 }
    }
}

pub(super) fn standing(design: &Spec, script: &Script) -> Standing {
    let (part, mut members) = (
        script.part,
        Vec::from_iter(script.part.roles.iter().map(|&role| Member {
            role,
            ..Member::default()
        })),
    );
    let mut version = Build {
        version: part.first_version,
        flagged: false,
    };
    for founder in &mut members[..part.founders] {
        (founder.record, founder.is_serving) = (Some(version), true);
    }
    // With no voters there is always a quorum.
    let votes = members.iter().map(Member::vote).sum::<i32>().max(1);
    let (mut pin, mut votes, mut outages, mut since) = (None, votes, Vec::new(), None::<&Line>);
    let between = |from: &Line, to: &Line| Some((to.time? - from.time?).max(0));
    for line in &part.lines {
        let Some(member) = line.member.map(|it| &mut members[it as usize]) else {
            match line.gist() {
                (Kind::ClusterVersion, Some(build)) => version = build,
                (_, build) => pin = build,
            }
            continue;
        };
        votes -= member.vote();
        match line.kind {
            Kind::Expelled => member.expel = Some(line),
            kind => member.is_serving = kind == Kind::Serving,
        }
        if line.kind == Kind::Serving {
            // By its own clock, a member may serve just after it is expelled.
            let is_close = |it: &&Line| between(it, line).is_some_and(|it| it < part.clock_error);
            (member.record, member.expel) = (line.build, member.expel.filter(is_close));
        }
        votes += member.vote();
        if let Some(first) = since.take_if(|_| votes > 0) {
            outages.push((first.number, Some(line.number), between(first, line)));
        }
        since = since.or((votes <= 0).then_some(line));
    }
    let last = part.lines.last();
    outages.extend(
        since
            .zip(last)
            .map(|(first, last)| (first.number, None, between(first, last))),
    );

    let retained = members
        .iter()
        .filter(|it| it.expel.is_none())
        .filter_map(|it| it.record);
    let newest = retained
        .clone()
        .max_by_key(|&it| part.version(it))
        .unwrap_or(version);
    let spans_series = retained
        .clone()
        .any(|it| part.version(it).series() != part.version(newest).series());
    let recorded = |(name, member): (&String, &Member)| {
        let build = member.record.filter(|_| member.expel.is_none())?;
        Some(Recorded {
            name: name.clone(),
            role: member.role,
            version: part.version(build).clone(),
            flagged: build.flagged,
        })
    };
    let mut standing = Standing {
        members: part
            .names
            .iter()
            .zip(&members)
            .filter_map(recorded)
            .collect(),
        version: part.cluster_version(version).clone(),
        pin: pin.map(|it| part.cluster_version(it).clone()),
        newest: None,
        holders: Vec::new(),
        outages,
    };
    let needed = [version, newest]
        .into_iter()
        .chain(retained)
        .map(|it| it.version);
    let needed =
        Vec::from_iter(needed.chain(members.iter().filter_map(|it| Some(it.record?.version))));
    let retained_only = 2 + members
        .iter()
        .filter(|it| it.record.is_some() && it.expel.is_none())
        .count();
    let epoch = |count| Epoch::new(design, script, &needed[..count], std::iter::empty());
    let Some(epoch) = epoch(needed.len()).or_else(|| epoch(retained_only)) else {
        return standing;
    };
    let (protocol, shared) = (&epoch.protocol, epoch.protocol.initial_state());
    let top = epoch
        .binary(newest)
        .map_or(shared.cluster_version, |it| it.release);
    let is_ahead = top > shared.cluster_version && protocol.differ(top, shared.cluster_version);
    standing.newest = is_ahead.then(|| protocol.version(top).clone());
    for (name, member) in part.names.iter().zip(members) {
        let Some(binary) = member.record.and_then(|it| epoch.binary(it)) else {
            continue;
        };
        let (mut slot, is_expelled) = (Slot::free(member.role), member.expel.is_some());
        slot.set_record(if is_expelled {
            Record::Expelled(binary)
        } else {
            Record::Retained(binary)
        });
        slot.set_process(if member.is_serving {
            Process::Running(binary)
        } else {
            Process::Down
        });
        let state = view(&shared, [slot]);
        let is_behind = match spans_series {
            true => protocol.releases.lower_series(binary.release, top),
            false => binary.release < top && protocol.differ(binary.release, top),
        };
        let holds = |(_, reading): (_, Option<_>)| is_behind || (is_ahead && reading.is_none());
        let is_counted = protocol.counted(&state).any(holds);
        let is_stranded = !is_expelled && !protocol.releases.in_window(member.role, binary, top);
        if is_counted || (is_ahead && is_stranded) {
            let (name, version) = (name.clone(), protocol.version(binary.release).clone());
            let is_serving = state.running(ME).is_some();
            standing.holders.push(Holder {
                name,
                version,
                is_serving,
                is_expelled,
                is_counted,
                is_behind,
            });
        }
    }
    standing
        .holders
        .sort_by(|one, other| one.name.cmp(&other.name));
    standing
}
