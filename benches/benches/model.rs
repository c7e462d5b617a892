//! The step function, a whole check, and a proof for every size, on the reference profile.

use std::hint::black_box;

use criterion::{Criterion, SamplingMode, Throughput};
use skewgate_model::{
    Budget, CheckOptions, Graph, Profile, Protocol, StateSpace, Verdict, check, check_every_size,
};

fn step_function(criterion: &mut Criterion) {
    let protocol = Protocol::new(&Profile::Reference.spec());
    let space = StateSpace::new(protocol.clone(), true);
    let mut transitions = Vec::new();
    let budget = Budget::default().with_max_states(20_000);
    Graph::explore(space, &budget, |_, from, step, _| {
        transitions.push((*from, *step))
    });

    let mut group = criterion.benchmark_group("step");
    group.throughput(Throughput::Elements(transitions.len() as u64));
    group.bench_function("enabled", |bencher| {
        bencher.iter(|| {
            for (state, step) in &transitions {
                black_box(protocol.step(state, *step));
            }
        });
    });
}

fn whole_checks(criterion: &mut Criterion) {
    let (spec, mut options) = (Profile::Reference.spec(), CheckOptions::default());
    let mut group = criterion.benchmark_group("check");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("3 members and 1 spare", |bencher| {
        bencher.iter(|| assert_eq!(check(&spec, &options).limit_hit, None));
    });
    options.properties.retain(|it| !it.is_liveness());
    group.bench_function("safety at every size", |bencher| {
        bencher.iter(|| {
            let report = check_every_size(&spec, &options);
            assert!(
                report
                    .properties
                    .iter()
                    .all(|it| it.verdict == Verdict::Holds)
            );
        });
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    step_function(&mut criterion);
    whole_checks(&mut criterion);
    criterion.final_summary();
}
