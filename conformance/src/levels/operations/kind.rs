//! Sorts operations and their outcomes into kinds, so that one of each can be tried.
//!
//! This only describes what the model did. Nothing here says what should happen.

use std::cmp::Ordering;

use skewgate_model::{
    Act, Binary, Member, Operation, Protocol, Record, Refusal, Release, Role, Run, State, Step,
};

use super::event::Taken;
use crate::replay::record::Kind;
use crate::target::{Aspect, Declaration};

/// Sorts by what one target shows, so that no kind claims a check that could not have failed.
pub(super) struct Sorter {
    protocol: Protocol,
    /// How many parts of the cluster version the target shows.
    parts_shown: usize,
}

impl Sorter {
    pub(super) fn new(protocol: &Protocol, target: &Declaration) -> Self {
        Self {
            protocol: protocol.clone(),
            parts_shown: if target.observes(Aspect::Patch) { 3 } else { 2 },
        }
    }

    /// `None` for tidying up after an expelled member, which tests nothing, and for a predecessor's
    /// start, which no state of the model calls for.
    pub(super) fn kind(&self, taken: &Taken) -> Option<Kind> {
        let Taken {
            before,
            operation,
            after,
            refusal,
        } = taken;
        let (operation, refusal) = (*operation, *refusal);
        let whose = match operation.member().map(|it| before.role(it)) {
            Some(Role::Worker) => "of a worker, ",
            _ => "",
        };
        Some(Kind {
            operation: whose.to_owned() + &describe_operation(&self.protocol, before, operation)?,
            outcome: match refusal {
                Some(reason @ Refusal::NoTarget) => {
                    format!("refused ({reason}){}", why_version_stays(self, after))
                }
                Some(reason) => format!("refused ({reason})"),
                None => describe_outcome(self, before, operation, after),
            },
            is_refused: refusal.is_some(),
            moves_version: self
                .compare(before.cluster_version(), after.cluster_version())
                .is_ne(),
            is_probe: operation.is_probe(),
            adds_member: after.retained().count() > before.retained().count(),
            starts_outcast: refusal == Some(Refusal::Expelled),
        })
    }

    /// The kind of the last operation in `run`.
    pub(super) fn last_in(&self, run: &Run) -> Option<Kind> {
        self.kind(&Taken::last_in(run)?)
    }

    fn compare(&self, one: Release, other: Release) -> Ordering {
        let [one, other] = [one, other].map(|it| self.protocol.version(it).number());
        one[..self.parts_shown].cmp(&other[..self.parts_shown])
    }
}

fn describe_operation(protocol: &Protocol, before: &State, operation: Step) -> Option<String> {
    let place = |release| place(protocol, release, before.cluster_version());
    let binary =
        |it: Binary| place(it.release).to_owned() + if it.flagged { ", flagged" } else { "" };
    let Act::Operation(act) = operation.act() else {
        return None;
    };
    Some(match act {
        Operation::Start(..) if protocol.meets_a_missed_fall(before, operation) => {
            "restart at the version that it exited on hearing of".to_owned()
        }
        Operation::Bump(release) if protocol.meets_a_missed_fall(before, operation) => {
            format!(
                "bump to {}, past a member that missed the last move",
                place(release)
            )
        }
        Operation::Start(member, it) if before.is_expelled(member) => {
            format!("start an expelled member at {}", binary(it))
        }
        Operation::Start(member, new) => {
            let verb = match before.record(member) {
                Record::Retained(old) if old.release < new.release => "upgrade to",
                Record::Retained(old) if old.release > new.release => "roll back to",
                Record::Retained(_) => "restart at",
                _ => "join at",
            };
            format!("{verb} {}", binary(new))
        }
        Operation::Stop(member) if before.is_retained(member) => "stop".to_owned(),
        Operation::Stop(_) | Operation::Forget(_) | Operation::StartPredecessor(..) => return None,
        Operation::Expel(_) if operation.is_probe() => "expel the last member".to_owned(),
        Operation::Expel(member) if before.is_down(member) => {
            "expel a member that is down".to_owned()
        }
        Operation::Expel(_) => "expel a running member".to_owned(),
        Operation::Pin(release) => format!("pin {}", place(release)),
        Operation::Bump(release) => format!("bump to {}", place(release)),
        Operation::Unpin => "unpin".to_owned(),
        Operation::RestartAll => "restart every member".to_owned(),
    })
}

/// Where `release` lies from the cluster version.
fn place(protocol: &Protocol, release: Release, cluster: Release) -> &'static str {
    let [own, its] = [release, cluster].map(|it| protocol.version(it).number());
    let is_next_minor = own[0] == its[0] && own[1].abs_diff(its[1]) == 1;
    match release.cmp(&cluster) {
        Ordering::Equal => "the cluster version",
        Ordering::Greater if own[..2] == its[..2] => "a later patch",
        Ordering::Greater if is_next_minor => "the next series",
        Ordering::Greater if protocol.follows(release, cluster) => "the series over a bridge",
        Ordering::Greater => "a series further ahead",
        Ordering::Less if own[..2] == its[..2] => "an earlier patch",
        Ordering::Less if is_next_minor => "the series before",
        Ordering::Less if protocol.follows(cluster, release) => "the series back over a bridge",
        Ordering::Less => "a series further back",
    }
}

fn describe_outcome(sorter: &Sorter, before: &State, operation: Step, after: &State) -> String {
    let retained = || after.members().filter(|&it| after.is_retained(it));
    let despite = if retained().any(|it| after.is_down(it)) {
        " with a member down"
    } else {
        ""
    };
    let version = match sorter.compare(after.cluster_version(), before.cluster_version()) {
        Ordering::Greater => format!("rises{despite}"),
        Ordering::Less => format!("falls{despite}"),
        Ordering::Equal => format!("stays{}", why_version_stays(sorter, after)),
    };
    let exits = |it: Member| {
        let was_up = !before.is_down(it) || operation.member() == Some(it);
        was_up && after.is_down(it) && operation != Step::Stop(it)
    };
    let is_cut_off = |state, it| sorter.protocol.is_cut_off(state, it);
    let exit = if retained().any(exits) {
        ", and a member exits"
    } else if retained().any(|it| is_cut_off(after, it) && !is_cut_off(before, it)) {
        ", and a member is cut off"
    } else {
        ""
    };
    let subject = if sorter.parts_shown == 3 {
        "version"
    } else {
        "series"
    };
    format!("the {subject} {version}{exit}")
}

/// What might lead a faulty governor to move the version in `state`, where the model's stays.
fn why_version_stays(sorter: &Sorter, state: &State) -> &'static str {
    let version = state.cluster_version();
    let recorded = |member| match state.record(member) {
        Record::Retained(binary) => Some((member, binary.release)),
        _ => None,
    };
    let (ahead, rest): (Vec<_>, Vec<_>) = state
        .members()
        .filter_map(recorded)
        .partition(|&(_, release)| sorter.compare(release, version).is_gt());
    let mut lower = rest.iter().map(|&(_, release)| release).chain(state.pin());
    let is_down = |&(member, _): &(Member, Release)| state.is_down(member);
    match (ahead.len(), rest.len()) {
        _ if lower.any(|it| sorter.compare(it, version).is_lt()) => {
            ", though a lower one is asked for"
        }
        (0, _) => "",
        (_, 0)
            if state
                .pin()
                .is_some_and(|it| sorter.compare(it, version).is_eq()) =>
        {
            ", blocked only by the pin"
        }
        (_, 0) if ahead.iter().any(is_down) => ", though all are ahead, with one down",
        (_, 0) => ", though all are ahead",
        _ if rest.iter().all(is_down) => ", blocked only by members that are down",
        (ahead, rest) if ahead > rest => ", blocked by a minority",
        _ => "",
    }
}
