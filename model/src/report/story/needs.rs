//! What a counterexample takes, in a sentence.

use std::fmt;

use crate::base::text::list;
use crate::check::{Mildest, Mishap};

impl Mishap {
    /// With its article, and without.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::QuorumLoss => ("a loss of quorum", "loss of quorum"),
            Self::Expel => ("an expel", "expel"),
            Self::LateRequest => ("a late request", "late request"),
            Self::LeaderChange => ("a leader change", "leader change"),
            Self::Join => ("a join", "join"),
            Self::Rollback => ("a rollback", "rollback"),
        }
    }
}

/// "It takes a join, and no expel, rollback or loss of quorum."
impl fmt::Display for Mildest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let some = |mishaps: &[Mishap]| list(mishaps.iter().map(|it| it.words().0));
        let mut avoids = self.avoids.clone();
        avoids.sort_by_key(|&it| it == Mishap::QuorumLoss);
        let none = list(avoids.iter().map(|it| it.words().1)).replace(" and ", " or ");
        let takes = [
            (!self.needs.is_empty()).then(|| some(&self.needs)),
            (!none.is_empty()).then(|| format!("no {none}")),
        ];
        let takes = Vec::from_iter(takes.into_iter().flatten()).join(", and ");
        let sentences = [
            (!takes.is_empty()).then(|| format!("It takes {takes}.")),
            (!self.may_not_need.is_empty()).then(|| {
                format!("This run has {}, which may not be needed: the search for a milder one reached its bound.", some(&self.may_not_need))
            }),
        ];
        formatter.write_str(&Vec::from_iter(sentences.into_iter().flatten()).join(" "))
    }
}
