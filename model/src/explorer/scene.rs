//! A link, played through the model.

use std::collections::HashMap;

use super::link::{Link, step_name};
use crate::base::property::Property;
use crate::protocol::{Protocol, State, Step};
use crate::report::story::Narrator;
use crate::rollout::{Progress, Runbook};
use crate::run::{Event, Run};
use crate::trace::{Audited, Observed};

/// The run that a link names, as far as its spec can take it.
pub(crate) struct Scene {
    pub(super) link: Link,
    pub(super) protocol: Protocol,
    pub(super) run: Run,
    steps_by_name: HashMap<String, Step>,
}

impl Scene {
    pub(crate) fn new(link: Link) -> Self {
        let protocol = Protocol::new(&link.spec);
        let steps = protocol.steps_and_probes().into_iter();
        let steps_by_name: HashMap<_, _> = steps.map(|it| (step_name(&protocol, it), it)).collect();
        let mut run = Run::new(&protocol);
        let mut steps = link.steps.iter().map(|name| steps_by_name.get(name));
        let fits = steps.all(|step| step.is_some_and(|&it| run.take(&protocol, it)));
        if fits {
            // A link's loop is only a claim. A run made by hand may close one that nobody named.
            let earlier = (0..=run.events().len()).rev();
            let unnamed = earlier.filter(|_| link.observed.is_none() && link.audited.is_none());
            let mut starts = link.loop_start.into_iter().chain(unnamed);
            run.loop_start = starts.find(|&start| protocol.waits_for_ever(&run, start));
        }
        Self {
            link,
            protocol,
            run,
            steps_by_name,
        }
    }

    pub(super) fn narrator(&self) -> Narrator<'_> {
        let protocol = &self.protocol;
        Narrator { protocol }
    }

    pub(super) fn step_named(&self, name: &str) -> Option<Step> {
        self.steps_by_name.get(name).copied()
    }

    /// How many of the link's steps can be taken.
    pub(super) fn last(&self) -> usize {
        self.run.events().len()
    }

    /// How many steps come before the state on show.
    pub(super) fn at(&self) -> usize {
        self.link.at.min(self.last())
    }

    /// Step `number`, counted from 1.
    pub(super) fn event(&self, number: usize) -> Option<&Event> {
        self.run.events().get(number.checked_sub(1)?)
    }

    pub(super) fn state_after(&self, steps: usize) -> State {
        let event = self.event(steps);
        event.map_or(self.protocol.initial_state(), |it| it.after)
    }

    pub(super) fn run_up_to(&self, steps: usize) -> Run {
        let mut run = self.run.clone();
        run.truncate(steps);
        run
    }

    /// How far any rollout has got after so many steps.
    pub(super) fn progress_after(&self, steps: usize) -> Option<Progress> {
        Runbook::of(&self.protocol).map(|it| self.run_up_to(steps).progress(it))
    }

    /// Where the run goes back to after its last step. A stall goes nowhere.
    pub(super) fn loop_start(&self) -> Option<usize> {
        self.run.loop_start().filter(|&start| start < self.last())
    }

    /// The number of the step that comes next, which at the end of a loop is the loop's first.
    pub(super) fn next_number(&self) -> usize {
        self.loop_start()
            .filter(|_| self.at() == self.last())
            .unwrap_or(self.at())
            + 1
    }

    /// Where step `number` comes from, if this is the run that an audit found.
    pub(super) fn source(&self, number: usize) -> Option<String> {
        Some(match self.audited()?.lines.get(number.checked_sub(1)?)? {
            Some(line) => format!("Line {line}: "),
            None => "Inferred: ".to_owned(),
        })
    }

    pub(super) fn audited(&self) -> Option<&Audited> {
        self.link
            .audited
            .as_ref()
            .filter(|it| it.lines.len() == self.last())
    }

    /// The name of the first step that cannot be taken.
    pub(super) fn misfit(&self) -> Option<&str> {
        self.link.steps.get(self.last()).map(String::as_str)
    }

    pub(super) fn observed(&self) -> Option<&Observed> {
        self.link
            .observed
            .as_ref()
            .filter(|_| self.misfit().is_none())
    }

    /// Each property that the first `steps` steps break, and how.
    pub(super) fn broken_after(&self, steps: usize) -> Vec<(Property, String)> {
        let state = self.state_after(steps);
        let loop_start = self.loop_start().filter(|_| steps == self.last());
        let how = |&property: &Property| {
            let mut starts = loop_start.into_iter().chain([steps]);
            let wait = starts.find(|&start| {
                let cycle = &self.run.events()[start..steps];
                self.protocol.never_moves_on(&state, cycle, property)
            });
            let may_be_broken = property.is_of_rollout() && self.protocol.reads.checks(property);
            if wait.is_none() && !may_be_broken && !self.protocol.violates(&state, property) {
                return None;
            }
            let mut run = self.run_up_to(steps);
            run.loop_start = wait;
            Some((property, self.narrator().conclusion(&run, property)?))
        };
        Property::ALL.iter().filter_map(how).collect()
    }
}
