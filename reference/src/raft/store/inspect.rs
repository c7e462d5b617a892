//! Checks a store and reads what start-up needs, so that a refused directory is left as it was.

use std::collections::BTreeMap;
use std::fs::File;

use redb::{Database, ReadableDatabase, ReadableTable};

use super::log::decode_entry;
use super::machine::read_state;
use super::overlay::Overlay;
use super::receipt::Receipt;
use super::{FACTS, Failure, LOG, builder, fact, get_fact};
use crate::raft::base::error::Error;
use crate::raft::replica::history::{Landmark, landmark_of};
use crate::raft::replica::state::State;
use crate::raft::store::directory::{Birthmark, Directory, Owner};

#[derive(Clone, Debug, Default)]
pub(in crate::raft) struct Contents {
    pub(in crate::raft) starts: u64,
    pub(in crate::raft) high_water: u64,
    /// The highest log index that each other member has been seen to hold.
    pub(in crate::raft) witnessed: BTreeMap<u64, u64>,
    pub(in crate::raft) state: State,
    /// The entries that it has not applied, each with a nonce if it registers a start.
    pub(in crate::raft) unapplied: Vec<Landmark>,
    /// That of the directory in which it last served. Those of b8ef923 have none.
    pub(in crate::raft) birthmark: Option<Birthmark>,
    pub(super) syncs: u64,
}

/// Reads the whole file, to verify every page's checksum.
pub(in crate::raft) fn inspect(directory: &Directory, owner: &Owner) -> Result<Contents, Error> {
    let contents = read(directory.store_file()?, owner);
    let contents = contents.map_err(|it| explain_damage(directory, it))?;
    Receipt::check(directory, contents.syncs)?;
    Ok(contents)
}

pub(super) fn explain_damage(directory: &Directory, failure: Failure) -> Error {
    match failure.downcast::<Error>() {
        Ok(error) => *error,
        Err(cause) => directory.damaged_store(cause),
    }
}

pub(super) fn open_unchanged(file: File, owner: &Owner) -> Result<Database, Failure> {
    if file.metadata()?.len() == 0 {
        return Err("it is empty".into());
    }
    let mut builder = builder();
    builder.set_check_integrity_on_open(true);
    let database = builder.create_with_backend(Overlay::new(file)?)?;
    let facts = database.begin_read()?.open_table(FACTS)?;
    if get_fact::<Owner>(&facts, fact::OWNER)?.as_ref() != Some(owner) {
        return Err("it does not belong with member.json".into());
    }
    Ok(database)
}

fn read(file: File, owner: &Owner) -> Result<Contents, Failure> {
    let database = open_unchanged(file, owner)?;
    let view = database.begin_read()?;
    let (facts, log) = (view.open_table(FACTS)?, view.open_table(LOG)?);
    let state = read_state(&facts)?;
    let marks = [
        get_fact(&facts, fact::HIGH_WATER)?,
        log.last()?.map(|(index, _)| index.value()),
        state.applied_index(),
    ];
    let mut unapplied = Vec::new();
    for row in log.range(state.applied_index().map_or(0, |it| it + 1)..)? {
        let (index, entry) = row?;
        let entry = decode_entry(index.value(), entry.value())?;
        unapplied.push(landmark_of(&entry));
    }
    Ok(Contents {
        unapplied,
        birthmark: get_fact(&facts, fact::BIRTHMARK)?,
        syncs: get_fact(&facts, fact::SYNCS)?.unwrap_or(0),
        starts: get_fact(&facts, fact::STARTS)?.unwrap_or(0),
        high_water: marks.into_iter().flatten().max().unwrap_or(0),
        witnessed: get_fact(&facts, fact::WITNESSED)?.unwrap_or_default(),
        state,
    })
}
