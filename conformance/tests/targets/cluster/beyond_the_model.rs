//! Where a real cluster differs from the model.

use rustix::process::Signal;

use crate::cluster::harness::*;

#[test]
fn a_joiner_has_no_vote_until_it_has_caught_up() {
    let mut cluster = Cluster::of(&[OLD]);
    let nowhere = Port::reserve().unwrap();
    cluster.spawn("i2", &format!("{OLD} --advertise {}", nowhere.number));
    cluster.status_when("its record", |it| it.member("i2").is_some());
    cluster.kill("i2");
    cluster.restart("i1", OLD);
    cluster.run(0, "put key value");
    assert!(cluster.status().member("i2").unwrap().learner);

    cluster.start("i2", OLD);
    cluster.wait_for_voters(2);
}

#[test]
fn a_binary_that_dies_before_serving_completes_a_bump_unless_it_is_pinned() {
    for is_pinned in [false, true] {
        let mut cluster = Cluster::proxied(&[OLD, NEW, NEW]);
        if is_pinned {
            cluster.run(0, &format!("pin {OLD}"));
        }
        cluster.stop("i1");
        // Its request gets out, and the entry that would admit it never gets back.
        cluster.proxy("i1").lose("register");
        cluster.spawn("i1", NEW);
        cluster.status_when("its record", |it| it.held_by.is_empty());
        cluster.kill("i1");
        assert!(!cluster.log("i1").contains(" admitted member="));
        cluster.proxy("i1").mend();

        if is_pinned {
            cluster.start("i1", OLD);
        } else {
            cluster.wait_for_version(NEW);
            assert_says(&cluster.refused(4, "i1", OLD), "too-old");
            cluster.start("i1", &format!("{OLD} {FLAG}"));
        }
        cluster.wait_for_version(OLD);
    }
}

#[test]
fn an_earlier_process_serves_nothing_once_a_later_one_is_admitted() {
    for earlier in ["i1", "i3"] {
        let mut cluster = Cluster::of(&[OLD; 3]);
        cluster.run(0, "put key before");
        cluster.signal(earlier, Signal::STOP);
        cluster.copy_directory(earlier, "later");
        cluster.seat("later").name = earlier.to_owned();
        cluster.start("later", OLD);
        cluster.run_at("later", 0, "put key after");

        // These are waiting in its socket when it wakes.
        let port = cluster.port(earlier);
        let calls = [("GET /kv/key", ""), ("PUT /kv/key", "stale")];
        let calls = calls.map(|(head, body)| Call::send(port, head, body));
        cluster.signal(earlier, Signal::CONT);
        for call in calls {
            assert!(call.answer().is_none_or(|(status, _)| status >= 500));
        }
        assert_says(&cluster.exit(4, earlier), "superseded");
        assert_eq!(cluster.run(0, "get key").stdout, "after\n");
    }
}

#[test]
fn a_process_is_not_admitted_by_its_predecessors_entry() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    cluster.run(0, "put key value");
    cluster.kill("i1");
    cluster.kill("i2");
    cluster.spawn("i2", OLD);
    let port = cluster.port("i2");
    cluster.wait_for_log("i2", "listens");
    assert_says(
        &cluster.run(3, "get key --timeout 4s").stderr,
        "not been admitted",
    );
    assert_says(&http(port, "GET /version", "").1, r#""serving":false"#);
    assert_eq!(http(port, "GET /health", "").0, 503);

    cluster.start("i1", OLD);
    assert_eq!(cluster.run_at("i2", 0, "get key").stdout, "value\n");
}

#[test]
fn an_expelled_identity_stays_refused_when_its_name_is_used_again() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.stop("i3");
    cluster.run(0, "expel i3");
    cluster.seat("fresh").name = "i3".to_owned();
    cluster.start("fresh", OLD);
    for label in ["i1", "i2", "fresh"] {
        cluster.restart(label, OLD);
    }
    assert_says(&cluster.refused(4, "i3", OLD), "expelled");
    cluster.run_at("fresh", 0, "put key value");
    assert_eq!(cluster.wait_for_voters(3).members.len(), 3);
}

#[test]
fn lost_proposals_go_through_in_the_end_under_the_same_leader() {
    let mut cluster = Cluster::proxied(&[OLD]);
    cluster.run(0, &format!("pin {OLD}"));
    cluster.restart("i1", NEW);
    let term = cluster.status().members[0].term;

    cluster.proxy("i1").lose("register");
    cluster.spawn("i2", NEW);
    cluster.proxy("i1").wait_for_losses(3);
    cluster.proxy("i1").mend();
    cluster.wait_for_voters(2);

    cluster.proxy("i2").lose("advance");
    cluster.run_at("i1", 0, "unpin");
    cluster.proxy("i2").wait_for_losses(1);
    let first = cluster.status().members[0].log_index;
    let again = cluster.status_when("a second proposal", |it| it.members[0].log_index > first);
    assert_eq!(version_of(&again), OLD);
    cluster.proxy("i2").mend();
    assert_eq!(cluster.wait_for_version(NEW).members[0].term, term);
}

#[test]
fn a_member_two_series_above_the_pin_is_named_as_blocking_the_downgrade() {
    let mut cluster = Cluster::of(&[NEW, NEW, "24.9.1"]);
    cluster.run(0, &format!("pin {OLD}"));
    cluster.assert_held(NEW, &["i3"]);
    assert_says(
        &cluster.run(0, "status").stdout,
        "Held back by     i3 (24.9.1)",
    );
    cluster.restart("i3", NEW);
    cluster.wait_for_version(OLD);
}

#[test]
fn a_copy_that_replaces_one_of_two_voters_does_not_cost_the_quorum() {
    for earlier in ["i1", "i2"] {
        let mut cluster = Cluster::of(&[OLD; 2]);
        cluster.run(0, "put key value");
        cluster.copy_while_running(earlier, "later");
        cluster.seat("later").name = earlier.to_owned();
        cluster.start("later", OLD);
        assert_says(&cluster.exit(4, earlier), "superseded");
        cluster.wait_for_voters(2);
        assert_eq!(cluster.run_at("later", 0, "get key").stdout, "value\n");
    }
}
