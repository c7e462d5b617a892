//! A run told as an incident report.

mod changes;
mod conclusion;
#[cfg(feature = "cli")]
pub(super) mod impasse;
mod needs;
mod no_target;
mod refusal;
mod rollout;
mod sentence;

use std::fmt;

#[cfg(feature = "cli")]
pub(crate) use rollout::capitalised;

use crate::base::property::Property;
use crate::base::text::list;
use crate::base::version::{Series, Version};
use crate::protocol::{Binary, Member, Protocol, Release, State};
use crate::run::{Event, Run};
use crate::spec::{Role, Window};

/// A run in plain words. Displays as numbered steps, each with what it changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Story {
    /// The cluster before the first step.
    pub opening: String,
    /// One entry a step.
    pub steps: Vec<StoryStep>,
    /// As [`Run::loop_start`].
    pub loop_start: Option<usize>,
    /// How the run breaks the property, if it was told as a counterexample.
    pub conclusion: Option<String>,
}

/// One step of a [`Story`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoryStep {
    /// What happens.
    pub sentence: String,
    /// Each part of the state that changed, as "what: before -> after".
    pub changes: Vec<String>,
}

impl Story {
    /// Tells `run`. With `violated`, the property that it is a counterexample to, also says how.
    pub fn new(protocol: &Protocol, run: &Run, violated: Option<Property>) -> Self {
        let narrator = Narrator { protocol };
        let tell = |event: &Event| StoryStep {
            sentence: narrator.sentence(event),
            changes: narrator.changes(&event.before, &event.after),
        };
        Self {
            opening: narrator.opening(),
            steps: run.events().iter().map(tell).collect(),
            loop_start: run.loop_start(),
            conclusion: violated.and_then(|property| narrator.conclusion(run, property)),
        }
    }
}

impl fmt::Display for Story {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.opening)?;
        for (index, step) in self.steps.iter().enumerate() {
            if self.loop_start == Some(index) {
                write!(formatter, "\nThen, over and over:")?;
            }
            write!(formatter, "\n{:>3}. {}", index + 1, step.sentence)?;
            if !step.changes.is_empty() {
                write!(formatter, "\n       {}", step.changes.join("; "))?;
            }
        }
        self.conclusion
            .iter()
            .try_for_each(|line| write!(formatter, "\n{line}"))
    }
}

pub(crate) struct Narrator<'a> {
    pub(crate) protocol: &'a Protocol,
}

impl Narrator<'_> {
    pub(crate) fn opening(&self) -> String {
        let cluster = self.mixed_opening().unwrap_or_else(|| self.plain_opening());
        cluster + &self.first_stage().unwrap_or_default()
    }

    fn plain_opening(&self) -> String {
        let state = self.protocol.initial_state();
        let verb = if state.retained().count() == 1 {
            "runs"
        } else {
            "run"
        };
        let of_role = |role| {
            let names = Vec::from_iter(state.retained_of(role).map(|it| self.protocol.name(it)));
            let plural = if names.len() == 1 { "" } else { "s" };
            let word = self
                .protocol
                .spec
                .word_for(role)
                .map(|it| format!("{it}{plural} "));
            (!names.is_empty()).then(|| word.unwrap_or_default() + &list(names))
        };
        format!(
            "At first {} {verb} {}, which is the cluster version.",
            Vec::from_iter(self.protocol.spec.roles().filter_map(of_role)).join(", and "),
            self.version(state.cluster_version)
        )
    }

    pub(crate) fn version(&self, release: Release) -> &Version {
        self.protocol.version(release)
    }

    /// "i1", or "broker i5".
    pub(crate) fn name(&self, member: Member) -> String {
        let word = self.protocol.spec.word_for(self.protocol.role(member));
        word.map(|it| format!("{it} ")).unwrap_or_default() + &self.protocol.name(member)
    }

    fn series(&self, release: Release) -> String {
        self.protocol.series_name(release)
    }

    pub(crate) fn binary(&self, binary: Binary) -> String {
        self.protocol.binary_name(binary)
    }

    /// "the migration to 24.8 has made that series the floor"
    fn floor(&self, state: &State) -> Option<String> {
        let series = self.series(state.floor?);
        Some(format!(
            "the migration to {series} has made that series the floor"
        ))
    }

    /// "24.8 and 24.9"
    pub(crate) fn window(&self, role: Role, version: Release) -> String {
        let spec = &self.protocol.spec;
        let own = self.protocol.releases.series(version);
        let name = |series: Series| spec.series_name(series);
        let plain: Vec<String> = match spec.window {
            Window::Any => vec![name(own), "any later series".to_owned()],
            Window::Series(count) if count > 1 || spec.lists_releases() => {
                spec.within_reach(own).into_iter().map(name).collect()
            }
            Window::Series(_) => {
                let bridged = spec.bridges.iter().filter(|(from, _)| *from == own);
                let mut series: Vec<Series> = [own].into_iter().chain(own.next_minor()).collect();
                series.extend(bridged.map(|(_, to)| to));
                series.dedup();
                series.into_iter().map(name).collect()
            }
        };
        let flagged = spec
            .flag_series
            .iter()
            .filter(|&&earlier| spec.follows(own, earlier));
        let flagged = flagged.map(|&series| format!("flagged {}", name(series)));
        let releases = &self.protocol.releases;
        let lags = |&it: &Release| {
            releases.lowest_sibling(it) == it
                && releases.lower_series(it, version)
                && releases.in_window(role, it.unflagged(), version)
        };
        let behind = releases.all().filter(lags).map(|it| self.series(it));
        list(behind.chain(plain).chain(flagged))
    }
}
