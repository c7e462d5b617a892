//! Conformance results, for people.

use skewgate_model::cli::Exit;
use skewgate_model::cli::text::{coloured, field, heading, limit_advice, spec_header};
use skewgate_model::words::{counted, list};

use super::results::{SpecResult, coverage, worst};
use super::words;
use crate::replay::record::Report;
use crate::target::Level;

/// The whole report on one spec, or on one saved trace.
pub(crate) fn spec(result: &SpecResult) -> String {
    let report = &result.report;
    let mut replayed = vec![
        counted(report.traces, trace_noun(report)),
        counted(report.steps, report.target.level.step_noun()),
        counted(report.probes, "probe"),
    ];
    replayed.extend((report.variants > 0).then(|| counted(report.variants, "variant")));
    let mut lines = spec_header(&result.name, report.protocol.spec());
    if report.target.level == Level::Operations {
        lines.retain(|line| !line.trim_start().starts_with("faults"));
        let kind = "operations, so no race is forced; a kind is an operation with its outcome";
        lines.push(field("level", kind));
    }
    lines.push(field("replayed", &replayed.join(", ")));
    lines.push(field("result", &verdict(result)));
    lines.extend(remarks(result));
    lines.join("\n")
}

/// One spec in a line or two, and any divergences whole.
pub(crate) fn brief(result: &SpecResult) -> String {
    let cluster = result.report.protocol.spec().describe_cluster();
    let mut lines = vec![field(&result.name, &cluster), field("", &verdict(result))];
    lines.extend(remarks(result));
    lines.join("\n")
}

fn trace_noun(report: &Report) -> &'static str {
    match report.target.level {
        Level::Steps => "trace",
        Level::Operations => "scenario",
    }
}

/// "conforms: 10 of 10 transitions covered", for any number of specs.
fn outcome(results: &[SpecResult]) -> String {
    let exit = worst(results);
    let reports: Vec<_> = results.iter().map(|it| &it.report).collect();
    let word = words::verdict(&reports, exit == Exit::AsExpected);
    let (covered, total) = coverage(results);
    let noun = reports
        .first()
        .map_or("transition", |it| words::transition_noun(it));
    let covered = words::coverage(covered, total, noun);
    format!("{} {covered}", coloured(exit, &format!("{word}:")))
}

pub(crate) fn verdict(result: &SpecResult) -> String {
    let outcome = outcome(std::slice::from_ref(result));
    match (result.report.limit_hit, &result.report.failure) {
        (Some(limit), _) => {
            let advice = limit_advice(limit, result.report.protocol.spec());
            format!("{outcome}; {advice}")
        }
        (_, Some(_)) => format!("{outcome}; stopped by an error"),
        _ if result.is_idle() => format!("{outcome}; there was nothing to replay"),
        _ => outcome,
    }
}

fn remarks(result: &SpecResult) -> impl Iterator<Item = String> {
    let skipped = words::skipped(&result.report).map(|it| field("skipped", &it));
    let logs = result.failure_logs.as_ref();
    let logs = logs.map(|it| format!("  {:<10} {}", "logs", it.display()));
    let confirmation = words::confirmation(&result.report).map(|(label, it)| field(label, &it));
    let remarks = [skipped, confirmation.or(design_warning(result)), logs];
    let warnings = result.report.warnings.iter().map(|it| field("beware", it));
    remarks
        .into_iter()
        .flatten()
        .chain(warnings)
        .chain(divergences(result))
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
        let count = counted(it.traces, trace_noun(&result.report));
        format!("\n{title} (in {count})\n{body}")
    })
}

/// The steps, expected beside actual, where the logs are, and the command that replays it.
pub(crate) fn divergence(result: &SpecResult, index: usize) -> String {
    let mut text = words::divergence(&result.report, &result.report.divergences[index]);
    if let Some(saved) = result.saved.get(index) {
        text.push('\n');
        if let Some(logs) = &saved.logs {
            text += &format!("\nThe logs are in: {}", logs.display());
        }
        if let Some(command) = &saved.command {
            text += &format!("\nReplay it with: {command}");
        }
    }
    text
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
    format!(
        "{}\n{name} {} in {}{skipped}, {}.",
        textwrap::fill(&words::compared(target), 100),
        outcome(results),
        counted(sum(|it| it.steps), target.level.step_noun()),
        counted(sum(|it| it.divergences.len()), "divergence"),
    )
}
