//! Scenarios that take one operation of every kind, on few clusters.

use std::collections::BTreeSet;

use skewgate_model::StateId;

use super::settled::{Edge, EdgeId, Settled};
use crate::replay::options::{Options, Shard};

/// Under a seed, the next kind is chosen among this many of the nearest ways to one.
const CHOICES: usize = 8;

/// Indices into [`Settled::kinds`].
pub(super) type Kinds = BTreeSet<usize>;

/// The numbered scenarios that `options` ask for, each a path from the start.
///
/// One cluster may cover every kind, so shards share out the kinds, and each plans for its own.
pub(crate) fn scenarios(settled: &Settled, options: &Options) -> Vec<(usize, Vec<EdgeId>)> {
    let (all, none) = ((0..settled.kinds().len()).collect(), Kinds::new());
    let whole = plan(settled, all, &none, options.seed);
    let sample: Vec<_> = options.sample(whole.into_iter()).collect();
    let Some(shard) = options.shard.filter(|&it| it != Shard::WHOLE) else {
        return sample;
    };
    let kinds = settled.kinds_in(sample.iter().map(|(_, path)| &path[..]));
    let own = shard.stretch(&kinds).iter().copied().collect();
    shard
        .numbers()
        .zip(plan(settled, own, &none, options.seed))
        .collect()
}

/// Scenarios that take each kind in `wanted` that can be reached without one in `avoided`.
///
/// Each goes on for as long as a wanted kind can be reached. A bump may be for good, so it moves
/// the version only when nothing else is left.
pub(super) fn plan(
    settled: &Settled,
    wanted: Kinds,
    avoided: &Kinds,
    seed: Option<u64>,
) -> Vec<Vec<EdgeId>> {
    let mut planner = Planner {
        settled,
        wanted,
        avoided,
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
            if took_a_chance {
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

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use skewgate_model::{Budget, Profile, Protocol, Run};

    use super::super::settling::{is_operation, settling_steps};
    use super::super::{Kind, Sorter};
    use super::*;
    use crate::replay::support;
    use crate::target::Level;

    fn settled(protocol: &Protocol) -> Settled {
        let target = support::everything(Level::Operations);
        Settled::explore(protocol, &target, &Budget::default()).unwrap()
    }

    /// The run up to the end of each operation.
    fn pauses(run: &Run) -> impl Iterator<Item = Run> {
        let events = run.events();
        let is_pause = |&at: &usize| events.get(at).is_none_or(|it| is_operation(it.step));
        (1..=events.len()).filter(is_pause).map(|at| {
            let mut run = run.clone();
            run.truncate(at);
            run
        })
    }

    /// Judged from the real runs alone, with none of the planner's own bookkeeping.
    #[test]
    fn the_runs_take_every_kind_and_pause_only_settled_and_with_a_quorum() {
        for (&profile, seed) in Profile::ALL
            .iter()
            .flat_map(|it| [(it, None), (it, Some(7))])
        {
            let protocol = Protocol::new(&profile.spec());
            let settled = settled(&protocol);
            let sorter = Sorter::new(&protocol, &support::everything(Level::Operations));
            let mut taken = BTreeSet::new();
            for (_, path) in scenarios(
                &settled,
                &Options {
                    seed,
                    ..Options::default()
                },
            ) {
                for run in pauses(&settled.run(&path)) {
                    assert!(run.last_state().has_quorum(), "{profile}");
                    assert_eq!(settling_steps(&protocol, run.last_state()).next(), None);
                    taken.extend(sorter.last_in(&run));
                }
            }
            assert_eq!(
                taken,
                settled.kinds().iter().cloned().collect(),
                "{profile}"
            );
        }
    }

    /// With three series and no way back, one cluster has room for two bumps.
    #[test]
    fn no_plan_for_the_reference_design_could_use_fewer_clusters() {
        let settled = settled(&Protocol::new(&Profile::Reference.spec()));
        let rises = |it: &&Kind| it.to_string().contains("rises");
        let bumps = settled.kinds().iter().filter(rises).count();
        assert_eq!(
            scenarios(&settled, &Options::default()).len(),
            bumps.div_ceil(2)
        );
    }
}
