//! The same operations, on other members or with other releases.

use std::mem::discriminant;

use skewgate_model::{Act, Member, Release, Step};

use crate::replay::ReplayContext;

/// What is left of `script` with its members and releases replaced, once each operation that has no
/// replacement, or cannot be taken at its turn, is dropped.
pub(super) fn rewrite(
    context: &ReplayContext,
    script: &[Step],
    member: impl Fn(Member) -> Option<Member>,
    release: impl Fn(Release) -> Option<Release>,
) -> Vec<Step> {
    // A probe and the step that it mimics are the same act.
    let act = |step: Step| match step.act() {
        Act::Operation(it) => Some((discriminant(&it), step.binary().map(|it| it.flagged))),
        Act::Work(_) | Act::Fault(_) | Act::Rollout(_) => None,
    };
    let mut state = context.protocol.initial_state();
    let take = |&step: &Step| {
        let wanted = (
            act(step),
            step.member().map(&member),
            step.release().map(&release),
        );
        let is_it = |&it: &Step| (act(it), it.member().map(Some), it.release().map(Some)) == wanted;
        let successor = wanted.1.flatten().into_iter();
        let found = (context.protocol.enabled_operations(&state).into_iter())
            .chain(successor.flat_map(|it| context.protocol.starts_of_predecessor(it)))
            .find(is_it)?;
        state = context.driver.next_state(context, &state, found)?;
        Some(found)
    };
    script.iter().filter_map(take).collect()
}

/// `script`, with each operation followed by one way for it to settle. A predecessor's start is left
/// out, since a reader of the files knows only the present members.
#[cfg(feature = "suite")]
pub(crate) fn settled_run(
    protocol: &skewgate_model::Protocol,
    script: &[Step],
) -> skewgate_model::Run {
    let mut run = skewgate_model::Run::new(protocol);
    for &operation in script {
        if let Step::Probe(skewgate_model::Probe::StartPredecessor(..)) = operation {
            continue;
        }
        let settling = super::settling::Settling::after(protocol, run.last_state(), operation);
        let outcome = settling.and_then(|it| it.outcomes.into_iter().next());
        run = outcome
            .expect("a planned operation settles")
            .after(protocol, &run);
    }
    run
}
