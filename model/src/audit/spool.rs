//! A history's lines in a temporary file, so that a long one takes no more memory than a short one.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use super::line::Line;
use crate::base::error::InputError;

const LINES_IN_A_CHUNK: usize = 2048;
const BYTES_IN_MEMORY: usize = 256 << 10;
/// The search looks a little ahead, and goes a little back.
const CHUNKS_AT_HAND: usize = 3;

pub(super) struct Spool {
    file: SpooledTempFile,
    /// Each chunk's offset and length.
    chunks: Vec<(u64, usize)>,
    /// The lines after the last chunk.
    tail: Vec<Line>,
    at_hand: VecDeque<(usize, Vec<Line>)>,
}

fn unusable(error: io::Error) -> InputError {
    InputError::new(
        format!("cannot keep the history in a temporary file: {error}"),
        "set TMPDIR to a directory that has room",
    )
}

impl Spool {
    pub(super) fn new() -> Self {
        Self {
            file: SpooledTempFile::new(BYTES_IN_MEMORY),
            chunks: Vec::new(),
            tail: Vec::new(),
            at_hand: VecDeque::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.chunks.len() * LINES_IN_A_CHUNK + self.tail.len()
    }

    pub(super) fn push(&mut self, line: Line) -> Result<(), InputError> {
        self.tail.push(line);
        if self.tail.len() == LINES_IN_A_CHUNK {
            let lines = std::mem::take(&mut self.tail);
            let place = self.write(&lines).map_err(unusable)?;
            self.chunks.push(place);
        }
        Ok(())
    }

    pub(super) fn get(&mut self, index: usize) -> Result<Line, InputError> {
        let (chunk, place) = (index / LINES_IN_A_CHUNK, index % LINES_IN_A_CHUNK);
        if chunk == self.chunks.len() {
            return Ok(self.tail[place]);
        }
        if let Some((_, lines)) = self.at_hand.iter().find(|it| it.0 == chunk) {
            return Ok(lines[place]);
        }
        let lines = self.read(chunk).map_err(unusable)?;
        self.at_hand.truncate(CHUNKS_AT_HAND - 1);
        self.at_hand.push_front((chunk, lines));
        self.get(index)
    }

    /// Lets `change` at each line, with its index, from the first to the last or `backwards`.
    pub(super) fn revise(
        &mut self,
        backwards: bool,
        mut change: impl FnMut(usize, &mut Line),
    ) -> Result<(), InputError> {
        let in_order =
            |count: usize| (0..count).map(move |it| if backwards { count - 1 - it } else { it });
        self.at_hand.clear();
        for chunk in in_order(self.chunks.len() + 1) {
            let mut change_all = |lines: &mut [Line]| {
                in_order(lines.len())
                    .for_each(|it| change(chunk * LINES_IN_A_CHUNK + it, &mut lines[it]));
            };
            if chunk == self.chunks.len() {
                change_all(&mut self.tail);
            } else {
                let mut lines = self.read(chunk).map_err(unusable)?;
                change_all(&mut lines);
                self.chunks[chunk] = self.write(&lines).map_err(unusable)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, lines: &[Line]) -> io::Result<(u64, usize)> {
        let bytes = postcard::to_stdvec(lines).map_err(io::Error::other)?;
        let offset = self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(&bytes).map(|()| (offset, bytes.len()))
    }

    fn read(&mut self, chunk: usize) -> io::Result<Vec<Line>> {
        let (offset, length) = self.chunks[chunk];
        let mut bytes = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}
