//! Which steps a target can be asked to take.

use skewgate_model::{
    Act, Fault, Group, InputError, Member, Operation, Protocol, Release, Role, Spec, State, Step,
    Work,
};

use crate::target::{Aspect, Declaration, Feature, Level};

/// The feature that `step` needs and the target lacks, if there is one.
pub(crate) fn lacking(
    declaration: &Declaration,
    protocol: &Protocol,
    (before, step, after): (&State, Step, &State),
) -> Option<Feature> {
    let misses_falls =
        declaration.level == Level::Operations && !declaration.supports(Feature::MissedFall);
    if misses_falls && protocol.meets_a_missed_fall(before, step) {
        return Some(Feature::MissedFall);
    }
    let feature = match step.act() {
        Act::Operation(Operation::Start(_, binary) | Operation::StartPredecessor(_, binary)) => {
            binary.flagged.then_some(Feature::Flag)?
        }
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
        Act::Work(Work::Plan(target)) => {
            has_choice(&group_for(protocol, before, target)?).then_some(Feature::Aim)?
        }
        Act::Fault(Fault::ChangeLeader) => Feature::LeaderChange,
        // A target that lacks these is turned away beforehand, by `require`.
        Act::Operation(Operation::Bump(_))
        | Act::Work(
            Work::Check(_) | Work::Learn(_) | Work::Prepare(_) | Work::Sleep | Work::Wake,
        )
        | Act::Work(Work::Migrate | Work::FinishMigration)
        | Act::Fault(Fault::CommitUnprepared) => return None,
        // These need nothing beyond the step that made them possible.
        Act::Operation(Operation::Forget(_))
        | Act::Rollout(_)
        | Act::Work(Work::Commit(_))
        | Act::Fault(Fault::Commit(_) | Fault::Lose(_)) => return None,
    };
    (!declaration.supports(feature)).then_some(feature)
}

/// Whether a stop of `member`, between these states, leaves its request in flight.
pub(crate) fn leaves_late_request(member: Member, before: &State, after: &State) -> bool {
    after.has_late_request(member) && !before.has_late_request(member)
}

/// A group that has `target`, and if possible no other.
pub(crate) fn group_for(protocol: &Protocol, state: &State, target: Release) -> Option<Group> {
    let groups = protocol.groups(state).into_iter();
    groups
        .filter(|it| it.targets.contains(target))
        .min_by_key(has_choice)
}

/// Whether a governor that counts `group` may go for more than one version.
pub(crate) fn has_choice(group: &Group) -> bool {
    group.targets.iter().nth(1).is_some()
}

/// Turns away a target that could pass `spec` without having been tested against it.
pub(crate) fn require(declaration: &Declaration, spec: &Spec) -> Result<(), InputError> {
    if spec.has(Role::Worker) && !declaration.supports(Feature::Workers) {
        return Err(InputError::new(
            format!(
                "{} has no `workers`, which this spec needs",
                declaration.name
            ),
            "have your adapter support them, as docs/adapters.md describes, or test the voters \
             alone, with --set workers.members=0 --set workers.spares=0",
        ));
    }
    require_extra_steps(declaration, spec)?;
    match declaration.level {
        Level::Operations if declaration.quiet.is_zero() => require_settle(declaration),
        Level::Operations | Level::Steps => Ok(()),
    }
}

/// With fewer than three, no member can stop and no start can be refused without risking the quorum.
pub(crate) fn require_room(level: Level, spec: &Spec) -> Result<(), InputError> {
    if level == Level::Steps || !spec.has(Role::Voter) || spec.members() + spec.spares() >= 3 {
        return Ok(());
    }
    Err(InputError::new(
        "operations keep a quorum, so with fewer than 3 members and spares together nobody could \
         upgrade, and a pass would mean nothing",
        "pass --members 3, or set that in the spec",
    ))
}

fn require_extra_steps(declaration: &Declaration, spec: &Spec) -> Result<(), InputError> {
    let is_supported = |step: &str| {
        let mut supported = Feature::ALL.iter().filter(|it| declaration.supports(**it));
        supported.any(|it| it.name() == step)
    };
    let (mut steps, mut switches): (Vec<_>, Vec<_>) = spec
        .extra_steps()
        .into_iter()
        // A system that is left to settle takes the others by itself.
        .filter(|(step, _)| declaration.level == Level::Steps || *step == Feature::Bump.name())
        .filter(|(step, _)| !is_supported(step))
        .unzip();
    steps.dedup();
    switches.dedup();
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
        "have your adapter support that, as docs/adapters.md describes, or if the system is not built \
         so, change the spec; `skewgate check` examines this design as it is",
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
