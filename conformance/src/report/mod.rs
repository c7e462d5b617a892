//! The wording of results.

#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod results;
#[cfg(feature = "cli")]
pub(crate) mod text;
mod words;
