//! Checks a spec for every number of members and spares.

mod report;
#[cfg(test)]
mod tests;
mod views;

pub use report::{EverySizeReport, ViewSearch};
use views::Views;

use crate::check::{CheckOptions, PropertyReport, check};
use crate::property::{Property, Verdict};
use crate::spec::Spec;

/// Clusters of up to this many members are searched whole, for liveness and for counterexamples.
pub(crate) const MOST_MEMBERS_SEARCHED: usize = 3;
const MOST_SPARES_SEARCHED: usize = 2;
/// Those of up to this many take so little time that they go before any proof.
const MEMBERS_SEARCHED_FIRST: usize = 2;

/// Proves the safety properties of `spec` for every cluster size, or finds a counterexample at a
/// small one. Where it can do neither, the verdict is [`Verdict::Incomplete`].
///
/// Liveness is searched only at small sizes, so it is violated or incomplete, and never holds.
///
/// ```
/// use skewgate_model::{CheckOptions, Profile, Property, Verdict, check_every_size};
///
/// let mut options = CheckOptions::default();
/// options.properties = vec![Property::InsideWindow];
/// let report = check_every_size(&Profile::Reference.spec(), &options);
/// assert_eq!(report.properties[0].verdict, Verdict::Holds);
/// ```
pub fn check_every_size(spec: &Spec, options: &CheckOptions) -> EverySizeReport {
    let asked = Property::ALL
        .iter()
        .filter(|it| options.properties.contains(it));
    let mut report = EverySizeReport {
        spec: spec.clone(),
        properties: asked
            .map(|&it| PropertyReport::unanswered(it, spec.expected(it)))
            .collect(),
        view_searches: Vec::new(),
        small_sizes: Vec::new(),
        limit_hit: None,
    };
    for members in 1..=MEMBERS_SEARCHED_FIRST {
        report.search_whole(members, options);
    }
    report.search_views(2, options);
    for members in MEMBERS_SEARCHED_FIRST + 1..=MOST_MEMBERS_SEARCHED {
        report.search_whole(members, options);
    }
    report.search_views(3, options);
    report
}

impl EverySizeReport {
    fn open(&self) -> Vec<Property> {
        let open = self
            .properties
            .iter()
            .filter(|it| it.verdict == Verdict::Incomplete);
        open.map(|it| it.property).collect()
    }

    /// Looks for a real counterexample to each property that is still open.
    fn search_whole(&mut self, members: usize, options: &CheckOptions) {
        let properties = self.open();
        if properties.is_empty() || options.budget.spent().is_some() && self.limit_hit.is_some() {
            return;
        }
        let spares = self.spec.spares.clamp(1, MOST_SPARES_SEARCHED);
        let spec = Spec {
            members,
            spares,
            ..self.spec.clone()
        };
        let found = check(
            &spec,
            &CheckOptions {
                properties,
                ..options.clone()
            },
        );
        for own in &mut self.properties {
            let broken = found
                .properties
                .iter()
                .find(|it| it.property == own.property && it.verdict == Verdict::Violated);
            if let Some(broken) = broken {
                own.clone_from(broken);
            }
        }
        self.limit_hit = self.limit_hit.or(found.limit_hit);
        self.small_sizes.push(found);
    }

    /// Tries to prove each safety property that is still open.
    fn search_views(&mut self, width: usize, options: &CheckOptions) {
        let mut properties = self.open();
        properties.retain(|it| !it.is_liveness());
        if properties.is_empty() || options.budget.spent().is_some() && self.limit_hit.is_some() {
            return;
        }
        let views = Views::search(&self.spec, width, &properties, &options.budget);
        properties.retain(|it| views.limit_hit.is_none() && views.standing.contains(it));
        for own in &mut self.properties {
            if properties.contains(&own.property) {
                own.verdict = Verdict::Holds;
            }
        }
        self.limit_hit = self.limit_hit.or(views.limit_hit);
        self.view_searches.push(ViewSearch {
            width,
            views: views.len(),
            extensions: views.extensions,
            transitions: views.transitions,
            proved: properties,
            limit_hit: views.limit_hit,
        });
    }
}
