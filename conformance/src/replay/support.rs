//! Which steps a target can be asked to take.

use skewgate_model::{
    Act, Fault, InputError, Member, Operation, Protocol, Spec, State, Step, Work,
};

use crate::target::{Aspect, Declaration, Feature, Level};

/// The feature that `step` needs and the target lacks, if there is one.
pub(crate) fn lacking(
    declaration: &Declaration,
    protocol: &Protocol,
    (before, step, after): (&State, Step, &State),
) -> Option<Feature> {
    let feature = match step.act() {
        Act::Operation(Operation::Start(_, binary)) => binary.flagged.then_some(Feature::Flag)?,
        Act::Operation(Operation::Stop(it)) => {
            leaves_late_request(it, before, after).then_some(Feature::LateRequest)?
        }
        Act::Operation(Operation::Expel(_)) if step.is_probe() => Feature::ExpelLast,
        Act::Operation(Operation::Expel(_)) => Feature::Expel,
        Act::Operation(Operation::Pin(_) | Operation::Unpin) => Feature::Pin,
        Act::Operation(Operation::RestartAll) => match declaration.level {
            Level::Operations => Feature::RestartAll,
            Level::Steps => return Some(Feature::RestartAll),
        },
        Act::Work(Work::Plan(_)) => has_choice(protocol, before).then_some(Feature::Aim)?,
        Act::Fault(Fault::ChangeLeader) => Feature::LeaderChange,
        // A target that lacks these is turned away beforehand, by `require`.
        Act::Work(Work::Check(_) | Work::Learn(_) | Work::Sleep | Work::Wake) => return None,
        // These need nothing beyond the step that made them possible.
        Act::Operation(Operation::Forget(_))
        | Act::Work(Work::Commit(_))
        | Act::Fault(Fault::Commit(_) | Fault::Lose(_)) => return None,
    };
    (!declaration.supports(feature)).then_some(feature)
}

/// Whether a stop of `member`, between these states, leaves its request in flight.
pub(crate) fn leaves_late_request(member: Member, before: &State, after: &State) -> bool {
    after.has_late_request(member) && !before.has_late_request(member)
}

/// Whether the governor may go for more than one version.
pub(crate) fn has_choice(protocol: &Protocol, state: &State) -> bool {
    protocol.targets(state).iter().nth(1).is_some()
}

/// Turns away a target that could pass `spec` without having been tested against it.
pub(crate) fn require(declaration: &Declaration, spec: &Spec) -> Result<(), InputError> {
    match declaration.level {
        Level::Steps if spec.governor_sleeps() => Err(InputError::new(
            format!(
                "{} is tested at the level of steps, where the suite cannot tell when a governor \
                 sleeps, and this spec sets `bump-wakes`",
                declaration.name
            ),
            "test it at the level of operations, or set bump-wakes = \"always\"",
        )),
        Level::Steps => require_early_steps(declaration, spec),
        Level::Operations if declaration.quiet.is_zero() => require_settle(declaration),
        Level::Operations => Ok(()),
    }
}

/// With fewer than three, no member can stop and no start can be refused without risking the quorum.
pub(crate) fn require_room(level: Level, spec: &Spec) -> Result<(), InputError> {
    if level == Level::Steps || spec.members() + spec.spares() >= 3 {
        return Ok(());
    }
    Err(InputError::new(
        "operations keep a quorum, so with fewer than 3 members and spares together nobody could \
         upgrade, and a pass would mean nothing",
        "pass --members 3, or set that in the spec",
    ))
}

fn require_early_steps(declaration: &Declaration, spec: &Spec) -> Result<(), InputError> {
    let is_supported = |step: &str| {
        let mut supported = Feature::ALL.iter().filter(|it| declaration.supports(**it));
        supported.any(|it| it.name() == step)
    };
    let (mut steps, switches): (Vec<_>, Vec<_>) = spec
        .early_checks()
        .into_iter()
        .filter(|(step, _)| !is_supported(step))
        .unzip();
    steps.dedup();
    if steps.is_empty() {
        return Ok(());
    }
    Err(InputError::new(
        format!(
            "{} has no `{}` step, which this spec needs for {}",
            declaration.name,
            steps.join("` or `"),
            switches.join(" and ")
        ),
        "if it judges a request only as it commits, set them to \"commit\"; `skewgate check` \
         examines this design as it is",
    ))
}

fn require_settle(declaration: &Declaration) -> Result<(), InputError> {
    if declaration.supports(Feature::Settle) {
        return Ok(());
    }
    Err(InputError::new(
        format!(
            "{} declares neither `settle` nor a quiet period, so a wrong bump could go unseen",
            declaration.name
        ),
        "declare a quiet period (`quiet_ms`) that is longer than a bump can take, or support `settle`",
    ))
}

/// A target that can take every step of a search at `level`, and shows everything.
pub(crate) fn everything(level: Level) -> Declaration {
    Declaration::new("", level)
        .supporting(Feature::ALL.iter().copied())
        .observing(Aspect::ALL.iter().copied())
}
