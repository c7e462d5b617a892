//! Slow is not dead: a cluster whose links and disks are all slow must still get its work done.

use std::time::Duration;

use super::Scenario;
use crate::world::{Order, Sabotage, name};

const BYTES_A_SECOND: u32 = 150_000;
/// It takes longer to cross a link than any one wait of a member's.
const LARGE_BYTES: usize = 700_000;

impl Scenario {
    pub(super) fn slow_link(&mut self, slot: usize) {
        self.note(format_args!(
            "{} takes in {BYTES_A_SECOND} bytes a second",
            name(slot)
        ));
        let bandwidth = if self.is_sabotaged(Sabotage::DeadLinks) {
            1000
        } else {
            BYTES_A_SECOND
        };
        self.world.borrow().slots[slot]
            .machine
            .network()
            .set_bandwidth(Some(bandwidth));
    }

    pub(super) fn slow_disk(&mut self, slot: usize) {
        let time = Duration::from_millis(self.random.choice([30, 300, 800]).unwrap());
        self.note(format_args!("a sync takes {} {time:?}", name(slot)));
        self.world.borrow().slots[slot].machine.set_sync_time(time);
    }

    /// Its heartbeats go on, and it must give up the lead all the same.
    pub(super) fn hang_leaders_disk(&mut self) -> turmoil::Result {
        let Some(leader) = self.leader().filter(|_| self.size > 2) else {
            return Ok(());
        };
        self.note(format_args!("the disk of {} hangs", name(leader)));
        self.world.borrow().slots[leader]
            .machine
            .set_sync_time(Duration::from_secs(3600));
        for _ in 0..30 {
            self.pass(1000)?;
            if self.leader().is_some_and(|it| it != leader) {
                self.crash(leader);
                return Ok(());
            }
        }
        Err("a leader whose disk hangs kept the lead".into())
    }

    /// Slows everyone and kills the leader. A large write and small ones must commit all the same.
    pub(super) fn crawl(&mut self) -> turmoil::Result {
        for slot in 0..self.size {
            self.slow_link(slot);
            self.slow_disk(slot);
        }
        if let Some(leader) = self.leader().filter(|_| self.size > 2) {
            self.crash(leader);
        }
        let small_writes = |it: &Self| -> usize {
            it.world
                .borrow()
                .writes
                .iter()
                .map(|it| it.acknowledged.len())
                .sum()
        };
        let (small, large) = (small_writes(self), self.world.borrow().large_writes);
        self.order(Order::Put(LARGE_BYTES));
        for second in 1..=90 {
            self.pass(1000)?;
            if self.world.borrow().large_writes > large && small_writes(self) > small + 5 {
                return Ok(());
            }
            // One that met the election may have failed.
            if second == 30 {
                self.order(Order::Put(LARGE_BYTES));
            }
        }
        Err("the slow cluster stalled".into())
    }
}
