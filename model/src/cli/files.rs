//! Writing a file whole, and never over another by mistake.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{Builder, NamedTempFile};

use crate::base::error::InputError;

/// Begins the name of what is still being written.
pub(super) const DRAFT: &str = ".skewgate-";

pub(super) fn cannot_write(path: &Path, error: &io::Error) -> InputError {
    InputError::new(
        format!("cannot write {}: {error}", path.display()),
        "choose a directory that you can write to, and that has room",
    )
}

pub(super) fn has_text(path: &Path, text: &str) -> bool {
    let is_as_long = path
        .metadata()
        .is_ok_and(|it| it.len() == text.len() as u64);
    is_as_long && std::fs::read(path).is_ok_and(|it| it == text.as_bytes())
}

pub(super) fn is_free(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

/// A temporary file with the permissions of any other.
pub(super) fn draft(directory: &Path) -> io::Result<NamedTempFile> {
    Builder::new()
        .prefix(DRAFT)
        .make_in(directory, |path| File::create_new(path))
}
