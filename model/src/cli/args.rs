//! Flags that several subcommands take.

use std::collections::BTreeMap;
use std::fmt;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use quick_junit::TestSuite;

use super::interrupt;
use super::terminal::{print, print_note};
use crate::base::budget::Budget;
use crate::base::error::InputError;
use crate::check::CheckOptions;
use crate::report::exit::Exit;
use crate::report::{github, junit};
use crate::spec::{Profile, Spec, assignment};

/// How results are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For scripts
    Json,
    /// JUnit XML, for CI systems
    Junit,
    /// Annotations and a job summary, for GitHub Actions
    Github,
}

impl Format {
    /// Prints on standard error what the results say too. GitHub would show it twice, and would obey
    /// any workflow command that a user's text put in it.
    pub(super) fn note(self, text: impl Display) {
        if self != Self::Github {
            print_note(text);
        }
    }

    /// For bad input that the results go on to report.
    pub fn note_error(self, error: &InputError) -> Exit {
        self.note(error);
        Exit::BadInput
    }

    /// Prints `suites` for a CI system.
    pub fn print_suites(self, suites: Vec<TestSuite>) -> Result<(), InputError> {
        if self != Self::Github {
            return print(junit::document(suites));
        }
        print(github::log(&suites))?;
        let Some(path) = std::env::var_os(github::SUMMARY_VARIABLE).filter(|it| !it.is_empty())
        else {
            return Ok(());
        };
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut it| it.write_all(github::summary(&suites).as_bytes()))
            .map_err(|error| {
                InputError::new(
                    format!(
                        "cannot write the job's summary to {}: {error}",
                        path.display()
                    ),
                    format!(
                        "set {} to a file that can be written, or unset it",
                        github::SUMMARY_VARIABLE
                    ),
                )
            })
    }
}

/// The value of `--members`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Members {
    Exactly(usize),
    Any,
}

impl FromStr for Members {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            any if any.eq_ignore_ascii_case("any") => Ok(Self::Any),
            count => count
                .parse()
                .map(Self::Exactly)
                .map_err(|_| "write a number such as 3, or for `check`, `any`"),
        }
    }
}

impl fmt::Display for Members {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(count) => count.fmt(formatter),
            Self::Any => formatter.write_str("any"),
        }
    }
}

/// Flags that override a spec's keys.
#[derive(Debug, clap::Args)]
pub struct SpecArgs {
    /// The profile to start from.
    #[arg(long, value_name = "NAME", help = profile_help(), value_parser = parse_name::<Profile>)]
    pub profile: Option<Profile>,
    /// How many members that vote run at the start
    #[arg(long, value_name = "N")]
    members: Option<Members>,
    /// How many free slots there are for joiners
    #[arg(long, value_name = "N")]
    pub spares: Option<usize>,
    /// Override one key, such as protocol.bump-guard=commit; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_assignment)]
    changes: Vec<(String, String)>,
}

impl SpecArgs {
    /// The spec in `file`, or with no file the profile, with these flags applied. Also its name.
    pub fn resolve(&self, file: Option<&Path>) -> (String, Result<Spec, InputError>) {
        let profile = self.profile.unwrap_or(Profile::Reference);
        let (name, spec) = match file {
            Some(file) => (file.display().to_string(), self.load(file)),
            None => (profile.to_string(), Ok(profile.spec())),
        };
        (name, spec.and_then(|spec| self.apply(spec)))
    }

    /// As [`Self::resolve`], for a command that has no use for a rollout. It says so if there is one.
    pub fn resolve_design(
        &self,
        file: Option<&Path>,
        format: Format,
    ) -> (String, Result<Spec, InputError>) {
        let (name, spec) = self.resolve(file);
        if spec.as_ref().is_ok_and(Spec::has_rollout) {
            format.note(format_args!(
                "note: this uses the design in {name}, and leaves its rollout out"
            ));
        }
        (name, spec.map(|it| it.without_rollout()))
    }

    fn load(&self, file: &Path) -> Result<Spec, InputError> {
        let name = file.display().to_string();
        if !file.exists() && name.parse::<Profile>().is_ok() {
            let help = format!("for the built-in profile, write --profile {name}");
            return Err(InputError::new(format!("there is no file {name}"), help));
        }
        if let Some(profile) = self.profile {
            print_note(format_args!(
                "note: the keys set in {name} override --profile {profile}"
            ));
        }
        Spec::load(file, self.profile)
    }

    /// The flags that were given, as they could be typed again.
    pub fn as_arguments(&self) -> Vec<String> {
        let given = [
            self.profile.map(|name| format!("--profile={name}")),
            self.members.map(|count| format!("--members={count}")),
            self.spares.map(|count| format!("--spares={count}")),
        ];
        let changes = self
            .changes
            .iter()
            .map(|(key, value)| format!("--set={key}={value}"));
        given.into_iter().flatten().chain(changes).collect()
    }

    pub(super) fn has_size(&self) -> bool {
        self.members.is_some() || self.spares.is_some()
    }

    /// Whether `--members any` was given. If so, the spec's own number stands in for it from here on.
    pub(super) fn take_any_size(&mut self) -> bool {
        let is_any = self.members == Some(Members::Any);
        if is_any {
            self.members = None;
        }
        is_any
    }

    /// The spec to take a trace under: that of `file`, or a profile at the size of the trace's
    /// `own` spec, or else `own`. Each with these flags applied.
    pub fn for_trace(&self, file: Option<&Path>, own: &Spec) -> Result<Spec, InputError> {
        match (file, self.profile) {
            (Some(_), _) => self.resolve(file).1,
            (None, Some(profile)) => self.apply(profile.spec().sized_like(own)),
            (None, None) => self.apply(own.clone()),
        }
    }

    /// Applies `--set`, and then `--members` and `--spares`.
    pub fn apply(&self, spec: Spec) -> Result<Spec, InputError> {
        // Of two values for one key, the last stands, as it does for any flag.
        let changes = Vec::from_iter(BTreeMap::from_iter(self.changes.iter().cloned()));
        let spec = match changes.is_empty() {
            true => spec,
            false => (spec.with_all(&changes)).map_err(|it| {
                InputError::new(format!("with --set, {}", it.message()), it.help())
            })?,
        };
        let members = match self.members {
            None => spec.members,
            Some(Members::Exactly(count)) => count,
            Some(Members::Any) => {
                let message = "only `check` takes --members any";
                return Err(InputError::new(
                    message,
                    "give a number, such as --members 3",
                ));
            }
        };
        let spares = self
            .spares
            .unwrap_or(if members == 0 { 0 } else { spec.spares });
        spec.resized(members, spares)
    }
}

/// Flags that bound the work.
#[derive(Debug, clap::Args)]
pub struct LimitArgs {
    /// The most threads to check and replay on [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Give up on a spec after this long, such as 60s or 5m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Give up on a spec that has more states than this
    #[arg(long, value_name = "N")]
    max_states: Option<NonZeroUsize>,
    /// Give up on a spec before it could need more memory than this, such as 4GB [default: what
    /// is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<u64>,
}

impl LimitArgs {
    /// How long each spec may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Options for one spec, whose time starts now.
    pub fn options(&self) -> CheckOptions {
        let mut budget = Budget::default();
        if let Some(flag) = interrupt::flag() {
            budget = budget.with_cancel_flag(flag);
        }
        if let Some(timeout) = self.timeout {
            budget = budget.with_timeout(timeout);
        }
        if let Some(count) = self.max_states {
            budget = budget.with_max_states(count.get());
        }
        if let Some(bytes) = self.max_memory {
            budget = budget.with_max_memory(bytes);
        }
        let defaults = CheckOptions::default();
        let threads = self.threads.and_then(|it| NonZeroUsize::new(it.into()));
        CheckOptions {
            threads: threads.unwrap_or(defaults.threads),
            budget,
            ..defaults
        }
    }
}

pub(super) fn profile_help() -> String {
    let names: Vec<_> = Profile::ALL.iter().map(|it| it.name()).collect();
    format!("The profile to start from: {}", names.join(", "))
}

pub(super) fn parse_name<T: FromStr<Err = InputError>>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|error: InputError| error.help().to_owned())
}

fn parse_assignment(text: &str) -> Result<(String, String), String> {
    assignment(text).map_err(|it| format!("{}; {}", it.message(), it.help()))
}

/// A bare number is refused, since tools do not agree on its unit.
fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    let size = text.parse::<bytesize::ByteSize>().ok();
    size.filter(|it| it.0 > 0 && text.ends_with(char::is_alphabetic))
        .map(|it| it.0)
        .ok_or("write a size with its unit, such as 500MB or 4GiB")
}

/// A bare number is seconds, as it is for `timeout` and `sleep`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text)
        .or_else(|_| humantime::parse_duration(&format!("{text}s")))
        .map_err(|_| "write a time such as 60s, 5m or 1h".to_owned())
}
