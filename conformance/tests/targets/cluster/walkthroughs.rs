//! Picodata's rolling upgrade, and etcd's downgrade by replacement.

use crate::cluster::harness::*;

#[test]
fn a_rolling_upgrade_moves_the_version_after_the_last_member() {
    let mut cluster = Cluster::of(&[OLD; 3]);
    cluster.restart("i1", NEW);
    cluster.assert_held(OLD, &["i2", "i3"]);
    cluster.restart("i2", NEW);
    cluster.assert_held(OLD, &["i3"]);
    cluster.restart("i3", NEW);
    assert!(cluster.wait_for_version(NEW).held_by.is_empty());
}

const KEYS: usize = 210_000;

/// A key of 64 bytes and a value of 512.
fn pair(number: usize) -> (String, String) {
    let key = format!("{number:064}");
    (key.clone(), key.repeat(8))
}

#[test]
fn a_downgrade_by_replacement_keeps_121_megabytes() {
    let flagged = format!("3.4.31 {FLAG}");
    let mut cluster = Cluster::of(&["3.5.12"; 2]);
    for first in (0..KEYS).step_by(2000) {
        block_on(cluster.client().put_all((first..first + 2000).map(pair))).unwrap();
    }

    assert_says(&cluster.refused(4, "i3", "3.4.31"), FLAG);

    let writers = Writers::start([cluster.port("i1"), cluster.port("i2")]);
    cluster.spawn("i3", &flagged);
    cluster.wait_for_log("i3", "receiving a snapshot");
    let before = writers.acknowledged().len();
    assert!(cluster.is_admitted("i3"));
    let writes = writers.finish();
    assert!(writes.len() > before, "writes stalled during the snapshot");

    let status = cluster.status_when("equal sizes", |status| {
        let size = status.members[0].database_size;
        status.members.iter().all(|it| it.database_size == size)
    });
    assert_eq!(status.members.len(), 3);
    assert!(status.members[0].database_size >= Some(120_960_000));
    cluster.wait_for_version("3.4.31");

    for (old, new) in [("i1", "i4"), ("i2", "i5")] {
        cluster.run(0, &format!("expel {old}"));
        assert_says(&cluster.exit(4, old), "expelled");
        cluster.start(new, "3.4.31");
    }
    let status = cluster.wait_for_voters(3);
    assert_eq!(version_of(&status), "3.4.31");
    for member in &status.members {
        assert_eq!(member.version.to_string(), "3.4.31");
        assert_eq!(member.database_size, status.members[0].database_size);
        let client = client_of([cluster.port(&member.name)]);
        for (key, value) in (0..KEYS).step_by(499).chain([KEYS - 1]).map(pair) {
            assert_eq!(block_on(client.get(&key)).unwrap(), Some(value.into()));
        }
        Writers::assert_kept(&writes, &client);
    }
}
