//! View abstraction, after Abdulla, Haziza and Holík, "All for the Price of Few" (VMCAI 2013).
//!
//! A view is the shared state and `width` members. The fixed point holds every view of every state
//! that a cluster of any size can reach. `check/every_size/soundness.md` has the argument.

use foldhash::fast::FixedState;
use hashbrown::{HashMap, HashSet};

use crate::base::budget::{Budget, Limit};
use crate::base::property::Property;
use crate::protocol::{Slot, State};
use crate::reduce::Partial;
use crate::spec::Spec;

/// Views, as far as their search went.
pub(super) struct Views {
    partial: Partial,
    /// In the order found.
    found: Vec<State>,
    known: HashSet<State, FixedState>,
    /// For a view less one member, the slots that complete it to a view already taken up, sorted.
    completions: HashMap<State, Vec<Slot>, FixedState>,
    /// The properties that nothing so far breaks.
    pub(super) standing: Vec<Property>,
    pub(super) extensions: usize,
    pub(super) transitions: usize,
    /// With a limit hit there is no fixed point, and nothing is proved.
    pub(super) limit_hit: Option<Limit>,
}

impl Views {
    /// Searches for the fixed point, but only while one of the safety `properties` stands.
    pub(super) fn search(
        spec: &Spec,
        width: usize,
        properties: &[Property],
        budget: &Budget,
    ) -> Self {
        assert!(width >= 2, "it takes three members to break bounded-skew");
        let mut views = Self {
            partial: Partial::new(spec),
            found: Vec::new(),
            known: HashSet::default(),
            completions: HashMap::default(),
            standing: properties.to_vec(),
            extensions: 0,
            transitions: 0,
            limit_hit: None,
        };
        let initial: Vec<_> = views.partial.initial_states(width).collect();
        initial.into_iter().for_each(|it| views.add(it));
        let mut done = 0;
        while done < views.found.len() && !views.standing.is_empty() {
            views.limit_hit = budget.require_room_for(views.len()).err();
            if views.limit_hit.is_some() {
                break;
            }
            views.take_up(views.found[done]);
            done += 1;
            budget.report(done, views.len());
        }
        views
    }

    pub(super) fn len(&self) -> usize {
        self.found.len()
    }

    #[cfg(test)]
    pub(super) fn contains(&self, view: State) -> bool {
        self.known.contains(&self.partial.representative(view))
    }

    fn add(&mut self, view: State) {
        let view = self.partial.representative(view);
        if self.known.insert(view) {
            self.found.push(view);
        }
    }

    fn take_up(&mut self, view: State) {
        let mut successors = Vec::new();
        self.partial
            .for_each_successor(&view, |it| successors.push(it));
        self.transitions += successors.len();
        for after in successors.drain(..) {
            self.judge(&after);
            self.add(after);
        }

        for slot in self.further_members(view) {
            let extension = view.with(slot);
            self.extensions += 1;
            self.judge(&extension);
            self.partial
                .for_each_shared_change(&extension, |_, it| successors.push(it));
            self.transitions += successors.len();
            for after in successors.drain(..) {
                self.judge(&after);
                after.members().for_each(|it| self.add(after.without(it).0));
            }
        }
    }

    fn judge(&mut self, state: &State) {
        let protocol = self.partial.protocol();
        self.standing.retain(|&it| !protocol.violates(state, it));
    }

    /// The members that could be in one cluster with `view`: those that make a view with every part
    /// of it. Only views taken up so far count, so each extension comes once, with its last view.
    fn further_members(&mut self, view: State) -> Vec<Slot> {
        let parts = || view.members().map(|member| view.without(member));
        for (rest, slot) in parts() {
            let slots = self.completions.entry(rest).or_default();
            if let Err(place) = slots.binary_search(&slot) {
                slots.insert(place, slot);
            }
        }
        let mut lists = parts().map(|(rest, _)| &self.completions[&rest]);
        let mut common = lists.next().cloned().unwrap_or_default();
        for list in lists {
            common.retain(|slot| list.binary_search(slot).is_ok());
        }
        common
    }
}
