//! What can happen to a cluster.

use std::rc::Rc;
use std::time::Duration;

use super::{FIRST, LAST_MINOR, Scenario, USUAL_LATENCY};
use crate::world::{Order, PORTS, Release, name};

impl Scenario {
    pub(super) fn leader(&self) -> Option<usize> {
        let world = self.world.borrow();
        let status = world.status.as_ref()?;
        (0..self.size).find(|it| status.member(&name(*it)).is_some_and(|it| it.leader))
    }

    pub(super) fn strike(&mut self) {
        let slot = self.random.usize(..self.size);
        let slot = self
            .leader()
            .filter(|_| self.random.u8(..3) == 0)
            .unwrap_or(slot);
        let other = name((slot + self.random.usize(1..self.size)) % self.size);
        let (victim, minor) = (name(slot), self.world.borrow().minor);
        match self.random.u8(..31) {
            0..=1 => self.crash(slot),
            2 => {
                self.note(format_args!("{victim} will lose power during a sync"));
                let syncs = self.random.u64(..12);
                self.world.borrow().slots[slot]
                    .machine
                    .cut_power_after(syncs);
            }
            3 => {
                self.note(format_args!("{victim} is told to stop"));
                self.world.borrow().slots[slot].terminate.notify_one();
            }
            4..=7 => {
                let step = self.random.choice([0, 1, 2, 2, 2, 3]).unwrap();
                let minor = (minor + step).saturating_sub(1).min(LAST_MINOR - 1);
                let flagged = self.random.u8(..3) == 0;
                self.start(slot, Release { minor, flagged });
            }
            8..=12 => self.start_those_down(|minor| (minor + 1).min(LAST_MINOR - 1)),
            13 => self.restart_everyone(),
            14 => {
                self.note(format_args!("{victim} is cut off from the other members"));
                for other in (0..self.size).filter(|it| *it != slot) {
                    self.sim.partition(&*victim, name(other));
                }
            }
            15 => {
                self.note(format_args!("messages from {victim} to {other} are lost"));
                self.sim.partition_oneway(victim, other);
            }
            16 => {
                self.note(format_args!(
                    "messages between {victim} and {other} are held"
                ));
                self.sim.hold(victim, other);
            }
            17 => {
                self.note(format_args!(
                    "the link between {victim} and {other} is slow"
                ));
                self.sim
                    .set_link_max_message_latency(victim, other, Duration::from_millis(900));
            }
            18 => self.order(Order::Expel(slot)),
            19 => {
                let below = self.random.u64(..2);
                self.order(Order::Pin(minor.saturating_sub(below)));
            }
            20 => self.order(Order::Unpin),
            21 => {
                let mut world = self.world.borrow_mut();
                let own = &mut world.slots[slot];
                own.port = PORTS[usize::from(own.port == PORTS[0])];
                drop(world);
                self.note(format_args!("{victim} moves to its other port"));
                self.start(slot, Release { minor, ..FIRST });
            }
            22 => self.slow_link(slot),
            23 => self.slow_disk(slot),
            24 => self.order(Order::Put(100_000)),
            25 => self.order(Order::ReplacePin(minor.saturating_sub(1))),
            26 => self.damage(slot, minor),
            _ => self.heal(),
        }
    }

    pub(super) fn heal(&mut self) {
        self.note("the network and the disks heal");
        for first in 0..self.size {
            let machine = self.world.borrow().slots[first].machine.clone();
            machine.set_sync_time(Duration::ZERO);
            machine.network().set_bandwidth(None);
            for second in 0..first {
                let (first, second) = (&*name(first), &*name(second));
                self.sim.release(first, second);
                self.sim.repair(first, second);
                self.sim
                    .set_link_max_message_latency(first, second, USUAL_LATENCY);
            }
        }
    }

    /// Flips a bit of redb's header, which says which commit is the last.
    fn damage(&mut self, slot: usize, minor: u64) {
        self.crash(slot);
        let bytes = if self.random.bool() { 9..10 } else { 0..320 };
        let bit = self.random.usize(bytes.start * 8..bytes.end * 8);
        let mut world = self.world.borrow_mut();
        if world.slots[slot].damage.is_none() && world.flip(slot, bit) {
            world.slots[slot].damage = Some(bit);
            world.note(format_args!("bit {bit} of {}'s store flips", name(slot)));
        }
        drop(world);
        self.start(slot, Release { minor, ..FIRST });
    }

    pub(super) fn crash(&mut self, slot: usize) {
        if self.sim.is_host_running(name(slot)) {
            self.note(format_args!("{} loses power", name(slot)));
        }
        self.world.borrow().slots[slot].machine.cut_power();
        self.sim.crash(name(slot));
    }

    pub(super) fn start(&mut self, slot: usize, release: Release) {
        self.crash(slot);
        self.note(format_args!("{} starts {release:?}", name(slot)));
        let mut world = self.world.borrow_mut();
        let own = &mut world.slots[slot];
        let machine = own.machine.restarted(self.random.u64(..));
        (own.release, own.machine, own.terminate) = (release, machine, Rc::default());
        drop(world);
        self.sim.bounce(name(slot));
    }

    fn start_those_down(&mut self, choose: impl Fn(u64) -> u64) {
        let minor = choose(self.world.borrow().minor);
        for slot in 0..self.size {
            if !self.sim.is_host_running(name(slot)) {
                self.start(slot, Release { minor, ..FIRST });
            }
        }
    }

    pub(super) fn restart_everyone(&mut self) {
        (0..self.size).for_each(|slot| self.crash(slot));
        self.start_those_down(|minor| minor);
    }
}
