//! Uses a new wire format only while every member can read it.
//!
//! Run with `cargo run -p skewgate-reference --example gate_a_feature`.

use skewgate_reference::{
    Command, Founding, Gate, Identity, MemoryLog, MemoryStartCounter, Version, govern, submit,
};

const COMPRESSION_SINCE: Version = Version::new(24, 8, 0);

/// Asked at each use, because the cluster version can fall again.
fn wire_format(gate: &Gate) -> &'static str {
    if gate.is_active(&COMPRESSION_SINCE) {
        "compressed"
    } else {
        "plain"
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log = MemoryLog::new();
    tokio::spawn(govern(log.clone()));

    let (i1, i1_starts) = (Identity::new(1, "i1"), MemoryStartCounter::new());
    let (i2, i2_starts) = (Identity::new(2, "i2"), MemoryStartCounter::new());
    let founding =
        Founding::new(i1.clone(), "24.7.1".parse()?).with_member(i2.clone(), "24.7.1".parse()?);
    submit(&log, Command::Bootstrap(founding)).await?;

    let mut gate = Gate::start(&log, &i1_starts, i1, "24.8.1".parse()?).await?;
    let laggard = &gate.held_by()[0].identity;
    println!("i1 upgraded: {}, waiting for {laggard}", wire_format(&gate));
    assert_eq!(wire_format(&gate), "plain");

    Gate::start(&log, &i2_starts, i2.clone(), "24.8.1".parse()?).await?;
    let version = gate.changed().await?;
    println!("i2 upgraded: {}, at {version}", wire_format(&gate));
    assert_eq!(wire_format(&gate), "compressed");

    let rollback = Gate::start(&log, &i2_starts, i2, "24.7.1".parse()?).await;
    println!("i2 rolls back: {}", rollback.expect_err("24.7 is too old"));

    submit(&log, Command::Pin("24.7.1".parse()?)).await?;
    let version = gate.changed().await?;
    println!("24.7.1 pinned: {}, at {version}", wire_format(&gate));
    assert_eq!(wire_format(&gate), "plain");
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
