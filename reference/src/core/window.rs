//! Which binaries a cluster version lets in.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::binary::{Binary, Bridge};
use super::version::{Series, Version};

/// The series that a cluster version holds: its own, those that follow it, and for flagged
/// binaries those that it follows, unless they are below the floor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    cluster_version: Version,
    following: BTreeSet<Series>,
    preceding: BTreeSet<Series>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    floor: Option<Series>,
}

impl Window {
    pub(crate) fn new<'a>(
        cluster_version: &Version,
        bridges: impl IntoIterator<Item = &'a Bridge>,
    ) -> Self {
        let own = cluster_version.series();
        let mut window = Self {
            cluster_version: cluster_version.clone(),
            following: BTreeSet::new(),
            preceding: BTreeSet::new(),
            floor: None,
        };
        window.following.extend(own.next_minor());
        window.preceding.extend(own.previous_minor());
        for bridge in bridges {
            if bridge.from == own {
                window.following.insert(bridge.to);
            } else if bridge.to == own {
                window.preceding.insert(bridge.from);
            }
        }
        window
    }

    pub(crate) fn with_floor(mut self, floor: Option<Series>) -> Self {
        self.preceding.retain(|&it| Some(it) >= floor);
        Self { floor, ..self }
    }

    /// The floor, if `series` is below it.
    pub(crate) fn floor_above(&self, series: Series) -> Option<Series> {
        self.floor.filter(|&floor| series < floor)
    }

    /// The version that this is the window of.
    pub fn cluster_version(&self) -> &Version {
        &self.cluster_version
    }

    /// Whether `binary` fits, counting a bridge that it declares itself.
    pub fn holds(&self, binary: &Binary) -> bool {
        let (from, to) = (self.cluster_version.series(), binary.series());
        from == to
            || self.is_followed_by(to)
            || binary.bridges.contains(&Bridge { from, to })
            || (binary.is_flagged() && self.follows(to))
    }

    pub(crate) fn is_followed_by(&self, series: Series) -> bool {
        self.following.contains(&series)
    }

    /// Whether the cluster's series follows `series`.
    pub(crate) fn follows(&self, series: Series) -> bool {
        self.preceding.contains(&series)
    }

    pub(crate) fn preceding(&self) -> &BTreeSet<Series> {
        &self.preceding
    }

    pub(crate) fn following(&self) -> &BTreeSet<Series> {
        &self.following
    }
}

/// "24.8 or 24.9"
pub(crate) fn any_of<'a>(series: impl IntoIterator<Item = &'a Series>) -> String {
    let names: Vec<String> = series.into_iter().map(Series::to_string).collect();
    names.join(" or ")
}

/// "3.5 or 3.6, or 3.4 with next-cluster-version-compatible"
impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = self.cluster_version.series();
        formatter.write_str(&any_of([&own].into_iter().chain(&self.following)))?;
        if !self.preceding.is_empty() {
            let older = any_of(&self.preceding);
            write!(
                formatter,
                ", or {older} with next-cluster-version-compatible"
            )?;
        }
        Ok(())
    }
}
