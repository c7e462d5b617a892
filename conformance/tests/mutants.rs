//! The one test that `cargo mutants` runs: conformance, on every small spec.

use skewgate::{Options, Spec, conform};

const SPECS: [&str; 8] = [
    include_str!("../specs/upgrade.toml"),
    include_str!("../specs/downgrades.toml"),
    include_str!("../specs/bridges.toml"),
    include_str!("../specs/patches.toml"),
    include_str!("../specs/pins.toml"),
    include_str!("../specs/flag.toml"),
    include_str!("../specs/skew.toml"),
    "[cluster]\nmembers = 1",
];

#[test]
#[ignore = "`verify` covers these specs; this is for `cargo mutants`"]
fn the_reference_conforms() {
    // A sample comes first, since most mutants fall to it.
    for max_traces in [Some(20), None] {
        for text in SPECS {
            let mut options = Options::default();
            options.max_traces = max_traces.and_then(|it: usize| it.try_into().ok());
            options.seed = max_traces.map(|_| 1);
            let report = conform(&text.parse::<Spec>().unwrap(), &options).unwrap();
            assert!(report.conforms(), "{report}");
        }
    }
}
