//! One process of a simulated member, which checks the window for as long as it serves.

use std::sync::Arc;
use std::time::Duration;

use skewgate_reference::raft::{Config, Error, ErrorKind, RaftLog};
use skewgate_reference::{Binary, Gate, Log, Reason};
use tokio::time::sleep;

use crate::migrations;
use crate::world::{
    Release, Sabotage, Shared, World, address, addresses, minor_of, name, secret, version,
};

/// So little that a member which misses a few seconds needs a snapshot.
const LOG_BYTES_KEPT: u64 = 8 << 10;

pub async fn run(world: Shared, slot: usize) -> turmoil::Result {
    let (config, mut release, terminate) = {
        let world = world.borrow();
        let own = &world.slots[slot];
        (config(&world, slot), own.release, own.terminate.clone())
    };
    if slot == 0 && world.borrow().sabotage == Some(Sabotage::LyingBinary) {
        release.minor = 1;
    }
    if world.borrow().sabotage == Some(Sabotage::ForgetfulDisks) {
        // With it, the member would report the loss itself.
        let _ = std::fs::remove_file(world.borrow().data_dir(slot).join("receipt"));
    }
    let opened = RaftLog::open(config).await;
    let damage = world.borrow_mut().slots[slot].damage.take();
    if let (Some(bit), Err(error)) = (damage, &opened)
        && error.to_string().contains("is damaged")
    {
        let mut world = world.borrow_mut();
        world.flip(slot, bit);
        world.note(format_args!(
            "{} refuses its store, which is mended",
            name(slot)
        ));
        return Ok(());
    }
    let reason = match opened {
        Ok(log) => tokio::select! {
            biased;
            reason = log.stopped() => reason,
            Err(violation) = serve(&log, &world, slot, release) => return Err(violation),
            Err(violation) = watch_records(&log, &world) => return Err(violation),
            () = terminate.notified() => {
                log.shut_down().await;
                log.stopped().await
            }
        },
        Err(reason) => reason,
    };
    judge_exit(&mut world.borrow_mut(), slot, &reason)
}

fn config(world: &World, slot: usize) -> Config {
    let own = &world.slots[slot];
    let binary = Binary::new(version(own.release.minor))
        .next_cluster_version_compatible(own.release.flagged);
    let binary = migrations::of(world, slot, None).declare(binary).unwrap();
    let config = Config::new(name(slot), world.data_dir(slot), binary)
        .on_host(Arc::new(own.machine.clone()))
        .log_bytes_kept(LOG_BYTES_KEPT)
        .listen(format!("0.0.0.0:{}", own.port).parse().unwrap())
        .advertise(address(slot, own.port))
        .secret(secret());
    // Once it has a directory, a founder needs addresses too: all that it remembers may have moved.
    let has_directory = world.data_dir(slot).join("member.json").exists();
    match (slot, own.generation) {
        (0, 0) if !has_directory => {
            // If the power fails, the start finds no directory, and a later one tries again.
            let _ = config.bootstrap_on_host();
            config
        }
        _ => config.join(
            (0..world.slots.len())
                .filter(|it| *it != slot)
                .flat_map(addresses),
        ),
    }
}

async fn serve(log: &RaftLog, world: &Shared, slot: usize, release: Release) -> turmoil::Result {
    let Ok(gate) = log.admit().await else {
        return Ok(());
    };
    let port = world.borrow().slots[slot].port;
    world.borrow_mut().slots[slot].home_port = port;
    let migrations = migrations::of(&world.borrow(), slot, Some(log));
    tokio::select! {
        biased;
        _ = migrations.run(log.clone(), gate.clone()) => Ok(()),
        violation = check_while_serving(log, &gate, slot, release) => violation,
    }
}

async fn check_while_serving(
    log: &RaftLog,
    gate: &Gate,
    slot: usize,
    release: Release,
) -> turmoil::Result {
    let mut audited = None;
    loop {
        // Any version is at least this one, so the wait only tells whether it has been dismissed.
        if log.confirm().await.is_ok() && gate.wait_until_active(&version(0)).await.is_ok() {
            let cluster = gate.cluster_version();
            if !release.fits(minor_of(&cluster)) {
                let name = name(slot);
                return Err(
                    format!("{name} serves outside the window: {release:?} in {cluster}").into(),
                );
            }
            migrations::check(log, slot, release, &mut audited).await?;
        }
        sleep(Duration::from_millis(200)).await;
    }
}

async fn watch_records(log: &RaftLog, world: &Shared) -> turmoil::Result {
    let mut changes = log.registry();
    while changes.changed().await.is_ok() {
        let registry = changes.borrow_and_update();
        migrations::follow(&mut world.borrow_mut(), &registry);
        for record in registry.retained() {
            let release = Release {
                minor: minor_of(record.binary.version()),
                flagged: record.binary.is_flagged(),
            };
            if !release.fits(minor_of(registry.cluster_version().unwrap())) {
                return Err(format!("{} is stranded: {registry:?}", record.identity).into());
            }
        }
    }
    Ok(())
}

fn judge_exit(world: &mut World, slot: usize, reason: &Error) -> turmoil::Result {
    let refusal = reason.refusal();
    match refusal.map(|it| it.reason()) {
        Some(Reason::Expelled) => world.slots[slot].generation += 1,
        Some(Reason::TooOld | Reason::TooNew | Reason::BelowFloor | Reason::Skew) => {
            world.minor = minor_of(refusal.unwrap().window().unwrap().cluster_version());
        }
        // A joiner that finds nobody gives up as unavailable.
        None if matches!(reason.kind(), ErrorKind::Stopped | ErrorKind::Unavailable) => {}
        None if reason.kind() == ErrorKind::Directory && world.slots[slot].is_a_copy => {}
        _ if !world.slots[slot].machine.has_power() => {}
        _ => return Err(format!("{} stopped: {reason}", name(slot)).into()),
    }
    let cause = refusal.map_or(format!("{:?}", reason.kind()), |it| it.reason().to_string());
    world.note(format_args!("{} exits: {cause}", name(slot)));
    Ok(())
}
