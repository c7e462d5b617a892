//! Keeps other people's text as text: a name, a value, a member's message.

use unicode_properties::GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
use unicode_properties::UnicodeGeneralCategory;

/// `text` with whatever could move a terminal's cursor, reorder a line or not be seen spelt out.
/// The spelling is JSON's, so JSON keeps its meaning.
pub(super) fn plain(text: &str) -> String {
    let spell = |it: char| match (it, it.general_category()) {
        // Persian words and emoji are spelt with these joiners.
        ('\n' | '\t' | '\u{200c}' | '\u{200d}', _) => it.to_string(),
        ('\u{fffe}' | '\u{ffff}', _)
        | (_, Control | Format | LineSeparator | ParagraphSeparator) => {
            let spelt = |unit: &u16| format!("\\u{unit:04x}");
            it.encode_utf16(&mut [0; 2]).iter().map(spelt).collect()
        }
        _ => it.to_string(),
    };
    text.chars().map(spell).collect()
}

/// `message`, with only the start of any word that is too long to be a path that someone meant.
pub(super) fn without_long_words(message: &str) -> String {
    let cut = |word: &str| match word.len() {
        ..=1024 => word.to_owned(),
        _ => format!("{word:.60}…"),
    };
    Vec::from_iter(message.split(' ').map(cut)).join(" ")
}
