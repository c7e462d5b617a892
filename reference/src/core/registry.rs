//! The replicated state, as an embedder sees it.

use super::cluster::Cluster;
use super::command::{Command, Outcome, Registration};
use super::member::Record;
use super::migration::{Lease, PendingMigration};
use super::refusal::{Refusal, Refused};
use super::version::{Series, Version};
use super::window::Window;

/// The replicated state: the cluster version, the pin, the floor, and a record for each member.
///
/// Every replica must [`apply`](Self::apply) the same commands in the same order. Applying reads
/// only the command and the registry, so replicas agree whatever binary each of them runs.
///
/// ```
/// use skewgate_reference::{Command, Founding, Identity, Outcome, Registry};
///
/// let founding = Founding::new(Identity::new(1, "i1"), "24.7.1".parse()?);
/// let mut registry = Registry::new();
/// assert_eq!(registry.apply(&Command::Bootstrap(founding)), Outcome::Changed);
/// assert_eq!(Registry::restore(&registry.snapshot())?, registry);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registry {
    /// `None` until a bootstrap is applied.
    pub(super) cluster: Option<Cluster>,
}

impl Registry {
    /// The registry before the first entry of the log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Applies a committed entry. A refusal is an answer for the proposer, not a fault of the log.
    pub fn apply(&mut self, command: &Command) -> Outcome {
        let result = match (&mut self.cluster, command) {
            (_, Command::AtPinRevision(revision, command)) => {
                return self.apply_at(*revision, command);
            }
            (None, Command::Bootstrap(founding)) => Cluster::found(founding).map(|cluster| {
                self.cluster = Some(cluster);
                Outcome::Changed
            }),
            (None, _) => Err(Refused::NotBootstrapped.into()),
            (Some(_), Command::Bootstrap(_)) => Ok(Outcome::Unchanged),
            (Some(cluster), Command::Register(request)) => cluster.register(request),
            (Some(cluster), Command::Advance) => Ok(cluster.advance()),
            (Some(cluster), Command::Expel(id)) => cluster.expel(*id),
            (Some(cluster), Command::Pin(version)) => cluster.set_pin(version),
            (Some(cluster), Command::Unpin) => Ok(cluster.unpin()),
            (Some(cluster), Command::ReplacePin { from, to }) => cluster.replace_pin(from, to),
            (Some(cluster), Command::BeginMigration(lease)) => {
                cluster.ledger_for(lease).and_then(|it| it.begin(lease))
            }
            (Some(cluster), Command::ReportMigration(lease, progress)) => cluster
                .ledger_for(lease)
                .and_then(|it| it.report(lease, progress)),
            (Some(cluster), Command::FinishMigration(lease)) => {
                cluster.ledger_for(lease).and_then(|it| it.finish(lease))
            }
        };
        if let (Some(cluster), Ok(Outcome::Changed)) = (&mut self.cluster, &result) {
            cluster.reach_late_migrations();
        }
        self.relabel();
        result.unwrap_or_else(Outcome::Refused)
    }

    fn apply_at(&mut self, revision: u64, command: &Command) -> Outcome {
        // A retry finds its own first attempt, and has nothing left to change.
        if revision != self.pin_revision() && self.clone().apply(command) != Outcome::Unchanged {
            let overtaken = Refused::Overtaken(self.pin().cloned(), self.pin_revision());
            return Outcome::Refused(overtaken.into());
        }
        let outcome = self.apply(command);
        // Even one that changes nothing is a promise, which no earlier command may undo.
        if let (Some(cluster), Outcome::Changed | Outcome::Unchanged) =
            (&mut self.cluster, &outcome)
        {
            cluster.pin_revision += 1;
        }
        outcome
    }

    /// The same, with `founder` in place of every retained member. Until it starts, that is recorded
    /// at the cluster version, and so moves nothing.
    #[cfg(feature = "raft")]
    pub(crate) fn refounded(mut self, founder: super::member::Identity) -> Self {
        if let Some(cluster) = &mut self.cluster {
            let binary = super::binary::Binary::new(cluster.version.clone());
            cluster.records.retain(|it| it.expelled);
            cluster.write_record(&Registration::new(founder, 0, binary));
        }
        self
    }

    /// Call it after every change.
    pub(super) fn relabel(&mut self) {
        self.cluster.iter_mut().for_each(Cluster::relabel);
    }

    /// The cluster version, or `None` before bootstrap. **It can fall as well as rise.**
    ///
    /// It has a tail, such as `~rc0`, only while a retained member's binary has that tail.
    pub fn cluster_version(&self) -> Option<&Version> {
        self.cluster.as_ref().map(Cluster::labelled_version)
    }

    /// Which binaries the cluster version lets in, or `None` before bootstrap.
    pub fn window(&self) -> Option<Window> {
        self.cluster.as_ref().map(Cluster::window)
    }

    /// The operator's ceiling on the cluster version, if one is set.
    pub fn pin(&self) -> Option<&Version> {
        self.cluster.as_ref()?.pin.as_ref()
    }

    /// What [`Command::AtPinRevision`] must name. Each that is accepted raises it, even if its
    /// outcome is [`Outcome::Unchanged`].
    pub fn pin_revision(&self) -> u64 {
        self.cluster.as_ref().map_or(0, |it| it.pin_revision)
    }

    /// The highest series with a migration that the cluster version has reached. It never falls, and
    /// no binary or pin of a lower series is accepted.
    pub fn floor(&self) -> Option<Series> {
        self.cluster.as_ref()?.migrations.floor
    }

    /// The highest series whose migration has begun. From then on, write data in that format.
    pub fn data_format(&self) -> Option<Series> {
        self.cluster.as_ref()?.migrations.data_format
    }

    /// The migration that is under way or next due. It keeps the cluster's series from rising.
    pub fn pending_migration(&self) -> Option<PendingMigration> {
        self.cluster.as_ref()?.pending_migration()
    }

    /// The lowest migration that the cluster version has reached, but that has not raised the floor
    /// because these members' binaries lack it.
    pub fn awaited_migration(&self) -> Option<(Series, Vec<&Record>)> {
        self.cluster.as_ref()?.awaited_migration()
    }

    /// Whether every retained member's binary has the migration to `series`.
    pub(crate) fn all_declare(&self, series: Series) -> bool {
        self.cluster
            .as_ref()
            .is_some_and(|it| it.all_declare(series))
    }

    /// Whether `lease` is that of the present runner of a migration that has not finished. Ask inside
    /// your state machine, as it applies each of the migration's writes.
    pub fn honours(&self, lease: &Lease) -> bool {
        self.pending_migration()
            .is_some_and(|it| it.lease == Some(*lease))
    }

    /// Where [`Command::Advance`] would move the cluster version now: to the lowest among retained
    /// members, down ones included, capped by the pin, if every member fits that version's window.
    /// A higher series waits for any pending migration.
    pub fn target(&self) -> Option<&Version> {
        self.cluster.as_ref()?.target()
    }

    /// The members that keep the cluster version from moving.
    ///
    /// If a move is due but some members do not fit its window, as when they are two series above
    /// a pin, it is those. Otherwise it is those a series behind the newest member, or if all are
    /// of one series, a patch behind it. A [pin](Self::pin) can hold the version with nobody here;
    /// those listed under a pin would hold it once that is gone.
    pub fn held_by(&self) -> Vec<&Record> {
        self.cluster
            .as_ref()
            .map_or_else(Vec::new, Cluster::held_by)
    }

    /// The members that are not expelled, by id.
    pub fn retained(&self) -> impl Iterator<Item = &Record> {
        self.cluster.iter().flat_map(Cluster::retained)
    }

    /// Every member that there has ever been, by id.
    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.cluster.iter().flat_map(|cluster| &cluster.records)
    }

    /// The record of the member with this id, retained or expelled.
    pub fn record(&self, id: u64) -> Option<&Record> {
        self.cluster.as_ref()?.record(id)
    }

    /// Why a process that was admitted must stop serving, if it must.
    pub(crate) fn dismissal(&self, admitted: &Registration) -> Option<Refusal> {
        self.cluster.as_ref()?.dismissal(admitted)
    }
}
