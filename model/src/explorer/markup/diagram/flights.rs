//! Requests and plans, each a line from where it is proposed to where it is applied.

use maud::{Markup, html};

use super::layout::{Lane, Layout};
use super::marks::{arrow, cross};
use crate::explorer::Scene;
use crate::protocol::{Member, Probe, State, Step};
use crate::run::Event;

/// Where the model keeps a proposal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder {
    Process(Member),
    Late(Member),
    Plan,
    Orphan,
}

impl Holder {
    fn holds(self, state: &State) -> bool {
        match self {
            Self::Process(member) => state.is_proposed(member),
            Self::Late(member) => state.has_late_request(member),
            Self::Plan => state.plan.is_some(),
            Self::Orphan => state.orphan.is_some(),
        }
    }

    fn lane(self) -> Lane {
        match self {
            Self::Process(member) | Self::Late(member) => Lane::Member(member),
            Self::Plan | Self::Orphan => Lane::Governor,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    InFlight(Holder),
    Applied,
    Lost,
}

struct Flight {
    lane: Lane,
    first_row: usize,
    last_row: usize,
    fate: Fate,
}

/// What becomes of the proposal that `holder` has before `event`.
fn fate(holder: Holder, event: &Event) -> Fate {
    let is_new = |it: Holder| !it.holds(&event.before) && it.holds(&event.after);
    match (holder, event.step) {
        (Holder::Process(own), Step::Commit(member))
        | (Holder::Late(own), Step::CommitLate(member))
            if own == member =>
        {
            Fate::Applied
        }
        (Holder::Plan, Step::CommitPlan) | (Holder::Orphan, Step::CommitOrphan) => Fate::Applied,
        (Holder::Process(own), _) if is_new(Holder::Late(own)) => Fate::InFlight(Holder::Late(own)),
        (Holder::Plan, Step::LeaderChange) => Fate::InFlight(Holder::Orphan),
        (Holder::Process(own), Step::Probe(Probe::LoseRequest(member))) if own == member => {
            Fate::Lost
        }
        (Holder::Orphan, Step::LeaderChange) | (Holder::Plan, Step::Probe(Probe::LoseProposal)) => {
            Fate::Lost
        }
        _ if holder.holds(&event.after) => Fate::InFlight(holder),
        _ => Fate::Lost,
    }
}

fn flights(scene: &Scene) -> Vec<Flight> {
    let members = scene.run.last_state().members();
    let senders = members.map(Holder::Process).chain([Holder::Plan]);
    let (mut ended, mut open) = (Vec::new(), Vec::<Flight>::new());
    for (row, event) in (1..).zip(scene.run.events()) {
        for flight in &mut open {
            if let Fate::InFlight(holder) = flight.fate {
                (flight.fate, flight.last_row) = (fate(holder, event), row);
            }
        }
        ended.extend(open.extract_if(.., |it| !matches!(it.fate, Fate::InFlight(_))));
        for holder in senders.clone().filter(|it| it.holds(&event.after)) {
            let fate = Fate::InFlight(holder);
            if open.iter().all(|it| it.fate != fate) {
                let lane = holder.lane();
                open.push(Flight {
                    lane,
                    first_row: row,
                    last_row: row,
                    fate,
                });
            }
        }
    }
    for flight in &mut open {
        flight.last_row = scene.last() + 1;
    }
    ended.extend(open);
    ended
}

/// Also a line across the lanes at each change of version, and a ring where a proposal races one.
pub(super) fn draw(scene: &Scene, layout: &Layout) -> Markup {
    let flights = flights(scene);
    let is_bump = |it: &&Flight| {
        let event = scene
            .event(it.last_row)
            .filter(|_| it.fate == Fate::Applied);
        event.is_some_and(|it| it.before.cluster_version != it.after.cluster_version)
    };
    let bumps: Vec<&Flight> = flights.iter().filter(is_bump).collect();
    // Those that race go on top, with their captions.
    let mut ordered: Vec<&Flight> = flights.iter().collect();
    ordered.sort_by_key(|flight| bumps.iter().any(|it| flight.race(it).is_some()));
    html! {
        @for y in bumps.iter().map(|it| layout.y(it.last_row)) {
            line.bump x1=(layout.left()) y1=(y) x2=(layout.x(Lane::Registry)) y2=(y) {}
        }
        @for flight in ordered { (flight.draw(layout, &bumps)) }
    }
}

impl Flight {
    fn spans(&self, row: usize) -> bool {
        self.first_row < row && row < self.last_row
    }

    /// The row in which this races `bump`, if it does, and how.
    fn race(&self, bump: &Self) -> Option<(usize, &'static str)> {
        let is_applied_request = self.fate == Fate::Applied && self.lane != Lane::Governor;
        if self.spans(bump.last_row) {
            Some((bump.last_row, "crosses the bump"))
        } else {
            (is_applied_request && bump.spans(self.last_row))
                .then_some((self.last_row, "overtakes the bump"))
        }
    }

    fn draw(&self, layout: &Layout, bumps: &[&Self]) -> Markup {
        let from = (layout.x(self.lane), layout.y(self.first_row));
        let registry = layout.x(Lane::Registry);
        let short = if self.fate == Fate::Applied {
            0
        } else {
            (registry - from.0) / 3
        };
        let to = (registry - short, layout.y(self.last_row));
        let races: Vec<_> = bumps.iter().filter_map(|it| self.race(it)).collect();
        html! {
            g.flight.racing[!races.is_empty()].pending[matches!(self.fate, Fate::InFlight(_))] {
                @if self.fate == Fate::Lost {
                    line x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) {}
                    (cross(to))
                } @else {
                    (arrow(from, to))
                }
                @for (row, how) in races {
                    @let y = layout.y(row);
                    @let x = from.0 + (to.0 - from.0) * (y - from.1) / (to.1 - from.1);
                    circle cx=(x) cy=(y) r="6" {}
                    text x=(x - 8) y=(y + 16) { (how) }
                }
            }
        }
    }
}
