//! Checks a spec for every number of members and spares.

mod report;
#[cfg(test)]
mod tests;
mod views;

pub use report::{EverySizeReport, ViewSearch};
use views::Views;

use super::{CheckOptions, PropertyReport, check_as_found};
use crate::base::budget::Limit;
use crate::base::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::spec::Spec;

/// Clusters of up to this many members are searched whole, for liveness and for counterexamples.
pub(crate) const MOST_MEMBERS_SEARCHED: usize = 3;
const MOST_SPARES_SEARCHED: usize = 2;
/// Those of up to this many take so little time that they go before any proof.
const MEMBERS_SEARCHED_FIRST: usize = 2;

/// Proves the safety properties of `spec` for every cluster size, or finds a counterexample at a
/// small one. Where it can do neither, the verdict is [`Verdict::Incomplete`].
///
/// Liveness is searched only at small sizes, so it never holds. It is untested if it is at each.
/// A rollout has one size, so all of its verdicts are incomplete.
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
    check_every_size_as_found(spec, options, |_, _| {})
}

pub(crate) fn check_every_size_as_found(
    spec: &Spec,
    options: &CheckOptions,
    mut on_violation: impl FnMut(&Protocol, &PropertyReport),
) -> EverySizeReport {
    let mut report = EverySizeReport {
        spec: spec.clone(),
        properties: PropertyReport::unanswered(spec, &options.properties),
        view_searches: Vec::new(),
        small_sizes: Vec::new(),
        limit_hit: None,
    };
    if spec.has_rollout() {
        return report;
    }
    for members in 1..=MEMBERS_SEARCHED_FIRST {
        report.search_whole(members, options, &mut on_violation);
    }
    report.search_views(2, options);
    for members in MEMBERS_SEARCHED_FIRST + 1..=MOST_MEMBERS_SEARCHED {
        report.search_whole(members, options, &mut on_violation);
    }
    for property in report.open() {
        if report.sizes_with(property, Verdict::Untested).count() == MOST_MEMBERS_SEARCHED {
            let own = report
                .properties
                .iter_mut()
                .filter(|it| it.property == property);
            own.for_each(|it| (it.verdict, it.premise_states) = (Verdict::Untested, Some(0)));
        }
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

    /// Whether to begin no further search.
    fn has_stopped(&mut self, options: &CheckOptions) -> bool {
        let fails = PropertyReport::is_unexpected_violation;
        if options.fail_fast && self.properties.iter().any(fails) {
            self.limit_hit.get_or_insert(Limit::FailFast);
            return true;
        }
        options.budget.spent().is_some() && self.limit_hit.is_some()
    }

    /// Looks for a real counterexample to each property that is still open.
    fn search_whole(
        &mut self,
        members: usize,
        options: &CheckOptions,
        on_violation: impl FnMut(&Protocol, &PropertyReport),
    ) {
        let properties = self.open();
        if properties.is_empty() || self.has_stopped(options) {
            return;
        }
        // Beside voters, one worker and its spare show what workers do.
        let spec = self
            .spec
            .with_sizes(|role| match role == self.spec.main_role() {
                true => (
                    members,
                    self.spec.size_of(role).1.clamp(1, MOST_SPARES_SEARCHED),
                ),
                false => (1, 1),
            });
        let found = check_as_found(
            &spec,
            &CheckOptions {
                properties,
                ..options.clone()
            },
            on_violation,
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
        if properties.is_empty() || self.has_stopped(options) {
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
