//! Faults that other systems shipped. Each is named by its report, which was read and not rerun.

use crate::cluster::harness::*;

/// Three members on the new binary, with only the pin between them and the bump.
fn ready_to_bump() -> Cluster {
    let mut cluster = Cluster::proxied(&[OLD]);
    cluster.run(0, &format!("pin {OLD}"));
    cluster.restart("i1", NEW);
    cluster.start("i2", NEW);
    cluster.start("i3", NEW);
    cluster.wait_for_voters(3);
    cluster
}

/// cockroachdb/cockroach#24670
#[test]
fn an_old_joiner_is_refused_if_the_bump_overtakes_its_request() {
    let mut cluster = ready_to_bump();
    let leader = cluster.leader();
    cluster.proxy(&leader).lose("register");
    cluster.spawn("i4", OLD);
    cluster.proxy(&leader).wait_for_losses(1);
    cluster.run(0, "unpin");
    cluster.wait_for_version(NEW);
    cluster.proxy(&leader).mend();
    assert_says(&cluster.exit(4, "i4"), "too-old");
    assert_eq!(cluster.status().members.len(), 3);
}

/// cockroachdb/cockroach#24670
#[test]
fn an_old_joiner_is_refused_if_the_bump_is_proposed_and_not_yet_committed() {
    let mut cluster = ready_to_bump();
    let members = ["i1", "i2", "i3"];
    members
        .iter()
        .for_each(|it| cluster.proxy(it).lose("advance"));
    cluster.run_at("i1", 0, "unpin");
    cluster.proxy("i2").wait_for_losses(1);
    let log_index = |status: &skewgate_reference::raft::Status| status.members[0].log_index;
    let proposed = cluster.status();
    cluster.spawn("i4", OLD);
    let both = cluster.status_when("the join", |it| log_index(it) > log_index(&proposed));
    assert_eq!(version_of(&both), OLD);
    members.iter().for_each(|it| cluster.proxy(it).mend());
    assert_says(&cluster.exit(4, "i4"), "too-old");
    assert_eq!(cluster.wait_for_version(NEW).members.len(), 3);
}

/// cockroachdb/cockroach#24670
#[test]
fn the_bump_waits_if_the_old_joiner_comes_first() {
    let mut cluster = ready_to_bump();
    cluster.start("i4", OLD);
    cluster.run(0, "unpin");
    cluster.assert_held(OLD, &["i4"]);
}

/// cockroachdb/cockroach#53515
#[test]
fn a_joiner_that_dies_half_way_is_named_and_can_be_expelled() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    let nowhere = Port::reserve().unwrap();
    cluster.spawn("i3", &format!("{OLD} --advertise {}", nowhere.number));
    cluster.status_when("its record", |it| it.member("i3").is_some());
    cluster.kill("i3");
    cluster.restart("i1", NEW);
    cluster.restart("i2", NEW);
    cluster.assert_held(OLD, &["i3"]);
    let table = cluster.run(0, "status").stdout;
    assert_says(&table, "Held back by     i3 (24.7.1, unreachable)");
    cluster.run(0, "expel i3");
    cluster.wait_for_version(NEW);
}

/// tikv/pd#3196
#[test]
fn expelling_the_last_old_member_brings_the_bump() {
    let mut cluster = Cluster::of(&[OLD, NEW, NEW]);
    cluster.assert_held(OLD, &["i1"]);
    cluster.run(0, "expel i1");
    cluster.exit(4, "i1");
    cluster.wait_for_version(NEW);
}

/// tikv/pd#3200
#[test]
fn an_expelled_old_member_is_refused_after_the_bump() {
    let mut cluster = Cluster::of(&[OLD, NEW, NEW]);
    cluster.stop("i1");
    cluster.run(0, "expel i1");
    cluster.wait_for_version(NEW);
    for binary in [OLD, NEW] {
        assert_says(&cluster.refused(4, "i1", binary), "expelled");
    }
    cluster.assert_held(NEW, &[]);
}

/// tikv/pd#5049
#[test]
fn the_lowest_patch_wins_in_any_order() {
    let patches = ["5.0.3", "5.0.1", "5.0.5"];
    for (first, step) in [(0, 1), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)] {
        let cluster = Cluster::of(&[0, 1, 2].map(|place| patches[(first + step * place) % 3]));
        cluster.wait_for_version("5.0.1");
        cluster.run(0, "put key value");
        assert_eq!(version_of(&cluster.status()), "5.0.1");
    }
}

/// elastic/cloud-on-k8s#5321
#[test]
fn an_old_member_that_is_down_still_counts_and_can_come_back() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.kill("i3");
    cluster.restart("i1", NEW);
    cluster.restart("i2", NEW);
    cluster.assert_held(OLD, &["i3"]);
    cluster.start("i3", OLD);
    cluster.run_at("i3", 0, "put key value");
}

/// zalando-stups/stups-etcd-cluster#2
#[test]
fn a_join_that_one_member_refuses_leaves_no_trace() {
    let mut cluster = Cluster::of(&[OLD]);
    for (binary, reason) in [("24.6.1", "too-old"), ("24.9.1", "too-new")] {
        assert_says(&cluster.refused(4, "i2", binary), reason);
        assert!(!cluster.path("i2").exists());
        assert_eq!(cluster.status().members.len(), 1);
        cluster.run(0, "put key value");
    }
    // It would never win an election again if the joiner had been given a vote.
    cluster.restart("i1", OLD);
    cluster.start("i2", OLD);
}

/// etcd-io/etcd#17818
#[test]
fn one_member_on_a_flagged_older_binary_lowers_the_version() {
    let mut cluster = Cluster::of(&[NEW]);
    cluster.restart("i1", &format!("{OLD} {FLAG}"));
    cluster.wait_for_version(OLD);
}

/// etcd-io/etcd#11716
#[test]
fn an_old_binary_that_replays_the_log_is_judged_by_todays_version() {
    let mut cluster = Cluster::of(&[NEW; 3]);
    cluster.stop("i3");
    cluster.run(0, &format!("pin {OLD}"));
    cluster.wait_for_version(OLD);
    // One has the newer version on its disk, and the other replays it from the first entry.
    cluster.start("i3", OLD);
    cluster.start("i4", OLD);
    cluster.run_at("i3", 0, "put key value");
    assert_eq!(cluster.run_at("i4", 0, "get key").stdout, "value\n");
}

/// etcd-io/etcd#11385
#[test]
fn a_member_may_restart_on_its_newer_binary_during_a_downgrade() {
    let mut cluster = Cluster::of(&[NEW; 3]);
    cluster.run(0, &format!("pin {OLD}"));
    cluster.wait_for_version(OLD);
    cluster.restart("i1", OLD);
    cluster.restart("i2", NEW);
    cluster.run_at("i2", 0, "put key value");
    cluster.assert_held(OLD, &["i1"]);
}
