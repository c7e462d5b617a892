//! Searches of any stateright model. Nothing here knows the protocol.

pub mod fair_cycle;
pub(crate) mod graph;
pub(crate) mod tree;
