//! How to run the suite, and which of its scenarios.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use skewgate_model::{Budget, CheckOptions, InputError};

use crate::target::Feature;

/// How to run the suite. The default is every trace, on every core, with no limit but memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many threads to use. It changes no result.
    pub threads: NonZeroUsize,
    /// When to give up.
    pub budget: Budget,
    /// Replay only the first traces, and so cover only part of the graph.
    pub max_traces: Option<NonZeroUsize>,
    /// Shuffles the traces, so that the first are a sample of all. At the level of operations it
    /// also chooses other scenarios, and in a soak, other walks.
    pub seed: Option<u64>,
    /// Replay only this share of the traces that the other options select.
    pub shard: Option<Shard>,
    /// In place of the usual traces, take long random walks for this long.
    pub soak: Option<Duration>,
    /// Do the most telling things first, and stop in this much time, shrinking included. Unlike a
    /// timeout, that leaves a verdict on what was covered.
    pub time_allowed: Option<Duration>,
    /// Operations: how far the cluster may grow by joins, if that is beyond the spec's own size.
    /// It is 7 unless set, and at most 10.
    pub max_members: usize,
    /// What the spec turns on and the target may lack. If it lacks anything else that the spec
    /// turns on, there is no verdict.
    pub allow_unsupported: Vec<Feature>,
    /// Where each scenario's [directory](crate::Boot::directory) is made.
    pub work_dir: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: CheckOptions::default().threads,
            budget: Budget::default(),
            max_traces: None,
            seed: None,
            shard: None,
            soak: None,
            time_allowed: None,
            max_members: 7,
            allow_unsupported: Vec::new(),
            work_dir: std::env::temp_dir(),
        }
    }
}

impl Options {
    /// Those of `all` that the shards take between them. Each keeps its number, from 1.
    fn sample<'a, T: Send + 'a>(
        &self,
        all: impl Iterator<Item = T> + Send + 'a,
    ) -> impl Iterator<Item = (usize, T)> + Send + 'a {
        let numbered = (1..).zip(all);
        let ordered: Box<dyn Iterator<Item = (usize, T)> + Send> =
            match self.seed.filter(|_| self.time_allowed.is_none()) {
                None => Box::new(numbered),
                Some(seed) => {
                    // A budget stays spent, so whoever takes one of these will find that it is.
                    let is_allowed =
                        |(number, _): &_| *number == 1 || self.budget.spent().is_none();
                    let mut shuffled: Vec<_> = numbered.take_while(is_allowed).collect();
                    fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
                    Box::new(shuffled.into_iter())
                }
            };
        ordered.take(self.max_traces.map_or(usize::MAX, NonZeroUsize::get))
    }

    /// This shard's share of [`Self::sample`].
    pub(crate) fn select<'a, T: Send + 'a>(
        &self,
        all: impl Iterator<Item = T> + Send + 'a,
    ) -> impl Iterator<Item = (usize, T)> + Send + 'a {
        self.share(self.sample(all))
    }

    /// This shard's share of `all`.
    pub(crate) fn share<I: Iterator>(&self, all: I) -> impl Iterator<Item = I::Item> + use<I> {
        let Shard { index, count } = self.shard.unwrap_or(Shard::WHOLE);
        all.skip(index - 1).step_by(count)
    }
}

/// One of several equal shares of a run, written `2/4`. Together they cover what one run does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1 to `count`.
    index: usize,
    count: usize,
}

impl Shard {
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let read = |(index, count): (&str, &str)| {
            let (index, count) = (index.trim().parse().ok()?, count.trim().parse().ok()?);
            (1..=count)
                .contains(&index)
                .then_some(Self { index, count })
        };
        text.split_once('/').and_then(read).ok_or_else(|| {
            InputError::new(
                format!("`{text}` is not a shard"),
                "write I/N with I from 1 to N, such as 2/4",
            )
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
