//! Keeps other people's text as text: a name, a value, a member's message.

/// Whether it could move a terminal's cursor or reorder a line, or cannot be seen at all.
pub(crate) fn is_not_text(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// `text` with whatever is not text spelt out, but for tabs and line ends. The spelling is JSON's,
/// so JSON keeps its meaning.
#[cfg(feature = "cli")]
pub(crate) fn plain(text: &str) -> String {
    let spell = |it: char| match it {
        '\n' | '\t' => it.to_string(),
        _ if is_not_text(it) => format!("\\u{:04x}", u32::from(it)),
        _ => it.to_string(),
    };
    text.chars().map(spell).collect()
}
