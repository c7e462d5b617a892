//! The wording of results.

#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
mod race_words;
#[cfg(feature = "cli")]
pub(crate) mod races;
#[cfg(feature = "cli")]
pub(crate) mod results;
#[cfg(feature = "cli")]
pub(crate) mod text;
mod words;
