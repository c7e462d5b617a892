//! Passes that say less than they seem to.

use super::report::{CheckReport, PropertyReport};
use crate::base::property::{Property, Verdict};
use crate::base::version::Series;
use crate::protocol::Protocol;
use crate::spec::{BumpCounts, JoinCheck, Spec};

impl CheckReport {
    /// Where the spec seems meant to test something that its bounds never let happen.
    pub fn warnings(&self) -> Vec<String> {
        let is_surprise =
            |it: &&PropertyReport| it.verdict == Verdict::Untested && it.is_unexpected();
        let untested = self.properties.iter().filter(is_surprise).map(|it| {
            let (name, cause) = (it.property, self.why_never_reached(it.property));
            format!(
                "{name} is untested, because {cause}. To accept it, put {name} = \"untested\" \
                 under [expect]"
            )
        });
        let spec = &self.protocol.spec;
        let mut warnings: Vec<_> = untested.collect();
        for (below, series) in gaps(spec) {
            let advice = bridge_advice(below, series);
            if !warnings.iter().any(|it| it.contains(&advice)) {
                warnings.push(format!(
                    "no release leads to {series}, so no upgrade to it is tried. {advice}"
                ));
            }
        }
        warnings.extend(idle_bridges(spec));
        warnings.extend(idle_upper_bound(&self.protocol));
        warnings.extend(idle_join_check(spec));
        warnings
    }

    fn why_never_reached(&self, property: Property) -> String {
        let releases = &self.protocol.releases;
        let start = self.protocol.initial_state().cluster_version;
        let series = releases.series(start);
        if property == Property::EventuallyLowers {
            return "no pin or flag ever asks for a lower series that every member fits. The \
                    cluster must reach a series that follows another release's, and without \
                    pins, that other series must offer the flag"
                .to_owned();
        }
        let next = releases.all().find(|&it| releases.lower_series(start, it));
        match next {
            _ if releases.all().any(|it| releases.follows(it, start)) => {
                "the members never all reach a series that follows the cluster's. See whether the \
                 cluster can keep its quorum while they upgrade"
                    .to_owned()
            }
            Some(next) => {
                let advice = bridge_advice(series, releases.series(next));
                format!("no release follows {series}. {advice}")
            }
            None => format!("no release follows {series}. Add one to `releases`"),
        }
    }
}

/// Each series that follows no other of the spec's, after the one just below it.
fn gaps(spec: &Spec) -> impl Iterator<Item = (Series, Series)> {
    let all = || spec.releases.iter().map(|it| it.series());
    let is_gap = move |&(below, series): &(Series, Series)| {
        below != series && !all().any(|it| spec.follows(series, it))
    };
    all().zip(all().skip(1)).filter(is_gap)
}

fn bridge_advice(from: Series, to: Series) -> String {
    format!(
        "If {to} is meant to follow {from}, add bridges = [{{ from = \"{from}\", to = \"{to}\" }}]"
    )
}

fn idle_bridges(spec: &Spec) -> impl Iterator<Item = String> {
    spec.bridges
        .iter()
        .filter(|(from, _)| !spec.has_release_of(*from))
        .map(|(from, to)| {
            format!("the bridge from {from} to {to} is never crossed: no release is of {from}")
        })
}

fn idle_upper_bound(protocol: &Protocol) -> Option<String> {
    let releases = &protocol.releases;
    let is_too_far = |low, high| releases.lower_series(low, high) && !releases.follows(high, low);
    let exercised = releases
        .all()
        .any(|low| releases.all().any(|high| is_too_far(low, high)));
    (!protocol.spec.upper_bound && !exercised).then(|| {
        "upper-bound = false is never put to the test: add a release two series ahead".to_owned()
    })
}

fn idle_join_check(spec: &Spec) -> Option<String> {
    let slots_are_reused = spec.expels && spec.members > 1 && spec.bump_counts != BumpCounts::All;
    let check = spec.join_check;
    (check != JoinCheck::Commit && spec.spares == 0 && !slots_are_reused).then(|| {
        format!(
            "join-check = \"{check}\" is never put to the test: nobody can join, so add a spare"
        )
    })
}
