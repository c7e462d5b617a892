//! The form of everything that a member stores or sends to another: one byte of format version,
//! then the value in postcard.
//!
//! Postcard goes by position, not by name. So the order of fields and variants in every type that
//! passes through here is fixed, and new variants go last.

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::core::codec::DecodeError;
use crate::raft::base::error::{Error, ErrorKind};

/// Raised whenever an older reader could misread what is written.
pub(in crate::raft) const FORMAT_VERSION: u8 = 1;

pub(in crate::raft) fn encode(value: &impl Serialize) -> Bytes {
    let bytes = postcard::to_extend(value, vec![FORMAT_VERSION]);
    bytes.expect("these types always serialise").into()
}

/// `what` names the bytes in an error.
pub(in crate::raft) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Error> {
    match bytes {
        [FORMAT_VERSION, body @ ..] => match postcard::take_from_bytes(body) {
            Ok((value, [])) => Ok(value),
            _ => Err(unknown(what)),
        },
        [] | [0, ..] => Err(unknown(what)),
        [format, ..] => Err(newer(what, u32::from(*format))),
    }
}

/// For the core's own encoding, which is carried inside this one.
pub(in crate::raft) fn from_core(what: &str, error: DecodeError) -> Error {
    match error {
        DecodeError::NewerFormat(format) => newer(what, format),
        DecodeError::Damaged(_) => unknown(what),
    }
}

pub(in crate::raft) fn newer(what: &str, format: u32) -> Error {
    ErrorKind::UnknownFormat.error(format!(
        "{what} is in format {format}, which is newer than this binary. Upgrade the binary."
    ))
}

fn unknown(what: &str) -> Error {
    ErrorKind::UnknownFormat.error(format!(
        "{what} is not one that this binary knows. If a newer binary wrote it, upgrade this one; \
         otherwise it is damaged."
    ))
}
