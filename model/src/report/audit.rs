//! What an audit found, in every format.

use std::path::Path;

use quick_junit::{TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::exit::Exit;
use super::junit;
use super::story::Narrator;
use super::text::{coloured, field, heading};
use crate::audit::{Audit, Finding, Obstacle, Told};
use crate::base::property::Property;
use crate::base::text::{counted, grouped, list, plain};
use crate::run::Run;
use crate::spec::{MAX_RELEASES, MAX_SLOTS, Spec};

/// Where no run explains a line, only so many steps before it are worth reading.
const STEPS_BEFORE_AN_IMPASSE: usize = 12;

impl Audit {
    pub(crate) fn exit(&self) -> Exit {
        match self.finding {
            Finding::Explained => Exit::AsExpected,
            Finding::Unfinished { .. } if self.seen.is_none() => Exit::NoAnswer,
            _ => Exit::Unexpected,
        }
    }

    pub(crate) fn verdict(&self) -> &'static str {
        match self.finding {
            Finding::Explained => "explained",
            Finding::Unexplained(_) => "unexplained",
            Finding::Unfinished { .. } if self.seen.is_none() => "incomplete",
            Finding::Violated { .. } | Finding::Unfinished { .. } => "violated",
        }
    }

    fn line(&self) -> Option<u32> {
        match &self.finding {
            Finding::Explained => None,
            Finding::Unexplained(it) => Some(it.line),
            Finding::Violated { line, .. } => Some(*line),
            Finding::Unfinished { .. } => self.seen.as_ref().map(|it| it.line),
        }
    }

    /// Each property that failed, and how.
    fn violations(&self) -> Vec<(Property, String)> {
        match &self.finding {
            Finding::Violated {
                protocol, event, ..
            } => {
                let (narrator, run) = (Narrator { protocol }, Run::excerpt(**event));
                self.properties
                    .iter()
                    .filter_map(|&it| Some((it, narrator.conclusion(&run, it)?)))
                    .collect()
            }
            _ => Vec::from_iter(self.seen.iter().map(|it| (it.property, it.how.clone()))),
        }
    }

    /// All that was found, in a few sentences.
    pub(crate) fn conclusion(&self) -> String {
        let (violations, line) = (self.violations(), self.line().unwrap_or_default());
        let mut hows = Vec::from_iter(violations.iter().map(|it| it.1.as_str()));
        hows.dedup();
        let verb = if violations.len() == 1 {
            "fails"
        } else {
            "fail"
        };
        let failure = format!(
            "At line {}, {} {verb}. {}",
            self.seen.as_ref().map_or(line, |it| it.line),
            list(violations.iter().map(|it| it.0)),
            hows.join(" ")
        );
        match &self.finding {
            Finding::Explained => {
                "A run of the design explains every line, and no safety property fails in it."
                    .to_owned()
            }
            Finding::Unexplained(it) => {
                let why = Narrator {
                    protocol: &it.protocol,
                }
                .impasse(it);
                let unsafety = self
                    .seen
                    .as_ref()
                    .map(|_| format!(" {failure}"))
                    .unwrap_or_default();
                format!("No run of the design explains line {line}: {why}.{unsafety}")
            }
            Finding::Violated { .. } => format!("{failure} The design allows this."),
            Finding::Unfinished { obstacle } => format!(
                "{} Whether the design explains the lines was not decided: {}.",
                if self.seen.is_some() {
                    &failure
                } else {
                    "No safety property was seen to fail in the lines themselves."
                },
                cause(*obstacle)
            ),
        }
    }

    /// The steps worth showing, each after its number.
    fn steps(&self) -> impl Iterator<Item = (usize, &Told)> {
        let (before, told) = &self.story;
        let shown = match self.finding {
            Finding::Violated { .. } => told.len(),
            Finding::Unexplained(_) => STEPS_BEFORE_AN_IMPASSE,
            Finding::Explained | Finding::Unfinished { .. } => 0,
        };
        (before + 1..)
            .zip(told)
            .skip(told.len().saturating_sub(shown))
    }
}

fn cause(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::TooManyMembers { line } => {
            format!(
                "line {line} needs more than {MAX_SLOTS} members and joiners at once, which is the most that can be explained. Each counts from its first line to its last, and after that too unless it was refused or expelled"
            )
        }
        Obstacle::TooManyReleases { line } => {
            format!("line {line} needs more than {MAX_RELEASES} releases at once")
        }
        Obstacle::TooManyRuns { line } => format!(
            "no run was found for line {line}, and there are too many to try them all. Lower --clock-error, or log each start and stop"
        ),
        Obstacle::Limit { line, limit } => format!("a limit ({limit}) stopped it at line {line}"),
    }
}

fn sentence(told: &Told) -> String {
    Narrator {
        protocol: &told.protocol,
    }
    .sentence(&told.event)
}

pub(crate) fn text(name: &str, design: &Spec, audit: &Audit, saved: Option<&Path>) -> String {
    let mut lines = vec![
        heading(name),
        field(
            "history",
            &format!(
                "{} about {}",
                counted(audit.lines, "event"),
                counted(audit.members, "member")
            ),
        ),
        field("design", &design.describe_design()),
        field("checked", &list(&audit.properties)),
    ];
    lines.extend(saved.map(|it| field("saved as", &plain(it.display()))));
    for (place, (number, told)) in audit.steps().enumerate() {
        if place == 0 {
            let skipped = if number > 1 {
                format!(", from step {} on", grouped(number))
            } else {
                String::new()
            };
            let how_far = if matches!(audit.finding, Finding::Violated { .. }) {
                "explains it"
            } else {
                "gets furthest"
            };
            lines.push(format!("\n  The run that {how_far}{skipped}:"));
        }
        let source = told
            .line
            .map_or("inferred".to_owned(), |it| format!("line {it}"));
        lines.push(format!("  {number:>3}. {source:<12}{}", sentence(told)));
    }
    let conclusion = audit.conclusion();
    lines.push(format!(
        "\n{}: {}. {conclusion}",
        plain(name),
        coloured(audit.exit(), audit.verdict())
    ));
    lines.join("\n")
}

pub(crate) fn json(spec: &str, history: &str, audit: &Audit, saved: Option<&Path>) -> Value {
    let step = |(_, told): (_, &Told)| {
        let (protocol, step) = (&told.protocol, told.event.step);
        json!({
            "action": step.name(),
            "member": step.member().map(|it| protocol.name(it)),
            "version": step.release().map(|it| protocol.version(it).to_string()),
            "line": told.line,
            "text": sentence(told),
        })
    };
    json!({
        "spec": spec,
        "history": history,
        "events": audit.lines,
        "members": audit.members,
        "verdict": audit.verdict(),
        "complete": !matches!(audit.finding, Finding::Unfinished { .. }),
        "line": audit.line(),
        "violated": Value::from_iter(audit.violations().iter().map(|it| it.0.name())),
        "conclusion": audit.conclusion(),
        "steps": Value::from_iter(audit.steps().map(step)),
        "trace": saved.map(|it| it.display().to_string()),
    })
}

pub(crate) fn junit(spec: &str, history: &str, design: &Spec, audit: &Audit) -> TestSuite {
    let whole = text(history, design, audit, None);
    let status = match audit.exit() {
        Exit::AsExpected => TestCaseStatus::success(),
        exit => junit::not_passed(exit == Exit::Unexpected, &audit.conclusion(), &whole),
    };
    let mut suite = junit::suite(spec, [(history, status)]);
    suite.set_system_out(whole);
    junit::pointing_at(audit.line().map(|it| (history, it as usize)), suite)
}
