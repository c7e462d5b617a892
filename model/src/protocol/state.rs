//! One state of a cluster, as plain data.

use std::fmt;
use std::hash::{Hash, Hasher};

use tinyvec::ArrayVec;

use super::releases::{Binary, Release};
use super::slot::{LateRequest, Process, Record, Slot, Slots};
use crate::spec::{MAX_SLOTS, Role};

/// A slot in the cluster, shown as `i1`, `i2`, and so on. It keeps its name along a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member(u8);

pub(crate) type Members = ArrayVec<[Member; MAX_SLOTS]>;

impl Member {
    /// The one in the first slot.
    #[cfg(feature = "cli")]
    pub(crate) const FIRST: Self = Self(0);

    #[cfg(feature = "cli")]
    pub(crate) fn in_slot(index: usize) -> Self {
        Self(index as u8)
    }

    /// Its place among the slots, from 0.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Member {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "i{}", self.0 + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Plan {
    pub(crate) target: Release,
    /// Whether the registry changed since it was planned. Tracked only for the `revision` guard.
    pub(crate) stale: bool,
}

/// The registry, every member's process, and the proposals in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    // First, because two states most often differ here.
    pub(crate) slots: Slots,
    pub(crate) cluster_version: Release,
    /// The cluster's highest series so far, as its lowest release. Only for `replays-log`.
    pub(crate) peak: Option<Release>,
    pub(crate) pin: Option<Release>,
    /// The series that no binary or pin may be below, as its lowest release.
    pub(crate) floor: Option<Release>,
    /// The highest series whose migration has begun, as its lowest release.
    pub(crate) data_format: Option<Release>,
    /// Whether that migration is still under way.
    pub(crate) is_migrating: bool,
    pub(crate) plan: Option<Plan>,
    /// A deposed leader's plan.
    pub(crate) orphan: Option<Plan>,
    /// Whether the governor will not look for a target until it is woken.
    pub(crate) is_asleep: bool,
    /// Whether the last step lowered the series unasked. It lets a check of states see a step.
    pub(crate) lowered_unasked: bool,
}

impl Hash for State {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self {
            slots,
            cluster_version,
            peak,
            pin,
            floor,
            data_format,
            is_migrating,
            plan,
            orphan,
            is_asleep,
            lowered_unasked,
        } = self;
        let of_release = |it: &Option<Release>| Release::digit(*it) as u8;
        let of_plan =
            |it: &Option<Plan>| it.map_or(0, |it| (it.target.0 + 1) << 1 | u8::from(it.stale));
        let marks =
            u8::from(*is_migrating) | u8::from(*is_asleep) << 1 | u8::from(*lowered_unasked) << 2;
        hasher.write_u64(u64::from_le_bytes([
            cluster_version.0,
            of_release(peak),
            of_release(pin),
            of_release(floor),
            of_release(data_format),
            of_plan(plan),
            of_plan(orphan),
            marks,
        ]));
        slots.words().for_each(|it| hasher.write_u64(it));
    }
}

impl State {
    /// Every slot free, and nothing in flight.
    pub(super) fn empty(roles: impl Iterator<Item = Role>, cluster_version: Release) -> Self {
        Self {
            cluster_version,
            peak: None,
            pin: None,
            floor: None,
            data_format: None,
            is_migrating: false,
            plan: None,
            orphan: None,
            is_asleep: false,
            lowered_unasked: false,
            slots: roles.map(Slot::free).collect(),
        }
    }

    #[inline]
    pub(crate) fn slot(&self, member: Member) -> Slot {
        self.slots[member.index()]
    }

    #[inline]
    pub(crate) fn slot_mut(&mut self, member: Member) -> &mut Slot {
        &mut self.slots[member.index()]
    }

    /// Every slot, spares included.
    #[inline]
    pub fn members(&self) -> impl Iterator<Item = Member> + Clone + use<> {
        (0..self.slots.len() as u8).map(Member)
    }

    pub(crate) fn member_list(&self) -> Members {
        self.members().collect()
    }

    /// Whether `member`'s slot is a voter's or a worker's.
    #[inline]
    pub fn role(&self, member: Member) -> Role {
        self.slot(member).role()
    }

    /// The retained members of `role`, whether they are up or down.
    #[inline]
    pub fn retained_of(&self, role: Role) -> impl Iterator<Item = Member> + Clone {
        let retained = self.retained().map(|(member, _)| member);
        retained.filter(move |&it| self.role(it) == role)
    }

    /// The registry's cluster version.
    #[inline]
    pub fn cluster_version(&self) -> Release {
        self.cluster_version
    }

    /// The operator's ceiling, if one is set.
    #[inline]
    pub fn pin(&self) -> Option<Release> {
        self.pin
    }

    /// The lowest release of the series that no binary or pin may be below, if there is one.
    #[inline]
    pub fn floor(&self) -> Option<Release> {
        self.floor
    }

    /// The lowest release of the highest series whose migration has begun, if there is one.
    pub fn data_format(&self) -> Option<Release> {
        self.data_format
    }

    /// Whether the migration to [`Self::data_format`] is under way.
    pub fn is_migrating(&self) -> bool {
        self.is_migrating
    }

    /// Whether a request of `member`'s has outlived its process.
    #[inline]
    pub fn has_late_request(&self, member: Member) -> bool {
        self.slot(member).late().is_some()
    }

    /// What the registry holds about `member`.
    #[inline]
    pub fn record(&self, member: Member) -> Record {
        self.slot(member).record()
    }

    /// The binary that `member` is serving with, if it is.
    #[inline]
    pub fn running(&self, member: Member) -> Option<Binary> {
        match self.process(member) {
            Process::Running(binary) => Some(binary),
            _ => None,
        }
    }

    /// Whether `member`'s process is waiting for its request to be applied.
    #[inline]
    pub fn is_proposed(&self, member: Member) -> bool {
        matches!(self.process(member), Process::Proposed(_))
    }

    #[inline]
    pub(crate) fn process(&self, member: Member) -> Process {
        self.slot(member).process()
    }

    /// The binary of `member`'s process, however far that has got.
    #[inline]
    pub(crate) fn started(&self, member: Member) -> Option<Binary> {
        match self.process(member) {
            Process::Down => None,
            Process::Running(binary) | Process::Asking(binary) => Some(binary),
            Process::Proposed(request) => Some(request.binary),
        }
    }

    #[inline]
    pub(crate) fn late(&self, member: Member) -> Option<LateRequest> {
        self.slot(member).late()
    }

    /// The cluster version that `member` last learnt, if the spec has members keep that.
    #[inline]
    pub fn learnt(&self, member: Member) -> Option<Release> {
        self.slot(member).learnt()
    }

    /// Whether `member` has no process.
    #[inline]
    pub fn is_down(&self, member: Member) -> bool {
        matches!(self.process(member), Process::Down)
    }

    /// Whether `member` belongs to the cluster.
    #[inline]
    pub fn is_retained(&self, member: Member) -> bool {
        matches!(self.record(member), Record::Retained(_))
    }

    /// Whether `member` was expelled, and is not yet forgotten.
    #[inline]
    pub fn is_expelled(&self, member: Member) -> bool {
        matches!(self.record(member), Record::Expelled(_))
    }

    /// The retained members, each with its recorded binary.
    #[inline]
    pub fn retained(&self) -> impl Iterator<Item = (Member, Binary)> + Clone {
        (self.members().zip(self.slots.iter())).filter_map(|(member, slot)| match slot.record() {
            Record::Retained(binary) => Some((member, binary)),
            _ => None,
        })
    }

    /// The retained members that are running, each with its running binary.
    #[inline]
    pub fn serving(&self) -> impl Iterator<Item = (Member, Binary)> + Clone {
        self.retained()
            .filter_map(|(member, _)| Some((member, self.running(member)?)))
    }
}
