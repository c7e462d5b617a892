//! `--migration`: the table is rewritten under load, and nothing gets back under the floor.

use skewgate_reference::Series;

use crate::cluster::harness::{Cluster, Writers, assert_says, block_on, http};

const MEMBERS: [&str; 3] = ["i1", "i2", "i3"];
const ROWS: usize = 5_000;

#[test]
fn a_table_is_rewritten_through_a_crash_and_the_way_back_closes() {
    let mut cluster = Cluster::of(&["1.0.0"; 3]);
    let rows = (0..ROWS).map(|it| (format!("row{it}"), it.to_string()));
    block_on(cluster.client().put_all(rows)).unwrap();
    let writers = Writers::start(MEMBERS.map(|it| cluster.port(it)));

    // Until the bump, a member can still go back.
    cluster.run(0, "pin 1.0.0");
    MEMBERS
        .iter()
        .for_each(|it| cluster.restart(it, "1.1.0 --migration 1.1"));
    cluster.restart("i3", "1.0.0");
    assert_eq!(cluster.status().floor, None);
    cluster.restart("i3", "1.1.0 --migration 1.1");
    let size = cluster.status().members[0].database_size.unwrap();

    cluster.run(0, "unpin");
    cluster.wait_for_version("1.1.0");
    cluster.kill("i1");
    cluster.start("i1", "1.1.0 --migration 1.1");
    let status = cluster.status_when("the migration", |it| it.migration.is_none());
    assert_eq!(
        (status.floor, status.flagged_window),
        (Some(Series::new(1, 1)), vec![])
    );
    let has_headers = |size_now: Option<u64>| size_now > Some(size + 20 * ROWS as u64);
    cluster.status_when("every replica's rows", |it| {
        it.members.iter().all(|it| has_headers(it.database_size))
    });
    assert_says(
        &cluster.run_at("i3", 0, "status").stdout,
        "Floor            1.1",
    );

    const CAUSE: &str = "The migration to 1.1 has made that series the floor";
    let pin = cluster.run(1, "pin 1.0.0").stderr;
    assert_says(&pin, "below-floor");
    assert_says(&pin, CAUSE);
    cluster.stop("i2");
    for (binary, reason) in [
        ("1.0.0", "too-old"),
        ("1.0.0 --next-cluster-version-compatible", "below-floor"),
    ] {
        let refusal = cluster.refused(4, "i2", binary);
        assert_says(&refusal, reason);
        assert_says(&refusal, CAUSE);
    }
    cluster.start("i2", "1.1.0 --migration 1.1");

    writers.wait_for_more(10);
    Writers::assert_kept(&writers.finish(), &cluster.client());
    for row in (0..ROWS).step_by(97) {
        let value = block_on(cluster.client().get(&format!("row{row}"))).unwrap();
        assert_eq!(value, Some(row.to_string().into_bytes()));
    }
}

#[test]
fn a_migration_waits_for_every_member_of_its_series_and_then_keeps_out_any_that_lacks_it() {
    let mut cluster = Cluster::of(&["1.0.0"; 3]);
    cluster.restart("i3", "1.1.1 --migration 1.1");
    cluster.restart("i1", "1.1.0");
    cluster.restart("i2", "1.1.0");
    assert_eq!(cluster.wait_for_version("1.1.0").floor, None);
    let status = cluster.run_at("i1", 0, "status").stdout;
    assert_says(&status, "waiting for i1, i2 to run with --migration 1.1");
    let (_, metrics) = http(cluster.port("i1"), "GET /metrics", "");
    assert_says(&metrics, "skewgate_migration_pending 1");
    assert_says(&metrics, "skewgate_migration_failing 0");

    cluster.restart("i1", "1.1.1 --migration 1.1");
    cluster.restart("i2", "1.1.1 --migration 1.1");
    let status = cluster.status_when("the migration", |it| it.migration.is_none());
    assert_eq!(status.floor, Some(Series::new(1, 1)));
    cluster.stop("i2");
    assert_says(
        &cluster.refused(4, "i2", "1.1.0"),
        "lacks the migration to 1.1",
    );
}

#[test]
fn a_binary_whose_migration_was_passed_over_is_refused() {
    for first in ["1.0.0", "1.1.0"] {
        let mut cluster = Cluster::of(&[first]);
        cluster.restart("i1", "1.1.0");
        cluster.wait_for_version("1.1.0");
        cluster.restart("i1", "1.2.0 --migration 1.2");
        cluster.wait_for_version("1.2.0");
        cluster.stop("i1");
        let refusal = cluster.refused(4, "i1", "1.2.1 --migration 1.1,1.2");
        assert_says(&refusal, "its migration to 1.1 never ran");
        cluster.start("i1", "1.2.1 --migration 1.2");
    }
    // A cluster that began in a later format never needed it.
    Cluster::of(&["1.2.0 --migration 1.2"]).restart("i1", "1.2.1 --migration 1.1,1.2");
}

#[test]
fn a_binary_cannot_have_a_later_series_migration() {
    let mut cluster = Cluster::of(&["1.0.0"]);
    cluster.stop("i1");
    let refusal = cluster.refused(2, "i1", "1.0.0 --migration 1.1");
    assert_says(&refusal, "cannot declare a migration to 1.1");
}
