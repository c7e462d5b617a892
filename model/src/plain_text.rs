//! Keeps other people's text as text: a file's name, an adapter's answer, a line of a log.

use std::fmt::{Display, Write};

/// Whether it could move a terminal's cursor, reorder a line, or make XML ill-formed.
pub(crate) fn is_not_text(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` on one line, with whatever is not text spelt out. The spelling is JSON's, so JSON keeps
/// its meaning.
pub fn plain(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if is_not_text(character) {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}
