//! What came of forcing counterexamples, in plain words.

use std::fmt;

use skewgate_model::Story;
use skewgate_model::words::list;

use crate::races::{Race, RaceOutcome, RaceReport};
use crate::target::Feature;

/// "inside-window, by holding the bump"
pub(crate) fn title(race: &Race) -> String {
    let held = race.holds.iter().filter_map(|it| match it {
        Feature::HoldPlan => Some("the bump"),
        Feature::HoldRequest => Some("a request"),
        _ => None,
    });
    let properties = match race.seen.is_empty() {
        true => list(&race.properties),
        false => list(race.seen.keys()),
    };
    let held = list(held);
    match held.is_empty() {
        true if race.was_run() => format!("{properties}, with no race"),
        true => properties,
        false => format!("{properties}, by holding {held}"),
    }
}

pub(crate) fn label(outcome: &RaceOutcome) -> String {
    outcome.name().replace('-', " ")
}

/// What was seen, where the target went another way, or what is missing.
pub(crate) fn finding(report: &RaceReport, race: &Race) -> String {
    match &race.outcome {
        RaceOutcome::Confirmed => {
            let name = &report.target.name;
            let seen = race
                .seen
                .iter()
                .map(|(property, seen)| format!("{name} violated {property}: {seen}."));
            let unseen = list(
                race.properties
                    .iter()
                    .filter(|it| !race.seen.contains_key(it)),
            );
            let unseen =
                (!unseen.is_empty()).then(|| format!("It was not seen to violate {unseen}."));
            Vec::from_iter(seen.chain(unseen)).join("\n")
        }
        RaceOutcome::NotReproduced { step, instead } => {
            let label = report.protocol.label(race.run.events()[step - 1].step);
            format!(
                "The schedule ran to its end. The target went another way at step {step}, {label}: {instead}."
            )
        }
        RaceOutcome::CannotBeForced { missing } => {
            format!("It could not be forced, because {missing}.")
        }
    }
}

/// The model's run, and then [`finding`].
pub(crate) fn told(report: &RaceReport, race: &Race) -> String {
    let story = Story::new(
        &report.protocol,
        &race.run,
        race.properties.first().copied(),
    );
    format!("In the model:\n{story}\n\n{}", finding(report, race))
}

/// The last word. It never says that the target is safe.
pub(crate) fn summary(report: &RaceReport) -> String {
    let name = &report.target.name;
    let mut sentences = Vec::new();
    let count = |word| {
        report
            .races
            .iter()
            .filter(|it| label(&it.outcome) == word)
            .count()
    };
    if !report.races.is_empty() {
        let counts = ["confirmed", "not reproduced", "cannot be forced"]
            .map(|it| format!("{} {it}", count(it)));
        sentences.push(format!("Counterexamples on {name}: {}.", counts.join(", ")));
    }
    let is_cut_short = report.limit_hit.is_some() || report.failure.is_some();
    let clauses = [
        (
            list(report.confirmed_violations()),
            "It was seen to violate",
        ),
        (
            list(report.unexpected_violations()),
            "The spec's [expect] does not list",
        ),
        (list(report.untried()), "There is no answer for"),
    ];
    let clauses = clauses.into_iter().filter(|it| !it.0.is_empty());
    sentences.extend(clauses.map(|(properties, words)| format!("{words} {properties}.")));
    if count("not reproduced") + count("cannot be forced") > 0 {
        sentences.push(
            "What was not confirmed may still happen in another order: this is no proof of safety."
                .into(),
        );
    }
    match report.limit_hit {
        Some(limit) => sentences.push(format!("Stopped early: {limit}.")),
        None if is_cut_short => sentences.push("Stopped by an error.".into()),
        None if report.races.is_empty() => sentences.push(format!(
            "There is no safety counterexample to force, so nothing is known of {name}. Give a spec, or a trace, of a design that it might wrongly have."
        )),
        None => {}
    }
    sentences.join(" ")
}

impl fmt::Display for RaceReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for race in &self.races {
            writeln!(
                formatter,
                "{}: {}\n{}\n",
                label(&race.outcome),
                title(race),
                told(self, race)
            )?;
        }
        if let Some(failure) = &self.failure {
            writeln!(formatter, "{}", failure.message)?;
        }
        formatter.write_str(&summary(self))
    }
}
