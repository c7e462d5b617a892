//! What an operation may come to: the settled states that the protocol's own steps can reach.

use std::collections::VecDeque;

use skewgate_model::{Act, Probe, Protocol, Refusal, Run, State, Step};

use crate::replay::{ReplayContext, support};

/// Whether an operator takes this step.
pub(super) fn is_operation(step: Step) -> bool {
    matches!(step.act(), Act::Operation(_))
}

/// Whether a target is compared in `state`, and does not just pass through it.
pub(crate) fn is_observed(protocol: &Protocol, state: &State) -> bool {
    state.has_quorum() && protocol.enabled_work(state).is_empty()
}

/// What `operation` may come to, if the target can be asked for it in `before`.
pub(super) fn settling(
    context: &ReplayContext,
    before: &State,
    operation: Step,
) -> Option<Settling> {
    let settling = Settling::after(context.protocol, before, operation)?;
    let step = (before, operation, &settling.outcomes.first()?.state);
    // A saved trace is taken as it stands, as long as the model has a quorum or a stop loses it.
    let has_quorum = settling.outcomes.iter().all(|it| it.state.has_quorum());
    let joins = matches!(operation, Step::Start(member, _) if !before.is_retained(member));
    let may_lose_quorum =
        !context.keeps_quorum && (matches!(operation, Step::Stop(_)) || (has_quorum && !joins));
    let is_possible = support::lacking(context.declaration, context.protocol, step).is_none()
        && (may_lose_quorum || settling.keeps_quorum(before, operation));
    is_possible.then_some(settling)
}

/// One way for an operation to end.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub(super) state: State,
    pub(super) refusal: Option<Refusal>,
    /// The fewest steps that lead there, beginning with the operation.
    pub(super) steps: Vec<Step>,
}

impl Outcome {
    /// `run`, which ends where this begins, with its steps taken.
    pub(super) fn after(&self, protocol: &Protocol, run: &Run) -> Run {
        let mut run = run.clone();
        for &step in &self.steps {
            assert!(run.take(protocol, step), "an outcome's steps are enabled");
        }
        run
    }
}

pub(super) struct Settling {
    /// Empty if the protocol's steps go round for ever.
    pub(super) outcomes: Vec<Outcome>,
    /// Every state on the way to any of them.
    pub(super) way: Vec<State>,
}

impl Settling {
    /// Where `state` goes if it is left alone.
    pub(super) fn of(protocol: &Protocol, state: State) -> Self {
        let (refusal, steps) = (None, Vec::new());
        Self::search(
            protocol,
            Outcome {
                state,
                refusal,
                steps,
            },
        )
    }

    /// What `operation` comes to, if it is enabled in `before`.
    pub(super) fn after(protocol: &Protocol, before: &State, operation: Step) -> Option<Self> {
        let effect = protocol.step(before, operation)?;
        let first = Outcome {
            state: effect.state,
            refusal: effect.refusal,
            steps: vec![operation],
        };
        Some(Self::search(protocol, first))
    }

    fn search(protocol: &Protocol, first: Outcome) -> Self {
        let (mut outcomes, mut way) = (Vec::new(), Vec::new());
        let mut seen = vec![(first.state, first.refusal)];
        let mut queue = VecDeque::from([first]);
        while let Some(at) = queue.pop_front() {
            way.push(at.state);
            let mut steps = protocol.enabled_work(&at.state);
            let is_settled = steps.is_empty();
            // The spec says when a governor may sleep, and no operator can keep one from waking.
            if is_settled && protocol.sleeps_on_a_target(&at.state) {
                steps.push(Step::Probe(Probe::Wake));
            }
            for step in steps {
                let effect = protocol.step(&at.state, step).expect("it is enabled");
                let (state, refusal) = (effect.state, at.refusal.or(effect.refusal));
                if !seen.contains(&(state, refusal)) {
                    seen.push((state, refusal));
                    let steps = [&at.steps[..], &[step]].concat();
                    queue.push_back(Outcome {
                        state,
                        refusal,
                        steps,
                    });
                }
            }
            if is_settled {
                outcomes.push(at);
            }
        }
        Self { outcomes, way }
    }

    pub(super) fn states(&self) -> Vec<State> {
        self.outcomes.iter().map(|it| it.state).collect()
    }

    /// Whether it settles, and a real cluster can be counted on to have a quorum throughout.
    pub(super) fn keeps_quorum(&self, before: &State, operation: Step) -> bool {
        let all = |holds: fn(&Outcome) -> bool| self.outcomes.iter().all(holds);
        let (voters, down) = voters_and_down(before);
        let is_safe = match operation {
            // Some systems give a joiner its vote before they judge it, and need a quorum to undo that.
            Step::Start(member, _) if !before.is_retained(member) => {
                all(|it| it.refusal.is_none()) || 2 * (down + 1) < voters + 1
            }
            // Nobody has taken its vote yet.
            Step::Expel(member) if !before.is_down(member) => 2 * down < voters - 1,
            _ => true,
        };
        let has_quorum = |it: &Outcome| {
            let (voters, down) = voters_and_down(&it.state);
            2 * down < voters
        };
        !self.outcomes.is_empty() && is_safe && all(has_quorum)
    }
}

/// Many systems let only some members vote, and at worst those include all that are down.
fn voters_and_down(state: &State) -> (usize, usize) {
    const FEWEST_VOTERS_OF_A_LARGE_CLUSTER: usize = 5;
    let retained = || state.members().filter(|&it| state.is_retained(it));
    let down = retained().filter(|&it| state.is_down(it)).count();
    (
        retained().count().min(FEWEST_VOTERS_OF_A_LARGE_CLUSTER),
        down,
    )
}
