//! What a check of every size found.

use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::check::{CheckReport, PropertyReport};
use crate::spec::Spec;

/// The verdicts on one spec for every number of members and spares, and how each was reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EverySizeReport {
    /// What was checked. Its number of members plays no part.
    pub spec: Spec,
    /// One entry for each property asked for. A counterexample's meaning comes from
    /// [`Self::violated_in`].
    pub properties: Vec<PropertyReport>,
    /// The attempts at a proof, narrowest first.
    pub view_searches: Vec<ViewSearch>,
    /// The clusters that were searched whole, smallest first, each for the properties then open.
    pub small_sizes: Vec<CheckReport>,
    /// Why one of those stopped early, or `None` if all finished.
    pub limit_hit: Option<Limit>,
}

/// One attempt at a proof for every size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ViewSearch {
    /// How many members each view shows.
    pub width: usize,
    /// How many distinct views were found.
    pub views: usize,
    /// In how many ways they were extended by one more member.
    pub extensions: usize,
    /// How many steps were taken from views and extensions.
    pub transitions: usize,
    /// The properties that it proved.
    pub proved: Vec<Property>,
    /// Why it stopped early, if a limit stopped it.
    pub limit_hit: Option<Limit>,
}

impl EverySizeReport {
    /// The check of the smallest cluster that breaks `property`, if one does.
    pub fn violated_in(&self, property: Property) -> Option<&CheckReport> {
        self.sizes_with(property, Verdict::Violated).next()
    }

    /// The checks of small clusters that gave `property` this verdict.
    pub(crate) fn sizes_with(
        &self,
        property: Property,
        verdict: Verdict,
    ) -> impl Iterator<Item = &CheckReport> {
        let gave_it = move |it: &&CheckReport| it.with_verdict(verdict).contains(&property);
        self.small_sizes.iter().filter(gave_it)
    }
}
