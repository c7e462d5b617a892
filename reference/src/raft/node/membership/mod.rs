//! Who belongs and who votes: greeting the others, and changing the voters.

pub(super) mod greeting;
mod reconcile_voters;
mod remove_voter;
mod seating;
