//! A backup's file: a first line, then frames, then a SHA-256 of all that came before.
//!
//! Each frame is its length in four bytes, and then a value in [the stored format](format). The first
//! is the state. The rest are runs of rows, and an empty run is the last.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, ErrorKind::UnexpectedEof, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::raft::base::error::{Error, ErrorKind};
use crate::raft::base::format;
use crate::raft::replica::entry::Pairs;
use crate::raft::replica::state::State;

const FIRST_LINE: &[u8] = b"skewgate backup\n";
/// Far more than any frame, so that a damaged length cannot ask for all the memory there is.
const FRAME_BYTES: u32 = 64 << 20;

/// Turns a state, and then its rows, into a backup's bytes.
pub(in crate::raft) struct Encoder(Context);

impl Encoder {
    pub(in crate::raft) fn begin(state: &State) -> (Self, Bytes) {
        let mut encoder = Self(Context::new(&SHA256));
        encoder.0.update(FIRST_LINE);
        let bytes = [FIRST_LINE, &encoder.frame(&state.pack())].concat();
        (encoder, bytes.into())
    }

    fn frame(&mut self, value: &impl Serialize) -> Vec<u8> {
        let value = format::encode(value);
        let frame = [&(value.len() as u32).to_be_bytes(), &value[..]].concat();
        self.0.update(&frame);
        frame
    }

    /// With no `rows`, this ends the backup.
    pub(in crate::raft) fn rows(&mut self, rows: &Pairs) -> Bytes {
        let mut bytes = self.frame(rows);
        if rows.is_empty() {
            bytes.extend(self.0.clone().finish().as_ref());
        }
        bytes.into()
    }
}

/// Nothing that it returns can be trusted until it has returned the last of the rows.
pub(in crate::raft) struct Decoder {
    path: PathBuf,
    file: BufReader<File>,
    digest: Context,
}

impl Decoder {
    pub(in crate::raft) fn open(path: &Path) -> Result<(Self, State), Error> {
        let file = File::open(path).map_err(|it| unreadable(path, it))?;
        let mut decoder = Self {
            path: path.to_owned(),
            file: BufReader::new(file),
            digest: Context::new(&SHA256),
        };
        if !FIRST_LINE.eq(&decoder.take(FIRST_LINE.len())?) {
            return Err(decoder.damaged("it does not begin as one does"));
        }
        let state = decoder.frame::<State<Bytes>>()?.unpack()?;
        Ok((decoder, state))
    }

    fn damaged(&self, cause: &str) -> Error {
        ErrorKind::Invalid.error(format!(
            "{} is damaged, or is not a backup: {cause}. Use another copy of it.",
            self.path.display()
        ))
    }

    fn take(&mut self, length: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; length];
        self.file
            .read_exact(&mut bytes)
            .map_err(|error| match error.kind() {
                UnexpectedEof => self.damaged("it is cut short"),
                _ => unreadable(&self.path, error),
            })?;
        self.digest.update(&bytes);
        Ok(bytes)
    }

    fn frame<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let length = self
            .take(4)?
            .into_iter()
            .fold(0, |high, low| high << 8 | u32::from(low));
        if length > FRAME_BYTES {
            return Err(self.damaged("a part of it is too long"));
        }
        let what = format!("the backup {}", self.path.display());
        format::decode(&what, &self.take(length as usize)?)
    }

    /// The next rows, or `None` once the whole file is known to be as it was written.
    pub(in crate::raft) fn rows(&mut self) -> Result<Option<Pairs>, Error> {
        let rows: Pairs = self.frame()?;
        if !rows.is_empty() {
            return Ok(Some(rows));
        }
        let expected = self.digest.clone().finish();
        if self.take(SHA256_OUTPUT_LEN)? != expected.as_ref() || self.take(1).is_ok() {
            return Err(self.damaged("its checksum does not match"));
        }
        Ok(None)
    }

    /// Reads all of `path`, and returns its state.
    pub(in crate::raft) fn verify(path: &Path) -> Result<State, Error> {
        let (mut decoder, state) = Self::open(path)?;
        while decoder.rows()?.is_some() {}
        Ok(state)
    }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    ErrorKind::Invalid.error(format!(
        "cannot read {}: {cause}. Check the path.",
        path.display()
    ))
}
