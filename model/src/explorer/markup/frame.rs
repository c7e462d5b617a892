//! One moment of a run: the step that led to it, its picture, and what is wrong with it.

use maud::{Markup, html};

use super::changes;
use super::legend::legend;
use super::picture::picture;
use super::runbook::runbook;
use crate::base::text::list;
use crate::explorer::Scene;
use crate::protocol::{Act, Operation, Step, Work};
use crate::trace::Observed;

/// The run after `steps` steps.
pub(in crate::explorer) fn frame(scene: &Scene, steps: usize) -> Markup {
    let (narrator, event) = (scene.narrator(), scene.event(steps));
    let state = scene.state_after(steps);
    let broken = scene.broken_after(steps);
    let observed = scene.observed().filter(|_| steps == scene.last());
    html! {
        .story {
            @if let Some(event) = event {
                p.sentence { b { (steps) ". " (scene.source(steps).unwrap_or_default()) } (narrator.sentence(event)) }
                ul.changes aria-label="What changed" {
                    @for (part, change) in changes(&narrator, &event.before, &event.after) {
                        li { (part) ": " (change) }
                    }
                    @if scene.loop_start().is_some_and(|start| steps > start) {
                        li.in-loop { "↻ in the loop" }
                    }
                }
            } @else {
                p.sentence { (narrator.opening()) }
            }
        }
        (legend(&narrator, &state))
        (runbook(scene, steps))
        (picture(scene, steps, &broken))
        .alarms {
            @if let Some(it) = scene.audited().filter(|_| steps == scene.last()) { p.caution.audit { b { "The audit: " } (it.conclusion) } }
            @if let Some(observed) = observed { (divergence(observed)) }
            @for (property, how) in &broken {
                @let whose = if observed.is_some() { "In the model, " } else { "" };
                // A run may well go on from a stall. The point is that it need not.
                @let condition = if property.is_of_governor() { " if this goes on" } else { "" };
                p.alarm { b { "✕ " (whose) (property) " is violated" (condition) ". " } (how) }
            }
        }
    }
}

fn divergence(observed: &Observed) -> Markup {
    html! {
        .alarm.divergence {
            p {
                b { "≠ A divergence (" (observed.kind) ") was recorded for " (observed.target) ": " }
                (observed.meaning) ". The picture shows what the model expects."
            }
            table {
                thead { tr { td {} th { "Expected" } th { "Actual" } } }
                tbody {
                    @for [subject, expected, actual] in &observed.comparisons {
                        @let differs = expected != actual;
                        tr.differs[differs] {
                            th { @if differs { "▸ " } (subject) }
                            td { (expected) }
                            td { (actual) }
                        }
                    }
                }
            }
        }
    }
}

/// Which step of the link the spec cannot take, if there is one.
pub(in crate::explorer) fn misfit(scene: &Scene) -> Markup {
    let Some(name) = scene.misfit() else {
        return html! {};
    };
    let (taken, all) = (scene.last(), scene.link.steps.len());
    html! {
        .caution role="alert" {
            p {
                b { "Step " (taken + 1) " of " (all) ", " }
                @if let Some(step) = scene.step_named(name) {
                    b { code { (scene.protocol.label(step)) } ", is not enabled under this spec. " }
                    "At that point " (circumstances(scene, step)) ". "
                } @else {
                    b { code { (name) } ", is not a step of this spec. " }
                }
                "The run stops before it, but the link keeps every step."
            }
            button data-do="fit" { "Fit the run to this spec" }
        }
    }
}

/// The parts of the last state that bear on `step`.
fn circumstances(scene: &Scene, step: Step) -> String {
    let (narrator, state) = (scene.narrator(), scene.run.last_state());
    let facts = match step.act() {
        Act::Work(Work::Plan(_) | Work::Sleep) | Act::Operation(Operation::Bump(_)) => {
            vec![super::moves::governor(&narrator, state)]
        }
        _ if scene.protocol.step(state, step).is_some() => {
            vec!["the rollout does not allow it".to_owned()]
        }
        act @ (Act::Operation(_) | Act::Work(_) | Act::Fault(_) | Act::Rollout(_)) => {
            let about = match (step.member(), act) {
                (Some(member), _) => scene.protocol.name(member),
                (None, Act::Operation(_) | Act::Rollout(_)) => "pin".to_owned(),
                (None, Act::Work(Work::Migrate | Work::FinishMigration)) => "migration".to_owned(),
                (None, Act::Work(_) | Act::Fault(_)) => "plan".to_owned(),
            };
            let is_about = |part: &str| {
                part == about
                    || part.starts_with(&format!("{about}'s "))
                    || part.ends_with(&format!(" {about}"))
            };
            let parts = narrator
                .parts(state)
                .into_iter()
                .filter(|it| is_about(&it.0));
            let telling = parts.filter(|(part, value)| *part == about || value != "none");
            telling
                .map(|(part, value)| format!("{part} is {value}"))
                .collect()
        }
    };
    let quorum = (!scene.protocol.has_quorum(state)).then(|| "there is no quorum".to_owned());
    list(facts.into_iter().chain(quorum))
}
