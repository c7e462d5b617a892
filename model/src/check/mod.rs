//! Checks a spec for safety and liveness.

mod evidence;
mod report;
mod safety;
mod warnings;

use std::num::NonZeroUsize;

use evidence::Evidence;
pub use evidence::Witness;
pub use report::{CheckReport, PropertyReport};
use safety::{Decision, SafetyCheck};

use crate::budget::{Budget, Limit};
use crate::fair_cycle::{self, Finding};
use crate::graph::{Graph, StateId};
use crate::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::protocol::liveness::VersionMoves;
use crate::spec::Spec;
use crate::state_space::StateSpace;

/// How to check. The default is every property, on every core, with symmetry and no limit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The properties to give a verdict on.
    pub properties: Vec<Property>,
    /// How many threads to use. It changes no verdict and no counterexample.
    pub threads: NonZeroUsize,
    /// Whether to count states that differ only in members' names as one.
    pub symmetry: bool,
    /// When to give up.
    pub budget: Budget,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            properties: Property::ALL.to_vec(),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            symmetry: true,
            budget: Budget::default(),
        }
    }
}

/// Searches every state that `spec` can reach, and gives a verdict on each property.
///
/// ```
/// use skewgate_model::{CheckOptions, Profile, Property, Verdict, check};
///
/// let spec = Profile::Etcd34.spec().resized(1, 1)?;
/// let report = check(&spec, &CheckOptions::default());
/// assert!(report.with_verdict(Verdict::Violated).contains(&Property::InsideWindow));
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
pub fn check(spec: &Spec, options: &CheckOptions) -> CheckReport {
    let space = StateSpace::new(Protocol::new(spec), options.symmetry);
    let budget = &options.budget;
    let (liveness, safety): (Vec<Property>, Vec<Property>) = Property::ALL
        .iter()
        .filter(|property| options.properties.contains(property))
        .partition(|property| property.is_liveness());

    // Stateright decides safety, while this thread builds the graph for all that needs edges.
    let stateright = SafetyCheck::new(space.clone(), budget.clone());
    let decide = |threads| (!safety.is_empty()).then(|| stateright.clone().decide(threads))?;
    let spare_threads = options.threads.get() - 1;
    let mut evidence = Evidence::default();
    let (graph, liveness, decision) = std::thread::scope(|scope| {
        let alongside = (spare_threads > 0).then(|| scope.spawn(|| decide(spare_threads)));
        let graph = Graph::explore(space.clone(), budget, |id, from, step, to| {
            evidence.note(space.protocol(), id, from, *step, to);
        });
        if graph.limit_hit().is_some() {
            stateright.abandon();
        }
        let liveness: Vec<_> = liveness
            .iter()
            .map(|&property| judge_liveness(&graph, property, budget))
            .collect();
        let decision = match alongside {
            Some(thread) => thread
                .join()
                .unwrap_or_else(|e| std::panic::resume_unwind(e)),
            None => decide(1),
        };
        (graph, liveness, decision)
    });

    let properties: Vec<_> = safety
        .iter()
        .map(|&property| judge_safety(&graph, decision.as_ref(), property))
        .chain(liveness)
        .collect();
    let unanswered = properties
        .iter()
        .any(|it| it.verdict == Verdict::Incomplete);
    CheckReport {
        protocol: space.protocol().clone(),
        symmetry: options.symmetry,
        states: graph.states().len(),
        transitions: graph.transitions(),
        limit_hit: graph
            .limit_hit()
            .or_else(|| unanswered.then(|| budget.spent().unwrap_or(Limit::Disagreement))),
        properties,
        steps_fired: evidence.steps_fired(),
        witnesses: evidence.witnesses(&graph),
    }
}

fn unanswered(graph: &Graph<StateSpace>, property: Property) -> PropertyReport {
    PropertyReport {
        property,
        verdict: Verdict::Incomplete,
        expected: graph.model().protocol().spec.expected(property),
        counterexample: None,
        premise_states: None,
    }
}

/// The counterexample comes from the graph, since stateright's depends on thread timing and need
/// not be shortest. "Holds" needs both searches to finish and agree, which also rules out a state
/// lost to a collision of stateright's fingerprints.
fn judge_safety(
    graph: &Graph<StateSpace>,
    decision: Option<&Decision>,
    property: Property,
) -> PropertyReport {
    let space = graph.model();
    let mut report = unanswered(graph, property);
    let nearest = graph
        .states()
        .iter()
        .position(|it| space.protocol().violates(it, property));
    if let Some(id) = nearest {
        report.verdict = Verdict::Violated;
        report.counterexample = Some(space.run(graph.path_to(id as StateId)));
    } else if let Some(decision) = decision
        && !decision.violated.contains(&property)
        && graph.limit_hit().is_none()
        && decision.states == graph.states().len()
    {
        report.verdict = Verdict::Holds;
    }
    report
}

fn judge_liveness(
    graph: &Graph<StateSpace>,
    property: Property,
    budget: &Budget,
) -> PropertyReport {
    let space = graph.model();
    let protocol = space.protocol();
    let mut report = unanswered(graph, property);
    match fair_cycle::search(graph, &VersionMoves { protocol, property }, budget) {
        Finding::Holds { waiting_states } => {
            report.verdict = Verdict::Holds;
            report.premise_states = Some(waiting_states);
        }
        Finding::Violated(lasso) => {
            report.verdict = Verdict::Violated;
            report.counterexample = Some(space.endless_run(&lasso));
        }
        Finding::Incomplete => {}
    }
    report
}
