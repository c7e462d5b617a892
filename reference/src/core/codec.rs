//! The stored and sent form of commands, outcomes and snapshots: JSON, under a format version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::command::{Command, Outcome};
use super::registry::Registry;

/// Raised whenever an older reader could not read what is written.
const FORMAT_VERSION: u32 = 1;

/// Bytes that this version cannot read. A replica that meets one in its log must stop: skipping an
/// entry would part it from the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They were written by a later version.
    #[error("the data is in format {0}, and this binary reads up to {FORMAT_VERSION}: upgrade it")]
    NewerFormat(u32),
    /// They are damaged, or are something else.
    #[error("the data is damaged, or is not what was expected ({0}): restore it from a good copy")]
    Damaged(String),
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<T> {
    format: u32,
    body: T,
}

/// Says outright that there is no cluster, so that a missing body is not mistaken for none.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Snapshot<C> {
    Empty,
    Cluster(C),
}

fn encode(body: impl Serialize) -> Vec<u8> {
    let format = FORMAT_VERSION;
    serde_json::to_vec(&Envelope { format, body }).expect("these types always serialise")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    let damaged = |error: serde_json::Error| DecodeError::Damaged(error.to_string());
    match serde_json::from_slice::<Header>(bytes)
        .map_err(damaged)?
        .format
    {
        FORMAT_VERSION => Ok(serde_json::from_slice::<Envelope<T>>(bytes)
            .map_err(damaged)?
            .body),
        0 => Err(DecodeError::Damaged("there is no format 0".into())),
        newer => Err(DecodeError::NewerFormat(newer)),
    }
}

impl Command {
    /// The bytes to put in the log. Every later release reads them.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        decode(bytes)
    }
}

impl Outcome {
    /// The bytes to send back to a proposer on another machine.
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        decode(bytes)
    }
}

impl Registry {
    /// The whole registry, for your state machine's snapshot. Every later release reads it.
    pub fn snapshot(&self) -> Vec<u8> {
        encode(
            self.cluster
                .as_ref()
                .map_or(Snapshot::Empty, Snapshot::Cluster),
        )
    }

    /// Reads what [`Self::snapshot`] wrote.
    pub fn restore(bytes: &[u8]) -> Result<Self, DecodeError> {
        match decode::<Snapshot<Cluster>>(bytes)? {
            Snapshot::Empty => Ok(Self::new()),
            Snapshot::Cluster(mut cluster) if cluster.is_well_formed() => {
                cluster.relabel();
                let cluster = Some(cluster);
                Ok(Self { cluster })
            }
            Snapshot::Cluster(_) => Err(DecodeError::Damaged(
                "the records are out of order, or none is retained".into(),
            )),
        }
    }
}
