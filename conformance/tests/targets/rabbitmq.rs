//! The adapter for real RabbitMQ. `.ci/install-rabbitmq DIR` fetches it, and `.ci/long` runs these.

use serde_json::Value;

use crate::common::{Sandbox, repository};
use crate::{assert_says, divergences, operations_of};

fn conform(code: i32, arguments: &str) -> Value {
    let dir = std::env::var("SKEWGATE_RABBITMQ").expect("it must name .ci/install-rabbitmq's DIR");
    let [adapter, dir] =
        ["conformance/adapters/rabbitmq/adapter.py", &dir].map(|it| repository().join(it));
    let adapter = format!(
        "--adapter 'python3 {} {}' --adapter-timeout 5m",
        adapter.display(),
        dir.display()
    );
    let sandbox = Sandbox::new();
    let line =
        format!("conform --profile rabbitmq {arguments} {adapter} --trace-out out --format json");
    let report = sandbox.expect(code, &line).json();
    assert_eq!(sandbox.files_in("."), ["out"]);
    report
}

#[test]
#[ignore = "needs RabbitMQ, and takes 15 minutes; .ci/long runs it"]
fn the_join_that_hangs_is_found_and_shrunk() {
    let report = conform(1, "--budget 15m");
    // How far it is shrunk depends on the machine's speed.
    let [("hung", steps)] = &divergences(&report)[..] else {
        panic!("{report}");
    };
    assert!(steps.contains(", 4.1)"), "{steps}");
    assert!(
        operations_of(&report["divergences"][0]).len() <= 10,
        "{steps}"
    );
    assert_says(
        &report["divergences"][0]["differences"].to_string(),
        "feature flag",
    );
}

#[test]
#[ignore = "needs RabbitMQ, and takes 5 minutes; .ci/long runs it"]
fn two_releases_that_follow_each_other_conform() {
    let report = conform(0, "--budget 5m --set releases=3.13,4.1");
    assert!(report["specs"][0]["history"]["events"]["rise"].as_u64() > Some(0));
}
