//! The specs that are used when none is given.

use std::path::Path;

use skewgate_model::cli::SpecArgs;
use skewgate_model::{InputError, Profile, Spec};

/// Covering every transition of a profile's three members takes minutes, and of two, seconds.
const PROFILE_SIZE: (usize, usize) = (2, 1);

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

fn at_profile_size((name, spec): NamedSpec) -> NamedSpec {
    let resized = spec.resized(PROFILE_SIZE.0, PROFILE_SIZE.1);
    (name, resized.expect("the size is within the limits"))
}

fn profile(profile: Profile) -> NamedSpec {
    (profile.to_string(), profile.spec())
}

/// What `verify` checks: upgrades, and downgrades by flag and by pin.
pub(super) fn to_check() -> Vec<NamedSpec> {
    vec![
        profile(Profile::Reference),
        at_profile_size(built_in!("flag")),
        at_profile_size(built_in!("pins")),
    ]
}

/// What `verify` and a bare `conform` replay.
pub(super) fn to_replay() -> Vec<NamedSpec> {
    vec![
        at_profile_size(profile(Profile::Reference)),
        built_in!("flag"),
        built_in!("pins"),
        built_in!("downgrades"),
        built_in!("bridges"),
        built_in!("skew"),
        built_in!("patches"),
    ]
}

/// What a bare `traces` writes.
pub(super) fn to_write() -> NamedSpec {
    built_in!("upgrade")
}

/// Whether the arguments say anything about which spec to use.
pub(super) fn are_overridden(file: Option<&Path>, args: &SpecArgs) -> bool {
    file.is_some() || !args.as_arguments().is_empty()
}

/// The one spec that the arguments name: the file, or else a profile at a size fit for covering.
pub(super) fn one(file: Option<&Path>, args: &SpecArgs) -> Result<NamedSpec, InputError> {
    if file.is_some() {
        let (name, spec) = args.resolve(file);
        return Ok((name, spec?));
    }
    let (name, spec) = at_profile_size(profile(args.profile.unwrap_or(Profile::Reference)));
    Ok((name, args.resize(spec)?))
}
