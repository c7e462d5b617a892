//! Runs: sequences of steps that the protocol can really take, and of probes of an implementation.

#[cfg(feature = "cli")]
mod adapt;
mod observer;
mod probes;
mod rehearsal;

pub use rehearsal::{Rehearsal, RehearsalPart};

use crate::protocol::{Effect, Probe, Protocol, Refusal, State, Step};
use crate::rollout::{self, Progress, Runbook};

impl Protocol {
    /// What `step` leads to from `before`, or `None` if it is not enabled there.
    pub fn step(&self, before: &State, step: Step) -> Option<Effect> {
        match step {
            Step::Probe(probe) => probes::effect(self, before, probe),
            Step::Rollout(cue) => rollout::effect(self, before, cue),
            _ => self.effect(before, step),
        }
    }
}

/// One step of a [`Run`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The state that the step was taken in.
    pub before: State,
    /// The step.
    pub step: Step,
    /// The state that it led to.
    pub after: State,
    /// Why its request was refused, if it was.
    pub refusal: Option<Refusal>,
}

impl Event {
    /// `None` if `step` is not enabled in `before`.
    pub(crate) fn new(protocol: &Protocol, &before: &State, step: Step) -> Option<Self> {
        let effect = protocol.step(&before, step)?;
        Some(Self {
            before,
            step,
            after: effect.state,
            refusal: effect.refusal,
        })
    }
}

/// Steps from the initial state, each enabled when it was taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    initial: State,
    events: Vec<Event>,
    pub(crate) loop_start: Option<usize>,
}

impl Run {
    /// A run of no steps.
    pub fn new(protocol: &Protocol) -> Self {
        Self {
            initial: protocol.initial_state(),
            events: Vec::new(),
            loop_start: None,
        }
    }

    /// One step from anywhere, so that it can be told.
    #[cfg(feature = "cli")]
    pub(crate) fn excerpt(event: Event) -> Self {
        Self {
            initial: event.before,
            events: vec![event],
            loop_start: None,
        }
    }

    /// How far the rollout has got by the end of it.
    pub(crate) fn progress(&self, runbook: Runbook) -> Progress {
        (self.events.iter()).fold(runbook.beginning(), |at, it| runbook.after(at, it.step))
    }

    /// What would come of `step`, if it is enabled and any rollout allows it.
    pub(crate) fn next_event(&self, protocol: &Protocol, step: Step) -> Option<Event> {
        let is_allowed = match Runbook::of(protocol) {
            Some(it) => it.allows(&self.progress(it), self.last_state(), step),
            None => match step {
                Step::Rollout(_) => false,
                Step::Probe(Probe::StartPredecessor(member, _)) => {
                    self.events.iter().any(|it| it.step == Step::Forget(member))
                }
                _ => true,
            },
        };
        Event::new(protocol, self.last_state(), step).filter(|_| is_allowed)
    }

    /// Takes `step` if it is enabled and any rollout allows it, and says whether it did.
    #[must_use]
    pub fn take(&mut self, protocol: &Protocol, step: Step) -> bool {
        let Some(event) = self.next_event(protocol, step) else {
            return false;
        };
        self.loop_start = None;
        self.events.push(event);
        true
    }

    /// Makes room for this many more steps.
    pub fn reserve(&mut self, steps: usize) {
        self.events.reserve(steps);
    }

    /// Keeps only the first `steps` steps.
    pub fn truncate(&mut self, steps: usize) {
        self.events.truncate(steps);
        self.loop_start = None;
    }

    /// The steps, in order.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The state after the last step.
    pub fn last_state(&self) -> &State {
        self.events.last().map_or(&self.initial, |last| &last.after)
    }

    /// For a liveness counterexample, how many steps come before the part that repeats for ever.
    /// A stall repeats nothing, so there it is the number of steps.
    pub fn loop_start(&self) -> Option<usize> {
        self.loop_start
    }
}
