//! One state of a cluster. It is `Copy`, and no other file knows how a member is laid out in it.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::releases::{Binary, Release};
use super::slot::Slot;
use crate::spec::MAX_SLOTS;

/// A slot in the cluster, shown as `i1`, `i2`, and so on. It keeps its name along a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member(pub(super) u8);

impl Member {
    /// Its place among the slots, from 0.
    #[doc(hidden)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl fmt::Display for Member {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "i{}", self.0 + 1)
    }
}

/// What the registry holds about a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// It has not joined.
    None,
    /// It belongs to the cluster, and last registered this binary.
    Retained(Binary),
    /// It was expelled, having last registered this binary.
    Expelled(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Process {
    Down,
    Asking(Binary),
    Proposed(Request),
    Running(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Request {
    pub(crate) binary: Binary,
    /// Whether its check is `commit`. The other checks are over by the time it is proposed.
    pub(crate) judged_at_commit: bool,
}

/// A request that outlived its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LateRequest {
    pub(crate) request: Request,
    pub(crate) superseded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub(crate) target: Release,
    /// Whether the registry changed since it was planned. Tracked only for the `revision` guard.
    pub(crate) stale: bool,
}

/// The registry, every member's process, and the proposals in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    /// Those past `slot_count` stay free.
    slots: [Slot; MAX_SLOTS],
    slot_count: u8,
    pub(crate) cluster_version: Release,
    pub(crate) pin: Option<Release>,
    pub(crate) plan: Option<Plan>,
    /// A deposed leader's plan.
    pub(crate) orphan: Option<Plan>,
    /// Whether the last step lowered the series unasked. It lets a check of states see a step.
    pub(crate) lowered_unasked: bool,
}

impl State {
    /// Every slot free, and nothing in flight.
    pub(super) fn empty(slot_count: usize, cluster_version: Release) -> Self {
        Self {
            slots: [Slot::FREE; MAX_SLOTS],
            slot_count: slot_count as u8,
            cluster_version,
            pin: None,
            plan: None,
            orphan: None,
            lowered_unasked: false,
        }
    }

    /// Every slot, spares included.
    pub fn members(&self) -> impl Iterator<Item = Member> + Clone + use<> {
        (0..self.slot_count).map(Member)
    }

    /// The registry's cluster version.
    pub fn cluster_version(&self) -> Release {
        self.cluster_version
    }

    /// The operator's ceiling, if one is set.
    pub fn pin(&self) -> Option<Release> {
        self.pin
    }

    /// Whether a request of `member`'s has outlived its process.
    #[doc(hidden)]
    pub fn has_late_request(&self, member: Member) -> bool {
        self.slots[member.index()].has_late_request()
    }

    /// What the registry holds about `member`.
    #[doc(hidden)]
    pub fn record(&self, member: Member) -> Record {
        self.slots[member.index()].record()
    }

    /// The binary that `member` is serving with, if it is.
    pub fn running(&self, member: Member) -> Option<Binary> {
        match self.process(member) {
            Process::Running(binary) => Some(binary),
            _ => None,
        }
    }

    /// Whether `member`'s process is waiting for its request to be applied.
    #[doc(hidden)]
    pub fn is_proposed(&self, member: Member) -> bool {
        matches!(self.process(member), Process::Proposed(_))
    }

    pub(crate) fn process(&self, member: Member) -> Process {
        self.slots[member.index()].process()
    }

    pub(crate) fn late(&self, member: Member) -> Option<LateRequest> {
        self.slots[member.index()].late()
    }

    /// The cluster version that `member` last learnt. Tracked only for the `local` check.
    #[doc(hidden)]
    pub fn learnt(&self, member: Member) -> Option<Release> {
        self.slots[member.index()].learnt()
    }

    #[doc(hidden)]
    pub fn is_down(&self, member: Member) -> bool {
        self.slots[member.index()].is_down()
    }

    #[doc(hidden)]
    pub fn is_retained(&self, member: Member) -> bool {
        self.slots[member.index()].is_retained()
    }

    #[doc(hidden)]
    pub fn is_expelled(&self, member: Member) -> bool {
        self.slots[member.index()].is_expelled()
    }

    /// The retained members, each with its recorded binary.
    pub(crate) fn retained(&self) -> impl Iterator<Item = (Member, Binary)> + Clone {
        self.members()
            .filter_map(|member| match self.record(member) {
                Record::Retained(binary) => Some((member, binary)),
                _ => None,
            })
    }

    /// The retained members that are running, each with its running binary.
    pub(crate) fn serving(&self) -> impl Iterator<Item = (Member, Binary)> + Clone {
        self.retained()
            .filter_map(|(member, _)| Some((member, self.running(member)?)))
    }

    /// Whether more than half of the retained members are not down.
    #[doc(hidden)]
    #[inline]
    pub fn has_quorum(&self) -> bool {
        let is_up = |slot: Slot| slot.is_retained() & !slot.is_down();
        2 * self.count(is_up) > self.retained_count()
    }

    #[inline]
    pub(super) fn retained_count(&self) -> usize {
        self.count(Slot::is_retained)
    }

    #[inline]
    pub(super) fn late_request_count(&self) -> usize {
        self.count(Slot::has_late_request)
    }

    /// A free slot must not be `counted`. Then the loop has a fixed length, and no branch.
    #[inline]
    fn count(&self, counted: impl Fn(Slot) -> bool) -> usize {
        let ones = self.slots.iter().map(|&slot| u32::from(counted(slot)));
        ones.sum::<u32>() as usize
    }

    pub(super) fn slot(&self, member: Member) -> Slot {
        self.slots[member.index()]
    }

    pub(super) fn set_slot(&mut self, member: Member, slot: Slot) {
        self.slots[member.index()] = slot;
    }

    pub(super) fn set_record(&mut self, member: Member, record: Record) {
        self.slots[member.index()].set_record(record);
    }

    pub(super) fn set_process(&mut self, member: Member, process: Process) {
        self.slots[member.index()].set_process(process);
    }

    pub(super) fn set_late(&mut self, member: Member, late: Option<LateRequest>) {
        self.slots[member.index()].set_late(late);
    }

    pub(super) fn set_learnt(&mut self, member: Member, version: Release) {
        self.slots[member.index()].set_learnt(version);
    }

    pub(super) fn free(&mut self, member: Member) {
        self.slots[member.index()] = Slot::FREE;
    }

    pub(super) fn shares_all_but_members_with(&self, other: &Self) -> bool {
        let slots = self.slots;
        *self == Self { slots, ..*other }
    }

    /// This state with one slot fewer, and what was in it. Later members move up.
    pub(crate) fn without(mut self, member: Member) -> (Self, Slot) {
        let slot = self.slots[member.index()];
        self.slots.copy_within(member.index() + 1.., member.index());
        self.slots[MAX_SLOTS - 1] = Slot::FREE;
        self.slot_count -= 1;
        (self, slot)
    }

    /// This state with `slot` as one more member.
    pub(crate) fn with(mut self, slot: Slot) -> Self {
        self.slots[usize::from(self.slot_count)] = slot;
        self.slot_count += 1;
        self
    }

    /// The one state that stands for all that differ from this only in members' names.
    pub(crate) fn canonical(mut self) -> Self {
        self.slots[..self.slot_count.into()].sort_unstable_by(|a, b| b.cmp(a));
        self
    }

    /// The member here that `canonical_member` stands for in [`Self::canonical`].
    pub(crate) fn member_behind(&self, canonical_member: Member) -> Member {
        let mut order: [u8; MAX_SLOTS] = std::array::from_fn(|index| index as u8);
        // A stable sort, so that among equals the lowest name goes first.
        order[..self.slot_count.into()].sort_by_key(|&i| std::cmp::Reverse(self.slots[i as usize]));
        Member(order[canonical_member.index()])
    }
}

/// Whole words hash several times faster than the derived field-by-field walk.
impl Hash for State {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self {
            slots,
            slot_count,
            cluster_version,
            pin,
            plan,
            orphan,
            lowered_unasked,
        } = self;
        let plan_byte =
            |plan: &Option<Plan>| plan.map_or(u8::MAX, |it| it.target.0 << 1 | u8::from(it.stale));
        hasher.write_u64(u64::from_le_bytes([
            cluster_version.0,
            pin.map_or(u8::MAX, |pin| pin.0),
            plan_byte(plan),
            plan_byte(orphan),
            u8::from(*lowered_unasked),
            0,
            0,
            0,
        ]));
        for pair in slots[..usize::from(*slot_count)].chunks(2) {
            let word = |word: u64, slot: &Slot| word << 32 | u64::from(slot.bits());
            hasher.write_u64(pair.iter().fold(0, word));
        }
    }
}
