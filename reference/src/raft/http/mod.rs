//! HTTP, for members and clients alike.

pub(super) mod keep_alive;
pub(super) mod transport;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::core::version::Version;

pub(super) mod path {
    pub(in crate::raft) const PEER: &str = "/peer";
    pub(in crate::raft) const HEALTH: &str = "/health";
    pub(in crate::raft) const VERSION: &str = "/version";
    pub(in crate::raft) const STATUS: &str = "/status";
    pub(in crate::raft) const METRICS: &str = "/metrics";
    pub(in crate::raft) const MEMBERS: &str = "/members";
    pub(in crate::raft) const VALUES: &str = "/kv";
    pub(in crate::raft) const EXPEL: &str = "/expel";
    pub(in crate::raft) const PIN: &str = "/pin";
    pub(in crate::raft) const UNPIN: &str = "/unpin";
    pub(in crate::raft) const BACKUP: &str = "/backup";
    pub(in crate::raft) const LEADER: &str = "/leader";
}

/// How long a connection may take to send a request's head, or the next part of its body.
pub(super) const IDLE_LIMIT: Duration = Duration::from_secs(30);

/// On every response, so that another server's `200 OK` is never taken for a member's.
pub(super) const FORMAT_HEADER: &str = "skewgate-format";

/// How many milliseconds a status may wait for a quorum, so that its caller still gets an answer.
pub(super) const PATIENCE_HEADER: &str = "skewgate-patience";

/// About how many bytes a backup has.
pub(super) const SIZE_HEADER: &str = "skewgate-size";

/// The `error` of a key that has no value.
pub(super) const NOT_FOUND: &str = "not-found";

/// The body of every response that is not a success.
#[derive(Serialize, Deserialize)]
pub(super) struct Problem {
    pub(super) error: String,
    pub(super) message: String,
    /// The registry's, if it refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<String>,
}

/// Who has a name, or last had it.
#[derive(Serialize, Deserialize)]
pub(super) struct Holder {
    pub(super) id: u64,
    pub(super) expelled: bool,
}

/// The pin, and a revision that any later pin or unpin outdates.
#[derive(Serialize, Deserialize)]
pub(super) struct PinNow {
    pub(super) version: Option<Version>,
    pub(super) revision: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpelBody {
    pub(super) name: String,
    pub(super) id: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LeaderBody {
    pub(super) name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PinBody {
    pub(super) version: Version,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) replace: bool,
    pub(super) revision: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct UnpinBody {
    pub(super) revision: u64,
}
