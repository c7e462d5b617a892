//! The steps that led to a state of the search. Runs share what they have in common.

use std::rc::Rc;

use super::epoch::Epoch;
use crate::protocol::{Protocol, State, Step};
use crate::run::{Event, Run};
use crate::trace::MAX_STEPS;

/// A story has at most this many steps.
const STEPS_TOLD: usize = 60;

/// One step of a story.
pub(crate) struct Told {
    pub(crate) protocol: Protocol,
    pub(crate) event: Event,
    /// The line that shows it, unless it is inferred.
    pub(crate) line: Option<u32>,
}

/// A run from its beginning.
pub(crate) struct Whole {
    pub(crate) protocol: Protocol,
    pub(crate) run: Run,
    /// For each step, the line that shows it.
    pub(crate) lines: Vec<Option<u32>>,
}

#[derive(Clone)]
struct Link {
    earlier: Trail,
    epoch: Rc<Epoch>,
    before: State,
    step: Step,
    line: Option<u32>,
    number: usize,
}

#[derive(Clone, Default)]
pub(super) struct Trail(Option<Rc<Link>>);

impl Trail {
    pub(super) fn then(
        &self,
        epoch: &Rc<Epoch>,
        before: State,
        step: Step,
        line: Option<u32>,
    ) -> Self {
        let (earlier, epoch, number) = (self.clone(), epoch.clone(), self.len() + 1);
        Self(Some(Rc::new(Link {
            earlier,
            epoch,
            before,
            step,
            line,
            number,
        })))
    }

    fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.number)
    }

    pub(super) fn last_line(&self) -> Option<u32> {
        self.0.as_ref()?.line
    }

    /// The last `count` steps, in order.
    fn last(&self, count: usize) -> Vec<&Link> {
        let latest_first = std::iter::successors(self.0.as_deref(), |it| it.earlier.0.as_deref());
        let mut links = Vec::from_iter(latest_first.take(count));
        links.reverse();
        links
    }

    /// Lets go of what neither a trace nor a story will need.
    pub(super) fn shorten(&mut self) {
        if self.len() > MAX_STEPS {
            let relink = |earlier, link: &Link| {
                Self(Some(Rc::new(Link {
                    earlier,
                    ..link.clone()
                })))
            };
            *self = self
                .last(STEPS_TOLD)
                .into_iter()
                .fold(Self::default(), relink);
        }
    }

    /// Its last steps, and how many came before them.
    pub(super) fn story(&self, names: &[String]) -> (usize, Vec<Told>) {
        let tell = |link: &Link| {
            let protocol = link.epoch.named(names);
            let event = Event::new(&protocol, &link.before, link.step).expect("it was taken");
            Told {
                protocol,
                event,
                line: link.line,
            }
        };
        let told = Vec::from_iter(self.last(STEPS_TOLD).into_iter().map(tell));
        (self.len() - told.len(), told)
    }

    /// All of it, if it is short enough and lies in the `first` epoch.
    pub(super) fn run(&self, first: &Rc<Epoch>, names: &[String]) -> Option<Whole> {
        let protocol = first.named(names);
        let mut run = Run::new(&protocol);
        let mut take =
            |link: &Link| Rc::ptr_eq(&link.epoch, first) && run.take(&protocol, link.step);
        let is_whole = self.len() <= MAX_STEPS && self.last(MAX_STEPS).into_iter().all(&mut take);
        is_whole.then(|| Whole {
            protocol,
            run,
            lines: self.last(MAX_STEPS).iter().map(|it| it.line).collect(),
        })
    }
}
