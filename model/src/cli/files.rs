//! Writing a file whole, and never over another by mistake.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::Builder;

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

/// Writes `text` under another name, and then gives it its own. It replaces a file only if it `may`.
pub(super) fn write_whole(path: &Path, text: &str, may_replace: bool) -> io::Result<()> {
    // It gets the permissions of any other file, and its errors do not name the draft.
    let mut draft = Builder::new()
        .prefix(DRAFT)
        .make_in(path.with_file_name(""), |it| File::create_new(it))?;
    draft.as_file_mut().write_all(text.as_bytes())?;
    match may_replace {
        true => draft.persist(path)?,
        false => draft.persist_noclobber(path)?,
    };
    Ok(())
}
