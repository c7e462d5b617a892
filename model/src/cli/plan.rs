//! `skewgate plan`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::{LimitArgs, SpecArgs};
use super::terminal::{print, print_error, print_note};
use super::{Exit, stop_when_interrupted, with_progress};
use crate::base::error::InputError;
use crate::base::text_file;
use crate::base::version::{Series, Version};
use crate::plan::plan;
use crate::plan::start::{Cluster, with_lost};
use crate::report::plan::PlanReport;
use crate::spec::Spec;

const MAX_HISTORY_MIB: u64 = 1_024;

/// Find a rollout that takes a cluster to a release, up or down
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate plan mine.toml --to 24.10.1 >> mine.toml
  skewgate plan --profile kubernetes --to 1.33
  skewgate status --format json | skewgate plan mine.toml --from - --lost db-3 --to 24.9.1")]
pub struct PlanArgs {
    /// The design's spec file [default: the profile]
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    /// The release to reach. A series stands for its last release
    #[arg(long, value_name = "VERSION")]
    to: String,
    /// Begin where this history ends, or where this status in JSON stands. - is standard input
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// A member that is gone for good; may be repeated
    #[arg(long, value_name = "NAME")]
    lost: Vec<String>,
    #[command(flatten)]
    spec: SpecArgs,
    #[command(flatten)]
    limits: LimitArgs,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// A table to append to the spec
    #[default]
    Text,
    /// For scripts
    Json,
}

impl PlanArgs {
    /// Runs the subcommand.
    pub fn run(self) -> Result<Exit, InputError> {
        let (name, given) = self.spec.resolve(self.file.as_deref());
        given.and_then(|it| self.plan(&name, &it)).or_else(|error| {
            if self.format == Format::Json {
                print(json!({ "spec": name, "verdict": null, "error": error.message(), "help": error.help() }))?;
            }
            Ok(print_error(&error))
        })
    }

    fn plan(&self, name: &str, given: &Spec) -> Result<Exit, InputError> {
        let cluster = self
            .from
            .as_deref()
            .map(|it| read_cluster(given, it))
            .transpose()?;
        let (floor, may_be_stale) = cluster
            .as_ref()
            .map_or((None, false), |it| (it.floor, it.may_be_stale));
        let spec = match cluster {
            // Such a spec names no release of the cluster's, so the goal need not be one of its own.
            Some(it) if given.has_placeholder_releases() => {
                it.in_spec(given, Some(self.goal(given).or_else(|_| self.to.parse())?))?
            }
            Some(it) => it.in_spec(given, None)?,
            None => given.clone(),
        };
        let spec = self
            .lost
            .iter()
            .try_fold(spec, |spec, it| with_lost(spec, it))?;
        let (goal, options) = (&self.goal(&spec)?, self.limits.options());
        stop_when_interrupted();
        let outcome = with_progress(&format!("planning {name}"), &options.budget, || {
            plan(&spec, goal, floor, &options)
        });
        let report = PlanReport {
            name,
            specs: (given, &spec),
            goal,
            may_be_stale,
            outcome,
        };
        match self.format {
            Format::Text => print(report.text())?,
            Format::Json => print(report.json())?,
        }
        // Standard output may be going to the end of a file.
        if !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            let summary = (report.exit() != Exit::AsExpected).then(|| report.summary());
            summary
                .into_iter()
                .chain(report.replaces_table())
                .for_each(print_note);
        }
        Ok(report.exit())
    }

    fn goal(&self, spec: &Spec) -> Result<Version, InputError> {
        let series = self
            .to
            .parse::<Series>()
            .ok()
            .filter(|_| !spec.lists_releases());
        let last = spec.releases.iter().rfind(|it| Some(it.series()) == series);
        last.cloned()
            .map_or_else(|| spec.release_named(&self.to), Ok)
    }
}

fn read_cluster(design: &Spec, path: &Path) -> Result<Cluster, InputError> {
    let text = match path == Path::new("-") {
        true => text_file::read_from(
            Ok(std::io::stdin()),
            Path::new("standard input"),
            MAX_HISTORY_MIB,
        )?,
        false => text_file::read(path, MAX_HISTORY_MIB)?,
    };
    Cluster::read(&design.without_rollout(), &text).map_err(|it| it.in_file(path.display()))
}
