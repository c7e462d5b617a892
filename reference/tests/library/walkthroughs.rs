//! The upgrades and downgrades that Picodata and etcd document.

use crate::common::{Cluster, reason, refusal};
use skewgate_reference::{Command, Reason};

#[tokio::test(start_paused = true)]
async fn a_rolling_upgrade_moves_the_version_after_the_last_member() {
    let mut cluster = Cluster::of(&["24.7.1"; 3]).await;

    let first = cluster.start(1, "24.8.1").await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("24.7.1".into(), vec![2, 3])
    );
    cluster.start(2, "24.8.1").await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("24.7.1".into(), vec![3])
    );
    cluster.start(3, "24.8.1").await.unwrap();
    assert_eq!(
        (cluster.version(), cluster.held_by()),
        ("24.8.1".into(), vec![])
    );
    assert_eq!(first.cluster_version().to_string(), "24.8.1");
}

#[tokio::test(start_paused = true)]
async fn a_downgrade_by_replacement_needs_the_flag() {
    let mut cluster = Cluster::of(&["3.5.12"; 2]).await;
    let before = cluster.registry();

    assert_eq!(
        refusal(cluster.start(3, "3.4.31").await).to_string(),
        "refused (too-old): i3 cannot run 3.4.31. Cluster version 3.5.12 allows 3.5 or 3.6, or 3.4 \
         with next-cluster-version-compatible. Start a 3.5 binary. To downgrade instead, bring any newer \
         member back to 3.5, then pin a 3.4 release or start this one with \
         next-cluster-version-compatible."
    );
    assert_eq!(cluster.registry(), before);

    cluster.start(3, "flagged 3.4.31").await.unwrap();
    assert_eq!(cluster.registry().retained().count(), 3);
    assert_eq!(cluster.version(), "3.4.31");
    for (old, new) in [(1, 4), (2, 5)] {
        cluster.submit(Command::Expel(old)).await.unwrap();
        cluster.start(new, "3.4.31").await.unwrap();
    }
    let registry = cluster.registry();
    let versions: Vec<_> = registry
        .retained()
        .map(|it| it.binary.version().to_string())
        .collect();
    assert_eq!(versions, ["3.4.31"; 3]);
    assert_eq!(cluster.version(), "3.4.31");
}

#[tokio::test(start_paused = true)]
async fn picodatas_version_table() {
    use Reason::{TooNew, TooOld};
    for (cluster_version, joiner, expected) in [
        ("24.7.0", "24.8.0-82-g79a5b6f0", None),
        ("24.7.0", "24.5.0-82-g79a5b6f0", Some(TooOld)),
        ("25.3.3", "25.5.5", Some(TooNew)),
        ("25.3.3", "25.2.2", Some(TooOld)),
        ("25.4.4", "25.5.5", None),
        ("25.4.4", "26.0.0", Some(TooNew)),
        ("25.5.7", "25.5.8", None),
        ("25.5.7", "26.0.0", None),
        ("25.5.7", "26.1.0", None),
        ("25.5.7", "26.2.0", Some(TooNew)),
        ("25.5.7", "27.1.0", Some(TooNew)),
        ("25.5.7", "24.1.0", Some(TooOld)),
        ("25.5.7", "25.4.9", Some(TooOld)),
    ] {
        let answer = Cluster::of(&[cluster_version]).await.start(2, joiner).await;
        let refused = answer.is_err().then(|| reason(answer));
        assert_eq!(refused, expected, "{joiner} joins {cluster_version}");
    }

    let mut mixed = Cluster::of(&["25.5.7", "26.0.0"]).await;
    assert_eq!(reason(mixed.start(3, "26.1.0").await), Reason::Skew);
}
