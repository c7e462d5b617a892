//! Which releases a cluster passes through on its way to another.

use crate::protocol::{Protocol, Release};
use crate::search::tree::Tree;

/// Each ends with `goal`. There is none if no chain of series leads there.
pub(super) fn routes(start: &Protocol, goal: Release) -> Vec<Vec<Release>> {
    let state = start.initial_state();
    let version = state.cluster_version;
    let mut all = between(start, version, goal);
    // Members that have gone the other way may take the version with them before they are turned.
    // Those that lag may have to catch up first.
    let members = || state.serving().map(|it| it.1.release);
    let strays = [
        members()
            .min()
            .filter(|&it| it < version && version < goal)
            .map(|_| version),
        members().min().filter(|&it| it < version.min(goal)),
        members().max().filter(|&it| it > version.max(goal)),
    ];
    for stray in strays.into_iter().flatten() {
        all.extend(
            between(start, stray, goal)
                .into_iter()
                .map(|rest| [vec![stray], rest].concat()),
        );
    }
    all
}

/// The route that goes as far each time as the window lets it, and the one that skips no series.
fn between(start: &Protocol, from: Release, goal: Release) -> Vec<Vec<Release>> {
    let releases = &start.releases;
    let is_last_patch = |it: Release| {
        !releases
            .all()
            .any(|other| other > it && releases.same_series(other, it))
    };
    let is_stop = |&it: &Release| {
        let is_between =
            |low, high| releases.lower_series(low, it) && releases.lower_series(it, high);
        it == goal || (is_last_patch(it) && is_between(from.min(goal), from.max(goal)))
    };
    let shortest = |may_skip: bool| {
        let mut tree = Tree::new([None]);
        while let Some((id, at)) = tree.take_next() {
            if at == Some(goal) {
                return Some(tree.path_to(id));
            }
            let at = at.unwrap_or(from);
            for next in releases.all().filter(is_stop) {
                let (low, high) = (at.min(next), at.max(next));
                let is_near = releases.same_series(low, high) || releases.follows(high, low);
                if is_near || (may_skip && releases.within_reach(high, low)) {
                    tree.reach(id, next, Some(next));
                }
            }
        }
        None
    };
    [true, false].into_iter().filter_map(shortest).collect()
}
