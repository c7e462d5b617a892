//! Enums that users spell out, and finding the one they meant.

use std::fmt::Display;

use crate::error::InputError;

/// Declares an enum whose variants each have a name in files, flags and reports.
#[doc(hidden)]
#[macro_export]
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every variant, in the order that reports list them.
            $visibility const ALL: &'static [Self] = &[$(Self::$variant,)+];

            /// The name used in files, flags and reports.
            $visibility fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

/// Letter case, underscores and surrounding spaces never change what a name means.
pub(crate) fn normalise(word: &str) -> String {
    word.trim().to_lowercase().replace('_', "-")
}

/// Finds the option called `word`, or explains which `what` (key, profile, ...) might be meant.
pub fn pick<T: Copy + Display>(word: &str, what: &str, options: &[T]) -> Result<T, InputError> {
    const CLOSE_ENOUGH: f64 = 0.8;
    let wanted = normalise(word);
    let names: Vec<String> = options.iter().map(T::to_string).collect();
    if let Some(index) = names.iter().position(|name| *name == wanted) {
        return Ok(options[index]);
    }
    let choices = format!("choose from {}", names.join(", "));
    let help = names
        .iter()
        .map(|name| (strsim::jaro_winkler(&wanted, name), name))
        .filter(|(likeness, _)| *likeness >= CLOSE_ENOUGH)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(choices.clone(), |(_, nearest)| {
            format!("did you mean `{nearest}`? Otherwise {choices}")
        });
    Err(InputError::new(format!("unknown {what} `{word}`"), help))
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
