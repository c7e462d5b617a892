//! The steps that can be taken next, each with what it would do.

use maud::{Markup, html};

use super::changes;
use crate::base::property::Property;
use crate::base::text::list;
use crate::explorer::Scene;
use crate::explorer::link::step_name;
use crate::protocol::{Act, Member, State, Step};
use crate::report::story::{Narrator, capitalised};
use crate::rollout::{Runbook, loses_quorum};
use crate::run::Event;
use crate::spec::Role;

/// Whose step it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Actor {
    Governor,
    Member(Member),
    Operator,
}

pub(in crate::explorer) fn moves(scene: &Scene) -> Markup {
    let (protocol, state) = (&scene.protocol, &scene.state_after(scene.at()));
    let (run, runbook) = (scene.run_up_to(scene.at()), Runbook::of(protocol));
    let cues = runbook.into_iter().flat_map(Runbook::cues);
    let steps = cues.chain(protocol.steps.iter().copied());
    let events = Vec::from_iter(steps.filter_map(|it| run.next_event(protocol, it)));
    let members = state.members().map(Actor::Member);
    let is_operated = protocol.spec.offers_pins() || protocol.spec.operator_bumps();
    // A rollout takes the operator's place, and leads.
    let [first, last] = [runbook.is_some(), runbook.is_none() && is_operated]
        .map(|it| it.then_some(Actor::Operator));
    html! {
        @if !protocol.has_quorum(state) {
            p.caution {
                b { "No quorum. " }
                "Nothing commits until more than half of the " @if protocol.spec.has(Role::Worker) { "voters" } @else { "retained members" } " are up"
                @if protocol.spec.cuts_off { " and not cut off" } "."
            }
        }
        @for who in first.into_iter().chain([Actor::Governor]).chain(members).chain(last) {
            @let own: Vec<_> = events.iter().filter(|it| actor(it.step) == who).collect();
            @let name = match who {
                Actor::Governor => "governor".to_owned(),
                Actor::Member(member) => protocol.name(member),
                Actor::Operator if runbook.is_some() => "rollout".to_owned(),
                Actor::Operator => "operator".to_owned(),
            };
            .actor role="group" aria-label=(name) {
                h3 { (name) }
                .options {
                    @if who == Actor::Governor {
                        p.reason { (capitalised(&governor(&scene.narrator(), state))) "." }
                    } @else if own.is_empty() {
                        p.reason { "No step is enabled." }
                    }
                    @for event in own { (option(scene, &name, event)) }
                }
            }
        }
    }
}

/// What the governor can do, or why it can do nothing.
pub(super) fn governor(narrator: &Narrator, state: &State) -> String {
    if let Some(waits) = narrator.why_no_commit(state) {
        return waits;
    }
    let targets = narrator.protocol.targets(state);
    if targets.is_empty() {
        return format!("there is no target: {}", narrator.why_no_move(state, None));
    }
    let noun = if targets.iter().count() == 1 {
        "target is"
    } else {
        "targets are"
    };
    let waits = match (state.plan, narrator.protocol.has_quorum(state)) {
        (Some(_), _) => ", and a plan is in flight",
        (None, false) => ", but it cannot plan without a quorum",
        (None, true) if state.is_asleep => ", but it is asleep",
        (None, true) if narrator.protocol.spec.operator_bumps() => ", if an operator asks",
        (None, true) => "",
    };
    let versions = list(targets.iter().map(|it| narrator.version(it)));
    format!("the governor's {noun} {versions}{waits}")
}

fn actor(step: Step) -> Actor {
    match (step.member(), step.act()) {
        (_, Act::Rollout(_)) | (None, Act::Operation(_)) => Actor::Operator,
        (Some(member), _) => Actor::Member(member),
        (None, Act::Work(_) | Act::Fault(_)) => Actor::Governor,
    }
}

fn option(scene: &Scene, actor: &str, event: &Event) -> Markup {
    let (protocol, narrator) = (&scene.protocol, scene.narrator());
    let is_next = scene
        .event(scene.next_number())
        .is_some_and(|it| it.step == event.step);
    let is_new = |it: &&Property| match **it {
        Property::KeepsQuorum => {
            protocol.reads.checks(**it)
                && loses_quorum(protocol, &event.before, event.step, &event.after)
        }
        other => {
            protocol.is_at_fault(&event.after, other) && !protocol.is_at_fault(&event.before, other)
        }
    };
    let newly_broken = |is_liveness| {
        list(
            Property::ALL
                .iter()
                .filter(|it| it.is_liveness() == is_liveness)
                .filter(is_new),
        )
    };
    let (breaks, stalls) = (newly_broken(false), newly_broken(true));
    let was_on_offer = |last: &Event| protocol.step(&last.before, event.step).is_some();
    let is_the_governors_new = self::actor(event.step) == Actor::Governor
        && scene.event(scene.at()).is_some_and(|it| !was_on_offer(it));
    let own = format!("{actor}'s ");
    html! {
        button.move.next[is_next].new[is_the_governors_new] data-do="take" data-with=(step_name(protocol, event.step)) {
            b { (narrator.command(event)) }
            @if is_next { em { "next in this run" } }
            @for (part, change) in changes(&narrator, &event.before, &event.after) {
                small {
                    @if part != actor { (part.strip_prefix(&own).unwrap_or(&part)) ": " }
                    (change)
                }
            }
            @if let Some(refusal) = refusal(&narrator, event) { small.refused { "⊘ " (refusal) } }
            @if !breaks.is_empty() { small.breaks { "✕ Violates " (breaks) } }
            @if !stalls.is_empty() { small.breaks { "✕ Stalls: " (stalls) " would be violated if nothing more happened" } }
        }
    }
}

/// Why this step is refused or, for a start, why its request would be if it were judged at once.
fn refusal(narrator: &Narrator, event: &Event) -> Option<String> {
    if let Some(refused) = narrator.refused(event) {
        return Some(format!("It {refused}"));
    }
    let Step::Start(member, _) = event.step else {
        return None;
    };
    // With no quorum it cannot be judged yet, but the answer would be the same.
    let with_quorum = narrator.protocol.clone().seen_in_part();
    let judged = |step| Event::new(&with_quorum, &event.after, step);
    let judgement = judged(Step::Check(member)).or_else(|| judged(Step::Commit(member)))?;
    Some(format!(
        "If judged now, it {}",
        narrator.refused(&judgement)?
    ))
}
