//! Starts that are refused, and what stops a member that has started.

use std::net::TcpListener;

use skewgate_reference::raft::{Config, RaftLog};

use crate::cluster::harness::*;

#[test]
fn a_refused_start_leaves_the_directory_to_the_previous_binary() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    cluster.run(0, "put key value");
    cluster.stop("i2");
    // Its own vote makes the quorum that refuses it.
    assert_says(&cluster.refused(4, "i2", "24.9.1"), "too-new");
    assert_says(&cluster.refused(4, "i2", "24.6.1"), "too-old");
    cluster.start("i2", OLD);
    assert_eq!(cluster.run_at("i2", 0, "get key").stdout, "value\n");
}

#[test]
fn a_member_of_another_build_is_told_so_and_changes_nothing() {
    let cluster = Cluster::of(&[OLD]);
    // A greeting, as b8ef923 sends it.
    let (status, answer) = http(cluster.port("i1"), "POST /peer", b"\x01\x02\x00\x00");
    assert_eq!(status, 400);
    assert_says(&answer, "another build of Skewgate");
    cluster.run(0, "put key value");
}

#[test]
fn a_name_that_is_taken_is_refused() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    let address = cluster.status().members[1].address.clone();
    cluster.seat("namesake").name = "i2".to_owned();
    assert_says(&cluster.refused(4, "namesake", OLD), "name-taken");
    assert!(!cluster.path("namesake").exists());
    let members = cluster.status().members;
    assert_eq!((members.len(), &members[1].address), (2, &address));
}

#[test]
fn a_bridge_takes_a_cluster_to_the_next_major() {
    let mut cluster = Cluster::of(&["25.5.7"]);
    cluster.stop("i1");
    assert_says(&cluster.refused(4, "i1", "26.0.0"), "--upgrade-from");
    cluster.start("i1", "26.0.0 --upgrade-from 25.5");
    cluster.wait_for_version("26.0.0");
}

#[test]
fn unusable_settings_are_explained_and_leave_no_directory() {
    let (cluster, member) = (Cluster::empty(), Cluster::of(&[OLD]));
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (taken, closed) = (taken.local_addr().unwrap(), Port::reserve().unwrap());
    let node = "node --data-dir data --binary-version 1.0.0";
    for (code, flags, phrase) in [
        (2, "--name i1 --listen 0".to_owned(), "`skewgate bootstrap`"),
        (
            2,
            "--name i1 --listen 0 --election-timeout 300ms".to_owned(),
            "twice that",
        ),
        (2, "--name 'i 1' --listen 0".to_owned(), "cannot be a name"),
        (
            2,
            "--name i1 --listen nonsense".to_owned(),
            "is not an address",
        ),
        (
            2,
            "--name i1 --listen 0 --advertise 0".to_owned(),
            "nobody can call",
        ),
        (
            2,
            "--name i1 --listen 0 --upgrade-from 2.0".to_owned(),
            "2.0",
        ),
        (
            3,
            format!("--name i1 --listen {taken} --join {}", member.port("i1")),
            "cannot listen on",
        ),
        (
            3,
            format!(
                "--name i1 --listen 0 --join {} --join-timeout 0s",
                closed.number
            ),
            "found no cluster",
        ),
    ] {
        let output = cluster.sandbox.expect(code, &format!("{node} {flags}"));
        assert_says(&output.stderr, phrase);
        assert!(!cluster.path("data").exists(), "{flags}");
    }
}

#[test]
fn a_command_that_a_member_does_not_know_stops_it_every_time() {
    let mut cluster = Cluster::empty();
    let config = Config::new("i1", cluster.path("i1"), OLD.parse().unwrap());
    let config = config.listen("0".parse().unwrap());
    RaftLog::bootstrap("i1", cluster.path("i1")).unwrap();
    let later_release = block_on(RaftLog::open(config)).unwrap();
    block_on(later_release.admit()).unwrap();
    for name in ["i2", "i3"] {
        cluster.seat(name).flags = format!("--join {}", later_release.address());
        cluster.start(name, OLD);
    }
    cluster.wait_for_voters(3);
    let unknown = br#"{"format":1,"body":"defragment"}"#;
    assert!(block_on(later_release.append_unchecked(unknown.to_vec())).is_err());

    for _ in 0..3 {
        let name = wait_for("one to stop", || {
            ["i2", "i3"].into_iter().find(|it| cluster.has_exited(it))
        });
        let error = cluster.exit(2, name);
        assert_says(&error, "the command in log entry");
        assert_says(&error, "is not one that this binary knows");
        cluster.spawn(name, OLD);
    }
}
