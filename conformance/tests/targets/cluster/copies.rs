//! Copies of directories, restored whole, in part, or beside their originals.

use rustix::process::Signal;

use crate::cluster::harness::*;

/// Three voters, and in `backup` a copy of the founder from when it was alone.
fn grown_from_a_copied_founder() -> Cluster {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.copy_while_running("i1", "backup");
    cluster.start("i2", OLD);
    cluster.start("i3", OLD);
    cluster.wait_for_voters(3);
    cluster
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
        cluster.assert_refused_unchanged("i3", "is an older copy of i3's");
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
    cluster.assert_refused_unchanged("i2", "is an older copy of i2's");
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
fn a_copy_makes_no_quorum_with_a_member_that_was_merely_down() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.run(0, "put key old");
    ["i3", "i2"].iter().for_each(|it| cluster.stop(it));
    cluster.copy_directory("i2", "backup");
    cluster.start("i2", OLD);
    cluster.run_at("i1", 0, "put key new");
    ["i1", "i2"].iter().for_each(|it| cluster.stop(it));

    cluster.seat("i2").data_dir = "backup".to_owned();
    ["i2", "i3"].iter().for_each(|it| cluster.spawn(it, OLD));
    cluster.wait_for_log("i2", "its directory is a copy");
    cluster.run_at("i3", 3, "get key --timeout 1s");
    cluster.start("i1", OLD);
    assert_says(&cluster.exit(2, "i2"), "is an older copy of i2's");
    assert_eq!(cluster.run_at("i3", 0, "get key").stdout, "new\n");
}

#[test]
fn a_directory_that_is_moved_rejoins_a_quorum_and_is_then_the_original() {
    let mut cluster = Cluster::of(&[OLD; 5]);
    ["i5", "i4"].iter().for_each(|it| cluster.stop(it));
    cluster.copy_directory("i4", "moved");
    cluster.seat("i4").data_dir = "moved".to_owned();
    cluster.start("i4", OLD);
    ["i4", "i3"].iter().for_each(|it| cluster.stop(it));
    cluster.start("i4", OLD);
}

#[test]
fn a_copy_of_a_sole_voter_that_is_running_is_refused() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.copy_while_running("i1", "twin");
    let twin = cluster.seat("twin");
    (twin.name, twin.flags) = ("i1".to_owned(), String::new());
    cluster.assert_refused_unchanged("twin", "is a copy");
}

#[test]
fn a_copy_from_when_the_founder_was_alone_does_not_take_over_the_others() {
    let mut cluster = grown_from_a_copied_founder();
    cluster.run(0, "put key value");
    ["i3", "i2", "i1"].iter().for_each(|it| cluster.stop(it));

    // Nothing can tell it yet, and its log soon outgrows the real one.
    cluster.seat("i1").data_dir = "backup".to_owned();
    cluster.start("i1", OLD);
    (0..30).for_each(|_| block_on(cluster.client().put("key", "forked")).unwrap());
    cluster.assert_refused_unchanged("i2", "has another history");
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
            cluster.roll_back(name, &format!("{name}-backup"));
            cluster.spawn(name, OLD);
        }
        assert!(cluster.is_admitted("i1") && cluster.is_admitted("i2"));
        (0..20).for_each(|_| drop(cluster.run_at("i1", 0, "put other forked")));
        if is_frozen {
            cluster.signal("i3", Signal::CONT);
            assert_says(&cluster.exit(2, "i3"), "has another history");
        } else {
            cluster.assert_refused_unchanged("i3", "has another history");
        }
    }
}

#[test]
fn a_cut_off_leader_is_not_followed_by_members_restored_meanwhile() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    let names = ["i1", "i2", "i3"];
    for name in names {
        cluster.copy_while_running(name, &format!("{name}-backup"));
    }
    // Its term outruns any that the restored members will reach.
    for _ in 0..5 {
        cluster.restart(&cluster.leader(), OLD);
    }
    let leader = cluster.leader();
    cluster.signal(&leader, Signal::STOP);
    let others: Vec<_> = names.into_iter().filter(|it| *it != leader).collect();
    others.iter().for_each(|it| cluster.kill(it));
    for name in &others {
        cluster.roll_back(name, &format!("{name}-backup"));
        cluster.spawn(name, OLD);
    }
    assert!(others.iter().all(|it| cluster.is_admitted(it)));
    cluster.run_at(others[0], 0, "put key forked");
    cluster.signal(&leader, Signal::CONT);
    assert_says(&cluster.exit(2, &leader), "has another history");
    assert_eq!(cluster.run(0, "get key").stdout, "forked\n");
}

#[test]
fn a_copy_of_an_expelled_founder_does_no_harm_to_the_others() {
    let mut cluster = grown_from_a_copied_founder();
    cluster.run(0, "expel i1");
    cluster.exit(4, "i1");
    cluster.run_at("i2", 0, "put key value");
    cluster.run_at("i3", 0, "get key");
    cluster.seat("i1").data_dir = "backup".to_owned();
    cluster.start("i1", OLD);

    cluster.kill("i2");
    cluster.kill("i3");
    cluster.spawn("i2", OLD);
    cluster.start("i3", OLD);
    assert_eq!(cluster.run_at("i2", 0, "get key").stdout, "value\n");
}

#[test]
fn a_whole_cluster_can_be_restored() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    let names = ["i1", "i2", "i3"];
    cluster.run(0, "put key saved");
    for name in names {
        cluster.stop(name);
        cluster.copy_directory(name, &format!("{name}-backup"));
    }
    names.iter().for_each(|it| cluster.spawn(it, NEW));
    cluster.wait_for_version(NEW);
    cluster.run(0, "put key later");
    names.iter().for_each(|it| cluster.kill(it));
    for name in names {
        cluster.copy_directory(&format!("{name}-backup"), name);
        cluster.spawn(name, OLD);
    }
    for name in names {
        assert!(cluster.is_admitted(name));
        assert_eq!(cluster.run_at(name, 0, "get key").stdout, "saved\n");
    }
}

#[test]
fn a_fork_is_found_however_many_starts_have_passed_and_an_absence_is_no_fork() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.run(0, "put k old");
    ["i1", "i2", "i3"].iter().for_each(|it| cluster.stop(it));
    cluster.copy_directory("i2", "backup");
    cluster.spawn("i1", OLD);
    cluster.start("i2", OLD);
    cluster.run_at("i1", 0, "put k new");
    ["i1", "i2"].iter().for_each(|it| cluster.stop(it));
    cluster.roll_back("i2", "backup");
    cluster.spawn("i2", OLD);
    for name in ["i3", "i4", "i6"] {
        cluster.start(name, OLD);
    }
    cluster.wait_for_voters(5);
    cluster.start("i5", OLD);
    cluster.start("i7", OLD);
    cluster.stop("i5");
    for _ in 0..135 {
        cluster.restart("i7", OLD);
    }
    cluster.assert_refused_unchanged("i1", "has another history");
    cluster.start("i5", OLD);
    assert_eq!(cluster.run_at("i5", 0, "get k").stdout, "old\n");
}
