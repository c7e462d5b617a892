//! Numbers the slots that a spec allows, with few gaps, blanking their dead values on the way.

use std::collections::{BTreeMap, BTreeSet};

use super::Protocol;
use super::dead_values::Blanking;
use super::slot::Slot;
use super::state::{LateRequest, Process, Record, Request};
use crate::spec::switches::Check;

/// The digit of a value that the spec does not allow. It is above any slot's number.
const FOREIGN: u64 = 1 << 32;

/// Each of a slot's four bytes is a digit, whose base is how many values it takes once blanked.
/// Numbers compare as blanked slots do, and a free slot's is 0.
#[derive(Clone, Debug)]
pub(super) struct Numbering {
    /// What each value of each byte adds to the number: first for other members, then for the
    /// expelled, in whom more is dead.
    digits: Box<[[[u64; 256]; 4]; 2]>,
    /// Every number is below this.
    pub(super) count: u64,
}

impl Numbering {
    pub(super) fn new(protocol: &Protocol) -> Self {
        let slots = every_value_with_every_record(protocol);
        let (mut digits, mut count) = (Box::new([[[FOREIGN; 256]; 4]; 2]), 1);
        for part in 0..4 {
            let byte = |slot: Slot| usize::from(slot.bits().to_le_bytes()[part]);
            let mut blanked_as = BTreeMap::new();
            for &slot in &slots {
                let blanked = byte(protocol.blanked_slot(slot, Blanking::All));
                let earlier = blanked_as.insert((slot.is_expelled(), byte(slot)), blanked);
                assert!(
                    earlier.is_none_or(|it| it == blanked),
                    "blanking reads another byte"
                );
            }
            let values: BTreeSet<usize> = blanked_as.values().copied().collect();
            for ((is_expelled, value), blanked) in blanked_as {
                let digit = values.range(..blanked).count() as u64;
                digits[usize::from(is_expelled)][part][value] = digit * count;
            }
            count *= values.len() as u64;
        }
        Self { digits, count }
    }

    #[inline]
    pub(super) fn number(&self, slot: Slot) -> u32 {
        let digits = &self.digits[usize::from(slot.is_expelled())];
        let parts = digits.iter().zip(slot.bits().to_le_bytes());
        let number: u64 = parts.map(|(digits, byte)| digits[usize::from(byte)]).sum();
        number
            .try_into()
            .expect("every value that a spec allows has a digit")
    }
}

fn every_value_with_every_record(protocol: &Protocol) -> Vec<Slot> {
    let binaries = protocol.releases.binaries();
    let records = binaries
        .iter()
        .flat_map(|&it| [Record::Retained(it), Record::Expelled(it)]);
    let mut slots = Vec::new();
    for record in records.chain([Record::None]) {
        let mut add = |set: &dyn Fn(&mut Slot)| {
            let mut slot = Slot::FREE;
            slot.set_record(record);
            set(&mut slot);
            slots.push(slot);
        };
        for &binary in binaries {
            add(&|slot| slot.set_process(Process::Asking(binary)));
            add(&|slot| slot.set_process(Process::Running(binary)));
            for judged_at_commit in [false, true] {
                let request = Request {
                    binary,
                    judged_at_commit,
                };
                add(&|slot| slot.set_process(Process::Proposed(request)));
                for superseded in [false, true] {
                    add(&|slot| {
                        slot.set_late(Some(LateRequest {
                            request,
                            superseded,
                        }))
                    });
                }
            }
            if protocol.spec.restart_check == Check::Local {
                add(&|slot| slot.set_learnt(binary.release));
            }
        }
    }
    slots
}
