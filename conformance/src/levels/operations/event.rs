//! What one operation was, in terms that fit any cluster.
//!
//! This only describes what the model did. Nothing here says what should happen.

use std::cmp::Ordering;

use skewgate_model::{Act, Binary, Operation, Protocol, Record, Refusal, Run, State, Step};
use strum::{IntoStaticStr, VariantArray};

use super::settling::{heard, is_operation};

/// One operation, with how it ended.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub(super) before: State,
    pub(super) operation: Step,
    pub(super) after: State,
    pub(super) refusal: Option<Refusal>,
}

/// Something that a member or the cluster goes through, and that may leave a mark on faulty code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Event {
    Join,
    /// This, and the rest that compare versions, go by series.
    JoinAhead,
    Upgrade,
    Rollback,
    OtherPatch,
    Restart,
    /// A start below the cluster version.
    StartBehind,
    FlagSet,
    FlagDropped,
    RefusedJoin,
    RefusedRestart,
    RefusedAsOld,
    RefusedAsNew,
    RefusedForSkew,
    RefusedAsExpelled,
    /// The same, once a successor has taken its place.
    RefusedAsPredecessor,
    Stop,
    Expel,
    /// The end of a canary.
    ExpelAhead,
    ExpelDown,
    RefusedExpel,
    Hold,
    PinLower,
    RefusedPin,
    Unpin,
    Bump,
    RefusedBump,
    RestartAll,
    /// The member that has been up the longest, and so most likely leads, goes away.
    LeaderGoes,
    Rise,
    Fall,
    /// A move within one series.
    PatchMove,
}

/// A set of events. The first names the operation itself.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Events(u32);

const _: () = assert!(Event::VARIANTS.len() <= u32::BITS as usize);

impl Events {
    pub(super) fn with(self, event: Event, happened: bool) -> Self {
        Self(self.0 | u32::from(happened) << event as u32)
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn of(events: &[Event]) -> Self {
        events
            .iter()
            .fold(Self::default(), |all, &it| all.with(it, true))
    }

    pub(super) fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) fn has(self, event: Event) -> bool {
        self.0 >> event as u32 & 1 == 1
    }

    pub(super) fn iter(mut self) -> impl Iterator<Item = Event> {
        std::iter::from_fn(move || {
            let first = Event::VARIANTS.get(self.0.trailing_zeros() as usize)?;
            self.0 &= self.0 - 1;
            Some(*first)
        })
    }
}

impl Taken {
    /// Each operation in `run`, with the steps that follow it.
    pub(super) fn all_in(run: &Run) -> impl DoubleEndedIterator<Item = Self> {
        let chunks = run.events().chunk_by(|_, next| !is_operation(next.step));
        chunks.map(|steps| Self {
            before: steps[0].before,
            operation: steps[0].step,
            after: steps[steps.len() - 1].after,
            refusal: steps.iter().find_map(|it| heard(it.step, it.refusal)),
        })
    }

    pub(super) fn last_in(run: &Run) -> Option<Self> {
        Self::all_in(run).next_back()
    }

    /// Empty for tidying up after an expelled member. It lacks [`Event::LeaderGoes`], which takes
    /// a history to tell.
    pub(super) fn events(&self, protocol: &Protocol) -> Events {
        use Event::*;
        let (before, none) = (&self.before, Events::default());
        let (old, new) = (before.cluster_version(), self.after.cluster_version());
        let series = |it| protocol.series_between(old, it);
        let side = |it: Binary| series(it.release).cmp(&series(old));
        let just = |event| none.with(event, true);
        let Act::Operation(operation) = self.operation.act() else {
            return none;
        };
        let own = match (operation, self.refusal) {
            (Operation::Start(..), Some(Refusal::Expelled)) => just(RefusedAsExpelled),
            (Operation::StartPredecessor(..), _) => just(RefusedAsPredecessor),
            (Operation::Start(member, _), Some(reason)) => none
                .with(RefusedRestart, before.is_retained(member))
                .with(RefusedJoin, !before.is_retained(member))
                .with(RefusedAsOld, reason == Refusal::TooOld)
                .with(RefusedAsNew, reason == Refusal::TooNew)
                .with(RefusedForSkew, reason == Refusal::Skew),
            (Operation::Start(member, binary), None) => match before.record(member) {
                Record::Retained(was) => {
                    just(match series(binary.release).cmp(&series(was.release)) {
                        Ordering::Greater => Upgrade,
                        Ordering::Less => Rollback,
                        Ordering::Equal if binary.release != was.release => OtherPatch,
                        Ordering::Equal => Restart,
                    })
                    .with(FlagSet, binary.flagged && !was.flagged)
                    .with(FlagDropped, was.flagged && !binary.flagged)
                }
                _ => just(if side(binary).is_gt() {
                    JoinAhead
                } else {
                    Join
                })
                .with(FlagSet, binary.flagged),
            }
            .with(StartBehind, side(binary).is_lt()),
            (Operation::Stop(member), _) => none.with(Stop, before.is_retained(member)),
            (Operation::Forget(_), _) => none,
            (Operation::Expel(_), Some(_)) => just(RefusedExpel),
            (Operation::Expel(member), None) => {
                let is_ahead = before
                    .retained()
                    .any(|it| it.0 == member && side(it.1).is_gt());
                just(if is_ahead { ExpelAhead } else { Expel })
                    .with(ExpelDown, before.is_down(member))
            }
            (Operation::Pin(_), Some(_)) => just(RefusedPin),
            (Operation::Pin(pin), None) => just(if pin == old { Hold } else { PinLower }),
            (Operation::Unpin, _) => just(Unpin),
            (Operation::Bump(_), Some(_)) => just(RefusedBump),
            (Operation::Bump(_), None) => just(Bump),
            (Operation::RestartAll, _) => just(RestartAll),
        };
        own.with(Rise, series(new) > series(old))
            .with(Fall, series(new) < series(old))
            .with(PatchMove, new != old && series(new) == series(old))
    }
}
