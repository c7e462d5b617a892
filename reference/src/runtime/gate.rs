//! Start-up, and an admitted process's view of the cluster version.

use std::hash::{BuildHasher, RandomState};

use tokio::sync::watch;

use super::error::Error;
use super::log::Log;
use super::start_counter::StartCounter;
use super::submit::submit;
use crate::core::binary::Binary;
use crate::core::command::{Command, Registration};
use crate::core::member::{Identity, Record};
use crate::core::refusal::Reason;
use crate::core::registry::Registry;
use crate::core::version::{Series, Version};

/// Proof that this process was admitted. Serve from when you have one until
/// [`dismissed`](Self::dismissed) returns.
///
/// **The cluster version can fall as well as rise**: by a pin, when a flagged older binary is
/// admitted, or to an older patch. So ask at each use and do not latch the answer.
///
/// A gate reads this replica, which may lag. To decide what a replicated command does, read the
/// [`Registry`] inside your state machine instead, where every replica sees the same version.
#[derive(Clone, Debug)]
pub struct Gate {
    admitted: Registration,
    registry: watch::Receiver<Registry>,
    /// What [`Self::changed`] last returned, or the version at admission.
    last_seen: Version,
}

impl Gate {
    /// Asks the cluster to admit this process. Call it at every start, first or later, before
    /// serving anything or migrating anything on disk.
    ///
    /// Lost proposals are tried again, so without a quorum this waits for ever. It may be dropped
    /// to give up, though the binary may then be recorded all the same.
    pub async fn start(
        log: &impl Log,
        starts: &impl StartCounter,
        identity: Identity,
        binary: Binary,
    ) -> Result<Self, Error> {
        let incarnation = starts.count_start().await.map_err(Error::StartCounter)?;
        let mut admitted = Registration::new(identity, incarnation, binary);
        admitted.answers_for_migrations = true;
        // Always ten digits, so that a simulation's messages have the same sizes in every run.
        admitted.nonce = RandomState::new().hash_one(incarnation) as u32 | 1 << 31;
        let answer = submit(log, Command::Register(admitted.clone())).await;
        if matches!(&answer, Err(Error::Refused(it)) if it.reason() == Reason::Superseded) {
            let uncounted = starts.uncount_start(incarnation).await;
            uncounted.map_err(Error::StartCounter)?;
        }
        answer?;

        // The answer can outrun this replica, which may still be replaying versions long gone.
        let mut registry = log.registry();
        let last_seen = {
            let has_caught_up = |registry: &Registry| {
                let record = registry.record(admitted.identity.id);
                record.is_some_and(|record| record.incarnation >= incarnation)
            };
            let caught_up = registry.wait_for(has_caught_up).await;
            version_while_admitted(&*caught_up.map_err(|_| Error::LogClosed)?, &admitted)?
        };
        tracing::info!(member = %admitted.identity, binary = %admitted.binary, cluster_version = %last_seen, "admitted");
        Ok(Self {
            admitted,
            registry,
            last_seen,
        })
    }

    /// The cluster version now.
    pub fn cluster_version(&self) -> Version {
        let registry = self.registry.borrow();
        registry
            .cluster_version()
            .unwrap_or(&self.last_seen)
            .clone()
    }

    /// Whether the cluster version is `version` or later, so that what `version` brought may be used.
    pub fn is_active(&self, version: &Version) -> bool {
        self.cluster_version() >= *version
    }

    /// The members that keep the cluster version from moving. See [`Registry::held_by`].
    pub fn held_by(&self) -> Vec<Record> {
        let registry = self.registry.borrow();
        registry.held_by().into_iter().cloned().collect()
    }

    /// Waits until [`is_active`](Self::is_active), or fails as [`dismissed`](Self::dismissed) does.
    pub async fn wait_until_active(&self, version: &Version) -> Result<(), Error> {
        self.wait_for(|current| current >= version).await.map(drop)
    }

    /// Whether the data has been migrated to `series` or a later one, and so has no older format left.
    pub fn is_migrated(&self, series: Series) -> bool {
        let registry = self.registry.borrow();
        registry.floor() >= Some(series)
            && registry
                .pending_migration()
                .is_none_or(|it| it.series > series)
    }

    /// Waits until [`is_migrated`](Self::is_migrated), or fails as [`dismissed`](Self::dismissed) does.
    pub async fn wait_until_migrated(&self, series: Series) -> Result<(), Error> {
        self.wait_for(|_| self.is_migrated(series)).await.map(drop)
    }

    /// Waits until the cluster version differs, up or down, from the one that this last returned,
    /// or at first from the one at admission. Versions that come and go in between are not seen.
    ///
    /// Fails as [`dismissed`](Self::dismissed) does. It is safe to cancel.
    pub async fn changed(&mut self) -> Result<Version, Error> {
        self.last_seen = self.wait_for(|current| *current != self.last_seen).await?;
        Ok(self.last_seen.clone())
    }

    /// Waits until this process must stop serving, and says why: its member was expelled, a later
    /// start of it was admitted, or the log shut down.
    ///
    /// A replica that is cut off hears of none of these. Where that matters, confirm each request
    /// with the leader too.
    pub async fn dismissed(&self) -> Error {
        loop {
            if let Err(error) = self.wait_for(|_| false).await {
                return error;
            }
        }
    }

    pub(super) fn admitted(&self) -> &Registration {
        &self.admitted
    }

    async fn wait_for(&self, wanted: impl Fn(&Version) -> bool) -> Result<Version, Error> {
        let mut registry = self.registry.clone();
        loop {
            let version = version_while_admitted(&registry.borrow_and_update(), &self.admitted)?;
            if wanted(&version) {
                return Ok(version);
            }
            registry.changed().await.map_err(|_| Error::LogClosed)?;
        }
    }
}

fn version_while_admitted(registry: &Registry, admitted: &Registration) -> Result<Version, Error> {
    match registry.dismissal(admitted) {
        Some(refusal) => Err(refusal.into()),
        None => registry.cluster_version().cloned().ok_or(Error::LogClosed),
    }
}
