//! Forces one spec's counterexamples on one target.

use skewgate_model::{CheckOptions, InputError, Protocol, Run, Spec};

use super::{apart, context, declare};
use crate::races::{self, RaceReport};
use crate::replay::options::Options;
use crate::replay::pace::Pace;
use crate::replay::{Halt, NewTarget, support};
use crate::target::{Declaration, Level, Target};

/// Tries to make your own system do each safety counterexample of `spec`. See `docs/races.md`.
///
/// Fails if the target cannot declare itself, or is not at [`Level::Operations`].
pub fn race_target<T: Target>(
    spec: &Spec,
    options: &Options,
    new_target: impl Fn() -> T + Sync,
) -> Result<RaceReport, InputError> {
    apart(|| {
        let declaration = declare(&mut new_target())?;
        run_races((spec, None), options, &declaration, &|| {
            Box::new(new_target())
        })
    })
}

/// With a `run` of the spec's, only that is tried.
pub(crate) fn run_races(
    (spec, run): (&Spec, Option<&Run>),
    options: &Options,
    declaration: &Declaration,
    new_target: NewTarget,
) -> Result<RaceReport, InputError> {
    if declaration.level == Level::Steps {
        return Err(InputError::new(
            format!(
                "{} is tested at the level of steps, where every race is forced already",
                declaration.name
            ),
            "leave out --races, or name an unmodified system with --target or --adapter",
        ));
    }
    let spec = &spec.without_rollout();
    support::require(declaration, spec)?;
    let (protocol, pace) = (Protocol::new(spec), Pace::new(declaration, None));
    let context = context(&protocol, declaration, options, &pace);
    let mut report = RaceReport::new(&protocol, declaration);
    let mut check = CheckOptions::default();
    (check.threads, check.budget) = (options.threads, options.budget.clone());
    let new_target: NewTarget = &|| new_target();
    let result = match run {
        Some(run) => races::of_a_run(&context, new_target, run, &mut report),
        None => races::of_the_spec(&context, new_target, check, &mut report),
    };
    match result {
        Ok(()) => {}
        Err(Halt::Limit(limit)) => report.limit_hit = Some(limit),
        Err(Halt::Failure(failure)) => report.failure = Some(failure),
    }
    Ok(report)
}
