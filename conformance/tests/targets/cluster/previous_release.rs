//! Upgrades from the release 28e879e, whose binary `SKEWGATE_PREVIOUS` names, and back.

use super::tls::as_holder;
use crate::cluster::harness::*;

const NAMES: [&str; 3] = ["i1", "i2", "i3"];

fn previous() -> String {
    let path = std::env::var("SKEWGATE_PREVIOUS").expect("set SKEWGATE_PREVIOUS");
    format!("exec '{path}'")
}

fn cluster_of_the_previous_release() -> Cluster {
    let mut cluster = Cluster::empty();
    cluster.seat("i1").flags = "--bootstrap".to_owned();
    for name in NAMES {
        cluster.seat(name).launcher = previous();
        cluster.start(name, OLD);
    }
    cluster.wait_for_voters(3);
    cluster.seat("i1").flags = format!("--join {}", cluster.port("i2"));
    cluster
}

#[test]
#[ignore = "needs the binary that .ci/build-previous-release makes"]
fn a_cluster_rolls_forward_and_back_with_nothing_lost() {
    let mut cluster = cluster_of_the_previous_release();
    let writers = Writers::start(NAMES.map(|it| cluster.port(it)));
    let large = vec![7; 500_000];
    for (round, launcher) in ["exec skewgate".to_owned(), previous()]
        .iter()
        .cycle()
        .take(4)
        .enumerate()
    {
        for name in NAMES {
            match round {
                0 | 1 => cluster.stop(name),
                _ => cluster.kill(name),
            }
            cluster.seat(name).launcher = launcher.clone();
            cluster.start(name, OLD);
            writers.wait_for_more(30);
            for through in NAMES {
                let client = client_of([cluster.port(through)]);
                wait_for("a large write", || {
                    block_on(client.put(through, large.clone())).ok()
                });
                cluster.run_at(through, 0, &format!("pin {OLD}"));
                cluster.run_at(through, 0, "unpin");
            }
        }
    }
    let writes = writers.finish();
    for name in NAMES {
        Writers::assert_kept(&writes, &client_of([cluster.port(name)]));
    }
}

#[test]
#[ignore = "needs the binary that .ci/build-previous-release makes"]
fn a_pin_is_not_replaced_while_a_member_could_not_read_that() {
    let mut cluster = cluster_of_the_previous_release();
    cluster.seat("i1").launcher = "exec skewgate".to_owned();
    cluster.restart("i1", OLD);
    cluster.run(0, &format!("pin {OLD}"));
    for name in ["i1", "i2"] {
        assert_says(
            &cluster.run_at(name, 1, "pin 24.6.1 --replace").stderr,
            "an earlier release",
        );
    }
    cluster.run_at("i1", 0, "expel i3");
    cluster.exit(4, "i3");
    cluster.run_at("i2", 0, "put key value");
}

#[test]
#[ignore = "needs the binary that .ci/build-previous-release makes"]
fn nor_is_a_version_used_that_a_member_could_not_read() {
    let mut cluster = cluster_of_the_previous_release();
    cluster.seat("i1").launcher = "exec skewgate".to_owned();
    cluster.restart("i1", OLD);
    let pin = cluster.run_at("i1", 1, &format!("pin {OLD}.Final"));
    assert_says(&pin.stderr, "an earlier release");
    cluster.stop("i1");
    cluster.spawn("i1", &format!("{OLD}.Final"));
    assert!(!cluster.is_admitted("i1"));
    cluster.kill("i1");
    cluster.run_at("i2", 0, "put key value");
    cluster.start("i1", OLD);
}

#[test]
#[ignore = "needs the binary that .ci/build-previous-release makes"]
fn one_restart_of_the_whole_cluster_turns_tls_on() {
    let mut cluster = cluster_of_the_previous_release();
    cluster.run(0, "put key value");
    cluster.sandbox.expect(
        0,
        "certs --dir tls i1=127.0.0.1 i2=127.0.0.1 i3=127.0.0.1 admin",
    );
    NAMES.iter().for_each(|it| cluster.stop(it));
    for name in NAMES {
        cluster.seat(name).launcher = "exec skewgate".to_owned();
        cluster.spawn(name, &format!("{OLD} {}", as_holder("tls", name)));
    }
    for name in NAMES {
        assert!(cluster.is_admitted(name));
        let get = format!("get key {}", as_holder("tls", "admin"));
        assert_eq!(cluster.run_at(name, 0, &get).stdout, "value\n");
    }
}
