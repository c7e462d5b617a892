//! Enums that users spell out, and finding the one they meant.

use std::fmt::Display;

use super::error::InputError;
use super::text::quoted;

/// Gives an enum's list and names, which strum derives, to callers who do not import strum.
macro_rules! expose_names {
    ($name:ident) => {
        impl $name {
            /// Every variant, in the order that reports list them.
            pub const ALL: &'static [Self] = <Self as strum::VariantArray>::VARIANTS;

            /// The name used in files, flags and reports.
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    };
}
pub(crate) use expose_names;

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
    let message = format!("unknown {what} {}", quoted(word));
    Err(InputError::new(message, help))
}
