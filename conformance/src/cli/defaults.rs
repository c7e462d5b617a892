//! The specs that are used when none is given.

use std::path::Path;

use skewgate_model::cli::SpecArgs;
use skewgate_model::{InputError, Profile, Role, Spec};

use super::target_args::Chosen;
use crate::Level;

// Members and spares, for a profile that is given no size.
/// Covering every transition of three members takes the reference minutes, and of two, seconds.
const FOR_THE_REFERENCE: Size = (2, 1);
/// An adapter takes some fifty times as long over a step.
const FOR_AN_ADAPTERS_STEPS: Size = (1, 1);
/// One of three can stop.
const FOR_OPERATIONS: Size = (3, 1);

type Size = (usize, usize);
pub(super) type NamedSpec = (String, Spec);

macro_rules! built_in {
    ($name:literal) => {{
        let text = include_str!(concat!("../../specs/", $name, ".toml"));
        (
            $name.to_owned(),
            text.parse().expect("built-in specs are valid"),
        )
    }};
}

/// Two roles have many more states, so there only the one worker has a spare.
fn at_size((members, spares): Size, (name, spec): NamedSpec) -> NamedSpec {
    let size = |role| match role {
        _ if !(spec.has(Role::Voter) && spec.has(Role::Worker)) => (members, spares),
        Role::Worker => (1, spares.min(members - 1)),
        _ if members == 1 => (members, spares),
        _ => (members, 0),
    };
    (name, spec.with_sizes(size))
}

fn profile(profile: Profile) -> NamedSpec {
    (profile.to_string(), profile.spec())
}

/// What `verify` checks: upgrades, downgrades by flag and by pin, and migrations.
pub(super) fn to_check() -> Vec<NamedSpec> {
    vec![
        profile(Profile::Reference),
        at_size(FOR_THE_REFERENCE, built_in!("flag")),
        at_size(FOR_THE_REFERENCE, built_in!("pins")),
        at_size(FOR_THE_REFERENCE, built_in!("migrations")),
    ]
}

/// What `verify` and a bare `conform` replay.
pub(super) fn to_replay() -> Vec<NamedSpec> {
    vec![
        at_size(FOR_THE_REFERENCE, profile(Profile::Reference)),
        built_in!("flag"),
        built_in!("pins"),
        built_in!("downgrades"),
        built_in!("bridges"),
        built_in!("skew"),
        built_in!("patches"),
        built_in!("migrations"),
    ]
}

/// What `conform` replays on `target`.
pub(super) fn for_target(
    target: &Chosen,
    file: Option<&Path>,
    args: &SpecArgs,
) -> Result<Vec<NamedSpec>, InputError> {
    let level = target.declaration.level;
    if are_overridden(file, args) || target.system.profile().is_some() {
        let size = match level {
            Level::Operations => FOR_OPERATIONS,
            Level::Steps if target.declaration.is_quick => FOR_THE_REFERENCE,
            Level::Steps => FOR_AN_ADAPTERS_STEPS,
        };
        let (name, spec) = one(file, args, target.system.profile(), size)?;
        // A rollout names its releases, and each is played by the binary of its series.
        let spec = if spec.has_rollout() {
            spec
        } else {
            target.system.fit(spec)?
        };
        return Ok(vec![(name, spec)]);
    }
    Ok(match level {
        Level::Steps if target.declaration.is_quick => to_replay(),
        Level::Steps => vec![built_in!("upgrade"), built_in!("window")],
        Level::Operations if target.system.crosses_bridges() => {
            vec![built_in!("operations"), built_in!("operations-bridges")]
        }
        Level::Operations => vec![built_in!("operations")],
    })
}

/// Whose counterexamples `conform --races` tries on `target`.
pub(super) fn to_race(
    target: &Chosen,
    file: Option<&Path>,
    args: &SpecArgs,
) -> Result<NamedSpec, InputError> {
    let (name, spec) = match (file, args.profile.or(target.system.profile())) {
        (None, None) => {
            let (name, spec): NamedSpec = built_in!("races");
            (name, args.apply(spec)?)
        }
        (_, usual) => one(file, args, usual, FOR_OPERATIONS)?,
    };
    Ok((name, target.system.fit(spec.without_rollout())?))
}

/// What `traces` writes.
pub(super) fn to_write(
    level: Level,
    file: Option<&Path>,
    args: &SpecArgs,
) -> Result<NamedSpec, InputError> {
    match (level, are_overridden(file, args)) {
        (Level::Steps, false) => Ok(built_in!("upgrade")),
        (Level::Steps, true) => one(file, args, None, FOR_THE_REFERENCE),
        (Level::Operations, false) => Ok(built_in!("operations")),
        (Level::Operations, true) => one(file, args, None, FOR_OPERATIONS),
    }
}

/// Whether the arguments say anything about which spec to use.
pub(super) fn are_overridden(file: Option<&Path>, args: &SpecArgs) -> bool {
    file.is_some() || !args.as_arguments().is_empty()
}

/// The one spec that the arguments name: the file, or else a profile, by default `usual`, at `size`.
fn one(
    file: Option<&Path>,
    args: &SpecArgs,
    usual: Option<Profile>,
    size: Size,
) -> Result<NamedSpec, InputError> {
    if file.is_some() {
        let (name, spec) = args.resolve(file);
        return Ok((name, spec?));
    }
    let (name, spec) = at_size(
        size,
        profile(args.profile.or(usual).unwrap_or(Profile::Reference)),
    );
    Ok((name, args.apply(spec)?))
}
