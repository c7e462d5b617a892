//! The results of `conform --races`, in each format.

use std::path::PathBuf;

use quick_junit::{TestCaseStatus, TestSuite};
use serde_json::{Value, json};
use skewgate_model::Property;
use skewgate_model::cli::junit::{not_passed, suite};
use skewgate_model::cli::text::{coloured, heading, spec_header, wrapped};
use skewgate_model::cli::{self, Exit};

use super::race_words as words;
use super::results::Saved;
use crate::races::{Race, RaceOutcome, RaceReport};

pub(crate) struct RaceResult {
    pub(crate) name: String,
    pub(crate) report: RaceReport,
    /// One for each race, where it was saved.
    pub(crate) saved: Vec<Option<Saved>>,
    /// Where the logs of the run that the target failed in were kept.
    pub(crate) failure_logs: Option<PathBuf>,
}

impl RaceResult {
    pub(crate) fn exit(&self) -> Exit {
        let report = &self.report;
        match &report.failure {
            Some(failure) if failure.breach.is_some() => Exit::BadInput,
            _ if !report.unexpected_violations().is_empty() => Exit::Unexpected,
            _ if self.is_complete() => Exit::AsExpected,
            _ => Exit::NoAnswer,
        }
    }

    /// Whether each of the design's violations, of which there is one, was seen or fully tried.
    fn is_complete(&self) -> bool {
        let report = &self.report;
        report.failure.is_none()
            && report.limit_hit.is_none()
            && !report.races.is_empty()
            && report.untried().is_empty()
    }

    fn races(&self) -> impl Iterator<Item = (&Race, Option<&Saved>)> {
        self.report
            .races
            .iter()
            .zip(self.saved.iter().map(Option::as_ref))
    }

    fn is_unexpected(&self, race: &Race) -> bool {
        self.report
            .unexpected_violations()
            .iter()
            .any(|it| race.seen.contains_key(it))
    }

    fn told(&self, race: &Race, saved: Option<&Saved>) -> String {
        words::told(&self.report, race) + &saved.map(Saved::whereabouts).unwrap_or_default()
    }

    pub(crate) fn text(&self) -> String {
        let mut lines = spec_header(&self.name, self.report.protocol.spec());
        for (race, saved) in self.races() {
            let colour = match race.outcome {
                RaceOutcome::Confirmed => Exit::Unexpected,
                _ => Exit::NoAnswer,
            };
            let label = coloured(colour, &format!("{}:", words::label(&race.outcome)));
            let body = textwrap::indent(&self.told(race, saved), "  ");
            lines.push(format!(
                "\n{label} {}\n{body}",
                heading(&words::title(race))
            ));
        }
        lines.extend(
            self.failure_logs
                .iter()
                .map(|it| format!("\nThe logs are in: {}", it.display())),
        );
        lines.push(format!("\n{}", wrapped("", &words::summary(&self.report))));
        lines.join("\n")
    }

    pub(crate) fn json(&self) -> Value {
        let report = &self.report;
        let names =
            |properties: &[Property]| Value::from_iter(properties.iter().map(|it| it.name()));
        let race = |(race, saved): (&Race, Option<&Saved>)| {
            let step = match race.outcome {
                RaceOutcome::NotReproduced { step, .. } => Some(step),
                _ => None,
            };
            json!({
                "properties": names(&race.properties),
                "holds": race.holds.iter().map(|it| it.name()).collect::<Value>(),
                "outcome": race.outcome.name(),
                "violated": race.seen.keys().map(|it| it.name()).collect::<Value>(),
                "step": step,
                "finding": words::finding(report, race),
                "steps": cli::json::run(&report.protocol, &race.run, None)["steps"],
                "trace": saved.map(|it| it.trace.display().to_string()),
                "replay": saved.and_then(|it| it.command.as_ref()),
                "logs": saved.and_then(|it| it.logs.as_ref()).map(|it| it.display().to_string()),
            })
        };
        let logs = self
            .failure_logs
            .as_ref()
            .map(|it| it.display().to_string());
        json!({
            "spec": self.name,
            "target": report.target.name(),
            "complete": self.is_complete(),
            "design_violates": names(&report.design_violates),
            "confirmed_violations": names(&report.confirmed_violations()),
            "races": self.races().map(race).collect::<Value>(),
            "limit": report.limit_hit.map(|it| it.name()),
            "error": report.failure.as_ref().map(|it| json!({ "message": it.message, "logs": logs })),
        })
    }

    /// What was not confirmed is skipped, and never passed.
    pub(crate) fn junit(&self) -> TestSuite {
        let case = |(race, saved): (&Race, Option<&Saved>)| {
            let mut status = match race.outcome {
                _ if self.is_unexpected(race) => {
                    not_passed(true, "confirmed", &self.told(race, saved))
                }
                RaceOutcome::Confirmed => TestCaseStatus::success(),
                _ => TestCaseStatus::skipped(),
            };
            status.set_message(format!(
                "{}: {}",
                words::label(&race.outcome),
                words::finding(&self.report, race)
            ));
            let is_expected = race.outcome == RaceOutcome::Confirmed && !self.is_unexpected(race);
            let note = if is_expected {
                " (confirmed, as expected)"
            } else {
                ""
            };
            (words::title(race) + note, status)
        };
        let mut cases: Vec<_> = self.races().map(case).collect();
        if !self.is_complete() {
            cases.push((
                "races".into(),
                not_passed(false, "no answer", &words::summary(&self.report)),
            ));
        }
        let cases = cases
            .iter()
            .map(|(name, status)| (&name[..], status.clone()));
        suite(&format!("races {}", self.name), cases)
    }
}
