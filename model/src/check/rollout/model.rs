//! A rollout as a stateright model, around the protocol's own steps.

use std::hash::{Hash, Hasher};

use stateright::Model;

use crate::base::property::Property;
use crate::protocol::{Member, Members, Protocol, Slot, State, Step};
use crate::reduce::StateSpace;
use crate::rollout::{Progress, Runbook, loses_quorum};
use crate::run::Run;
use crate::spec::{MAX_SLOTS, Spec};

/// A cluster, and how far its rollout has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RolloutState {
    pub(crate) cluster: State,
    pub(crate) progress: Progress,
    /// Whether the last step broke `keeps-quorum`. It lets a check of states see a step.
    lost_quorum: bool,
}

impl Hash for RolloutState {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Progress {
            installed,
            stage,
            crashes,
        } = self.progress;
        let mut bytes = [0; 16];
        bytes[..MAX_SLOTS].copy_from_slice(&installed);
        bytes[MAX_SLOTS..][..3].copy_from_slice(&[stage.0, crashes, self.lost_quorum.into()]);
        self.cluster.hash(hasher);
        hasher.write_u128(u128::from_le_bytes(bytes));
    }
}

/// A spec's rollout as a [`stateright::Model`], with no reduction.
///
/// Its properties are the spec's safety properties and `keeps-quorum`. `rollout-finishes` takes the
/// whole graph, so only [`check`](crate::check) judges that.
///
/// ```
/// use skewgate_model::{Rollout, Spec};
/// use stateright::{Checker, Model};
///
/// let spec: Spec = "[rollout]\nsteps = ['roll to 24.8.1']\nat-once = 2".parse()?;
/// let checker = Rollout::new(&spec).unwrap().checker().spawn_bfs().join();
/// assert!(checker.discovery("keeps-quorum").is_some());
/// # Ok::<(), skewgate_model::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rollout {
    /// It only blanks dead values. Members are sorted here, with what they have installed.
    space: StateSpace,
    symmetry: bool,
}

impl Rollout {
    /// `None` unless `spec` [has one](Spec::has_rollout).
    pub fn new(spec: &Spec) -> Option<Self> {
        let space = StateSpace::plain(Protocol::new(spec));
        spec.has_rollout().then_some(Self {
            space,
            symmetry: false,
        })
    }

    /// With dead values blanked. Nothing is folded, since that takes a member to stop and start at will.
    pub(crate) fn reduced(protocol: Protocol, symmetry: bool) -> Self {
        Self {
            space: StateSpace::smallest(protocol, false),
            symmetry,
        }
    }

    pub(crate) fn protocol(&self) -> &Protocol {
        self.space.protocol()
    }

    pub(crate) fn runbook(&self) -> Runbook<'_> {
        Runbook(self.protocol())
    }

    pub(crate) fn end_of(&self, run: &Run) -> RolloutState {
        let last = run.events().last();
        RolloutState {
            cluster: *run.last_state(),
            progress: run.progress(self.runbook()),
            lost_quorum: last
                .is_some_and(|it| loses_quorum(self.protocol(), &it.before, it.step, &it.after)),
        }
    }

    #[inline]
    pub(super) fn representative(&self, mut state: RolloutState) -> RolloutState {
        state.cluster = self.space.representative(state.cluster);
        let (slots, installed) = (&mut state.cluster.slots, &mut state.progress.installed);
        let key = |&(slot, binary): &(Slot, u8)| (slot.rank(), binary);
        // A step changes one member, so one pass of an insertion sort has little to do.
        for next in (1..slots.len()).filter(|_| self.symmetry) {
            for at in (1..=next).rev() {
                if key(&(slots[at - 1], installed[at - 1])) <= key(&(slots[at], installed[at])) {
                    break;
                }
                slots.swap(at - 1, at);
                installed.swap(at - 1, at);
            }
        }
        state
    }

    /// Shows `visit` each step from `from`. With symmetry, a member that is just like the one before
    /// it is left out.
    #[inline]
    pub(crate) fn for_each_step(
        &self,
        from: &RolloutState,
        mut visit: impl FnMut(Step, RolloutState),
    ) {
        let (
            runbook,
            RolloutState {
                cluster, progress, ..
            },
        ) = (self.runbook(), from);
        let own = |at: usize| (cluster.slots[at], progress.installed[at]);
        let is_new = |it: &Member| {
            !self.symmetry || it.index().checked_sub(1).map(own) != Some(own(it.index()))
        };
        let members: Members = cluster.members().filter(is_new).collect();
        runbook.for_each_effect(progress, cluster, &members, |step, effect| {
            let lost_quorum = loses_quorum(runbook.0, cluster, step, &effect.state);
            visit(
                step,
                RolloutState {
                    cluster: effect.state,
                    progress: runbook.after(*progress, step),
                    lost_quorum,
                },
            );
        });
    }

    /// Whether `state` breaks `property`. None breaks `rollout-finishes` by itself.
    #[inline]
    pub(super) fn violates(&self, state: &RolloutState, property: Property) -> bool {
        match property {
            Property::KeepsQuorum => state.lost_quorum,
            _ => self.protocol().violates(&state.cluster, property),
        }
    }

    /// Stateright takes plain functions, so each property needs one of its own.
    fn invariant<const PLACE: usize>() -> (Property, fn(&Self, &RolloutState) -> bool) {
        (Property::ALL[PLACE], |model, state| {
            !model.violates(state, Property::ALL[PLACE])
        })
    }
}

impl Model for Rollout {
    type State = RolloutState;
    type Action = Step;

    fn init_states(&self) -> Vec<RolloutState> {
        vec![self.end_of(&Run::new(self.protocol()))]
    }

    fn actions(&self, state: &RolloutState, steps: &mut Vec<Step>) {
        self.for_each_step(state, |step, _| steps.push(step));
    }

    fn next_state(&self, state: &RolloutState, wanted: Step) -> Option<RolloutState> {
        let mut next = None;
        self.for_each_step(state, |step, to| {
            next = next.or((step == wanted).then_some(to))
        });
        next
    }

    fn properties(&self) -> Vec<stateright::Property<Self>> {
        macro_rules! invariants {
            ($($place:literal)+) => { [$(Self::invariant::<$place>()),+] };
        }
        let all: [_; Property::ALL.len()] = invariants!(0 1 2 3 4 5 6 7 8 9 10 11);
        let judged = all
            .into_iter()
            .filter(|(it, _)| self.protocol().reads.checks(*it) && !it.is_liveness());
        judged
            .map(|(it, holds)| stateright::Property::always(it.name(), holds))
            .collect()
    }
}
