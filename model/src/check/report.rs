//! What a check found.

use super::evidence::Witness;
use crate::budget::Limit;
use crate::property::{Property, Verdict};
use crate::protocol::Protocol;
use crate::run::Run;

/// The verdicts on one spec, and the evidence behind them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// What was checked. It gives the runs in this report their meaning.
    pub protocol: Protocol,
    /// Whether states that differ only in members' names were counted as one.
    pub symmetry: bool,
    /// How many distinct states were found.
    pub states: usize,
    /// How many transitions were taken.
    pub transitions: usize,
    /// Why the check stopped early, or `None` if it finished.
    pub limit_hit: Option<Limit>,
    /// One entry for each property asked for.
    pub properties: Vec<PropertyReport>,
    /// How many transitions each kind of step made.
    pub steps_fired: Vec<(&'static str, usize)>,
    /// A shortest run that shows each witness, where one was found.
    pub witnesses: Vec<(Witness, Option<Run>)>,
}

/// The verdict on one property.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PropertyReport {
    /// Which property.
    pub property: Property,
    /// What was found.
    pub verdict: Verdict,
    /// What the spec expects.
    pub expected: Verdict,
    /// Present exactly when the verdict is [`Verdict::Violated`]. For safety, a shortest one.
    pub counterexample: Option<Run>,
    /// For a liveness property that holds, in how many states its premise does.
    pub premise_states: Option<usize>,
}

impl PropertyReport {
    /// Whether there is an answer, and it is not the one that the spec expects.
    pub fn is_unexpected(&self) -> bool {
        self.verdict != Verdict::Incomplete && self.verdict != self.expected
    }

    /// Whether it holds only because its premise is never reached.
    pub fn is_vacuous(&self) -> bool {
        self.premise_states == Some(0)
    }
}

impl CheckReport {
    /// The properties that have `verdict`.
    pub fn with_verdict(&self, verdict: Verdict) -> Vec<Property> {
        let matching = self.properties.iter().filter(|it| it.verdict == verdict);
        matching.map(|it| it.property).collect()
    }

    /// Passes that say nothing, where the spec seems meant to say something.
    pub fn warnings(&self) -> Vec<String> {
        (self.properties.iter().filter(|it| it.is_vacuous()))
            .filter_map(|it| {
                let (name, cause) = (it.property, self.why_never_reached(it.property)?);
                Some(format!(
                    "the premise of {name} is never reached, so its pass says nothing: {cause}"
                ))
            })
            .collect()
    }

    /// `None` where the spec plainly does not try to reach the premise.
    pub(crate) fn why_never_reached(&self, property: Property) -> Option<String> {
        let Protocol { spec, releases, .. } = &self.protocol;
        let start = self.protocol.initial_state().cluster_version;
        let series = releases.series(start);
        if property == Property::EventuallyLowers {
            return spec.offers_downgrade().then(|| {
                "no pin or flag ever asks for a lower series that every member fits".to_owned()
            });
        }
        let next = releases.all().find(|&it| releases.lower_series(start, it));
        Some(match next {
            _ if releases.all().any(|it| releases.follows(it, start)) => {
                "the members never all reach a series that follows the cluster's".to_owned()
            }
            Some(next) => format!(
                "no release follows {series}. If {0} is meant to, add \
                 bridges = [{{ from = \"{series}\", to = \"{0}\" }}]",
                releases.series(next)
            ),
            None => format!("no release follows {series}. Add one to `releases`"),
        })
    }
}
