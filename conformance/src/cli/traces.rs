//! `skewgate traces`.

use std::path::PathBuf;

use skewgate_model::cli::text::limit_advice;
use skewgate_model::cli::{
    Exit, LimitArgs, SpecArgs, TraceDir, print, print_note, stop_when_interrupted, with_progress,
};
use skewgate_model::words::{counted, grouped};
use skewgate_model::{InputError, Limit, Protocol, Run, Spec, Trace};

use super::defaults;
use super::selection::SelectionArgs;
use crate::levels::operations::{Plan, settled_run, widened};
use crate::levels::steps::{Cover, Transitions};
use crate::replay::pace::Pace;
use crate::replay::support;
use crate::{Aspect, Declaration, Feature, Level, Options, suite};

/// More than this is written only if `--max-traces` asks for it.
const UNASKED_MEGABYTES: usize = 500;

/// Write the traces that `conform` replays, as ITF files
#[derive(Debug, clap::Args)]
#[command(
    after_help = "A step takes most of a kilobyte, so by default this covers one upgrade with \
1 member and 1 spare. A profile is covered with 2 members, or for operations 3, unless --members \
says otherwise.

Examples:
  skewgate traces --out traces
  skewgate traces --out scenarios --level operations
  skewgate traces mine.toml --out traces --seed 1 --max-traces 100"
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
    level: LevelArg,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum LevelArg {
    /// Every step of the protocol, for a system whose proposals can be held
    #[default]
    Steps,
    /// Scenarios of operations, for an unmodified system
    Operations,
}

/// The traces to write. Each run is made only when it is needed, since together they are large.
struct Selected {
    /// Each trace's number, and its length in steps.
    traces: Vec<(usize, usize)>,
    /// Takes an index into `traces`.
    run: Box<dyn Fn(usize) -> Run>,
    /// "10 of 12 transitions"
    coverage: String,
}

impl TracesArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let (level, select): (_, fn(&Protocol, &Spec, &Options) -> _) = match self.level {
            LevelArg::Steps => (Level::Steps, select_steps),
            LevelArg::Operations => (Level::Operations, select_operations),
        };
        let (name, spec) = defaults::to_write(level, self.file.as_deref(), &self.spec)?;
        if spec.has_rollout() {
            print_note(format_args!(
                "note: this uses the design in {name}, and leaves its rollout out"
            ));
        }
        let spec = spec.without_rollout();
        self.selection.require_level(level)?;
        support::require_room(level, &spec)?;
        let options = self.selection.options(&self.limits);
        let protocol = Protocol::new(&match level {
            Level::Steps => spec.clone(),
            Level::Operations => widened(&spec, &Declaration::new("", level), &options)?,
        });
        let mut dir = TraceDir::create(&self.out)?;
        dir.require_no_traces()?;
        stop_when_interrupted();
        let budget = &options.budget;

        let label = format!("covering {name}");
        let selected = with_progress(&label, budget, || select(&protocol, &spec, &options));
        // A shuffle that is cut short leaves only part of the traces.
        let selected = match selected.and_then(|it| budget.spent().map_or(Ok(it), Err)) {
            Ok(selected) => selected,
            Err(limit) => return Ok(cut_short((&name, &spec), 0, limit)),
        };
        let count = selected.traces.len();
        let steps: usize = selected.traces.iter().map(|(_, steps)| steps).sum();
        if self.selection.max_traces.is_none() {
            require_modest_size(&protocol, &selected, steps)?;
        }
        let mut written = 0;
        with_progress(&format!("writing {name}"), budget, || {
            while written < count && budget.spent().is_none() {
                let number = format!("{:06}", selected.traces[written].0);
                dir.save(&name, &number, &protocol, &(selected.run)(written))?;
                written += 1;
                budget.report(written, count);
            }
            Ok(())
        })?;
        if let Some(limit) = budget.spent().filter(|_| written < count) {
            return Ok(cut_short((&name, &spec), written, limit));
        }

        print(format_args!(
            "{name} ({})\nWrote {} of {} to {}. They cover {}.",
            spec.describe_cluster(),
            counted(count, "trace"),
            counted(steps, "step"),
            self.out.display(),
            selected.coverage,
        ))?;
        Ok(Exit::AsExpected)
    }
}

fn select_steps(protocol: &Protocol, _: &Spec, options: &Options) -> Result<Selected, Limit> {
    let budget = &options.budget;
    let transitions = Transitions::explore(protocol, &support::everything(Level::Steps), budget)?;
    let paths: Vec<_> = options
        .select(Cover::new(&transitions, budget))
        .map(|path| budget.spent().map_or(Ok(path), Err))
        .collect::<Result<_, _>>()?;
    let covered = transitions
        .coverage(paths.iter().map(|(_, path)| &path[..]))
        .transitions;
    let total = counted(transitions.counts().transitions, "transition");
    Ok(Selected {
        traces: paths
            .iter()
            .map(|(number, it)| (*number, it.len()))
            .collect(),
        run: Box::new(move |index| transitions.run(&paths[index].1)),
        coverage: format!("{} of {total}", grouped(covered)),
    })
}

/// What is assumed of whoever replays the files: only what the spec turns on, and a real system's pace.
fn any_reader() -> Declaration {
    Declaration::new("", Level::Operations)
        .supporting([
            Feature::Expel,
            Feature::ExpelLast,
            Feature::Pin,
            Feature::Flag,
            Feature::Bump,
            Feature::MissedFall,
        ])
        .observing(Aspect::ALL.iter().copied())
        .quiet_for(std::time::Duration::from_secs(1))
}

fn select_operations(
    protocol: &Protocol,
    spec: &Spec,
    options: &Options,
) -> Result<Selected, Limit> {
    let target = any_reader();
    let pace = Pace::new(&target, None);
    let context = suite::context(protocol, &target, options, &pace);
    let plan = Plan::new(&context, spec, options.seed)?;
    let scripts = options.select(plan.scenarios.iter());
    let runs: Vec<_> = scripts
        .map(|(number, it)| (number, settled_run(protocol, &it.0)))
        .collect();
    let (covered, total) = plan.coverage(runs.iter().map(|it| &it.1));
    let total = counted(total, "outcome");
    Ok(Selected {
        traces: runs
            .iter()
            .map(|(number, it)| (*number, it.events().len()))
            .collect(),
        run: Box::new(move |index| runs[index].1.clone()),
        coverage: format!("{covered} of {total}"),
    })
}

fn cut_short((name, spec): (&str, &Spec), written: usize, limit: Limit) -> Exit {
    let written = counted(written, "trace");
    print_note(format_args!(
        "{name}: {written} written; {}",
        limit_advice(limit, spec)
    ));
    Exit::NoAnswer
}

fn require_modest_size(
    protocol: &Protocol,
    selected: &Selected,
    steps: usize,
) -> Result<(), InputError> {
    let Some(&(_, sample_steps)) = selected.traces.first() else {
        return Ok(());
    };
    let bytes_a_step = Trace::encode(protocol, &(selected.run)(0), "").len() / sample_steps;
    let megabytes = steps * bytes_a_step / 1_000_000;
    if megabytes <= UNASKED_MEGABYTES {
        return Ok(());
    }
    let count = selected.traces.len();
    Err(InputError::new(
        format!(
            "covering this spec takes {}, or about {} MB",
            counted(count, "trace"),
            grouped(megabytes)
        ),
        format!(
            "pass --max-traces {count} to write that many, a lower number for fewer, or lower --members"
        ),
    ))
}
