//! Which key of a spec's file a verdict depends on.

use super::{CheckOptions, PropertyReport, check};
use crate::base::property::Verdict;
use crate::spec::{KEYS, Key, KeyLines, Profile, Spec};

/// A line to point at is not worth a long search.
const MOST_STATES: usize = 200_000;

/// The line of the file to point at for `result`.
pub(crate) fn line_of_cause(
    spec: &Spec,
    lines: &KeyLines,
    result: &PropertyReport,
    options: &CheckOptions,
) -> Option<usize> {
    let own = match result.verdict {
        Verdict::Violated => key_at_fault(spec, lines, result, options),
        Verdict::Holds => lines.of("expect", result.property.name()),
        Verdict::Untested => lines.of("cluster", "releases"),
        Verdict::Incomplete => lines.of("cluster", "members"),
    };
    own.or(lines.of("rollout", "steps"))
        .or(lines.of("", "profile"))
}

/// Gives the file's keys their sound values, one after another, until the fault is gone.
fn key_at_fault(
    spec: &Spec,
    lines: &KeyLines,
    result: &PropertyReport,
    options: &CheckOptions,
) -> Option<usize> {
    let (sound, mut spec) = (Profile::Reference.spec(), spec.clone());
    let plain = |key: &Key, spec: &Spec| (key.value)(spec).plain();
    let mut suspects = Vec::from_iter(KEYS.iter().filter(|it| it.name != "rollout.steps"));
    // Fewer members or releases would mend most faults, and explain none.
    suspects.retain(|it| it.is_of_design() || it.is_of_rollout() || it.name == "pins");
    suspects.sort_by_key(|it| !it.is_of_rollout());
    let options = CheckOptions {
        properties: vec![result.property],
        budget: options.budget.clone().with_max_states(MOST_STATES),
        mildest: false,
        ..options.clone()
    };
    suspects.into_iter().find_map(|key| {
        let line = lines.of(key.section, key.in_file())?;
        let value = Some(plain(key, &sound)).filter(|it| *it != plain(key, &spec))?;
        spec = spec.with(key.name, &value).ok()?;
        check(&spec, &options)
            .with_verdict(Verdict::Violated)
            .is_empty()
            .then_some(line)
    })
}
