//! What an operation may come to: the settled states that the protocol's own steps can reach.

use skewgate_model::{
    Act, Operation, Probe, Proposal, Protocol, Refusal, Role, Run, State, Step, Tree,
};

use crate::replay::{ReplayContext, support};

/// A state, and any refusal that was heard on the way to it.
type Heard = (State, Option<Refusal>);

/// Whether an operator takes this step.
pub(super) fn is_operation(step: Step) -> bool {
    matches!(step.act(), Act::Operation(_))
}

/// Whether a target is compared in `state`, and does not just pass through it.
pub(crate) fn is_observed(protocol: &Protocol, state: &State) -> bool {
    protocol.has_quorum(state) && is_at_rest(protocol, state, &protocol.enabled_work(state))
}

/// Whether none of the `work` that is enabled has to happen. A plan need not, if it takes the right
/// group to be counted.
fn is_at_rest(protocol: &Protocol, state: &State, work: &[Step]) -> bool {
    work.is_empty()
        || (work.iter().all(|it| matches!(it, Step::Plan(_))) && !protocol.must_plan(state))
}

/// Whether the version may yet move in `state`, which is at rest.
pub(super) fn may_move_later(protocol: &Protocol, state: &State) -> bool {
    protocol.sleeps_on_a_target(state) || !protocol.enabled_work(state).is_empty()
}

/// The refusal that whoever took the operation before `step` hears of.
pub(super) fn heard(step: Step, refusal: Option<Refusal>) -> Option<Refusal> {
    refusal.filter(|_| !matches!(step, Step::Prepare(_)))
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
    let has_quorum = settling
        .outcomes
        .iter()
        .all(|it| context.protocol.has_quorum(&it.state));
    let joins = matches!(operation, Step::Start(member, _) if !before.is_retained(member));
    let may_lose_quorum =
        !context.keeps_quorum && (matches!(operation, Step::Stop(_)) || (has_quorum && !joins));
    let is_possible = support::lacking(context.declaration, context.protocol, step).is_none()
        && (may_lose_quorum || settling.keeps_quorum(context.protocol, before, operation));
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
        Self::search(protocol, &[(None, (state, None))])
    }

    /// What `operation` comes to, if it is enabled in `before`.
    pub(super) fn after(protocol: &Protocol, before: &State, operation: Step) -> Option<Self> {
        // Whether a bump is granted may hang on whom the governor counts, which nobody chooses.
        let ways = match operation.act() {
            Act::Operation(Operation::Bump(it)) => {
                [Step::Bump(it), Step::Probe(Probe::BumpInVain(it))].map(Some)
            }
            _ => [Some(operation), None],
        };
        let first = |step| {
            let effect = protocol.step(before, step)?;
            Some((Some(step), (effect.state, effect.refusal)))
        };
        let firsts = Vec::from_iter(ways.into_iter().flatten().filter_map(first));
        (!firsts.is_empty()).then(|| Self::search(protocol, &firsts))
    }

    /// Each of `firsts` comes with any step that led there.
    fn search(protocol: &Protocol, firsts: &[(Option<Step>, Heard)]) -> Self {
        let mut tree = Tree::new(firsts.iter().map(|&(_, node)| node));
        let mut outcomes = Vec::new();
        while let Some((at, (state, refusal))) = tree.take_next() {
            let mut work = protocol.enabled_work(&state);
            if is_at_rest(protocol, &state, &work) {
                let root = tree.way_back(at).last().map_or(at, |&(root, _)| root);
                let steps = firsts[root as usize].0.into_iter().chain(tree.path_to(at));
                let steps = steps.collect();
                outcomes.push(Outcome {
                    state,
                    refusal,
                    steps,
                });
                // The spec says when a governor may sleep, and no operator can keep one from waking.
                work.extend(
                    (protocol.sleeps_on_a_target(&state)).then_some(Step::Probe(Probe::Wake)),
                );
            }
            for step in work {
                let effect = protocol.step(&state, step).expect("it is enabled");
                tree.reach(
                    at,
                    step,
                    (effect.state, refusal.or(heard(step, effect.refusal))),
                );
            }
        }
        let way = tree.nodes().iter().map(|&(state, _)| state).collect();
        Self { outcomes, way }
    }

    pub(super) fn states(&self) -> Vec<State> {
        self.outcomes.iter().map(|it| it.state).collect()
    }

    /// Whether it settles, and a real cluster can be counted on to have a quorum throughout.
    pub(super) fn keeps_quorum(
        &self,
        protocol: &Protocol,
        before: &State,
        operation: Step,
    ) -> bool {
        let all = |holds: &dyn Fn(&Outcome) -> bool| self.outcomes.iter().all(holds);
        let (voters, down) = voters_and_down(protocol, before);
        let is_safe = match operation {
            _ if operation
                .member()
                .is_some_and(|it| before.role(it) == Role::Worker) =>
            {
                true
            }
            // Some systems give a joiner its vote before they judge it, and need a quorum to undo that.
            Step::Start(member, _) if !before.is_retained(member) => {
                all(&|it| it.refusal.is_none()) || 2 * (down + 1) < voters + 1
            }
            // Nobody has taken its vote yet.
            Step::Expel(member) if protocol.is_reachable(before, member) => 2 * down < voters - 1,
            // The model's plan waits for a member that is down. A real command may give up.
            Step::Bump(_) => all(&|it| !Proposal::Plan.is_in(&it.state)),
            _ => true,
        };
        let has_quorum = |it: &Outcome| {
            let (voters, down) = voters_and_down(protocol, &it.state);
            voters == 0 || 2 * down < voters
        };
        !self.outcomes.is_empty() && is_safe && all(&has_quorum)
    }
}

/// Many systems let only some members vote, and at worst those include all that are down.
fn voters_and_down(protocol: &Protocol, state: &State) -> (usize, usize) {
    const FEWEST_VOTERS_OF_A_LARGE_CLUSTER: usize = 5;
    let down = state
        .voters()
        .filter(|&it| !protocol.is_reachable(state, it));
    let voters = state.voters().count();
    (voters.min(FEWEST_VOTERS_OF_A_LARGE_CLUSTER), down.count())
}
