//! Goes through a run that a sweep found, to tell it under its members' own names.

use std::collections::{BTreeMap, BTreeSet};

use super::epoch::{Epoch, release_of, view};
use super::script::Script;
use super::trail::Taken;
use super::world::Actor;
use crate::base::property::Property;
use crate::protocol::{Binary, Member, Probe, Protocol, Slot, State, Step, Tally};
use crate::run::{Event, Run};
use crate::spec::{Bootstrap, MAX_RELEASES, MAX_SLOTS, Role, Spec};
use crate::trace::MAX_STEPS;

/// One step of a story. Its protocol has as many of the members as there is room for.
#[derive(Clone)]
pub(crate) struct Told {
    pub(crate) protocol: Protocol,
    pub(crate) event: Event,
    /// The line that shows it, unless it is inferred.
    pub(crate) line: Option<u32>,
}

/// A run that the explorer can show.
pub(crate) struct Whole {
    pub(crate) protocol: Protocol,
    pub(crate) run: Run,
    /// For each step, the line that shows it.
    pub(crate) lines: Vec<Option<u32>>,
    /// How many members it leaves out, and how many steps come before it.
    pub(crate) left_out: [usize; 2],
}

/// A whole cluster, part of the way through a run.
pub(super) struct Replay<'a> {
    script: &'a Script<'a>,
    pub(super) epoch: &'a Epoch,
    shared: State,
    slots: Vec<Slot>,
    /// The members that have each slot, but for a free one.
    alike: BTreeMap<Slot, BTreeSet<u32>>,
}

impl<'a> Replay<'a> {
    pub(super) fn new(script: &'a Script, epoch: &'a Epoch) -> Self {
        let (shared, slots) = (
            epoch.protocol.initial_state(),
            script.part.roles.iter().copied().map(Slot::free).collect(),
        );
        let mut replay = Self {
            script,
            epoch,
            shared,
            slots,
            alike: BTreeMap::new(),
        };
        (0..script.part.founders as u32)
            .for_each(|it| replay.set(it, epoch.founder(script.part.roles[it as usize])));
        replay
    }

    fn set(&mut self, member: u32, slot: Slot) {
        let earlier = std::mem::replace(&mut self.slots[member as usize], slot);
        if self
            .alike
            .get_mut(&earlier)
            .is_some_and(|it| it.remove(&member) && it.is_empty())
        {
            self.alike.remove(&earlier);
        }
        let state = view(&self.shared, [slot]);
        let is_read = self.epoch.protocol.counted(&state).next().is_some();
        if is_read || (slot != Slot::free(slot.role()) && !state.is_expelled(Member::FIRST)) {
            self.alike.entry(slot).or_default().insert(member);
        }
    }

    pub(super) fn enter(&mut self, epoch: &'a Epoch) {
        if !std::ptr::eq(self.epoch, epoch) {
            let (earlier, shared) = (std::mem::replace(&mut self.epoch, epoch), self.shared);
            self.shared = earlier.carry(shared, &epoch.protocol);
            let slots = std::mem::take(&mut self.alike).into_iter();
            for (slot, members) in slots {
                let slot = earlier
                    .carry(view(&shared, [slot]), &epoch.protocol)
                    .slot(Member::FIRST);
                members.into_iter().for_each(|it| self.set(it, slot));
            }
        }
    }

    pub(super) fn take(&mut self, (link, change, epoch): Taken<'a>) {
        self.enter(epoch);
        self.shared = change.map_or(
            State {
                lowered_unasked: false,
                ..self.shared
            },
            |it| *it,
        );
        link.member.inspect(|&it| self.set(it, link.slot));
    }

    /// `first`, then one member of each kind, and then as many others as there is room for.
    fn sample(&self, first: Actor) -> Vec<u32> {
        let kinds = self.alike.values().rev();
        let all = (first
            .iter()
            .chain(kinds.clone().filter_map(|it| it.first())))
        .chain(kinds.flatten());
        let mut members = Vec::new();
        for member in all.take(3 * MAX_SLOTS) {
            members.extend(
                (members.len() < MAX_SLOTS && !members.contains(member)).then_some(*member),
            );
        }
        members.sort_unstable();
        members
    }

    fn state(&self, members: &[u32]) -> State {
        view(
            &self.shared,
            members.iter().map(|&it| self.slots[it as usize]),
        )
    }

    /// The cluster now, with the slot that `first` has in it. Its protocol counts every member's vote.
    pub(super) fn scene(&self, first: Actor) -> (Protocol, State, Vec<u32>) {
        let (members, mut protocol) = (self.sample(first), self.epoch.protocol.clone());
        let kinds = self
            .alike
            .iter()
            .map(|(&slot, all)| (view(&self.shared, [slot]), all.len() as i32));
        let count = |is_so: &dyn Fn(&State) -> bool| {
            kinds
                .clone()
                .filter(|it| is_so(&it.0))
                .map(|it| it.1)
                .sum::<i32>()
        };
        let voters = count(&|it| it.voters().count() > 0);
        // The first that is shown of each kind stands for those that are not.
        let weight = |member: &u32| {
            let alike = self
                .alike
                .get(&self.slots[*member as usize])
                .filter(|it| it.first() == Some(member));
            1 + alike.map_or(0, |all| {
                all.len() - members.iter().filter(|it| all.contains(it)).count()
            }) as i32
        };
        protocol.tally = Some(Tally {
            has_quorum: 2 * count(&|it| protocol.has_quorum(it)) > voters,
            voters,
            weights: members.iter().map(weight).collect(),
        });
        protocol.spec.names = members
            .iter()
            .map(|&it| self.script.part.names[it as usize].clone())
            .collect();
        let state = self.state(&members);
        (protocol.with_slots_of(&state), state, members)
    }

    pub(super) fn breaks(&self, properties: &[Property]) -> bool {
        let state = self.state(&self.sample(None));
        properties
            .iter()
            .any(|&it| self.epoch.protocol.violates(&state, it))
    }

    /// Takes a step, and tells it.
    pub(super) fn tell(&mut self, taken @ (link, _, epoch): Taken<'a>) -> Told {
        self.enter(epoch);
        let (protocol, before, members) = self.scene(link.member);
        self.take(taken);
        let (step, refusal) = (in_slot(link.step, link.member, &members), link.refusal);
        Told {
            protocol,
            event: Event {
                before,
                step,
                after: self.state(&members),
                refusal,
            },
            line: link.line.map(|it| self.script.line(it).number),
        }
    }

    /// Whether a trace could begin here: all members serve the cluster version, and that is all.
    fn is_at_rest(&self) -> bool {
        let (state, version) = (self.state(&self.sample(None)), self.shared.cluster_version);
        let serves =
            |it| state.running(it) == Some(version.unflagged()) && !state.has_late_request(it);
        (self.alike.keys()).all(|slot| {
            self.alike
                .keys()
                .filter(|it| it.role() == slot.role())
                .count()
                == 1
        }) && state.members().all(serves)
            && (state.pin, state.plan) == (None, None)
    }
}

/// `step`, with its member in the slot that it has among `members`.
pub(super) fn in_slot(mut step: Step, member: Actor, members: &[u32]) -> Step {
    if let Some(own) = step.member_mut() {
        *own = slot_of(member, members).unwrap_or_default();
    }
    step
}

pub(super) fn slot_of(member: Actor, members: &[u32]) -> Option<Member> {
    let at = members.iter().position(|&it| Some(it) == member)?;
    Some(Member::in_slot(at))
}

/// As much of `run` as a trace can hold. The members that matter most are those in `scene`.
pub(super) fn whole(script: &Script, first: &Epoch, run: &[Taken], scene: &[u32]) -> Option<Whole> {
    let mut replay = Replay::new(script, first);
    let founders = |it: &Replay| Vec::from_iter(it.alike.values().flatten().copied());
    let version = |it: &Replay| it.epoch.protocol.version(it.shared.cluster_version).clone();
    let mut beginnings = vec![(0, founders(&replay), version(&replay))];
    let (mut has_moved, recent) = (true, run.len().saturating_sub(4 * MAX_STEPS));
    for (index, &taken) in run.iter().enumerate() {
        // One beginning for each version is enough.
        if has_moved && index > recent && replay.is_at_rest() {
            beginnings.push((index, founders(&replay), version(&replay)));
            has_moved = false;
        }
        has_moved |= taken.1.is_some() || matches!(taken.0.step, Step::Expel(_));
        replay.take(taken);
    }
    let design = &first.protocol.spec;
    beginnings
        .into_iter()
        .find_map(|(from, founders, version)| {
            let latest_first = || run[from..].iter().rev().filter_map(|it| it.0.member);
            let all = BTreeSet::from_iter(latest_first().chain(founders.iter().copied()));
            let role_of = |member: &u32| script.part.roles[*member as usize];
            let first_of = |&role| founders.iter().copied().find(|it| role_of(it) == role);
            let ranked = (scene
                .iter()
                .copied()
                .chain(Role::ALL.iter().filter_map(first_of)))
            .chain(latest_first());
            let mut members = Vec::new();
            for member in ranked
                .chain(founders.iter().copied())
                .filter(|it| all.contains(it))
            {
                members.extend(
                    (members.len() < MAX_SLOTS && !members.contains(&member)).then_some(member),
                );
            }
            members.sort_by_key(|it| (role_of(it), !founders.contains(it), *it));
            let steps = run[from..]
                .iter()
                .filter(|it| it.0.member.is_none_or(|it| members.contains(&it)));
            let steps = Vec::from_iter(steps.take(MAX_STEPS + 1));
            let named = steps
                .iter()
                .filter_map(|it| Some(it.2.protocol.version(it.0.step.release()?)));
            let fixed = design
                .releases
                .iter()
                .filter(|it| first.has_every_version || design.migrations.contains(&it.series()));
            let releases = BTreeSet::from_iter(named.chain(fixed).chain([&version]));
            let size = |role| {
                let own = members.iter().filter(|it| role_of(it) == role);
                let count = own.clone().filter(|it| founders.contains(it)).count();
                (count, own.count() - count)
            };
            if releases.len() > MAX_RELEASES
                || steps.len() > MAX_STEPS
                || size(design.main_role()).0 == 0
            {
                return None;
            }
            let is_released = |series: &_| releases.iter().any(|it| it.series() == *series);
            let protocol = Protocol::new(&Spec {
                names: members
                    .iter()
                    .map(|&it| script.part.names[it as usize].clone())
                    .collect(),
                bootstrap: Bootstrap::lowest(version.clone()),
                flag_series: script.flagged.iter().copied().filter(is_released).collect(),
                releases: releases.iter().copied().cloned().collect(),
                ..design.with_sizes(size)
            });
            let (mut run, mut lines) = (Run::new(&protocol), Vec::new());
            for &&(link, change, epoch) in &steps {
                let same = |it| release_of(&protocol, epoch.protocol.version(it));
                let binary = |it: Binary| {
                    Some(Binary {
                        release: same(it.release)?,
                        ..it
                    })
                };
                let step = match in_slot(link.step, link.member, &members) {
                    Step::Start(member, it) => Step::Start(member, binary(it)?),
                    Step::Probe(Probe::StartExpelled(member, it)) => {
                        Step::Probe(Probe::StartExpelled(member, binary(it)?))
                    }
                    Step::Plan(it) => Step::Plan(same(it)?),
                    Step::Bump(it) => Step::Bump(same(it)?),
                    Step::Pin(it) => Step::Pin(same(it)?),
                    step => step,
                };
                if !run.take(&protocol, step) {
                    // A stop that waited may have woken the governor already.
                    link.is_assumed
                        .then_some(())
                        .filter(|_| link.member.is_none() && link.line.is_none())?;
                    continue;
                }
                let event = run.events().last()?;
                let moves_alike = change
                    .is_none_or(|it| same(it.cluster_version) == Some(event.after.cluster_version));
                (moves_alike && event.refusal.is_some() == link.refusal.is_some()).then_some(())?;
                lines.push(link.line.map(|it| script.line(it).number));
            }
            let left_out = [all.len() - members.len(), from];
            Some(Whole {
                protocol,
                run,
                lines,
                left_out,
            })
        })
}
