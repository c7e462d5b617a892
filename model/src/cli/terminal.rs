//! Standard output, standard error and the exit code.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use crate::error::InputError;

/// How a command ends. Of several results, the greatest stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Everything is as expected.
    AsExpected,
    /// A limit was hit before a verdict.
    NoAnswer,
    /// A verdict differs from what was expected, or an implementation diverged.
    Unexpected,
    /// The arguments, a spec or a trace cannot be used.
    BadInput,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::AsExpected => 0,
            Exit::Unexpected => 1,
            Exit::BadInput => 2,
            Exit::NoAnswer => 3,
        })
    }
}

/// Prints a line of results, in colour only where that is wanted. A reader that has gone away is
/// no error, so that the exit code still gives the verdict.
pub fn print(text: impl Display) -> Result<(), InputError> {
    match writeln!(anstream::stdout().lock(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(InputError::new(
            format!("cannot write the results: {error}"),
            "send standard output somewhere that has room",
        )),
        _ => Ok(()),
    }
}

/// Prints a line on standard error.
pub fn print_note(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr().lock(), "{text}");
}

/// Prints a diagnostic on standard error.
pub fn print_error(error: &InputError) -> Exit {
    print_note(error);
    Exit::BadInput
}
