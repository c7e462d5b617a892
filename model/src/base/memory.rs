//! Stops a search before the system has to kill it.
//!
//! A search keeps its states in tables that grow by doubling. So it may go on only while there is
//! room for as much again as it has taken.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// A look costs a few reads of `/proc`, and in this time a thread takes a few megabytes.
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
/// Stands for the time of the next look, once there is to be none.
const TRIPPED: u64 = u64::MAX;

#[derive(Debug)]
pub(crate) struct MemoryGuard {
    /// What the process may use, in place of what the system has free.
    ceiling: Option<u64>,
    began: Instant,
    /// In milliseconds since `began`.
    next_look: AtomicU64,
    /// The least that the process was seen to hold. The rest is taken to be the search's.
    least_resident: Mutex<u64>,
}

/// In bytes.
struct Reading {
    resident: u64,
    room: u64,
}

impl Default for MemoryGuard {
    fn default() -> Self {
        Self::new(None)
    }
}

impl MemoryGuard {
    pub(crate) fn new(ceiling: Option<u64>) -> Self {
        Self {
            ceiling,
            began: Instant::now(),
            next_look: AtomicU64::new(BETWEEN_LOOKS.as_millis() as u64),
            least_resident: Mutex::new(u64::MAX),
        }
    }

    pub(crate) fn ceiling(&self) -> Option<u64> {
        self.ceiling
    }

    /// Once it has, it stays so: stopping frees memory, which must not start the search again.
    #[inline]
    pub(crate) fn has_tripped(&self, now: Instant) -> bool {
        let since = now.saturating_duration_since(self.began);
        match self.next_look.load(Ordering::Relaxed) {
            TRIPPED => true,
            due if since < Duration::from_millis(due) => false,
            _ => self.look(since, || read(self.ceiling)),
        }
    }

    /// Other threads wait here, so that they take no more memory while one is slow to look.
    #[cold]
    fn look(&self, since: Duration, read: impl FnOnce() -> Option<Reading>) -> bool {
        let lock = self.least_resident.lock();
        let mut least = lock.unwrap_or_else(PoisonError::into_inner);
        let mut due = self.next_look.load(Ordering::Relaxed);
        if since >= Duration::from_millis(due) {
            let is_short = read().is_some_and(|Reading { resident, room }| {
                *least = resident.min(*least);
                room <= resident - *least
            });
            let later = (self.began.elapsed() + BETWEEN_LOOKS).as_millis() as u64;
            due = if is_short { TRIPPED } else { later };
            self.next_look.store(due, Ordering::Relaxed);
        }
        due == TRIPPED
    }
}

/// `None` on a system that does not tell.
fn read(ceiling: Option<u64>) -> Option<Reading> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let process = system.process(pid)?;
    let resident = process.memory();
    let rooms = match ceiling {
        Some(ceiling) => [Some(ceiling.saturating_sub(resident)), None],
        None => [
            (system.total_memory() > 0).then(|| system.available_memory()),
            // Its `free_memory` leaves out the page cache, which a build may have filled.
            (process.cgroup_limits()).map(|it| it.total_memory.saturating_sub(it.rss)),
        ],
    };
    let addresses = address_limit().map(|it| it.saturating_sub(process.virtual_memory()));
    let room = rooms.into_iter().chain([addresses]).flatten().min()?;
    Some(Reading { resident, room })
}

/// Threads may take a quarter of what `ulimit -v` allows. A thread that cannot start is a panic.
pub(crate) fn room_for_threads() -> NonZeroUsize {
    // A stack, and the arena that glibc reserves for a thread.
    const ADDRESSES_OF_A_THREAD: u64 = (2 + 64) << 20;
    address_limit().map_or(NonZeroUsize::MAX, |limit| {
        let count = limit / 4 / ADDRESSES_OF_A_THREAD;
        NonZeroUsize::new(count as usize).unwrap_or(NonZeroUsize::MIN)
    })
}

/// As `ulimit -v` sets it.
#[cfg(target_os = "linux")]
fn address_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

#[cfg(not(target_os = "linux"))]
fn address_limit() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each reading, of what is resident and what room is left, finds it tripped.
    fn trips<const N: usize>(readings: [(u64, u64); N]) -> [bool; N] {
        let (guard, later) = (MemoryGuard::default(), Duration::from_secs(3600));
        readings.map(|(resident, room)| guard.look(later, || Some(Reading { resident, room })))
    }

    #[test]
    fn it_trips_for_good_once_the_search_has_no_room_to_double() {
        let readings = [(10, 100), (59, 51), (60, 50), (10, 100)];
        assert_eq!(trips(readings), [false, false, true, true]);
    }

    #[test]
    fn what_the_process_held_before_is_not_the_searchs() {
        assert_eq!(trips([(900, 100), (940, 60)]), [false, false]);
    }

    #[test]
    fn this_system_tells_what_is_held_and_what_is_free() {
        let Reading { resident, room } = read(None).unwrap();
        assert!(resident > 0 && room > 0);
        assert_eq!(read(Some(1)).unwrap().room, 0);
    }
}
