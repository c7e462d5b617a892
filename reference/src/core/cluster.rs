//! The rules: the registry of a cluster that exists, and what each command does to it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::binary::{Binary, Bridge};
use super::command::{Founding, Outcome, Registration};
use super::member::Record;
use super::migration::{Lease, Ledger, PendingMigration};
use super::refusal::{Objection, Refusal, Refused, RefusedStart};
use super::version::{Series, Version};
use super::window::Window;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cluster {
    pub(super) version: Version,
    /// How to show `version`, if that has a tail. It follows from the records.
    #[serde(skip)]
    label: Option<Version>,
    /// Read explicitly, so that a snapshot without the key is damaged and not unpinned.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) pin: Option<Version>,
    /// Counts the commands that were accepted at a revision.
    #[serde(default)]
    pub(super) pin_revision: u64,
    /// Every bridge that an accepted binary declared. None is ever dropped.
    bridges: BTreeSet<Bridge>,
    /// Ascending by id, with at least one retained. The expelled stay, to be refused.
    pub(super) records: Vec<Record>,
    #[serde(default)]
    pub(super) migrations: Ledger,
}

impl Cluster {
    /// Founders pass the same admission as anyone else, so a takeover cannot begin unsafe.
    pub(super) fn found(founding: &Founding) -> Result<Self, Refusal> {
        let binaries = || founding.members.iter().map(|(_, binary)| binary);
        let lowest = binaries().map(Binary::version).min();
        let lowest = lowest.ok_or(Refused::BadFounding)?;
        let version = founding.cluster_version.as_ref().unwrap_or(lowest);
        let declared = binaries().flat_map(|it| &it.migrations).copied();
        let mut cluster = Self {
            migrations: Ledger::founded_at(declared.filter(|&it| it <= version.series()).max()),
            version: version.clone(),
            label: None,
            pin: None,
            pin_revision: 0,
            bridges: binaries().flat_map(|it| &it.bridges).copied().collect(),
            records: Vec::new(),
        };
        for (identity, binary) in &founding.members {
            if cluster.record(identity.id).is_some() {
                return Err(Refused::BadFounding.into());
            }
            let request = Registration::new(identity.clone(), 0, binary.clone());
            if let Some(objection) = cluster.objection(&request) {
                return Err(Refused::Founder(cluster.refuse(&request, objection)).into());
            }
            cluster.write_record(&request);
        }
        cluster.pin = founding.pinned.then(|| cluster.version.clone());
        Ok(cluster)
    }

    pub(super) fn register(&mut self, request: &Registration) -> Result<Outcome, Refusal> {
        match self.objection(request) {
            Some(objection) => Err(Refused::Start(self.refuse(request, objection)).into()),
            None => {
                if request.answers_for_migrations {
                    self.migrations.keep_roll();
                }
                Ok(self.write_record(request))
            }
        }
    }

    fn refuse(&self, request: &Registration, objection: Objection) -> RefusedStart {
        RefusedStart {
            request: request.clone(),
            window: self.window(),
            pin: self.pin.clone(),
            objection,
        }
    }

    /// The first objection that fits, in the protocol's order.
    fn objection(&self, request: &Registration) -> Option<Objection> {
        let Registration {
            identity, binary, ..
        } = request;
        if let Some(objection) = self.fence(request) {
            return Some(objection);
        }
        if !Window::new(&self.version, &self.bridges).holds(binary) {
            let older = binary.series() < self.version.series();
            return Some(if older {
                Objection::TooOld
            } else {
                Objection::TooNew
            });
        }
        if Some(binary.series()) < self.migrations.floor {
            return Some(Objection::BelowFloor);
        }
        if request.answers_for_migrations {
            let own = binary.series();
            if Some(own) == self.migrations.floor && !binary.migrations.contains(&own) {
                return Some(Objection::LacksMigration);
            }
            if let Some(&series) = binary
                .migrations
                .iter()
                .find(|&&it| self.migrations.has_skipped(it))
            {
                return Some(Objection::SkippedMigration { series });
            }
        }
        let peers = || self.retained().filter(|it| it.identity.id != identity.id);
        let mut others = BTreeSet::new();
        others.extend(peers().map(|peer| peer.binary.series()));
        if !self.may_meet(binary, &others) {
            return Some(Objection::Skew { others });
        }
        peers()
            .any(|peer| peer.identity.name == identity.name)
            .then_some(Objection::NameTaken)
    }

    /// Why this start may not act for its member at all, whatever its binary.
    fn fence(&self, request: &Registration) -> Option<Objection> {
        let record = self.record(request.identity.id)?;
        // One process may ask again. Another with the same count runs on a copy of its data.
        let is_same_process = request.nonce == record.nonce && request.binary == record.binary;
        let is_latest = request.incarnation > record.incarnation
            || (request.incarnation == record.incarnation && is_same_process);
        if record.expelled {
            Some(Objection::Expelled)
        } else {
            let by = record.incarnation;
            (!is_latest).then_some(Objection::Superseded { by })
        }
    }

    pub(super) fn dismissal(&self, admitted: &Registration) -> Option<Refusal> {
        let objection = self.fence(admitted)?;
        Some(Refused::Start(self.refuse(admitted, objection)).into())
    }

    /// Whether `binary` and `others` span at most two series, one following the other.
    fn may_meet(&self, binary: &Binary, others: &BTreeSet<Series>) -> bool {
        let own = binary.series();
        let mut strangers = others.iter().filter(|&&series| series != own);
        match (strangers.next(), strangers.next()) {
            (None, _) => true,
            (Some(&other), None) => {
                let (from, to) = (own.min(other), own.max(other));
                let bridge = Bridge { from, to };
                from.next_minor() == Some(to)
                    || self.bridges.contains(&bridge)
                    || binary.bridges.contains(&bridge)
            }
            (Some(_), Some(_)) => false,
        }
    }

    pub(super) fn write_record(&mut self, request: &Registration) -> Outcome {
        let record = Record {
            identity: request.identity.clone(),
            binary: request.binary.clone(),
            incarnation: request.incarnation,
            nonce: request.nonce,
            expelled: false,
        };
        match self.position(record.identity.id) {
            Ok(index) if self.records[index] == record => return Outcome::Unchanged,
            Ok(index) => self.records[index] = record,
            Err(index) => self.records.insert(index, record),
        }
        self.bridges.extend(&request.binary.bridges);
        Outcome::Changed
    }

    pub(super) fn advance(&mut self) -> Outcome {
        match self.target() {
            Some(target) => {
                let rises = target.series() > self.version.series();
                self.version = target.clone();
                if rises {
                    let mut declared = self.declared_migrations();
                    // A patch without it may not read what it writes.
                    declared.retain(|&it| {
                        !self.migrations.has_roll() || self.lacking(it, it).next().is_none()
                    });
                    self.migrations.reach(declared.into_iter());
                }
                Outcome::Changed
            }
            None => Outcome::Unchanged,
        }
    }

    pub(super) fn expel(&mut self, id: u64) -> Result<Outcome, Refusal> {
        let index = self.position(id).map_err(|_| Refused::UnknownMember(id))?;
        if self.records[index].expelled {
            return Ok(Outcome::Unchanged);
        }
        if self.retained().count() == 1 {
            return Err(Refused::LastMember(self.records[index].identity.clone()).into());
        }
        self.records[index].expelled = true;
        Ok(Outcome::Changed)
    }

    pub(super) fn set_pin(&mut self, version: &Version) -> Result<Outcome, Refusal> {
        match &self.pin {
            Some(pin) if pin == version => Ok(Outcome::Unchanged),
            Some(pin) => Err(Refused::AlreadyPinned(pin.clone()).into()),
            None => self.write_pin(version),
        }
    }

    pub(super) fn replace_pin(&mut self, from: &Version, to: &Version) -> Result<Outcome, Refusal> {
        match &self.pin {
            Some(pin) if pin == to => Ok(Outcome::Unchanged),
            Some(pin) if pin == from => self.write_pin(to),
            pin => Err(Refused::PinChanged(pin.clone()).into()),
        }
    }

    fn write_pin(&mut self, version: &Version) -> Result<Outcome, Refusal> {
        if Some(version.series()) < self.migrations.floor {
            return Err(Refused::PinBelowFloor(version.clone(), self.window()).into());
        }
        if *version != self.version && !self.window().follows(version.series()) {
            return Err(Refused::PinOutOfRange(version.clone(), self.window()).into());
        }
        self.pin = Some(version.clone());
        Ok(Outcome::Changed)
    }

    pub(super) fn unpin(&mut self) -> Outcome {
        match self.pin.take() {
            Some(_) => Outcome::Changed,
            None => Outcome::Unchanged,
        }
    }

    pub(super) fn target(&self) -> Option<&Version> {
        let wanted = self.wanted()?;
        let waits = wanted.series() > self.version.series() && !self.migrations.pending.is_empty();
        (!waits && self.outside_window_of(wanted).next().is_none()).then_some(wanted)
    }

    /// Raises the floor to each migration that the bump to its series did not reach, once no member
    /// is awaited and no pin is set.
    pub(super) fn reach_late_migrations(&mut self) {
        let mut declared = self.declared_migrations();
        declared.retain(|&it| self.pin.is_none() && Some(it) > self.migrations.floor);
        match self.migrations.has_roll() {
            // They run in order, so one that waits holds back the rest.
            true => drop(
                self.awaited_migration()
                    .map(|(first, _)| declared.split_off(&first)),
            ),
            false => declared.retain(|&it| self.all_declare(it)),
        }
        self.migrations.reach(declared.into_iter());
    }

    /// The members up to the series `last` whose binaries do not have `migration`.
    fn lacking(&self, migration: Series, last: Series) -> impl Iterator<Item = &Record> {
        let lacks = move |it: &Binary| it.series() <= last && !it.migrations.contains(&migration);
        self.retained().filter(move |it| lacks(&it.binary))
    }

    pub(super) fn awaited_migration(&self) -> Option<(Series, Vec<&Record>)> {
        let due = self
            .declared_migrations()
            .into_iter()
            .filter(|&it| Some(it) > self.migrations.floor);
        let with_lacking = |it| (it, Vec::from_iter(self.lacking(it, self.version.series())));
        due.map(with_lacking).find(|it| !it.1.is_empty())
    }

    /// Those that some member has, up to the cluster's series, and that no member is too old for.
    fn declared_migrations(&self) -> BTreeSet<Series> {
        let binaries = || self.retained().map(|it| &it.binary);
        let reached = binaries()
            .map(Binary::series)
            .fold(self.version.series(), Ord::min);
        BTreeSet::from_iter(
            binaries()
                .flat_map(|it| it.migrations.range(..=reached))
                .copied(),
        )
    }

    pub(super) fn all_declare(&self, migration: Series) -> bool {
        self.retained()
            .all(|it| it.binary.migrations.contains(&migration))
    }

    pub(super) fn pending_migration(&self) -> Option<PendingMigration> {
        self.migrations.next(|it| self.is_live(it))
    }

    fn is_live(&self, lease: &Lease) -> bool {
        let record = self.record(lease.member);
        record.is_some_and(|it| !it.expelled && it.incarnation == lease.incarnation)
    }

    /// The ledger, for a runner that is still its member's latest process.
    pub(super) fn ledger_for(&mut self, lease: &Lease) -> Result<&mut Ledger, Refusal> {
        match self.is_live(lease) {
            true => Ok(&mut self.migrations),
            false => Err(Refused::Deposed(lease.series).into()),
        }
    }

    /// The lowest retained version, capped by the pin, unless the cluster is there already.
    fn wanted(&self) -> Option<&Version> {
        let versions = self.retained().map(|record| record.binary.version());
        versions
            .chain(&self.pin)
            .min()
            .filter(|&lowest| *lowest != self.version)
    }

    fn outside_window_of(&self, version: &Version) -> impl Iterator<Item = &Record> + use<'_> {
        let window = Window::new(version, &self.bridges);
        self.retained().filter(move |it| !window.holds(&it.binary))
    }

    pub(super) fn held_by(&self) -> Vec<&Record> {
        let blocking = self.wanted().map(|wanted| self.outside_window_of(wanted));
        let blocking: Vec<_> = blocking.into_iter().flatten().collect();
        if !blocking.is_empty() {
            return blocking;
        }
        let Some(highest) = self.retained().map(|it| it.binary.version()).max() else {
            return Vec::new();
        };
        let a_series_behind = |record: &Record| record.binary.series() < highest.series();
        if self.retained().any(a_series_behind) {
            self.retained().filter(|it| a_series_behind(it)).collect()
        } else {
            self.retained()
                .filter(|it| it.binary.version() < highest)
                .collect()
        }
    }

    pub(super) fn window(&self) -> Window {
        Window::new(self.labelled_version(), &self.bridges).with_floor(self.migrations.floor)
    }

    pub(super) fn labelled_version(&self) -> &Version {
        self.label.as_ref().unwrap_or(&self.version)
    }

    /// Tails take no part in comparisons, so no bump would ever take one away.
    pub(super) fn relabel(&mut self) {
        self.label = self.version.tail().map(|tail| {
            let versions = self.retained().map(|it| it.binary.version());
            let tailed = versions.filter(|it| **it == self.version && it.tail().is_some());
            let [major, minor, patch] = self.version.number();
            let label = tailed.min_by_key(|it| it.tail() != Some(tail)).cloned();
            label.unwrap_or(Version::new(major, minor, patch))
        });
    }

    pub(super) fn retained(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|record| !record.expelled)
    }

    pub(super) fn record(&self, id: u64) -> Option<&Record> {
        self.position(id).ok().map(|index| &self.records[index])
    }

    pub(super) fn position(&self, id: u64) -> Result<usize, usize> {
        self.records
            .binary_search_by_key(&id, |record| record.identity.id)
    }

    /// Whether `records` is as every method here leaves it, and so relies on.
    pub(super) fn is_well_formed(&self) -> bool {
        self.retained().next().is_some()
            && self
                .records
                .is_sorted_by(|a, b| a.identity.id < b.identity.id)
    }
}
