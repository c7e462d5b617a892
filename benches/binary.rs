//! For benchmarks that time whole processes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The binary as users build it.
pub fn build_skewgate(workspace: &Path) -> PathBuf {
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
