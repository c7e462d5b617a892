//! Standard output, standard error and the exit code.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use super::plain_text::{plain, without_long_words};
use crate::raft::{Error, ErrorKind};

/// Much of it comes from the cluster, so it is kept as text.
pub(super) fn print(text: impl AsRef<str>) -> Result<(), Error> {
    print_bytes(plain(text.as_ref()))
}

/// On standard error, where there is nowhere left to report a failure to.
pub(super) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", without_long_words(&plain(text)));
}

/// A reader that has gone away is no error.
pub(super) fn print_bytes(bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut output = io::stdout().lock();
    match output
        .write_all(bytes.as_ref())
        .and_then(|()| output.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(ErrorKind::Invalid.error(format!(
                "cannot write the results: {error}. Send standard output somewhere that has room."
            )))
        }
        _ => Ok(()),
    }
}

/// Runs `work` on a runtime of its own, and turns its result into an exit code.
pub(super) fn conclude(work: impl Future<Output = Result<(), Error>>, is_node: bool) -> ExitCode {
    let result = match tokio::runtime::Runtime::new() {
        Ok(runtime) => {
            let result = runtime.block_on(work);
            // A name lookup that is stuck must not keep the process alive.
            runtime.shutdown_background();
            result
        }
        Err(error) => Err(ErrorKind::Failed.error(format!("cannot start: {error}."))),
    };
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    note(&format!("error: {error}"));
    ExitCode::from(match error.kind() {
        ErrorKind::Refused if is_node => 4,
        ErrorKind::Unauthorised if is_node => 2,
        ErrorKind::Refused | ErrorKind::WouldLoseQuorum | ErrorKind::Unauthorised => 1,
        ErrorKind::Invalid
        | ErrorKind::TooLarge
        | ErrorKind::Directory
        | ErrorKind::UnknownFormat => 2,
        ErrorKind::Unavailable | ErrorKind::Undecided | ErrorKind::Failed | ErrorKind::Stopped => 3,
    })
}

/// Reads up to `limit` bytes and one more, so that the caller can tell that there were too many.
pub(super) fn read_up_to(limit: usize, path: &Path) -> Result<Vec<u8>, Error> {
    let source: io::Result<Box<dyn Read>> = match path.to_str() {
        Some("-") => Ok(Box::new(io::stdin())),
        _ => std::fs::File::open(path).map(|file| Box::new(file) as _),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|it| it.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        ErrorKind::Invalid.error(format!(
            "cannot read {}: {error}. Check the path.",
            path.display()
        ))
    })?;
    Ok(bytes)
}
