//! Checks a spec's rollout: safety in every state that it reaches, its quorum, and that it finishes.

mod dead_end;
#[cfg(feature = "cli")]
pub(super) mod edits;
mod model;
mod search;

pub(crate) use dead_end::dead_end;
pub use model::{Rollout, RolloutState};
pub(crate) use search::RolloutSearch;

use super::{CheckOptions, CheckReport, PropertyReport};
use crate::base::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::run::Run;
use crate::spec::{Role, Spec};

/// What a finished search of a rollout saw, beside its verdicts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RolloutReport {
    /// One for each role that has members.
    pub fewest_serving: Vec<FewestServing>,
    /// A shortest run that finishes without being given up, if any does.
    pub finish: Option<Run>,
}

/// The fewest members of a role that are running and not cut off, at any moment of a rollout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FewestServing {
    /// Which role.
    pub role: Role,
    /// As long as nothing has crashed.
    pub without_crashes: usize,
    /// With as many crashes as the spec allows.
    pub with_crashes: usize,
}

pub(super) fn check(
    spec: &Spec,
    options: &CheckOptions,
    mut on_violation: impl FnMut(&Protocol, &PropertyReport),
) -> CheckReport {
    let model = &match options.blanking || options.symmetry {
        true => Rollout::reduced(Protocol::new(spec), options.symmetry),
        false => Rollout::new(spec).expect("it has a rollout"),
    };
    let (protocol, start) = (model.protocol(), Run::new(model.protocol()));
    let mut results = PropertyReport::unanswered(spec, &options.properties);
    let fatal = results
        .iter()
        .filter(|it| options.fail_fast && it.must_not_be_violated());
    let search = RolloutSearch::new(
        model,
        &start,
        &Vec::from_iter(fatal.map(|it| it.property)),
        &options.budget,
    );

    let is_untried = spec.tasks.iter().any(|it| it.batch().is_some()) && !search.has_risked_quorum;
    for result in &mut results {
        if let Some(run) = search.counterexample(result.property) {
            result.set_counterexample(run);
            on_violation(protocol, result);
        } else if search.limit_hit.is_none() {
            (result.verdict, result.premise_states) = match result.property {
                Property::KeepsQuorum if is_untried => (Verdict::Untested, Some(0)),
                _ => (Verdict::Holds, None),
            };
        }
    }
    let mut kinds = Vec::new();
    for step in protocol.steps.iter().copied().chain(model.runbook().cues()) {
        let kind = (step.name(), search.fired(step));
        kinds.extend((!kinds.contains(&kind)).then_some(kind));
    }
    CheckReport {
        protocol: protocol.clone(),
        symmetry: options.symmetry,
        folding: false,
        states: search.states().len(),
        transitions: search.transitions(),
        is_exhaustive: search.limit_hit.is_none(),
        limit_hit: search.limit_hit,
        properties: results,
        steps_fired: kinds,
        witnesses: Vec::new(),
        ruled_out: Vec::new(),
        rollout: search.limit_hit.is_none().then(|| report(model, &search)),
    }
}

fn report(model: &Rollout, search: &RolloutSearch) -> RolloutReport {
    let (protocol, runbook) = (model.protocol(), model.runbook());
    let fewest = |role, most_crashes| {
        let serving = |RolloutState { cluster, .. }: &RolloutState| {
            cluster
                .retained_of(role)
                .filter(|&it| protocol.heard_running(cluster, it).is_some())
                .count()
        };
        let states = search
            .states()
            .iter()
            .filter(|it| it.progress.crashes <= most_crashes);
        states.map(serving).min().unwrap_or_default()
    };
    let roles = protocol
        .spec
        .roles()
        .filter(|&it| protocol.spec.size_of(it).0 > 0);
    RolloutReport {
        fewest_serving: roles
            .map(|role| FewestServing {
                role,
                without_crashes: fewest(role, 0),
                with_crashes: fewest(role, u8::MAX),
            })
            .collect(),
        finish: search.nearest(|it| {
            it.progress.stage < runbook.first_on_abort()
                && runbook.has_finished(&it.progress, &it.cluster)
        }),
    }
}
