//! Directories that must not run are refused, and left as they were.

use std::fs;

use crate::harness::*;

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
    cluster.assert_refused_unchanged("i2", "belongs to i1, not i2");
}

#[test]
fn a_member_of_another_cluster_is_refused() {
    let (mut ours, theirs) = (Cluster::of(&[OLD; 2]), Cluster::of(&[OLD]));
    ours.stop("i2");
    let before = theirs.status();
    ours.seat("i2").flags = format!("--join {}", theirs.port("i1"));
    ours.assert_refused_unchanged("i2", "belongs to another cluster");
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
        cluster.assert_refused_unchanged("i1", "is damaged");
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
    cluster.assert_refused_unchanged("i1", "format 2, which is newer than this binary");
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
