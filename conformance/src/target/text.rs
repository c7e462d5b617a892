//! What a target says, made safe to show.

use skewgate_model::words::plain;

/// The last `count` lines of someone else's text, indented, and safe to show on a terminal.
pub(crate) fn last_lines(text: &str, count: usize) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().rev().take(count).collect();
    lines.reverse();
    let lines = lines.into_iter().map(|it| format!("    {}", printable(it)));
    lines.collect::<Vec<_>>().join("\n")
}

/// One line of someone else's text, cut short if it is long, with control characters spelt out.
pub(crate) fn printable(line: &str) -> String {
    const LONGEST: usize = 400;
    let start: String = line.chars().take(LONGEST).collect();
    let shown = plain(start.replace('\t', " "));
    shown + line.chars().nth(LONGEST).map_or("", |_| "…")
}
