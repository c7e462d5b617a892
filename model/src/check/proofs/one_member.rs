//! Follows one member at a time, with its own disk, among others that may be in any state that one
//! member can be in.
//!
//! These are the views of `check/every_size/soundness.md`, of one slot. So the same table shows that every member
//! of every reachable state is found, beside its shared state.

use foldhash::HashMap;

use crate::base::budget::Budget;
use crate::base::property::Property;
use crate::protocol::{Slot, State};
use crate::reduce::{Partial, bare};
use crate::search::tree::Tree;
use crate::spec::Spec;

pub(super) struct OneMember {
    partial: Partial,
    views: Tree<State, ()>,
    by_shared_state: HashMap<State, Neighbours>,
    /// The safety properties that nothing so far breaks.
    pub(super) standing: Vec<Property>,
}

/// What has been taken up with one shared state. Each member has met each of the other two lists.
#[derive(Default)]
struct Neighbours {
    members: Vec<Slot>,
    /// The members, as the governor reads them.
    readings: Vec<Slot>,
    /// Where a member's own step takes the shared state.
    changes: Vec<State>,
}

impl OneMember {
    /// Whether one member beside another is enough to break `property`.
    pub(super) fn can_prove(property: Property) -> bool {
        !property.is_liveness() && property != Property::BoundedSkew
    }

    pub(super) fn new(spec: &Spec) -> Self {
        let partial = Partial::new(spec);
        Self {
            views: Tree::new((partial.initial_states(1)).map(|it| partial.representative(it))),
            partial,
            by_shared_state: HashMap::default(),
            standing: spec
                .properties()
                .filter(|&it| Self::can_prove(it))
                .collect(),
        }
    }

    /// Takes up views until there are `most`. Says whether every view is found.
    pub(super) fn advance(&mut self, most: usize, budget: &Budget) -> bool {
        while self.views.taken() < most && budget.spent().is_none() {
            let Some((id, view)) = self.views.take_next() else {
                return true;
            };
            for mut after in self.successors(view) {
                let protocol = self.partial.protocol();
                // The other member has no disk here, which can only keep it from breaking anything.
                self.standing.retain(|&it| !protocol.violates(&after, it));
                after.slots = after.slots.iter().copied().take(1).collect();
                self.views.reach(id, (), self.partial.representative(after));
            }
        }
        false
    }

    #[cfg(test)]
    pub(super) fn contains(&self, view: State) -> bool {
        (self.views.id_of(&self.partial.representative(view))).is_some()
    }

    /// The states that `view` adds. In each, the first member is the one that is followed.
    fn successors(&mut self, view: State) -> Vec<State> {
        let (partial, shared, mut found) = (&self.partial, bare(&view), Vec::new());
        let (member, slot) = (view.member_list()[0], view.slots[0]);
        let known = self.by_shared_state.entry(shared).or_default();
        partial.for_each_successor(&view, |it| found.push(it));

        let mut changes = Vec::new();
        partial.for_each_shared_change(&view, |step, after| {
            changes.extend(step.member().map(|_| bare(&after)));
        });
        found.extend(known.changes.iter().map(|it| it.with(slot)));
        known.members.push(slot);
        for change in changes {
            if !known.changes.contains(&change) {
                known.changes.push(change);
                found.extend(known.members.iter().map(|&it| change.with(it)));
            }
        }

        let mut meet = |own: Slot, other: Slot| {
            let pair = shared.with(own).with(other);
            found.push(pair);
            partial.for_each_governor_step(&pair, |_, it| found.push(it));
        };
        known.readings.iter().for_each(|&other| meet(slot, other));
        let reading = partial.as_others_see(&view, member);
        if !known.readings.contains(&reading) {
            known.readings.push(reading);
            known.members.iter().for_each(|&own| meet(own, reading));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::Protocol;
    use crate::testing::{any_spec, led_by, random_runs, seeded};

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn each_member_of_a_real_run_is_found_and_what_the_run_breaks_is_not_proved(spec in any_spec()) {
            let mut views = OneMember::new(&spec);
            prop_assume!(views.advance(30_000, &Budget::default()));
            let protocol = Protocol::new(&led_by(&spec, 3, 2));
            for run in random_runs(&protocol, 20) {
                for state in run.events().iter().map(|it| it.after) {
                    for member in state.members() {
                        prop_assert!(views.contains(bare(&state).with(state.slot(member))), "{state:?}");
                    }
                    prop_assert!(!views.standing.iter().any(|&it| protocol.violates(&state, it)));
                }
            }
        }
    }
}
