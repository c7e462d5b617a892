//! Scenarios that take one operation of every kind, on few clusters.

use std::collections::BTreeSet;

use skewgate_model::StateId;

use super::settled::{Edge, EdgeId, Settled};

/// Under a seed, the next kind is chosen among this many of the nearest ways to one.
const CHOICES: usize = 8;

/// Indices into [`Settled::kinds`].
pub(in crate::levels::operations) type Kinds = BTreeSet<usize>;

/// Scenarios that take each kind in `wanted` that can be reached without one in `avoided`.
///
/// Each goes on for as long as a wanted kind can be reached, or until it has `long_enough`
/// operations. A bump may be for good, so it moves the version only when nothing else is left.
pub(super) fn plan(
    settled: &Settled,
    wanted: Kinds,
    avoided: &Kinds,
    seed: Option<u64>,
    long_enough: usize,
) -> Vec<Vec<EdgeId>> {
    let mut planner = Planner {
        settled,
        wanted,
        avoided,
        long_enough,
        random: seed.map(fastrand::Rng::with_seed),
    };
    // Where the target has a choice it may leave the plan, so nothing else is made to depend on it.
    let mut scenarios: Vec<_> = std::iter::from_fn(|| planner.scenario(false)).collect();
    scenarios.extend(std::iter::from_fn(|| planner.scenario(true)));
    scenarios
}

struct Planner<'a> {
    settled: &'a Settled,
    wanted: Kinds,
    avoided: &'a Kinds,
    long_enough: usize,
    random: Option<fastrand::Rng>,
}

impl Planner<'_> {
    fn scenario(&mut self, takes_chances: bool) -> Option<Vec<EdgeId>> {
        let (mut at, mut scenario) = (0, Vec::new());
        let avoided = self.avoided;
        let may_take = |edge: &Edge| {
            (edge.is_certain || takes_chances) && edge.kind.is_none_or(|it| !avoided.contains(&it))
        };
        while let Some(leg) = self
            .leg(at, |edge| may_take(edge) && !edge.moves_version)
            .or_else(|| self.leg(at, may_take))
        {
            for &id in &leg {
                let edge = &self.settled.edges[id];
                at = edge.to;
                if let Some(kind) = edge.kind {
                    self.wanted.remove(&kind);
                }
            }
            let took_a_chance = leg.iter().any(|&id| !self.settled.edges[id].is_certain);
            scenario.extend(leg);
            if took_a_chance || scenario.len() >= self.long_enough {
                break;
            }
        }
        (!scenario.is_empty()).then_some(scenario)
    }

    /// A short path from `start` that ends in a wanted kind.
    fn leg(&mut self, start: StateId, may_take: impl Fn(&Edge) -> bool) -> Option<Vec<EdgeId>> {
        let enough = if self.random.is_some() { CHOICES } else { 1 };
        let mut found = Vec::new();
        self.settled.search(start, may_take, |edge, path| {
            edge.kind.filter(|kind| self.wanted.contains(kind))?;
            found.push(path());
            (found.len() == enough).then_some(())
        });
        match &mut self.random {
            Some(random) => random.choice(found),
            None => found.pop(),
        }
    }
}
