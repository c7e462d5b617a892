//! Flags that pick some of a run's traces.

use std::num::NonZeroUsize;

use skewgate_model::InputError;
use skewgate_model::cli::LimitArgs;

use crate::{Level, Options, Shard};

#[derive(Debug, Default, clap::Args)]
#[group(id = "selection")]
pub(super) struct SelectionArgs {
    /// Shuffle the traces with this seed, so that --max-traces takes a sample. For operations it also
    /// chooses other scenarios
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take only the first N traces of each spec
    #[arg(long, value_name = "N")]
    pub(super) max_traces: Option<NonZeroUsize>,
    /// Take only this share of them, such as 2/4. The shares together cover what one run does
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    /// For operations, how far joins may grow the cluster beyond the spec's size [default: 7]
    #[arg(long, value_name = "N")]
    max_members: Option<usize>,
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    text.parse().map_err(|it: InputError| it.help().to_owned())
}

impl SelectionArgs {
    pub(super) fn require_level(&self, level: Level) -> Result<(), InputError> {
        if self.max_members.is_some() && level == Level::Steps {
            return Err(InputError::new(
                "--max-members is for the level of operations, and this run is of steps",
                "set the size with --members and --spares",
            ));
        }
        Ok(())
    }

    /// Options for one spec, whose time starts now.
    pub(super) fn options(&self, limits: &LimitArgs) -> Options {
        let (limits, usual) = (limits.options(), Options::default());
        Options {
            threads: limits.threads,
            budget: limits.budget,
            max_traces: self.max_traces,
            seed: self.seed,
            shard: self.shard,
            max_members: self.max_members.unwrap_or(usual.max_members),
            ..usual
        }
    }
}
