//! The targets that the command line can name.

mod adapter;
mod children;
mod cluster;
mod etcd;
mod http;
mod port;
mod server;

use std::path::PathBuf;
use std::time::Duration;

pub use port::Port;
use skewgate_model::cli::parse_duration;
use skewgate_model::{InputError, Profile, Protocol, Spec};

use self::adapter::{Adapter, Patience};
use self::children::Scratch;
use self::cluster::Cluster;
use self::etcd::{Etcd, Executables, Given};
use crate::reference::Reference;
use crate::suite;
use crate::target::{Declaration, Target};

/// Flags that say what to test.
#[derive(Debug, Default, clap::Args)]
pub(super) struct TargetArgs {
    /// The implementation to test [default: reference]
    #[arg(long, value_enum)]
    target: Option<BuiltIn>,
    /// Test your own system, through this shell command. See docs/adapters.md
    #[arg(long, value_name = "COMMAND", conflicts_with = "target")]
    adapter: Option<String>,
    /// How long the adapter may take over one answer [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "adapter")]
    adapter_timeout: Option<Duration>,
    /// An etcd executable, for --target etcd. Give one for each release
    #[arg(long, value_name = "VERSION=PATH", value_parser = Given::parse)]
    binary: Vec<Given>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum BuiltIn {
    /// The reference library's start-up and governor tasks, step by step
    Reference,
    /// Real `skewgate node` processes
    Cluster,
    /// Real etcd processes
    Etcd,
}

const ADAPTER_TIMEOUT: Duration = Duration::from_secs(30);

enum Choice {
    Reference,
    Cluster(PathBuf),
    Etcd(Executables),
    Adapter(String, Patience),
}

/// The target that was asked for. No process or directory of its outlives this.
pub(super) struct Chosen {
    choice: Choice,
    pub(super) declaration: Declaration,
    /// The arguments that chose it, as they could be typed again.
    pub(super) arguments: Vec<String>,
    scratch: Option<Scratch>,
}

impl TargetArgs {
    /// No wait for an adapter is longer than `timeout`, the limit on a whole spec.
    pub(super) fn choose(&self, timeout: Option<Duration>) -> Result<Chosen, InputError> {
        if !self.binary.is_empty() && self.target != Some(BuiltIn::Etcd) {
            return Err(InputError::new(
                "--binary names an etcd executable, and this target runs none",
                "add --target etcd, or leave --binary out",
            ));
        }
        let is_reference = self.target.is_none_or(|it| it == BuiltIn::Reference);
        let has_processes = self.adapter.is_some() || !is_reference;
        let scratch = has_processes.then(Scratch::new).transpose()?;
        let choice = match (&self.adapter, self.target) {
            (Some(command), _) => {
                let own = self.adapter_timeout.unwrap_or(ADAPTER_TIMEOUT);
                let patience = match timeout {
                    Some(limit) if limit < own => Patience::RunsLimit(limit),
                    _ => Patience::Own(own),
                };
                Choice::Adapter(command.clone(), patience)
            }
            (_, Some(BuiltIn::Cluster)) => Choice::Cluster(own_executable()?),
            (_, Some(BuiltIn::Etcd)) => Choice::Etcd(Executables::inspect(&self.binary)?),
            _ => Choice::Reference,
        };
        let declaration = suite::declare(&mut *choice.new_target(scratch.as_ref()))?;
        Ok(Chosen {
            choice,
            declaration,
            arguments: self.as_arguments(),
            scratch,
        })
    }

    fn as_arguments(&self) -> Vec<String> {
        let target = self.target.and_then(|it| match it {
            BuiltIn::Reference => None,
            BuiltIn::Cluster => Some("cluster".to_owned()),
            BuiltIn::Etcd => Some("etcd".to_owned()),
        });
        let timeout = self
            .adapter_timeout
            .map(|it| format!("{}ms", it.as_millis()));
        let given = [
            ("--target", target),
            ("--adapter", self.adapter.clone()),
            ("--adapter-timeout", timeout),
        ];
        let binaries = self
            .binary
            .iter()
            .map(|it| ("--binary", Some(it.to_string())));
        let given = given.into_iter().chain(binaries);
        given
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}

fn own_executable() -> Result<PathBuf, InputError> {
    std::env::current_exe().map_err(|error| {
        InputError::new(
            format!("cannot find this executable, to run it as a node: {error}"),
            "run skewgate by its full path",
        )
    })
}

impl Choice {
    fn new_target<'a>(&'a self, scratch: Option<&'a Scratch>) -> Box<dyn Target + 'a> {
        match (self, scratch) {
            (Self::Cluster(executable), _) => Box::new(Cluster::new(executable)),
            (Self::Etcd(executables), _) => Box::new(Etcd::new(executables)),
            (Self::Adapter(command, patience), Some(scratch)) => {
                Box::new(Adapter::new(command, *patience, scratch.path()))
            }
            _ => Box::new(Reference::new(None)),
        }
    }
}

impl Chosen {
    pub(super) fn new_target(&self) -> Box<dyn Target + '_> {
        self.choice.new_target(self.scratch.as_ref())
    }

    pub(super) fn work_dir(&self) -> PathBuf {
        let scratch = self.scratch.as_ref();
        scratch.map_or_else(std::env::temp_dir, |it| it.path().to_owned())
    }

    pub(super) fn is_reference(&self) -> bool {
        matches!(self.choice, Choice::Reference)
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.choice, Choice::Cluster(_))
    }

    /// The profile that describes it, if that is not the reference design.
    pub(super) fn profile(&self) -> Option<Profile> {
        match &self.choice {
            Choice::Etcd(executables) => Some(executables.profile()),
            _ => None,
        }
    }

    /// `spec` over the releases that the target has.
    pub(super) fn fit(&self, spec: Spec) -> Result<Spec, InputError> {
        match &self.choice {
            Choice::Etcd(executables) => executables.fit(spec),
            _ => Ok(spec),
        }
    }

    /// Fails if the target lacks a release that `run` starts.
    pub(super) fn require_releases(
        &self,
        protocol: &Protocol,
        run: &skewgate_model::Run,
    ) -> Result<(), InputError> {
        let Choice::Etcd(executables) = &self.choice else {
            return Ok(());
        };
        let started = run.events().iter().filter_map(|it| it.step.binary());
        let mut releases = started
            .map(|it| it.release)
            .chain([protocol.initial_state().cluster_version()]);
        releases.try_for_each(|it| executables.of(protocol.version(it)).map(drop))
    }
}
