//! The adapter for real RabbitMQ. `.ci/install-rabbitmq DIR` fetches it, and `.ci/long` runs these.

use serde_json::Value;

use crate::common::{Sandbox, repository};
use crate::{assert_says, operations_of, steps_of};

/// The first divergence of this kind that a run reports. A faster machine may reach others too.
fn divergence(kind: &str, arguments: &str) -> Value {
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
    let report = sandbox.expect(1, &line).json();
    assert_eq!(sandbox.files_in("."), ["out"]);
    let all = report["divergences"].as_array().unwrap();
    let found = all.iter().find(|it| it["kind"] == kind);
    found.unwrap_or_else(|| panic!("{report}")).clone()
}

#[test]
#[ignore = "needs RabbitMQ, and takes 15 minutes; .ci/long runs it"]
fn the_join_that_hangs_is_found_and_shrunk() {
    let hang = divergence("hung", "--budget 15m");
    let steps = steps_of(&hang);
    assert!(steps.contains(", 4.1)"), "{steps}");
    // How far it is shrunk depends on the machine's speed.
    assert!(operations_of(&hang).len() <= 10, "{steps}");
    assert_says(&hang["differences"].to_string(), "feature flag");
}

#[test]
#[ignore = "needs RabbitMQ, and takes 8 minutes; .ci/long runs it"]
fn a_forgotten_node_is_found_to_come_back() {
    let back = divergence("wrongly-accepted", "--budget 8m --set releases=3.13,4.1");
    assert_says(&steps_of(&back).to_lowercase(), "expel");
}
