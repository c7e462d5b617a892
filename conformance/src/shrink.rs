//! Makes a diverging run as short as it can, by trying shorter ones on the implementation.

use skewgate_model::{Budget, Run};

use crate::divergence::Divergence;
use crate::replay::{Mismatch, Replayer};

/// How many of the graph's shortest runs are tried in the hope of a shorter divergence.
const SHORT_RUNS_TRIED: usize = 100_000;
/// Dropping pairs takes a replay for each pair, so it waits until the run is this short.
const SHORT_ENOUGH_FOR_PAIRS: usize = 60;

/// The shortest run found so far that diverges in one way.
pub(crate) struct Shrinker<'a> {
    replayer: &'a Replayer<'a>,
    budget: &'a Budget,
    run: Run,
    mismatch: Box<Mismatch>,
}

impl<'a> Shrinker<'a> {
    pub(crate) fn new(
        replayer: &'a Replayer<'a>,
        budget: &'a Budget,
        mut run: Run,
        mismatch: Box<Mismatch>,
    ) -> Self {
        run.truncate(mismatch.steps);
        Self {
            replayer,
            budget,
            run,
            mismatch,
        }
    }

    /// `short_runs` must come shortest first. They reach what dropping steps cannot, such as a
    /// run that does the same with fewer members.
    pub(crate) fn shrink(
        mut self,
        short_runs: impl Iterator<Item = Run>,
        traces: usize,
    ) -> Divergence {
        while self.drop_stretches() || self.drop_a_pair() {}
        for run in short_runs.take(SHORT_RUNS_TRIED) {
            if run.events().len() >= self.len() || self.adopt(run) {
                break;
            }
        }
        self.mismatch.into_divergence(self.run, traces)
    }

    fn len(&self) -> usize {
        self.run.events().len()
    }

    fn drop_stretches(&mut self) -> bool {
        let before = self.len();
        let mut width = before / 2;
        while width > 0 {
            let mut start = 0;
            while start < self.len() {
                if !self.adopt_without(|index| (start..start + width).contains(&index)) {
                    start += width;
                }
            }
            width /= 2;
        }
        self.len() < before
    }

    /// Steps that undo each other, such as a pin and its unpin, can only go together.
    fn drop_a_pair(&mut self) -> bool {
        let len = self.len();
        let mut pairs = (0..len).flat_map(|first| (first + 1..len).map(move |it| [first, it]));
        len <= SHORT_ENOUGH_FOR_PAIRS
            && pairs.any(|pair| self.adopt_without(|index| pair.contains(&index)))
    }

    fn adopt_without(&mut self, is_dropped: impl Fn(usize) -> bool) -> bool {
        let protocol = self.replayer.protocol();
        let mut run = Run::new(protocol);
        for (index, event) in self.run.events().iter().enumerate() {
            if !is_dropped(index) {
                // A step that depended on a dropped one goes too.
                let _ = run.take(protocol, event.step);
            }
        }
        self.adopt(run)
    }

    /// Keeps `run`, which is shorter, if it diverges in the same way.
    fn adopt(&mut self, mut run: Run) -> bool {
        if self.budget.spent().is_some() {
            return false;
        }
        let same = self
            .replayer
            .replay(&run)
            .filter(|it| it.kind == self.mismatch.kind);
        let Some(mismatch) = same else {
            return false;
        };
        run.truncate(mismatch.steps);
        (self.run, self.mismatch) = (run, mismatch);
        true
    }
}
