//! Why a member cannot run, or a request to one did not go through.

use std::fmt;

use crate::core::refusal::{Reason, Refusal};

/// Match on [`Self::kind`]; show the whole to an operator, since it says what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    refusal: Option<Refusal>,
    pub(in crate::raft) reason: Option<Reason>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The cluster said no to a start, an expel or a pin, or it dismissed this process.
    Refused,
    /// The voters that an expel would leave could not make a quorum.
    WouldLoseQuorum,
    /// A setting or a request cannot be used as it is.
    Invalid,
    /// A key, a value or a request is over its limit.
    TooLarge,
    /// The shared secret is missing or wrong, or one end refuses the other's certificate.
    Unauthorised,
    /// The data directory is in use, damaged, another member's or cluster's, or an older copy.
    Directory,
    /// Stored data, a command or a message is of a format that this binary does not know.
    UnknownFormat,
    /// No member or no quorum could be reached. The request had no effect.
    Unavailable,
    /// The request was sent and not answered. It may have taken effect, or may yet.
    Undecided,
    /// The disk or consensus failed, and the member has stopped.
    Failed,
    /// The member was shut down.
    Stopped,
}

const NAMES: [(ErrorKind, &str); 11] = [
    (ErrorKind::Refused, "refused"),
    (ErrorKind::WouldLoseQuorum, "would-lose-quorum"),
    (ErrorKind::Invalid, "invalid"),
    (ErrorKind::TooLarge, "too-large"),
    (ErrorKind::Unauthorised, "unauthorised"),
    (ErrorKind::Directory, "directory"),
    (ErrorKind::UnknownFormat, "unknown-format"),
    (ErrorKind::Unavailable, "unavailable"),
    (ErrorKind::Undecided, "undecided"),
    (ErrorKind::Failed, "failed"),
    (ErrorKind::Stopped, "stopped"),
];

impl ErrorKind {
    pub(crate) fn error(self, message: impl fmt::Display) -> Error {
        Error {
            kind: self,
            message: message.to_string(),
            refusal: None,
            reason: None,
        }
    }

    pub(in crate::raft) fn name(self) -> &'static str {
        let named = NAMES.iter().find(|(kind, _)| *kind == self);
        named.expect("every kind has a name").1
    }

    /// A kind that a later release added promises nothing about the request's effect.
    pub(in crate::raft) fn named(name: &str) -> Self {
        let named = NAMES.iter().find(|(_, known)| *known == name);
        named.map_or(Self::Undecided, |(kind, _)| *kind)
    }
}

impl Error {
    /// What went wrong, as a value to match on.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The registry's refusal, if that is the cause. A [`Client`](crate::raft::Client) gets only its text.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// Whether the cluster gave no answer, so that the same request may yet get one.
    pub(in crate::raft) fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Undecided)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self {
            kind: ErrorKind::Refused,
            message: refusal.to_string(),
            reason: Some(refusal.reason()),
            refusal: Some(refusal),
        }
    }
}

/// For what a member refuses by reading the registry, with no entry in the log.
pub(in crate::raft) fn refused(reason: Reason, why: impl fmt::Display) -> Error {
    Error {
        reason: Some(reason),
        ..ErrorKind::Refused.error(format!("refused ({reason}): {why}"))
    }
}
