//! The states that this thread has lately handed to stateright.
//!
//! Nine successors in ten are known already. Stateright copies a path and takes a lock for each before
//! it finds that out, and here it costs one read. A state that has been forgotten is only handed over again.

use std::cell::RefCell;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::protocol::State;

const FEWEST_PLACES: usize = 1 << 14;
const MOST_PLACES: usize = 1 << 22;

#[derive(Default)]
struct Recent {
    /// Each place holds the hash that came to it last.
    places: Vec<u64>,
    misses: usize,
    hashes: Vec<u64>,
}

thread_local! {
    /// A thread of stateright's serves one search, and so does this.
    static RECENT: RefCell<Recent> = RefCell::default();
}

/// Takes out those of `states` that were here lately.
pub(super) fn drop_repeats(states: &mut [Option<State>]) {
    RECENT.with_borrow_mut(
        |Recent {
             places,
             misses,
             hashes,
         }| {
            if *misses >= places.len() / 2 && places.len() < MOST_PLACES {
                *places = vec![0; FEWEST_PLACES.max(4 * places.len())];
            }
            // First all the hashes, so that the processor can wait for several places at once. None is 0.
            hashes.clear();
            hashes.extend(
                states
                    .iter()
                    .map(|it| FixedState::default().hash_one(it) | 1 << 63),
            );
            let last = places.len() - 1;
            for (state, &hash) in states.iter_mut().zip(&*hashes) {
                match std::mem::replace(&mut places[hash as usize & last], hash) == hash {
                    true => *state = None,
                    false => *misses += 1,
                }
            }
        },
    );
}
