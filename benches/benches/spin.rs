//! `skewgate check` against Spin and against an earlier release, and how it grows with the cluster.
//!
//! Each is timed as a whole process, one at a time. Spin's compile is not counted.

#[path = "../spin/mod.rs"]
mod spin;

use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use comfy_table::{CellAlignment, Table, presets};
use skewgate_model::words::grouped;
use spin::{Findings, Order, Verifier};
use wait4::Wait4;

/// A short run is repeated for this long in all, and its median is taken.
const SECONDS_TO_FILL: f64 = 10.0;

/// The last release that had a search of its own, with no folding.
const RELEASE: &str = "28e879e";

struct Measure {
    states: usize,
    transitions: usize,
    seconds: f64,
    bytes: f64,
}

/// `read` gives the states and transitions in the command's output.
fn measure(command: &mut Command, read: fn(&str) -> (usize, usize)) -> Measure {
    eprintln!("running {command:?}");
    let mut runs: Vec<Measure> = Vec::new();
    while runs.iter().map(|it| it.seconds).sum::<f64>() < SECONDS_TO_FILL {
        let start = Instant::now();
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = read_to_string(child.stdout.take().unwrap()).unwrap();
        let ended = child.wait4().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        // A check exits 1 if it finished, and found the design at fault.
        assert!(matches!(ended.status.code(), Some(0 | 1)), "{output}");
        let (states, transitions) = read(&output);
        runs.push(Measure {
            states,
            transitions,
            seconds,
            bytes: ended.rusage.maxrss as f64,
        });
    }
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs.swap_remove(runs.len() / 2)
}

fn spin(order: Order) -> Measure {
    let verifier = Verifier::build(&[], order);
    measure(&mut verifier.command(), |output| {
        let findings = Findings::read(output);
        assert!(findings.is_safe, "{output}");
        (findings.states, findings.transitions)
    })
}

fn check(skewgate: &Path, arguments: &[&str]) -> Measure {
    let mut command = Command::new(skewgate);
    command.args(["check", "--format", "json"]).args(arguments);
    measure(&mut command, |output| {
        let report: serde_json::Value = serde_json::from_str(output).unwrap();
        assert_eq!(report["complete"], true);
        let count = |field: &str| report[field].as_u64().unwrap() as usize;
        (count("states"), count("transitions"))
    })
}

/// The binary as users build it.
fn build_skewgate(workspace: &Path) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", workspace.join("target"));
    cargo.args(["build", "--release", "--package", "skewgate"]);
    let output = cargo
        .arg("--message-format=json")
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success());
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut executables = messages.filter_map(|it| Some(it.ok()?["executable"].as_str()?.into()));
    executables.next().expect("cargo names the binary")
}

/// Takes [`RELEASE`] from the history of `workspace`.
fn unpack_release(workspace: &Path) -> PathBuf {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(RELEASE);
    std::fs::create_dir_all(&directory).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"git archive "$0" | tar -x -C "$1""#, RELEASE]);
    assert!(
        shell
            .arg(&directory)
            .current_dir(workspace)
            .status()
            .unwrap()
            .success()
    );
    directory
}

const FIGURES: [&str; 4] = ["States", "Transitions", "Time", "Memory"];

fn table(headings: &[&[&str]]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(headings.concat());
    table
}

/// `name`, then the [`FIGURES`].
fn row(name: &str, measure: &Measure) -> Vec<String> {
    vec![
        name.to_owned(),
        grouped(measure.states),
        grouped(measure.transitions),
        format!("{:.3} s", measure.seconds),
        format!("{:.0} MB", measure.bytes / 1e6),
    ]
}

fn print(mut table: Table) {
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    println!("\n{table}\n");
}

fn compare(skewgate: &Path) {
    let depth_first = spin(Order::DepthFirst);
    let ours = check(skewgate, &[]);
    let breadth_first = spin(Order::BreadthFirst);
    let on_one_core = check(skewgate, &["--threads", "1"]);
    let unfolded = check(skewgate, &["--no-folding", "--threads", "1"]);
    let unreduced = check(
        skewgate,
        &["--no-symmetry", "--no-folding", "--threads", "1"],
    );
    assert_eq!(
        [depth_first.states, breadth_first.states],
        [unreduced.states; 2]
    );

    let cores = std::thread::available_parallelism().unwrap();
    println!("\nSpin uses one core, and `check` all {cores} unless told otherwise.");
    let best_seconds = depth_first.seconds.min(breadth_first.seconds);
    let best_bytes = depth_first.bytes.min(breadth_first.bytes);
    let mut table = table(&[
        &["3 members and 1 spare"],
        &FIGURES,
        &["Speed", "Memory share"],
    ]);
    for (name, it) in [
        ("Spin, depth first", &depth_first),
        ("Spin, breadth first", &breadth_first),
        ("`check --threads 1 --no-folding --no-symmetry`", &unreduced),
        ("`check --threads 1 --no-folding`", &unfolded),
        ("`check --threads 1`", &on_one_core),
        ("`check`", &ours),
    ] {
        let speed = format!("{:.1}×", best_seconds / it.seconds);
        let share = format!("{:.3}", it.bytes / best_bytes);
        table.add_row(row(name, it).into_iter().chain([speed, share]));
    }
    print(table);
}

fn compare_with_release(skewgate: &Path, release: &Path) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut table = table(&[
        &["Spec", "States then", "now", "Time then", "now"],
        &["Memory then", "now", "Speed"],
    ]);
    for keys in [
        &["cluster.members = 3"][..],
        &["cluster.members = 5"],
        &["protocol.bump-guard = 'none'"],
        &["protocol.bump-guard = 'revision'"],
        &["protocol.restart-check = 'local'"],
        &["protocol.join-check = 'request'", "cluster.members = 2"],
    ] {
        std::fs::write(&file, keys.join("\n")).unwrap();
        let both = [release, skewgate].map(|it| check(it, &[file.path().to_str().unwrap()]));
        let names = keys
            .iter()
            .map(|it| format!("`{}`", it.split_once('.').unwrap().1));
        let mut row = vec![Vec::from_iter(names).join(", ")];
        row.extend(both.iter().map(|it| grouped(it.states)));
        row.extend(both.iter().map(|it| format!("{:.2} s", it.seconds)));
        row.extend(both.iter().map(|it| format!("{:.0} MB", it.bytes / 1e6)));
        row.push(format!("{:.1}×", both[0].seconds / both[1].seconds));
        table.add_row(row);
    }
    print(table);
}

fn show_growth(skewgate: &Path) {
    let mut table = table(&[&["Members, with 1 spare"], &FIGURES]);
    for members in ["2", "3", "5", "7", "9"] {
        table.add_row(row(members, &check(skewgate, &["--members", members])));
    }
    print(table);
}

fn main() {
    // `cargo test --all-targets` runs this too, and does not mean to wait minutes.
    if std::env::args().any(|it| it == "--bench") {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let skewgate = build_skewgate(workspace);
        let release = build_skewgate(&unpack_release(workspace));
        compare(&skewgate);
        compare_with_release(&skewgate, &release);
        show_growth(&skewgate);
    }
}
