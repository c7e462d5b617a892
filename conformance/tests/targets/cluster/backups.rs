//! `backup` and `restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use skewgate_reference::Series;

use crate::cluster::harness::*;

const MIGRATED: &str = "1.1.0 --migration 1.1";

/// The founder `r1` of a new cluster, which is serving.
fn restored(from: &Cluster, file: &str, binary: &str) -> Cluster {
    let mut cluster = Cluster::empty();
    let line = format!(
        "restore '{}' --name r1 --data-dir r1",
        from.path(file).display()
    );
    cluster.sandbox.expect(0, &line);
    cluster.start("r1", binary);
    cluster
}

#[test]
fn a_backup_taken_under_writes_founds_a_new_cluster_that_others_join_and_the_old_cannot() {
    let mut old = Cluster::of(&["1.0.0"; 2]);
    let large = Vec::from_iter((0..900_000).map(|it| it as u8));
    (0..4).for_each(|it| block_on(old.client().put(&format!("large{it}"), large.clone())).unwrap());
    ["i1", "i2"].iter().for_each(|it| old.restart(it, MIGRATED));
    old.status_when("the migration", |it| {
        it.floor.is_some() && it.migration.is_none()
    });
    old.run(0, "pin 1.1.0");
    let writers = Writers::start([old.port("i1")]);
    writers.wait_for_more(10);
    let writes = writers.acknowledged();
    old.run_at("i2", 0, "backup --out saved");
    drop(writers.finish());
    assert_eq!(
        old.path("saved").metadata().unwrap().permissions().mode() & 0o077,
        0
    );
    assert_says(
        &old.run(2, "backup --out saved").stderr,
        "it is there already",
    );

    let mut new = restored(&old, "saved", "1.2.0 --migration 1.1");
    new.start("r2", MIGRATED);
    new.start("r3", MIGRATED);
    let (status, series) = (new.wait_for_voters(3), Some(Series::new(1, 1)));
    assert_eq!((status.floor, status.data_format), (series, series));
    assert_eq!(
        [version_of(&status), status.pin.unwrap().to_string()],
        ["1.1.0"; 2]
    );
    new.kill("r1");
    Writers::assert_kept(&writes, &new.client());
    assert_eq!(block_on(new.client().get("large3")).unwrap(), Some(large));

    old.stop("i2");
    old.seat("i2").flags = format!("--join {}", new.port("r2"));
    assert_says(
        &old.refused(2, "i2", MIGRATED),
        "belongs to another cluster",
    );
}

#[test]
fn one_directory_of_three_gives_back_every_write_that_reached_it_and_is_left_unchanged() {
    let mut old = Cluster::of(&[OLD; 3]);
    old.stop("i3");
    let backup = "backup --data-dir i2 --out saved";
    assert_says(&old.sandbox.expect(2, backup).stderr, "is in use");
    let writers = Writers::start([old.port("i1")]);
    writers.wait_for_more(30);
    old.kill("i2");
    old.kill("i1");
    let (writes, before) = (writers.finish(), old.contents("i2"));
    old.sandbox.expect(0, backup);
    assert!(old.contents("i2") == before);
    Writers::assert_kept(&writes, &restored(&old, "saved", OLD).client());
    old.sandbox
        .expect(2, "backup --data-dir missing --out other");
    assert!(!old.path("missing").exists() && !old.path("other").exists());
}

#[test]
fn a_damaged_file_or_a_directory_in_use_is_refused_and_nothing_is_left() {
    let mut cluster = Cluster::of(&[OLD]);
    cluster.run(0, "put key value");
    cluster.run(0, "backup --out saved");
    let whole = fs::read(cluster.path("saved")).unwrap();
    let places = (0..whole.len()).step_by(37).chain([whole.len() - 1]);
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let damaged = places.flat_map(|at| [whole[..at].to_vec(), flipped(at)]);
    for bytes in damaged.chain([[&whole[..], b"x"].concat()]) {
        fs::write(cluster.path("damaged"), bytes).unwrap();
        cluster
            .sandbox
            .expect(2, "restore damaged --name r1 --data-dir r1");
        assert!(!cluster.path("r1").exists());
    }
    cluster.stop("i1");
    let before = cluster.contents("i1");
    let refusal = cluster
        .sandbox
        .expect(2, "restore saved --name i1 --data-dir i1");
    assert_says(&refusal.stderr, "is not empty");
    assert!(cluster.contents("i1") == before);

    let files = cluster.sandbox.files_in(".");
    cluster.run_at("i1", 3, "backup --out other");
    assert_eq!(cluster.sandbox.files_in("."), files);
}
