//! An exact set of packed states, which threads share.
//!
//! Eleven transitions in twelve lead to a state that was seen before, so it is built for that:
//! finding one writes nothing to the table, and a whole batch is fetched from memory at once.

use std::slice::ChunksExact;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use crossbeam_utils::CachePadded;
use crossbeam_utils::sync::ShardedLock;

use crate::protocol::Packing;

/// What an entry's first word can be, besides a key's first word with [`FILLED`] set.
const EMPTY: u64 = 0;
const BEING_FILLED: u64 = 1;
const FILLED: u64 = Packing::CEILING;

/// Counting each key at once would have the cores fight over the count.
const COUNTED_TOGETHER: usize = 64;

/// A set of keys that are all the same number of words, each below [`Packing::CEILING`].
pub(super) struct Seen {
    /// Locked for writing only to grow.
    table: ShardedLock<Table>,
    len: CachePadded<AtomicUsize>,
}

impl Seen {
    /// Each of `threads` may insert up to `batch` keys at a time.
    pub(super) fn new(words: usize, threads: usize, batch: usize) -> Self {
        // A table grows once it is five eighths full, so the rest must hold the uncounted.
        let entries = (8 * threads * (batch + COUNTED_TOGETHER)).next_power_of_two();
        Self {
            table: ShardedLock::new(Table::new(words, entries)),
            len: CachePadded::default(),
        }
    }

    pub(super) fn clear(&mut self) {
        let table = self.table.get_mut().unwrap_or_else(PoisonError::into_inner);
        table.cells.fill_with(|| AtomicU64::new(EMPTY));
        *self.len.get_mut() = 0;
    }

    pub(super) fn len(&self) -> usize {
        self.len.load(Ordering::Relaxed)
    }

    /// Inserts `keys`, which lie end to end, and tells `on_new` the place of each that was new.
    /// Those are added to this thread's `uncounted`, and now and then from there to [`Self::len`].
    #[inline]
    pub(super) fn insert_all(
        &self,
        keys: &[u64],
        uncounted: &mut usize,
        on_new: impl FnMut(usize),
    ) {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        // With the usual width a constant, the loops over words fall away.
        *uncounted += match table.words {
            1 => table.insert_all(keys.chunks_exact(1), on_new),
            words => table.insert_all(keys.chunks_exact(words), on_new),
        };
        drop(table);
        if *uncounted >= COUNTED_TOGETHER {
            self.count(uncounted);
        }
    }

    /// Moves `uncounted` into [`Self::len`], makes room if need be, and returns that length.
    pub(super) fn count(&self, uncounted: &mut usize) -> usize {
        let more = std::mem::take(uncounted);
        let len = self.len.fetch_add(more, Ordering::Relaxed) + more;
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        if table.is_crowded(len) {
            drop(table);
            self.grow();
        }
        len
    }

    #[cold]
    fn grow(&self) {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        if table.is_crowded(self.len()) {
            *table = table.doubled();
        }
    }
}

/// Open addressing with linear probing. An entry is written once.
struct Table {
    cells: Vec<AtomicU64>,
    words: usize,
    /// A power of two.
    entries: usize,
}

impl Table {
    fn new(words: usize, entries: usize) -> Self {
        let cells = std::iter::repeat_with(|| AtomicU64::new(EMPTY));
        Self {
            cells: cells.take(words * entries).collect(),
            words,
            entries,
        }
    }

    fn is_crowded(&self, len: usize) -> bool {
        len > self.entries / 8 * 5
    }

    /// Returns how many were new.
    #[inline(always)]
    fn insert_all(&self, keys: ChunksExact<u64>, mut on_new: impl FnMut(usize)) -> usize {
        // No load here waits for another, so the cache misses overlap.
        let mut fetched = 0;
        for key in keys.clone() {
            fetched ^= self.cells[self.home(key) * key.len()].load(Ordering::Relaxed);
        }
        std::hint::black_box(fetched);

        let mut added = 0;
        for (place, key) in keys.enumerate() {
            if self.insert(key) {
                added += 1;
                on_new(place);
            }
        }
        added
    }

    /// The top bits of the hash, so that doubling moves the entries in order.
    #[inline]
    fn home(&self, key: &[u64]) -> usize {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let mix = |hash: u64, word: &u64| {
            let hash = (hash ^ word).wrapping_mul(ODD);
            (hash ^ hash >> 32).wrapping_mul(ODD)
        };
        (key.iter().fold(0, mix) >> (u64::BITS - self.entries.trailing_zeros())) as usize
    }

    /// Whether `key` was new.
    #[inline(always)]
    fn insert(&self, key: &[u64]) -> bool {
        let (first, rest) = (key[0] | FILLED, &key[1..]);
        let mut index = self.home(key);
        loop {
            let entry = &self.cells[index * key.len()..][..key.len()];
            let (head, tail) = (&entry[0], entry[1..].iter().zip(rest));
            match head.load(Ordering::Acquire) {
                EMPTY => {
                    let order = Ordering::Relaxed;
                    if head
                        .compare_exchange(EMPTY, BEING_FILLED, order, order)
                        .is_ok()
                    {
                        tail.for_each(|(cell, &word)| cell.store(word, order));
                        head.store(first, Ordering::Release);
                        return true;
                    }
                }
                BEING_FILLED => std::thread::yield_now(),
                found
                    if found == first
                        && tail
                            .clone()
                            .all(|(cell, &word)| cell.load(Ordering::Relaxed) == word) =>
                {
                    return false;
                }
                _ => index = (index + 1) & (self.entries - 1),
            }
        }
    }

    fn doubled(&mut self) -> Self {
        let mut bigger = Self::new(self.words, 2 * self.entries);
        let mut key = vec![0; self.words];
        for entry in self.cells.chunks_exact_mut(self.words) {
            if *entry[0].get_mut() == EMPTY {
                continue;
            }
            for (word, cell) in key.iter_mut().zip(&mut *entry) {
                *word = *cell.get_mut() & !FILLED;
            }
            let mut index = bigger.home(&key);
            while *bigger.cells[index * self.words].get_mut() != EMPTY {
                index = (index + 1) & (bigger.entries - 1);
            }
            bigger.cells[index * self.words..][..self.words].swap_with_slice(entry);
        }
        bigger
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keys differ in one word only, and the threads race for the same ones as the table grows.
    #[test]
    fn each_key_is_new_to_exactly_one_thread() {
        const KEYS: u64 = 30_000;
        const BATCH: usize = 10;
        for (words, differing) in [(1, 0), (2, 0), (2, 1), (3, 2)] {
            let key = |n| (0..words).map(move |word| if word == differing { n } else { 0 });
            let keys: Vec<u64> = (0..KEYS).flat_map(key).collect();
            let seen = Seen::new(words, 4, BATCH);
            let insert_each = || {
                let (mut new, mut uncounted) = (Vec::new(), 0);
                for batch in keys.chunks(BATCH * words) {
                    seen.insert_all(batch, &mut uncounted, |place| {
                        new.push(batch[place * words + differing])
                    });
                }
                seen.count(&mut uncounted);
                new
            };
            let mut new: Vec<u64> = std::thread::scope(|scope| {
                let threads = [(); 4].map(|()| scope.spawn(insert_each));
                threads
                    .into_iter()
                    .flat_map(|it| it.join().unwrap())
                    .collect()
            });
            new.sort_unstable();
            assert!(new.into_iter().eq(0..KEYS));
            assert_eq!(seen.len(), KEYS as usize);
        }
    }

    #[test]
    fn the_table_grows_though_keys_are_counted_one_at_a_time() {
        let seen = Seen::new(1, 1, 1);
        let mut uncounted = 0;
        for key in 0..5_000 {
            seen.insert_all(&[key], &mut uncounted, drop);
            let len = seen.count(&mut uncounted);
            assert!(!seen.table.read().unwrap().is_crowded(len));
        }
    }
}
