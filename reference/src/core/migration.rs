//! What the registry holds about migrations: the floor, which are pending, and who runs the next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::command::Outcome;
use super::refusal::{Refusal, Refused};
use super::version::Series;

/// One process's turn at one migration. Put it in each entry that the migration writes, and have
/// your state machine drop those that the registry no longer [honours](crate::Registry::honours).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lease {
    pub(crate) series: Series,
    /// Counts from 1 for each series. A claim must name the next, so a late one takes nothing.
    pub(crate) turn: u64,
    pub(crate) member: u64,
    pub(crate) incarnation: u64,
}

impl Lease {
    /// The series that the migration is to.
    pub fn series(&self) -> Series {
        self.series
    }

    /// The [id](crate::Identity::id) of the member that runs it.
    pub fn member(&self) -> u64 {
        self.member
    }
}

/// What a migration's runner last said of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done, in the migration's own unit.
    pub done: u64,
    /// How much there is to do in all, or 0 if it has not said.
    pub total: u64,
    /// Why its last attempt failed, until it gets further or finishes.
    pub error: Option<String>,
    /// Counts a turn's reports, so that one with no news still shows that the runner is up.
    pub(crate) number: u64,
}

/// The lowest migration that the cluster version has reached, and that has not finished.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingMigration {
    /// The series that it is to.
    pub series: Series,
    /// Whose turn it is, unless nobody has begun, or that process was expelled or succeeded.
    pub lease: Option<Lease>,
    /// What its latest runner reported.
    pub progress: Progress,
    pub(crate) turns: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ledger {
    pub(super) floor: Option<Series>,
    /// The highest series whose migration has begun.
    pub(super) data_format: Option<Series>,
    /// None is above the floor.
    pub(super) pending: BTreeSet<Series>,
    /// The latest turn at the lowest that is pending.
    lease: Option<Lease>,
    progress: Progress,
    /// Kept from the first start that answers for its migrations.
    #[serde(default)]
    roll: Option<Roll>,
}

/// Which of the migrations up to the floor the data has had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Roll {
    /// The floor when this began. The data was written in that format, or nothing more is known.
    first_floor: Option<Series>,
    reached: BTreeSet<Series>,
}

impl Ledger {
    pub(super) fn keep_roll(&mut self) {
        let (first_floor, reached) = (self.floor, BTreeSet::new());
        self.roll.get_or_insert(Roll {
            first_floor,
            reached,
        });
    }

    pub(super) fn has_roll(&self) -> bool {
        self.roll.is_some()
    }

    /// Whether the floor passed `series` while no member had a migration to it.
    pub(super) fn has_skipped(&self, series: Series) -> bool {
        let is_missing = |it: &Roll| Some(series) > it.first_floor && !it.reached.contains(&series);
        Some(series) < self.floor && self.roll.as_ref().is_some_and(is_missing)
    }

    /// A new cluster's data is in the format of its own version already.
    pub(super) fn founded_at(series: Option<Series>) -> Self {
        Self {
            floor: series,
            data_format: series,
            ..Self::default()
        }
    }

    /// Makes each of `reached` that is above the floor pending, and the highest the floor.
    pub(super) fn reach(&mut self, reached: impl Iterator<Item = Series>) {
        self.pending
            .extend(reached.filter(|&it| Some(it) > self.floor));
        self.floor = self.floor.max(self.pending.last().copied());
        if let Some(roll) = &mut self.roll {
            roll.reached.extend(&self.pending);
        }
    }

    /// `is_live` says whether a lease's process may still act for its member.
    pub(super) fn next(&self, is_live: impl Fn(&Lease) -> bool) -> Option<PendingMigration> {
        Some(PendingMigration {
            series: *self.pending.first()?,
            lease: self.lease.filter(is_live),
            progress: self.progress.clone(),
            turns: self.lease.map_or(0, |it| it.turn),
        })
    }

    pub(super) fn begin(&mut self, lease: &Lease) -> Result<Outcome, Refusal> {
        if self.lease == Some(*lease) {
            return Ok(Outcome::Unchanged);
        }
        let next = self.next(|_| true).map(|it| (it.series, it.turns + 1));
        if next != Some((lease.series, lease.turn)) {
            return Err(Refused::Deposed(lease.series).into());
        }
        (self.lease, self.data_format) = (Some(*lease), Some(lease.series));
        Ok(Outcome::Changed)
    }

    pub(super) fn report(
        &mut self,
        lease: &Lease,
        progress: &Progress,
    ) -> Result<Outcome, Refusal> {
        self.require(lease)?;
        Ok(
            match std::mem::replace(&mut self.progress, progress.clone()) == *progress {
                true => Outcome::Unchanged,
                false => Outcome::Changed,
            },
        )
    }

    pub(super) fn finish(&mut self, lease: &Lease) -> Result<Outcome, Refusal> {
        if !self.pending.contains(&lease.series) {
            return Ok(Outcome::Unchanged);
        }
        self.require(lease)?;
        self.pending.pop_first();
        (self.lease, self.progress) = Default::default();
        Ok(Outcome::Changed)
    }

    fn require(&self, lease: &Lease) -> Result<(), Refusal> {
        let is_latest = self.lease == Some(*lease);
        is_latest
            .then_some(())
            .ok_or_else(|| Refused::Deposed(lease.series).into())
    }
}
