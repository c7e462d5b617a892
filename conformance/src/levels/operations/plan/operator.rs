//! An operator who acts at random.

use fastrand::Rng;
use skewgate_model::{Act, Binary, Operation, Protocol, Record, State, Step};
use strum::EnumCount;

use super::history::History;
use crate::levels::operations::event::Taken;
use crate::levels::operations::settling::settling;
use crate::replay::ReplayContext;

/// Operations are drawn by intent, or the many binaries that would be refused would drown the rest.
#[derive(Clone, Copy, EnumCount)]
enum Intent {
    StopLaggard,
    Upgrade,
    StopUpgraded,
    Restart,
    RollBack,
    StartBehind,
    StartOutsideWindow,
    JoinAhead,
    Join,
    JoinBehind,
    JoinOutsideWindow,
    ExpelLaggard,
    ExpelUpgraded,
    BringBackExpelled,
    BringBackPredecessor,
    TidyUp,
    Pin,
    Unpin,
    AskInVain,
    RestartAll,
    BumpUp,
    BumpDown,
}

impl Intent {
    fn of(protocol: &Protocol, state: &State, step: Step) -> Option<Self> {
        let Act::Operation(operation) = step.act() else {
            return None;
        };
        let version = state.cluster_version();
        let side = |it: Binary| protocol.series_between(version, it.release);
        let lags = |member| matches!(state.record(member), Record::Retained(it) if side(it) <= 0);
        Some(match operation {
            Operation::Start(member, binary) => {
                let fits = protocol.fits(state, member, binary);
                match state.record(member) {
                    Record::Expelled(_) => Self::BringBackExpelled,
                    Record::Retained(_) if !fits => Self::StartOutsideWindow,
                    Record::Retained(_) if side(binary) < 0 => Self::StartBehind,
                    Record::Retained(was) if side(binary) > side(was) => Self::Upgrade,
                    Record::Retained(was) if side(binary) < side(was) => Self::RollBack,
                    Record::Retained(_) => Self::Restart,
                    // Free slots are alike, so names are given out in order.
                    Record::None
                        if state.members().find(|&it| {
                            state.record(it) == Record::None && state.role(it) == state.role(member)
                        }) != Some(member) =>
                    {
                        return None;
                    }
                    Record::None if !fits => Self::JoinOutsideWindow,
                    Record::None if side(binary) < 0 => Self::JoinBehind,
                    Record::None if side(binary) > 0 => Self::JoinAhead,
                    Record::None => Self::Join,
                }
            }
            Operation::Stop(member) if state.is_expelled(member) => Self::TidyUp,
            Operation::Stop(member) if lags(member) => Self::StopLaggard,
            Operation::Stop(_) => Self::StopUpgraded,
            Operation::Forget(_) => Self::TidyUp,
            Operation::Expel(_) | Operation::Pin(_) | Operation::Bump(_) if step.is_probe() => {
                Self::AskInVain
            }
            Operation::Bump(target) if target > version => Self::BumpUp,
            Operation::Bump(_) => Self::BumpDown,
            Operation::Expel(member) if lags(member) => Self::ExpelLaggard,
            Operation::Expel(_) => Self::ExpelUpgraded,
            Operation::Pin(_) => Self::Pin,
            Operation::Unpin => Self::Unpin,
            Operation::RestartAll => Self::RestartAll,
            Operation::StartPredecessor(..) => Self::BringBackPredecessor,
        })
    }
}

/// What an operator can do in `state`, by intent.
pub(super) fn options(
    protocol: &Protocol,
    state: &State,
    history: &History,
) -> [Vec<Step>; Intent::COUNT] {
    let mut options: [Vec<Step>; Intent::COUNT] = Default::default();
    let successors = state
        .retained()
        .map(|it| it.0)
        .filter(|it| history.has_predecessor[it.index()]);
    let of_predecessors = successors.flat_map(|it| protocol.starts_of_predecessor(it));
    for step in protocol
        .enabled_operations(state)
        .into_iter()
        .chain(of_predecessors)
    {
        if let Some(intent) = Intent::of(protocol, state, step) {
            options[intent as usize].push(step);
        }
    }
    options
}

/// One cluster's life, of up to `length` operations, with each intent as likely as the next.
pub(in crate::levels::operations) fn walk(
    context: &ReplayContext,
    length: usize,
    random: &mut Rng,
) -> Vec<Step> {
    let (mut state, mut history) = (context.protocol.initial_state(), History::default());
    let next = || {
        let mut options = options(context.protocol, &state, &history);
        let taken = loop {
            let steps = random.choice(Vec::from_iter(
                options.iter_mut().filter(|it| !it.is_empty()),
            ))?;
            if let Some(taken) = draw(context, &state, steps, random) {
                break taken;
            }
        };
        history.add(context.protocol, &taken);
        state = taken.after;
        Some(taken.operation)
    };
    std::iter::from_fn(next).take(length).collect()
}

/// Takes one of `steps` out, and gives it if the target can be asked for it and it has one outcome.
pub(super) fn draw(
    context: &ReplayContext,
    state: &State,
    steps: &mut Vec<Step>,
    random: &mut Rng,
) -> Option<Taken> {
    // The better of two, so that a binary is more often near the window, and unflagged.
    let draws = [random.choice(0..steps.len())?, random.usize(..steps.len())];
    let oddness = |&it: &usize| {
        let binary = steps[it].binary()?;
        Some((
            context
                .protocol
                .series_between(state.cluster_version(), binary.release)
                .abs(),
            binary.flagged,
        ))
    };
    let operation = steps.swap_remove(draws.into_iter().min_by_key(oddness)?);
    let [outcome] = &settling(context, state, operation)?.outcomes[..] else {
        return None;
    };
    Some(Taken {
        before: *state,
        operation,
        after: outcome.state,
        refusal: outcome.refusal,
    })
}
