//! The manual's walk-throughs, pasted into a shell.

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::cluster::harness::*;
use crate::common::{Sandbox, blocks};

/// Runs the block of `page` whose ports begin with `stem`, on free ports, and returns what it prints.
fn paste(page: &str, stem: &str) -> String {
    let ports = crate::cluster::harness::ten_ports();
    let free_stem = (ports[0].number / 10).to_string();
    let script = blocks(page, "sh").into_iter().find(|it| it.contains(stem));
    let script = script.unwrap().replace(stem, &free_stem);
    let sandbox = Sandbox::new();
    let printed = sandbox.path().join("printed");
    let mut shell = sandbox
        .shell(&script)
        .stdout(std::fs::File::create(&printed).unwrap())
        .process_group(0)
        .spawn()
        .unwrap();
    let succeeded = shell.wait().unwrap().success();
    if !succeeded {
        let _ = kill_process_group(Pid::from_child(&shell), Signal::KILL);
    }
    let printed = std::fs::read_to_string(printed).unwrap();
    assert!(succeeded, "{printed}");
    printed
}

fn values_of<'a>(printed: &'a str, label: &str) -> Vec<&'a str> {
    let values = printed.lines().filter_map(|line| line.strip_prefix(label));
    values.map(str::trim).collect()
}

#[test]
fn the_readmes_cluster_does_what_its_comments_say() {
    let printed = paste("README.md", "747");
    assert_eq!(values_of(&printed, "Cluster version"), [OLD]);
    assert_eq!(values_of(&printed, "Held back by"), ["i1 (24.7.1)"]);
}

#[test]
fn the_rolling_upgrade_does_what_its_comments_say() {
    let printed = paste("docs/cluster.md", "747");
    assert_eq!(values_of(&printed, "Cluster version"), [OLD, OLD, NEW]);
    let holders = ["i2 (24.7.1), i3 (24.7.1)", "i3 (24.7.1)", "nobody"];
    assert_eq!(values_of(&printed, "Held back by"), holders);
}

#[test]
fn the_downgrade_does_what_its_comments_say() {
    let printed = paste("docs/cluster.md", "748");
    assert_says(&printed, "refused (too-old)");
    assert_eq!(values_of(&printed, "Cluster version"), ["3.4.31"; 2]);
    assert_eq!(printed.matches("121.0 MB").count(), 6, "{printed}");
    let last_table = printed.rsplit("NAME").next().unwrap();
    assert_eq!(last_table.matches("3.4.31").count(), 3, "{printed}");
}

#[test]
fn the_backup_does_what_its_comments_say() {
    assert!(paste("docs/cluster.md", "746").ends_with("hello\n"));
}

#[test]
fn the_migration_does_what_its_comments_say() {
    let printed = paste("docs/migrations.md", "749");
    assert_eq!(values_of(&printed, "Floor"), ["1.1"]);
    assert_says(&printed, "there is no way back");
}
