//! Chooses the scenarios: first for their histories, then for any outcome that those leave out.

mod edge;
mod histories;
mod history;
mod operator;
mod outcomes;
mod settled;
mod situations;
mod widen;

use std::collections::BTreeSet;
use std::time::Duration;

pub(super) use operator::walk;
pub(super) use outcomes::Kinds;
use settled::{EdgeId, Settled};
use skewgate_model::{Limit, Protocol, Spec, Step};
pub(crate) use widen::widened;

use super::event::Taken;
use super::kind::Sorter;
use super::rewrite::rewrite;
use crate::replay::batch::Script;
use crate::replay::record::Kind;
use crate::replay::{Forcing, ReplayContext};
use crate::target::Feature;

/// A target gets this many operations, before those that reach the outcomes left over.
const OPERATIONS: usize = 800;
/// One that settles sooner than this has time for more.
const QUICK_TO_SETTLE: Duration = Duration::from_millis(30);
const OPERATIONS_OF_A_QUICK_TARGET: usize = 1_300;
const OPERATIONS_OF_A_HEAVY_TARGET: usize = 60;

pub(crate) struct Plan<'a> {
    context: &'a ReplayContext<'a>,
    /// The spec as it was given. Only that is small enough for every outcome to be found.
    narrow: Protocol,
    settled: Settled,
    pub(crate) scenarios: Vec<Script>,
}

impl<'a> Plan<'a> {
    /// `context` has the [`widened`] form of `spec`.
    pub(crate) fn new(
        context: &'a ReplayContext<'a>,
        spec: &Spec,
        seed: Option<u64>,
    ) -> Result<Self, Limit> {
        let narrow = Protocol::new(spec);
        let share = context.pace.allowance.bound(context.budget, 10);
        let explore = || Settled::explore(&narrow, context.declaration, &share);
        let operations = match context.declaration.is_heavy {
            true => OPERATIONS_OF_A_HEAVY_TARGET,
            false if context.declaration.quiet < QUICK_TO_SETTLE => OPERATIONS_OF_A_QUICK_TARGET,
            false => OPERATIONS,
        };
        let random = fastrand::Rng::with_seed(seed.unwrap_or(0));
        let (settled, histories) = std::thread::scope(|scope| {
            let settled = scope.spawn(explore);
            let histories = histories::plan(context, operations, random);
            let settled = settled
                .join()
                .unwrap_or_else(|it| std::panic::resume_unwind(it));
            (settled, histories)
        });
        if let Some(limit) = settled.limit_hit().filter(|it| *it != Limit::Timeout) {
            return Err(limit);
        }
        context.budget.spent().map_or(Ok(()), Err)?;

        let sorter = Sorter::new(context.protocol, context.declaration);
        let forcing = |number| Forcing::for_scenario(number, context.declaration);
        let histories = || histories.iter().zip((1..).map(forcing));
        let counted = histories()
            .filter(|it| it.1 == Forcing::Always)
            .flat_map(|it| it.0);
        let taken: BTreeSet<Kind> = counted.filter_map(|it| sorter.kind(it)).collect();
        let script = |taken: &Vec<Taken>| taken.iter().map(|it| it.operation).collect();
        let scenarios = histories()
            .map(|(taken, forcing)| (script(taken), forcing))
            .collect();
        let mut plan = Self {
            context,
            narrow,
            settled,
            scenarios,
        };
        let left = plan.numbers(|it| !taken.contains(it));
        plan.scenarios
            .extend(plan.reaching(left, &Kinds::new(), seed));
        Ok(plan)
    }

    /// False if a tenth of the run's time was not enough to find every outcome.
    pub(super) fn knows_every_kind(&self) -> bool {
        self.settled.limit_hit().is_none()
    }

    /// Every outcome that the spec has, whether or not the target can reach it.
    pub(crate) fn kinds(&self) -> &[Kind] {
        self.settled.kinds()
    }

    /// How many of the outcomes that the target can reach are in `runs`, and how many there are.
    #[cfg(feature = "suite")]
    pub(crate) fn coverage<'b>(
        &self,
        runs: impl Iterator<Item = &'b skewgate_model::Run>,
    ) -> (usize, usize) {
        let sorter = Sorter::new(self.context.protocol, self.context.declaration);
        let taken = runs.flat_map(Taken::all_in);
        let taken: BTreeSet<_> = taken.filter_map(|it| sorter.kind(&it)).collect();
        let all = self.shortest();
        (
            all.iter().filter(|it| taken.contains(it.0)).count(),
            all.len(),
        )
    }

    pub(super) fn features_lacking(&self) -> Vec<Feature> {
        self.settled.features_lacking()
    }

    /// The numbers of those of [`Self::kinds`] that are wanted.
    pub(super) fn numbers(&self, is_wanted: impl Fn(&Kind) -> bool) -> Kinds {
        let all = (0..).zip(self.kinds());
        all.filter(|(_, it)| is_wanted(it)).map(|it| it.0).collect()
    }

    /// Scenarios for each outcome in `wanted` that can be reached without one in `avoided`.
    pub(super) fn reaching(
        &self,
        wanted: Kinds,
        avoided: &Kinds,
        seed: Option<u64>,
    ) -> Vec<Script> {
        // Only a member that it knew can refuse an expelled one, so if possible nobody joins first.
        let comebacks = &wanted & &self.numbers(|it| it.starts_outcast);
        let joins = self.numbers(|it| it.adds_member);
        let plan = |wanted, avoided| {
            outcomes::plan(
                &self.settled,
                wanted,
                avoided,
                seed,
                histories::FIRST_LENGTH,
            )
        };
        let avoided_at_first = avoided | &joins;
        let mut paths = plan(comebacks, &avoided_at_first);
        let taken = paths
            .iter()
            .flatten()
            .filter_map(|&it| self.settled.edges[it].kind);
        let left = &wanted - &taken.collect();
        paths.extend(plan(left, avoided));
        paths
            .iter()
            .map(|it| (self.script(it), Forcing::Always))
            .collect()
    }

    /// Each outcome that the target can reach, nearest first, with a shortest way to it.
    pub(super) fn shortest(&self) -> Vec<(&Kind, Vec<EdgeId>)> {
        self.settled.shortest_paths()
    }

    pub(super) fn script(&self, path: &[EdgeId]) -> Vec<Step> {
        let wide = self.context.protocol;
        let same = |it| {
            wide.releases()
                .find(|&own| wide.version(own) == self.narrow.version(it))
        };
        rewrite(self.context, &self.settled.script(path), Some, same)
    }
}
