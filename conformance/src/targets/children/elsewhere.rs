//! A system with no process groups or signals, where only a child itself can be ended.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

use super::Signal;

pub(super) fn signal(child: &mut Child, signal: Signal) -> io::Result<()> {
    match signal {
        Signal::End => child.kill(),
        Signal::Pause | Signal::Resume => Err(io::Error::other("only Unix can pause a process")),
    }
}

pub(super) fn in_own_group(command: &mut Command) -> &mut Command {
    command
}

pub(super) fn kill_group(_: u32) {}

pub(super) fn make_writable(_: &Path) {}

pub(super) fn on_signal<T>(_: impl Fn() -> T) -> io::Result<()> {
    Ok(())
}

pub(super) mod strays {
    pub(in super::super) fn adopt() {}

    pub(in super::super) fn kill(_: &std::path::Path) -> bool {
        false
    }
}
