//! The HTTP server: its routes, who may call them, and how many at once.

mod answers;
pub(super) mod capacity;
mod guard;
mod routes;
pub(super) mod server;
