//! The version gate protocol, as one spec describes it.

mod admission;
mod dead_values;
mod governor;
pub(crate) mod liveness;
mod numbering;
mod offer;
mod packing;
mod partial;
mod probes;
mod releases;
mod safety;
mod slot;
mod state;
mod step;
mod steps;

pub(crate) use dead_values::Blanking;
pub(crate) use packing::{Packing, Successor};
pub(crate) use partial::Partial;
use releases::Releases;
pub use releases::{Binary, Release, ReleaseSet};
pub(crate) use slot::Slot;
pub use state::{Member, Record, State};
pub(crate) use state::{Plan, Process};
pub use step::{Effect, Probe, Refusal, Step};

use crate::spec::Spec;
use crate::version::Version;

/// A spec's state machine: where it starts, and what each step does.
///
/// States, steps, members and releases are small numbers that mean something only to the protocol
/// that they came from.
#[derive(Clone, Debug)]
pub struct Protocol {
    pub(crate) spec: Spec,
    pub(crate) releases: Releases,
    initial: State,
    /// Every step that could ever be enabled, in the order that breaks ties between runs.
    pub(crate) steps: Vec<Step>,
    pub(crate) probes: Vec<Step>,
    /// Whether its states show only some of a cluster's members. See [`Partial`].
    is_partial: bool,
}

impl Protocol {
    /// The protocol that `spec` describes.
    pub fn new(spec: &Spec) -> Self {
        let releases = Releases::new(spec);
        let bootstrap = releases
            .all()
            .find(|release| spec.releases[release.index()] == spec.bootstrap)
            .expect("a spec's bootstrap is one of its releases");
        let empty = State::empty(spec.members + spec.spares, bootstrap);
        let mut protocol = Self {
            spec: spec.clone(),
            initial: empty,
            steps: Vec::new(),
            probes: all_probes(&empty, &releases),
            releases,
            is_partial: false,
        };
        let mut initial = empty;
        let binary = Binary {
            release: bootstrap,
            flagged: false,
        };
        for member in empty.members().take(spec.members) {
            protocol.admit(&mut initial, member, binary);
        }
        protocol.initial = initial;
        let mut steps = Vec::new();
        protocol.offer_steps(&initial, protocol.releases().collect(), |step| {
            steps.push(step)
        });
        protocol.steps = steps;
        protocol
    }

    /// The spec that this was built from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Every member running the bootstrap release, and every spare free.
    pub fn initial_state(&self) -> State {
        self.initial
    }

    /// The spec's releases, lowest first.
    pub fn releases(&self) -> impl Iterator<Item = Release> + use<> {
        self.releases.all()
    }

    /// The version that `release` stands for.
    pub fn version(&self, release: Release) -> &Version {
        &self.spec.releases[release.index()]
    }

    /// Whether `later`'s series follows `earlier`'s.
    #[doc(hidden)]
    pub fn follows(&self, later: Release, earlier: Release) -> bool {
        self.releases.follows(later, earlier)
    }

    /// The steps that can be taken from `state`.
    pub fn enabled_steps(&self, state: &State) -> impl Iterator<Item = Step> {
        self.steps
            .iter()
            .copied()
            .filter(|&step| self.step(state, step).is_some())
    }

    /// The [`Step::Probe`]s that apply in `state`.
    #[doc(hidden)]
    pub fn enabled_probes(&self, state: &State) -> impl Iterator<Item = Step> {
        self.probes
            .iter()
            .copied()
            .filter(|&step| self.step(state, step).is_some())
    }

    /// Whether some [`Step::Plan`] is enabled.
    #[doc(hidden)]
    pub fn can_plan(&self, state: &State) -> bool {
        self.worth_planning(state)
            .iter()
            .any(|target| self.step(state, Step::Plan(target)).is_some())
    }
}

fn all_probes(state: &State, releases: &Releases) -> Vec<Step> {
    let mut probes = vec![Probe::LoseProposal];
    for member in state.members() {
        probes.extend([Probe::LoseRequest(member), Probe::ExpelLast(member)]);
        probes.extend(
            releases
                .binaries()
                .iter()
                .map(|&it| Probe::StartExpelled(member, it)),
        );
    }
    probes.extend(releases.all().map(Probe::PinOutOfRange));
    probes.into_iter().map(Step::Probe).collect()
}
