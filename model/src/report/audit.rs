//! What an audit found, in every format.

use std::path::Path;

use quick_junit::{TestCaseStatus, TestSuite};
use serde_json::{Value, json};

use super::exit::Exit;
use super::story::Narrator;
use super::story::impasse::NO_QUORUM;
use super::text::{coloured, field, heading};
use super::{junit, standing};
use crate::audit::{Audit, Finding, Obstacle, Told, Violation, properties};
use crate::base::text::{counted, grouped, list, plain};
use crate::check::missing_bridge;
use crate::history::History;
use crate::protocol::Step;
use crate::run::Run;
use crate::spec::{MAX_RELEASES, Spec};

/// Where no run explains a line, only so many steps before it are worth reading.
const STEPS_BEFORE_AN_IMPASSE: usize = 12;

impl Audit {
    fn exit(&self) -> Exit {
        match self.finding {
            Finding::Explained => Exit::AsExpected,
            Finding::Unfinished(_) if self.seen.is_none() => Exit::NoAnswer,
            _ => Exit::Unexpected,
        }
    }

    fn why_unexplained(&self) -> Option<(u32, String)> {
        let Finding::Unexplained(it) = &self.finding else {
            return None;
        };
        let protocol = &it.protocol;
        Some((it.line, Narrator { protocol }.impasse(it)))
    }

    fn violation(&self) -> Option<&Violation> {
        match &self.finding {
            Finding::Violated(violation) => Some(violation),
            _ => self.seen.as_ref(),
        }
    }

    /// The violation, if it matters more than whatever else was found. A missing quorum matters less.
    fn main_violation(&self) -> Option<&Violation> {
        (self.violation()).filter(|_| {
            self.why_unexplained()
                .is_none_or(|it| it.1.ends_with(NO_QUORUM))
        })
    }

    pub(crate) fn verdict(&self) -> &'static str {
        match self.finding {
            _ if self.main_violation().is_some() => "violated",
            Finding::Explained => "explained",
            Finding::Unexplained(_) => "unexplained",
            Finding::Violated(_) | Finding::Unfinished(_) => "incomplete",
        }
    }

    fn line(&self) -> Option<u32> {
        (self.main_violation().map(|it| it.line)).or_else(|| Some(self.why_unexplained()?.0))
    }

    /// The steps worth showing, each after its number.
    fn steps(&self) -> impl Iterator<Item = (usize, &Told)> {
        let (before, told) = &self.story.steps;
        let shown = match self.finding {
            Finding::Violated(_) => told.len(),
            Finding::Unexplained(_) => STEPS_BEFORE_AN_IMPASSE,
            Finding::Explained | Finding::Unfinished(_) => 0,
        };
        (before + 1..)
            .zip(told)
            .skip(told.len().saturating_sub(shown))
    }
}

fn sentence(
    Told {
        protocol, event, ..
    }: &Told,
) -> String {
    Narrator { protocol }.sentence(event)
}

pub(crate) struct AuditReport<'a> {
    pub(crate) spec: &'a str,
    pub(crate) design: &'a Spec,
    /// What the history is called.
    pub(crate) name: &'a str,
    pub(crate) history: &'a History,
    /// One for each part.
    pub(crate) audits: &'a [Audit],
}

impl AuditReport<'_> {
    /// The first part that has failed, or else the first with no answer, or else the last.
    pub(crate) fn decisive(&self) -> &Audit {
        let first = |exit| self.audits.iter().find(|it| it.exit() == exit);
        (first(Exit::Unexpected).or(first(Exit::NoAnswer))).unwrap_or(self.last())
    }

    fn last(&self) -> &Audit {
        &self.audits[self.audits.len() - 1]
    }

    pub(crate) fn exit(&self) -> Exit {
        self.decisive().exit()
    }

    /// The file and the line that a line of the history was read from, if that is another.
    fn source(&self, line: u32) -> Option<(&str, usize)> {
        let (file, number) = self.history.sources.get(line as usize - 1)?;
        Some((file, *number))
    }

    fn place(&self, line: u32) -> String {
        match self.source(line) {
            Some((file, number)) => format!("line {number} of {}", plain(file)),
            None => format!("line {line}"),
        }
    }

    fn failure(
        &self,
        Violation {
            line,
            properties,
            step,
        }: &Violation,
    ) -> String {
        let (narrator, run) = (
            Narrator {
                protocol: &step.protocol,
            },
            Run::excerpt(step.event),
        );
        let mut hows = Vec::from_iter(
            properties
                .iter()
                .filter_map(|&it| narrator.conclusion(&run, it)),
        );
        hows.dedup();
        let verb = if properties.len() == 1 {
            "fails"
        } else {
            "fail"
        };
        format!(
            "At {}, {} {verb}. {}",
            self.place(*line),
            list(properties),
            hows.join(" ")
        )
    }

    fn cause(&self, obstacle: Obstacle) -> String {
        match obstacle {
            Obstacle::TooManyReleases { line } => format!(
                "{} needs too many releases at once, of which there is room for at most {MAX_RELEASES}",
                self.place(line)
            ),
            Obstacle::TooManyRuns { line } => format!(
                "no run was found for {}, and there are too many to try them all. Lower \
                 --clock-error, or log each start and stop",
                self.place(line)
            ),
            Obstacle::Limit { line, limit } => {
                format!("a limit ({limit}) stopped it at {}", self.place(line))
            }
        }
    }

    /// All that was found of one part, in a few sentences.
    pub(crate) fn conclusion(&self, audit: &Audit) -> String {
        let failure = audit.violation().map(|it| self.failure(it));
        let impasse = (audit.why_unexplained()).map(|(line, why)| {
            format!("No run of the design explains {}: {why}.", self.place(line))
        });
        let rest = match &audit.finding {
            Finding::Explained => {
                "A run of the design explains every line, and no safety property fails in it."
                    .to_owned()
            }
            Finding::Violated(_) => "The design allows this.".to_owned(),
            Finding::Unexplained(_) => impasse.unwrap_or_default(),
            Finding::Unfinished(it) => {
                format!(
                    "Whether the design explains the lines was not decided: {}.",
                    self.cause(*it)
                )
            }
        };
        let mut sentences = match audit.main_violation() {
            Some(_) => vec![failure, Some(rest)],
            None => vec![Some(rest), failure],
        };
        let part = self.history.parts.iter().find(|it| it.begin == audit.begin);
        let part = part.filter(|_| audit.exit() == Exit::Unexpected);
        sentences.push(
            part.and_then(|it| missing_bridge(self.design, &it.versions))
                .map(|it| it + "."),
        );
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    /// What the runs take that no line shows, or shows only later.
    fn assumptions(&self) -> Vec<String> {
        let tell = |told: &Told| {
            let note = match (told.line, told.event.step) {
                (Some(line), _) => format!("That is well before {} tells of it.", self.place(line)),
                (None, Step::Commit(_)) => "No `serving` says so at that time.".to_owned(),
                (None, _) => "No line shows that.".to_owned(),
            };
            format!("{} {note}", sentence(told))
        };
        let has_run = |it: &&Audit| matches!(it.finding, Finding::Explained | Finding::Violated(_));
        let all = (self.audits.iter().filter(has_run)).map(|it| &it.story.assumptions);
        let mut told = Vec::from_iter(all.clone().flat_map(|it| &it.1).map(tell));
        let rest = all.map(|it| it.0).sum::<usize>() - told.len();
        told.extend((rest > 0).then(|| format!("And {} more.", grouped(rest))));
        told
    }

    pub(crate) fn text(&self, saved: Option<&Path>) -> String {
        let History {
            events, members, ..
        } = *self.history;
        let size = format!(
            "{} about {}",
            counted(events, "event"),
            counted(members, "member")
        );
        let mut lines = vec![
            heading(self.name),
            field("history", &size),
            field("design", &self.design.describe_design()),
            field("checked", &list(properties(self.design))),
        ];
        lines.extend(saved.map(|it| field("saved as", &plain(it.display()))));
        let audit = self.decisive();
        let source = |line| match self.source(line) {
            Some((file, number)) => format!(
                "{}:{number}",
                plain(file.rsplit('/').next().unwrap_or(file))
            ),
            None => format!("line {line}"),
        };
        for (place, (number, told)) in audit.steps().enumerate() {
            if place == 0 {
                let skipped = (number > 1).then(|| format!(", from step {} on", grouped(number)));
                let how_far = match audit.finding {
                    Finding::Violated(_) => "explains it",
                    _ => "gets furthest",
                };
                lines.push(format!(
                    "\n  The run that {how_far}{}:",
                    skipped.unwrap_or_default()
                ));
            }
            let source = told.line.map_or("inferred".to_owned(), source);
            lines.push(format!("  {number:>3}. {source:<11} {}", sentence(told)));
        }
        lines.push(String::new());
        for audit in self.audits {
            let part =
                (self.audits.len() > 1).then(|| format!(", from {}", self.place(audit.begin)));
            let (name, verdict) = (plain(self.name), coloured(audit.exit(), audit.verdict()));
            lines.push(format!(
                "{name}{}: {verdict}. {}",
                part.unwrap_or_default(),
                self.conclusion(audit)
            ));
        }
        if let Some(it) = &self.last().standing {
            lines.push(format!("\n{}", standing::version(self.design, it)));
            lines.push(standing::majority(it, |it| self.place(it)));
        }
        match self.assumptions() {
            none if none.is_empty() => {}
            some => lines.push(format!(
                "The run has to assume this:\n  {}",
                some.join("\n  ")
            )),
        }
        lines.join("\n")
    }

    pub(crate) fn json(&self, saved: Option<&Path>) -> Value {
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
        let part = |it: &Audit| json!({ "begin": it.begin, "verdict": it.verdict(), "conclusion": self.conclusion(it) });
        let (audit, now) = (self.decisive(), self.last().standing.as_ref());
        let violated = audit.violation().into_iter().flat_map(|it| &it.properties);
        let outage = now.and_then(standing::time_without_majority);
        json!({
            "spec": self.spec,
            "history": self.name,
            "events": self.history.events,
            "members": self.history.members,
            "verdict": audit.verdict(),
            "complete": !self.audits.iter().any(|it| matches!(it.finding, Finding::Unfinished(_))),
            "line": audit.line(),
            "violated": Value::from_iter(violated.map(|it| it.name())),
            "conclusion": self.conclusion(audit),
            "steps": Value::from_iter(audit.steps().map(step)),
            "parts": Value::from_iter(self.audits.iter().map(part)),
            "cluster_version": now.map(|it| it.version.to_string()),
            "pin": now.and_then(|it| Some(it.pin.as_ref()?.to_string())),
            "held_by": Value::from_iter(now.iter().flat_map(|it| &it.holders).filter(|it| it.is_counted).map(|it| it.name.as_str())),
            "seconds_without_majority": outage.map(|it| it as f64 / 1e6),
            "assumed": self.assumptions(),
            "trace": saved.map(|it| it.display().to_string()),
        })
    }

    pub(crate) fn junit(&self) -> TestSuite {
        let (whole, audit) = (self.text(None), self.decisive());
        let status = match audit.exit() {
            Exit::AsExpected => TestCaseStatus::success(),
            exit => junit::not_passed(exit == Exit::Unexpected, &self.conclusion(audit), &whole),
        };
        let mut suite = junit::suite(self.spec, [(self.name, status)]);
        suite.set_system_out(whole);
        let place = |line| self.source(line).unwrap_or((self.name, line as usize));
        junit::pointing_at(audit.line().map(place), suite)
    }
}
