//! Directories that must not run are refused, and left as they were.

use std::fs;

use rustix::process::Signal;

use crate::harness::*;

#[track_caller]
fn assert_refused_unchanged(cluster: &mut Cluster, label: &str, phrase: &str) {
    let directory = cluster.seat(label).data_dir.clone();
    let before = cluster.contents(&directory);
    assert_says(&cluster.refused(2, label, OLD), phrase);
    assert!(cluster.contents(&directory) == before, "it was changed");
}

#[test]
fn a_directory_in_use_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    let second = cluster.seat("second");
    (second.name, second.data_dir) = ("i1".to_owned(), "i1".to_owned());
    assert_says(
        &cluster.refused(2, "second", OLD),
        "in use by another process",
    );
    cluster.run(0, "put key value");
}

#[test]
fn another_members_directory_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.stop("i1");
    cluster.seat("i2").data_dir = "i1".to_owned();
    assert_refused_unchanged(&mut cluster, "i2", "belongs to i1, not i2");
}

#[test]
fn a_member_of_another_cluster_is_refused() {
    let (mut ours, theirs) = (Cluster::of(&[OLD; 2]), Cluster::of(&[OLD]));
    ours.stop("i2");
    let before = theirs.status();
    ours.seat("i2").flags = format!("--join {}", theirs.port("i1"));
    assert_refused_unchanged(&mut ours, "i2", "belongs to another cluster");
    assert_eq!(theirs.status(), before);

    ours.seat("i3").flags = format!("--join {},{}", ours.port("i1"), theirs.port("i1"));
    assert_says(&ours.refused(2, "i3", OLD), "different clusters");
}

#[test]
fn a_stranger_at_a_members_old_address_is_left_alone() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.stop("i3");
    let stranger = cluster.seat("i3");
    stranger.data_dir = "stranger".to_owned();
    stranger.flags = "--bootstrap".to_owned();
    cluster.start("i3", "1.0.0");
    cluster.run_at("i1", 0, "put key value");
    cluster.restart("i2", OLD);
    assert_says(&cluster.run_at("i3", 1, "get key").stderr, "no value");
    let status = cluster.run_at("i1", 0, "status --format json").json();
    assert_eq!(status["members"][2]["reachable"], false);
}

#[test]
fn a_damaged_directory_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.run(0, "put key a-value-to-find");
    cluster.stop("i1");
    cluster.copy_directory("i1", "sound");
    let store = cluster.contents("i1")["store.redb"].clone();
    let mut flipped = store.clone();
    for at in 0..store.len() {
        flipped[at] ^= u8::from(store[at..].starts_with(b"a-value-to-find"));
    }
    let other = Cluster::of(&[OLD]);
    let damage: [(&str, Option<&[u8]>); 10] = [
        ("store.redb", None),
        ("store.redb", Some(b"")),
        ("store.redb", Some(b"not a database")),
        ("store.redb", Some(&store[..store.len() / 2])),
        ("store.redb", Some(&vec![0; store.len()])),
        ("store.redb", Some(&flipped)),
        ("store.redb", Some(&other.contents("i1")["store.redb"])),
        ("member.json", None),
        ("member.json", Some(b"")),
        ("member.json", Some(br#"{"format": 1}"#)),
    ];
    for (file, bytes) in damage {
        cluster.copy_directory("sound", "i1");
        let path = cluster.path("i1").join(file);
        bytes
            .map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it))
            .unwrap();
        assert_refused_unchanged(&mut cluster, "i1", "is damaged");
    }
    cluster.copy_directory("sound", "i1");
    cluster.start("i1", OLD);
}

#[test]
fn a_directory_of_a_newer_format_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.stop("i1");
    fs::write(
        cluster.path("i1/member.json"),
        r#"{"format": 2, "new": []}"#,
    )
    .unwrap();
    assert_refused_unchanged(
        &mut cluster,
        "i1",
        "format 2, which is newer than this binary",
    );
}

#[test]
fn a_copy_from_before_the_last_start_is_refused_however_often_it_is_tried() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.stop("i3");
    cluster.copy_directory("i3", "backup");
    cluster.start("i3", OLD);
    cluster.stop("i3");
    cluster.seat("i3").data_dir = "backup".to_owned();
    for _ in 0..3 {
        assert_refused_unchanged(&mut cluster, "i3", "is an older copy of i3's");
    }
    cluster.seat("i3").data_dir = "i3".to_owned();
    cluster.start("i3", OLD);
}

#[test]
fn a_copy_taken_while_the_member_ran_is_refused() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    cluster.copy_while_running("i2", "backup");
    // The first may have been on its disk, unacknowledged.
    cluster.run(0, "put key first");
    cluster.run(0, "put key second");
    cluster.kill("i2");
    cluster.seat("i2").data_dir = "backup".to_owned();
    assert_refused_unchanged(&mut cluster, "i2", "is an older copy of i2's");
}

#[test]
fn an_older_copy_that_starts_first_is_stopped_when_the_others_return() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.stop("i3");
    cluster.copy_directory("i3", "backup");
    cluster.start("i3", OLD);
    cluster.run(0, "put key value");
    ["i1", "i2", "i3"].iter().for_each(|it| cluster.stop(it));
    cluster.seat("i3").data_dir = "backup".to_owned();
    cluster.spawn("i3", OLD);
    cluster.wait_for_log("i3", "listens");
    cluster.spawn("i2", OLD);
    assert_says(&cluster.exit(2, "i3"), "is an older copy of i3's");
    cluster.start("i1", OLD);
    assert_eq!(cluster.run(0, "get key").stdout, "value\n");
}

#[test]
fn a_copy_of_a_sole_voter_that_is_running_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.copy_while_running("i1", "twin");
    let twin = cluster.seat("twin");
    (twin.name, twin.flags) = ("i1".to_owned(), "--bootstrap".to_owned());
    assert_refused_unchanged(&mut cluster, "twin", "is a copy");
}

#[test]
fn a_copy_from_when_the_founder_was_alone_does_not_take_over_the_others() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.copy_while_running("i1", "backup");
    cluster.start("i2", OLD);
    cluster.start("i3", OLD);
    cluster.wait_for_voters(3);
    cluster.run(0, "put key value");
    ["i3", "i2", "i1"].iter().for_each(|it| cluster.stop(it));

    // Nothing can tell it yet, and its log soon outgrows the real one.
    cluster.seat("i1").data_dir = "backup".to_owned();
    cluster.start("i1", OLD);
    (0..30).for_each(|_| block_on(cluster.client().put("key", "forked")).unwrap());
    assert_refused_unchanged(&mut cluster, "i2", "has another history");
    cluster.stop("i1");
    cluster.spawn("i2", OLD);
    cluster.start("i3", OLD);
    assert_eq!(cluster.run(0, "get key").stdout, "value\n");
}

#[test]
fn a_member_does_not_follow_a_quorum_that_was_restored_behind_its_back() {
    for is_frozen in [false, true] {
        let mut cluster = Cluster::of(&[OLD; 3]);
        for name in ["i1", "i2"] {
            cluster.copy_while_running(name, &format!("{name}-backup"));
        }
        (0..5).for_each(|_| drop(cluster.run(0, "put key original")));
        cluster.run_at("i3", 0, "get key");
        if is_frozen {
            cluster.signal("i3", Signal::STOP);
        } else {
            cluster.stop("i3");
        }
        cluster.kill("i1");
        cluster.kill("i2");
        for name in ["i1", "i2"] {
            cluster.seat(name).data_dir = format!("{name}-backup");
            cluster.spawn(name, OLD);
        }
        assert!(cluster.is_admitted("i1") && cluster.is_admitted("i2"));
        (0..20).for_each(|_| drop(cluster.run_at("i1", 0, "put other forked")));
        if is_frozen {
            cluster.signal("i3", Signal::CONT);
            assert_says(&cluster.exit(2, "i3"), "has another history");
        } else {
            assert_refused_unchanged(&mut cluster, "i3", "has another history");
        }
    }
}

#[test]
fn a_founder_that_founds_a_second_cluster_does_not_keep_the_others_from_restarting() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.run(0, "put key value");
    cluster.stop("i1");
    cluster.seat("i1").data_dir = "empty".to_owned();
    cluster.start("i1", OLD);
    cluster.restart("i2", OLD);
    assert_says(&cluster.log("i2"), "now answers for another cluster");
    assert_eq!(cluster.run_at("i2", 0, "get key").stdout, "value\n");
}

#[test]
fn a_refused_join_removes_only_the_files_that_it_made() {
    let mut cluster = Cluster::of(&[OLD]);
    fs::create_dir(cluster.path("i2")).unwrap();
    fs::write(cluster.path("i2/lock"), "someone else's").unwrap();
    let before = cluster.contents("i2");
    cluster.refused(4, "i2", "1.0.0");
    assert_eq!(cluster.contents("i2"), before);
    cluster.seat("i2").data_dir = "a/b/c".to_owned();
    cluster.refused(4, "i2", "1.0.0");
    assert!(!cluster.path("a").exists());
}
