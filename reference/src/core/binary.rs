//! What a starting process says about its executable.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::version::{ParseError, Series, Version};

/// An upgrade other than to the next minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bridge {
    pub(crate) from: Series,
    pub(crate) to: Series,
}

/// An executable's version, and how it was started.
///
/// ```
/// use skewgate_reference::{Binary, Series};
///
/// let first_of_its_major = "26.0.0".parse::<Binary>()?.upgrade_from(Series::new(25, 5))?;
/// let rolled_back = "3.4.32".parse::<Binary>()?.next_cluster_version_compatible(true);
/// assert!(rolled_back.is_flagged() && !first_of_its_major.is_flagged());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binary {
    version: Version,
    flagged: bool,
    pub(crate) bridges: BTreeSet<Bridge>,
    #[serde(default)]
    pub(crate) migrations: BTreeSet<Series>,
}

/// A bridge that a binary cannot declare.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{version} cannot declare a bridge from {} to {}: a bridge goes from an older series to a \
     newer one, and ends no later than the binary's own",
    bridge.from,
    bridge.to
)]
pub struct BridgeError {
    version: Version,
    bridge: Bridge,
}

/// A migration that a binary cannot declare.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{version} cannot declare a migration to {series}, which is later than its own series: \
     declare it from the first {series} release on"
)]
pub struct MigrationError {
    version: Version,
    series: Series,
}

impl Binary {
    /// An unflagged binary that declares no bridge.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            flagged: false,
            bridges: BTreeSet::new(),
            migrations: BTreeSet::new(),
        }
    }

    /// Sets the flag: a promise that this binary can work in a cluster one series newer. Once it
    /// is admitted, **the cluster version falls** to its own.
    #[must_use]
    pub fn next_cluster_version_compatible(self, flagged: bool) -> Self {
        Self { flagged, ..self }
    }

    /// Declares that this binary's series follows `series`, as 26.0 might follow 25.5. The newer
    /// binary has to say so, since the older could not know that it was the last of its major.
    pub fn upgrade_from(self, series: Series) -> Result<Self, BridgeError> {
        let own = self.version.series();
        self.with_bridge(series, own)
    }

    /// As [`Self::upgrade_from`], for a bridge in this binary's past. A cluster needs it only to be
    /// pinned down across a bridge whose far end none of its members ever ran.
    pub fn with_bridge(mut self, from: Series, to: Series) -> Result<Self, BridgeError> {
        let bridge = Bridge { from, to };
        if from >= to || to > self.version.series() {
            let version = self.version;
            return Err(BridgeError { version, bridge });
        }
        self.bridges.insert(bridge);
        Ok(self)
    }

    /// Declares a migration to `series`. [`Migrations::declare`](crate::Migrations::declare) does
    /// this for each that it can run.
    pub(crate) fn with_migration(mut self, series: Series) -> Result<Self, MigrationError> {
        if series > self.series() {
            let version = self.version;
            return Err(MigrationError { version, series });
        }
        self.migrations.insert(series);
        Ok(self)
    }

    /// The executable's version.
    pub fn version(&self) -> &Version {
        &self.version
    }

    /// Whether it was started with `next-cluster-version-compatible`.
    pub fn is_flagged(&self) -> bool {
        self.flagged
    }

    pub(crate) fn series(&self) -> Series {
        self.version.series()
    }
}

impl FromStr for Binary {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text.parse().map(Self::new)
    }
}

impl fmt::Display for Binary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = if self.flagged { "flagged " } else { "" };
        write!(formatter, "{flag}{}", self.version)
    }
}
