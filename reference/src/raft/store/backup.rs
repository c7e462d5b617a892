//! Makes a backup of a stopped member's directory, and a new cluster's directory of a backup.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use redb::{ReadableDatabase, ReadableTable};
use tempfile::NamedTempFile;

use super::archive::{Decoder, Encoder};
use super::directory::{self, Directory, Owner};
use super::inspect::{explain_damage, open_unchanged};
use super::log::decode_entry;
use super::machine::{read_state, resize};
use super::receipt::Receipt;
use super::snapshot::{next_batch, owned_rows};
use super::{FACTS, Failure, LOG, Store, VALUES, fact, get_fact, set_fact};
use crate::core::member::Identity;
use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::host::Host;
use crate::raft::replica::entry::Ballot;
use crate::raft::replica::row;
use crate::raft::replica::state::State;

/// A backup that is being written. It has another name until it is whole, and is private.
pub(in crate::raft) struct Draft<'a> {
    file: NamedTempFile,
    path: PathBuf,
    written: u64,
    /// Is told how many bytes are written, and about how many there will be.
    progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<'a> Draft<'a> {
    pub(in crate::raft) fn new(
        path: &Path,
        progress: &'a (dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        if path.symlink_metadata().is_ok() {
            return Err(unwritable(path, "it is there already"));
        }
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(".skewgate-")
            .tempfile_in(path.with_file_name(""));
        Ok(Self {
            file: file.map_err(|it| unwritable(path, it.kind()))?,
            path: path.to_owned(),
            written: 0,
            progress,
        })
    }

    pub(in crate::raft) fn write(&mut self, bytes: &[u8], size: u64) -> Result<(), Error> {
        self.written += bytes.len() as u64;
        (self.progress)(self.written, size.max(self.written));
        (self.file.as_file().write_all(bytes)).map_err(|it| unwritable(&self.path, it))
    }

    /// Reads it back, and gives it its name.
    pub(in crate::raft) fn finish(self) -> Result<(), Error> {
        Decoder::verify(self.file.path()).map_err(|_| {
            ErrorKind::Unavailable.error("the backup did not arrive whole. Try again.")
        })?;
        let steps = || {
            self.file.as_file().sync_all()?;
            self.file.persist_noclobber(&self.path)?;
            directory::sync_directory(&self.path.with_file_name("."))
        };
        steps().map_err(|it| unwritable(&self.path, it))
    }
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    ErrorKind::Invalid.error(format!(
        "cannot write {}: {cause}. Name a new file, in a directory that this user can write to and that has room.",
        path.display()
    ))
}

/// Changes nothing in `data_dir`.
pub(in crate::raft) fn back_up(data_dir: &Path, mut draft: Draft) -> Result<(), Error> {
    let (directory, owner, file) = Directory::visit(data_dir)?;
    let mut copy = |file| -> Result<(), Failure> {
        let database = open_unchanged(file, &owner)?;
        let view = database.begin_read()?;
        let (facts, values) = (view.open_table(FACTS)?, view.open_table(VALUES)?);
        Receipt::check(&directory, get_fact(&facts, fact::SYNCS)?.unwrap_or(0))?;
        let stored = |key: &str| -> Result<_, Failure> {
            Ok(values
                .get(key)?
                .map(|it| Bytes::copy_from_slice(it.value())))
        };
        // A write may have been acknowledged though this member never heard that it had committed.
        let (mut state, mut later) = (read_state(&facts)?, BTreeMap::new());
        for entry in view
            .open_table(LOG)?
            .range(state.applied_index().map_or(0, |it| it + 1)..)?
        {
            let (index, entry) = entry?;
            let effect = state.apply(decode_entry(index.value(), entry.value())?)?;
            let format = state.registry.data_format();
            for key in effect.rewritten {
                let row = later.get(&key).cloned().or(stored(&key)?);
                later.extend(row.map(|it| (key, row::rewrite(format, &it))));
            }
            later.extend(
                effect
                    .pairs
                    .into_iter()
                    .map(|(key, it)| (key, row::encode(format, it))),
            );
        }
        if state.registry.cluster_version().is_none() {
            let problem = "has none of the cluster's data yet. Back up another member.";
            return Err(directory::refuse(data_dir, problem).into());
        }
        let (mut encoder, first) = Encoder::begin(&state);
        draft.write(&first, state.size)?;
        let earlier = owned_rows(values.iter()?);
        let earlier = earlier.filter(|it| !it.as_ref().is_ok_and(|it| later.contains_key(&it.0)));
        let mut rows = earlier.chain(later.iter().map(|(key, it)| Ok((key.clone(), it.clone()))));
        loop {
            let run = next_batch(&mut rows)?;
            draft.write(&encoder.rows(&run), state.size)?;
            if run.is_empty() {
                return Ok(());
            }
        }
    };
    copy(file).map_err(|it| explain_damage(&directory, it))?;
    draft.finish()
}

/// Gives the empty `directory` to `owner`, as the only member of a cluster with the backup's data.
pub(in crate::raft) fn restore(
    host: &dyn Host,
    backup: &Path,
    directory: &Directory,
    owner: &Owner,
) -> Result<(), Error> {
    let (mut decoder, saved) = Decoder::open(backup)?;
    let mut state = State::refounded(saved, Identity::new(owner.id, &owner.name));
    Store::create_with(host, directory, owner, |database| {
        while let Some(rows) = decoder.rows()? {
            let change = database.begin_write()?;
            let mut values = change.open_table(VALUES)?;
            for (key, value) in rows {
                let old = values.insert(&*key, &*value)?.map(|it| it.value().len());
                resize(&mut state.size, &key, &value, old);
            }
            drop(values);
            change.commit()?;
        }
        let (change, last) = (
            database.begin_write()?,
            state.applied.ok_or("it has no entry")?,
        );
        set_fact(&change, fact::STATE, &state.pack())?;
        // The log begins after the data, so whoever joins is sent that as a snapshot.
        set_fact(&change, fact::PURGED, &last)?;
        set_fact(
            &change,
            fact::VOTE,
            &Ballot {
                term: last.term,
                candidate: last.leader,
                won: true,
            },
        )?;
        Ok(change.commit()?)
    })
}
