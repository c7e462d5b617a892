//! What is drawn on the lanes: each process's life, and a mark for each step.

use maud::{Markup, html};

use super::layout::{Lane, Layout, binary, tag_width, version};
use crate::explorer::Scene;
use crate::protocol::{Act, Cue, Fault, Member, Operation, Proposal, Protocol, State, Work};
use crate::run::Event;

type Point = (i32, i32);

pub(super) fn arrow(from: Point, to: Point) -> Markup {
    let angle = f64::from(to.1 - from.1).atan2(f64::from(to.0 - from.0));
    let place = format!(
        "translate({} {}) rotate({:.0})",
        to.0,
        to.1,
        angle.to_degrees()
    );
    html! {
        line x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) {}
        path.arrowhead d="M0 0L-9 -4V4Z" transform=(place) {}
    }
}

pub(super) fn cross((x, y): Point) -> Markup {
    html! { path.cross d={ "M" (x - 5) " " (y - 5) "l10 10m0 -10l-10 10" } {} }
}

fn tag(class: &str, text: &str, (x, y): Point) -> Markup {
    let width = tag_width(text);
    html! {
        g.tag.(class) {
            rect x=(x - width / 2) y=(y - 9) width=(width) height="18" rx="4" {}
            text x=(x) y=(y + 4) { (text) }
        }
    }
}

/// How `member`'s process is drawn, unless it is down.
fn life(protocol: &Protocol, state: &State, member: Member) -> Option<&'static str> {
    Some(match state.running(member) {
        None if state.is_down(member) => return None,
        None => "waiting",
        Some(_) if state.is_expelled(member) => "expelled",
        Some(it) if protocol.fits(state, member, it) => "running",
        Some(_) => "outside",
    })
}

pub(super) fn lives(scene: &Scene, layout: &Layout) -> Markup {
    html! {
        @for member in scene.run.last_state().members() {
            @let life = |row| (row, life(&scene.protocol, &scene.state_after(row), member));
            @let rows: Vec<_> = (0..=scene.last()).map(life).collect();
            @for span in rows.chunk_by(|a, b| a.1 == b.1) {
                @if let (first, Some(class)) = span[0] {
                    @let (x, top) = (layout.x(Lane::Member(member)), layout.y(first));
                    rect.life.(class) x=(x - 4) y=(top) width="8"
                        height=(layout.y(first + span.len()) - top) {}
                    @if class == "outside" {
                        @let is_cut_off = scene.protocol.is_cut_off(&scene.state_after(first), member);
                        (tag("breach", if is_cut_off { "cut off" } else { class }, (x, top + 21)))
                    }
                }
            }
        }
    }
}

pub(super) fn steps(scene: &Scene, layout: &Layout) -> Markup {
    let protocol = &scene.protocol;
    let (initial, first) = (
        protocol.initial_state(),
        Marks {
            protocol,
            layout,
            y: layout.y(0),
        },
    );
    html! {
        @for (member, it) in initial.serving() {
            (first.on(Lane::Member(member), "binary", &binary(protocol, it)))
        }
        (first.cluster_version(&initial, ""))
        @for (row, event) in (1..).zip(scene.run.events()) {
            (Marks { y: layout.y(row), ..first }.step(event))
        }
    }
}

/// Draws in one row.
#[derive(Clone, Copy)]
struct Marks<'a> {
    protocol: &'a Protocol,
    layout: &'a Layout,
    y: i32,
}

impl Marks<'_> {
    fn on(self, lane: Lane, class: &str, text: &str) -> Markup {
        tag(class, text, (self.layout.x(lane), self.y))
    }

    fn cluster_version(self, state: &State, direction: &str) -> Markup {
        let text = direction.to_owned() + &version(self.protocol, state.cluster_version);
        let x = self.layout.x(Lane::Registry) + tag_width(&text) / 2 + 3;
        tag("version", &text, (x, self.y))
    }

    /// A few words beside the registry's lane: `otherwise`, unless the step was refused.
    fn remark(self, event: &Event, otherwise: &str) -> Markup {
        let x = self.layout.x(Lane::Registry);
        html! {
            circle.applied cx=(x) cy=(self.y) r="3" {}
            @if let Some(reason) = event.refusal {
                text.remark.refused x=(x + 10) y=(self.y - 2) { "refused" }
                text.remark x=(x + 10) y=(self.y + 11) { (reason) }
            } @else {
                text.remark x=(x + 10) y=(self.y + 4) { (otherwise) }
            }
        }
    }

    /// A refusal that the registry had no part in.
    fn refused_by(self, member: Member, who: &str) -> Markup {
        let x = self.layout.x(Lane::Member(member));
        html! { text.remark.refused.own x=(x) y=(self.y + 20) { "refused by " (who) } }
    }

    fn reply(self, member: Member) -> Markup {
        let (from, to) = (
            self.layout.x(Lane::Registry),
            self.layout.x(Lane::Member(member)),
        );
        html! { g.reply { (arrow((from, self.y), (to + 5, self.y))) } }
    }

    fn step(self, event: &Event) -> Markup {
        let (before, after) = (event.before.cluster_version, event.after.cluster_version);
        let remark = |otherwise: &str| self.remark(event, otherwise);
        let version = |release| version(self.protocol, release);
        html! {
            @match event.step.act() {
                Act::Operation(Operation::Start(member, it)) => {
                    @let class = if event.refusal.is_some() { "refused" } else { "binary" };
                    (self.on(Lane::Member(member), class, &binary(self.protocol, it)))
                    @if event.refusal.is_some() && !event.step.is_probe() {
                        (self.refused_by(member, "its disk"))
                    } @else if event.after.running(member).is_some() || event.refusal.is_some() {
                        (remark("recorded"))
                    }
                },
                Act::Operation(Operation::Stop(member)) => (self.on(Lane::Member(member), "quiet", if self.protocol.spec.has_rollout() { "crash" } else { "stop" })),
                Act::Rollout(Cue::Take(member, _)) => (self.on(Lane::Member(member), "quiet", "taken")),
                Act::Rollout(Cue::Add(member, _)) => (self.on(Lane::Member(member), "quiet", "added")),
                Act::Rollout(Cue::Done(_) | Cue::Abort) => line.stage x1=(self.layout.left()) y1=(self.y) x2=(self.layout.x(Lane::Registry)) y2=(self.y) {},
                Act::Operation(Operation::Forget(member)) => (self.on(Lane::Member(member), "quiet", "freed")),
                Act::Operation(Operation::Expel(member)) | Act::Rollout(Cue::Remove(member, _)) => { (self.on(Lane::Member(member), "quiet", "expelled")) (remark("expel")) },
                Act::Operation(Operation::Pin(it)) => (remark(&format!("pin {}", version(it)))),
                Act::Operation(Operation::Unpin) => (remark("unpin")),
                Act::Operation(Operation::StartPredecessor(..)) => (remark("a predecessor is refused")),
                Act::Operation(Operation::RestartAll) => (remark("all restart")),
                Act::Work(Work::Check(member)) => { (self.reply(member)) (remark("checked")) },
                Act::Work(Work::Learn(member)) => { (self.reply(member)) (remark("learnt")) },
                Act::Work(Work::Prepare(member)) if event.refusal.is_some() => { (self.reply(member)) (self.refused_by(member, "its binary")) },
                Act::Work(Work::Prepare(member)) => { (self.reply(member)) (remark("stored")) },
                Act::Operation(Operation::Bump(target)) if event.refusal.is_some() => {
                    (self.on(Lane::Governor, "refused", &version(target))) (remark(""))
                },
                Act::Fault(Fault::CommitUnprepared) => (remark("")),
                Act::Work(Work::Plan(target)) | Act::Operation(Operation::Bump(target)) => (self.on(Lane::Governor, "binary", &version(target))),
                Act::Work(Work::Sleep) => (self.on(Lane::Governor, "quiet", "sleeps")),
                Act::Work(Work::Migrate) => (remark("migrating")),
                Act::Work(Work::FinishMigration) => (remark("migrated")),
                Act::Work(Work::Wake) => (self.on(Lane::Governor, "quiet", "wakes")),
                Act::Work(Work::Commit(it)) | Act::Fault(Fault::Commit(it)) => @match it {
                    Proposal::Request(member) => { (self.reply(member)) (remark("admitted")) },
                    Proposal::Late(_) => (remark("recorded")),
                    Proposal::Plan | Proposal::Orphan | Proposal::Unplanned => @if before == after {
                        (remark("no change"))
                    } @else {
                        (self.cluster_version(&event.after, if after > before { "▲ " } else { "▼ " }))
                    },
                },
                Act::Fault(Fault::ChangeLeader) => (self.on(Lane::Governor, "quiet", "deposed")),
                // The end of the proposal's line shows it.
                Act::Fault(Fault::Lose(_)) => {},
            }
        }
    }
}
