//! The flags that choose a target.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use skewgate_model::InputError;
use skewgate_model::cli::parse_duration;

use crate::suite;
use crate::target::Declaration;
use crate::targets::adapter::Patience;
use crate::targets::children::Scratch;
use crate::targets::given::Given;
use crate::targets::list::{Adapted, BuiltIn, System};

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
    /// An executable, for --target etcd or mongodb. Give one for each release
    #[arg(long, value_name = "VERSION=PATH", value_parser = Given::parse)]
    binary: Vec<Given>,
}

const ADAPTER_TIMEOUT: Duration = Duration::from_secs(30);

/// The target that was asked for. No process or directory of its outlives this.
pub(super) struct Chosen {
    pub(super) system: Box<dyn System>,
    pub(super) work_dir: PathBuf,
    pub(super) declaration: Declaration,
    /// The arguments that chose it, as they could be typed again.
    pub(super) arguments: Vec<String>,
    _scratch: Option<Scratch>,
}

impl TargetArgs {
    /// No wait for an adapter is longer than `timeout`, the limit on a whole spec.
    pub(super) fn choose(&self, timeout: Option<Duration>) -> Result<Chosen, InputError> {
        if !self.binary.is_empty() && !matches!(self.target, Some(BuiltIn::Etcd | BuiltIn::Mongodb))
        {
            return Err(InputError::new(
                "--binary names an executable of etcd or MongoDB, and this target runs none",
                "add --target etcd or --target mongodb, or leave --binary out",
            ));
        }
        let built_in = self.target.unwrap_or_default();
        let has_processes = self.adapter.is_some() || built_in != BuiltIn::Reference;
        let scratch = has_processes.then(Scratch::new).transpose()?;
        let work_dir =
            (scratch.as_ref()).map_or_else(std::env::temp_dir, |it| it.path().to_owned());
        let system = match &self.adapter {
            Some(command) => {
                let own = self.adapter_timeout.unwrap_or(ADAPTER_TIMEOUT);
                let patience = match timeout {
                    Some(limit) if limit < own => Patience::RunsLimit(limit),
                    _ => Patience::Own(own),
                };
                Box::new(Adapted(command.clone(), patience))
            }
            None => built_in.open(&self.binary)?,
        };
        let declaration = suite::declare(&mut *system.new_target(&work_dir))?;
        Ok(Chosen {
            system,
            work_dir,
            declaration,
            arguments: self.as_arguments(),
            _scratch: scratch,
        })
    }

    fn as_arguments(&self) -> Vec<String> {
        let target = self.target.filter(|it| *it != BuiltIn::default());
        let target = target.and_then(|it| Some(it.to_possible_value()?.get_name().to_owned()));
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
