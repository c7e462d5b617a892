//! How the time and memory of `skewgate audit` grow with a history's length.

#[path = "../binary.rs"]
mod binary;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use skewgate_model::words::grouped;
use wait4::Wait4;

const MEMBERS: usize = 7;
/// So that each line may change places with the three before it, and the three after.
const BETWEEN_LINES: Duration = Duration::from_millis(300);

/// One rolling upgrade under a pin, with a crash and a refusal. The bump's line comes too early.
/// The minor number rises by `rise`, so 0 makes it a rolling restart.
fn upgrade(round: usize, rise: usize) -> Vec<Value> {
    let [old, new] = [round, round + 1].map(|it| format!("1.{}.1", it * rise));
    let about = |event, member, version: &str| json!({ "event": event, "member": format!("db-{member}"), "version": version });
    let mut lines = vec![
        json!({ "event": "pin", "version": old }),
        about("serving", round % MEMBERS, &old),
    ];
    for member in 0..MEMBERS {
        lines.extend(["stopped", "started", "serving"].map(|it| about(it, member, &new)));
    }
    lines.extend([
        json!({ "event": "cluster-version", "version": new }),
        json!({ "event": "unpin" }),
    ]);
    lines.push(about("refused", MEMBERS, "0.9.0"));
    lines
}

/// Seconds and megabytes.
fn measure(skewgate: &Path, count: usize, rise: usize) -> [f64; 2] {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut history = BufWriter::new(&file);
    let members = Value::from_iter((0..MEMBERS).map(|it| (format!("db-{it}"), "1.0.1")));
    writeln!(
        history,
        "{}",
        json!({ "event": "begin", "version": "1.0.1", "members": members })
    )
    .unwrap();
    let lines = (0..).flat_map(|it| upgrade(it, rise)).enumerate();
    // It ends with a whole upgrade.
    for (index, mut line) in lines.take(count.next_multiple_of(upgrade(0, rise).len())) {
        let time = SystemTime::UNIX_EPOCH + BETWEEN_LINES * index as u32;
        line["time"] = humantime::format_rfc3339_millis(time).to_string().into();
        writeln!(history, "{line}").unwrap();
    }
    history.flush().unwrap();
    let (mut audit, start) = (Command::new(skewgate), Instant::now());
    audit.arg("audit").arg(file.path()).stdout(Stdio::null());
    let ended = audit.spawn().unwrap().wait4().unwrap();
    assert!(ended.status.success());
    [
        start.elapsed().as_secs_f64(),
        ended.rusage.maxrss as f64 / 1e6,
    ]
}

fn main() {
    if std::env::args().any(|it| it == "--bench") {
        let skewgate =
            binary::build_skewgate(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
        let counts = [100_000, 1_000_000];
        for (name, rise) in [("upgrades", 1), ("restarts", 0)] {
            let measures = counts.map(|it| measure(&skewgate, it, rise));
            for (count, [seconds, megabytes]) in counts.into_iter().zip(measures) {
                let [time, memory] = [seconds / measures[0][0], megabytes / measures[0][1]];
                println!(
                    "{:>9} lines of {name}: {seconds:.1} s ({time:.1}×), {megabytes:.0} MB ({memory:.1}×)",
                    grouped(count)
                );
            }
        }
    }
}
