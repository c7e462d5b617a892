//! What a directory that is seen to be a copy may do, until its process is admitted.
//!
//! It may have forgotten votes and entries, so it counts toward no quorum until one of two things is
//! known. Either the others have a quorum without it, whose leader holds every acknowledged write. Or
//! every voter is up, as when a whole cluster is restored, and then the one whose log is the most up to
//! date holds them all.

use super::Peers;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::replica::entry::Position;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::raft) enum Probation {
    #[default]
    None,
    /// It takes no entries, and does not vote.
    Unproven,
    /// It follows the leader of the others, and does not vote.
    Following,
    /// It votes only for a log that reaches this far.
    AllMet(Option<Position>),
}

fn held_back() -> Error {
    ErrorKind::Unavailable
        .error("it runs on a copy of its directory, which nothing has vouched for yet.")
}

impl Peers {
    pub(in crate::raft) fn check_may_follow(&self) -> Result<(), Error> {
        match self.notes().probation {
            Probation::Unproven => Err(held_back()),
            _ => Ok(()),
        }
    }

    /// `last` is the end of the candidate's log.
    pub(in crate::raft) fn check_may_vote(&self, last: Option<Position>) -> Result<(), Error> {
        let notes = self.notes();
        match notes.probation {
            _ if notes.abstains => {
                Err(ErrorKind::Unavailable
                    .error("it does not vote until its new address is recorded."))
            }
            Probation::None => Ok(()),
            Probation::AllMet(furthest) if last >= furthest => Ok(()),
            _ => Err(held_back()),
        }
    }
}
