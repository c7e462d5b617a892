//! An operator who acts at random, but in moods, so that upgrades also get finished.

use fastrand::Rng;
use skewgate_model::{Act, Binary, Operation, Protocol, Record, State, Step};
use strum::{EnumCount, VariantArray};

use crate::levels::operations::event::Taken;
use crate::levels::operations::settling::settling;
use crate::replay::ReplayContext;

/// Operations are drawn by intent, or the many binaries that would be refused would drown the rest.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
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
        })
    }
}

/// How likely each intent is, for a while. Some are left out, since one event often mends what
/// another has spoilt.
pub(super) struct Mood {
    weights: [u32; Intent::COUNT],
    /// Joins and expels lead towards this size.
    size: usize,
}

impl Mood {
    pub(super) fn new(state: &State, random: &mut Rng) -> Self {
        let (up, down) = [(2, 2), (8, 1), (24, 1), (24, 0), (1, 8), (0, 24)][random.usize(..6)];
        let mut weights = [0; Intent::COUNT];
        for &intent in Intent::VARIANTS {
            weights[intent as usize] = match intent {
                Intent::StopLaggard | Intent::Upgrade | Intent::BumpUp => up,
                Intent::StopUpgraded | Intent::RollBack | Intent::BumpDown => down,
                Intent::Unpin => [0, up / 4, up][random.usize(..3)],
                Intent::TidyUp => [1, 4, 12][random.usize(..3)],
                Intent::Pin => [0, 1, 4, 8][random.usize(..4)],
                Intent::Restart => [0, 1, 4, 12][random.usize(..4)],
                _ => [0, 0, 1, 4][random.usize(..4)],
            };
        }
        let size = match random.bool() {
            true => state.retained().count().max(3),
            false => random.usize(1..=state.members().count()),
        };
        Self { weights, size }
    }

    fn weight(&self, intent: Intent, size: usize) -> u32 {
        let own = self.weights[intent as usize];
        match intent {
            Intent::Join | Intent::JoinAhead if size < self.size => 4 + 4 * own,
            Intent::ExpelLaggard | Intent::ExpelUpgraded if size > self.size => 2 + 4 * own,
            _ => own,
        }
    }

    /// An operation that the target can be asked for and that has one outcome, if there is any.
    pub(super) fn operate(
        &self,
        context: &ReplayContext,
        state: &State,
        random: &mut Rng,
    ) -> Option<Taken> {
        let mut options = options(context.protocol, state);
        let size = state.retained().count();
        loop {
            // What the mood leaves out is still a last resort.
            let weight = |it: Intent| {
                (1 + 100 * self.weight(it, size)) * u32::from(!options[it as usize].is_empty())
            };
            let total: u32 = Intent::VARIANTS.iter().map(|&it| weight(it)).sum();
            let mut left = random.choice(0..total)?;
            let is_drawn =
                |&&it: &&Intent| left.checked_sub(weight(it)).map(|it| left = it).is_none();
            let steps = &mut options[*Intent::VARIANTS.iter().find(is_drawn)? as usize];
            if let Some(taken) = draw(context, state, steps, random) {
                return Some(taken);
            }
        }
    }
}

/// One operation for each intent that may well change nothing, if it does not.
pub(super) fn asides(context: &ReplayContext, state: &State, random: &mut Rng) -> Vec<Taken> {
    use Intent::*;
    let mut options = options(context.protocol, state);
    let intents = [
        StartBehind,
        JoinBehind,
        StartOutsideWindow,
        JoinOutsideWindow,
        Upgrade,
        JoinAhead,
        BringBackExpelled,
        AskInVain,
        RestartAll,
    ];
    let drawn = intents.map(|it| draw(context, state, &mut options[it as usize], random));
    drawn
        .into_iter()
        .flatten()
        .filter(|it| it.after == *state)
        .collect()
}

fn options(protocol: &Protocol, state: &State) -> [Vec<Step>; Intent::COUNT] {
    let mut options: [Vec<Step>; Intent::COUNT] = Default::default();
    for step in protocol.enabled_operations(state) {
        if let Some(intent) = Intent::of(protocol, state, step) {
            options[intent as usize].push(step);
        }
    }
    options
}

/// Takes one of `steps` out, and gives it if the target can be asked for it and it has one outcome.
fn draw(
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
