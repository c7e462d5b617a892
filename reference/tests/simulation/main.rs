//! Whole clusters on a simulated network, clock and disk: faults first, then a healed cluster that
//! must converge. `SKEWGATE_SEEDS=0..5000` picks the seeds, and `SKEWGATE_LOG=info` shows the logs.

mod clients;
mod machine;
mod member;
mod migrations;
mod network;
mod scenario;
mod world;

use std::panic::catch_unwind;
use std::sync::Mutex;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::scenario::{crash_a_migration, restore_a_copy, run};
use self::world::Sabotage;

/// The run's journal, or why it failed.
fn outcome(seed: u64, sabotage: Option<Sabotage>) -> Result<String, String> {
    catch_unwind(|| run(seed, sabotage)).unwrap_or_else(|_| Err("it panicked".to_owned()))
}

#[test]
fn every_seed_keeps_its_writes_and_its_window_and_converges() {
    if let Ok(filter) = std::env::var("SKEWGATE_LOG") {
        let lines = tracing_subscriber::fmt::layer()
            .without_time()
            .with_test_writer();
        let filter: Targets = filter.parse().unwrap();
        tracing_subscriber::registry()
            .with(lines)
            .with(filter)
            .init();
    }
    let seeds = std::env::var("SKEWGATE_SEEDS").unwrap_or_else(|_| "0..36".to_owned());
    let (first, end) = seeds
        .split_once("..")
        .expect("write SKEWGATE_SEEDS as 0..5000");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    assert!(!seeds.is_empty(), "SKEWGATE_SEEDS names no seed");
    let (seeds, failed) = (Mutex::new(seeds), Mutex::new(Vec::new()));
    let next_seed = || seeds.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    if let Err(story) = outcome(seed, None) {
                        let end = seed + 1;
                        println!("{story}\nSeed {seed} failed. Repeat it with SKEWGATE_SEEDS={seed}..{end}\n");
                        failed.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these seeds failed");
}

#[test]
#[cfg_attr(
    not(tokio_unstable),
    ignore = "RUSTFLAGS has replaced --cfg tokio_unstable"
)]
fn a_seed_repeats_its_run() {
    for seed in 0..3 {
        assert_eq!(outcome(seed, None), outcome(seed, None));
    }
}

#[track_caller]
fn assert_caught(sabotage: Sabotage, phrase: &str) {
    let is_caught = |seed| outcome(seed, Some(sabotage)).is_err_and(|it| it.contains(phrase));
    assert!((0..40).any(is_caught), "no seed reported {phrase:?}");
}

#[test]
fn disks_that_do_not_sync_are_caught() {
    assert_caught(Sabotage::ForgetfulDisks, "lost the acknowledged write");
}

#[test]
fn a_stale_read_is_caught() {
    assert_caught(Sabotage::CachedReads, "had been acknowledged");
}

#[test]
fn a_binary_that_lies_about_its_version_is_caught() {
    assert_caught(Sabotage::LyingBinary, "serves outside the window");
}

#[test]
fn a_version_that_never_moves_is_caught() {
    assert_caught(Sabotage::ForgottenPin, "did not converge");
}

#[test]
fn an_unpin_that_lands_late_is_caught() {
    assert_caught(Sabotage::LateUnpin, "landed late");
}

#[test]
fn a_large_write_that_never_commits_is_caught() {
    assert_caught(Sabotage::DeadLinks, "the slow cluster stalled");
}

#[test]
fn an_old_copy_of_a_directory_makes_no_quorum() {
    (0..4).for_each(|it| drop(restore_a_copy(it, None).unwrap_or_else(|it| panic!("{it}"))));
}

#[test]
fn one_that_cannot_be_seen_to_be_a_copy_is_caught() {
    let failure = restore_a_copy(0, Some(Sabotage::RolledBackDisk)).unwrap_err();
    assert!(failure.contains("had been acknowledged"), "{failure}");
}

/// A message takes up to 20 ms, so this lands between any two entries of the migration.
fn moments() -> impl Iterator<Item = u64> {
    (0..).step_by(10)
}

#[test]
fn a_migration_survives_a_crash_at_every_point() {
    let has_finished = |&it: &u64| crash_a_migration(it, None).unwrap_or_else(|it| panic!("{it}"));
    let length = moments().find(has_finished).unwrap();
    assert!(length >= 50, "the migration took only {length} ms");
}

#[test]
fn a_migration_that_is_not_run_again_is_caught() {
    let outcomes = moments().map(|it| crash_a_migration(it, Some(Sabotage::NoSecondAttempt)));
    let failure = outcomes.take(30).find_map(Result::err).unwrap();
    assert!(failure.contains("left behind"), "{failure}");
}
