//! The whole job for one spec and one target.

mod races;
mod rehearsal;
mod saved;

use std::time::Duration;

pub use races::race_target;
#[cfg(feature = "suite")]
pub(crate) use races::run_races;
use skewgate_model::{CheckOptions, InputError, Limit, Protocol, Spec, Trace, Verdict, check};

use crate::levels::{self, operations, steps};
use crate::replay::options::Options;
use crate::replay::pace::Pace;
use crate::replay::record::Report;
use crate::replay::{Halt, NewTarget, ReplayContext, support};
use crate::target::{Declaration, Feature, LONGEST_WAIT, Level, Target};
use crate::targets::reference::Reference;

/// Takes the reference implementation through every transition of `spec`.
///
/// Fails if the spec needs steps that the reference does not have.
pub fn conform(spec: &Spec, options: &Options) -> Result<Report, InputError> {
    conform_target(spec, options, || Reference::new(None))
}

/// Tests your own system against `spec`, at the level that it declares. If the spec has a rollout,
/// that is rehearsed.
///
/// `new_target` is called several times, each on the thread that will use the result. Fails if the
/// target cannot declare itself, or if the spec needs steps that it does not have.
pub fn conform_target<T: Target>(
    spec: &Spec,
    options: &Options,
    new_target: impl Fn() -> T + Sync,
) -> Result<Report, InputError> {
    apart(|| {
        let declaration = declare(&mut new_target())?;
        run(spec, options, &declaration, &|| Box::new(new_target()))
    })
}

/// As [`conform_target`], through one trace. Also fails if the trace needs a feature that the target
/// lacks, or at the level of operations, a forced race.
pub fn conform_target_trace<T: Target>(
    trace: &Trace,
    options: &Options,
    new_target: impl Fn() -> T + Sync,
) -> Result<Report, InputError> {
    apart(|| {
        let declaration = declare(&mut new_target())?;
        run_trace(trace, options, &declaration, &|| Box::new(new_target()))
    })
}

/// The caller may be inside an async runtime, where a target could not block on its own.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let result = std::thread::scope(|scope| scope.spawn(work).join());
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(crate) fn declare(target: &mut dyn Target) -> Result<Declaration, InputError> {
    target.declare().map_err(|error| match error.downcast() {
        Ok(breach) => *breach,
        Err(error) => InputError::new(
            format!("the target could not declare itself: {error}"),
            "mend that, since nothing can be tested before it does",
        ),
    })
}

pub(crate) fn run(
    spec: &Spec,
    options: &Options,
    declaration: &Declaration,
    new_target: NewTarget,
) -> Result<Report, InputError> {
    support::require(declaration, spec)?;
    if spec.has_rollout() && options.soak.is_none() {
        return rehearsal::run(spec, options, declaration, new_target);
    }
    let spec = &spec.without_rollout();
    support::require_room(declaration.level, spec)?;
    let protocol = Protocol::new(&match declaration.level {
        Level::Steps => spec.clone(),
        Level::Operations => operations::widened(spec, declaration, options)?,
    });
    let pace = Pace::new(declaration, options.time_allowed);
    let context = context(&protocol, declaration, options, &pace);
    let mut report = reported(&context, |report| {
        report.spec = spec.clone();
        let new_target: NewTarget = &|| new_target();
        // A target that fails should not have to wait for the check, nor the check for many steps.
        let checks_first = declaration.level == Level::Steps || pace.allowance.is_limited();
        if checks_first {
            check_design(&context, options, report)?;
        }
        match declaration.level {
            Level::Steps => steps::cover(&context, new_target, options, report),
            Level::Operations => operations::cover(&context, new_target, options, report),
        }?;
        if !checks_first {
            check_design(&context, options, report)?;
        }
        Ok(())
    });
    let is_needed = |it: &Feature| it.is_in_specs() && !options.allow_unsupported.contains(it);
    report.unsupported = report
        .skipped_for
        .iter()
        .copied()
        .filter(is_needed)
        .collect();
    Ok(report)
}

/// Notes what the spec's own design violates. Of a limited time, that gets a tenth.
fn check_design(
    context: &ReplayContext,
    options: &Options,
    report: &mut Report,
) -> Result<(), Halt> {
    let mut check_options = CheckOptions::default();
    check_options.threads = options.threads;
    check_options.budget = context.pace.allowance.bound(&options.budget, 10);
    let verdicts = check(&report.spec, &check_options);
    report.design_violates = verdicts.with_verdict(Verdict::Violated);
    match verdicts.limit_hit {
        Some(Limit::Timeout) if options.budget.spent().is_none() => {
            let warning = "there was no time to check the spec's own design in full";
            report.warnings.push(warning.to_owned());
            Ok(())
        }
        limit => limit.map_or(Ok(()), |it| Err(it.into())),
    }
}

pub(crate) fn run_trace(
    trace: &Trace,
    options: &Options,
    declaration: &Declaration,
    new_target: NewTarget,
) -> Result<Report, InputError> {
    let trace = &trace.without_rollout()?;
    support::require(declaration, trace.protocol.spec())?;
    let pace = Pace::new(declaration, None);
    // A shrunk trace may have no right bump left, by which to find that period again.
    let saved = trace.observed.as_ref().and_then(|it| it.quiet_ms);
    if let Some(milliseconds) = saved.filter(|_| declaration.level == Level::Operations) {
        pace.lengthen_to(Duration::from_millis(milliseconds.into()).min(LONGEST_WAIT));
    }
    let context = ReplayContext {
        keeps_quorum: false,
        ..context(&trace.protocol, declaration, options, &pace)
    };
    let script = saved::script(&context, trace)?;
    Ok(reported(&context, |report| {
        saved::replay(&context, &|| new_target(), (trace, &script), report)
    }))
}

pub(crate) fn context<'a>(
    protocol: &'a Protocol,
    declaration: &'a Declaration,
    options: &'a Options,
    pace: &'a Pace,
) -> ReplayContext<'a> {
    ReplayContext {
        protocol,
        declaration,
        driver: levels::driver(declaration.level),
        budget: &options.budget,
        work_dir: &options.work_dir,
        pace,
        keeps_quorum: true,
        is_rehearsal: false,
    }
}

fn reported(context: &ReplayContext, fill: impl FnOnce(&mut Report) -> Result<(), Halt>) -> Report {
    let mut report = Report::new(context.protocol, context.declaration);
    let filled = fill(&mut report);
    report.note_pace(context.pace);
    match filled {
        Ok(()) => {}
        Err(Halt::Limit(Limit::Timeout)) if context.budget.spent().is_none() => {
            report.ran_out_of_time = true;
        }
        Err(Halt::Limit(limit)) => report.limit_hit = Some(limit),
        Err(Halt::Failure(failure)) => {
            report.add_failure(failure);
            report.has_given_up = true;
        }
    }
    report
}
