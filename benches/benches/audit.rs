//! How the time and memory of `skewgate audit` grow with a history's length and its members.

#[path = "../binary.rs"]
mod binary;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use skewgate_model::words::grouped;
use wait4::Wait4;

/// Rolling upgrades under a pin, each with a crash and a refusal. The bump's line comes too early.
#[derive(Clone, Copy)]
struct Fleet {
    members: usize,
    lines: usize,
    between_lines: Duration,
    /// Whether all members stop, then all start, and then all serve.
    is_at_once: bool,
    /// Whether the last bump ignores its pin.
    is_faulty: bool,
}

impl Fleet {
    fn upgrade(self, round: usize, is_last: bool) -> Vec<Value> {
        let [old, new] = [round, round + 1].map(|it| format!("1.{it}.1"));
        let about = |event, member, version: &str| json!({ "event": event, "member": format!("db-{member}"), "version": version });
        let mut lines = vec![
            json!({ "event": "pin", "version": old }),
            about("serving", round % self.members, &old),
        ];
        let events = ["stopped", "started", "serving"];
        lines.extend((0..3 * self.members).map(|it| match self.is_at_once {
            true => about(events[it / self.members], it % self.members, &new),
            false => about(events[it % 3], it / 3, &new),
        }));
        lines.push(json!({ "event": "cluster-version", "version": new }));
        lines.extend((!(self.is_faulty && is_last)).then(|| json!({ "event": "unpin" })));
        lines.push(about("refused", self.members, "0.9.0"));
        lines
    }

    /// Seconds and megabytes.
    fn measure(self, skewgate: &Path) -> [f64; 2] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut history = BufWriter::new(&file);
        let members = Value::from_iter((0..self.members).map(|it| (format!("db-{it}"), "1.0.1")));
        let begin = json!({ "event": "begin", "version": "1.0.1", "members": members });
        writeln!(history, "{begin}").unwrap();
        let rounds = self.lines.div_ceil(self.upgrade(0, false).len());
        let lines = (0..rounds).flat_map(|it| self.upgrade(it, it + 1 == rounds));
        let mut time = SystemTime::UNIX_EPOCH;
        for mut line in lines {
            line["time"] = humantime::format_rfc3339_millis(time).to_string().into();
            writeln!(history, "{line}").unwrap();
            time += self.between_lines + Duration::from_secs(2) * u32::from(line["event"] == "pin");
        }
        history.flush().unwrap();
        let (mut audit, start) = (Command::new(skewgate), Instant::now());
        audit.arg("audit").arg(file.path()).stdout(Stdio::null());
        let ended = audit.spawn().unwrap().wait4().unwrap();
        assert_eq!(ended.status.code(), Some(self.is_faulty.into()));
        [
            start.elapsed().as_secs_f64(),
            ended.rusage.maxrss as f64 / 1e6,
        ]
    }
}

fn main() {
    if !std::env::args().any(|it| it == "--bench") {
        return;
    }
    let skewgate = binary::build_skewgate(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    println!("| Members | Lines | Between lines | Sound | Faulty |\n|---|---|---|---|---|");
    for (members, lines, milliseconds) in [
        (7, 100_000, 300),
        (50, 50_000, 300),
        (50, 500_000, 300),
        (500, 50_000, 300),
        (500, 500_000, 300),
        (500, 500_000, 10),
        (100, 300, 3),
        (1000, 3000, 0),
    ] {
        let [sound, faulty] = [false, true].map(|is_faulty| {
            let between_lines = Duration::from_millis(milliseconds);
            let is_at_once = lines == 3 * members;
            let fleet = Fleet {
                members,
                lines,
                between_lines,
                is_at_once,
                is_faulty,
            };
            let [seconds, megabytes] = fleet.measure(&skewgate);
            format!("{seconds:.2} s, {megabytes:.0} MB")
        });
        let [members, lines] = [members, lines].map(grouped);
        println!("| {members} | {lines} | {milliseconds} ms | {sound} | {faulty} |");
    }
}
