//! The keys under `[rollout]`: a runbook's steps, and the cluster that it begins with.

use std::fmt;

use super::entry::Entry;
use super::kinds::KeyValue;
use super::value::{Value, words};
use super::{KEYS, MAX_SLOTS, Role, Spec};
use crate::base::error::InputError;
use crate::base::text::{counted, list, quoted};
use crate::base::version::Version;

/// In `steps`, and again in `on-abort`.
const MAX_TASKS: usize = 100;
const MAX_CRASHES: usize = 100;

const FLAGGED: &str = "flagged";
const LOST: &str = "lost";

/// What a rollout calls a step. A spec names releases by version, and a protocol by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task<V = Version> {
    Roll(Batch<V>),
    Replace(Batch<V>),
    Pin(V),
    Unpin,
    Bump(V),
    Wait(V),
    ExpelLost,
}

/// Whom to move, and to which binary. With no role, it is everyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Batch<V = Version> {
    pub(crate) role: Option<Role>,
    pub(crate) release: V,
    pub(crate) flagged: bool,
}

/// One of the first members, as `from` gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Founder {
    pub(crate) version: Version,
    pub(crate) flagged: bool,
    pub(crate) is_lost: bool,
}

impl<V> Task<V> {
    pub(crate) fn batch(&self) -> Option<&Batch<V>> {
        match self {
            Self::Roll(batch) | Self::Replace(batch) => Some(batch),
            _ => None,
        }
    }

    pub(crate) fn release(&self) -> Option<&V> {
        match self {
            Self::Roll(batch) | Self::Replace(batch) => Some(&batch.release),
            Self::Pin(it) | Self::Bump(it) | Self::Wait(it) => Some(it),
            Self::Unpin | Self::ExpelLost => None,
        }
    }

    pub(crate) fn map<W>(&self, convert: impl Fn(&V) -> W) -> Task<W> {
        let batch = |it: &Batch<V>| Batch {
            role: it.role,
            release: convert(&it.release),
            flagged: it.flagged,
        };
        match self {
            Self::Roll(it) => Task::Roll(batch(it)),
            Self::Replace(it) => Task::Replace(batch(it)),
            Self::Pin(it) => Task::Pin(convert(it)),
            Self::Unpin => Task::Unpin,
            Self::Bump(it) => Task::Bump(convert(it)),
            Self::Wait(it) => Task::Wait(convert(it)),
            Self::ExpelLost => Task::ExpelLost,
        }
    }
}

fn marked(word: &str, is_so: bool) -> String {
    if is_so {
        format!(" {word}")
    } else {
        String::new()
    }
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut moving = |verb, preposition, it: &Batch| {
            let role = it.role.map(|it| format!(" {it}s")).unwrap_or_default();
            write!(
                formatter,
                "{verb}{role} {preposition} {}{}",
                it.release,
                marked(FLAGGED, it.flagged)
            )
        };
        match self {
            Self::Roll(it) => moving("roll", "to", it),
            Self::Replace(it) => moving("replace", "with", it),
            Self::Pin(it) => write!(formatter, "pin {it}"),
            Self::Unpin => formatter.write_str("unpin"),
            Self::Bump(it) => write!(formatter, "bump {it}"),
            Self::Wait(it) => write!(formatter, "wait {it}"),
            Self::ExpelLost => formatter.write_str("expel lost"),
        }
    }
}

impl fmt::Display for Founder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}{}{}",
            self.version,
            marked(FLAGGED, self.flagged),
            marked(LOST, self.is_lost)
        )
    }
}

/// What follows `start` in `words`, in any letter case.
fn after<'a, 'b>(words: &'a [&'b str], start: &str) -> Option<&'a [&'b str]> {
    start.split_whitespace().try_fold(words, |rest, wanted| {
        let (first, rest) = rest.split_first()?;
        (first.to_lowercase() == wanted.to_lowercase()).then_some(rest)
    })
}

impl Spec {
    /// Whether `[rollout]` has steps, so that a check is of those.
    pub fn has_rollout(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// The design alone, under which anyone may do anything at any time.
    #[must_use]
    pub fn without_rollout(&self) -> Self {
        let plain = Self::reference();
        let mut design = Self {
            tasks: plain.tasks,
            on_abort: plain.on_abort,
            gate: plain.gate,
            at_once: plain.at_once,
            crashes: plain.crashes,
            founders: plain.founders,
            first_pin: plain.first_pin,
            ..self.clone()
        };
        design.expect.retain(|it, _| !it.is_of_rollout());
        design
    }

    /// Whether some key under `[rollout]` is set, with steps or without.
    pub(crate) fn mentions_rollout(&self) -> bool {
        let plain = Self::reference();
        KEYS.iter()
            .any(|it| it.is_of_rollout() && (it.value)(self) != (it.value)(&plain))
    }

    /// The step that has the cluster version come to `release`.
    #[cfg(feature = "cli")]
    pub(crate) fn task_to_reach<V>(&self, release: V) -> Task<V> {
        if self.operator_bumps() {
            Task::Bump(release)
        } else {
            Task::Wait(release)
        }
    }

    /// One of the releases. A listed one is found in any letter case, if that leaves no doubt.
    pub(crate) fn release_named(&self, text: &str) -> Result<Version, InputError> {
        let is_alike = |it: &&Version| {
            let words = Vec::from_iter(text.split_whitespace());
            it.name()
                .is_some_and(|name| after(&words, name) == Some(&[]))
        };
        let wanted = self.version_named(text).or_else(|error| {
            match Vec::from_iter(self.releases.iter().filter(is_alike))[..] {
                [only] => Ok(only.clone()),
                _ => Err(error),
            }
        })?;
        self.require_release(&wanted).cloned()
    }

    fn require_release(&self, wanted: &Version) -> Result<&Version, InputError> {
        self.releases
            .iter()
            .find(|it| *it == wanted)
            .ok_or_else(|| {
                InputError::new(
                    format!("{wanted} is not one of the releases"),
                    format!(
                        "choose from {}, or add it to `releases` under [cluster]",
                        list(&self.releases)
                    ),
                )
            })
    }

    /// A release, and which of `marks` stand around it. A listed name may itself end like a mark.
    fn marked_release<const N: usize>(
        &self,
        mut words: &[&str],
        marks: [&str; N],
    ) -> Result<(Version, [bool; N]), InputError> {
        let mut found = [false; N];
        loop {
            let release = self.release_named(&words.join(" "));
            let place_of = |word: &str| marks.iter().position(|it| it.eq_ignore_ascii_case(word));
            let (mark, rest) = match words {
                _ if release.is_ok() => return Ok((release?, found)),
                [rest @ .., last] if let Some(mark) = place_of(last) => (mark, rest),
                [first, rest @ ..] if let Some(mark) = place_of(first) => (mark, rest),
                _ => return release.map(|it| (it, found)),
            };
            if std::mem::replace(&mut found[mark], true) {
                return release.map(|it| (it, found));
            }
            words = rest;
        }
    }

    fn read_task(&self, text: &str) -> Result<Task, InputError> {
        let words = &Vec::from_iter(text.split_whitespace())[..];
        let example = self.releases.last().expect("there is a release");
        let unreadable = |form: String| {
            InputError::new(
                format!("{} is not a step of a rollout", quoted(text)),
                format!("write {form}"),
            )
        };
        let batch = |verb: &str, preposition: &str| {
            let rest = after(words, verb).unwrap_or_default();
            let roles = Role::ALL.iter().flat_map(|&role| {
                [Some(role.name()), self.word_for(role)]
                    .into_iter()
                    .flatten()
                    .flat_map(|it| [format!("{it}s"), it.to_owned()])
                    .map(move |it| (Some(role), it))
            });
            let mut starts = roles.chain([(None, String::new())]);
            let found = starts.find_map(|(role, word)| {
                Some((role, after(rest, &format!("{word} {preposition}"))?))
            });
            let Some((role, binary @ [_, ..])) = found else {
                return Err(unreadable(format!(
                    "\"{verb} {preposition} {example}\", or with `voters` or `workers` after `{verb}`"
                )));
            };
            let (release, [flagged]) = self.marked_release(binary, [FLAGGED])?;
            Ok(Batch {
                role,
                release,
                flagged,
            })
        };
        let release = |verb: &str| match words {
            [_, word, ..]
                if !["to", "for", "until"].contains(&&*word.to_lowercase())
                    || self.lists_releases() =>
            {
                self.release_named(&words[1..].join(" "))
            }
            _ => Err(unreadable(format!("\"{verb} {example}\""))),
        };
        match &*words.first().unwrap_or(&"").to_lowercase() {
            "roll" => batch("roll", "to").map(Task::Roll),
            "replace" => batch("replace", "with").map(Task::Replace),
            "pin" => release("pin").map(Task::Pin),
            "bump" => release("bump").map(Task::Bump),
            "wait" => release("wait").map(Task::Wait),
            "unpin" if words.len() == 1 => Ok(Task::Unpin),
            "expel" if after(words, "expel lost") == Some(&[]) => Ok(Task::ExpelLost),
            _ => Err(unreadable(
                "`roll [ROLE] to BINARY`, `replace [ROLE] with BINARY`, `pin VERSION`, `unpin`, \
                 `bump VERSION`, `wait VERSION` or `expel lost`"
                    .to_owned(),
            )),
        }
    }

    fn require_binary(&self, version: &Version, flagged: bool) -> Result<(), InputError> {
        self.require_release(version)?;
        if flagged && !self.offers_flag(version) {
            let series = self.series_name(version.series());
            return Err(InputError::new(
                format!("{version} does not offer the flag"),
                format!(
                    "leave out `flagged`, or set next-cluster-version-compatible = [\"{series}\"] under [cluster]"
                ),
            ));
        }
        Ok(())
    }

    fn require_offered(&self, task: &Task) -> Result<(), InputError> {
        if let Some(version) = task.release() {
            self.require_binary(version, task.batch().is_some_and(|it| it.flagged))?;
        }
        let role = task.batch().and_then(|it| it.role);
        let (lack, help) = match task {
            _ if let Some(role) = role.filter(|&it| self.size_of(it).0 == 0) => (
                format!("there are no {role}s"),
                "leave out the role, or give it members".to_owned(),
            ),
            Task::Pin(_) | Task::Unpin if !self.offers_pins() => (
                "the spec has no pins".to_owned(),
                "if the system has them, set pins = true under [environment]".to_owned(),
            ),
            Task::Bump(version) if !self.operator_bumps() => (
                "in this design the version moves by itself".to_owned(),
                format!(
                    "write \"wait {version}\", or set bump-target = \"chosen\" under [protocol]"
                ),
            ),
            Task::Replace(_) | Task::ExpelLost if !self.expels => (
                "the spec has no expels".to_owned(),
                "if the system has them, set expels = true under [environment]".to_owned(),
            ),
            _ => return Ok(()),
        };
        Err(InputError::new(
            format!("`{task}` cannot be taken, since {lack}"),
            help,
        ))
    }

    /// The first conflict within the rollout, or with the rest, and the keys that make it.
    pub(super) fn rollout_conflict(&self) -> Option<([&'static str; 2], InputError)> {
        let tasks = || self.tasks.iter().chain(&self.on_abort);
        let founders = self.members + self.worker_members;
        let unoffered = tasks().try_for_each(|it| self.require_offered(it));
        let unoffered = unoffered
            .and_then(|()| {
                self.founders
                    .iter()
                    .try_for_each(|it| self.require_binary(&it.version, it.flagged))
            })
            .and_then(|()| {
                self.first_pin
                    .iter()
                    .try_for_each(|it| self.require_offered(&Task::Pin(it.clone())))
            });
        let (key, message, help) = match unoffered {
            Err(error) => return Some((["rollout.pinned", "rollout.steps"], error)),
            _ if !self.founders.is_empty() && self.founders.len() != founders => (
                "rollout.from",
                format!(
                    "`from` gives {}, but the cluster begins with {founders}",
                    counted(self.founders.len(), "member")
                ),
                "give one for each, voters first, or change `members`",
            ),
            _ if !self.on_abort.is_empty() && !self.has_rollout() => (
                "rollout.on-abort",
                "there is an `on-abort`, but no rollout to give up".to_owned(),
                "give `steps` too",
            ),
            _ if self.at_once == 0 => (
                "rollout.at-once",
                "`at-once` is 0, so nobody could be taken".to_owned(),
                "set it to 1 or more",
            ),
            _ if self.at_once > 1 && tasks().any(|it| matches!(it, Task::Replace(_))) => (
                "rollout.at-once",
                "`at-once` is above 1, but a `replace` takes one member at a time".to_owned(),
                "set at-once = 1",
            ),
            _ if self.crashes > MAX_CRASHES => (
                "rollout.crashes",
                format!("`crashes` is past the limit of {MAX_CRASHES}"),
                "lower it: 1 or 2 show most faults",
            ),
            _ => return None,
        };
        Some(([key; 2], InputError::new(message, help)))
    }
}

/// Reads each item of a list that has up to `most`.
fn lines<T>(
    entry: &Entry,
    most: usize,
    read: impl Fn(&str) -> Result<T, InputError>,
) -> Result<Vec<T>, InputError> {
    let items = entry.items()?;
    if items.len() > most {
        let message = format!("`{}` has {} entries", entry.key(), items.len());
        return Err(entry.error(message, format!("give up to {most}")));
    }
    items
        .iter()
        .map(|item| read(item.text()?).map_err(|it| it.at(item.span())))
        .collect()
}

impl KeyValue for Vec<Task> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        lines(entry, MAX_TASKS, |text| {
            let task = spec.read_task(text)?;
            spec.require_offered(&task).map(|()| task)
        })
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Lines(words(self))
    }
}

impl KeyValue for Vec<Founder> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        lines(entry, MAX_SLOTS, |text| {
            let words = Vec::from_iter(text.split_whitespace());
            let (version, [flagged, is_lost]) = spec.marked_release(&words, [FLAGGED, LOST])?;
            spec.require_binary(&version, flagged)?;
            Ok(Founder {
                version,
                flagged,
                is_lost,
            })
        })
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Lines(words(self))
    }
}

/// The pin that a rollout begins under.
impl KeyValue for Option<Version> {
    fn read(entry: &Entry, spec: &mut Spec) -> Result<Self, InputError> {
        entry.release(|text| {
            (!text.trim().is_empty())
                .then(|| spec.release_named(text))
                .transpose()
        })
    }

    fn value(&self, _: &Spec) -> Value {
        Value::Text(self.as_ref().map(Version::to_string).unwrap_or_default())
    }
}
