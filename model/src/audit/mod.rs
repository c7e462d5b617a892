//! Holds what a real system logged to a design. `docs/audit.md` says what is inferred, and why.

mod effort;
mod epoch;
mod history;
mod inference;
mod level;
mod line;
mod monitor;
mod search;
mod spool;
#[cfg(test)]
mod tests;
mod times;
mod trail;

use std::io::Read;
use std::time::Duration;

use history::History;
pub(crate) use line::Kind;
pub(crate) use trail::{Told, Whole};

use crate::base::budget::{Budget, Limit};
use crate::base::error::InputError;
use crate::base::property::Property;
use crate::property::Concern;
use crate::protocol::{Binary, Member, Protocol, State};
use crate::run::Event;
use crate::spec::Spec;

pub(crate) struct Audit {
    /// How many lines have an event, `begin` included.
    pub(crate) lines: usize,
    pub(crate) members: usize,
    pub(crate) properties: Vec<Property>,
    pub(crate) finding: Finding,
    /// Looked for only where no run was found to judge.
    pub(crate) seen: Option<Seen>,
    /// The last steps of the run that gets furthest, and how many came before them.
    pub(crate) story: (usize, Vec<Told>),
    /// All of that run, if a trace can hold it.
    pub(crate) trace: Option<Whole>,
}

pub(crate) enum Finding {
    Explained,
    Unexplained(Box<Impasse>),
    /// Every run that explains this line has broken a property. This one did so at `event`.
    Violated {
        line: u32,
        protocol: Box<Protocol>,
        event: Box<Event>,
    },
    /// The design was not searched to the end, so only the lines themselves were judged.
    Unfinished {
        obstacle: Obstacle,
    },
}

/// A line that no run explains, and where the nearest run stands before it.
pub(crate) struct Impasse {
    pub(crate) line: u32,
    pub(crate) kind: Kind,
    pub(crate) member: Option<Member>,
    pub(crate) binary: Option<Binary>,
    pub(crate) protocol: Protocol,
    pub(crate) state: State,
}

/// What kept the search from an answer. Each line is the one that it had got to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    TooManyMembers { line: u32 },
    TooManyReleases { line: u32 },
    TooManyRuns { line: u32 },
    Limit { line: u32, limit: Limit },
}

/// A violation that the lines show by themselves, however the steps between them went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) line: u32,
    pub(crate) property: Property,
    pub(crate) how: String,
}

pub(crate) fn audit(
    design: &Spec,
    lines: impl Read,
    clock_error: Duration,
    budget: &Budget,
) -> Result<Audit, InputError> {
    let mut history = History::read(design, lines, clock_error, budget)?;
    // No line says what a disk would accept.
    let shows = |it: &Property| it.concern().is_some_and(|it| it != Concern::Disks);
    let properties = Vec::from_iter(
        design
            .properties()
            .filter(|it| shows(it) && !design.ignores(*it)),
    );
    let mut audit = Audit {
        lines: history.events,
        members: history.names.len(),
        properties,
        finding: Finding::Explained,
        seen: None,
        story: (0, Vec::new()),
        trace: None,
    };
    if let Err(obstacle) = search::explain(design, &mut history, budget, &mut audit)? {
        audit.finding = Finding::Unfinished { obstacle };
    }
    if matches!(
        audit.finding,
        Finding::Unfinished { .. } | Finding::Unexplained(_)
    ) {
        audit.seen = monitor::first_violation(design, &mut history, &audit.properties)?;
    }
    Ok(audit)
}
