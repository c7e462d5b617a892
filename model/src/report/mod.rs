//! Results in words: stories, and for the command line text, JSON and JUnit.

#[cfg(feature = "cli")]
pub(crate) mod audit;
#[cfg(feature = "cli")]
pub(crate) mod every_size;
#[cfg(feature = "cli")]
pub(crate) mod exit;
#[cfg(feature = "cli")]
pub(crate) mod fixes;
#[cfg(feature = "cli")]
pub(crate) mod github;
#[cfg(feature = "cli")]
pub mod json;
#[cfg(feature = "cli")]
pub mod junit;
#[cfg(feature = "cli")]
pub(crate) mod plan;
#[cfg(feature = "cli")]
pub(crate) mod results;
#[cfg(feature = "cli")]
mod standing;
pub(crate) mod story;
#[cfg(feature = "cli")]
pub mod text;
