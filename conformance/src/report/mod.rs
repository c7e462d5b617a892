//! The wording of results.

#[cfg(feature = "suite")]
pub(crate) mod json;
#[cfg(feature = "suite")]
pub(crate) mod junit;
mod race_words;
#[cfg(feature = "suite")]
pub(crate) mod races;
#[cfg(feature = "suite")]
pub(crate) mod results;
#[cfg(feature = "suite")]
pub(crate) mod text;
mod words;
