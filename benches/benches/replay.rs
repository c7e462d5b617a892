//! Steps a second through the reference's real tasks, with the check and the planning counted in.

use criterion::{Criterion, SamplingMode, Throughput};
use skewgate::{Options, Spec, conform};

const SPEC: &str = "[cluster]\nmembers = 2\nreleases = ['24.7.1', '24.8.1']";

fn main() {
    let spec: Spec = SPEC.parse().unwrap();
    let replay = || {
        let report = conform(&spec, &Options::default()).unwrap();
        assert!(report.covers_all() && report.divergences.is_empty());
        report.steps
    };
    let mut criterion = Criterion::default().configure_from_args();
    criterion
        .benchmark_group("replay")
        .sample_size(10)
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(replay() as u64))
        .bench_function("2 members and 1 spare", |bencher| bencher.iter(replay));
    criterion.final_summary();
}
