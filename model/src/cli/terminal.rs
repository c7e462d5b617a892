//! Standard output and standard error.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use super::progress::without_bar;
use crate::base::error::InputError;
use crate::base::text::plain;
use crate::report::exit::Exit;
use crate::report::text::own_escapes;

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
    match without_bar(|| writeln!(anstream::stdout().lock(), "{}", harmless(text))) {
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
    let _ = without_bar(|| writeln!(anstream::stderr().lock(), "{}", harmless(text)));
}

/// Prints a diagnostic on standard error.
pub fn print_error(error: &InputError) -> Exit {
    print_note(error);
    Exit::BadInput
}
