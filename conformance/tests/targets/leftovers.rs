//! No process or directory outlives a run, however it ends.
#![cfg(target_os = "linux")]

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::broken_adapters::{CONFORM, scripted};
use crate::common::Sandbox;

const HELLO: &str = r#"{"protocol":1,"level":"operations","quiet_ms":10}"#;
/// One child in the adapter's process group, one that leaves it and its environment, and a read-only directory.
const LITTER: &str = "trap '' INT TERM HUP; sleep 600 & env -i setsid sleep 600 & d=$(mktemp -d); touch $d/file; chmod 500 $d";

/// The command lines of the live processes that work in the sandbox.
fn processes_in(sandbox: &Sandbox) -> Vec<String> {
    let home = sandbox.path().canonicalize().unwrap();
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    entries
        .filter(|it| it.path().join("cwd").read_link().is_ok_and(|it| it == home))
        .filter_map(|it| std::fs::read_to_string(it.path().join("cmdline")).ok())
        .filter(|it| !it.is_empty())
        .collect()
}

/// Sends `signal` once `count` processes have `word` in their command lines.
pub fn interrupt(sandbox: &Sandbox, line: &str, (count, word): (usize, &str), signal: Signal) {
    let before = sandbox.files_in(".");
    let mut run = sandbox.command(line).stdout(Stdio::null()).spawn().unwrap();
    let began = Instant::now();
    while processes_in(sandbox)
        .iter()
        .filter(|it| it.contains(word))
        .count()
        < count
    {
        assert!(began.elapsed() < Duration::from_secs(120) && run.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&run), signal).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(3));
    assert_eq!(
        (processes_in(sandbox), sandbox.files_in(".")),
        (vec![], before)
    );
}

#[test]
fn a_signal_ends_the_adapter_and_all_that_it_started() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = scripted(
            &[HELLO],
            &format!("[ -n \"$request\" ] || exit; {LITTER}; sleep 600"),
        );
        interrupt(&sandbox, CONFORM, (3, "sleep"), signal);
    }
}

#[test]
fn so_does_the_adapters_own_death() {
    let sandbox = scripted(&[HELLO], &format!("{LITTER}; exit 1"));
    let output = sandbox.expect(2, CONFORM);
    crate::assert_says(&output.stderr, "ended (exit status: 1)");
    assert_eq!(processes_in(&sandbox), [""; 0]);
    assert_eq!(sandbox.files_in("."), ["adapter.sh", "spec.toml"]);
}

#[test]
fn a_child_that_it_did_not_start_is_left_alone() {
    let sandbox = scripted(&[HELLO], "exit 1");
    let skewgate = env!("CARGO_BIN_EXE_skewgate");
    let line = format!("sleep 600 >/dev/null 2>&1 & echo $! >id; exec '{skewgate}' {CONFORM}");
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", &line])
        .current_dir(sandbox.path())
        .output();
    let alive = processes_in(&sandbox);
    let id = std::fs::read_to_string(sandbox.path().join("id")).unwrap();
    kill_process(
        Pid::from_raw(id.trim().parse().unwrap()).unwrap(),
        Signal::KILL,
    )
    .unwrap();
    assert_eq!((output.unwrap().status.code(), alive.len()), (Some(2), 1));
}

#[test]
fn ctrl_c_ends_real_nodes() {
    let sandbox = scripted(&[], "");
    interrupt(
        &sandbox,
        "conform spec.toml --target cluster",
        (3, "--data-dir"),
        Signal::INT,
    );
}
