//! Process groups and signals.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{self, Pid, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use skewgate_model::cli::interrupt;

use super::Signal;

pub(super) fn signal(child: &mut Child, signal: Signal) -> io::Result<()> {
    let signal = match signal {
        Signal::End => process::Signal::TERM,
        Signal::Pause => process::Signal::STOP,
        Signal::Resume => process::Signal::CONT,
    };
    // The whole group, since the child may be a script around the real program.
    Ok(kill_process_group(Pid::from_child(child), signal)?)
}

pub(super) fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub(super) fn kill_group(leader: u32) {
    if let Some(leader) = leader.try_into().ok().and_then(Pid::from_raw) {
        // It fails only if the group is gone.
        let _ = kill_process_group(leader, process::Signal::KILL);
    }
}

/// Lets the owner empty `directory` and each below it. Links are not followed.
pub(super) fn make_writable(directory: &Path) {
    let _ = std::fs::set_permissions(directory, PermissionsExt::from_mode(0o700));
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|it| it.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// From now on, a signal that ends the work or the whole process first runs `tidy`. If it is the
/// process, the result is never dropped.
pub(super) fn on_signal<T>(tidy: impl Fn() -> T + Send + 'static) -> io::Result<()> {
    let hang_up = (!is_under_nohup()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up))?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let is_fatal = !(matches!(signal, SIGINT | SIGTERM) && interrupt());
            let _kept = tidy();
            if is_fatal {
                let _ = signal_hook::low_level::emulate_default_handler(signal);
                std::process::exit(128 + signal);
            }
        }
    });
    Ok(())
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|it| it.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|it| u64::from_str_radix(it.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}
