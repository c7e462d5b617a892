//! `--target cluster`.

use crate::common::Sandbox;
use crate::{assert_covers_all, assert_says, divergences};

#[test]
fn real_nodes_conform_in_every_kind_of_operation() {
    let sandbox = Sandbox::new();
    let report = sandbox
        .expect(0, "conform --target cluster --format json")
        .json();
    assert_covers_all(&report);
    let kinds = report["specs"].to_string();
    for outcome in [
        "rises with a member down",
        "falls",
        "stays, blocked only by the pin",
        "refused (skew)",
        "over a bridge",
    ] {
        assert_says(&kinds, outcome);
    }
    assert_eq!(sandbox.files_in("."), [""; 0]);
}

#[test]
fn they_do_not_have_etcds_fault_and_their_logs_say_why() {
    let sandbox = Sandbox::new();
    sandbox.expect(
        1,
        "check --profile etcd-3.4 --members 2 --property inside-window --shortest --trace-out out",
    );
    let line = "conform --target cluster --trace out/etcd-3.4-inside-window.itf.json --format json";
    let report = sandbox.expect(1, line).json();
    assert_eq!(
        divergences(&report),
        [("wrongly-refused", "stop(i1) start(i1, 3.4.16)".into())]
    );
    let logs = report["divergences"][0]["logs"].as_str().unwrap();
    assert_eq!(sandbox.files_in(logs), ["i1.log", "i2.log"]);
    assert_says(
        &std::fs::read_to_string(format!("{logs}/i1.log")).unwrap(),
        "refused (too-new)",
    );
}
