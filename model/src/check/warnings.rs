//! Passes that say less than they seem to.

use super::report::{CheckReport, PropertyReport};
use crate::base::property::{Property, Verdict};
use crate::base::version::Series;
use crate::spec::value::bridge;
use crate::spec::{Check, Floor, Role, Spec, Wake, Window};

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
            let advice = bridge_advice(spec, below, series);
            let series = spec.series_name(series);
            if !warnings.iter().any(|it| it.contains(&advice)) {
                warnings.push(format!(
                    "no release leads to {series}, so no bump to it is checked. {advice}"
                ));
            }
        }
        if spec.has_rollout() {
            return warnings;
        }
        warnings.extend(spec.mentions_rollout().then(|| {
            "[rollout] has no `steps`, so this check is of the design, and leaves its other keys out".to_owned()
        }));
        warnings.extend(idle_bridges(spec));
        warnings.extend(idle_upper_bound(spec));
        warnings.extend(idle_join_check(spec));
        warnings.extend(idle_floor(spec));
        warnings.extend(idle_election(spec));
        warnings
    }

    fn why_never_reached(&self, property: Property) -> String {
        let (spec, releases) = (&self.protocol.spec, &self.protocol.releases);
        let start = self.protocol.initial_state().cluster_version;
        let series = spec.series_name(releases.series(start));
        if property == Property::KeepsQuorum {
            return "no member is ever taken or removed while a majority serves. Members begin on \
                `bootstrap`, or as `rollout.from` says, so they may be there already"
                .to_owned();
        }
        if property == Property::EventuallyLowers && spec.has_migrations() {
            return "no pin or flag ever asks for a lower series that every member fits. The \
                    floor leaves no way down from a series that migrates"
                .to_owned();
        }
        if property == Property::EventuallyLowers {
            return "no pin or flag ever asks for a lower series that every member fits. The \
                    cluster must reach a series that follows another release's, and without \
                    pins, that other series must offer the flag"
                .to_owned();
        }
        let later = releases
            .all()
            .filter(|&it| releases.lower_series(start, it));
        match later.clone().next() {
            _ if later.clone().any(|it| releases.within_reach(it, start)) => {
                "the members never all reach a series that follows the cluster's. See whether the \
                 cluster can keep its quorum while they upgrade"
                    .to_owned()
            }
            Some(next) => {
                let advice = bridge_advice(spec, releases.series(start), releases.series(next));
                format!("no release follows {series}. {advice}")
            }
            None => format!("no release follows {series}. Add one to `releases`"),
        }
    }
}

/// Each series that is within reach of no other of the spec's, after the one just below it.
fn gaps(spec: &Spec) -> impl Iterator<Item = (Series, Series)> {
    let all = || spec.releases.iter().map(|it| it.series());
    let is_gap = move |&(below, series): &(Series, Series)| {
        below != series && !all().any(|it| it != series && spec.within_reach(it).contains(&series))
    };
    all().zip(all().skip(1)).filter(is_gap)
}

/// What to add, if some of `versions` is of a major that no lower one leads to.
#[cfg(feature = "cli")]
pub(crate) fn missing_bridge(spec: &Spec, versions: &[crate::Version]) -> Option<String> {
    let mut all = Vec::from_iter(versions);
    all.sort();
    let is_gap = |pair: &&[&crate::Version]| {
        let leads_there =
            |it: &&crate::Version| *it < pair[1] && spec.reaches(it.series(), pair[1].series());
        pair[0].number()[0] != pair[1].number()[0] && !all.iter().any(leads_there)
    };
    let gap = all.windows(2).find(is_gap)?;
    Some(bridge_advice(spec, gap[0].series(), gap[1].series()))
}

/// What to add, if nothing leads to some series from above `low` up to `high`.
#[cfg(feature = "cli")]
pub(crate) fn bridge_between(spec: &Spec, low: Series, high: Series) -> String {
    let gap = gaps(spec).find(|&(_, it)| low < it && it <= high);
    let (from, to) = gap.unwrap_or((low, high));
    bridge_advice(spec, from, to)
}

fn bridge_advice(spec: &Spec, from: Series, to: Series) -> String {
    let [from, to] = [from, to].map(|it| spec.series_name(it));
    let bridge = bridge(&from, &to);
    format!("If {to} is meant to follow {from}, add bridges = [{bridge}]")
}

/// A wider window may cross a bridge from a series that was never released.
fn idle_bridges(spec: &Spec) -> impl Iterator<Item = String> {
    spec.bridges
        .iter()
        .filter(|(from, _)| !spec.has_release_of(*from) && spec.window == Window::Series(1))
        .map(|&(from, to)| {
            let [from, to] = [from, to].map(|it| spec.series_name(it));
            format!("the bridge from {from} to {to} is never crossed: no release is of {from}")
        })
}

fn idle_upper_bound(spec: &Spec) -> Option<String> {
    (!spec.upper_bound && !spec.has_release_beyond_window()).then(|| {
        let advice = match spec.window {
            Window::Series(1) => "add a release two series ahead",
            Window::Series(_) => "add a release beyond the window",
            Window::Any => "nothing is beyond window = \"any\"",
        };
        format!("upper-bound = false is never put to the test: {advice}")
    })
}

fn idle_join_check(spec: &Spec) -> Option<String> {
    let can_join = |role| {
        let (members, spares) = spec.size_of(role);
        spares > 0 || (spec.expels && members > 1 && !spec.counts_expelled(role))
    };
    let is_loose = |&role: &Role| spec.join_check_of(role) != Check::Commit;
    let check = spec.join_check_of(spec.roles().find(is_loose)?);
    (!spec.roles().filter(is_loose).any(can_join)).then(|| {
        format!(
            "join-check = \"{check}\" is never put to the test: nobody can join, so add a spare"
        )
    })
}

fn idle_floor(spec: &Spec) -> Option<String> {
    (spec.floor == Floor::Migration && !spec.has_migrations()).then(|| {
        "floor = \"migration\" is never put to the test: add a series to `migrations`".to_owned()
    })
}

/// Where a registration wakes the governor, a restart can stand in for an election.
fn idle_election(spec: &Spec) -> Option<String> {
    let lists = |it| spec.bump_wakes.lists(it);
    (!spec.leader_changes && spec.governor_sleeps() && lists(Wake::LeaderChange) && !lists(Wake::Register)).then(|| {
        "`leader-change` in `bump-wakes` never happens, so no bump that it leads to is checked: set leader-changes = true".to_owned()
    })
}
