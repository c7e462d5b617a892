//! The design over a history's members and releases. A spec holds only so many releases, so a long
//! history goes through several.

use std::collections::BTreeSet;

use super::history::History;
use super::line::Build;
use crate::base::version::Version;
use crate::protocol::{Binary, Process, Protocol, Record, Release, State};
use crate::spec::{Bootstrap, MAX_RELEASES, MAX_SLOTS, Pins, Spec};

pub(super) struct Epoch {
    pub(super) protocol: Protocol,
    /// Each release that the history names, after its place there.
    releases: Vec<(u32, Release)>,
    /// For each release, the index of the last line that moves the cluster to it.
    last_moves: Vec<Option<usize>>,
}

impl Epoch {
    /// `None` if these `releases` are too many. The first is the one that the cluster is at.
    pub(super) fn new(design: &Spec, history: &History, releases: &[Version]) -> Option<Self> {
        let mut all = BTreeSet::from_iter(releases.iter().cloned());
        // A listed release has its meaning only in the whole list, and a migration needs a release.
        for release in &design.releases {
            let migrates = design.migrations.contains(&release.series());
            if design.lists_releases()
                || (migrates && all.iter().all(|it| it.series() != release.series()))
            {
                all.insert(release.clone());
            }
        }
        let is_released = |series: &_| all.iter().any(|it| it.series() == *series);
        // The rest of the environment is whatever happened.
        let spec = Spec {
            members: history.founders.len(),
            spares: history.tenants.len() - history.founders.len(),
            bootstrap: Bootstrap::lowest(releases[0].clone()),
            flag_series: history
                .flagged
                .iter()
                .copied()
                .filter(is_released)
                .collect(),
            releases: Some(Vec::from_iter(all)).filter(|it| it.len() <= MAX_RELEASES)?,
            expels: design.expels || history.has_expels,
            pins: if history.has_pins {
                Pins::Both
            } else {
                design.pins
            },
            late_requests: design.late_requests.min(1) * MAX_SLOTS,
            expect: Default::default(),
            ..design.clone()
        };
        let protocol = Protocol::new(&spec);
        let last_move = |release| {
            let is_it = |&it: &Release| !protocol.differ(it, release);
            let alike = protocol
                .releases()
                .filter(is_it)
                .map(|it| protocol.version(it));
            let of_series = history.moved_to(design, protocol.version(release));
            alike
                .chain([&of_series])
                .filter_map(|it| history.last_moves.get(it).copied())
                .max()
        };
        Some(Self {
            releases: protocol
                .releases()
                .filter_map(|it| Some((history.place_of(protocol.version(it))?, it)))
                .collect(),
            last_moves: protocol.releases().map(last_move).collect(),
            protocol,
        })
    }

    pub(super) fn binary(&self, Build { version, flagged }: Build) -> Option<Binary> {
        let &(_, release) = self.releases.iter().find(|it| it.0 == version)?;
        Some(Binary { release, flagged })
    }

    /// Whether the line at `index`, or a later one, moves the cluster to `target`.
    pub(super) fn is_moved_to(&self, target: Release, index: usize) -> bool {
        self.last_moves[target.index()] >= Some(index)
    }

    pub(super) fn named(&self, names: &[String]) -> Protocol {
        let mut protocol = self.protocol.clone();
        protocol.spec.names = names.to_vec();
        protocol
    }

    pub(super) fn releases_in(&self, mut state: State, found: &mut BTreeSet<Release>) {
        for_each_release(&mut state, |it, _| _ = found.insert(*it));
    }

    /// `state` as `later` has it, which has every release in it.
    pub(super) fn carry(&self, state: &mut State, later: &Self) {
        for_each_release(state, |release, is_series| {
            let (version, later) = (self.protocol.version(*release), &later.protocol);
            let same = later
                .releases()
                .find(|&it| later.version(it) == version)
                .expect("it has them all");
            *release = if is_series {
                later.releases.lowest_sibling(same)
            } else {
                same
            };
        });
    }
}

/// `visit` is also told whether the release stands for its series.
fn for_each_release(state: &mut State, mut visit: impl FnMut(&mut Release, bool)) {
    // Named in full, so that a new part cannot be left out.
    let State {
        cluster_version,
        peak,
        pin,
        floor,
        data_format,
        is_migrating: _,
        plan,
        orphan,
        is_asleep: _,
        lowered_unasked: _,
        slots,
    } = state;
    let plans = [plan, orphan]
        .into_iter()
        .flatten()
        .map(|it| &mut it.target);
    plans
        .chain(pin)
        .chain([cluster_version])
        .for_each(|it| visit(it, false));
    [peak, floor, data_format]
        .into_iter()
        .flatten()
        .for_each(|it| visit(it, true));
    for slot in slots.iter_mut() {
        let (mut record, mut process, mut late, [mut learnt, mut format]) = slot.parts();
        if let Record::Retained(it) | Record::Expelled(it) = &mut record {
            visit(&mut it.release, false);
        }
        match &mut process {
            Process::Down => {}
            Process::Running(it) | Process::Asking(it) => visit(&mut it.release, false),
            Process::Proposed(it) => visit(&mut it.binary.release, false),
        }
        let asked = late.iter_mut().map(|it| &mut it.request.binary.release);
        asked.chain(&mut learnt).for_each(|it| visit(it, false));
        format.iter_mut().for_each(|it| visit(it, true));
        slot.set_record(record);
        slot.set_process(process);
        slot.set_late(late);
        slot.set_disk(learnt, format);
    }
}
