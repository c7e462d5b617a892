//! Builds and runs Spin's verifier for `reference.pml`.
#![allow(dead_code)]

use std::process::Command;

use tempfile::TempDir;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/spin/reference.pml");

/// Safety alone, and none of the work that this model does not need. With one process there is no
/// partial order to reduce. Every state is still stored whole.
const FAST_AND_EXACT: [&str; 6] = [
    "-O2",
    "-DSAFETY",
    "-DNOFAIR",
    "-DNOBOUNDCHECK",
    "-DNOREDUCE",
    "-DNOCOMP",
];

#[derive(Clone, Copy, Debug)]
pub enum Order {
    DepthFirst,
    BreadthFirst,
}

/// A compiled verifier.
pub struct Verifier {
    directory: TempDir,
}

/// What a verifier printed.
pub struct Findings {
    pub states: usize,
    pub transitions: usize,
    pub is_safe: bool,
}

impl Verifier {
    /// `defines` are as the model's first comment lists them.
    pub fn build(defines: &[&str], order: Order) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let run = |command: &mut Command| {
            let program = command.get_program().display().to_string();
            let output = command.current_dir(&directory).output();
            let output = output.unwrap_or_else(|error| {
                panic!("cannot run {program}: {error}. On Debian: apt-get install spin gcc")
            });
            assert!(output.status.success(), "{program} failed: {output:?}");
        };
        run(Command::new("spin").args(defines).args(["-a", MODEL]));
        let mut compile = Command::new("gcc");
        compile.args(FAST_AND_EXACT).args(["-o", "pan", "pan.c"]);
        if let Order::BreadthFirst = order {
            compile.arg("-DBFS");
        }
        run(&mut compile);
        Self { directory }
    }

    /// The search alone, with a table and a stack that just suit 3 members.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.directory.path().join("pan"));
        command
            .args(["-n", "-w24", "-m3700000"])
            .current_dir(&self.directory);
        command
    }
}

impl Findings {
    pub fn read(output: &str) -> Self {
        // Spin reports no error for a search that it cut short.
        assert!(!output.contains("too small"), "{output}");
        let is_safe = output.contains("errors: 0");
        assert_eq!(is_safe, !output.contains("assertion violated"), "{output}");
        assert_eq!(is_safe, !output.contains("not completed"), "{output}");
        let figure = |label: &str| {
            let mut before = output.lines().filter_map(|line| line.split_once(label));
            let number = before.find_map(|(it, _)| it.trim().parse::<f64>().ok());
            number.unwrap_or_else(|| panic!("no `{label}` in {output}")) as usize
        };
        Self {
            states: figure("states, stored"),
            // It counts the initial state as one, and rounds to 8 digits.
            transitions: figure("transitions (= stored+matched)") - 1,
            is_safe,
        }
    }
}
