//! Reads a file that a person may have saved with any editor.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::base::error::InputError;

/// Reads UTF-8, or UTF-16 with a byte-order mark, up to `limit_mib` mebibytes.
pub(crate) fn read(path: &Path, limit_mib: u64) -> Result<String, InputError> {
    read_from(File::open(path), path, limit_mib)
}

/// As [`read`], from a `source` that messages call `path`.
pub(crate) fn read_from(
    source: std::io::Result<impl Read>,
    path: &Path,
    limit_mib: u64,
) -> Result<String, InputError> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    source
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            let message = format!("cannot read {}: {error}", path.display());
            InputError::new(message, "give the path of a readable file")
        })?;
    decode(&bytes, limit_mib).map_err(|error| error.in_file(path.display()))
}

/// As [`read`], for a file's bytes.
pub(crate) fn decode(bytes: &[u8], limit_mib: u64) -> Result<String, InputError> {
    if bytes.len() as u64 > limit_mib << 20 {
        return Err(too_large(limit_mib));
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(InputError::new(
            "the file is not UTF-8 or UTF-16 text",
            "save it as UTF-8",
        )),
    }
}

pub(crate) fn too_large(limit_mib: u64) -> InputError {
    let message = format!("the file is larger than the limit of {limit_mib} MiB");
    InputError::new(message, "check that this is the file you meant")
}
