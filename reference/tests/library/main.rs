//! The reference, through its public interface.

#[path = "../common/mod.rs"]
mod common;

mod formats;
mod late_pins;
mod migrations;
mod raft_log;
mod registry;
mod tasks;
mod walkthroughs;
