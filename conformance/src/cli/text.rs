//! Conformance results, for people.

use skewgate_model::cli::Exit;
use skewgate_model::cli::text::{coloured, field, heading, limit_advice, spec_header};
use skewgate_model::{Story, counted, grouped, list};

use super::results::{SpecResult, coverage, worst};
use crate::{Comparison, Report};

const COMPARED: &str = "after every step: the cluster version, pin and records, who is running and \
    the version that each sees, and each refusal's reason; not the processes of expelled members";

/// The whole report on one spec, or on one saved trace.
pub(super) fn spec(result: &SpecResult, is_one_trace: bool) -> String {
    let report = &result.report;
    let replayed = [
        counted(report.traces, "trace"),
        counted(report.steps, "step"),
        counted(report.probes, "probe"),
    ];
    let mut lines = spec_header(&result.name, report.protocol.spec());
    lines.push(field("replayed", &replayed.join(", ")));
    lines.push(field("result", &verdict(result)));
    lines.extend(design_warning(report, is_one_trace));
    lines.extend(divergences(result));
    lines.join("\n")
}

/// One spec in a line or two, and any divergences whole.
pub(super) fn brief(result: &SpecResult) -> String {
    let cluster = result.report.protocol.spec().describe_cluster();
    let mut lines = vec![field(&result.name, &cluster), field("", &verdict(result))];
    lines.extend(design_warning(&result.report, false));
    lines.extend(divergences(result));
    lines.join("\n")
}

/// "conforms: 10 of 10 transitions covered", for any number of specs.
fn outcome(results: &[SpecResult]) -> String {
    let exit = worst(results);
    let word = match exit {
        Exit::AsExpected if results.iter().all(|it| it.report.covers_all()) => "conforms:",
        Exit::AsExpected => "conforms only as far as it was replayed:",
        Exit::NoAnswer => "gets no verdict:",
        Exit::Unexpected | Exit::BadInput => "diverges:",
    };
    let (covered, total) = coverage(results);
    let total = total.map_or("an unknown number of transitions".to_owned(), |total| {
        counted(total, "transition")
    });
    format!(
        "{} {} of {total} covered",
        coloured(exit, word),
        grouped(covered)
    )
}

pub(super) fn verdict(result: &SpecResult) -> String {
    let outcome = outcome(std::slice::from_ref(result));
    match result.report.limit_hit {
        Some(limit) => format!("{outcome}; {}", limit_advice(limit)),
        None => outcome,
    }
}

fn design_warning(report: &Report, is_one_trace: bool) -> Option<String> {
    let subject = if is_one_trace {
        "in the model, this trace"
    } else {
        "this spec's own design"
    };
    let violated = list(&report.design_violates);
    (!violated.is_empty()).then(|| field("beware", &format!("{subject} violates {violated}")))
}

fn divergences(result: &SpecResult) -> impl Iterator<Item = String> {
    result
        .report
        .divergences
        .iter()
        .enumerate()
        .map(|(index, it)| {
            let title = heading(&format!("{}: {}", it.kind, it.kind.meaning()));
            let body = textwrap::indent(&divergence(result, index), "  ");
            format!("\n{title} (in {})\n{body}", counted(it.traces, "trace"))
        })
}

/// The steps as the model takes them, expected beside actual, and the command that replays it.
pub(super) fn divergence(result: &SpecResult, index: usize) -> String {
    let divergence = &result.report.divergences[index];
    let story = Story::new(&result.report.protocol, &divergence.run, None);
    let mut text = format!("{story}\n\n{}", table(&divergence.comparisons));
    if let Some(command) = result.replay_command(index) {
        text += &format!("\n\nReplay it with: {command}");
    }
    text
}

fn table(rows: &[Comparison]) -> String {
    let width = |cell: fn(&Comparison) -> &String, title: &str| {
        rows.iter()
            .map(|row| cell(row).len())
            .fold(title.len(), usize::max)
    };
    let titles = ["after the last step", "expected (model)", "actual"];
    let widths = (
        width(|it| &it.subject, titles[0]),
        width(|it| &it.expected, titles[1]),
    );
    let line = |mark: char, [subject, expected, actual]: [&str; 3]| {
        format!(
            "{mark} {subject:<0$}  {expected:<1$}  {actual}",
            widths.0, widths.1
        )
    };
    let lines = rows.iter().map(|row| {
        line(
            if row.differs() { '>' } else { ' ' },
            [&row.subject, &row.expected, &row.actual],
        )
    });
    std::iter::once(line(' ', titles))
        .chain(lines)
        .collect::<Vec<_>>()
        .join("\n")
}

/// What was compared, and the sums over every spec.
pub(super) fn total(results: &[SpecResult]) -> String {
    let sum = |count: fn(&Report) -> usize| results.iter().map(|it| count(&it.report)).sum();
    format!(
        "{}\nThe reference {} in {}, {}.",
        textwrap::fill(&format!("Compared {COMPARED}."), 100),
        outcome(results),
        counted(sum(|it| it.steps), "step"),
        counted(sum(|it| it.divergences.len()), "divergence"),
    )
}
