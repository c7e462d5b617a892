//! Words for messages, and other people's text kept as text: a file's name, an adapter's answer.

use std::fmt::{Display, Write};

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// A message shows this much of what a user wrote.
const QUOTED_CHARACTERS: usize = 60;

/// Whether it could move a terminal's cursor, reorder or break a line, or cannot be seen at all.
pub(crate) fn is_not_text(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator};
    match character {
        ' '..='~' => false,
        // Persian words and emoji are spelt with these joiners.
        '\u{200c}' | '\u{200d}' => false,
        // XML forbids these.
        '\u{fffe}' | '\u{ffff}' => true,
        _ => matches!(
            character.general_category(),
            Control | Format | LineSeparator | ParagraphSeparator
        ),
    }
}

/// `text` on one line, with whatever is not text spelt out. The spelling is JSON's, so JSON keeps
/// its meaning.
pub fn plain(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if is_not_text(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The start of `text`, made [`plain`].
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => plain(&text[..end]) + "…",
        None => plain(text),
    }
}

/// `message`, with only the start of any word that is too long to be a path that someone meant.
pub(crate) fn without_long_words(message: &str) -> String {
    const LONGEST: usize = 1024;
    let cut = |word: &str| match word.len() {
        ..=LONGEST => word.to_owned(),
        _ => shortened(word),
    };
    Vec::from_iter(message.split(' ').map(cut)).join(" ")
}

/// What a user wrote, as a message quotes it.
pub fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text))
}

/// "a", "a and b", "a, b and c".
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut words: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// "1 member", "1,200 members".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(count))
}

/// "1,200".
pub fn grouped(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}
