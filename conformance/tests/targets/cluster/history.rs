//! `--history`: what a member writes is what `audit` reads.

use crate::cluster::harness::{Cluster, assert_says, wait_for};
use crate::common::Sandbox;

#[test]
fn a_members_history_goes_on_through_a_crash_and_the_reference_design_explains_it() {
    let mut cluster = Cluster::of(&["1.0.0 --history h.jsonl", "1.0.0", "1.0.0"]);
    cluster.run(0, "pin 1.0.0");
    cluster.restart("i2", "1.1.0");
    cluster.kill("i1");
    cluster.start("i1", "1.1.0 --history h.jsonl");
    cluster.stop("i3");
    cluster.refused(4, "i3", "1.2.0");
    cluster.run(0, "expel i3");
    cluster.run(0, "unpin");
    let read = || std::fs::read_to_string(cluster.path("h.jsonl")).ok();
    let history = wait_for("the bump's line", || {
        read().filter(|it| it.contains("cluster-version"))
    });
    let event = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["event"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        Vec::from_iter(history.lines().map(event)).join(" "),
        "begin serving serving serving pin serving serving refused expelled unpin cluster-version"
    );

    let without_expel = String::from_iter(
        history
            .split_inclusive('\n')
            .filter(|it| !it.contains("expelled")),
    );
    let sandbox = Sandbox::new()
        .with("whole", &history)
        .with("part", &without_expel);
    sandbox.expect(0, "audit whole");
    assert_says(
        &sandbox.expect(1, "audit part").stdout,
        "i3 is still recorded at 1.0.0",
    );

    cluster.stop("i1");
    assert_says(
        &cluster.refused(2, "i1", "1.1.0 --history i1/member.json"),
        "it holds something else",
    );
}

#[test]
fn each_file_can_be_audited_through_rotation_a_torn_line_and_a_failing_disk() {
    const BINARY: &str = "1.0.0 --history logs/h";
    let mut cluster = Cluster::empty();
    let [logs, file, first, second, aside] =
        ["logs", "logs/h", "logs/h.1", "logs/h.2", "aside"].map(|it| cluster.path(it));
    std::fs::create_dir(&logs).unwrap();
    cluster.start("i1", BINARY);
    std::fs::rename(&file, first).unwrap();
    cluster.run(0, "pin 1.0.0");
    std::fs::copy(&file, second).unwrap();
    std::fs::write(&file, "").unwrap();
    cluster.run(0, "unpin");

    std::fs::rename(&logs, &aside).unwrap();
    for command in ["pin 1.0.0", "unpin", "pin 1.0.0"] {
        cluster.run(0, command);
    }
    std::fs::rename(&aside, &logs).unwrap();
    cluster.run(0, "unpin");
    cluster.stop("i1");
    std::fs::write(&file, cluster.sandbox.read("logs/h") + r#"{"applied":"20"#).unwrap();
    cluster.start("i1", BINARY);

    assert_eq!(cluster.sandbox.files_in("logs"), ["h", "h.1", "h.2"]);
    for (name, parts) in [("h", 2), ("h.1", 1), ("h.2", 1)] {
        let report = cluster
            .sandbox
            .expect(0, &format!("audit logs/{name} --format json"))
            .json();
        assert_eq!(report["parts"].as_array().unwrap().len(), parts);
    }
}

#[test]
fn a_restored_cluster_begins_a_new_history_and_keeps_the_old() {
    const OLD: &str = "1.0.0 --history h.jsonl";
    let mut cluster = Cluster::of(&[OLD]);
    cluster.stop("i1");
    cluster.copy_directory("i1", "backup");
    cluster.start("i1", "1.1.0 --migration 1.1 --history h.jsonl");
    cluster.wait_for_version("1.1.0");
    cluster.run(0, "pin 1.1.0");
    cluster.stop("i1");
    let before = std::fs::read_to_string(cluster.path("h.jsonl")).unwrap();

    cluster.copy_directory("backup", "i1");
    cluster.start("i1", OLD);
    cluster.run(0, "pin 1.0.0");
    cluster.stop("i1");
    let after = std::fs::read_to_string(cluster.path("h.jsonl")).unwrap();
    assert!(
        after.contains(r#""pin""#) && !after.contains("1.1.0"),
        "{after}"
    );
    let files = std::fs::read_dir(cluster.path("")).unwrap();
    let mut texts = files.filter_map(|it| std::fs::read_to_string(it.unwrap().path()).ok());
    assert!(texts.any(|it| it == before));

    let sandbox = Sandbox::new().with("before", &before).with("after", &after);
    sandbox.expect(
        0,
        "audit before --set releases=1.0.0,1.1.0 --set migrations=1.1",
    );
    sandbox.expect(0, "audit after");
}
