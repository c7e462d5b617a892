//! The simulated binaries' migrations, and the checks on the data that they leave.

use skewgate_reference::raft::RaftLog;
use skewgate_reference::{Log, Migrations, Registry, Series};

use crate::world::{Release, Sabotage, World, name, version};

/// Those of the slot's binary. With no log they can only be declared.
pub fn of(world: &World, slot: usize, log: Option<&RaftLog>) -> Migrations {
    let own = version(world.slots[slot].release.minor).series();
    let skips_begun = world.sabotage == Some(Sabotage::NoSecondAttempt);
    let add = |all: Migrations, &series: &Series| {
        let (log, has_begun) = (
            log.cloned(),
            log.is_some_and(|it| format_in(it) == Some(series)),
        );
        all.with(series, move |attempt| {
            let log = log.clone().unwrap();
            async move {
                if !(skips_begun && has_begun) {
                    log.rewrite_table(&attempt).await?;
                }
                Ok(())
            }
        })
    };
    world
        .migrations
        .iter()
        .filter(|it| **it <= own)
        .fold(Migrations::new(), add)
}

fn format_in(log: &RaftLog) -> Option<Series> {
    log.registry().borrow().data_format()
}

/// Lets the scenario see how far the migrations have got.
pub fn follow(world: &mut World, registry: &Registry) {
    let pending = registry.pending_migration();
    world.floor = world.floor.max(registry.floor());
    world.migrated = world
        .migrated
        .max(registry.floor().filter(|_| pending.is_none()));
    world.migration = pending.or(world.migration.take());
}

/// For a member that is serving. `audited` is the last format that its whole table was seen in.
pub async fn check(
    log: &RaftLog,
    slot: usize,
    release: Release,
    audited: &mut Option<Series>,
) -> turmoil::Result {
    let (name, format) = (name(slot), format_in(log));
    if format > Some(version(release.minor).series()) {
        return Err(
            format!("{name} serves data that it cannot read: {release:?} on {format:?}").into(),
        );
    }
    let is_finished = log.registry().borrow().pending_migration().is_none();
    if is_finished && format > *audited {
        *audited = format;
        let left = log.rows_left_behind().await.unwrap_or(0);
        if left > 0 && format_in(log) == format {
            return Err(format!("{name} has {left} rows that the migration left behind").into());
        }
    }
    Ok(())
}
