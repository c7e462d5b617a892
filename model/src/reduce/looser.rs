//! Looser designs: each can do all that the real one does, and has far fewer states.
//!
//! A check or a disk only ever refuses a start. Leave it out, and each real step is still matched:
//!
//! | The real step | In the looser design |
//! |---|---|
//! | A `start` that a disk refuses, a `check` that passes, a `learn` that is survived | No step |
//! | A `start` that asks | A `start` that proposes |
//! | A local `start` | `start` and `commit`. For a quorum, those that are down start first, and go down again after |
//! | A refusal of a process, its `stop` while it asks, a `learn` that it dies of | `stop`, and `lose-late` if that leaves a new request |
//! | A refusal of a late request | `lose-late` |
//! | Any other | The same step |
//!
//! After each, the two agree on the shared state, the records, the late requests, who is down and who
//! runs what. They differ only in disks, and in how a request that waits will be judged. A local start
//! stays as it is if members are cut off, since there may then be no quorum to be had, or prepare, since
//! a commit would then tell them the cluster version.
//!
//! - **Safety.** Only the properties of disks read anything else, and those are never asked of it.
//! - **Stalls.** No premise and no fair step reads anything else, so a real stall is one there too.
//!   `prepare` does read the learnt version, and so a design that has it keeps those.
//! - **Loops.** A real loop keeps its fair steps, and its premise, which reads no late request. It can gain
//!   churn only if it has a `start`, which is churn already, because whoever stops in a loop also starts
//!   in it. A premise that allows churn has a quorum, and one more process does not end that.
//!
//! The converse is false, so this can only show that a property holds, or that something never happens.

use strum::{Display, IntoStaticStr, VariantArray};

use crate::base::names::expose_names;
use crate::spec::{Check, DiskUpgrade, JoinCheck, Reading, Role, Spec};

/// A design that can do all that a spec's own can. What holds in it holds in the spec.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum LooserDesign {
    /// No check and no disk refuses a start.
    NoChecks,
    /// A start is refused only by a check at its commit.
    NoEarlyChecks,
    /// No disk refuses a start.
    NoDisks,
    /// One member follows the design, and the others may do whatever one such member could.
    OneMember,
}

expose_names!(LooserDesign);

impl LooserDesign {
    /// How it is looser, in words that follow "in which".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoChecks => "no check or disk refuses a start",
            Self::NoEarlyChecks => "a start is refused only as it commits",
            Self::NoDisks => "no disk refuses a start",
            Self::OneMember => "each member is followed by itself",
        }
    }

    /// `spec`, loosened so. `None` for the one that no spec describes.
    pub fn of(self, spec: &Spec) -> Option<Spec> {
        let left_out: &[Check] = match self {
            Self::NoChecks => &[Check::Local, Check::Request, Check::Commit],
            Self::NoEarlyChecks => &[Check::Local, Check::Request],
            Self::NoDisks => &[Check::Local],
            Self::OneMember => return None,
        };
        let keeps_local = (spec.reads()).any(&[Reading::CutOff, Reading::PreparedTarget]);
        let stays_local = |role| keeps_local && spec.restart_check_of(role) == Check::Local;
        let drops_join = |role| left_out.contains(&spec.join_check_of(role));
        let drops_restart =
            |role| left_out.contains(&spec.restart_check_of(role)) && !stays_local(role);
        let mut looser = Spec {
            disk_check: spec.disk_check && spec.roles().any(stays_local),
            disk_upgrade: DiskUpgrade::Never,
            replays_log: false,
            ..spec.clone()
        };
        // Workers whose check is the same as the voters' follow them.
        if drops_join(Role::Voter) {
            looser.join_check = JoinCheck::None;
        }
        if drops_restart(Role::Voter) {
            looser.restart_check = Check::None;
        }
        if spec.has(Role::Worker) && drops_join(Role::Worker) {
            looser.worker_join_check = spec.worker_join_check.map(|_| JoinCheck::None);
        }
        if spec.has(Role::Worker) && drops_restart(Role::Worker) {
            looser.worker_restart_check = spec.worker_restart_check.map(|_| Check::None);
        }
        Some(looser)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::{Binary, Process, Protocol, State, Step};
    use crate::reduce::folding::Folding;
    use crate::run::Event;
    use crate::testing::{any_spec, led_by, random_runs, seeded};

    /// What the two designs agree on.
    fn outline(mut state: State, keeps_learnt: bool) -> State {
        for member in state.members() {
            let (started, is_running) = (state.started(member), state.running(member).is_some());
            let slot = state.slot_mut(member);
            slot.set_disk(slot.learnt().filter(|_| keeps_learnt), None);
            if let Some(binary) = started.filter(|_| !is_running) {
                slot.set_process(Process::Asking(binary));
            }
            let mut late = slot.late();
            late.iter_mut()
                .for_each(|it| it.request.judged_at_commit = false);
            slot.set_late(late);
        }
        (state.peak, state.lowered_unasked) = (None, false);
        state
    }

    /// The table above: where `state` may go, to match `event`.
    fn matches(looser: &Protocol, state: State, event: &Event) -> Vec<State> {
        let take = |step| looser.step(&state, step).map(|it| it.state);
        let mut options = Vec::from_iter(take(event.step));
        match event.step {
            Step::CommitLate(member) if event.refusal.is_some() => {
                options.extend(take(Step::LoseLate(member)))
            }
            Step::Start(member, _) if event.after.running(member).is_some() => {
                let others = Vec::from_iter(
                    state
                        .voters()
                        .filter(|&it| it != member && state.is_down(it)),
                );
                let starts = others.iter().map(|&it| Step::Start(it, Binary::BLANK));
                let mut steps = starts.chain([event.step, Step::Commit(member)]);
                let admitted =
                    steps.try_fold(state, |state, step| Some(looser.step(&state, step)?.state));
                options.extend(admitted.map(|mut state| {
                    others
                        .iter()
                        .for_each(|&it| Folding(looser).take_down(&mut state, it));
                    state
                }));
            }
            Step::Start(member, _)
            | Step::Check(member)
            | Step::Commit(member)
            | Step::Stop(member)
            | Step::Learn(member) => {
                let mut down = state;
                Folding(looser).take_down(&mut down, member);
                options.extend([state, down]);
            }
            _ => {}
        }
        options
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_looser_design_matches_each_real_step(spec in any_spec()) {
            let real = Protocol::new(&led_by(&spec, 3, 1));
            let outline = |it| outline(it, real.spec.bump_prepare);
            for looser in LooserDesign::ALL.iter().filter_map(|it| it.of(&real.spec)).map(|it| Protocol::new(&it)) {
                for run in random_runs(&real, 5) {
                    let mut state = looser.initial_state();
                    for event in run.events() {
                        let mut options = matches(&looser, state, event).into_iter();
                        let next = options.find(|&it| outline(it) == outline(event.after));
                        state = next.unwrap_or_else(|| panic!("{event:?}"));
                        prop_assert!(state.lowered_unasked || !event.after.lowered_unasked);
                    }
                }
            }
        }
    }
}
