//! An executable that the user has named, and what it says of itself.

use std::fmt;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use skewgate_model::{InputError, Version};

use super::children::Child;
use crate::target::printable;

/// One `--binary VERSION=PATH`.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    spelling: String,
    version: Version,
    pub(super) path: PathBuf,
}

impl Given {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
        let (spelling, path) = parts.ok_or("write VERSION=PATH, such as 3.4.16=/usr/bin/etcd")?;
        Ok(Self {
            spelling: spelling.to_owned(),
            version: spelling
                .parse()
                .map_err(|it: InputError| it.help().to_owned())?,
            // A shell leaves a tilde alone in the middle of a word.
            path: match (path.strip_prefix("~/"), std::env::home_dir()) {
                (Some(rest), Some(home)) => home.join(rest),
                _ => path.into(),
            },
        })
    }

    /// The version that it prints after `prefix` when `command` asks, if it is `system`'s `server`.
    pub(super) fn version_of(
        &self,
        command: Command,
        [system, server, prefix]: [&str; 3],
    ) -> Result<Version, InputError> {
        let (path, about) = (
            self.path.display(),
            self.output_of(command, "--version", system)?,
        );
        let version = about.lines().find_map(|it| it.strip_prefix(prefix));
        let version: Version = version.and_then(|it| it.parse().ok()).ok_or_else(|| {
            let said = printable(about.lines().next().unwrap_or_default());
            InputError::new(
                format!("{path} is not {system}: asked for its --version, it said `{said}`"),
                format!("name the server, which is called {server}, and not a client"),
            )
        })?;
        if !self.names(&version) {
            return Err(InputError::new(
                format!("{path} is {system} {version}, not {}", self.spelling),
                format!("write --binary {version}={path}"),
            ));
        }
        Ok(version)
    }

    pub(super) fn output_of(
        &self,
        mut command: Command,
        argument: &str,
        system: &str,
    ) -> Result<String, InputError> {
        let mut run = || {
            let mut file = tempfile::tempfile()?;
            command.arg(argument).stdin(Stdio::null());
            command.stdout(file.try_clone()?).stderr(file.try_clone()?);
            Child::spawn(&mut command)?.exit_within(Duration::from_secs(10));
            let mut bytes = Vec::new();
            file.rewind()?;
            file.take(1 << 20).read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        run().map_err(|error: std::io::Error| {
            let page = system.to_lowercase();
            InputError::new(
                format!("cannot run {}: {error}", self.path.display()),
                format!("give the path of an executable of {system}; docs/{page}.md says where to get them"),
            )
        })
    }

    /// A series alone stands for any of its patches.
    fn names(&self, version: &Version) -> bool {
        let is_series = self.spelling.matches('.').count() == 1;
        self.version == *version || (is_series && series(&self.version) == series(version))
    }
}

impl fmt::Display for Given {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.spelling, self.path.display())
    }
}

pub(super) fn series(version: &Version) -> [u64; 2] {
    let [major, minor, _] = version.number();
    [major, minor]
}
