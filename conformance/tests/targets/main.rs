//! Real processes: a cluster of nodes, and `skewgate conform` against adapters, nodes, etcd and MongoDB.
#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;

mod breakdowns;
mod broken_adapters;
mod budget;
mod cluster;
mod designs;
mod etcd;
mod etcd_logs;
mod histories;
mod leftovers;
mod mongodb;
mod nodes;
mod planted;
mod python;
mod rabbitmq;
mod races;
mod rehearsals;
mod saved_traces;
mod settling;
mod soak;
mod splitting;
mod template;
mod unsupported;
mod wake_ups;
mod wider_designs;

use std::os::unix::fs::PermissionsExt;

use common::{Sandbox, assert_says, repository};
use serde_json::Value;

fn with_script(sandbox: Sandbox, name: &str, text: &str) -> Sandbox {
    let sandbox = sandbox.with(name, &format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(sandbox.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox
}

/// Where `.ci/install-SYSTEM` has put this version of `server`.
fn installed(system: &str, version: &str, server: &str) -> String {
    let variable = format!("SKEWGATE_{}", system.to_uppercase());
    let dir = std::env::var(&variable);
    let dir = dir.unwrap_or_else(|_| panic!("{variable} must name .ci/install-{system}'s DIR"));
    let path = repository()
        .join(dir)
        .join(version)
        .join("bin")
        .join(server);
    path.display().to_string()
}

/// A divergence's steps, as the protocol's table writes them.
fn steps_of(divergence: &Value) -> String {
    let label = |step: &Value| {
        let arguments = [&step["member"], &step["version"]].map(Value::as_str);
        let arguments: Vec<_> = arguments.into_iter().flatten().collect();
        format!(
            "{}({})",
            step["action"].as_str().unwrap(),
            arguments.join(", ")
        )
    };
    let steps = divergence["steps"].as_array().unwrap();
    steps.iter().map(label).collect::<Vec<_>>().join(" ")
}

/// The steps of a divergence that an operator takes.
fn operations_of(divergence: &Value) -> Vec<&Value> {
    let is_work = |it: &Value| {
        ["commit", "plan", "sleep", "commit-plan"]
            .iter()
            .any(|own| it == own)
    };
    let steps = divergence["steps"].as_array().unwrap().iter();
    steps.filter(|it| !is_work(&it["action"])).collect()
}

fn kinds(report: &Value) -> Vec<&str> {
    divergences(report).into_iter().map(|it| it.0).collect()
}

/// Each divergence in a report, as its kind and its steps.
fn divergences(report: &Value) -> Vec<(&str, String)> {
    let all = report["divergences"].as_array().unwrap().iter();
    all.map(|it| (it["kind"].as_str().unwrap(), steps_of(it)))
        .collect()
}

#[track_caller]
fn assert_covers_all(report: &Value) {
    assert_eq!(
        [&report["conforms"], &report["complete"]],
        [true, true],
        "{report}"
    );
    assert_eq!(report["transitions_covered"], report["transitions_total"]);
}
