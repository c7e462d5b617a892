//! Who a member is, and what the registry holds about it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::binary::Binary;

/// A member, for as long as its data lives.
///
/// The id is never used again, even after an expel: a machine that comes back with an empty disk
/// needs a new one. The name is for people, and is free again once its holder is expelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Identity {
    /// Unique for the life of the cluster. A Raft node id does well.
    pub id: u64,
    /// Unique among retained members.
    pub name: String,
}

impl Identity {
    /// The member with this id and name.
    pub fn new(id: u64, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { id, name }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name)
    }
}

/// What the registry holds about a member. It says nothing of whether the member is up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Record {
    /// Who it is.
    pub identity: Identity,
    /// The binary that it last registered.
    pub binary: Binary,
    /// The start that registered it. It is 0 for a founder that has not started yet.
    pub incarnation: u64,
    pub(crate) nonce: u32,
    /// An expelled member counts for nothing, and nothing that it asks for is accepted.
    pub expelled: bool,
}
