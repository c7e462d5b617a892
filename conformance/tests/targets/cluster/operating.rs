//! Logs, metrics, moving the lead, and the systemd unit.

use crate::cluster::harness::*;
use crate::common::repository_file;

#[test]
fn every_member_logs_and_counts_what_happens_with_who_and_why() {
    let mut cluster = Cluster::of(&[NEW, "24.9.1", NEW]);
    cluster.run_at("i2", 0, &format!("pin {NEW}"));
    cluster.run_at("i2", 1, "pin 1.0.0");
    cluster.refused(4, "i4", OLD);
    cluster.run_at("i2", 0, "expel i3");
    cluster.restart("i1", "24.9.1");
    let metrics = |cluster: &Cluster| http(cluster.port("i2"), "GET /metrics", "").1;
    assert_says(&metrics(&cluster), "skewgate_pin{version=\"24.8.1\"} 1\n");
    cluster.run_at("i1", 0, "unpin");
    for line in [
        "asks to expel i3",
        "24.8.1 is pinned, as asked through i2",
        "the pin of 1.0.0, asked through i2, is refused (already-pinned)",
        "the start of i4 is refused (too-old): i4 cannot run 24.7.1",
        "i3 is expelled, as asked through i2",
        "the pin is cleared, as asked through i1",
        "the cluster version is 24.9.1, since the lowest member",
    ] {
        cluster.wait_for_log("i2", line);
    }
    for sample in [
        "skewgate_cluster_version{version=\"24.9.1\"} 1\n",
        "skewgate_members 2\n",
        "skewgate_commands_total{command=\"register\",outcome=\"refused\"} 1\n",
        "skewgate_responses_total{status=\"409\"} 1\n",
        "# TYPE skewgate_sync_seconds histogram\n",
    ] {
        wait_for(sample, || metrics(&cluster).contains(sample).then_some(()));
    }
    assert!(!metrics(&cluster).contains("skewgate_pin{"));
}

#[test]
fn the_leader_hands_the_lead_to_the_voter_that_is_named_and_to_no_other() {
    let mut cluster = Cluster::of(&[NEW; 3]);
    cluster.wait_for_voters(3);
    let ask = |cluster: &Cluster, asked: &str, heir: &str| {
        let body = serde_json::json!({ "name": heir }).to_string();
        http(cluster.port(asked), "POST /leader", body)
    };
    for heir in ["i2", "i3", "i3", "i1"] {
        wait_for("the hand-over", || {
            (ask(&cluster, &cluster.leader(), heir).0 == 204).then_some(())
        });
        assert_eq!(cluster.leader(), heir);
    }

    cluster.stop("i3");
    for (asked, heir, status, phrase) in [
        ("i2", "i2", 503, "only the leader can hand over. Ask i1."),
        ("i1", "i9", 409, "The members are i1, i2, i3."),
        ("i1", "i3", 503, "i3 is not a voter that is up"),
    ] {
        let answer = ask(&cluster, asked, heir);
        assert_says(&answer.1, phrase);
        assert_eq!((answer.0, cluster.leader()), (status, "i1".to_owned()));
    }
    cluster.run_at("i1", 0, "expel i3");
    assert_says(&ask(&cluster, "i1", "i3").1, r#""reason":"expelled""#);
}

#[test]
fn the_systemd_units_command_runs_a_founder_and_is_not_repeated_after_a_refusal() {
    let unit = repository_file("reference/skewgate.service").replace("\\\n", "");
    let setting = |key: &str| unit.lines().find_map(|it| it.strip_prefix(key)).unwrap();
    let mut cluster = Cluster::empty();
    cluster.sandbox.expect(0, "certs --dir etc i1=127.0.0.1");
    let command = setting("ExecStart=/usr/local/bin/").replace("/var/lib/skewgate", "i1");
    let command = command.replace("/etc/skewgate", "etc");
    let port = cluster.seat("i1").port.number;
    let with = |version: &str| {
        // The harness's own arguments are left to a comment.
        format!("NAME=i1 LISTEN={port} JOIN= BINARY_VERSION={version} FLAGS=; exec {command} #")
    };
    cluster.seat("i1").launcher = with(NEW);
    cluster.start("i1", "");
    cluster.stop("i1");
    cluster.seat("i1").launcher = with(OLD);
    cluster.refused(4, "i1", "");
    assert!(
        setting("RestartPreventExitStatus=")
            .split(' ')
            .any(|it| it == "4")
    );
}
