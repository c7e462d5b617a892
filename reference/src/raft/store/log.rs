//! The log and the vote. Entries can be read, and so sent, while they are still being synced.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use redb::ReadableTable;
use tokio::time::Instant;

use super::writer::Needs;
use super::{FACTS, LOG, Store, fact, get_fact, set_fact};
use crate::raft::base::error::Error;
use crate::raft::base::format;
use crate::raft::replica::entry::{Ballot, Entry, Position};

/// Added to each entry's length when sizing the log, so that tiny entries are bounded too.
const ENTRY_OVERHEAD: usize = 512;
/// How much of the synced log stays in memory, for followers and the state machine.
const CACHED_BYTES: usize = 1 << 20;

/// After a candidate has synced its vote, so do the voters, then the winner, then its followers.
/// One more is to spare.
const SYNCS_AFTER_A_VOTE: u32 = 4;
/// A sync that took longer was a stall, which says nothing of the next.
const SLOWEST_SYNC: Duration = Duration::from_millis(2500);
/// A leader takes no more writes while this much waits for its disk.
const UNSYNCED_BYTES: usize = 64 << 20;

/// The end of the log: all that is not synced yet, and a little before.
#[derive(Default)]
pub(super) struct Tail {
    entries: VecDeque<Entry>,
    bytes: usize,
    /// The entries before this are purged, whether or not the file knows yet.
    first_kept: u64,
}

fn weight(entry: &Entry) -> usize {
    entry.proposal().map_or(0, |it| it.len()) + ENTRY_OVERHEAD
}

impl Tail {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    fn forget_while(&mut self, may_forget: impl Fn(&Self, u64) -> bool) {
        while let Some(first) = self.entries.front()
            && may_forget(self, first.position.index)
        {
            self.bytes -= weight(first);
            self.entries.pop_front();
        }
    }
}

pub(super) fn decode_entry(index: u64, bytes: &[u8]) -> Result<Entry, Error> {
    format::decode(&format!("log entry {index}"), bytes)
}

impl Store {
    pub(in crate::raft) async fn vote(&self) -> Result<Option<Ballot>, Error> {
        self.read(|view| get_fact(&view.open_table(FACTS)?, fact::VOTE))
            .await
    }

    pub(in crate::raft) async fn set_vote(&self, ballot: Ballot) -> Result<(), Error> {
        let save = move |change: &_| set_fact(change, fact::VOTE, &ballot);
        let began = Instant::now();
        self.write(Needs::StateAndSync, save).await?;
        self.backlog().election_ends =
            Some(Instant::now() + SYNCS_AFTER_A_VOTE * began.elapsed().min(SLOWEST_SYNC));
        Ok(())
    }

    /// Whether the election that this member last voted in may still be waiting for disks like its
    /// own. On a slow one that outlasts the election timeout, and a new election would undo it.
    pub(in crate::raft) fn is_mid_election(&self) -> bool {
        self.backlog()
            .election_ends
            .is_some_and(|it| Instant::now() < it)
    }

    /// The last entry that was purged, and the last that there has been.
    pub(in crate::raft) async fn log_ends(
        &self,
    ) -> Result<(Option<Position>, Option<Position>), Error> {
        self.write(Needs::State, |_| Ok(())).await?;
        self.read(|view| {
            let purged = get_fact(&view.open_table(FACTS)?, fact::PURGED)?;
            let last = match view.open_table(LOG)?.last()? {
                Some((index, bytes)) => Some(decode_entry(index.value(), bytes.value())?.position),
                None => purged,
            };
            Ok((purged, last))
        })
        .await
    }

    /// The entries in `range`, ending early with the one that takes them past `bytes`.
    pub(in crate::raft) async fn entries(
        &self,
        range: Range<u64>,
        bytes: usize,
    ) -> Result<Vec<Entry>, Error> {
        let (stored, cached) = {
            let tail = &self.backlog().tail;
            let first = tail
                .entries
                .front()
                .map_or(u64::MAX, |it| it.position.index);
            let place = |index: u64| index.saturating_sub(first).min(tail.entries.len() as u64);
            let places = place(range.start) as usize..place(range.end.max(range.start)) as usize;
            let cached: Vec<_> = tail.entries.range(places).cloned().collect();
            (
                range.start.max(tail.first_kept)..range.end.min(first),
                cached,
            )
        };
        let (mut entries, mut total) = (Vec::new(), 0);
        if !stored.is_empty() {
            let read = move |view: &redb::ReadTransaction| {
                for row in view.open_table(LOG)?.range(stored)? {
                    let (index, entry) = row?;
                    let entry = decode_entry(index.value(), entry.value())?;
                    total += weight(&entry);
                    entries.push(entry);
                    if total >= bytes {
                        break;
                    }
                }
                Ok((entries, total))
            };
            (entries, total) = self.read(read).await?;
        }
        for entry in cached {
            if total >= bytes {
                break;
            }
            total += weight(&entry);
            entries.push(entry);
        }
        Ok(entries)
    }

    pub(in crate::raft) fn is_full(&self) -> bool {
        self.backlog().tail.bytes > UNSYNCED_BYTES
    }

    /// Returns at once. `synced` is called when the entries are on disk.
    pub(in crate::raft) fn add_entries(
        &self,
        entries: Vec<Entry>,
        synced: impl FnOnce() + Send + 'static,
    ) {
        let last = entries.last().map_or(0, |entry| entry.position.index);
        self.raise_high_water(last);
        {
            let tail = &mut self.backlog().tail;
            tail.bytes += entries.iter().map(weight).sum::<usize>();
            tail.entries.extend(entries.iter().cloned());
        }
        let store = self.clone();
        self.enqueue(Needs::Sync, move |change| {
            let mut log = change.open_table(LOG)?;
            for entry in entries {
                log.insert(entry.position.index, &*format::encode(&entry))?;
            }
            Ok(Box::new(move || {
                let is_spare = |tail: &Tail, index| index <= last && tail.bytes > CACHED_BYTES;
                store.backlog().tail.forget_while(is_spare);
                store.raise_synced(last);
                synced();
            }))
        });
    }

    /// Drops the entries from `index` on.
    pub(in crate::raft) async fn drop_from(&self, index: u64) -> Result<(), Error> {
        let high_water = self.high_water();
        self.write(Needs::StateAndSync, move |change| {
            change.open_table(LOG)?.retain_in(index.., |_, _| false)?;
            set_fact(change, fact::HIGH_WATER, &high_water)
        })
        .await?;
        self.backlog().tail.forget_while(|_, _| true);
        Ok(())
    }

    /// Drops the entries up to and including `last`. It returns at once, so that no heartbeat waits.
    pub(in crate::raft) fn drop_through(&self, last: Position) {
        {
            let tail = &mut self.backlog().tail;
            tail.first_kept = last.index + 1;
            tail.forget_while(|_, index| index <= last.index);
        }
        self.enqueue(Needs::StateAndSync, move |change| {
            let mut log = change.open_table(LOG)?;
            log.retain_in(..=last.index, |_, _| false)?;
            set_fact(change, fact::PURGED, &last)?;
            Ok(Box::new(|| ()))
        });
    }

    /// If the log is over twice `kept` bytes, the last index to purge to leave about `kept`.
    pub(in crate::raft) async fn log_excess(&self, kept: u64) -> Result<Option<u64>, Error> {
        self.read(move |view| {
            let (mut total, mut cut) = (0, None);
            for row in view.open_table(LOG)?.iter()?.rev() {
                let (index, entry) = row?;
                if total >= kept {
                    cut.get_or_insert(index.value());
                }
                total += (entry.value().len() + ENTRY_OVERHEAD) as u64;
                if total >= 2 * kept && cut.is_some() {
                    return Ok(cut);
                }
            }
            Ok(None)
        })
        .await
    }
}
