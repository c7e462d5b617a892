//! One run: a cluster forms, suffers, is healed and upgraded, and is audited.

mod copy;
mod faults;
mod migration;
mod slowness;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use turmoil::Sim;

pub use self::copy::restore_a_copy;
pub use self::migration::crash_a_migration;
use crate::clients::{self, Terminal, WRITERS};
use crate::machine::Machine;
use crate::member;
use crate::network::Network;
use crate::world::{Order, PORTS, Release, Sabotage, Shared, Slot, World, name, version};

const FIRST: Release = Release {
    minor: 1,
    flagged: false,
};
/// No fault starts this one, so every run must bump to reach it.
const LAST_MINOR: u64 = 4;
const FAULTS: usize = 40;
const USUAL_LATENCY: Duration = Duration::from_millis(20);

struct Scenario {
    sim: Sim<'static>,
    world: Shared,
    random: Rng,
    size: usize,
}

/// The journal, which ends with the violation if there was one.
pub fn run(seed: u64, sabotage: Option<Sabotage>) -> Result<String, String> {
    let mut random = Rng::with_seed(seed);
    let size = random.choice([2, 3, 3, 3, 4, 5, 7]).unwrap();
    let mut scenario = Scenario::new(seed, random, size, sabotage);
    // 1.3 has none, so that a cluster can still fall from there.
    if seed % 2 == 1 {
        scenario.world.borrow_mut().migrations =
            [2, LAST_MINOR].map(|it| version(it).series()).into();
    }
    let result = scenario.play();
    scenario.journal(result)
}

impl Scenario {
    fn journal(&self, result: turmoil::Result) -> Result<String, String> {
        let journal = self.world.borrow().journal.clone();
        match result {
            Ok(()) => Ok(journal),
            Err(violation) => Err(format!("{journal}{violation}")),
        }
    }

    fn new(seed: u64, mut random: Rng, size: usize, sabotage: Option<Sabotage>) -> Self {
        let slot = |_| Slot {
            release: FIRST,
            generation: 0,
            port: PORTS[0],
            home_port: PORTS[0],
            machine: Machine::new(random.u64(..), Network::default()),
            terminate: Rc::default(),
            damage: None,
            is_a_copy: false,
        };
        let world = Rc::new(RefCell::new(World {
            sabotage,
            migrations: Vec::new(),
            floor: None,
            migrated: None,
            migration: None,
            directory: tempfile::tempdir().unwrap(),
            slots: (0..size).map(slot).collect(),
            orders: Default::default(),
            writes: (0..WRITERS).map(|_| Default::default()).collect(),
            large_writes: 0,
            clients_should_stop: false,
            status: None,
            minor: FIRST.minor,
            now: Duration::ZERO,
            journal: String::new(),
        }));
        let mut sim = turmoil::Builder::new()
            .rng_seed(seed)
            .enable_random_order()
            .tick_duration(Duration::from_millis(5))
            .max_message_latency(USUAL_LATENCY)
            .simulation_duration(Duration::from_secs(600))
            .tcp_capacity(1024)
            .build();
        for slot in 0..size {
            let (network, world) = (world.borrow().slots[slot].machine.network(), world.clone());
            sim.host(name(slot), move || {
                network.clone().run(member::run(world.clone(), slot))
            });
        }
        let mut scenario = Self {
            sim,
            world,
            random,
            size,
        };
        for writer in 0..WRITERS {
            scenario.add_client(&format!("writer{writer}"), |it| clients::write(it, writer));
            scenario.add_client(&format!("reader{writer}"), |it| clients::read(it, writer));
        }
        scenario.add_client("operator", clients::operate);
        scenario
    }

    fn add_client<F>(&mut self, name: &str, software: impl FnOnce(Terminal) -> F)
    where
        F: Future<Output = turmoil::Result> + 'static,
    {
        let network = Network::default();
        let terminal = Terminal {
            world: self.world.clone(),
            network: network.clone(),
            random: self.random.fork(),
        };
        self.sim.client(name, network.run(software(terminal)));
    }

    fn play(&mut self) -> turmoil::Result {
        // Some runs are struck while the cluster is still forming.
        let calm = self.random.u64(0..3000);
        self.pass(calm)?;
        if self.is_sabotaged(Sabotage::ForgetfulDisks) {
            self.world
                .borrow()
                .slots
                .iter()
                .for_each(|it| it.machine.skip_syncs());
            self.pass(2000)?;
            self.restart_everyone();
        }
        for _ in 0..FAULTS {
            self.strike();
            let longest = self.random.choice([50, 500, 2500]).unwrap();
            let lull = self.random.u64(0..longest);
            self.pass(lull)?;
        }
        self.converge()?;
        let ordeal = match self.random.u8(..12) {
            0..=3 => Some(self.crawl()),
            4 => Some(self.hang_leaders_disk()),
            _ => None,
        };
        if ordeal.transpose()?.is_some() {
            self.converge()?;
        }
        self.audit()
    }

    fn audit(&mut self) -> turmoil::Result {
        self.world.borrow_mut().clients_should_stop = true;
        self.sim.run()?;
        self.add_client("auditor", clients::audit);
        self.sim.run()?;
        let count = self
            .world
            .borrow()
            .writes
            .iter()
            .map(|it| it.acknowledged.len())
            .sum::<usize>();
        self.note(format_args!("audited {count} writes"));
        Ok(())
    }

    fn pass(&mut self, millis: u64) -> turmoil::Result {
        let until = self.sim.elapsed() + Duration::from_millis(millis);
        while self.sim.elapsed() < until {
            self.sim.step()?;
            self.world.borrow_mut().now = self.sim.elapsed();
        }
        Ok(())
    }

    fn pass_until(&mut self, is_so: impl Fn(&World) -> bool) -> turmoil::Result {
        while !is_so(&self.world.borrow()) {
            self.pass(1)?;
        }
        Ok(())
    }

    fn until_all_vote(&mut self) -> turmoil::Result {
        let size = self.size;
        self.pass_until(|world| {
            let members = world.status.iter().flat_map(|it| &it.members);
            members.filter(|it| it.serving && !it.learner).count() == size
        })
    }

    /// Upgrades everyone a release at a time, as an operator would, until all serve the last.
    fn converge(&mut self) -> turmoil::Result {
        self.heal();
        self.world.borrow_mut().orders.clear();
        self.world
            .borrow()
            .slots
            .iter()
            .for_each(|it| it.machine.cut_power_after(u64::MAX));
        // An order that was under way may land late, so the goal must hold for a while.
        let mut good_seconds = 0;
        for _ in 0..120 {
            let (status, minor) = (
                self.world.borrow().status.clone(),
                self.world.borrow().minor,
            );
            let is_pinned = status.as_ref().is_some_and(|it| it.pin.is_some());
            if self.is_sabotaged(Sabotage::ForgottenPin) {
                self.order(Order::Pin(minor));
            } else if is_pinned && self.world.borrow().orders.is_empty() {
                self.order(Order::Unpin);
            }
            let wanted = Release {
                minor: (minor + 1).min(LAST_MINOR),
                flagged: false,
            };
            for slot in 0..self.size {
                let mut world = self.world.borrow_mut();
                let own = &mut world.slots[slot];
                let is_astray = own.release != wanted || own.port != own.home_port;
                own.port = own.home_port;
                drop(world);
                if is_astray || !self.sim.is_host_running(name(slot)) {
                    self.start(slot, wanted);
                }
            }
            let is_good = status.is_some_and(|status| {
                let serving = status.members.iter().filter(|it| it.serving);
                let voters = serving.clone().filter(|it| !it.learner).count();
                status.cluster_version == Some(version(LAST_MINOR))
                    && status.migration.is_none()
                    && (serving.count(), voters) == (self.size, self.size.min(5))
            });
            good_seconds = if is_good { good_seconds + 1 } else { 0 };
            if good_seconds > 3 {
                return Ok(());
            }
            self.pass(1000)?;
        }
        Err(format!(
            "the cluster did not converge: {:#?}",
            self.world.borrow().status
        )
        .into())
    }

    fn order(&self, order: Order) {
        self.world.borrow_mut().orders.push_back(order);
    }

    fn is_sabotaged(&self, sabotage: Sabotage) -> bool {
        self.world.borrow().sabotage == Some(sabotage)
    }

    fn note(&self, event: impl std::fmt::Display) {
        self.world.borrow_mut().note(event);
    }
}
