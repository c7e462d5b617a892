//! A rollout: the runbook that takes the place of whoever starts, stops, expels, pins and bumps.
//!
//! It only allows some of the protocol's steps, and adds moves that are made of them. So it restates
//! no rule. `docs/protocol.md` has its specification.

mod members;

use crate::protocol::{Binary, Cue, Effect, Member, Protocol, Release, Stage, State, Step};
use crate::spec::{MAX_SLOTS, Task};

/// How far a rollout has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Progress {
    /// For each slot, 0 or one more than its binary's number. Bytes are quick to hash and to sort.
    pub(crate) installed: [u8; MAX_SLOTS],
    pub(crate) stage: Stage,
    pub(crate) crashes: u8,
}

impl Progress {
    /// What `member`'s supervisor starts whenever it is down.
    #[inline]
    pub(crate) fn installed(&self, member: Member) -> Option<Binary> {
        (self.installed[member.index()].checked_sub(1)).map(|it| Binary::numbered(it.into()))
    }

    fn install(&mut self, member: Member, binary: Option<Binary>) {
        self.installed[member.index()] = binary.map_or(0, |it| it.number() as u8 + 1);
    }

    #[inline]
    pub(crate) fn is_lost(&self, state: &State, member: Member) -> bool {
        state.is_retained(member) && self.installed(member).is_none()
    }
}

/// The rules of a protocol's rollout.
#[derive(Clone, Copy)]
pub(crate) struct Runbook<'a>(pub(crate) &'a Protocol);

impl<'a> Runbook<'a> {
    pub(crate) fn of(protocol: &'a Protocol) -> Option<Self> {
        protocol.spec.has_rollout().then_some(Self(protocol))
    }

    pub(crate) fn beginning(self) -> Progress {
        let mut progress = Progress {
            installed: [0; MAX_SLOTS],
            stage: Stage(0),
            crashes: 0,
        };
        for (member, binary) in self.0.initial_state().serving() {
            progress.install(member, Some(binary));
        }
        progress
    }

    /// `None` past a last step.
    #[inline]
    pub(crate) fn task(self, stage: Stage) -> Option<Task<Release>> {
        self.0.tasks[usize::from(stage.0)]
    }

    pub(crate) fn stages(self) -> impl Iterator<Item = Stage> + use<> {
        (0..self.0.tasks.len() as u8).map(Stage)
    }

    /// Where an abort leads.
    pub(crate) fn first_on_abort(self) -> Stage {
        Stage(self.0.spec.tasks.len() as u8 + 1)
    }

    /// The first stage at which it can no longer be given up.
    pub(crate) fn point_of_no_return(self) -> Stage {
        let tasks = &self.0.spec.tasks;
        let unmoved = tasks.iter().take_while(|it| it.batch().is_none()).count();
        let is_open = |it: &&Task| !matches!(it, Task::Unpin | Task::Bump(_));
        Stage((unmoved + tasks[unmoved..].iter().take_while(is_open).count()) as u8)
    }

    /// Whether it lets `step` be taken. The protocol must enable that too.
    #[inline(always)]
    pub(crate) fn allows(self, progress: &Progress, state: &State, step: Step) -> bool {
        let task = || self.task(progress.stage);
        match step {
            Step::Start(member, binary) => progress.installed(member) == Some(binary),
            Step::Stop(_) => usize::from(progress.crashes) < self.0.spec.crashes,
            Step::Expel(member) => {
                task() == Some(Task::ExpelLost) && progress.is_lost(state, member)
            }
            Step::Pin(version) => task() == Some(Task::Pin(version)),
            Step::Unpin => task() == Some(Task::Unpin),
            Step::Bump(version) => task() == Some(Task::Bump(version)),
            Step::Probe(_) => false,
            Step::Rollout(_) => {
                let mut is_on_offer = false;
                self.for_each_cue(progress, state, &state.member_list(), |it| {
                    is_on_offer |= step == Step::Rollout(it)
                });
                is_on_offer
            }
            _ => true,
        }
    }

    fn for_each_cue(
        self,
        progress: &Progress,
        state: &State,
        members: &[Member],
        mut visit: impl FnMut(Cue),
    ) {
        let (protocol, stage) = (self.0, progress.stage);
        let has_reached = |version| !protocol.differ(state.cluster_version, version);
        let is_done = match self.task(stage) {
            None => false,
            Some(Task::Roll(batch)) => self.fleet(progress, state, batch).roll(members, &mut visit),
            Some(Task::Replace(batch)) => self
                .fleet(progress, state, batch)
                .replace(members, &mut visit),
            Some(Task::Pin(version)) => state.pin == Some(version),
            Some(Task::Unpin) => state.pin.is_none(),
            Some(Task::Bump(version)) => has_reached(version),
            Some(Task::Wait(version)) => {
                has_reached(version) && protocol.pending_migration(state).is_none()
            }
            Some(Task::ExpelLost) => !state.members().any(|it| progress.is_lost(state, it)),
        };
        if is_done {
            visit(Cue::Done(stage));
        }
        if !protocol.spec.on_abort.is_empty() && stage < self.point_of_no_return() {
            visit(Cue::Abort);
        }
    }

    /// Shows `visit` each step that can be taken, of one of `members` or of no member.
    #[inline]
    pub(crate) fn for_each_effect(
        self,
        progress: &Progress,
        state: &State,
        members: &[Member],
        mut visit: impl FnMut(Step, &Effect),
    ) {
        (self.0).for_each_effect(
            state,
            members,
            |it| self.allows(progress, state, it),
            &mut visit,
        );
        self.for_each_cue(progress, state, members, |cue| {
            if let Some(effect) = effect(self.0, state, cue) {
                visit(Step::Rollout(cue), &effect);
            }
        });
    }

    /// Where it is once `step`, which it allows, has been taken.
    #[inline]
    pub(crate) fn after(self, mut progress: Progress, step: Step) -> Progress {
        match step {
            Step::Stop(_) => progress.crashes += 1,
            Step::Rollout(Cue::Take(member, stage) | Cue::Add(member, stage)) => {
                progress.install(member, self.binary_of(stage));
            }
            Step::Rollout(Cue::Remove(member, _)) => progress.install(member, None),
            Step::Rollout(Cue::Done(Stage(done))) => progress.stage = Stage(done + 1),
            Step::Rollout(Cue::Abort) => progress.stage = self.first_on_abort(),
            _ => {}
        }
        progress
    }

    /// What a `roll` or a `replace` at `stage` installs.
    pub(crate) fn binary_of(self, stage: Stage) -> Option<Binary> {
        self.task(stage)?.batch().map(members::binary)
    }

    pub(crate) fn has_finished(self, progress: &Progress, state: &State) -> bool {
        let is_as_wanted =
            |it| progress.installed(it).is_none() || self.0.heard_running(state, it).is_some();
        self.task(progress.stage).is_none() && state.members().all(is_as_wanted)
    }

    /// Every move that it could ever make.
    pub(crate) fn cues(self) -> impl Iterator<Item = Step> + use<'a> {
        let members = self.0.initial_state().members();
        let of_stage = move |stage| {
            let of_member =
                move |member| [Cue::Take, Cue::Add, Cue::Remove].map(|it| it(member, stage));
            members
                .clone()
                .flat_map(of_member)
                .chain([Cue::Done(stage)])
        };
        let stages = self.stages().filter(move |&it| self.task(it).is_some());
        stages
            .flat_map(of_stage)
            .chain([Cue::Abort])
            .map(Step::Rollout)
    }
}

/// The protocol's own steps that `step` is made of, when it is taken in `before`.
pub(crate) fn steps_in(before: &State, step: Step) -> impl Iterator<Item = Step> + use<> {
    let stop = |member| (!before.is_down(member)).then_some(Step::Stop(member));
    let steps = match step {
        Step::Rollout(Cue::Take(member, _)) => [stop(member), None],
        Step::Rollout(Cue::Remove(member, _)) => [Some(Step::Expel(member)), stop(member)],
        Step::Rollout(Cue::Add(..) | Cue::Done(_) | Cue::Abort) => [None; 2],
        own => [Some(own), None],
    };
    steps.into_iter().flatten()
}

/// What `cue` does to the cluster, if the protocol's steps in it are enabled.
pub(crate) fn effect(protocol: &Protocol, before: &State, cue: Cue) -> Option<Effect> {
    let unchanged = State {
        lowered_unasked: false,
        ..*before
    }
    .into();
    steps_in(before, Step::Rollout(cue)).try_fold(unchanged, |so_far: Effect, step| {
        protocol.effect(&so_far.state, step)
    })
}

/// Whether `step` is a crash, an abort or a leader change. A rollout must be able to finish without them.
#[inline]
pub(crate) fn is_mishap(step: Step) -> bool {
    matches!(
        step,
        Step::Stop(_) | Step::LeaderChange | Step::Rollout(Cue::Abort)
    )
}

/// Whether `step` breaks `keeps-quorum`.
#[inline]
pub(crate) fn loses_quorum(protocol: &Protocol, before: &State, step: Step, after: &State) -> bool {
    !matches!(step, Step::Stop(_))
        && !protocol.has_serving_majority(after)
        && protocol.has_serving_majority(before)
}
