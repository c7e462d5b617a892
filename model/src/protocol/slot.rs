//! Packs one member into 32 bits, so that states are small and sort quickly.
//!
//! Each of its four parts is a byte: a tag in the top three bits, then a release and the flag.
//! Tag 0 always means "nothing here".

use super::releases::{Binary, Release};
use super::state::{LateRequest, Process, Record, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

const RECORD: u32 = 24;
const PROCESS: u32 = 16;
const LATE: u32 = 8;
const LEARNT: u32 = 0;

impl Slot {
    pub(super) const FREE: Self = Self(0);

    pub(super) fn bits(self) -> u32 {
        self.0
    }

    fn get(self, part: u32) -> (u8, Binary) {
        let byte = (self.0 >> part) as u8;
        let binary = Binary {
            release: Release(byte >> 1 & 0b1111),
            flagged: byte & 1 == 1,
        };
        (byte >> 5, binary)
    }

    fn set(&mut self, part: u32, (tag, binary): (u8, Binary)) {
        let byte = tag << 5 | binary.release.0 << 1 | u8::from(binary.flagged);
        self.0 = self.0 & !(0xff << part) | u32::from(byte) << part;
    }

    pub(super) fn is_retained(self) -> bool {
        self.get(RECORD).0 > 1
    }

    pub(super) fn is_expelled(self) -> bool {
        self.get(RECORD).0 == 1
    }

    pub(super) fn is_down(self) -> bool {
        self.get(PROCESS).0 == 0
    }

    pub(super) fn has_late_request(self) -> bool {
        self.get(LATE).0 != 0
    }

    pub(super) fn record(self) -> Record {
        match self.get(RECORD) {
            (0, _) => Record::None,
            (1, binary) => Record::Expelled(binary),
            (_, binary) => Record::Retained(binary),
        }
    }

    pub(super) fn set_record(&mut self, record: Record) {
        let value = match record {
            Record::None => (0, Binary::BLANK),
            Record::Expelled(binary) => (1, binary),
            Record::Retained(binary) => (2, binary),
        };
        self.set(RECORD, value);
    }

    pub(super) fn process(self) -> Process {
        match self.get(PROCESS) {
            (0, _) => Process::Down,
            (1, binary) => Process::Running(binary),
            (2, binary) => Process::Asking(binary),
            (tag, binary) => Process::Proposed(Request {
                binary,
                judged_at_commit: tag == 4,
            }),
        }
    }

    pub(super) fn set_process(&mut self, process: Process) {
        let value = match process {
            Process::Down => (0, Binary::BLANK),
            Process::Running(binary) => (1, binary),
            Process::Asking(binary) => (2, binary),
            Process::Proposed(request) => (3 + u8::from(request.judged_at_commit), request.binary),
        };
        self.set(PROCESS, value);
    }

    pub(super) fn late(self) -> Option<LateRequest> {
        let (tag, binary) = self.get(LATE);
        (tag != 0).then_some(LateRequest {
            request: Request {
                binary,
                judged_at_commit: tag & 0b001 != 0,
            },
            superseded: tag & 0b010 != 0,
        })
    }

    pub(super) fn set_late(&mut self, late: Option<LateRequest>) {
        let value = late.map_or((0, Binary::BLANK), |late| {
            let judged = u8::from(late.request.judged_at_commit);
            let tag = 0b100 | u8::from(late.superseded) << 1 | judged;
            (tag, late.request.binary)
        });
        self.set(LATE, value);
    }

    pub(super) fn learnt(self) -> Option<Release> {
        let (tag, binary) = self.get(LEARNT);
        (tag != 0).then_some(binary.release)
    }

    pub(super) fn set_learnt(&mut self, release: Release) {
        let flagged = false;
        self.set(LEARNT, (1, Binary { release, flagged }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::MAX_RELEASES;

    #[test]
    fn every_value_reads_back_and_leaves_its_neighbours_alone() {
        for index in 0..MAX_RELEASES as u8 {
            for bits in 0..8 {
                let [flagged, judged_at_commit, superseded] = [1, 2, 4].map(|bit| bits & bit != 0);
                let release = Release(index);
                let binary = Binary { release, flagged };
                let request = Request {
                    binary,
                    judged_at_commit,
                };
                let records = [
                    Record::Retained(binary),
                    Record::Expelled(binary),
                    Record::None,
                ];
                let processes = [
                    Process::Asking(binary),
                    Process::Proposed(request),
                    Process::Running(binary),
                    Process::Down,
                ];
                let late = LateRequest {
                    request,
                    superseded,
                };
                let mut slot = Slot::FREE;
                assert_eq!(slot.learnt(), None);
                slot.set_learnt(release);
                for record in records {
                    for process in processes {
                        for late in [Some(late), None] {
                            slot.set_record(record);
                            slot.set_process(process);
                            slot.set_late(late);
                            assert_eq!(
                                (slot.is_retained(), slot.is_down(), slot.has_late_request()),
                                (
                                    record == records[0],
                                    process == Process::Down,
                                    late.is_some()
                                )
                            );
                            assert_eq!(
                                (slot.record(), slot.process(), slot.late(), slot.learnt()),
                                (record, process, late, Some(release))
                            );
                        }
                    }
                }
            }
        }
    }
}
