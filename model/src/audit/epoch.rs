//! The design over a history's releases. A spec holds only so many, so a long history goes through
//! several.

use std::collections::BTreeSet;

use super::script::{Script, Stage};
use crate::base::version::Version;
use crate::history::Build;
use crate::protocol::{Binary, Process, Protocol, Record, Release, Slot, State};
use crate::spec::{Bootstrap, MAX_RELEASES, MAX_SLOTS, Pins, Role, Spec};

#[derive(Clone)]
pub(super) struct Epoch {
    /// It has one slot of each role. A state may have more.
    pub(super) protocol: Protocol,
    /// Each release that the history names, after its place there.
    releases: Vec<(u32, Release)>,
    pub(super) has_every_version: bool,
}

impl Epoch {
    /// Has the versions at the `needed` places, the `live` ones, and as many of the history's next
    /// as fit. `None` if the first two kinds are too many. A cluster begins at the first needed.
    pub(super) fn new<'a>(
        design: &Spec,
        script: &'a Script,
        needed: &[u32],
        live: impl Iterator<Item = &'a Version>,
    ) -> Option<Self> {
        let version = |place: u32| &script.part.versions[place as usize];
        let mut all = BTreeSet::from_iter(needed.iter().map(|&it| version(it)).chain(live));
        // A listed release has its meaning only in the whole list, and a migration needs a release.
        for release in &design.releases {
            let migrates = design.migrations.contains(&release.series());
            let is_missing = all.iter().all(|it| it.series() != release.series());
            all.extend((design.lists_releases() || (migrates && is_missing)).then_some(release));
        }
        let is_all = script.part.versions.len() <= MAX_RELEASES;
        let from = needed.iter().max().filter(|_| !is_all).map_or(0, |&it| it);
        let mut places = Vec::from(needed);
        for place in (from..script.part.versions.len() as u32).take(MAX_RELEASES) {
            if all.len() < MAX_RELEASES || all.contains(version(place)) {
                all.insert(version(place));
                places.push(place);
            }
        }
        let is_released = |series: &_| all.iter().any(|it| it.series() == *series);
        // The rest of the environment is whatever happened.
        let spec = Spec {
            members: design.members.min(1),
            spares: 0,
            worker_members: usize::from(
                design.has(Role::Worker) || script.part.roles.contains(&Role::Worker),
            ),
            worker_spares: 0,
            names: Vec::new(),
            bootstrap: Bootstrap::lowest(version(needed[0]).clone()),
            flag_series: script.flagged.iter().copied().filter(is_released).collect(),
            releases: (all.len() <= MAX_RELEASES)
                .then(|| all.iter().copied().cloned().collect())?,
            expels: design.expels || script.has_expels,
            pins: if script.has_pins {
                Pins::Both
            } else {
                design.pins
            },
            late_requests: design.late_requests.min(1) * MAX_SLOTS,
            expect: Default::default(),
            ..design.clone()
        };
        let protocol = Protocol::new(&spec);
        places.sort_unstable();
        places.dedup();
        let with_release = |place| Some((place, release_of(&protocol, version(place))?));
        Some(Self {
            has_every_version: places.len() == script.part.versions.len(),
            releases: places.into_iter().filter_map(with_release).collect(),
            protocol,
        })
    }

    /// The slot of a member of `role` that runs at the start.
    pub(super) fn founder(&self, role: Role) -> Slot {
        let slots = self.protocol.initial_state().slots;
        *(slots.iter().find(|it| it.role() == role)).expect("a history has only its design's roles")
    }

    pub(super) fn binary(&self, Build { version, flagged }: Build) -> Option<Binary> {
        let &(_, release) = self.releases.iter().find(|it| it.0 == version)?;
        Some(Binary { release, flagged })
    }

    /// Whether the line at `stage`, or a later one, moves the cluster to `target`.
    pub(super) fn is_moved_to(&self, script: &Script, target: Release, stage: Stage) -> bool {
        (self
            .releases
            .iter()
            .filter(|it| !self.protocol.differ(it.1, target)))
        .any(|it| script.last_moves[it.0 as usize] >= Some(stage))
    }

    /// The place in the history of `release`, if a line that was needed names it.
    pub(super) fn place_of(&self, release: Release) -> Option<u32> {
        Some(self.releases.iter().find(|it| it.1 == release)?.0)
    }

    /// `state` as `later` has it. A release that `later` lacks is one that nothing reads any more.
    pub(super) fn carry(&self, mut state: State, later: &Protocol) -> State {
        for_each_release(&mut state, |release, is_series| {
            let same = release_of(later, self.protocol.version(*release));
            let same = same.unwrap_or(Binary::BLANK.release);
            *release = if is_series {
                later.releases.lowest_sibling(same)
            } else {
                same
            };
        });
        state
    }
}

pub(super) fn release_of(protocol: &Protocol, version: &Version) -> Option<Release> {
    protocol
        .releases()
        .find(|&it| protocol.version(it) == version)
}

/// `shared` with these slots.
pub(super) fn view(shared: &State, slots: impl IntoIterator<Item = Slot>) -> State {
    let slots = slots.into_iter().collect();
    State { slots, ..*shared }
}

/// `visit` is also told whether the release stands for its series.
pub(super) fn for_each_release(state: &mut State, mut visit: impl FnMut(&mut Release, bool)) {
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
    (plans.chain(pin).chain([cluster_version])).for_each(|it| visit(it, false));
    ([peak, floor, data_format].into_iter().flatten()).for_each(|it| visit(it, true));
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
