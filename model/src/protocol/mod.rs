//! The specification: the version gate protocol, as one spec describes it. Nothing here searches.

mod act;
mod admission;
mod counting;
mod disk;
mod effect;
mod governor;
mod migration;
mod quorum;
mod releases;
mod slot;
mod state;
mod step;
mod step_table;
mod steps;

pub use act::{Act, Fault, Operation, Proposal, Work};
pub use counting::Group;
pub(crate) use disk::Objection;
pub use effect::{Effect, Refusal};
pub(crate) use governor::Obstacle;
pub(crate) use quorum::Tally;
use releases::Releases;
pub use releases::{Binary, Release, ReleaseSet, Skew};
pub use slot::Record;
pub(crate) use slot::{LateRequest, Process, Request, Slot, Slots};
pub use state::{Member, State};
pub(crate) use state::{Members, Plan};
pub(crate) use step::Fairness;
pub use step::{Cue, Probe, Stage, Step};
pub(crate) use step_table::Choices;
pub(crate) use steps::when;

use crate::base::version::Version;
use crate::spec::{Founder, Reads, Role, Spec, Task};

/// A spec's state machine: where it starts, and what each step does.
///
/// States, steps, members and releases are small numbers that mean something only to the protocol
/// that they came from.
///
/// It is a plain [`stateright::Model`], with no reduction, so any of stateright's checkers can run
/// it. Its properties are the safety properties, under their own names, and for each liveness
/// property that the wait never stalls, such as `eventually-bumps (no stall)`.
///
/// That is only half of liveness: a fair run may also wait for ever in a loop. Stateright's
/// `eventually` cannot say so, because it knows no fairness and passes any run that ends in a
/// cycle. [`check`](crate::check) looks for loops too, with [`fair_cycle`](crate::fair_cycle).
///
/// ```
/// use skewgate_model::{Protocol, Spec};
/// use stateright::{Checker, Model};
///
/// let small = "cluster = { members = 1, releases = ['1.0', '1.1'] }";
/// let spec: Spec = small.parse()?;
/// Protocol::new(&spec).checker().spawn_bfs().join().assert_properties();
///
/// let spec: Spec = format!("{small}\nprotocol.bump-guard = 'none'").parse()?;
/// let checker = Protocol::new(&spec).checker().spawn_bfs().join();
/// assert!(checker.discovery("inside-window").is_some());
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Protocol {
    pub(crate) spec: Spec,
    pub(crate) reads: Reads,
    pub(crate) releases: Releases,
    initial: State,
    /// Every step that could ever be enabled, in the order that breaks ties between runs.
    pub(crate) steps: Vec<Step>,
    /// Indexed by [`Stage`], with `None` past a last step. Empty if there is no rollout.
    pub(crate) tasks: Vec<Option<Task<Release>>>,
    /// Whether its states show only some of a cluster's members.
    is_partial: bool,
    /// The votes of a larger cluster, if each slot stands for the members that are like it.
    pub(crate) tally: Option<Tally>,
}

impl Protocol {
    /// The protocol that `spec` describes.
    pub fn new(spec: &Spec) -> Self {
        let releases = Releases::new(spec);
        let release = |version: &Version| {
            let place = spec.releases.iter().position(|it| it == version);
            Release(place.expect("a spec names only its own releases") as u8)
        };
        let bootstrap = release(&spec.bootstrap.version);
        let lists = [&spec.tasks, &spec.on_abort]
            .into_iter()
            .filter(|it| !it.is_empty());
        let tasks =
            lists.flat_map(|list| list.iter().map(|it| Some(it.map(release))).chain([None]));
        let slots = spec.roles().flat_map(|role| {
            let (members, spares) = spec.size_of(role);
            (0..members + spares).map(move |place| (role, place < members))
        });
        let (roles, is_founder): (Vec<_>, Vec<_>) = slots.unzip();
        let mut initial = State::empty(roles.into_iter(), bootstrap);
        let choices = Choices {
            members: &initial.member_list(),
            releases: &releases,
        };
        let mut steps = Vec::new();
        Step::for_each(&choices, |step| steps.push(step));
        // The first two go by one name, and a spec has only one of them.
        steps.retain(|it| match it {
            Step::Plan(_) => !spec.operator_bumps(),
            Step::Bump(_) => spec.operator_bumps(),
            Step::Migrate | Step::FinishMigration => spec.has_migrations(),
            _ => true,
        });
        let protocol = Self {
            spec: spec.clone(),
            reads: spec.reads(),
            releases,
            initial,
            steps,
            tasks: tasks.collect(),
            is_partial: false,
            tally: None,
        };
        let mut given = spec.founders.iter().filter(|_| spec.has_rollout());
        for member in initial.members().filter(|it| is_founder[it.index()]) {
            let founder = given.next();
            let own = |it: &Founder| Binary {
                release: release(&it.version),
                flagged: it.flagged,
            };
            protocol.admit_by_commit(
                &mut initial,
                member,
                founder.map_or(bootstrap.unflagged(), own),
            );
            if founder.is_some_and(|it| it.is_lost) {
                initial.slot_mut(member).set_process(Process::Down);
            }
        }
        initial.pin = spec
            .first_pin
            .as_ref()
            .filter(|_| spec.has_rollout())
            .map(release);
        protocol.raise_peak(&mut initial);
        protocol.found_data(&mut initial);
        initial.is_asleep = spec.governor_sleeps();
        Self {
            initial,
            ..protocol
        }
    }

    /// The same, for states that show only some members. The others may make up a quorum.
    pub(crate) fn seen_in_part(self) -> Self {
        let is_partial = true;
        Self { is_partial, ..self }
    }

    /// The spec that this was built from.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Every spare free, and every member running the bootstrap release unless a rollout says otherwise.
    pub fn initial_state(&self) -> State {
        self.initial
    }

    /// The spec's releases, lowest first.
    pub fn releases(&self) -> impl Iterator<Item = Release> + use<> {
        self.releases.all()
    }

    /// What stories call `member`: its name in the spec, or else `i1` and so on.
    pub fn name(&self, member: Member) -> String {
        let name = self.spec.names.get(member.index());
        name.cloned().unwrap_or_else(|| member.to_string())
    }

    /// Whether `member` is a voter or a worker.
    pub fn role(&self, member: Member) -> Role {
        self.initial.role(member)
    }

    /// The same, for a cluster that has these slots. It serves to tell a step of theirs.
    #[cfg(feature = "cli")]
    pub(crate) fn with_slots_of(mut self, state: &State) -> Self {
        self.initial.slots = state.slots;
        self
    }

    /// The version that `release` stands for.
    #[inline]
    pub fn version(&self, release: Release) -> &Version {
        &self.spec.releases[release.index()]
    }

    /// The series of `release`, as a spec writes it: "24.8", or a listed release's name.
    pub fn series_name(&self, release: Release) -> String {
        self.spec.series_name(self.releases.series(release))
    }

    /// Whether `later`'s series follows `earlier`'s.
    #[doc(hidden)]
    pub fn follows(&self, later: Release, earlier: Release) -> bool {
        self.releases.follows(later, earlier)
    }

    /// How many of the spec's series lie from `from`'s up to `to`'s. It is negative downwards.
    #[inline]
    #[doc(hidden)]
    pub fn series_between(&self, from: Release, to: Release) -> i8 {
        self.releases.rank(to) as i8 - self.releases.rank(from) as i8
    }

    /// Whether the window of `cluster_version` holds a voter's `binary`.
    #[inline]
    pub fn in_window(&self, binary: Binary, cluster_version: Release) -> bool {
        self.releases
            .in_window(Role::Voter, binary, cluster_version)
    }

    /// Whether `member`'s own window holds `binary`, in `state`.
    #[inline]
    pub fn fits(&self, state: &State, member: Member, binary: Binary) -> bool {
        (self.releases).in_window(state.role(member), binary, state.cluster_version)
    }

    /// The steps that can be taken from `state`.
    pub fn enabled_steps(&self, state: &State) -> impl Iterator<Item = Step> {
        let (mut steps, members) = (Vec::new(), state.member_list());
        self.for_each_effect(state, &members, |_| true, |step, _| steps.push(step));
        steps.into_iter()
    }

    /// Shows `visit` each enabled step that `is_wanted`, of one of `members` or of no member, in
    /// the table's order.
    #[inline(always)]
    pub(crate) fn for_each_effect(
        &self,
        state: &State,
        members: &[Member],
        is_wanted: impl Fn(Step) -> bool,
        mut visit: impl FnMut(Step, &Effect),
    ) {
        let releases = &self.releases;
        Step::for_each(
            &Choices { members, releases },
            #[inline(always)]
            |step| {
                if is_wanted(step)
                    && let Some(effect) = &self.effect(state, step)
                {
                    visit(step, effect);
                }
            },
        );
    }

    /// A step as the protocol's table writes it: `start(i1, 24.8.1)`.
    pub fn label(&self, step: Step) -> String {
        let member = step.member().map(|member| self.name(member));
        let version = (step.binary().map(|binary| self.binary_name(binary)))
            .or_else(|| step.release().map(|it| self.version(it).to_string()));
        let stage = step.stage().map(|it| self.stage_name(it));
        let arguments: Vec<String> = member.into_iter().chain(version).chain(stage).collect();
        if arguments.is_empty() {
            step.name().to_owned()
        } else {
            format!("{}({})", step.name(), arguments.join(", "))
        }
    }

    /// "step 2", or "on-abort step 1".
    pub(crate) fn stage_name(&self, Stage(stage): Stage) -> String {
        match usize::from(stage).checked_sub(self.spec.tasks.len() + 1) {
            Some(place) => format!("on-abort step {}", place + 1),
            None => format!("step {}", stage + 1),
        }
    }

    /// "flagged 3.4.32"
    pub fn binary_name(&self, binary: Binary) -> String {
        let flag = if binary.flagged { "flagged " } else { "" };
        format!("{flag}{}", self.version(binary.release))
    }
}
