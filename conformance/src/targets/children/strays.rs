//! Finds descendants that have left their process group. It needs Linux, and elsewhere finds none.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

use super::{MARK, leftovers};

/// Whether every child of this process is one that it started, or descends from one.
static HAS_ADOPTED: AtomicBool = AtomicBool::new(false);

/// From now on a descendant whose parent ends becomes a child of this process, and so can be found.
pub(super) fn adopt() {
    // A shell may have left it children, such as a `tee`, whose own would not be ours to end.
    if processes().any(is_child) || !become_reaper() {
        return;
    }
    HAS_ADOPTED.store(true, Ordering::Relaxed);
    // An adapter may be waiting for a daemon that it has killed to disappear.
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(Duration::from_millis(100));
            let children: Vec<_> = processes().filter(|&it| is_child(it)).collect();
            let all = leftovers();
            let is_adopted = |it: &Pid| !all.groups.contains(&it.as_raw_pid().cast_unsigned());
            children.into_iter().filter(is_adopted).for_each(reap);
        }
    });
}

/// Kills each adopted process, and each that has this run's mark. Says whether there was one.
pub(super) fn kill(directory: &Path) -> bool {
    let mark = [MARK.as_bytes(), b"=", directory.as_os_str().as_bytes()].concat();
    let is_ours = |&id: &Pid| {
        let environment = read(id, "environ");
        environment.split(|&byte| byte == 0).any(|it| it == mark)
            || (HAS_ADOPTED.load(Ordering::Relaxed) && is_child(id))
    };
    let killed = |&id: &Pid| kill_process(id, Signal::KILL).is_ok();
    processes().filter(is_ours).filter(killed).map(reap).count() > 0
}

#[cfg(target_os = "linux")]
fn become_reaper() -> bool {
    rustix::process::set_child_subreaper(Some(getpid())).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn become_reaper() -> bool {
    false
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?))
}

fn read(id: Pid, file: &str) -> Vec<u8> {
    std::fs::read(format!("/proc/{}/{file}", id.as_raw_pid())).unwrap_or_default()
}

fn is_child(id: Pid) -> bool {
    // "1234 (any name) S 1200 ..."
    let stat = read(id, "stat");
    let stat = String::from_utf8_lossy(&stat);
    let parent = stat
        .rsplit(')')
        .next()
        .and_then(|it| it.split_whitespace().nth(1));
    parent.and_then(|it| it.parse().ok()) == Some(getpid().as_raw_pid())
}

fn reap(id: Pid) {
    // It may be alive still, or not a child.
    let _ = waitpid(Some(id), WaitOptions::NOHANG);
}
