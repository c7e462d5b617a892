//! The model, through its public interface.

#[path = "../common/mod.rs"]
mod common;

mod check;
mod example_specs;
mod fair_cycle;
mod mildest;
mod plain_stateright;
mod reductions;
mod rollouts;
mod spec_files;
mod stories;
mod traces;
