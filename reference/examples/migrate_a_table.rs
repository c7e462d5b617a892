//! Migrates a table from seconds to milliseconds when the cluster reaches 1.1, from end to end.
//!
//! Run with `cargo run -p skewgate-reference --example migrate_a_table`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use skewgate_reference::{
    Attempt, Command, Error, Founding, Gate, Identity, Lease, Log, MemoryLog, MemoryStartCounter,
    MigrationFailure, Migrations, Reason, Series, govern, submit,
};

/// Each row says which format it is in, so the migration is safe to repeat.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Timeout {
    Seconds(u64),
    /// 1.0 cannot read this.
    Millis(u64),
}

/// Stands in for your replicated state machine.
#[derive(Clone)]
struct Store {
    log: MemoryLog,
    table: Arc<Mutex<BTreeMap<&'static str, Timeout>>>,
}

impl Store {
    /// In a real system this is an entry in the log. Checking the lease as that is applied is what
    /// keeps a deposed runner from writing over its successor.
    fn rewrite(&self, lease: Lease, key: &str) -> Result<(), MigrationFailure> {
        let registry = self.log.registry();
        let registry = registry.borrow();
        if !registry.honours(&lease) {
            return Err("another member has taken over".into());
        }
        if let Some(row) = self.table.lock().unwrap().get_mut(key)
            && let Timeout::Seconds(seconds) = *row
        {
            *row = Timeout::Millis(seconds * 1000);
        }
        Ok(())
    }

    async fn migrate_to_millis(self, attempt: Attempt) -> Result<(), MigrationFailure> {
        let keys = Vec::from_iter(self.table.lock().unwrap().keys().copied());
        for (done, key) in (1..).zip(&keys) {
            self.rewrite(attempt.lease(), key)?;
            attempt.report(done, keys.len() as u64);
        }
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (log, me, starts) = (
        MemoryLog::new(),
        Identity::new(1, "i1"),
        MemoryStartCounter::new(),
    );
    tokio::spawn(govern(log.clone()));
    submit(
        &log,
        Command::Bootstrap(Founding::new(me.clone(), "1.0.0".parse()?)),
    )
    .await?;
    let rows = [
        ("connect", Timeout::Seconds(3)),
        ("idle", Timeout::Seconds(60)),
    ];
    let (table, series) = (Arc::new(Mutex::new(rows.into())), Series::new(1, 1));
    let store = Store {
        log: log.clone(),
        table,
    };

    // This is all that the 1.1 binary adds to its start-up.
    let own = store.clone();
    let migrations = Migrations::new().with(series, move |it| own.clone().migrate_to_millis(it));
    let binary = migrations.declare("1.1.0".parse()?)?;
    let gate = Gate::start(&log, &starts, me.clone(), binary).await?;
    tokio::spawn(migrations.run(log.clone(), gate.clone()));

    gate.wait_until_migrated(series).await?;
    let table = store.table.lock().unwrap().clone();
    println!("migrated to {table:?}");
    assert_eq!(table["idle"], Timeout::Millis(60_000));

    let Err(Error::Refused(refusal)) = submit(&log, Command::Pin("1.0.0".parse()?)).await else {
        return Err("the cluster can be taken back over migrated data".into());
    };
    println!("{refusal}");
    assert_eq!(refusal.reason(), Reason::BelowFloor);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
