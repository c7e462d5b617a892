//! The model's releases, as the reference's own types.

use skewgate_model::{Protocol, Release};
use skewgate_reference::{Binary, Series, Version};

/// One unflagged binary for each release.
pub(crate) struct Binaries(Vec<Binary>);

impl Binaries {
    /// Versions cross as text, so that the two parsers are compared too.
    pub(crate) fn new(protocol: &Protocol) -> Self {
        const READS: &str = "the reference reads what the model writes";
        let series = |text: &String| text.parse::<Series>().expect(READS);
        let bridges = protocol.spec().bridges();
        let binary = |release| {
            let mut binary: Binary = protocol.version(release).to_string().parse().expect(READS);
            // A binary knows the bridges up to its own series, and none beyond.
            for (from, to) in &bridges {
                if series(to) <= binary.version().series() {
                    binary = binary.with_bridge(series(from), series(to)).expect(READS);
                }
            }
            binary
        };
        Self(protocol.releases().map(binary).collect())
    }

    pub(super) fn binary(&self, binary: skewgate_model::Binary) -> Binary {
        self.0[binary.release.index()]
            .clone()
            .next_cluster_version_compatible(binary.flagged)
    }

    pub(super) fn version(&self, release: Release) -> Version {
        self.0[release.index()].version().clone()
    }
}
