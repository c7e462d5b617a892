//! What the page's address holds after `#`. `docs/explorer.md` gives the format.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::base::error::InputError;
use crate::base::text::{counted, grouped, quoted};
use crate::protocol::{Protocol, Step};
use crate::run::Run;
use crate::spec::{KEYS, Profile, Spec};
use crate::trace::{Audited, MAX_STEPS, Observed, Trace};

/// People keep links, so this is raised whenever an older reader would misread one.
const FORMAT_VERSION: usize = 3;
/// As much as Chromium allows an address, and more than the longest run takes.
const MAX_MIB: usize = 2;
const OWN_KEYS: [&str; 6] = ["v", "divergence", "audit", "loop", "at", "steps"];

/// Brackets and quotes end a link early in Markdown and in chat, so little is left as it is.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b':')
    .remove(b',')
    .remove(b' ');

/// What would be taken for the end of a step, or of a part of one, in a listed release's name.
const ESCAPED_IN_A_STEP: &AsciiSet = &AsciiSet::EMPTY.add(b',').add(b':').add(b'%');

/// A spec, a run through it, and a place in that run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) spec: Spec,
    /// By name, so that they mean the same under any spec. Some may not fit this one.
    pub(super) steps: Vec<String>,
    /// How many of them have been taken.
    pub(super) at: usize,
    pub(super) loop_start: Option<usize>,
    pub(crate) observed: Option<Observed>,
    pub(crate) audited: Option<Audited>,
}

/// `start:i1:3.4.32:flagged`
pub(super) fn step_name(protocol: &Protocol, step: Step) -> String {
    let member = step.member().map(|it| it.to_string());
    let version = step.release().map(|it| protocol.version(it).to_string());
    let version = version.map(|it| utf8_percent_encode(&it, ESCAPED_IN_A_STEP).to_string());
    let flag = step
        .binary()
        .filter(|it| it.flagged)
        .map(|_| "flagged".into());
    let stage = step
        .stage()
        .map(|it| protocol.stage_name(it).replace(' ', "-"));
    let parts = [Some(step.name().to_owned()), member, version, flag, stage];
    parts.into_iter().flatten().collect::<Vec<_>>().join(":")
}

impl Link {
    /// The initial state of `spec`.
    pub(crate) fn new(spec: Spec) -> Self {
        Self {
            spec,
            steps: Vec::new(),
            at: 0,
            loop_start: None,
            observed: None,
            audited: None,
        }
    }

    /// The end of `run`.
    pub(crate) fn to_run(protocol: &Protocol, run: &Run) -> Self {
        let events = run.events().iter();
        Self {
            steps: events.map(|it| step_name(protocol, it.step)).collect(),
            at: run.events().len(),
            loop_start: run.loop_start(),
            ..Self::new(protocol.spec.clone())
        }
    }

    pub(crate) fn to_trace(trace: Trace) -> Self {
        Self {
            observed: trace.observed,
            audited: trace.audited,
            ..Self::to_run(&trace.protocol, &trace.run)
        }
    }

    /// The same steps under `spec`. A divergence or an audit says nothing of another design.
    pub(crate) fn under(self, spec: Spec) -> Self {
        let mut expecting_alike = spec.clone();
        expecting_alike.expect.clone_from(&self.spec.expect);
        Self {
            observed: self.observed.filter(|_| expecting_alike == self.spec),
            audited: self.audited.filter(|_| expecting_alike == self.spec),
            spec,
            ..self
        }
    }

    pub(super) fn within_limit(self) -> Result<Self, InputError> {
        if self.steps.len() > MAX_STEPS {
            return Err(InputError::new(
                format!("the run has {}", counted(self.steps.len(), "step")),
                format!(
                    "the explorer shows up to {}: use a shorter one",
                    grouped(MAX_STEPS)
                ),
            ));
        }
        Ok(self)
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_steps = !self.steps.is_empty();
        // `at` goes before the steps, so that it gives away a link that was cut short.
        let run = [
            ("divergence", self.observed.as_ref().map(Observed::encode)),
            ("audit", self.audited.as_ref().map(Audited::encode)),
            ("loop", self.loop_start.map(|it| it.to_string())),
            ("at", has_steps.then(|| self.at.to_string())),
            ("steps", has_steps.then(|| self.steps.join(","))),
        ];
        let run = run
            .into_iter()
            .filter_map(|(key, it)| Some((key.to_owned(), it?)));
        write!(formatter, "v={FORMAT_VERSION}")?;
        for (key, value) in self.spec.to_pairs().into_iter().chain(run) {
            let value = utf8_percent_encode(&value, ESCAPED).to_string();
            write!(formatter, "&{key}={}", value.replace(' ', "+"))?;
        }
        Ok(())
    }
}

impl FromStr for Link {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        if text.len() > MAX_MIB << 20 {
            let message = format!("the link is longer than the limit of {MAX_MIB} MiB");
            return Err(InputError::new(message, "copy only the link"));
        }
        let mut pairs = pairs(text)?;
        let [version, divergence, audit, loop_start, at, steps] =
            OWN_KEYS.map(|key| pairs.remove(key));
        match number("v", version)?.unwrap_or(FORMAT_VERSION) {
            FORMAT_VERSION => {}
            earlier @ (1 | 2) => restore_profile(&mut pairs, earlier),
            version => {
                return Err(InputError::new(
                    format!(
                        "the link is in format {version}, and this Skewgate reads up to {FORMAT_VERSION}"
                    ),
                    "upgrade Skewgate",
                ));
            }
        }
        let steps = steps.iter().flat_map(|it| it.split(','));
        let steps: Vec<_> = steps
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect();
        let at = number("at", at)?.unwrap_or(steps.len());
        if at > steps.len() {
            let has = counted(steps.len(), "step");
            return Err(damaged(format!("the link is at step {at}, but has {has}")));
        }
        let unreadable = |key| damaged(format!("the link's `{key}` cannot be read"));
        let observed =
            divergence.map(|it| Observed::decode(&it).ok_or_else(|| unreadable("divergence")));
        let audited = audit.map(|it| Audited::decode(&it).ok_or_else(|| unreadable("audit")));
        let link = Self {
            spec: Spec::from_pairs(&Vec::from_iter(pairs))?,
            steps,
            at,
            loop_start: number("loop", loop_start)?,
            observed: observed.transpose()?,
            audited: audited.transpose()?,
        };
        link.within_limit()
    }
}

/// A link has only what differs from its profile, so it gets what that had in its `format`.
fn restore_profile(pairs: &mut BTreeMap<String, String>, format: usize) {
    let profile = pairs.get("profile").and_then(|it| it.parse().ok());
    let mut changed = match profile {
        Some(Profile::Etcd35) if format == 1 => "replays-log=false",
        Some(Profile::Etcd36) => "lowers=true",
        Some(Profile::Kafka) => "spares=1&join-check=commit&restart-check=commit&bump-counts=retained&late-requests=1",
        Some(Profile::Pd) => "members=3&spares=1",
        Some(Profile::Elasticsearch) => "spares=1",
        Some(Profile::Ceph) => "members=2&spares=1&join-check=request&restart-check=request&bump-guard=none&bump-counts=running",
        Some(Profile::Redpanda) => "bump-target=lowest&bump-wakes=register,expel,leader-change",
        Some(Profile::Cockroach) => "join-check=request&bump-target=lowest",
        _ => "",
    }
    .to_owned();
    // Another numbering drops a profile's bridges.
    if profile == Some(Profile::Cockroach) && !pairs.contains_key("numbering") {
        changed += "&bridges=25.2 to 25.4";
    }
    let changed = changed.split('&').filter_map(|it| it.split_once('='));
    let of_roles = KEYS
        .iter()
        .filter(|it| it.section == "workers" || it.name == "called");
    let plain = Profile::Reference.spec();
    let no_roles = of_roles.map(|key| (key.name, (key.value)(&plain).plain()));
    for (key, value) in changed
        .map(|(key, value)| (key, value.to_owned()))
        .chain(no_roles)
    {
        pairs.entry(key.to_owned()).or_insert(value);
    }
}

fn damaged(message: String) -> InputError {
    InputError::new(message, "it may have been cut short: copy the whole link")
}

fn pairs(text: &str) -> Result<BTreeMap<String, String>, InputError> {
    let mut pairs = BTreeMap::new();
    for pair in text.split('&').filter(|it| !it.is_empty()) {
        let pair = pair.replace('+', " ");
        let pair = percent_decode_str(&pair).decode_utf8_lossy();
        let Some((key, value)) = pair.split_once('=') else {
            return Err(damaged(format!(
                "{} in the link has no value",
                quoted(&pair)
            )));
        };
        if pairs.insert(key.to_owned(), value.to_owned()).is_some() {
            let message = format!("the link sets {} twice", quoted(key));
            return Err(InputError::new(message, "keep one of them"));
        }
    }
    Ok(pairs)
}

fn number(key: &str, text: Option<String>) -> Result<Option<usize>, InputError> {
    let parse = |text: String| {
        let message = format!("`{key}` in the link takes a number, not {}", quoted(&text));
        text.parse().map_err(|_| damaged(message))
    };
    text.map(parse).transpose()
}
