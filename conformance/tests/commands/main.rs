//! The commands and the suite, on no system but the reference. It also holds the manual and the
//! folders to their rules.

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod audit_logs;
mod check;
mod conform;
mod every_size;
mod explore;
mod faulty;
mod layout;
mod manual;
mod reference;
mod rollouts;
mod strangers;
