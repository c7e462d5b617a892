//! `skewgate traces`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use skewgate_model::cli::text::limit_advice;
use skewgate_model::cli::{Exit, LimitArgs, SpecArgs, TraceDir, print, print_note, with_progress};
use skewgate_model::{Budget, InputError, Limit, Protocol, Trace, counted, grouped};

use super::defaults;
use crate::cover::Cover;
use crate::transitions::{EdgeId, Transitions};

/// More than this is written only if `--max-traces` asks for it.
const UNASKED_MEGABYTES: usize = 500;

/// Write traces that take every transition of a spec, as ITF files
#[derive(Debug, clap::Args)]
#[command(
    after_help = "A step takes most of a kilobyte, so by default this covers one upgrade with \
1 member and 1 spare. A profile is covered with 2 members unless --members says otherwise.

Examples:
  skewgate traces --out traces
  skewgate traces mine.toml --out traces --max-traces 100"
)]
pub struct TracesArgs {
    /// The spec to cover
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    /// The directory to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    spec: SpecArgs,
    /// How finely the traces control the system
    #[arg(long, value_enum, default_value_t)]
    level: Level,
    /// Write only the first N traces
    #[arg(long, value_name = "N")]
    max_traces: Option<NonZeroUsize>,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Level {
    /// Every step of the protocol, for a system whose proposals can be held
    #[default]
    Steps,
}

impl TracesArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let Level::Steps = self.level;
        let (name, spec) = if defaults::are_overridden(self.file.as_deref(), &self.spec) {
            defaults::one(self.file.as_deref(), &self.spec)?
        } else {
            defaults::to_write()
        };
        let protocol = Protocol::new(&spec);
        let mut dir = TraceDir::create(&self.out)?;
        dir.require_no_traces()?;
        let budget = self.limits.options().budget;

        let label = format!("covering {name}");
        let (transitions, paths) =
            match with_progress(&label, &budget, || self.cover(&protocol, &budget)) {
                Ok(cover) => cover,
                Err(limit) => return Ok(cut_short(&name, 0, limit)),
            };
        let steps: usize = paths.iter().map(Vec::len).sum();
        if self.max_traces.is_none() {
            require_modest_size(&protocol, &transitions, &paths, steps)?;
        }
        let mut written = 0;
        with_progress(&format!("writing {name}"), &budget, || {
            for path in paths.iter().take_while(|_| budget.spent().is_none()) {
                written += 1;
                let number = format!("{written:06}");
                dir.save(&name, &number, &protocol, &transitions.run(path))?;
                budget.report(written, paths.len());
            }
            Ok(())
        })?;
        if let Some(limit) = budget.spent().filter(|_| written < paths.len()) {
            return Ok(cut_short(&name, written, limit));
        }

        let (covered, _) = transitions.coverage(paths.iter().map(|path| &path[..]));
        print(format_args!(
            "{name} ({})\nWrote {} of {} to {}. They cover {} of {}.",
            spec.describe_cluster(),
            counted(paths.len(), "trace"),
            counted(steps, "step"),
            self.out.display(),
            grouped(covered),
            counted(transitions.transition_count(), "transition"),
        ))?;
        Ok(Exit::AsExpected)
    }

    fn cover(
        &self,
        protocol: &Protocol,
        budget: &Budget,
    ) -> Result<(Transitions, Vec<Vec<EdgeId>>), Limit> {
        let transitions = Transitions::explore(protocol, budget)?;
        let paths = Cover::new(&transitions, budget)
            .take(self.max_traces.map_or(usize::MAX, NonZeroUsize::get))
            .map(|path| budget.spent().map_or(Ok(path), Err))
            .collect::<Result<_, _>>()?;
        Ok((transitions, paths))
    }
}

fn cut_short(name: &str, written: usize, limit: Limit) -> Exit {
    let written = counted(written, "trace");
    print_note(format_args!(
        "{name}: {written} written; {}",
        limit_advice(limit)
    ));
    Exit::NoAnswer
}

fn require_modest_size(
    protocol: &Protocol,
    transitions: &Transitions,
    paths: &[Vec<EdgeId>],
    steps: usize,
) -> Result<(), InputError> {
    let Some(sample) = paths.first() else {
        return Ok(());
    };
    let bytes_a_step = Trace::encode(protocol, &transitions.run(sample), "").len() / sample.len();
    let megabytes = steps * bytes_a_step / 1_000_000;
    if megabytes <= UNASKED_MEGABYTES {
        return Ok(());
    }
    Err(InputError::new(
        format!(
            "covering this spec takes {}, or about {} MB",
            counted(paths.len(), "trace"),
            grouped(megabytes)
        ),
        format!(
            "pass --max-traces {} to write them all, a lower number for some, or lower --members",
            paths.len()
        ),
    ))
}
