//! Requests and plans, each a line from where it is proposed to where it is applied.

use maud::{Markup, html};

use super::layout::{Lane, Layout};
use super::marks::{arrow, cross};
use crate::explorer::Scene;
use crate::protocol::{Act, Fault, Proposal, Work};
use crate::run::Event;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    InFlight(Proposal),
    Applied,
    Lost,
}

struct Flight {
    lane: Lane,
    first_row: usize,
    last_row: usize,
    fate: Fate,
}

/// What becomes of a proposal that is in flight before `event`.
fn fate(proposal: Proposal, event: &Event) -> Fate {
    let is_new = |it: &Proposal| !it.is_in(&event.before) && it.is_in(&event.after);
    match (event.step.act(), proposal) {
        (Act::Work(Work::Commit(it)) | Act::Fault(Fault::Commit(it)), _) if it == proposal => {
            Fate::Applied
        }
        (Act::Fault(Fault::Lose(it)), _) if it == proposal => Fate::Lost,
        (Act::Fault(Fault::ChangeLeader), Proposal::Plan) => Fate::InFlight(Proposal::Orphan),
        (Act::Fault(Fault::ChangeLeader), Proposal::Orphan) if event.before.plan.is_some() => {
            Fate::Lost
        }
        (Act::Fault(Fault::Lose(Proposal::Unplanned)), Proposal::Plan) => Fate::Lost,
        // Any other step's effect on it can be read from the states.
        (_, Proposal::Request(own)) if is_new(&Proposal::Late(own)) => {
            Fate::InFlight(Proposal::Late(own))
        }
        _ if proposal.is_in(&event.after) => Fate::InFlight(proposal),
        _ => Fate::Lost,
    }
}

fn flights(scene: &Scene) -> Vec<Flight> {
    let members = scene.run.last_state().members();
    let senders = members.map(Proposal::Request).chain([Proposal::Plan]);
    let (mut ended, mut open) = (Vec::new(), Vec::<Flight>::new());
    for (row, event) in (1..).zip(scene.run.events()) {
        for flight in &mut open {
            if let Fate::InFlight(proposal) = flight.fate {
                (flight.fate, flight.last_row) = (fate(proposal, event), row);
            }
        }
        ended.extend(open.extract_if(.., |it| !matches!(it.fate, Fate::InFlight(_))));
        for proposal in senders.clone().filter(|it| it.is_in(&event.after)) {
            let fate = Fate::InFlight(proposal);
            if open.iter().all(|it| it.fate != fate) {
                let lane = proposal.member().map_or(Lane::Governor, Lane::Member);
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

/// Also a line across the lanes at each change of version, and a ring at each race.
pub(super) fn draw(scene: &Scene, layout: &Layout) -> Markup {
    let flights = flights(scene);
    let is_bump = |it: &&Flight| {
        let event = scene
            .event(it.last_row)
            .filter(|_| it.fate == Fate::Applied);
        event.is_some_and(|it| it.before.cluster_version != it.after.cluster_version)
    };
    let bumps: Vec<usize> = flights
        .iter()
        .filter(is_bump)
        .map(|it| it.last_row)
        .collect();
    let is_plan = |it: &&Flight| it.lane == Lane::Governor && it.fate == Fate::Applied;
    let plans: Vec<&Flight> = flights.iter().filter(is_plan).collect();
    let overtakes = |request: &Flight| {
        let is_admitted = scene
            .event(request.last_row)
            .is_some_and(|it| it.refusal.is_none());
        request.lane != Lane::Governor
            && request.fate == Fate::Applied
            && is_admitted
            && plans.iter().any(|plan| plan.spans(request.last_row))
    };
    // Labels on one row would print over each other, so only the first flight across it has one.
    let labeller = |row: usize| flights.iter().position(|it| it.spans(row));
    html! {
        @for y in bumps.iter().map(|&row| layout.y(row)) {
            line.bump x1=(layout.left()) y1=(y) x2=(layout.x(Lane::Registry)) y2=(y) {}
        }
        @for (place, flight) in flights.iter().enumerate() {
            @let crossed = bumps.iter().filter(|&&row| flight.spans(row));
            @let crossed = crossed.map(|&row| (layout.y(row), labeller(row) == Some(place)));
            (flight.draw(layout, &Vec::from_iter(crossed), overtakes(flight)))
        }
    }
}

impl Flight {
    fn spans(&self, row: usize) -> bool {
        self.first_row < row && row < self.last_row
    }

    /// `crossed` has the height of each bump that it crosses, and whether to say so there.
    fn draw(&self, layout: &Layout, crossed: &[(i32, bool)], overtakes: bool) -> Markup {
        let from = (layout.x(self.lane), layout.y(self.first_row));
        let registry = layout.x(Lane::Registry);
        let short = if self.fate == Fate::Applied {
            0
        } else {
            (registry - from.0) / 3
        };
        let to = (registry - short, layout.y(self.last_row));
        let is_pending = matches!(self.fate, Fate::InFlight(_));
        html! {
            g.flight.racing[overtakes || !crossed.is_empty()].pending[is_pending] {
                @if self.fate == Fate::Lost {
                    line x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) {}
                    (cross(to))
                } @else {
                    (arrow(from, to))
                }
                @for &(y, has_label) in crossed {
                    @let x = from.0 + (to.0 - from.0) * (y - from.1) / (to.1 - from.1);
                    circle cx=(x) cy=(y) r="6" {}
                    @if has_label { text x=(x - 8) y=(y + 16) text-anchor="end" { "crosses the bump" } }
                }
                @if overtakes {
                    circle cx=(to.0) cy=(to.1) r="6" {}
                    text x=(to.0 + 10) y=(to.1 - 20) { "overtakes " }
                    text x=(to.0 + 10) y=(to.1 - 9) { "the plan:" }
                }
            }
        }
    }
}
