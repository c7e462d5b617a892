//! One admission and one governor decision, as the registry grows.
//!
//! Each is measured where it has to look at every member: the start is accepted, and the version
//! can move.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use skewgate_reference::{Binary, Command, Founding, Identity, Outcome, Registration, Registry};

fn identity(id: u64) -> Identity {
    Identity::new(id, format!("i{id}"))
}

fn upgraded() -> Binary {
    "24.8.1".parse().unwrap()
}

/// Every member has upgraded, and the cluster version has not moved yet.
fn ready_to_move(members: u64) -> Registry {
    let first =
        Founding::new(identity(1), upgraded()).at_cluster_version("24.7.1".parse().unwrap());
    let founding = (2..=members).fold(first, |all, id| all.with_member(identity(id), upgraded()));
    let mut registry = Registry::new();
    assert_eq!(
        registry.apply(&Command::Bootstrap(founding)),
        Outcome::Changed
    );
    registry
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("registry");
    for members in [10, 100, 1_000, 10_000] {
        let mut registry = ready_to_move(members);
        group.throughput(Throughput::Elements(members));
        let mut request = Registration::new(identity(members / 2), 0, upgraded());
        group.bench_function(BenchmarkId::new("admission", members), |bencher| {
            bencher.iter(|| {
                request.incarnation += 1;
                let outcome = registry.apply(&Command::Register(request.clone()));
                assert_eq!(outcome, Outcome::Changed);
            });
        });
        group.bench_function(BenchmarkId::new("decision", members), |bencher| {
            bencher.iter(|| assert!(black_box(&registry).target().is_some()));
        });
    }
    group.finish();
    criterion.final_summary();
}
