//! `skewgate check` against Spin and TLC, and how it grows with the cluster.
//!
//! Each is timed as a whole process, one at a time. Spin's compile is not counted.

#[path = "../binary.rs"]
mod binary;
#[path = "../spin/mod.rs"]
mod spin;

use std::io::read_to_string;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use binary::build_skewgate;
use comfy_table::{CellAlignment, Table, presets};
use skewgate_model::words::grouped;
use spin::{Findings, Order, Verifier};
use wait4::Wait4;

/// A short run is repeated for this long in all, and its median is taken.
const SECONDS_TO_FILL: f64 = 10.0;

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

fn spin(defines: &[&str], order: Order) -> Measure {
    let verifier = Verifier::build(defines, order);
    measure(&mut verifier.command(), |output| {
        let findings = Findings::read(output);
        assert!(findings.is_safe, "{output}");
        (findings.states, findings.transitions)
    })
}

/// Safety alone, as for Spin, which is also where its symmetry is sound.
fn tlc(skewgate: &Path, jar: &Path, members: &str) -> Measure {
    let directory = tempfile::tempdir().unwrap();
    let cores = std::thread::available_parallelism().unwrap();
    let mut export = Command::new(skewgate);
    assert!(
        export
            .args(["export", "--members", members, "--out", "."])
            .current_dir(&directory)
            .output()
            .unwrap()
            .status
            .success()
    );
    let config = directory.path().join("reference.cfg");
    let text = std::fs::read_to_string(&config)
        .unwrap()
        .replace("\\* SYMMETRY", "SYMMETRY");
    let safety = text
        .lines()
        .filter(|it| !it.contains("Bumps") && !it.contains("Lowers"));
    std::fs::write(&config, Vec::from_iter(safety).join("\n")).unwrap();
    let mut java = Command::new("java");
    java.args(["-XX:+UseParallelGC", "-cp"])
        .arg(jar)
        .current_dir(&directory);
    measure(
        java.args([
            "tlc2.TLC",
            "-cleanup",
            "-workers",
            &cores.to_string(),
            "reference",
        ]),
        |output| {
            assert!(output.contains("No error has been found"), "{output}");
            let figure = |label| {
                output
                    .rsplit_once(label)
                    .unwrap()
                    .0
                    .split_whitespace()
                    .last()
                    .unwrap()
                    .parse()
                    .unwrap()
            };
            (
                figure(" distinct states found"),
                figure(" states generated"),
            )
        },
    )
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
    let depth_first = spin(&[], Order::DepthFirst);
    let ours = check(skewgate, &[]);
    let breadth_first = spin(&[], Order::BreadthFirst);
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

/// With one member fewer, to keep TLC's run short.
fn compare_with_tlc(skewgate: &Path, jar: &Path) {
    let members = "2";
    let rows = [
        ("TLC, with symmetry", tlc(skewgate, jar, members)),
        (
            "Spin, breadth first",
            spin(&[&format!("-DMEMBERS={members}")], Order::BreadthFirst),
        ),
        ("`check`", check(skewgate, &["--members", members])),
    ];
    let size = format!("{members} members and 1 spare");
    let mut table = table(&[&[&size], &FIGURES, &["Speed"]]);
    for (name, it) in &rows {
        let speed = format!("{:.0}×", rows[0].1.seconds / it.seconds);
        table.add_row(row(name, it).into_iter().chain([speed]));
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
        let jar = std::env::var_os("SKEWGATE_TLC")
            .expect("SKEWGATE_TLC names tla2tools.jar: run .ci/install-tlc");
        let skewgate = build_skewgate(workspace);
        compare(&skewgate);
        compare_with_tlc(&skewgate, &workspace.join(jar));
        show_growth(&skewgate);
    }
}
