//! `kill -9` at seeded moments of a rolling upgrade, under writes.

use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::cluster::harness::*;

const NAMES: [&str; 3] = ["i1", "i2", "i3"];

/// One process, from before it began until after it ended.
struct Life {
    port: u16,
    binary: &'static str,
    began: Instant,
    ended: Option<Instant>,
}

struct Upgrade {
    cluster: Cluster,
    lives: Vec<Life>,
    /// When a status first showed the new version.
    bumped: Option<Instant>,
}

impl Upgrade {
    fn life(&mut self, name: &str) -> Option<&mut Life> {
        let port = self.cluster.port(name);
        self.lives.iter_mut().rfind(|it| it.port == port)
    }

    fn binary(&mut self, name: &str) -> &'static str {
        self.life(name).map_or(OLD, |it| it.binary)
    }

    fn kill_and_start(&mut self, name: &str, binary: &'static str) {
        self.cluster.kill(name);
        if self.binary(name) == OLD {
            // The writers could miss a short spell. Its own log cannot.
            let log = self.cluster.log(name);
            let saw_the_bump = log.contains(&format!("the cluster version is {NEW}"));
            assert!(
                !(saw_the_bump && log.contains(" admitted member=")),
                "{log}"
            );
        }
        let (port, began) = (self.cluster.port(name), Instant::now());
        if let Some(life) = self.life(name) {
            life.ended = Some(began);
        }
        self.lives.push(Life {
            port,
            binary,
            began,
            ended: None,
        });
        self.cluster.spawn(name, binary);
    }

    /// A rollback that came too late is refused, and its operator goes forward again.
    fn settle(&mut self) {
        wait_for("everyone to serve", || {
            for name in NAMES {
                if self.cluster.has_exited(name) {
                    assert_says(&self.cluster.exit(4, name), "too-old");
                    assert_eq!(self.binary(name), OLD);
                    self.kill_and_start(name, NEW);
                }
            }
            let status = block_on(self.cluster.client().status()).ok()?;
            if version_of(&status) == NEW {
                self.bumped.get_or_insert_with(Instant::now);
            }
            status.members.iter().all(|it| it.serving).then_some(())
        });
    }
}

fn upgrade_under_fire(seed: u64) {
    println!(
        "seed {seed}: repeat it with SKEWGATE_SEEDS={seed}..{}",
        seed + 1
    );
    let mut random = Rng::with_seed(seed);
    let cluster = Cluster::of(&[OLD; 3]);
    let writers = Writers::start(NAMES.map(|it| cluster.port(it)));
    let mut upgrade = Upgrade {
        cluster,
        lives: Vec::new(),
        bumped: None,
    };
    let mut order = NAMES;
    random.shuffle(&mut order);
    for name in order {
        writers.wait_for_more(random.usize(1..30));
        let leader = upgrade.cluster.leader();
        upgrade.kill_and_start(name, NEW);
        // This waits for nothing. It picks a moment in the start-up, or just after.
        std::thread::sleep(Duration::from_millis(random.u64(0..120)));
        match random.u8(..4) {
            0 => upgrade.kill_and_start(name, OLD),
            choice => {
                let victim = [&*leader, name, NAMES[random.usize(..3)]][usize::from(choice) - 1];
                let binary = upgrade.binary(victim);
                upgrade.kill_and_start(victim, binary);
            }
        }
        upgrade.settle();
    }
    for name in NAMES {
        if upgrade.binary(name) == OLD {
            upgrade.kill_and_start(name, NEW);
            upgrade.settle();
        }
    }
    upgrade.cluster.wait_for_version(NEW);
    let bumped = *upgrade.bumped.get_or_insert_with(Instant::now);

    upgrade.kill_and_start(order[0], OLD);
    upgrade.settle();
    assert_eq!(upgrade.binary(order[0]), NEW, "an old binary is serving");
    NAMES.iter().for_each(|it| upgrade.cluster.kill(it));
    NAMES.iter().for_each(|it| upgrade.kill_and_start(it, NEW));
    upgrade.settle();

    let writes = writers.finish();
    for life in upgrade.lives.iter().filter(|it| it.binary == OLD) {
        let mut late = writes
            .iter()
            .filter(|it| it.port == life.port && it.sent > bumped);
        let served = late.find(|it| {
            it.answered > life.began && Some(it.answered) < life.ended && it.sent > life.began
        });
        assert!(served.is_none(), "served outside the window: {served:?}");
    }
    for name in NAMES {
        Writers::assert_kept(&writes, &client_of([upgrade.cluster.port(name)]));
    }
}

#[test]
fn no_write_is_lost_nobody_serves_outside_the_window_and_the_version_bumps() {
    let seeds = std::env::var("SKEWGATE_SEEDS").unwrap_or_else(|_| "0..8".to_owned());
    let (first, end) = seeds
        .split_once("..")
        .expect("write SKEWGATE_SEEDS as 0..100");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(upgrade_under_fire);
}
