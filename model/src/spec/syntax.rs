//! What to do about a file that is not TOML.

use crate::base::error::InputError;

/// The parser says what it expected. The help says what was likely meant, from the line at fault.
pub(super) fn explain(error: &toml::de::Error, text: &str) -> InputError {
    let span = error.span().unwrap_or_default();
    let (before, after) = text.split_at(text.floor_char_boundary(span.start));
    let line_start = before.rfind('\n').map_or(0, |it| it + 1);
    let line_end = before.len() + after.find('\n').unwrap_or(after.len());
    let line = &text[line_start..line_end];
    let code = line.split('#').next().unwrap_or_default();
    let value = code.split_once('=').map_or("", |(_, value)| value.trim());

    let help = if text.contains('\0') {
        "this looks like UTF-16 with no byte-order mark: save it as UTF-8".to_owned()
    } else if text.trim_start().starts_with('{') {
        "this looks like JSON. A spec is TOML, and a trace goes after --trace".to_owned()
    } else if code.trim_start().starts_with("```") {
        "remove the lines of ``` that came with it".to_owned()
    } else if code.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones".to_owned()
    } else if let Some(odd) = code.chars().find(|it| !it.is_ascii()) {
        let code_point = u32::from(odd);
        format!("this line has the character U+{code_point:04X}: type it again in plain ASCII")
    } else if line.trim_end_matches('\r').contains('\r') {
        "save it with LF or CRLF line ends".to_owned()
    } else if ["true", "false", "yes", "no", "on", "off"].contains(&&*value.to_lowercase())
        && !["true", "false"].contains(&value)
    {
        "write true or false, in lower case".to_owned()
    } else if error.message().contains("duplicate") {
        "keep one of them; a section's keys all go under its one heading".to_owned()
    } else if code.contains(':') && !code.contains('=') {
        "write key = value".to_owned()
    } else {
        "versions and names need quotes; `skewgate init` prints a valid file".to_owned()
    };
    // The parser takes `none` for a misspelt `nan`, and `4.9.2` for a number.
    let cause = match error.message() {
        it if it.starts_with("invalid float") => "this value is neither a number nor in quotes",
        it => it,
    };
    let message = format!("this is not valid TOML: {cause}");
    InputError::new(message, help).at(span)
}
