//! A check's results, for people.

use anstyle::{AnsiColor, Style};

use super::check::SavedTraces;
use super::results::Results;
use super::terminal::Exit;
use crate::budget::Limit;
use crate::check::{CheckReport, PropertyReport};
use crate::names::{counted, grouped, list};
use crate::plain_text::plain;
use crate::property::Verdict;
use crate::protocol::liveness::FAIRNESS;
use crate::run::Run;
use crate::spec::Spec;
use crate::story::Story;

const WIDTH: usize = 100;

const BOLD: Style = Style::new().bold();

/// `text` in bold, where there is colour.
pub fn heading(text: &str) -> String {
    format!("{BOLD}{}{BOLD:#}", plain(text))
}

/// `text` in the colour of a result.
pub fn coloured(exit: Exit, text: &str) -> String {
    let style = style_of(exit);
    format!("{style}{text}{style:#}")
}

fn style_of(exit: Exit) -> Style {
    let colour = match exit {
        Exit::AsExpected => AnsiColor::Green,
        Exit::NoAnswer => AnsiColor::Yellow,
        Exit::Unexpected | Exit::BadInput => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// Every escape sequence that the functions above write, longest first.
pub(super) fn own_escapes() -> Vec<String> {
    let colours = [Exit::AsExpected, Exit::NoAnswer, Exit::Unexpected].map(style_of);
    let starts = colours.iter().chain([&BOLD]).map(Style::to_string);
    starts.chain([format!("{BOLD:#}")]).collect()
}

/// An indented label, then `value` wrapped beside it.
pub fn field(label: &str, value: &str) -> String {
    let first = format!("  {label:<10} ");
    let options = textwrap::Options::new(WIDTH)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .initial_indent(&first)
        .subsequent_indent("             ");
    textwrap::fill(value, options)
}

/// The line that states what liveness verdicts rest on.
pub fn fairness() -> String {
    field("assuming", &format!("for liveness, only that {FAIRNESS}"))
}

/// What stopped a search of `spec`, and what to do about it.
pub fn limit_advice(limit: Limit, spec: &Spec) -> String {
    let advice = format!("lower {}", spec.describe_costly_bounds());
    match limit {
        Limit::Cancelled => "cancelled".to_owned(),
        Limit::Disagreement => "two counts of the states disagree, by a collision of fingerprints \
            or a fault in Skewgate: try --no-symmetry, and report the spec"
            .to_owned(),
        Limit::MaxMemory => format!(
            "stopped before it could run out of memory: {advice}, or allow more with --max-memory"
        ),
        flag => format!("stopped by --{flag}: raise it, or {advice}"),
    }
}

/// The lines that open a report: the spec's name, and what it covers.
pub fn spec_header(name: &str, spec: &Spec) -> Vec<String> {
    vec![
        heading(name),
        field("bounds", &spec.describe_cluster()),
        field("faults", &spec.describe_faults()),
        field("design", &spec.describe_design()),
    ]
}

/// The whole report on one spec.
pub fn check(name: &str, report: &CheckReport, saved: &SavedTraces) -> String {
    let mut lines = spec_header(name, report.protocol.spec());
    if report.properties.iter().any(|it| it.property.is_liveness()) {
        lines.push(fairness());
    }
    lines.extend([
        field("searched", &extent(report)),
        field("steps", &steps_fired(report)),
        field("sometimes", &witnesses(report)),
    ]);
    lines.extend(findings(name, report, saved));
    lines.join("\n")
}

/// All that follows the header: the verdicts, warnings, counterexamples and the last word.
pub(super) fn findings(name: &str, report: &impl Results, saved: &SavedTraces) -> Vec<String> {
    let mut lines = vec![String::new()];
    lines.extend(
        report
            .verdicts()
            .iter()
            .map(|it| verdict_row(it, &report.detail(it))),
    );
    for warning in report.warnings() {
        lines.push(format!(
            "\n{} {warning}",
            coloured(Exit::NoAnswer, "warning:")
        ));
    }
    lines.extend(counterexamples(report, saved));
    lines.push(format!("\n{}: {}", plain(name), summary(report)));
    lines
}

/// How much was searched, and whether that was everything.
pub fn extent(report: &CheckReport) -> String {
    let size = format!(
        "{} and {}, {} symmetry",
        counted(report.states, "state"),
        counted(report.transitions, "transition"),
        if report.symmetry { "with" } else { "without" }
    );
    match report.limit_hit {
        None => format!("all {size}"),
        Some(limit) => format!("{size}; {}", limit_advice(limit, report.protocol.spec())),
    }
}

fn steps_fired(report: &CheckReport) -> String {
    let (fired, never): (Vec<_>, Vec<_>) = report.steps_fired.iter().partition(|it| it.1 > 0);
    let fired = fired
        .iter()
        .map(|(name, count)| format!("{name}={}", grouped(*count)));
    let mut parts: Vec<String> = fired.collect();
    if !never.is_empty() {
        parts.push(format!("(never: {})", list(never.iter().map(|it| it.0))));
    }
    parts.join(" ")
}

fn witnesses(report: &CheckReport) -> String {
    let described = report.witnesses.iter().map(|(witness, run)| match run {
        Some(run) => format!("{witness} in {}", counted(run.events().len(), "step")),
        None if report.limit_hit.is_some() => format!("{witness} not seen yet"),
        None => format!("{witness} NEVER"),
    });
    described.collect::<Vec<_>>().join(", ")
}

/// A counterexample's length, and whether it ends in a loop or a stall.
pub(crate) fn shape(run: &Run) -> String {
    let steps = run.events().len();
    match run.loop_start() {
        None => format!("in {}", counted(steps, "step")),
        Some(start) if start == steps => format!("a stall after {}", counted(steps, "step")),
        Some(start) => format!(
            "a loop of {} after {}",
            steps - start,
            counted(start, "step")
        ),
    }
}

/// What stands beside a verdict.
pub(super) fn detail(report: &CheckReport, result: &PropertyReport) -> String {
    match (&result.counterexample, result.premise_states) {
        (Some(run), _) => shape(run),
        (_, Some(0)) if report.why_never_reached(result.property).is_none() => {
            "premise never reached: this spec has no pins and no flag".to_owned()
        }
        (_, Some(0)) => "premise never reached".to_owned(),
        (_, Some(states)) => format!("premise reached in {}", counted(states, "state")),
        _ => String::new(),
    }
}

fn verdict_row(result: &PropertyReport, detail: &str) -> String {
    let (exit, expectation) = match (result.verdict, result.expected) {
        (Verdict::Incomplete, _) => (Exit::NoAnswer, ""),
        (Verdict::Holds, Verdict::Holds) => (Exit::AsExpected, ""),
        (Verdict::Holds, _) => (Exit::Unexpected, "but expected to be violated"),
        (_, Verdict::Holds) => (Exit::Unexpected, ""),
        _ => (Exit::AsExpected, "as expected"),
    };
    let notes: Vec<&str> = [detail, expectation]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect();
    let verdict = coloured(exit, &format!("{:<11}", result.verdict));
    let row = format!("  {verdict}{:<22}{}", result.property, notes.join(", "));
    row.trim_end().to_owned()
}

/// Each counterexample, after a blank line. One run that breaks two properties is told once.
fn counterexamples(report: &impl Results, saved: &SavedTraces) -> Vec<String> {
    let mut blocks = Vec::new();
    for result in report.verdicts() {
        let Some((protocol, run)) = report.counterexample(result) else {
            continue;
        };
        let story = Story::new(protocol, run, Some(result.property));
        let earlier = report
            .verdicts()
            .iter()
            .take_while(|it| it.property != result.property)
            .find(|it| it.counterexample.as_ref() == Some(run));
        let body = match (earlier, &story.conclusion) {
            (Some(it), Some(end)) => format!("The same run as for {}.\n{end}", it.property),
            _ => story.to_string(),
        };
        let mut title = heading(&format!("{} is violated", result.property));
        if let Some(path) = saved.get(&result.property) {
            title += &format!(" (saved as {})", plain(path.display()));
        }
        blocks.push(format!("\n{title}\n{}", textwrap::indent(&body, "  ")));
    }
    blocks
}

/// "4 hold, 3 violated: not as expected"
fn summary(report: &impl Results) -> String {
    let count = |verdict| {
        report
            .verdicts()
            .iter()
            .filter(|it| it.verdict == verdict)
            .count()
    };
    let counts: Vec<String> = Verdict::ALL
        .iter()
        .filter_map(|&verdict| match (count(verdict), verdict) {
            (0, _) => None,
            (count @ 2.., Verdict::Holds) => Some(format!("{count} hold")),
            (count, _) => Some(format!("{count} {verdict}")),
        })
        .collect();
    let exit = report.exit();
    let verdicts = format!("{}: {}", counts.join(", "), coloured(exit, meaning(exit)));
    match report.warnings().len() {
        0 => verdicts,
        count => format!(
            "{verdicts}, with {}",
            coloured(Exit::NoAnswer, &counted(count, "warning"))
        ),
    }
}

fn meaning(exit: Exit) -> &'static str {
    match exit {
        Exit::AsExpected => "as expected",
        Exit::NoAnswer => "no answer",
        Exit::Unexpected => "not as expected",
        Exit::BadInput => "failed",
    }
}

/// One line for several specs.
pub(super) fn tally(exits: &[Exit]) -> String {
    let mut exits = exits.to_vec();
    exits.sort();
    let counts = exits
        .chunk_by(Exit::eq)
        .map(|same| coloured(same[0], &format!("{} {}", same.len(), meaning(same[0]))));
    format!("In all: {}", list(counts))
}
