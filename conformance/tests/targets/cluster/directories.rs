//! Directories that must not run are refused, and left as they were.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::cluster::harness::*;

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
    stranger.flags = String::new();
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
fn a_founder_that_is_bootstrapped_again_does_not_keep_the_others_from_restarting() {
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

#[test]
fn a_founder_that_has_lost_its_directory_founds_nothing() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.stop("i1");
    let before = cluster.contents("i1");
    let again = cluster
        .sandbox
        .expect(2, "bootstrap --name i1 --data-dir i1");
    assert_says(&again.stderr, "founded only once");
    assert!(cluster.contents("i1") == before);

    fs::remove_dir_all(cluster.path("i1")).unwrap();
    fs::create_dir(cluster.path("i1")).unwrap();
    cluster.assert_refused_unchanged("i1", "holds no member");
}

#[test]
fn after_a_crash_a_flipped_bit_loses_no_write_in_silence() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.run(0, "put key the-last-write");
    cluster.kill("i1");
    cluster.copy_directory("i1", "sound");
    let store = cluster.contents("i1")["store.redb"].clone();
    let in_write = (0..store.len()).filter(|at| store[*at..].starts_with(b"the-last-write"));
    // redb's flags, its two commit slots, and each copy of the write.
    let bits = (72..80).chain((64..320).step_by(8).chain(in_write).map(|at| at * 8));
    let mut refusals = String::new();
    for bit in bits {
        cluster.copy_directory("sound", "i1");
        let mut flipped = store.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        fs::write(cluster.path("i1/store.redb"), &flipped).unwrap();
        cluster.spawn("i1", OLD);
        if cluster.is_admitted("i1") {
            assert_eq!(
                cluster.run(0, "get key").stdout,
                "the-last-write\n",
                "bit {bit}"
            );
            cluster.kill("i1");
        } else {
            let refusal = cluster.exit(2, "i1");
            assert_says(&refusal, "is damaged");
            assert!(cluster.contents("i1")["store.redb"] == flipped);
            refusals += &refusal;
        }
    }
    assert_says(&refusals, "it has lost writes");
}

#[test]
fn a_directory_is_its_owners_alone_even_if_it_was_not() {
    let mut cluster = Cluster::of(&[OLD; 2]);
    let paths = |cluster: &Cluster, name: &str| {
        let files = cluster.contents(name).into_keys().chain([String::new()]);
        Vec::from_iter(files.map(|file| cluster.path(name).join(file)))
    };
    cluster.stop("i2");
    for _ in 0..2 {
        for path in [paths(&cluster, "i1"), paths(&cluster, "i2")].concat() {
            assert_eq!(
                path.metadata().unwrap().permissions().mode() & 0o077,
                0,
                "{path:?}"
            );
        }
        cluster.kill("i2");
        for path in paths(&cluster, "i2") {
            fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        }
        cluster.start("i2", OLD);
    }
}
