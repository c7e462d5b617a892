//! The cluster, as one member reports it.

use serde::{Deserialize, Serialize};

use crate::core::member::Record;
use crate::core::registry::Registry;
use crate::core::version::{Series, Version};
use crate::raft::base::error::Error;
use crate::raft::report::event::name_in;
use crate::raft::security::credential::expiry_warning;

/// The cluster, as one member reports it. It serialises to what `skewgate status` prints as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// `None` only from a joiner that has been sent nothing yet.
    pub cluster_version: Option<Version>,
    /// The series that may start.
    pub window: Vec<Series>,
    /// The series that may start only with `next-cluster-version-compatible`.
    pub flagged_window: Vec<Series>,
    /// The operator's ceiling on the cluster version.
    pub pin: Option<Version>,
    /// The series that no binary or pin may be below. See [`Registry::floor`].
    pub floor: Option<Series>,
    /// The highest series whose migration has begun.
    pub data_format: Option<Series>,
    /// The migration that is under way or next due.
    pub migration: Option<MigrationStatus>,
    /// The names of those who keep the version from moving. See [`Registry::held_by`].
    pub held_by: Vec<String>,
    /// The retained members, by name.
    pub members: Vec<MemberStatus>,
    /// The name of the member that this is from.
    pub reported_by: String,
    /// Whether that member is serving, and a quorum confirmed that it is up to date. If not, all of
    /// this is only what it last knew.
    pub quorum: bool,
    /// Why not.
    pub warning: Option<String>,
    /// A sentence for each member whose certificate ends within 30 days.
    pub certificate_warnings: Vec<String>,
}

/// A migration that has not finished, in a [`Status`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MigrationStatus {
    /// The series that it is to.
    pub series: Series,
    /// The name of the member whose turn it is, if it is anyone's.
    pub runner: Option<String>,
    /// How much is done. For `skewgate node`, that is in rows.
    pub done: u64,
    /// How much there is to do in all, or 0 if that is not known yet.
    pub total: u64,
    /// Why its last attempt failed. It is being tried again.
    pub error: Option<String>,
    /// The members whose binaries lack it. It does not begin while there are any.
    pub waits_for: Vec<String>,
}

/// One member in a [`Status`]. The figures are its own, and `None` if it cannot be reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemberStatus {
    /// Its name.
    pub name: String,
    /// Where it last registered from, if it registered itself.
    pub address: Option<String>,
    /// The binary that it last registered.
    pub version: Version,
    /// Whether that had `next-cluster-version-compatible`.
    pub flagged: bool,
    /// Whether it answered just now.
    pub reachable: bool,
    /// Whether the process that answered has been admitted.
    pub serving: bool,
    /// Whether it leads, with a quorum.
    pub leader: bool,
    /// Whether it has no vote.
    pub learner: bool,
    /// Its Raft term.
    pub term: Option<u64>,
    /// The index of the last entry in its log.
    pub log_index: Option<u64>,
    /// The index of the last entry that it has applied.
    pub applied_index: Option<u64>,
    /// Bytes of keys and values, not of its file.
    pub database_size: Option<u64>,
    /// When its certificate ends, as in RFC 3339. It is `None` without TLS too.
    pub certificate_expiry: Option<String>,
}

impl MemberStatus {
    fn certificate_warning(&self) -> Option<String> {
        let expiry = humantime::parse_rfc3339(self.certificate_expiry.as_ref()?);
        expiry_warning(&self.name, expiry.ok()?)
    }
}

/// Puts `i2` before `i10`.
fn name_order(name: &str) -> (String, usize, String) {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    (stem.to_owned(), name.len(), name.to_owned())
}

fn names(records: Vec<&Record>) -> Vec<String> {
    let mut names = Vec::from_iter(records.iter().map(|it| it.identity.name.clone()));
    names.sort_by_cached_key(|name| name_order(name));
    names
}

impl Status {
    pub(in crate::raft) fn new(
        reported_by: &str,
        doubt: Option<Error>,
        registry: &Registry,
        mut members: Vec<MemberStatus>,
    ) -> Self {
        let window = registry.window();
        let own = registry.cluster_version().map(Version::series);
        let following = window.iter().flat_map(|it| it.following()).copied();
        let held_by = names(registry.held_by());
        let awaited = registry
            .awaited_migration()
            .map(|(series, lacking)| MigrationStatus {
                series,
                runner: None,
                done: 0,
                total: 0,
                error: None,
                waits_for: names(lacking),
            });
        members.sort_by_cached_key(|member| name_order(&member.name));
        Self {
            cluster_version: registry.cluster_version().cloned(),
            window: own.into_iter().chain(following).collect(),
            flagged_window: window
                .iter()
                .flat_map(|it| it.preceding())
                .copied()
                .collect(),
            pin: registry.pin().cloned(),
            floor: registry.floor(),
            data_format: registry.data_format(),
            migration: registry
                .pending_migration()
                .map(|it| MigrationStatus {
                    series: it.series,
                    runner: it.lease.map(|lease| name_in(registry, lease.member())),
                    done: it.progress.done,
                    total: it.progress.total,
                    error: it.progress.error,
                    waits_for: Vec::new(),
                })
                .or(awaited),
            held_by,
            certificate_warnings: members
                .iter()
                .filter_map(MemberStatus::certificate_warning)
                .collect(),
            members,
            reported_by: reported_by.to_owned(),
            quorum: doubt.is_none(),
            warning: doubt.map(|error| error.to_string()),
        }
    }

    /// The retained member with this name.
    pub fn member(&self, name: &str) -> Option<&MemberStatus> {
        self.members.iter().find(|member| member.name == name)
    }
}
