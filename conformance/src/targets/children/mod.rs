//! Child processes and a scratch directory, none of which outlives the run, even on Ctrl-C.

#[cfg(not(unix))]
mod elsewhere;
#[cfg(unix)]
mod strays;
#[cfg(unix)]
mod unix;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skewgate_model::InputError;
use skewgate_model::cli::{is_interrupted, print_note};

#[cfg(not(unix))]
use self::elsewhere::{self as system, strays};
#[cfg(unix)]
use self::unix as system;

/// Set for every child, so that one that leaves its process group can be found even if it
/// cannot be adopted.
const MARK: &str = "SKEWGATE_RUN";
pub(super) const BETWEEN_POLLS: Duration = Duration::from_millis(5);
/// How long a process that has been killed is waited for.
const TO_DIE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(super) enum Signal {
    End,
    Pause,
    Resume,
}

struct Leftovers {
    /// Each child leads a group of its own, so that its children end with it.
    groups: BTreeSet<u32>,
    directory: Option<PathBuf>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers {
    groups: BTreeSet::new(),
    directory: None,
});

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Leftovers {
    fn clear(&mut self) {
        for group in std::mem::take(&mut self.groups) {
            system::kill_group(group);
        }
        let Some(directory) = self.directory.take() else {
            return;
        };
        // A process takes a moment to die, and may write a file as it does.
        let began = Instant::now();
        while began.elapsed() < TO_DIE {
            if !strays::kill(&directory) {
                let _ = std::fs::remove_dir_all(&directory);
                if !directory.exists() {
                    return;
                }
                system::make_writable(&directory);
            }
            std::thread::sleep(BETWEEN_POLLS);
        }
        print_note(format_args!(
            "warning: cannot remove {}",
            directory.display()
        ));
    }
}

/// The directory that everything temporary goes in. There is one at a time.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub(crate) fn new() -> Result<Self, InputError> {
        let mut all = leftovers();
        // If the signal is fatal the lock is kept, so that no thread starts a child or reports one's death.
        let made = system::on_signal(|| {
            let mut all = leftovers();
            all.clear();
            all
        })
        .and_then(|()| tempfile::Builder::new().prefix("skewgate-run-").tempdir())
        .and_then(|made| std::path::absolute(made.keep()));
        let path = made.map_err(|error| {
            InputError::new(
                format!("cannot make a temporary directory: {error}"),
                "set TMPDIR to a directory that you can write to",
            )
        })?;
        all.directory = Some(path.clone());
        strays::adopt();
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        leftovers().clear();
    }
}

/// A process that is killed when this is dropped, with all that it has started.
pub(super) struct Child {
    pub(super) process: std::process::Child,
    exit: Option<ExitStatus>,
}

impl Child {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut all = leftovers();
        if is_interrupted() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if let Some(directory) = &all.directory {
            command.env(MARK, directory).env("TMPDIR", directory);
        }
        let process = system::in_own_group(command).spawn()?;
        all.groups.insert(process.id());
        Ok(Self {
            process,
            exit: None,
        })
    }

    /// How it ended, if it has.
    pub(super) fn exit(&mut self) -> Option<ExitStatus> {
        if self.exit.is_none() {
            let mut all = leftovers();
            // It cannot be waited for once the tidying after a signal has reaped it.
            self.exit = (self.process.try_wait()).unwrap_or(Some(ExitStatus::default()));
            // At once, since the group's number is free for others when the last of it has gone.
            if self.exit.is_some() && all.groups.remove(&self.process.id()) {
                system::kill_group(self.process.id());
            }
        }
        self.exit
    }

    pub(super) fn exit_within(&mut self, patience: Duration) -> Option<ExitStatus> {
        let began = Instant::now();
        while self.exit().is_none() && began.elapsed() < patience {
            std::thread::sleep(BETWEEN_POLLS);
        }
        self.exit
    }

    pub(super) fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match self.exit() {
            None => system::signal(&mut self.process, signal),
            Some(_) => Ok(()),
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if leftovers().groups.contains(&self.process.id()) {
            system::kill_group(self.process.id());
        }
        if self.exit().is_none() {
            // It may be another user's, and not end at all.
            let _ = self.process.kill();
        }
        self.exit_within(TO_DIE);
    }
}
