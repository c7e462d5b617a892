//! One start of a real member's process, and waiting on it.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use skewgate_model::cli::is_interrupted;

use super::children::{BETWEEN_POLLS, Child, Signal};
use crate::target::{TargetError, last_lines};

/// Only a cluster that is broken takes this long over anything.
const PATIENCE: Duration = Duration::from_secs(30);

/// Repeats `attempt` until it succeeds. Its last error says why it never did.
pub(super) fn until<T>(
    what: &str,
    mut attempt: impl FnMut() -> Result<T, TargetError>,
) -> Result<T, TargetError> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE && !is_interrupted() => {
                std::thread::sleep(BETWEEN_POLLS)
            }
            Err(error) => return Err(format!("waited {PATIENCE:?} for {what}: {error}").into()),
            Ok(result) => return Ok(result),
        }
    }
}

pub(super) struct Server {
    name: String,
    pub(super) child: Child,
    /// Shared by all of the member's starts.
    log: PathBuf,
    /// Where this one's part of it begins.
    log_start: usize,
}

impl Server {
    /// Its output goes to the end of `NAME.log` in `directory`, after the command itself.
    pub(super) fn spawn(
        name: &str,
        directory: &Path,
        command: &mut Command,
    ) -> Result<Self, TargetError> {
        let log = directory.join(format!("{name}.log"));
        let mut file = File::options().create(true).append(true).open(&log)?;
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let words: Vec<_> = words.map(|it| it.to_string_lossy()).collect();
        writeln!(file, "$ {}", words.join(" "))?;
        let log_start = file.metadata()?.len().try_into()?;
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file);
        let child =
            Child::spawn(command).map_err(|error| format!("cannot start {name}: {error}"))?;
        Ok(Self {
            name: name.to_owned(),
            child,
            log,
            log_start,
        })
    }

    pub(super) fn is_alive(&mut self) -> bool {
        self.child.exit().is_none()
    }

    /// What it has logged since this start.
    pub(super) fn log(&self) -> std::io::Result<String> {
        let log = std::fs::read(&self.log)?;
        Ok(String::from_utf8_lossy(log.get(self.log_start..).unwrap_or_default()).into_owned())
    }

    /// Waits until it serves or exits. If it exits, `refusal_in` must find the reason in its log:
    /// a crash must not pass for a refusal.
    pub(super) fn refusal(
        &mut self,
        mut serves: impl FnMut() -> Result<(), TargetError>,
        refusal_in: impl Fn(&str) -> Option<&str>,
    ) -> Result<Option<String>, TargetError> {
        let exit = until(&format!("{} to serve or exit", self.name), || {
            match self.child.exit() {
                None => serves().map(|()| None),
                exit => Ok(exit),
            }
        })?;
        let Some(exit) = exit else {
            return Ok(None);
        };
        let log = self.log()?;
        let crash = || {
            let (name, end) = (&self.name, last_lines(&log, 8));
            format!("{name} ended ({exit}) without having been refused. Its log ends:\n{end}")
        };
        Ok(Some(refusal_in(&log).ok_or_else(crash)?.to_owned()))
    }

    /// Asks it to end, as an operator would, and kills it if it will not.
    pub(super) fn stop(self) -> Result<(), TargetError> {
        Self::stop_all(vec![self])
    }

    /// As [`Self::stop`], all at once.
    pub(super) fn stop_all(mut servers: Vec<Self>) -> Result<(), TargetError> {
        servers
            .iter_mut()
            .try_for_each(|it| it.child.signal(Signal::End))?;
        for server in &mut servers {
            server.child.exit_within(Duration::from_secs(5));
        }
        Ok(())
    }
}
