//! All that belongs to one member, in one word, because a search mostly copies and compares states.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::releases::{Binary, Release};
use crate::spec::{MAX_RELEASES, MAX_SLOTS, Role};

/// What the registry holds about a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Record {
    /// It has not joined.
    #[default]
    None,
    /// It was expelled, having last registered this binary.
    Expelled(Binary),
    /// It belongs to the cluster, and last registered this binary.
    Retained(Binary),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Process {
    #[default]
    Down,
    Running(Binary),
    Asking(Binary),
    Proposed(Request),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Request {
    /// Whether its check is `commit`. The other checks are over by the time it is proposed.
    pub(crate) judged_at_commit: bool,
    pub(crate) binary: Binary,
}

/// A request that outlived its process. One that is superseded is refused unjudged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LateRequest {
    pub(crate) superseded: bool,
    pub(crate) request: Request,
}

/// A member's role, record, process, late request and disk, from the highest bits down. So slots sort
/// as those parts do. The default is a voter's free slot.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot(u32);

/// Where a part lies: its lowest bit, and how many it has.
type Field = (u32, u32);

const ROLE: Field = (31, 1);
// Each of these three is a tag, above a binary.
const RECORD: Field = (24, 7);
const PROCESS: Field = (16, 8);
const LATE: Field = (9, 7);
const BINARY_BITS: u32 = 5;
/// The learnt version and the format, as two digits in base [`RELEASES_OR_NONE`].
const DISK: Field = (0, 9);
const RELEASES_OR_NONE: u32 = MAX_RELEASES as u32 + 1;

const _: () = assert!(2 * MAX_RELEASES <= 1 << BINARY_BITS);
const _: () = assert!(RELEASES_OR_NONE.pow(2) <= 1 << DISK.1);

impl Slot {
    /// One that no member of `role` has taken.
    #[inline(always)]
    pub(crate) fn free(role: Role) -> Self {
        Self((role as u32) << ROLE.0)
    }

    #[inline(always)]
    pub(crate) fn role(self) -> Role {
        match self.get(ROLE) {
            0 => Role::Voter,
            _ => Role::Worker,
        }
    }

    /// Voters first, and in each role the fullest slot first.
    #[inline(always)]
    pub(crate) fn rank(self) -> u32 {
        self.0 ^ ((1 << ROLE.0) - 1)
    }

    #[inline(always)]
    fn get(self, (lowest, bits): Field) -> u32 {
        self.0 >> lowest & ((1 << bits) - 1)
    }

    #[inline(always)]
    fn set(&mut self, (lowest, bits): Field, value: u32) {
        self.0 = self.0 & !(((1 << bits) - 1) << lowest) | value << lowest;
    }

    #[inline(always)]
    fn tagged(self, field: Field) -> (u32, Binary) {
        let binary = Binary::numbered(self.get((field.0, BINARY_BITS)));
        (self.get(field) >> BINARY_BITS, binary)
    }

    #[inline(always)]
    fn set_tagged(&mut self, field: Field, (tag, binary): (u32, Binary)) {
        self.set(field, tag << BINARY_BITS | binary.number());
    }

    #[inline(always)]
    pub(crate) fn record(self) -> Record {
        match self.tagged(RECORD) {
            (0, _) => Record::None,
            (1, binary) => Record::Expelled(binary),
            (_, binary) => Record::Retained(binary),
        }
    }

    #[inline(always)]
    pub(crate) fn set_record(&mut self, record: Record) {
        let tagged = match record {
            Record::None => (0, Binary::BLANK),
            Record::Expelled(binary) => (1, binary),
            Record::Retained(binary) => (2, binary),
        };
        self.set_tagged(RECORD, tagged);
    }

    #[inline(always)]
    pub(crate) fn process(self) -> Process {
        match self.tagged(PROCESS) {
            (0, _) => Process::Down,
            (1, binary) => Process::Running(binary),
            (2, binary) => Process::Asking(binary),
            (tag, binary) => Process::Proposed(Request {
                judged_at_commit: tag > 3,
                binary,
            }),
        }
    }

    #[inline(always)]
    pub(crate) fn set_process(&mut self, process: Process) {
        let tagged = match process {
            Process::Down => (0, Binary::BLANK),
            Process::Running(binary) => (1, binary),
            Process::Asking(binary) => (2, binary),
            Process::Proposed(it) => (3 + u32::from(it.judged_at_commit), it.binary),
        };
        self.set_tagged(PROCESS, tagged);
    }

    #[inline(always)]
    pub(crate) fn late(self) -> Option<LateRequest> {
        let (tag, binary) = self.tagged(LATE);
        let marks = tag.checked_sub(1)?;
        Some(LateRequest {
            superseded: marks == 2,
            request: Request {
                judged_at_commit: marks == 1,
                binary,
            },
        })
    }

    #[inline(always)]
    pub(crate) fn set_late(&mut self, late: Option<LateRequest>) {
        let tagged = late.map_or((0, Binary::BLANK), |it| {
            let marks = match it.superseded {
                true => 2,
                false => u32::from(it.request.judged_at_commit),
            };
            (1 + marks, it.request.binary)
        });
        self.set_tagged(LATE, tagged);
    }

    /// The cluster version that it last learnt, if the spec has members keep that.
    #[inline(always)]
    pub(crate) fn learnt(self) -> Option<Release> {
        Release::from_digit(self.get(DISK) / RELEASES_OR_NONE)
    }

    /// The series that its disk is in, as that series' lowest release. Only for `disk-upgrade`.
    #[inline(always)]
    pub(crate) fn disk_format(self) -> Option<Release> {
        Release::from_digit(self.get(DISK) % RELEASES_OR_NONE)
    }

    #[inline(always)]
    pub(crate) fn set_disk(&mut self, learnt: Option<Release>, format: Option<Release>) {
        let digits = Release::digit(learnt) * RELEASES_OR_NONE + Release::digit(format);
        self.set(DISK, digits);
    }

    #[inline(always)]
    pub(crate) fn set_learnt(&mut self, learnt: Option<Release>) {
        self.set_disk(learnt, self.disk_format());
    }

    /// Every part that a step can change, for code that must not leave one out.
    pub(crate) fn parts(self) -> (Record, Process, Option<LateRequest>, [Option<Release>; 2]) {
        let disk = [self.learnt(), self.disk_format()];
        (self.record(), self.process(), self.late(), disk)
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.role(), self.parts()).fmt(formatter)
    }
}

/// A cluster's slots. Those past its size are always free, so that two compare as whole arrays.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Slots {
    all: [Slot; MAX_SLOTS],
    size: u8,
}

impl Slots {
    /// Two slots to a word, for hashing.
    #[inline(always)]
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        let (pairs, []) = self.all.as_chunks() else {
            unreachable!("there is room for an even number");
        };
        let word = |[one, other]: &[Slot; 2]| u64::from(one.0) | u64::from(other.0) << 32;
        pairs.iter().take(self.len().div_ceil(2)).map(word)
    }
}

impl FromIterator<Slot> for Slots {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        slots.into_iter().fold(Self::default(), |mut own, slot| {
            own.all[usize::from(own.size)] = slot;
            own.size += 1;
            own
        })
    }
}

impl Deref for Slots {
    type Target = [Slot];

    #[inline(always)]
    fn deref(&self) -> &[Slot] {
        &self.all[..MAX_SLOTS.min(self.size.into())]
    }
}

impl DerefMut for Slots {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Slot] {
        &mut self.all[..MAX_SLOTS.min(self.size.into())]
    }
}

impl fmt::Debug for Slots {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_comes_back_as_it_was_set_and_slots_sort_as_their_parts_do() {
        let mut random = fastrand::Rng::with_seed(0);
        let mut any_slot = || {
            let [recorded, binary, late] = [(); 3].map(|()| Binary::numbered(random.u32(..32)));
            let disk = [(); 2].map(|()| Release::from_digit(random.u32(..RELEASES_OR_NONE)));
            let [request, late] = [binary, late].map(|binary| Request {
                judged_at_commit: random.bool(),
                binary,
            });
            let late = LateRequest {
                superseded: !late.judged_at_commit && random.bool(),
                request: late,
            };
            let records = [
                Record::None,
                Record::Expelled(recorded),
                Record::Retained(recorded),
            ];
            let processes = [
                Process::Down,
                Process::Running(binary),
                Process::Asking(binary),
                Process::Proposed(request),
            ];
            let parts = (
                random.choice(records).unwrap(),
                random.choice(processes).unwrap(),
                random.bool().then_some(late),
                disk,
            );
            let mut slot = Slot(random.u32(..));
            slot.set_record(parts.0);
            slot.set_process(parts.1);
            slot.set_late(parts.2);
            slot.set_disk(disk[0], disk[1]);
            assert_eq!(slot.parts(), parts);
            slot
        };
        let mut slots = Vec::from_iter((0..20_000).map(|_| any_slot()));
        slots.sort();
        assert!(slots.is_sorted_by_key(|it| (it.role(), it.parts())));
    }
}
