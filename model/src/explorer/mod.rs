//! The explorer: a page for stepping through a spec. See `docs/explorer.md`.
//!
//! The server keeps no session. The page sends its [`Link`] with every request, and gets back
//! finished markup, so all that it shows comes from the model.

mod action;
mod assets;
pub(crate) mod export;
mod link;
mod markup;
mod nearest;
mod nearest_loop;
mod scene;
pub(crate) mod server;
#[cfg(test)]
mod tests;
mod verdicts;

pub(crate) use link::Link;
pub(crate) use scene::Scene;
