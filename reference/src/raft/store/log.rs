//! The log and the vote. Every change is on disk before it returns.

use std::ops::Bound;

use redb::{Durability, ReadableTable};

use super::{FACTS, LOG, Store, fact, get_fact, set_fact};
use crate::raft::entry::{Ballot, Entry, Position};
use crate::raft::error::Error;
use crate::raft::format;

/// Added to each entry's length when sizing the log, so that tiny entries are bounded too.
const ENTRY_OVERHEAD: u64 = 512;

fn decode_entry(index: u64, bytes: &[u8]) -> Result<Entry, Error> {
    format::decode(&format!("log entry {index}"), bytes)
}

impl Store {
    pub(in crate::raft) async fn vote(&self) -> Result<Option<Ballot>, Error> {
        self.read(|view| get_fact(&view.open_table(FACTS)?, fact::VOTE))
            .await
    }

    pub(in crate::raft) async fn set_vote(&self, ballot: Ballot) -> Result<(), Error> {
        let save = move |change: &_| set_fact(change, fact::VOTE, &ballot);
        self.write(Durability::Immediate, save).await
    }

    /// The last entry that was purged, and the last that there has been.
    pub(in crate::raft) async fn log_ends(
        &self,
    ) -> Result<(Option<Position>, Option<Position>), Error> {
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
        range: (Bound<u64>, Bound<u64>),
        bytes: usize,
    ) -> Result<Vec<Entry>, Error> {
        self.read(move |view| {
            let (mut entries, mut total) = (Vec::new(), 0);
            for row in view.open_table(LOG)?.range(range)? {
                let (index, entry) = row?;
                entries.push(decode_entry(index.value(), entry.value())?);
                total += entry.value().len();
                if total >= bytes {
                    break;
                }
            }
            Ok(entries)
        })
        .await
    }

    pub(in crate::raft) async fn add_entries(&self, entries: Vec<Entry>) -> Result<(), Error> {
        self.raise_high_water(entries.last().map_or(0, |entry| entry.position.index));
        self.write(Durability::Immediate, move |change| {
            let mut log = change.open_table(LOG)?;
            for entry in entries {
                log.insert(entry.position.index, &*format::encode(&entry))?;
            }
            Ok(())
        })
        .await
    }

    /// Drops the entries from `index` on.
    pub(in crate::raft) async fn drop_from(&self, index: u64) -> Result<(), Error> {
        let high_water = self.high_water();
        self.write(Durability::Immediate, move |change| {
            change.open_table(LOG)?.retain_in(index.., |_, _| false)?;
            set_fact(change, fact::HIGH_WATER, &high_water)
        })
        .await
    }

    /// Drops the entries up to and including `last`.
    pub(in crate::raft) async fn drop_through(&self, last: Position) -> Result<(), Error> {
        self.write(Durability::Immediate, move |change| {
            change
                .open_table(LOG)?
                .retain_in(..=last.index, |_, _| false)?;
            set_fact(change, fact::PURGED, &last)
        })
        .await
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
                total += entry.value().len() as u64 + ENTRY_OVERHEAD;
                if total >= 2 * kept && cut.is_some() {
                    return Ok(cut);
                }
            }
            Ok(None)
        })
        .await
    }
}
