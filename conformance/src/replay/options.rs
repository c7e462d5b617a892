//! How to run the suite, and which of its scenarios.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use skewgate_model::{Budget, CheckOptions, InputError};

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
    /// also varies the way to each kind.
    pub seed: Option<u64>,
    /// Replay only this share of the traces that the other options select.
    pub shard: Option<Shard>,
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
            work_dir: std::env::temp_dir(),
        }
    }
}

impl Options {
    /// Those of `all` that the shards take between them. Each keeps its number, from 1.
    pub(crate) fn sample<'a, T: Send + 'a>(
        &self,
        all: impl Iterator<Item = T> + Send + 'a,
    ) -> impl Iterator<Item = (usize, T)> + Send + 'a {
        let numbered = (1..).zip(all);
        let ordered: Box<dyn Iterator<Item = (usize, T)> + Send> = match self.seed {
            None => Box::new(numbered),
            Some(seed) => {
                // A budget stays spent, so whoever takes one of these will find that it is.
                let is_allowed = |(number, _): &_| *number == 1 || self.budget.spent().is_none();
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
        let Shard { index, count } = self.shard.unwrap_or(Shard::WHOLE);
        self.sample(all).skip(index - 1).step_by(count)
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

    /// This shard's stretch of `all`.
    pub(crate) fn stretch<T>(self, all: &[T]) -> &[T] {
        let end = |index: usize| (all.len() as u128 * index as u128).div_ceil(self.count as u128);
        &all[end(self.index - 1) as usize..end(self.index) as usize]
    }

    /// Numbers from 1 that no other shard uses.
    pub(crate) fn numbers(self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.index), move |it| {
            Some(it.saturating_add(self.count))
        })
    }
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
