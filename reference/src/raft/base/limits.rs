//! Bounds on size.

use crate::raft::base::error::{Error, ErrorKind};

const KEY_BYTES: usize = 1024;
pub(crate) const VALUE_BYTES: usize = 1 << 20;
pub(in crate::raft) const REQUEST_BYTES: usize = 4 << 20;
const NAME_BYTES: usize = 64;
pub(in crate::raft) const VOTERS: usize = 5;

/// A run of entries, or a chunk of a snapshot, ends with the item that takes it past this.
pub(in crate::raft) const BATCH_BYTES: usize = 1 << 20;
/// A migration rewrites at most this many rows in one entry, and fewer if they pass [`BATCH_BYTES`].
pub(in crate::raft) const ROWS_IN_A_BATCH: usize = 256;
/// Room for a batch that ends with the largest request.
pub(in crate::raft) const PEER_MESSAGE_BYTES: usize = 2 * (BATCH_BYTES + REQUEST_BYTES);
/// A log of twice this is cut back to this. A member that is further behind gets a snapshot.
pub(in crate::raft) const LOG_BYTES_KEPT: u64 = 8 << 20;

/// A write or a message of up to this is too small to hold others up.
pub(in crate::raft) const SMALL_BYTES: usize = 32 << 10;

pub(in crate::raft) fn check_name(name: &str) -> Result<(), Error> {
    // Data directories store names, so this rule must not grow with Unicode.
    let is_visible = |it: char| {
        let hides = matches!(it, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
        !(hides || it.is_control() || it.is_whitespace())
    };
    if (1..=NAME_BYTES).contains(&name.len()) && name.chars().all(is_visible) {
        return Ok(());
    }
    let start = &name[..name.floor_char_boundary(2 * NAME_BYTES)];
    Err(ErrorKind::Invalid.error(format!(
        "{start:?} cannot be a name. Use 1 to {NAME_BYTES} bytes, with no spaces."
    )))
}

pub(in crate::raft) fn check_key(key: &str) -> Result<(), Error> {
    if key.is_empty() {
        return Err(ErrorKind::Invalid.error("the key is empty. Give it at least one character."));
    }
    check_size("key", key.len(), KEY_BYTES)
}

/// Checks a write: each key, each value, and all of them together.
pub(in crate::raft) fn check_pairs<V: AsRef<[u8]>>(pairs: &[(String, V)]) -> Result<(), Error> {
    let mut total = 0;
    for (key, value) in pairs {
        check_key(key)?;
        check_size("value", value.as_ref().len(), VALUE_BYTES)?;
        total += key.len() + value.as_ref().len();
    }
    check_size("request", total, REQUEST_BYTES)
}

pub(in crate::raft) fn check_size(what: &str, size: usize, limit: usize) -> Result<(), Error> {
    if size > limit {
        return Err(too_large(what, limit));
    }
    Ok(())
}

pub(in crate::raft) fn too_large(what: &str, limit: usize) -> Error {
    ErrorKind::TooLarge.error(format!(
        "the {what} is over the limit of {limit} bytes. Shorten or split it."
    ))
}
