//! All that the page shows. maud escapes whatever is put into it, so text stays text.
//!
//! A control names its [action](super::action) in `data-do`, and the argument in `data-with`.

mod diagram;
mod frame;
mod legend;
mod moves;
pub(super) mod pages;
mod picture;
mod runbook;
mod switches;
pub(super) mod verdicts;

pub(super) use diagram::Diagram;
pub(super) use frame::{frame, misfit};
pub(super) use moves::moves;
pub(super) use switches::{options_after, overrides, settings};

use crate::protocol::State;
use crate::report::story::Narrator;

/// Each part of the state that differs, with "old → new".
fn changes(narrator: &Narrator, before: &State, after: &State) -> Vec<(String, String)> {
    let changes = narrator.changed_parts(before, after);
    changes
        .map(|(part, old, new)| (part, format!("{old} → {new}")))
        .collect()
}
