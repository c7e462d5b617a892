//! Packs a state's representative into as few words as its spec allows, losing nothing. For the
//! reference profile that is one word up to 5 slots, and two beyond.

use super::Protocol;
use super::dead_values::Blanking;
use super::numbering::Numbering;
use super::state::{Member, Plan, State};
use super::step::Step;
use super::steps;
use crate::spec::MAX_SLOTS;

/// The shared state and each slot are digits of a number, which goes on in a new word when full.
#[derive(Clone, Debug)]
pub(crate) struct Packing {
    protocol: Protocol,
    symmetry: bool,
    numbering: Numbering,
    releases: u32,
    /// How many slots each word holds. The first holds the shared state too.
    layout: Vec<usize>,
}

/// All that one step may have changed.
#[derive(Clone, Copy)]
pub(crate) struct Successor {
    /// `None` if the step left it alone.
    shared: Option<u32>,
    member: Member,
    slot: u32,
}

impl Packing {
    /// No word reaches this, so whoever stores them has the top bit for a mark.
    pub(crate) const CEILING: u64 = 1 << 63;

    pub(crate) fn new(protocol: &Protocol, symmetry: bool) -> Self {
        let numbering = Numbering::new(protocol);
        let releases = protocol.releases().count() as u32;
        let mut range = u64::from(shared_bases(releases).iter().product::<u32>());
        let (mut layout, mut slots) = (Vec::new(), 0);
        for _ in protocol.initial_state().members() {
            if range > Self::CEILING / numbering.count {
                layout.push(slots);
                (range, slots) = (1, 0);
            }
            range *= numbering.count;
            slots += 1;
        }
        layout.push(slots);
        Self {
            protocol: protocol.clone(),
            symmetry,
            numbering,
            releases,
            layout,
        }
    }

    /// How many words each state takes.
    pub(crate) fn words(&self) -> usize {
        self.layout.len()
    }

    /// Appends the words of `state`, which must be its own representative.
    pub(crate) fn pack(&self, state: &State, words: &mut Vec<u64>) {
        let numbers = self.slot_numbers(state);
        self.join(
            &self.layout,
            self.shared_number(state),
            |place| numbers[place],
            words,
        );
    }

    /// What `step` changed on its way to `after`. It can change no member but its own.
    #[inline(always)]
    pub(crate) fn successor(&self, step: Step, after: &State) -> Successor {
        let member = step.member().unwrap_or(Member(0));
        let is_shared = self.protocol.may_change_shared_state(step);
        Successor {
            shared: is_shared.then(|| self.shared_number(after)),
            member,
            slot: self.numbering.number(after.slot(member)),
        }
    }

    /// Appends the words of each successor's representative, without building that. `before` must
    /// be its own representative.
    pub(crate) fn pack_successors(
        &self,
        before: &State,
        successors: &[Successor],
        words: &mut Vec<u64>,
    ) {
        // With the usual sizes constants, the loops over slots unroll.
        match self.layout[..] {
            [3] => self.pack_each(&[3], before, successors, words),
            [4] => self.pack_each(&[4], before, successors, words),
            [5] => self.pack_each(&[5], before, successors, words),
            _ => self.pack_each(&self.layout, before, successors, words),
        }
    }

    #[inline(always)]
    fn pack_each(
        &self,
        layout: &[usize],
        before: &State,
        successors: &[Successor],
        words: &mut Vec<u64>,
    ) {
        let shared_before = self.shared_number(&steps::next(before));
        let numbers = self.slot_numbers(before);
        for successor in successors {
            let shared = successor.shared.unwrap_or(shared_before);
            let (own, changed) = (successor.member.index(), successor.slot);
            if self.symmetry {
                // Numbers descend, as slots do. With the old one taken out, each place gets the new
                // one or a neighbour, whichever lies between the other two.
                let other = |place: usize| numbers[place + usize::from(place >= own)];
                let above = |place: usize| place.checked_sub(1).map_or(u32::MAX, other);
                let sorted = |place| changed.min(above(place)).max(other(place));
                self.join(layout, shared, sorted, words);
            } else {
                let in_place = |place| {
                    if place == own {
                        changed
                    } else {
                        numbers[place]
                    }
                };
                self.join(layout, shared, in_place, words);
            }
        }
    }

    #[inline(always)]
    fn join(
        &self,
        layout: &[usize],
        shared: u32,
        number_at: impl Fn(usize) -> u32,
        words: &mut Vec<u64>,
    ) {
        let (mut word, mut first) = (u64::from(shared), 0);
        for &count in layout {
            for place in first..first + count {
                word = word * self.numbering.count + u64::from(number_at(place));
            }
            words.push(std::mem::take(&mut word));
            first += count;
        }
    }

    fn shared_number(&self, state: &State) -> u32 {
        let plan = |plan: Option<Plan>| {
            let plan = self.protocol.blanked_plan(plan, Blanking::All);
            plan.map_or(0, |it| 1 + 2 * u32::from(it.target.0) + u32::from(it.stale))
        };
        let digits = [
            state.cluster_version.0.into(),
            state.pin.map_or(0, |pin| 1 + u32::from(pin.0)),
            plan(state.plan),
            plan(state.orphan),
            state.lowered_unasked.into(),
        ];
        let digits = shared_bases(self.releases).into_iter().zip(digits);
        digits.fold(0, |number, (base, digit)| number * base + digit)
    }

    /// Past the last slot they are 0, as a free slot's is.
    #[inline]
    fn slot_numbers(&self, state: &State) -> [u32; MAX_SLOTS + 1] {
        let mut numbers = [0; _];
        for member in state.members() {
            numbers[member.index()] = self.numbering.number(state.slot(member));
        }
        numbers
    }
}

/// For the cluster version, the pin, the plan, the orphan, and whether the series fell unasked.
#[inline]
fn shared_bases(releases: u32) -> [u32; 5] {
    let plans = 1 + 2 * releases;
    [releases, 1 + releases, plans, plans, 2]
}
