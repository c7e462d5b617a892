//! Voters and learners, expelling, and stopping.

use rustix::process::Signal;

use crate::cluster::harness::*;

#[test]
fn twenty_five_members_upgrade_with_five_voters() {
    let names: Vec<_> = (1..=25).map(|number| format!("i{number}")).collect();
    let mut cluster = Cluster::of(&[OLD]);
    for name in &names[1..] {
        cluster.spawn(name, OLD);
    }
    assert!(names.iter().all(|name| cluster.is_admitted(name)));
    assert_eq!(cluster.wait_for_voters(5).members.len(), 25);
    cluster.run_at("i25", 0, "put key value");
    for name in &names {
        cluster.restart(name, NEW);
    }
    cluster.wait_for_version(NEW);
    cluster.wait_for_voters(5);
    for name in &names {
        assert_eq!(cluster.run_at(name, 0, "get key").stdout, "value\n");
    }
}

#[test]
fn a_learner_takes_the_seat_of_a_voter_that_is_expelled_or_long_silent() {
    let mut cluster = Cluster::of(&[OLD; 5]);
    cluster.start("i6", OLD);
    cluster.start("i7", OLD);
    cluster.run(0, "expel i2");
    cluster.exit(4, "i2");
    cluster.wait_for_voters(5);
    cluster.kill("i3");
    let status = cluster.status_when("a swap", |status| {
        let mut members = status.members.iter();
        members.all(|it| it.learner == (it.name == "i3"))
    });
    assert_eq!(status.members.len(), 6);
}

#[test]
fn the_leader_can_be_expelled_through_any_member_down_to_the_last() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.run(0, "put key value");
    cluster.run_at("i2", 0, "expel i1");
    assert_says(&cluster.exit(4, "i1"), "expelled");

    let leader = cluster.leader();
    cluster.run_at(&leader, 0, &format!("expel {leader}"));
    assert_says(&cluster.exit(4, &leader), "expelled");

    let last = cluster.leader();
    assert_says(
        &cluster.run(1, &format!("expel {last}")).stderr,
        "last-member",
    );
    cluster.restart(&last, OLD);
    assert_eq!(cluster.run(0, "get key").stdout, "value\n");
}

#[test]
fn an_expel_that_would_lose_the_quorum_is_refused() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.kill("i3");
    for name in ["i1", "i2"] {
        let error = cluster.run(1, &format!("expel {name}")).stderr;
        assert_says(&error, "would-lose-quorum");
        assert_says(&error, "bring back or expel i3");
    }
    assert_eq!(cluster.wait_for_voters(3).members.len(), 3);
    cluster.run(0, "expel i3");
    cluster.run(0, "expel i2");
    cluster.exit(4, "i2");
    cluster.run(0, "put key value");
}

#[test]
fn an_expel_may_be_repeated_and_an_unknown_name_lists_the_members() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    assert_says(&cluster.run(1, "expel i9").stderr, "The members are i1, i2");
    cluster.run(0, "expel i2");
    cluster.exit(4, "i2");
    cluster.run(0, "expel i2");
}

#[test]
fn a_whole_cluster_stops_and_starts_again_on_the_next_version() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    let names = ["i1", "i2", "i3"];
    cluster.run(0, "put key value");
    names.iter().for_each(|it| cluster.signal(it, Signal::TERM));
    for name in names {
        cluster.exit(0, name);
    }
    names.iter().for_each(|it| cluster.spawn(it, NEW));
    cluster.wait_for_version(NEW);
    assert_eq!(cluster.run(0, "get key").stdout, "value\n");
}

#[test]
fn a_leader_hands_over_before_it_exits() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    for signal in [Signal::TERM, Signal::INT] {
        let leader = cluster.leader();
        cluster.signal(&leader, signal);
        cluster.exit(0, &leader);
        let log = cluster.log(&leader);
        let (_, rest) = log.split_once("handing the lead to ").unwrap();
        assert_eq!(rest.lines().next().unwrap(), cluster.leader());
        cluster.start(&leader, OLD);
    }
}

#[test]
fn a_member_may_come_back_at_another_address() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    for name in ["i1", "i2", "i3"] {
        cluster.stop(name);
        let _old = std::mem::replace(&mut cluster.seat(name).port, Port::reserve().unwrap());
        cluster.start(name, OLD);
        let address = format!("127.0.0.1:{}", cluster.port(name));
        assert_eq!(
            cluster.wait_for_voters(3).member(name).unwrap().address,
            Some(address)
        );
    }
    cluster.run(0, "put key value");
}

#[test]
fn an_expel_that_races_a_join_never_takes_the_only_voter() {
    for _ in 0..5 {
        let mut cluster = Cluster::of(&[OLD]);
        cluster.run(0, "put key value");
        let client = cluster.client();
        cluster.spawn("i2", OLD);
        while block_on(client.expel("i1")).is_err() && !cluster.has_exited("i1") {}
        cluster.exit(4, "i1");
        assert_eq!(cluster.run(0, "get key").stdout, "value\n");
    }
}

#[test]
fn a_sole_voter_that_has_been_idle_still_leads_and_can_be_joined() {
    let mut cluster = Cluster::of(&[OLD]);
    // The idleness is the case under test. It outlasts a lease.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(cluster.status().members[0].leader);
    cluster.start("i2", OLD);
}

#[test]
fn a_member_that_advertises_a_wrong_address_is_told() {
    let mut cluster = Cluster::of(&[OLD]);
    let nowhere = Port::reserve().unwrap();
    cluster.spawn("i2", &format!("{OLD} --advertise {}", nowhere.number));
    cluster.wait_for_log(
        "i2",
        &format!("no call from it arrives at 127.0.0.1:{}", nowhere.number),
    );
}
