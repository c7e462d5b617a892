//! Standard output, standard error and the exit code.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use super::text::own_escapes;
use crate::error::InputError;
use crate::plain_text::plain;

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

/// Lets through line ends, tabs and our own colours. Whatever else is not text came from outside.
fn harmless(text: impl Display) -> String {
    let (text, own) = (text.to_string(), own_escapes());
    let (mut rest, mut shown) = (&text[..], String::new());
    while let Some(place) = rest.find(['\n', '\t', '\u{1b}']) {
        let (before, after) = rest.split_at(place);
        shown += &plain(before);
        let mut allowed = own.iter().map(String::as_str).chain(["\n", "\t"]);
        let allowed = allowed.find(|it| after.starts_with(it));
        shown += &allowed.map_or_else(|| plain('\u{1b}'), str::to_owned);
        rest = &after[allowed.map_or(1, str::len)..];
    }
    shown + &plain(rest)
}

/// Prints a line of results, in colour only where that is wanted. A reader that has gone away is
/// no error, so that the exit code still gives the verdict.
pub fn print(text: impl Display) -> Result<(), InputError> {
    match writeln!(anstream::stdout().lock(), "{}", harmless(text)) {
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
    let _ = writeln!(anstream::stderr().lock(), "{}", harmless(text));
}

/// Prints a diagnostic on standard error.
pub fn print_error(error: &InputError) -> Exit {
    print_note(error);
    Exit::BadInput
}
