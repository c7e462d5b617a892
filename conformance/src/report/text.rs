//! Conformance results, for people.

use skewgate_model::cli::text::{coloured, field, heading, limit_advice, spec_header, wrapped};
use skewgate_model::words::{counted, list};

use super::results::{Saved, SpecResult, conform, worst};
use super::words;
use crate::levels::operations::Event;
use crate::replay::record::{HistoryCounts, Report};
use crate::target::{Feature, Level};

/// The whole report on one spec, or on one saved trace.
pub(crate) fn spec(result: &SpecResult) -> String {
    let report = &result.report;
    let mut replayed = vec![
        counted(report.traces, words::trace_noun(report)),
        counted(report.steps, report.target.level.step_noun()),
        counted(report.probes, "probe"),
    ];
    replayed.extend((report.variants > 0).then(|| counted(report.variants, "variant")));
    let mut lines = spec_header(&result.name, &report.spec);
    if report.target.level == Level::Operations {
        lines.retain(|line| !line.trim_start().starts_with("faults"));
        let kind =
            "operations, so no race is forced; an outcome is a kind of operation and how it ends";
        lines.push(field("level", kind));
    }
    lines.extend(widening(report).map(|it| field("widened", &it)));
    lines.extend(report.soak_seed.map(|it| {
        field(
            "soak",
            &format!("random walks; --seed {it} takes the same ones"),
        )
    }));
    lines.push(field("replayed", &replayed.join(", ")));
    lines.extend(history(report).map(|it| field("history", &it)));
    lines.extend(rehearsals(report));
    lines.push(field("result", &verdict(result)));
    lines.extend(remarks(result));
    lines.join("\n")
}

/// One spec in a line or two, and any divergences whole.
pub(crate) fn brief(result: &SpecResult) -> String {
    let cluster = result.report.spec.describe_cluster();
    let mut lines = vec![field(&result.name, &cluster), field("", &verdict(result))];
    lines.extend(rehearsals(&result.report));
    lines.extend(remarks(result));
    lines.join("\n")
}

fn rehearsals(report: &Report) -> impl Iterator<Item = String> {
    report
        .rehearsals
        .iter()
        .map(words::rehearsal)
        .flat_map(|(ending, times)| {
            let times = times.into_iter().map(|it| format!("{:13}{it}", ""));
            std::iter::once(field("rehearsed", &ending)).chain(times)
        })
}

/// What the scenarios use beyond the spec that was given.
fn widening(report: &Report) -> Option<String> {
    let (given, wide) = (&report.spec, report.protocol.spec());
    let mut parts = Vec::new();
    if wide.spares() > given.spares() {
        parts.push(format!(
            "room for {} members",
            wide.members() + wide.spares()
        ));
    }
    if given.has_placeholder_releases() && !wide.has_placeholder_releases() {
        let releases = report
            .protocol
            .releases()
            .map(|it| report.protocol.version(it));
        let features = [Feature::Pin, Feature::Flag]
            .into_iter()
            .filter(|&it| report.target.supports(it));
        let features: String = features.map(|it| format!(", the {it}")).collect();
        parts.push(format!(
            "as its releases are placeholders{features}, releases {}",
            list(releases)
        ));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn history(report: &Report) -> Option<String> {
    let HistoryCounts {
        events,
        most_members,
    } = &report.history;
    let count = |event: Event| events.get(<&str>::from(event)).copied().unwrap_or(0);
    let counts = [
        counted(count(Event::Rise), "bump"),
        counted(count(Event::Fall), "downgrade"),
        counted(count(Event::Rollback), "rollback"),
        counted(count(Event::Expel) + count(Event::ExpelAhead), "expel"),
        counted(count(Event::RestartAll), "full restart"),
    ];
    (*most_members > 0).then(|| format!("{}, with up to {most_members} members", list(counts)))
}

/// "conforms: 10 of 10 transitions covered", for any number of specs.
fn outcome(results: &[SpecResult]) -> String {
    let exit = worst(results);
    let reports: Vec<_> = results.iter().map(|it| &it.report).collect();
    let word = words::verdict(&reports, conform(results));
    format!(
        "{} {}",
        coloured(exit, &format!("{word}:")),
        words::extent(&reports)
    )
}

pub(crate) fn verdict(result: &SpecResult) -> String {
    let (outcome, report) = (outcome(std::slice::from_ref(result)), &result.report);
    match report.limit_hit {
        Some(limit) => format!("{outcome}; {}", limit_advice(limit, &report.spec)),
        None if report.has_given_up => format!("{outcome}; it gave up"),
        None if result.is_idle() => format!("{outcome}; there was nothing to replay"),
        None if report.ran_out_of_time && report.steps == 0 => {
            format!("{outcome}; there was no time for a first step, so raise --budget")
        }
        None if report.ran_out_of_time => format!("{outcome}; the budget is spent"),
        None => outcome,
    }
}

fn remarks(result: &SpecResult) -> impl Iterator<Item = String> {
    let skipped = words::skipped(&result.report).map(|it| field("skipped", &it));
    let logs = result.failure_logs.iter().flatten();
    let logs = logs.map(|it| format!("  {:<10} {}", "logs", it.display()));
    let confirmation = words::confirmation(&result.report).map(|(label, it)| field(label, &it));
    let unused = words::unused(&result.report).map(|it| field("not tried", &it));
    let no_verdict = no_verdict(&result.report).map(|it| field("no verdict", &it));
    let unexpected = unexpected(&result.report).map(|it| field("fails", &it));
    let confirmation = confirmation.or(design_warning(result));
    let remarks = [skipped, no_verdict, unused, confirmation, unexpected];
    let warnings = result.report.warnings.iter().map(|it| field("beware", it));
    remarks
        .into_iter()
        .flatten()
        .chain(logs)
        .chain(warnings)
        .chain(divergences(result))
}

pub(crate) fn no_verdict(report: &Report) -> Option<String> {
    let names: Vec<_> = report.unsupported.iter().map(|it| it.name()).collect();
    Some(format!(
        "{}. Support that, turn it off in the spec, or pass --allow-unsupported {}",
        words::unsupported(report)?,
        names.join(",")
    ))
}

pub(crate) fn unexpected(report: &Report) -> Option<String> {
    let violated = report.unexpected_violations();
    let line = format!("{} = \"violated\"", violated.first()?);
    Some(format!(
        "the spec does not expect {} to violate {}. If that is known, give a spec that has lines such as {line} under [expect]",
        report.target.name,
        list(violated)
    ))
}

fn design_warning(result: &SpecResult) -> Option<String> {
    let subject = if result.is_one_trace {
        "in the model, this trace"
    } else {
        "this spec's own design"
    };
    let violated = list(&result.report.design_violates);
    (!violated.is_empty()).then(|| field("beware", &format!("{subject} violates {violated}")))
}

fn divergences(result: &SpecResult) -> impl Iterator<Item = String> {
    let divergences = result.report.divergences.iter().enumerate();
    divergences.map(|(index, it)| {
        let title = heading(&format!("{}: {}", it.kind, it.kind.meaning()));
        let body = textwrap::indent(&divergence(result, index), "  ");
        let count = counted(it.traces, words::trace_noun(&result.report));
        format!("\n{title} (in {count})\n{body}")
    })
}

/// The steps, expected beside actual, where the logs are, and the command that replays it.
pub(crate) fn divergence(result: &SpecResult, index: usize) -> String {
    let text = words::divergence(&result.report, &result.report.divergences[index]);
    text + &result
        .saved
        .get(index)
        .map(Saved::whereabouts)
        .unwrap_or_default()
}

/// What was compared, and the sums over every spec.
pub(crate) fn total(results: &[SpecResult]) -> String {
    let Some(target) = results.first().map(|it| &it.report.target) else {
        return String::new();
    };
    let sum = |count: fn(&Report) -> usize| results.iter().map(|it| count(&it.report)).sum();
    let name = match target.name.strip_prefix("the ") {
        Some(rest) => format!("The {rest}"),
        None => target.name.clone(),
    };
    let skipped = match sum(|it| it.skipped) {
        0 => String::new(),
        count => format!(", {} skipped", skewgate_model::words::grouped(count)),
    };
    let violated = list(
        results
            .iter()
            .flat_map(|it| it.report.unexpected_violations()),
    );
    let violated = match violated.is_empty() {
        true => violated,
        false => format!(" In doing so it violates {violated}."),
    };
    format!(
        "{}\n{name} {}, after {}{skipped}.{violated}",
        wrapped(
            "",
            &words::compared(target, super::results::aspects(results))
        ),
        outcome(results),
        counted(sum(|it| it.steps), target.level.step_noun()),
    )
}
